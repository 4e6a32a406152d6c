/* memory.c: each allocation fails in turn. The linker sends the library's calls here. */

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "config/settings.h"
#include "fixture.h"

static int until_failure = -1; /* how many more allocations succeed; below 0, all do */
static long blocks;

static bool fails(void)
{
    errno = ENOMEM;
    return until_failure >= 0 && until_failure-- == 0;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

#define WRAP(type, name, parameters)                                                               \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name);                                          \
    type wrap_##name parameters

WRAP(void *, malloc, (size_t size))
{
    return fails() ? NULL : counted(real_malloc(size));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return fails() ? NULL : counted(real_calloc(count, size));
}

WRAP(void *, realloc, (void *block, size_t size))
{
    if (fails()) {
        return NULL;
    }
    blocks += block == NULL;
    return real_realloc(block, size);
}

WRAP(char *, strdup, (const char *text))
{
    return fails() ? NULL : counted(real_strdup(text));
}

WRAP(char *, strndup, (const char *text, size_t size))
{
    return fails() ? NULL : counted(real_strndup(text, size));
}

WRAP(FILE *, fopen, (const char *path, const char *mode))
{
    return fails() ? NULL : real_fopen(path, mode);
}

WRAP(locale_t, newlocale, (int mask, const char *name, locale_t base))
{
    return fails() ? NULL : real_newlocale(mask, name, base);
}

WRAP(void, free, (void *block))
{
    blocks -= block != NULL;
    real_free(block);
}

static const char *path;

static redlock_status make(void)
{
    redlock_config *made = NULL;
    const redlock_status status = redlock_config_new(&made);
    redlock_config_free(made);
    return status;
}

static redlock_status set_text(void)
{
    return redlock_config_set(config, "password", "new");
}

static redlock_status set_nodes(void)
{
    return redlock_config_set(config, "nodes", "redis://u:p@c /d e:1,ssl=true,sslHost=f");
}

static redlock_status load_file(void)
{
    return redlock_config_load(config, path);
}

static redlock_status settle(void)
{
    redlock_config *own = NULL;
    const redlock_status status =
        redlock__config_settle(config, "redis://u:p@c /d rediss://e?tls_ca=f", &own);
    redlock_config_free(own);
    return status;
}

static redlock_status (*const operations[])(void) = {make, set_text, set_nodes, load_file, settle};

START_TEST(a_failed_allocation_changes_nothing_and_leaks_nothing)
{
    ck_assert_ok(load(
        format("redis://u:p@a b:2\nusername = v\npassword_file = %s", scratch_file("pw", "p"))));
    path = scratch_file("new.conf", "c:3\ntimeout = 2s\nprefix = p\ndrift_factor = 0.1\nd:4\n");
    const char *before = settings_of(config);
    for (int allowed = 0;; allowed++) {
        blocks = 0;
        until_failure = allowed;
        const redlock_status status = operations[_i]();
        const long leaked = blocks;
        const bool failed = until_failure < 0;
        until_failure = -1;
        if (!failed) {
            ck_assert_ok(status);
            ck_assert_int_gt(allowed, 0);
            break;
        }
        ck_assert_status(status, REDLOCK_SYSTEM);
        ck_assert_error_says("memory");
        ck_assert_int_eq(leaked, 0);
        ck_assert_str_eq(settings_of(config), before);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = config_suite("memory");
    suite_add_loop(suite, a_failed_allocation_changes_nothing_and_leaks_nothing, 0,
                   COUNT_OF(operations));
    return suite;
}
