/* laws.c: what holds for any input to a parser, checked by property tests and by fuzzers. */

#undef NDEBUG

#include "laws.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "config/nodes.h"
#include "config/settings.h"
#include "describe.h"

void check_printable(const char *text, size_t capacity)
{
    assert(strnlen(text, capacity) < capacity);
    for (; *text != '\0'; text++) {
        assert((unsigned char)*text >= ' ' && *text != '\x7f');
    }
}

static bool accepted(redlock_status status)
{
    if (status != REDLOCK_OK) {
        assert(status == REDLOCK_INVALID);
        assert(*redlock_last_error() != '\0');
        check_printable(redlock_last_error(), ERROR_SIZE);
    }
    return status == REDLOCK_OK;
}

/* Frees both. */
static void check_same(char *first, char *second)
{
    assert(strcmp(first, second) == 0);
    free(first);
    free(second);
}

bool try_duration(const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    int64_t ms = -1;
    const bool good = accepted(redlock_parse_duration(text, &ms));
    free(text);
    assert(good ? ms >= 0 && ms <= DURATION_MAX_MS : ms == -1);
    if (good) {
        char written[32];
        int64_t again = -1;
        snprintf(written, sizeof written, "%" PRId64 ".%03ds", ms / 1000, (int)(ms % 1000));
        const redlock_status status = redlock_parse_duration(written, &again);
        assert(status == REDLOCK_OK && again == ms);
    }
    return good;
}

static void check_nodes(const struct node_list *nodes)
{
    assert(nodes->count >= 1 && nodes->count <= NODES_MAX);
    for (size_t i = 0; i < nodes->count; i++) {
        check_printable(nodes->items[i].label, LABEL_SIZE);
    }
    char *written = describe_nodes(nodes);
    struct node_list again = {0};
    const redlock_status status = redlock__nodes_replace(&again, written);
    assert(status == REDLOCK_OK && again.count == nodes->count);
    check_same(written, describe_nodes(&again));
    redlock__nodes_clear(&again);
}

typedef redlock_status change_fn(redlock_config *config, const char *text);

static bool try_change(change_fn *change, const char *text)
{
    redlock_config *config = NULL;
    const redlock_status status = redlock__config_settle(NULL, "before:1", &config);
    assert(status == REDLOCK_OK);
    char *before = describe_config(config);
    const bool good = accepted(change(config, text));
    if (good) {
        free(before);
        check_nodes(&config->nodes);
        assert(config->timeout_ms > 0 && config->drift_factor >= 0 && config->drift_factor < 0.5);
    } else {
        check_same(before, describe_config(config));
    }
    redlock_config_free(config);
    return good;
}

static redlock_status set_nodes(redlock_config *config, const char *text)
{
    return redlock_config_set(config, "nodes", text);
}

bool try_list(const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    const bool good = try_change(set_nodes, text);
    free(text);
    return good;
}

bool try_file(const char *bytes, size_t size)
{
    const int file = memfd_create("settings", MFD_CLOEXEC);
    const ssize_t written = write(file, bytes, size);
    assert(written == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const bool good = try_change(redlock_config_load, path);
    close(file);
    assert(!good || memchr(bytes, '\0', size) == NULL);
    assert(good || strstr(redlock_last_error(), path) != NULL);
    return good;
}
