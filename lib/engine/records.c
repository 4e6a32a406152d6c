/* records.c: reads each node's record behind the commands whose replies rest on it.
 *
 * A flush leaves the connection open, so a reply is held until a read behind it has shown that the
 * record is the same. After any surprise it is held on until a full check has said what happened.
 * A failover and back changes neither connection nor record, which only a full check sees. */

#include "engine/records.h"

#include "base/text.h"
#include "engine/lock/renewal.h"
#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "engine/send.h"

#define CHECK_EVERY_NS SECOND

/* After a loss, so that a node that evicts all the time does not keep every hold reclaiming. */
#define CHECK_AGAIN_NS (50 * MILLISECOND)

/* Until one is answered every write needs a check of its own, and each costs a node as much as
 * fifty locks. Beyond this many, writes wait for that answer and then share a read. */
enum { OPEN_CHECKS_MAX = 4 };

/* A record lasts from this long to twice that. */
#define LIFETIME_MS (DURATION_MAX_MS / 2)

static const struct fault hides_restarts = {
    REDLOCK_NODE_DENIED, "does not show its restarts in INFO; allow the user +info, or if the node "
                         "syncs every write, set restart_guard = off"};

static nodeset guarded(const struct engine *engine, nodeset nodes)
{
    return engine_rules(engine)->guard != GUARD_OFF ? nodes : 0;
}

/* ---- When to check ---- */

static void check_what_is_due(struct engine *engine, struct timer *timer);

static void wake_by(struct engine *engine, int64_t at_ns)
{
    struct timer *timer = &engine->check_timer;
    if (!redlock__timer_is_set(engine, timer) || at_ns < timer->entry.at_ns) {
        redlock__timer_set(engine, timer, at_ns, check_what_is_due);
    }
}

/* It goes on while the client is idle too, so that no hold or waiter has to start it. */
static void check_what_is_due(struct engine *engine, struct timer *timer)
{
    (void)timer;
    const bool is_in_use =
        !list_is_empty(&engine->holds) || !list_is_empty(&engine->lines) || engine->watch_count > 0;
    const nodeset wanted = is_in_use ? ~(nodeset)0 : engine->nodes.holding | ~engine->nodes.checked;
    NODES_EACH (node, engine->nodes.in_phase[NODE_UP]) {
        const int64_t at_ns = engine->nodes.entries[node]->check_at_ns;
        engine->effects.unread |= at_ns <= engine->now_ns ? nodeset_of(node) & wanted : 0;
        wake_by(engine, at_ns <= engine->now_ns ? engine->now_ns + CHECK_EVERY_NS : at_ns);
    }
}

static void check_soon(struct engine *engine, unsigned node, int64_t at_ns)
{
    engine->nodes.checked &= ~nodeset_of(node);
    engine->nodes.entries[node]->check_at_ns = at_ns;
    if (at_ns <= engine->now_ns) {
        engine->effects.unread |= nodeset_of(node);
    } else {
        wake_by(engine, at_ns);
    }
}

void redlock__records_node_up(struct engine *engine, unsigned node)
{
    if (guarded(engine, nodeset_of(node)) != 0) {
        check_soon(engine, node, engine->now_ns);
    }
}

/* ---- Answers ---- */

static void take_check(struct engine *engine, unsigned node, struct reading *reading,
                       const int64_t *fields)
{
    struct node_entry *entry = engine->nodes.entries[node];
    reading->lifetime_ms = fields[RECORD_LIFETIME];
    reading->age_ns = max(fields[RECORD_AGE], 0) * MILLISECOND;
    reading->loss = (enum loss)fields[RECORD_LOSS];
    entry->evictions = fields[RECORD_EVICTIONS];
    engine->nodes.checked |= nodeset_of(node);
    if (redlock__guard_check(engine_rules(engine), &engine->nodes.ages, node, reading)) {
        redlock__renewal_reclaim(engine, node);
        redlock__nodes_log_loss(engine, node);
    }
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    (void)listener;
    const struct command *command = result->command;
    const struct rules *rules = engine_rules(engine);
    struct node_entry *entry = engine->nodes.entries[node];
    struct age *age = &engine->nodes.ages.of[node];
    const bool is_check = command->verb == VERB_CHECK_RECORD;
    const int64_t loss = result->numbers[RECORD_LOSS];
    const bool is_blind = is_check && (loss <= LOSS_UNKNOWN || loss > LOSS_TRUST);
    struct reading reading = {.sent_ns = command->queued_ns,
                              .heard_ns = engine->now_ns,
                              .left_ns = result->numbers[RECORD_LEFT] * MILLISECOND};
    if (is_check) {
        entry->open_checks--;
        engine->effects.unread |= entry->awaits_check ? nodeset_of(node) : 0;
        entry->awaits_check = false;
    }
    if (result->answer != ANSWER_YES || is_blind) {
        engine->nodes.checked &= ~nodeset_of(node);
        struct fault fault = result->fault != NULL ? *result->fault : hides_restarts;
        if (result->is_reply && result->answer == ANSWER_DENIED) {
            redlock__text_append(fault.text, sizeof fault.text,
                                 "; the restart guard needs EVAL, PTTL, GET, SET and DEL on the "
                                 "key PREFIX" RECORD_SUFFIX);
        }
        redlock__send_settle(engine, node, &fault);
        return;
    }
    if (is_check) {
        take_check(engine, node, &reading, result->numbers);
    } else if (!nodeset_has(engine->nodes.checked, node)) {
        return;
    } else if (!redlock__guard_matches(rules, node, &reading)) {
        check_soon(engine, node, age->loss != LOSS_TRUST ? age->changed_ns + CHECK_AGAIN_NS : 0);
        return;
    }
    redlock__guard_confirm(rules, age, &reading);
    redlock__send_settle(engine, node, NULL);
}

/* ---- Asking ---- */

static void send(struct engine *engine, struct command command, nodeset nodes)
{
    engine->records.answered = answered;
    command.nodes = nodes;
    command.send_by_ns = NEVER;
    command.target = redlock__target_of(engine->settings.record_key);
    if (nodes != 0 && !redlock__send(engine, &engine->records, &command, 0)) {
        engine->effects.unread |= nodes;
    } else if (command.verb == VERB_CHECK_RECORD) {
        engine->nodes.entries[__builtin_ctz(nodes)]->open_checks++;
    }
}

struct command redlock__records_command(struct engine *engine, bool trusted)
{
    return (struct command){
        .verb = VERB_CHECK_RECORD,
        .target = redlock__target_of(engine->settings.record_key),
        .ttl_ms = LIFETIME_MS + (int64_t)(engine_random(engine) % LIFETIME_MS),
        .number = trusted,
    };
}

/* Each node gets a lifetime of its own, or an address that moved between two would not show. */
void redlock__records_check(struct engine *engine, nodeset nodes)
{
    NODES_EACH (node, guarded(engine, redlock__send_accepting(engine, VERB_CHECK_RECORD, nodes))) {
        engine->nodes.entries[node]->check_at_ns = engine->now_ns + CHECK_EVERY_NS;
        wake_by(engine, engine->now_ns + CHECK_EVERY_NS);
        send(engine, redlock__records_command(engine, false), nodeset_of(node));
    }
}

void redlock__records_read(struct engine *engine)
{
    const nodeset nodes = redlock__send_accepting(engine, VERB_READ_RECORD, engine->effects.unread);
    nodeset due = 0;
    nodeset plain = 0;
    engine->effects.unread = 0;
    NODES_EACH (node, nodes) {
        struct node_entry *entry = engine->nodes.entries[node];
        const bool is_checked = nodeset_has(engine->nodes.checked, node);
        const bool is_put_off = entry->check_at_ns <= engine->now_ns + CHECK_AGAIN_NS;
        if (engine->now_ns >= entry->check_at_ns || (!is_checked && !is_put_off)) {
            entry->awaits_check = entry->open_checks >= OPEN_CHECKS_MAX;
            due |= entry->awaits_check ? 0 : nodeset_of(node);
        } else if (is_checked && entry->evictions >= 0) {
            send(engine, (struct command){.verb = VERB_READ_EVICTIONS, .number = entry->evictions},
                 nodeset_of(node));
        } else if (is_checked) {
            plain |= nodeset_of(node);
        }
    }
    send(engine, (struct command){.verb = VERB_READ_RECORD}, plain);
    redlock__records_check(engine, due);
}
