/* list.c: the request for the next page of a list of locks.
 *
 * A lock that is held is on a quorum, so it is enough to scan a quorum, one node after the other,
 * unless those are young and may have forgotten it. Each key is judged by all when it is first
 * found. The keys are remembered, since a holder may put its key on a node that has been scanned,
 * or a node may be silent about one. */

#include "engine/inspect/list.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/records.h"
#include "engine/scheduler.h"
#include "node/fault.h"

struct found_key {
    struct table_entry entry;
    struct found_key *next;
    char key[];
};

static void drop(struct scanned_lock *lock)
{
    list_remove(&lock->link);
    free(lock->view);
    free(lock);
}

void redlock__scan_turn_page(struct scan *scan)
{
    for (struct list *link; (link = list_pop(&scan->page)) != NULL;) {
        drop(CONTAINER_OF(link, struct scanned_lock, link));
    }
}

void redlock__scan_end(struct scan *scan)
{
    for (struct found_key *found; (found = scan->last_found) != NULL; free(found)) {
        scan->last_found = found->next;
        redlock__table_remove(&scan->found, &found->entry);
    }
}

static void fail_without_quorum(struct engine *engine, struct scan *scan)
{
    const struct rules *rules = engine_rules(engine);
    redlock__explain_absent(engine, rules->all & ~scan->failed, scan->reasons);
    const nodeset young = redlock__guard_young(rules, 0, engine->now_ns) & scan->scanned;
    redlock__explain_young(engine, rules, young, 0, scan->reasons);
    redlock__request_end(
        engine, &scan->request, REDLOCK_NO_QUORUM,
        redlock__report_new(
            engine, NULL, "no quorum for the list: fewer than %u of %u nodes %s%s",
            scan->is_of_every_node ? rules->node_count : rules->quorum, rules->node_count,
            young != 0        ? "are old enough to know of every lock"
            : scan->is_denied ? "can be scanned, which takes SCAN, PTTL and GETRANGE"
                              : "can be scanned",
            scan->reasons));
}

/* A cooldown counts even if one node alone has it. */
static bool has_scanned_enough(const struct engine *engine, const struct scan *scan)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset left = rules->all & ~scan->scanned;
    if (scan->is_of_every_node || (left & ~scan->failed) == 0) {
        const nodeset young = redlock__guard_young(rules, 0, engine->now_ns);
        return scan->is_of_every_node ? left == 0 : is_quorum(rules, scan->scanned & ~young);
    }
    const nodeset outvoting = redlock__guard_outvoting(rules, scan->scanned, engine->now_ns);
    return !scan->is_for_cooldowns && is_quorum(rules, outvoting);
}

static void end_page(struct engine *engine, struct scan *scan)
{
    if (strcmp(scan->cursor, "0") == 0) {
        scan->scanned |= nodeset_of(scan->node);
        scan->cursor[0] = '\0';
    }
    scan->is_complete = has_scanned_enough(engine, scan);
    redlock__request_end(engine, &scan->request, REDLOCK_OK, NULL);
}

/* ---- Judging each key ---- */

static bool is_ours(const redlock_key *key)
{
    return key->state == REDLOCK_KEY_SHARED || key->owner[0] != '\0';
}

static bool belongs_on_page(const struct scan *scan, const redlock_view *view)
{
    if (!scan->is_for_cooldowns && !scan->is_of_every_node &&
        view->verdict->state != REDLOCK_KEY_UNKNOWN) {
        return is_ours(view->verdict);
    }
    if (scan->is_for_cooldowns && scan->is_of_every_node) {
        return true; /* even one that was withdrawn, which would outlive the word of that */
    }
    for (size_t i = 0; i < view->node_count; i++) {
        if (scan->is_for_cooldowns ? redlock__view_has_cooldown(view, i)
                                   : is_ours(view->nodes[i])) {
            return true;
        }
    }
    return false;
}

static void seen(struct engine *engine, struct poll *poll, redlock_view *view)
{
    struct scanned_lock *lock = CONTAINER_OF(poll, struct scanned_lock, poll);
    struct scan *scan = lock->scan;
    lock->view = view;
    if (!redlock__view_has_quorum(view)) {
        fail_without_quorum(engine, scan);
        return;
    }
    if (!belongs_on_page(scan, view)) {
        drop(lock);
    }
    if (--scan->pending == 0) {
        end_page(engine, scan);
    }
}

/* Returns false when out of memory. */
static bool poll_key(struct engine *engine, struct scan *scan, const char *key, size_t size)
{
    const uint64_t hash = redlock__text_hash(key, size);
    for (struct table_entry *entry = NULL;
         (entry = redlock__table_find(&scan->found, hash, entry));) {
        const char *known = CONTAINER_OF(entry, struct found_key, entry)->key;
        if (strncmp(known, key, size) == 0 && known[size] == '\0') {
            return true;
        }
    }
    struct found_key *found = calloc(1, sizeof *found + size + 1);
    if (found == NULL) {
        return false;
    }
    memcpy(found->key, key, size);
    found->next = scan->last_found;
    scan->last_found = found;
    redlock__table_add(&scan->found, &found->entry, hash);

    size -= scan->is_for_cooldowns && size > strlen(COOLDOWN_SUFFIX) ? strlen(COOLDOWN_SUFFIX) : 0;
    const unsigned slot = redlock__key_slot(key, &size);
    const size_t prefix_size = engine->settings.prefix_size;
    if (size <= prefix_size || size > prefix_size + NAME_SIZE_MAX ||
        memmem(key + prefix_size, size - prefix_size, HELPER_MARK, strlen(HELPER_MARK)) != NULL) {
        return true;
    }
    struct scanned_lock *lock = calloc(1, sizeof *lock + size + 1);
    if (lock == NULL) {
        return false;
    }
    lock->scan = scan;
    lock->poll.done = seen;
    list_append(&scan->page, &lock->link);
    struct target target = redlock__target_of(memcpy(lock->key, key, size));
    target.slot = (uint16_t)slot;
    scan->pending++;
    return redlock__poll_start(engine, &lock->poll, &target, engine_rules(engine)->timeout_ns);
}

/* ---- Scanning ---- */

static void scanned(struct engine *engine, struct listener *listener, unsigned node,
                    const struct result *result)
{
    struct scan *scan = CONTAINER_OF(listener, struct scan, listener);
    const size_t cursor_size = result->fault == NULL ? strnlen(result->text, result->text_size) : 0;
    if (cursor_size == 0 || cursor_size >= sizeof scan->cursor) {
        const struct fault *fault =
            result->fault != NULL ? result->fault : &redlock__fault_not_redis;
        redlock__explain_node(engine, node, fault->text, scan->reasons);
        scan->is_denied = scan->is_denied || result->answer == ANSWER_DENIED;
        scan->failed |= nodeset_of(node);
        scan->cursor[0] = '\0';
        end_page(engine, scan);
        return;
    }
    memcpy(scan->cursor, result->text, cursor_size);
    scan->cursor[cursor_size] = '\0';
    for (size_t at = cursor_size + 1, size = 0; at < result->text_size; at += size + 1) {
        size = strnlen(result->text + at, result->text_size - at);
        if (!poll_key(engine, scan, result->text + at, size)) {
            redlock__request_end(engine, &scan->request, REDLOCK_SYSTEM, NULL);
            return;
        }
    }
    if (scan->pending == 0) {
        end_page(engine, scan);
    }
}

/* The nearest that is left; one that is not up fails at once, and says why. */
static bool choose_node(struct engine *engine, struct scan *scan)
{
    const nodeset left = engine_rules(engine)->all & ~scan->scanned & ~scan->failed;
    int64_t best_ns = INT64_MAX;
    NODES_EACH (node, left) {
        const bool is_up = nodeset_has(engine->nodes.in_phase[NODE_UP], node);
        const int64_t trip_ns = is_up ? engine->nodes.entries[node]->round_trip_ns : NEVER;
        if (trip_ns < best_ns) {
            best_ns = trip_ns;
            scan->node = node;
        }
    }
    memcpy(scan->cursor, "0", sizeof "0");
    return left != 0;
}

static void scan_page(struct engine *engine, struct timer *timer)
{
    struct scan *scan = CONTAINER_OF(timer, struct scan, turn);
    if (scan->cursor[0] == '\0' && !choose_node(engine, scan)) {
        fail_without_quorum(engine, scan);
        return;
    }
    redlock__records_check(engine, engine_rules(engine)->all & ~scan->scanned & ~scan->failed);
    struct command command = {.verb = VERB_SCAN, .target = redlock__target_of(scan->pattern)};
    command.target.key_count = 0;
    command.target.value = scan->cursor;
    command.target.value_size = (uint16_t)strlen(scan->cursor);
    if (!redlock__ask(engine, &scan->listener, &command, nodeset_of(scan->node),
                      engine_rules(engine)->timeout_ns, scanned)) {
        redlock__request_end(engine, &scan->request, REDLOCK_SYSTEM, NULL);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    redlock__timer_queue(engine, &CONTAINER_OF(request, struct scan, request)->turn,
                         WORK_BACKGROUND, scan_page);
}

static void stop(struct engine *engine, struct request *request)
{
    struct scan *scan = CONTAINER_OF(request, struct scan, request);
    redlock__timer_clear(engine, &scan->turn);
    redlock__listener_stop(engine, &scan->listener);
    if (request->status != REDLOCK_OK) {
        LIST_EACH (link, &scan->page) {
            redlock__poll_stop(engine, &CONTAINER_OF(link, struct scanned_lock, link)->poll);
        }
        redlock__scan_turn_page(scan);
    }
}

void redlock__scan_init(struct scan *scan, const char *pattern)
{
    static const struct request_type type = {.connected = connected, .stop = stop};
    *scan = (struct scan){.request.type = &type, .pattern = pattern};
    list_init(&scan->page);
}
