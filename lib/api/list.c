/* list.c: the calls that go through all the locks or cooldowns: listing, trust and readiness. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/arguments.h"
#include "api/wait.h"
#include "base/text.h"
#include "engine/inspect/list.h"
#include "engine/inspect/trust.h"
#include "engine/lock/cooldown.h"
#include "runtime/client.h"
#include "runtime/log.h"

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

enum { FOR_COOLDOWNS = 1, OF_EVERY_NODE = 2 };

static redlock_status list(redlock_client *client, const char *prefix, unsigned how,
                           redlock_list_fn *each, void *context, bool *is_denied)
{
    redlock_status status = REDLOCK_OK;
    const char *key_prefix = redlock__client_config(client)->prefix;
    char pattern[2 * KEY_CAPACITY];
    stpcpy(add_literally(add_literally(pattern, key_prefix), prefix),
           (how & FOR_COOLDOWNS) != 0 ? "*" COOLDOWN_SUFFIX : "*");

    struct scan scan;
    redlock__scan_init(&scan, pattern);
    scan.is_for_cooldowns = (how & FOR_COOLDOWNS) != 0;
    scan.is_of_every_node = (how & OF_EVERY_NODE) != 0;
    redlock__client_reference(client); /* `each` may close it */
    for (bool wants_more = true; status == REDLOCK_OK && wants_more && !scan.is_complete;) {
        status = redlock__wait_for(client, &scan.request);
        wants_more = report_page(&scan, strlen(key_prefix), prefix, each, context);
        redlock__scan_turn_page(&scan);
        if (!redlock__client_is_ours(client)) {
            redlock__scan_end(&scan);
            return redlock__check_client(client); /* `each` has forked */
        }
    }
    redlock__scan_end(&scan);
    *is_denied = scan.is_denied;
    redlock__client_unreference(client);
    return status;
}

static redlock_status check_and_list(redlock_client *client, const char *prefix, unsigned how,
                                     redlock_list_fn *each, void *context)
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
    return list(client, prefix, how, each, context, &is_denied);
}

redlock_status redlock_list(redlock_client *client, const char *prefix, redlock_list_fn *each,
                            void *context)
{
    return check_and_list(client, prefix, 0, each, context);
}

redlock_status redlock_list_cooldowns(redlock_client *client, const char *prefix,
                                      redlock_list_fn *each, void *context)
{
    return check_and_list(client, prefix, FOR_COOLDOWNS, each, context);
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
        status = list(client, "", OF_EVERY_NODE, note_name, held, &is_denied);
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

/* ---- Cooldowns ---- */

static redlock_status see_to_cooldown(redlock_client *client, enum cooldown_aim aim,
                                      const char *name, const char *value)
{
    char key[KEY_CAPACITY];
    struct target target;
    const redlock_status status = redlock__read_name(client, name, value, key, &target);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct cooldown_request request;
    redlock__cooldown_request_init(&request, aim, &target);
    return redlock__wait_for(client, &request.request);
}

redlock_status redlock_clear_cooldown(redlock_client *client, const char *name, const char *value)
{
    return see_to_cooldown(client, COOLDOWN_CLEAR, name, value);
}

/* ---- Readiness for a restart ---- */

struct readiness {
    redlock_client *client;
    redlock_status status;
};

/* Does the node at `j` lack some of what the one at `i` has? It may have missed an extension. */
static bool lacks(const redlock_view *view, size_t j, size_t i)
{
    const redlock_key *key = view->nodes[i];
    return key->owner[0] != '\0' &&
           (!redlock__keys_agree(view->nodes[j], key) ||
            view->nodes[j]->ttl_ms < key->ttl_ms - key->ttl_ms / 50 - 1000 ||
            redlock__view_readers(view, j) < redlock__view_readers(view, i));
}

/* Returns a key that some node lacks in both views, and adds a line for each such node. A hold that
 * was only beginning or ending at the first is not missed at the second. */
static const redlock_key *find_gap(const redlock_view *first, const redlock_view *second,
                                   char lines[ERROR_SIZE])
{
    for (size_t i = 0; i < first->node_count && first->node_count == second->node_count; i++) {
        const redlock_key *key = second->nodes[i];
        for (size_t j = 0; j < first->node_count; j++) {
            if (redlock__keys_agree(first->nodes[i], key) && lacks(first, j, i) &&
                lacks(second, j, i)) {
                redlock__text_append(lines, ERROR_SIZE, "\n  %s  lacks it",
                                     second->nodes[j]->address);
            }
        }
        if (lines[0] != '\0') {
            return key;
        }
    }
    return NULL;
}

static int check_lock_is_everywhere(void *context, const char *name, const redlock_view *view)
{
    struct readiness *readiness = context;
    char lines[ERROR_SIZE] = "";
    if (find_gap(view, view, lines) == NULL) {
        return 0;
    }
    char slot_name[KEY_CAPACITY];
    snprintf(slot_name, sizeof slot_name, "%s" SLOT_SUFFIX "%u", name, view->slot);
    redlock_view *again = NULL;
    readiness->status =
        redlock_inspect(readiness->client, view->slot > 0 ? slot_name : name, &again);
    lines[0] = '\0';
    const redlock_key *key = again != NULL ? find_gap(view, again, lines) : NULL;
    if (key != NULL) {
        char shown[SHOWN_NAME_SIZE];
        char owner[SHOWN_NAME_SIZE];
        char left[32] = "";
        redlock__explain_duration(key->ttl_ms, left, sizeof left);
        readiness->status = FAIL(
            REDLOCK_BUSY,
            "\"%s\" of %s, with %s left, is not on every node; a live holder puts it back, "
            "and a detached lock has to be released or expire%s",
            redlock__text_escape(shown, sizeof shown, name, strlen(name)),
            redlock__text_escape(owner, sizeof owner, key->owner, strlen(key->owner)), left, lines);
    }
    free(again);
    return readiness->status != REDLOCK_OK;
}

static int spread_cooldown(void *context, const char *name, const redlock_view *view)
{
    struct readiness *readiness = context;
    for (size_t i = 0; i < view->node_count; i++) {
        if (!redlock__view_has_cooldown(view, i)) {
            readiness->status = see_to_cooldown(readiness->client, COOLDOWN_SPREAD, name, NULL);
            break;
        }
    }
    return readiness->status != REDLOCK_OK;
}

static redlock_status check_each(redlock_client *client, unsigned how, redlock_list_fn *check)
{
    struct readiness readiness = {client, REDLOCK_OK};
    const redlock_status status =
        check_and_list(client, "", how | OF_EVERY_NODE, check, &readiness);
    return status != REDLOCK_OK ? status : readiness.status;
}

/* A node that is full, or denies us a command or a key, answers and yet does not vote. */
static redlock_status check_writes(redlock_client *client)
{
    redlock_health *health = NULL;
    redlock_status status = redlock_probe(client, NULL, &health);
    for (size_t i = 0; status == REDLOCK_OK && i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        if (node->state != REDLOCK_NODE_READY) {
            status = FAIL(REDLOCK_NO_QUORUM, "not every node can vote:\n  %s  %s", node->address,
                          node->problem);
        }
    }
    redlock_health_free(health);
    return status;
}

/* The nodes are examined again at the end, since one may have failed during the scans. */
redlock_status redlock_ready(redlock_client *client)
{
    redlock_status status = redlock__check_client(client);
    if (status != REDLOCK_OK) {
        return status;
    }
    redlock__client_reference(client);
    status = run_trust(client, TRUST_NOTHING);
    status = status == REDLOCK_OK ? check_writes(client) : status;
    status = status == REDLOCK_OK ? check_each(client, FOR_COOLDOWNS, spread_cooldown) : status;
    status = status == REDLOCK_OK ? check_each(client, 0, check_lock_is_everywhere) : status;
    status = status == REDLOCK_OK ? run_trust(client, TRUST_NOTHING) : status;
    redlock__client_unreference(client);
    return status;
}
