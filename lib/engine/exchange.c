/* exchange.c: sends commands to some nodes, and hands their results back to the sender. */

#include "engine/exchange.h"

#include <stdlib.h>

#include "engine/state.h"

/* Rounds wait only for a quorum, so nothing else would bound a slow node's queue. This is on top
 * of what is in flight, and of a renewal and a refill for each hold. */
enum { BACKLOG_MAX = 8192 };

/* Roughly what a script and its numbers add to a command's keys and value. */
enum { COMMAND_OVERHEAD = 64 };

/* A command's place with one node, and its reply while that is held. */
struct place {
    struct slot slot;
    int64_t number;
    enum answer answer;
};

/* A command, from when it is sent until every node is done with it. */
struct sent {
    struct command command;
    struct exchange *exchange;
    unsigned references; /* its slots that are out, and one while it has refusals */
    nodeset refused;
    struct list in_refused;
    struct place places[];
};

void redlock__exchange_unreference(struct engine *engine, struct exchange *exchange)
{
    if (--exchange->references == 0) {
        exchange->type->destroy(engine, exchange);
    }
}

static void unreference(struct engine *engine, struct sent *sent)
{
    if (--sent->references == 0) {
        struct exchange *exchange = sent->exchange;
        free(sent);
        redlock__exchange_unreference(engine, exchange);
    }
}

static enum connection_kind kind_for(const struct command *command)
{
    return verb_is_pubsub(command->verb) ? PUBSUB_CONNECTION : COMMAND_CONNECTION;
}

static bool is_far_behind(const struct engine *engine, const struct connection_entry *connection)
{
    const size_t busy = engine->window.in_flight + engine->counters[REDLOCK_COUNT_HELD_NOW];
    return connection->backlog >= BACKLOG_MAX + 2 * busy;
}

static bool is_failing(const struct connection_entry *connection)
{
    return connection->status.phase == NODE_STALLED || connection->status.phase == NODE_DOWN;
}

nodeset redlock__exchanges_keeping_up(const struct engine *engine)
{
    nodeset nodes = 0;
    NODES_EACH (node, engine->nodes.present) {
        const struct node_entry *entry = engine->nodes.entries[node];
        nodes |=
            is_far_behind(engine, &entry->connections[COMMAND_CONNECTION]) ? 0 : nodeset_of(node);
    }
    return nodes;
}

static nodeset accepting(const struct engine *engine, enum connection_kind kind, nodeset nodes)
{
    nodeset accept = 0;
    NODES_EACH (node, nodes & engine->nodes.present) {
        const struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        accept |=
            is_failing(connection) || is_far_behind(engine, connection) ? 0 : nodeset_of(node);
    }
    return accept;
}

nodeset redlock__exchanges_accepting(const struct engine *engine, nodeset nodes)
{
    return accepting(engine, COMMAND_CONNECTION, nodes);
}

static struct sent *sent_in(const struct slot *slot)
{
    return CONTAINER_OF(slot->message, struct sent, command.message);
}

/* Does what the reply is worth depend on the node's age? */
static bool needs_read(const struct engine *engine, enum verb verb)
{
    const bool is_vote = verb <= VERB_TIME_LEFT && verb != VERB_RAISE;
    return (is_vote || verb == VERB_PING) && engine_rules(engine)->guard != GUARD_OFF;
}

static void queue_slot(struct engine *engine, unsigned node, enum connection_kind kind,
                       struct slot *slot)
{
    engine->nodes.entries[node]->connections[kind].last_queued = engine->effects.sequence;
    engine->effects.unread |=
        needs_read(engine, sent_in(slot)->command.verb) ? nodeset_of(node) : 0;
    engine->effects.sending[kind] |= nodeset_of(node);
    queue_push(&engine->effects.sends[kind][node], slot);
}

bool redlock__exchange_send(struct engine *engine, struct exchange *exchange,
                            const struct command *command, nodeset nodes, nodeset owed,
                            nodeset *queued)
{
    const enum connection_kind kind = kind_for(command);
    const nodeset accepted = accepting(engine, kind, nodes);
    const nodeset going = accepted | (owed & engine->nodes.present);
    struct sent *sent = malloc(sizeof *sent + nodeset_count(going) * sizeof *sent->places);
    if (sent == NULL) {
        return false;
    }
    if (queued != NULL) {
        *queued = going;
    }
    const struct target *target = &command->target;
    sent->command = *command;
    sent->command.message.size = COMMAND_OVERHEAD + target->value_size +
                                 (size_t)target->keys_size * (2 + (size_t)target->slots);
    sent->exchange = exchange;
    sent->command.queued_ns = engine->now_ns;
    sent->references = nodeset_count(going) + 1;
    sent->refused = nodes & ~accepted;
    exchange->references++;
    engine->effects.sequence++;

    struct place *place = sent->places;
    NODES_EACH (node, going) {
        struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        if (connection->backlog++ == 0) {
            connection->silent_since_ns = engine->now_ns;
        }
        place->slot = (struct slot){.message = &sent->command.message,
                                    .owed = nodeset_has(owed, node),
                                    .reported = !nodeset_has(accepted, node)};
        queue_slot(engine, node, kind, &place++->slot);
    }
    if (sent->refused != 0 || going == 0) {
        list_append(&engine->refused, &sent->in_refused);
    } else {
        sent->references--;
    }
    return true; /* NOLINT(clang-analyzer-unix.Malloc): its slots are in the nodes' queues */
}

static const struct fault unused = {REDLOCK_NODE_UNREACHABLE, "is no longer in use"};

static struct fault why_refused(const struct engine *engine, unsigned node,
                                enum connection_kind kind)
{
    struct fault fault = unused;
    if (nodeset_has(engine->nodes.present, node)) {
        const struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        if (is_failing(connection)) {
            return connection->status.fault;
        }
        redlock__fault_set(&fault, REDLOCK_NODE_UNAVAILABLE,
                           "is too slow: %zu commands are waiting for it", connection->backlog);
    }
    return fault;
}

void redlock__exchanges_settle(struct engine *engine, unsigned node, const struct fault *fault)
{
    engine->nodes.holding &= ~nodeset_of(node);
    for (struct slot *slot; (slot = queue_pop(&engine->nodes.entries[node]->held)) != NULL;) {
        const struct place *place = CONTAINER_OF(slot, struct place, slot);
        struct sent *sent = sent_in(slot);
        struct result result = fault != NULL
                                   ? result_of_fault(fault)
                                   : (struct result){place->answer, .numbers = {place->number}};
        result.is_reply = true;
        sent->exchange->type->answered(engine, sent->exchange, node, &sent->command, &result);
        unreference(engine, sent);
    }
}

bool redlock__exchanges_refuse(struct engine *engine)
{
    const nodeset gone = engine->nodes.holding & ~engine->nodes.in_phase[NODE_UP];
    if (gone != 0) {
        const unsigned node = (unsigned)__builtin_ctz(gone);
        const struct fault fault = redlock__node_status(engine, node)->fault;
        redlock__exchanges_settle(engine, node, fault.text[0] != '\0' ? &fault : &unused);
        return true;
    }
    struct list *link = list_pop(&engine->refused);
    if (link == NULL) {
        return false;
    }
    struct sent *sent = CONTAINER_OF(link, struct sent, in_refused);
    NODES_EACH (node, sent->refused) {
        const struct fault fault = why_refused(engine, node, kind_for(&sent->command));
        const struct result result = result_of_fault(&fault);
        sent->exchange->type->answered(engine, sent->exchange, node, &sent->command, &result);
    }
    unreference(engine, sent);
    return true;
}

/* It goes to the back of the queue, and a key must not be placed after its deletion. */
static bool may_send_again(const struct sent *sent)
{
    const bool *deleted = sent->exchange->deleted;
    return !verb_places_key(sent->command.verb) || (deleted != NULL && !*deleted);
}

/* Keeps the reply until the node's record has been read behind it, if it needs that. A release has
 * no read behind it as a rule, and needs one only to tell why the key was gone. */
static bool hold_back(struct engine *engine, unsigned node, const struct node_reply *reply)
{
    const enum verb verb = sent_in(reply->outcome.slot)->command.verb;
    const enum answer answer = reply->result.answer;
    const bool found_no_key = verb == VERB_RELEASE && answer == ANSWER_NO && !engine->closing &&
                              engine_rules(engine)->guard != GUARD_OFF;
    if (!reply->outcome.is_verdict || answer > ANSWER_NO ||
        !(found_no_key || needs_read(engine, verb))) {
        return false;
    }
    struct place *place = CONTAINER_OF(reply->outcome.slot, struct place, slot);
    place->answer = answer;
    place->number = reply->result.numbers[0];
    queue_push(&engine->nodes.entries[node]->held, &place->slot);
    engine->nodes.holding |= nodeset_of(node);
    engine->effects.unread |= found_no_key ? nodeset_of(node) : 0;
    return true;
}

void redlock__exchanges_take(struct engine *engine, unsigned node, enum connection_kind kind,
                             const struct node_reply *reply)
{
    const struct outcome *outcome = &reply->outcome;
    struct sent *sent = sent_in(outcome->slot);
    struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
    if (outcome->too_wide && may_send_again(sent)) {
        outcome->slot->reported = !outcome->is_verdict;
        engine->effects.sequence++;
        queue_slot(engine, node, kind, outcome->slot);
        return;
    }
    if (reply->result.is_reply && kind == COMMAND_CONNECTION) {
        connection->silent_since_ns = engine->now_ns;
        redlock__nodes_measure(engine, node, sent->command.queued_ns);
    }
    connection->backlog -= outcome->is_last;
    if (hold_back(engine, node, reply)) {
        return;
    }
    if (outcome->is_verdict) {
        sent->exchange->type->answered(engine, sent->exchange, node, &sent->command,
                                       &reply->result);
    }
    if (outcome->is_last) {
        unreference(engine, sent);
    }
}

void redlock__exchanges_written(struct engine *engine, unsigned node, uint64_t sequence)
{
    engine->nodes.entries[node]->connections[COMMAND_CONNECTION].last_written = sequence;
}
