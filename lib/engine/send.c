/* send.c: sends commands to some nodes, and hands their results to a listener. */

#include "engine/send.h"

#include <inttypes.h>

#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "node/fault.h"

/* Rounds wait only for a quorum, so nothing else would bound a slow node's queue. This is on top
 * of what is in flight, and of a renewal and a refill for each hold. */
enum { BACKLOG_MAX = 8192 };

/* What nobody listens to takes no turn, so a burst of it would get ahead of all that does. This
 * is on top of one such command for each that is in flight. */
enum { TOLD_MAX = 1024 };

/* Roughly what a script and its numbers add to a command's keys and value; and the bytes that cost
 * a node as much as a key does. */
enum { COMMAND_OVERHEAD = 64, BYTES_PER_COST = 1024 };

const struct command redlock__ping = {.verb = VERB_PING, .target = {.keys = "", .value = ""}};

static const struct fault unused = {REDLOCK_NODE_UNREACHABLE, "is no longer in use"};

/* A command's place with one node, and its reply while that is held. */
struct place {
    struct entry entry;
    int64_t number;
    enum answer answer;
};

/* A command, from when it is sent until every node is done with it. Its strings may follow. */
struct sent {
    struct command command;
    struct listener *listener; /* NULL once nobody listens */
    struct timer deadline;     /* of a question */
    struct load load;
    unsigned awaited;    /* replies until it leaves the window */
    nodeset unheard;     /* were sent it, and have yet to give their verdict */
    unsigned references; /* its places that are out, and one while it has refusals */
    nodeset refused;
    struct list in_refused;
    struct place places[];
};

static struct sent *sent_in(struct entry *entry)
{
    return CONTAINER_OF(entry->command, struct sent, command);
}

static void unreference(struct engine *engine, struct sent *sent)
{
    if (--sent->references == 0) {
        struct listener *listener = sent->listener;
        reserve_free(&engine->reserve, sent);
        if (listener != NULL && listener->hooks != NULL) {
            listener->hooks->finished(engine, listener);
        }
    }
}

static void pass_on(struct engine *engine, const struct sent *sent, unsigned node,
                    struct result result)
{
    struct listener *listener = sent->listener;
    if (listener == NULL) {
        return;
    }
    if (listener->question == sent) {
        if (!nodeset_has(listener->pending, node)) {
            return;
        }
        listener->pending &= ~nodeset_of(node);
        if (listener->pending == 0) {
            redlock__listener_stop(engine, listener);
        }
    }
    result.command = &sent->command;
    listener->answered(engine, listener, node, &result);
}

/* ---- Which nodes take a command ---- */

static enum connection_kind kind_for(enum verb verb)
{
    return verb_is_pubsub(verb) ? PUBSUB_CONNECTION : COMMAND_CONNECTION;
}

static bool is_far_behind(const struct engine *engine, const struct connection_entry *connection)
{
    const size_t busy = engine->scheduler.in_flight + engine->counters[REDLOCK_COUNT_HELD_NOW];
    return connection->backlog >= BACKLOG_MAX + 2 * busy;
}

static bool is_failing(const struct connection_entry *connection)
{
    return connection->status.phase == NODE_STALLED || connection->status.phase == NODE_DOWN;
}

nodeset redlock__send_keeping_up(const struct engine *engine)
{
    nodeset nodes = 0;
    NODES_EACH (node, engine->nodes.present) {
        const struct node_entry *entry = engine->nodes.entries[node];
        nodes |=
            is_far_behind(engine, &entry->connections[COMMAND_CONNECTION]) ? 0 : nodeset_of(node);
    }
    return nodes;
}

/* A node that is far behind still gets the reads, or its replies would be held for ever. */
nodeset redlock__send_accepting(const struct engine *engine, enum verb verb, nodeset nodes)
{
    nodeset accept = 0;
    NODES_EACH (node, nodes & engine->nodes.present) {
        const struct connection_entry *connection =
            &engine->nodes.entries[node]->connections[kind_for(verb)];
        const bool is_full = !verb_reads_record(verb) && is_far_behind(engine, connection);
        accept |= is_failing(connection) || is_full ? 0 : nodeset_of(node);
    }
    return accept;
}

/* ---- Sending ---- */

/* Does what the reply is worth depend on the node's age? */
static bool needs_read(const struct engine *engine, enum verb verb)
{
    const bool is_vote = verb <= VERB_TIME_LEFT && verb != VERB_RAISE;
    return (is_vote || verb == VERB_PING) && engine_rules(engine)->guard != GUARD_OFF;
}

static void queue_entry(struct engine *engine, unsigned node, enum connection_kind kind,
                        struct entry *entry)
{
    engine->nodes.entries[node]->connections[kind].last_queued = engine->effects.sequence;
    engine->effects.unread |= needs_read(engine, entry->command->verb) ? nodeset_of(node) : 0;
    engine->effects.sending[kind] |= nodeset_of(node);
    queue_push(&engine->effects.sends[kind][node], entry);
}

static void weigh(struct engine *engine, struct sent *sent)
{
    const struct target *target = &sent->command.target;
    const size_t locks = sent->command.verb == VERB_FIND_SLOT ? target->slots : 1;
    sent->command.size =
        COMMAND_OVERHEAD + target->value_size + (size_t)target->keys_size * (1 + locks);
    sent->awaited = (unsigned)min(engine_rules(engine)->quorum, nodeset_count(sent->unheard));
    /* What only follows from other work is not counted, or one silent node could fill the window.
     */
    if (sent->awaited > 0 && sent->listener != NULL && !verb_reads_record(sent->command.verb)) {
        const size_t keys = (size_t)max(target->key_count, 1) * locks;
        sent->load =
            redlock__scheduler_load(engine, (unsigned)(keys + sent->command.size / BYTES_PER_COST));
    }
}

/* A lock that is held needs these commands, and no others. */
static uint64_t reserve_for(enum verb verb)
{
    if (verb_reads_record(verb)) {
        return RESERVE_READS;
    }
    return verb == VERB_EXTEND || verb == VERB_REFILL ? RESERVE_EXTENSIONS : RESERVE_NONE;
}

static struct sent *send_new(struct engine *engine, struct listener *listener,
                             const struct command *command, nodeset owed, bool copies)
{
    const enum connection_kind kind = kind_for(command->verb);
    const nodeset accepted = redlock__send_accepting(engine, command->verb, command->nodes);
    const nodeset going = accepted | (owed & engine->nodes.present);
    const size_t size = sizeof(struct sent) + nodeset_count(going) * sizeof(struct place);
    struct sent *sent = reserve_malloc(&engine->reserve,
                                       size + (copies ? redlock__target_size(&command->target) : 0),
                                       reserve_for(command->verb));
    if (sent == NULL) {
        return NULL;
    }
    *sent = (struct sent){.command = *command,
                          .listener = listener,
                          .unheard = accepted,
                          .references = nodeset_count(going),
                          .refused = command->nodes & ~accepted};
    if (copies) {
        sent->command.target = redlock__target_copy(&command->target, (char *)sent + size);
    }
    sent->command.queued_ns = engine->now_ns;
    weigh(engine, sent);
    engine->effects.sequence++;

    struct place *place = sent->places;
    NODES_EACH (node, going) {
        struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        if (connection->backlog++ == 0) {
            connection->silent_since_ns = engine->now_ns;
        }
        place->entry = (struct entry){.command = &sent->command,
                                      .owed = nodeset_has(owed, node),
                                      .reported = !nodeset_has(accepted, node)};
        queue_entry(engine, node, kind, &place++->entry);
    }
    if (sent->refused != 0 || going == 0) {
        sent->references++;
        list_append(&engine->refused, &sent->in_refused);
    }
    return sent;
}

bool redlock__send(struct engine *engine, struct listener *listener, const struct command *command,
                   nodeset owed)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): its places are in the nodes' queues */
    return send_new(engine, listener, command, owed, listener == NULL) != NULL;
}

nodeset redlock__tell(struct engine *engine, const struct command *command, nodeset nodes)
{
    struct command copy = *command;
    copy.nodes = nodes;
    copy.send_by_ns = NEVER;
    NODES_EACH (node, verb_is_pubsub(command->verb) ? 0 : nodes & engine->nodes.present) {
        const size_t backlog = engine->nodes.entries[node]->connections[COMMAND_CONNECTION].backlog;
        if (backlog > 2 * engine->scheduler.in_flight + TOLD_MAX) {
            copy.nodes &= ~nodeset_of(node);
        }
    }
    const struct sent *sent = copy.nodes != 0 ? send_new(engine, NULL, &copy, 0, true) : NULL;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): its places are in the nodes' queues */
    return sent != NULL ? sent->unheard : 0;
}

/* ---- Questions ---- */

void redlock__listener_stop(struct engine *engine, struct listener *listener)
{
    if (listener->question != NULL) {
        listener->question->listener = NULL;
        redlock__timer_clear(engine, &listener->question->deadline);
    }
    listener->question = NULL;
    listener->pending = 0;
}

/* A node that is pending has the command still, which keeps it alive. */
static void time_out(struct engine *engine, struct timer *timer)
{
    const struct sent *sent = CONTAINER_OF(timer, struct sent, deadline);
    struct fault fault;
    redlock__fault_set(&fault, REDLOCK_NODE_UNREACHABLE,
                       "timed out: no answer within %" PRId64 " ms",
                       (sent->command.send_by_ns - sent->command.queued_ns) / MILLISECOND);
    const nodeset silent = sent->listener->pending;
    NODES_EACH (node, silent) {
        pass_on(engine, sent, node, result_of_fault(&fault));
    }
}

bool redlock__ask(struct engine *engine, struct listener *listener, const struct command *command,
                  nodeset nodes, int64_t timeout_ns, answer_fn *answered)
{
    struct command copy = *command;
    copy.nodes = nodes;
    copy.send_by_ns = engine->now_ns + timeout_ns;
    redlock__listener_stop(engine, listener);
    struct sent *sent = send_new(engine, listener, &copy, 0, true);
    if (sent != NULL) {
        *listener = (struct listener){.answered = answered, .question = sent, .pending = nodes};
        redlock__timer_set(engine, &sent->deadline, copy.send_by_ns, time_out);
    }
    return sent != NULL;
}

/* ---- Failures that no node reports ---- */

static struct fault why_refused(const struct engine *engine, unsigned node,
                                enum connection_kind kind)
{
    struct fault fault = unused;
    if (nodeset_has(engine->nodes.present, node)) {
        const struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        if (connection->status.fault.state != REDLOCK_NODE_READY) {
            return connection->status.fault;
        }
        redlock__fault_set(&fault, REDLOCK_NODE_UNAVAILABLE,
                           "is too slow: %zu commands are waiting for it", connection->backlog);
    }
    return fault;
}

bool redlock__send_fail_next(struct engine *engine)
{
    const nodeset gone = engine->nodes.holding & ~engine->nodes.in_phase[NODE_UP];
    if (gone != 0) {
        const unsigned node = (unsigned)__builtin_ctz(gone);
        const struct fault fault = why_refused(engine, node, COMMAND_CONNECTION);
        redlock__send_settle(engine, node, &fault);
        return true;
    }
    struct list *link = list_pop(&engine->refused);
    if (link == NULL) {
        return false;
    }
    struct sent *sent = CONTAINER_OF(link, struct sent, in_refused);
    NODES_EACH (node, sent->refused) {
        const struct fault fault = why_refused(engine, node, kind_for(sent->command.verb));
        pass_on(engine, sent, node, result_of_fault(&fault));
    }
    unreference(engine, sent);
    return true;
}

/* ---- Replies ---- */

void redlock__send_settle(struct engine *engine, unsigned node, const struct fault *fault)
{
    engine->nodes.holding &= ~nodeset_of(node);
    for (struct entry *entry; (entry = queue_pop(&engine->nodes.entries[node]->held)) != NULL;) {
        const struct place *place = CONTAINER_OF(entry, struct place, entry);
        struct sent *sent = sent_in(entry);
        const bool is_warning =
            place->answer == ANSWER_NO &&
            (sent->command.verb <= VERB_FENCED_SET || place->number == KEY_BROKEN);
        struct result result = fault != NULL && !is_warning
                                   ? result_of_fault(fault)
                                   : (struct result){place->answer, .numbers = {place->number}};
        result.is_reply = true;
        pass_on(engine, sent, node, result);
        unreference(engine, sent);
    }
}

/* Keeps the reply until the node's record has been read behind it, if it needs that. A release has
 * no read behind it as a rule, and needs one only to tell why the key was gone. */
static bool hold_back(struct engine *engine, unsigned node, const struct node_reply *reply)
{
    const enum verb verb = reply->outcome.entry->command->verb;
    const enum answer answer = reply->result.answer;
    const bool found_no_key = verb == VERB_RELEASE && answer == ANSWER_NO && !engine->closing &&
                              engine_rules(engine)->guard != GUARD_OFF;
    if (answer > ANSWER_NO || !(found_no_key || needs_read(engine, verb))) {
        return false;
    }
    struct place *place = CONTAINER_OF(reply->outcome.entry, struct place, entry);
    place->answer = answer;
    place->number = reply->result.numbers[0];
    queue_push(&engine->nodes.entries[node]->held, &place->entry);
    engine->nodes.holding |= nodeset_of(node);
    engine->effects.unread |= found_no_key ? nodeset_of(node) : 0;
    return true;
}

/* It leaves the window once a quorum has answered, or no more will. A command for fewer nodes says
 * nothing of how long a quorum takes. */
static void count_verdict(struct engine *engine, struct sent *sent, unsigned node, bool is_reply)
{
    const struct rules *rules = engine_rules(engine);
    const struct command *command = &sent->command;
    sent->unheard &= ~nodeset_of(node);
    sent->awaited -= is_reply && sent->awaited > 0;
    if (sent->load.cost == 0 || (sent->awaited > 0 && sent->unheard != 0)) {
        return;
    }
    const int64_t taken_ns = engine->now_ns - command->queued_ns;
    const int64_t limit_ns = min(command->send_by_ns - command->queued_ns, rules->timeout_ns);
    if (is_quorum(rules, command->nodes & ~sent->refused) &&
        (sent->awaited == 0 || taken_ns >= limit_ns)) {
        redlock__scheduler_measure(engine, &sent->load, taken_ns, limit_ns);
    }
    redlock__scheduler_unload(engine, &sent->load);
}

/* It goes to the back of the queue, and a key must not be placed after its deletion. */
static bool may_send_again(const struct sent *sent)
{
    struct listener *listener = sent->listener;
    return !verb_places_key(sent->command.verb) ||
           (listener != NULL && listener->hooks != NULL && listener->hooks->wants_keys(listener));
}

void redlock__send_take_reply(struct engine *engine, unsigned node, enum connection_kind kind,
                              const struct node_reply *reply)
{
    const struct outcome *outcome = &reply->outcome;
    struct sent *sent = sent_in(outcome->entry);
    struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
    if (outcome->too_wide && may_send_again(sent)) {
        outcome->entry->reported = !outcome->is_verdict;
        engine->effects.sequence++;
        queue_entry(engine, node, kind, outcome->entry);
        return;
    }
    if (reply->result.is_reply && kind == COMMAND_CONNECTION) {
        connection->silent_since_ns = engine->now_ns;
        redlock__nodes_measure(engine, node, sent->command.queued_ns);
    }
    connection->backlog -= outcome->is_last;
    if (outcome->is_verdict) {
        count_verdict(engine, sent, node, reply->result.is_reply);
        if (hold_back(engine, node, reply)) {
            return;
        }
        pass_on(engine, sent, node, reply->result);
    }
    if (outcome->is_last) {
        unreference(engine, sent);
    }
}
