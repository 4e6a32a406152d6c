/* locale.c: a host program's locale does not change what a setting means. */

#include <locale.h>
#include <stdlib.h>

#include "fixture.h"

enum { EXIT_SKIPPED = 77 };

/* In musl, no locale changes numbers or case. */
#ifdef __GLIBC__
enum { READS_LOCALES = 1 };
#else
enum { READS_LOCALES = 0 };
#endif

/* Turkish has a decimal comma, and its I is not the capital of i. */
START_TEST(settings_mean_the_same_in_turkish)
{
    ck_assert_exit(
        program_run(ARGV("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", scratch_path("tr_XX"))),
        0);
    setenv("LOCPATH", scratch_path("."), 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "tr_XX"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");

    config_reset();
    ck_assert(config->drift_factor == 0.01);
    ck_assert_ok(
        load("REDIS://III:1\nTIMEOUT = 1.5s\nDRIFT_FACTOR = 0.25\nrestart_guard = STRICT"));
    ck_assert_str_eq(nodes_of(config), "redis://iii:1/0");
    ck_assert_int_eq(config->timeout_ms, 1500);
    ck_assert(config->drift_factor == 0.25);
    ck_assert_int_eq(config->restart_guard, GUARD_STRICT);
    ck_assert_status(load("drift_factor = 0,25"), REDLOCK_INVALID);
    ck_assert_status(load("\xfd:1"), REDLOCK_INVALID);
}
END_TEST

Suite *test_suite(void)
{
    if (!READS_LOCALES || !file_exists("/usr/share/i18n/locales/tr_TR")) {
        scratch_end();
        exit(EXIT_SKIPPED);
    }
    Suite *suite = config_suite("locale");
    suite_add(suite, settings_mean_the_same_in_turkish);
    return suite;
}
