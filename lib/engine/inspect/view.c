/* view.c: asks every node about one key, and judges by quorum who holds it. */

#include "engine/inspect/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/guard.h"
#include "engine/nodes.h"
#include "engine/records.h"
#include "node/fault.h"

enum count { COUNT_READERS, COUNT_SLOTS, COUNTS };

struct key_record {
    redlock_key key;
    unsigned node;
    size_t counts[COUNTS];
    int64_t cooldown_ms;
    char cooldown[2 * VALUE_RANDOM_BYTES + 1 + OWNER_MAX + 1];
    char withdrawn[VALUE_SIZE_MAX + 1];
    char address[LABEL_SIZE];
    char problem[FAULT_SIZE];
    char value[VALUE_SIZE_MAX + 1];
};

/* One allocation, which starts with what the caller sees. */
struct view_record {
    redlock_view view;
    redlock_key verdict;
    char problem[LABEL_SIZE + 256];
    const redlock_key *nodes[NODES_MAX];
    struct key_record records[];
};

unsigned redlock__view_node(const redlock_view *view, size_t position)
{
    return ((const struct view_record *)view)->records[position].node;
}

bool redlock__view_has_cooldown(const redlock_view *view, size_t position)
{
    const struct key_record *records = ((const struct view_record *)view)->records;
    bool has = records[position].cooldown_ms > 0;
    for (size_t i = 0; has && i < view->node_count; i++) {
        has = !redlock__value_is_withdrawn(records[position].cooldown, records[i].withdrawn);
    }
    return has;
}

size_t redlock__view_readers(const redlock_view *view, size_t position)
{
    return ((const struct view_record *)view)->records[position].counts[COUNT_READERS];
}

bool redlock__view_has_quorum(const redlock_view *view)
{
    size_t known = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        known += view->nodes[i]->state != REDLOCK_KEY_UNKNOWN;
    }
    return known >= view->quorum;
}

/* ---- The verdict ---- */

bool redlock__keys_agree(const redlock_key *a, const redlock_key *b)
{
    return a->state == b->state &&
           (a->state != REDLOCK_KEY_HELD ||
            (a->value_size == b->value_size && memcmp(a->value, b->value, a->value_size) == 0));
}

/* Does `other` show the same as `key`, for at least as long? */
static bool backs(const redlock_key *other, const redlock_key *key)
{
    return redlock__keys_agree(other, key) &&
           (uint64_t)other->ttl_ms >= (uint64_t)key->ttl_ms; /* -1, for ever, is the largest */
}

static const redlock_key *agreed_key(const redlock_view *view)
{
    const redlock_key *best = NULL;
    for (size_t i = 0; i < view->node_count; i++) {
        const redlock_key *key = view->nodes[i];
        size_t backers = 0;
        for (size_t j = 0; j < view->node_count; j++) {
            backers += backs(view->nodes[j], key);
        }
        if (key->state != REDLOCK_KEY_UNKNOWN && backers >= view->quorum &&
            (best == NULL || backs(key, best))) {
            best = key;
        }
    }
    return best;
}

/* As many as a quorum has: a reader that is still asking may be on fewer. */
static size_t agreed_count(const struct view_record *record, enum count count)
{
    size_t best = 0;
    for (size_t i = 0; i < record->view.node_count; i++) {
        size_t backers = 0;
        for (size_t j = 0; j < record->view.node_count; j++) {
            backers += record->records[j].counts[count] >= record->records[i].counts[count];
        }
        if (backers >= record->view.quorum && record->records[i].counts[count] > best) {
            best = record->records[i].counts[count];
        }
    }
    return best;
}

/* A quorum lacks the key. Says whether that shows the lock to be free, and if not writes why: nodes
 * that are young may have forgotten it, and one that has yet to answer may have it. */
static bool is_free(const struct engine *engine, const struct poll *poll)
{
    struct view_record *record = poll->record;
    const struct rules *rules = engine_rules(engine);
    const redlock_key *found = NULL;
    nodeset lacking = 0;
    for (size_t i = 0; i < record->view.node_count; i++) {
        const struct key_record *key = &record->records[i];
        found = found == NULL && key->key.state > REDLOCK_KEY_FREE ? &key->key : found;
        lacking |= key->key.state == REDLOCK_KEY_FREE ? nodeset_of(key->node) & ~poll->unread : 0;
    }
    const nodeset old = lacking & ~redlock__guard_young(rules, 0, engine->now_ns);
    const bool may_be_found = found != NULL || poll->listener.pending != 0;
    const nodeset sure = may_be_found ? redlock__guard_outvoting(rules, old, engine->now_ns) : old;
    if (nodeset_count(sure) >= record->view.quorum) {
        return true;
    }
    snprintf(record->problem, sizeof record->problem,
             found != NULL
                 ? "%s has a key for it, and the other nodes are young and may have forgotten "
                   "theirs; wait until it expires or, if you know that nobody holds the lock, "
                   "break it (redlock release --force)"
                 : "%s has a key for it, but the nodes are young and may have forgotten one",
             found != NULL ? found->address : "no node");
    return false;
}

/* What need not be on a quorum: the holder's note, and the cooldown. */
static void add_details(struct view_record *record)
{
    redlock_view *view = &record->view;
    redlock_key *verdict = &record->verdict;
    const size_t slots = agreed_count(record, COUNT_SLOTS);
    view->slots_held = slots + (slots > 0 && verdict->state == REDLOCK_KEY_HELD);
    view->cooldown_ms = 0;
    view->cooldown_owner = "";
    for (size_t i = 0; i < view->node_count; i++) {
        const struct key_record *key = &record->records[i];
        if (key->key.held_ms > verdict->held_ms && strcmp(key->value, verdict->value) == 0) {
            verdict->held_ms = key->key.held_ms;
            verdict->fence = key->key.fence;
        }
        if (key->cooldown_ms > view->cooldown_ms && redlock__view_has_cooldown(view, i)) {
            view->cooldown_ms = key->cooldown_ms;
            view->cooldown_owner = redlock__value_owner(key->cooldown);
        }
    }
}

static void find_verdict(const struct engine *engine, const struct poll *poll)
{
    struct view_record *record = poll->record;
    const redlock_key *agreed = agreed_key(&record->view);
    if (agreed == NULL) {
        snprintf(record->problem, sizeof record->problem, "%s",
                 redlock__view_has_quorum(&record->view) ? "no quorum of nodes agrees on a holder"
                                                         : "too few nodes answered");
    }
    record->verdict =
        agreed != NULL && (agreed->state != REDLOCK_KEY_FREE || is_free(engine, poll))
            ? *agreed
            : (redlock_key){
                  .value = "", .problem = record->problem, .owner = "", .held_ms = REDLOCK_UNKNOWN};
    add_details(record);
    record->verdict.address = "";
    record->verdict.age_ms = REDLOCK_UNKNOWN;
    record->verdict.last_loss = "";
    record->view.readers =
        record->verdict.state == REDLOCK_KEY_SHARED ? agreed_count(record, COUNT_READERS) : 0;
}

/* ---- Asking ---- */

static void read_key(redlock_view *view, struct key_record *record, const struct result *result)
{
    const int64_t state = result->numbers[KEY_STATE];
    if (result->answer != ANSWER_YES || state < REDLOCK_KEY_FREE || state > REDLOCK_KEY_SHARED) {
        const struct fault *fault =
            result->fault != NULL ? result->fault : &redlock__fault_not_redis;
        memcpy(record->problem, fault->text, sizeof record->problem);
        return;
    }
    record->problem[0] = '\0';
    record->key.state = (redlock_key_state)state;
    record->key.ttl_ms = state != REDLOCK_KEY_FREE ? result->numbers[KEY_LEFT] : 0;
    struct result text = *result;
    snprintf(record->cooldown, sizeof record->cooldown, "%s", result_take_string(&text));
    snprintf(record->withdrawn, sizeof record->withdrawn, "%s", result_take_string(&text));
    char *numbers = NULL;
    record->counts[COUNT_SLOTS] = (size_t)max(strtoll(result_take_string(&text), &numbers, 10), 0);
    const int64_t held_ms = min(strtoll(numbers, &numbers, 10), DURATION_MAX_MS);
    record->key.held_ms = held_ms >= 0 ? held_ms : REDLOCK_UNKNOWN;
    record->key.fence = (uint64_t)max(strtoll(numbers, NULL, 10), 0);
    record->key.value_size = (size_t)min((int64_t)text.text_size, VALUE_SIZE_MAX);
    memcpy(record->value, text.text, record->key.value_size);
    record->key.owner = redlock__value_owner(record->value);
    record->counts[COUNT_READERS] = (size_t)max(result->numbers[KEY_READERS], 0);
    record->cooldown_ms = result->numbers[KEY_COOLDOWN];
    view->waiters = (size_t)max((int64_t)view->waiters, result->numbers[KEY_WAITERS]);
}

static void judge(struct engine *engine, struct poll *poll)
{
    struct view_record *record = poll->record;
    const bool is_complete = (poll->listener.pending | poll->ages.pending) == 0;
    if (is_complete || poll->is_prompt) {
        find_verdict(engine, poll);
    }
    if (is_complete || record->verdict.state != REDLOCK_KEY_UNKNOWN) {
        poll->record = NULL;
        redlock__poll_stop(engine, poll);
        poll->done(engine, poll, &record->view);
    }
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct poll *poll = CONTAINER_OF(listener, struct poll, listener);
    struct key_record *key = poll->record->records;
    while (key->node != node) {
        key++;
    }
    redlock__nodes_tell_age(engine, node, &key->key.age_ms, &key->key.last_loss);
    read_key(&poll->record->view, key, result);
    judge(engine, poll);
}

/* A user who may not read the ages has only the keys to go by. */
static void age_read(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct poll *poll = CONTAINER_OF(listener, struct poll, ages);
    poll->unread &= result->answer != ANSWER_FAILED ? ~nodeset_of(node) : poll->unread;
    judge(engine, poll);
}

static struct view_record *new_record(const struct engine *engine, unsigned slot)
{
    const struct list_version *list = engine->nodes.current;
    const size_t count = list->rules.node_count;
    struct view_record *record = calloc(1, sizeof *record + count * sizeof *record->records);
    if (record == NULL) {
        return NULL;
    }
    record->view = (redlock_view){.verdict = &record->verdict,
                                  .quorum = list->rules.quorum,
                                  .node_count = count,
                                  .nodes = record->nodes,
                                  .slot = slot};
    for (size_t i = 0; i < count; i++) {
        struct key_record *key = &record->records[i];
        key->node = list->order[i];
        key->key = (redlock_key){.address = key->address,
                                 .problem = key->problem,
                                 .value = key->value,
                                 .age_ms = REDLOCK_UNKNOWN,
                                 .last_loss = "",
                                 .owner = "",
                                 .held_ms = REDLOCK_UNKNOWN};
        memcpy(key->address, engine->nodes.entries[key->node]->label, sizeof key->address);
        snprintf(key->problem, sizeof key->problem, "had not answered when a quorum had");
        record->nodes[i] = &key->key;
    }
    return record;
}

void redlock__poll_stop(struct engine *engine, struct poll *poll)
{
    redlock__listener_stop(engine, &poll->listener);
    redlock__listener_stop(engine, &poll->ages);
    free(poll->record);
    poll->record = NULL;
}

bool redlock__poll_start(struct engine *engine, struct poll *poll, const struct target *target,
                         int64_t timeout_ns)
{
    const struct command command = {.verb = VERB_INSPECT,
                                    .target = *target,
                                    .ttl_ms = poll->watch_ms,
                                    .number = poll->counts_slots && target->slot == 0};
    const nodeset all = engine_rules(engine)->all;
    poll->unread = poll->reads_ages ? all : 0;
    poll->record = new_record(engine, target->slot);
    if (poll->record == NULL ||
        !redlock__ask(engine, &poll->listener, &command, all, timeout_ns, answered) ||
        (poll->reads_ages &&
         !redlock__ask(engine, &poll->ages, &redlock__ping, all, timeout_ns, age_read))) {
        redlock__poll_stop(engine, poll);
        return false;
    }
    return true;
}

/* ---- The request for one view ---- */

static void seen(struct engine *engine, struct poll *poll, redlock_view *view)
{
    struct inspect *inspect = CONTAINER_OF(poll, struct inspect, poll);
    inspect->view = view;
    redlock__request_end(engine, &inspect->request, REDLOCK_OK, NULL);
}

static void connected(struct engine *engine, struct request *request)
{
    struct inspect *inspect = CONTAINER_OF(request, struct inspect, request);
    redlock__records_check(engine, engine_rules(engine)->all);
    if (!redlock__poll_start(engine, &inspect->poll, &inspect->target,
                             engine_rules(engine)->timeout_ns)) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop(struct engine *engine, struct request *request)
{
    redlock__poll_stop(engine, &CONTAINER_OF(request, struct inspect, request)->poll);
}

void redlock__inspect_init(struct inspect *inspect, const struct target *target)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *inspect = (struct inspect){
        .request.type = &type, .target = *target, .poll = {.done = seen, .counts_slots = true}};
}
