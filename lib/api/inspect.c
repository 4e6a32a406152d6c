/* inspect.c: the blocking calls about other people's locks, and about the nodes. */

#include <stdlib.h>
#include <string.h>

#include "api/arguments.h"
#include "api/wait.h"
#include "base/os.h"
#include "base/text.h"
#include "engine/inspect/break.h"
#include "engine/inspect/list.h"
#include "engine/inspect/probe.h"
#include "engine/inspect/trust.h"
#include "engine/inspect/view.h"
#include "runtime/client.h"
#include "runtime/log.h"

redlock_status redlock_inspect(redlock_client *client, const char *name, redlock_view **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status = redlock__read_name(client, name, key, &target);
    if (status == REDLOCK_OK) {
        struct inspect inspect;
        redlock__inspect_init(&inspect, &target);
        status = redlock__wait_for(client, &inspect.request);
        *out = inspect.view;
    }
    return status;
}

void redlock_view_free(redlock_view *view)
{
    free(view);
}

redlock_status redlock_break(redlock_client *client, const char *name, const char *value)
{
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status = redlock__read_name(client, name, key, &target);
    if (status == REDLOCK_OK && value != NULL) {
        status = redlock__check_value(value);
    }
    if (status != REDLOCK_OK) {
        return status;
    }
    target.value = value != NULL ? value : "";
    target.value_size = (uint16_t)strlen(target.value);
    struct lock_break lock_break;
    redlock__break_init(&lock_break, &target);
    return redlock__wait_for(client, &lock_break.request);
}

redlock_status redlock_probe(redlock_client *client, const char *name, redlock_health **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status =
        redlock__read_name(client, name != NULL ? name : "doctor", key, &target);
    if (status == REDLOCK_OK) {
        struct probe probe;
        redlock__probe_init(&probe, key, redlock__os_wall_clock() - redlock__os_now());
        status = redlock__wait_for(client, &probe.request);
        *out = probe.health;
    }
    return status;
}

void redlock_health_free(redlock_health *health)
{
    free(health);
}

/* ---- Listing ---- */

/* Adds text to a pattern of SCAN's, to match only itself. Returns the new end. */
static char *add_literally(char *end, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("*?[]\\", *text) != NULL) {
            *end++ = '\\';
        }
        *end++ = *text;
    }
    return end;
}

/* Returns false if `each` wants no more. */
static bool report_page(const struct scan *scan, size_t prefix_size, const char *wanted,
                        redlock_list_fn *each, void *context)
{
    LIST_EACH (link, &scan->page) {
        const struct scanned_lock *lock = CONTAINER_OF(link, struct scanned_lock, link);
        const char *name = lock->key + prefix_size;
        /* The pattern may have matched a slot's suffix, which is no part of the name. */
        if (strncmp(name, wanted, strlen(wanted)) == 0 && each(context, name, lock->view) != 0) {
            return false;
        }
    }
    return true;
}

static redlock_status list(redlock_client *client, const char *prefix, redlock_list_fn *each,
                           void *context, bool *is_denied)
{
    redlock_status status = REDLOCK_OK;
    const char *key_prefix = redlock__client_config(client)->prefix;
    char pattern[2 * KEY_CAPACITY];
    memcpy(add_literally(add_literally(pattern, key_prefix), prefix), "*", sizeof "*");

    struct scan scan;
    redlock__scan_init(&scan, pattern);
    redlock__client_reference(client); /* `each` may close it */
    for (bool wants_more = true; status == REDLOCK_OK && wants_more && !scan.is_complete;) {
        status = redlock__wait_for(client, &scan.request);
        wants_more = report_page(&scan, strlen(key_prefix), prefix, each, context);
        redlock__scan_turn_page(&scan);
        if (!redlock__client_is_ours(client)) {
            return redlock__check_client(client); /* `each` has forked */
        }
    }
    *is_denied = scan.is_denied;
    redlock__client_unreference(client);
    return status;
}

redlock_status redlock_list(redlock_client *client, const char *prefix, redlock_list_fn *each,
                            void *context)
{
    prefix = prefix != NULL ? prefix : "";
    redlock_status status = each != NULL ? redlock__check_client(client)
                                         : FAIL(REDLOCK_INVALID, "the callback is NULL");
    if (status != REDLOCK_OK) {
        return status;
    }
    if (strnlen(prefix, NAME_SIZE_MAX + 1) > NAME_SIZE_MAX) {
        return FAIL(REDLOCK_INVALID, "the prefix is too long: the limit is %d bytes",
                    NAME_SIZE_MAX);
    }
    bool is_denied = false;
    return list(client, prefix, each, context, &is_denied);
}

/* ---- Trusting ---- */

static int note_name(void *context, const char *name, const redlock_view *view)
{
    (void)view;
    redlock__text_escape(context, SHOWN_NAME_SIZE, name, strlen(name));
    return 1;
}

static redlock_status run_trust(redlock_client *client, enum trust_step step)
{
    struct trust trust;
    redlock__trust_init(&trust, step);
    return redlock__wait_for(client, &trust.request);
}

redlock_status redlock_trust(redlock_client *client, int force)
{
    redlock_status status = redlock__check_client(client);
    if (status != REDLOCK_OK || redlock__client_config(client)->restart_guard == GUARD_OFF) {
        return status;
    }
    char held[SHOWN_NAME_SIZE] = "";
    redlock__client_reference(client);
    if (!force && (status = run_trust(client, TRUST_EXAMINE)) == REDLOCK_OK) {
        bool is_denied = false;
        status = list(client, "", note_name, held, &is_denied);
        status = is_denied && status == REDLOCK_NO_QUORUM ? REDLOCK_OK : status;
    }
    if (held[0] != '\0') {
        status = FAIL(REDLOCK_BUSY, "no node was trusted: they are in use, as for \"%s\"", held);
    } else if (status == REDLOCK_OK) {
        status = run_trust(client, TRUST_WRITE);
    }
    redlock__client_unreference(client);
    return status;
}
