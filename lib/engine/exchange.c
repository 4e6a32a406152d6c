/* exchange.c: sends commands to some nodes, and hands their results back to the sender. */

#include "engine/exchange.h"

#include <stdlib.h>

#include "engine/state.h"

/* Rounds wait only for a quorum, so nothing else would bound a slow node's queue. This is on top
 * of what is in flight, and of a renewal and a refill for each hold. */
enum { BACKLOG_MAX = 8192 };

/* Roughly what a script and its numbers add to a command's keys and value. */
enum { COMMAND_OVERHEAD = 64 };

/* A command, from when it is sent until every node is done with it. */
struct sent {
    struct command command;
    struct exchange *exchange;
    int64_t queued_ns;
    unsigned references; /* its slots that are out, and one while it has refusals */
    nodeset refused;
    struct list in_refused;
    struct slot slots[];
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

static void queue_slot(struct engine *engine, unsigned node, enum connection_kind kind,
                       struct slot *slot)
{
    engine->nodes.entries[node]->connections[kind].last_queued = engine->effects.sequence;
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
    struct sent *sent = malloc(sizeof *sent + nodeset_count(going) * sizeof *sent->slots);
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
    sent->queued_ns = engine->now_ns;
    sent->references = nodeset_count(going) + 1;
    sent->refused = nodes & ~accepted;
    exchange->references++;
    engine->effects.sequence++;

    struct slot *slot = sent->slots;
    NODES_EACH (node, going) {
        struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
        if (connection->backlog++ == 0) {
            connection->silent_since_ns = engine->now_ns;
        }
        *slot = (struct slot){.message = &sent->command.message,
                              .owed = nodeset_has(owed, node),
                              .reported = !nodeset_has(accepted, node)};
        queue_slot(engine, node, kind, slot++);
    }
    if (sent->refused != 0 || going == 0) {
        list_append(&engine->refused, &sent->in_refused);
    } else {
        sent->references--;
    }
    return true; /* NOLINT(clang-analyzer-unix.Malloc): its slots are in the nodes' queues */
}

static struct fault why_refused(const struct engine *engine, unsigned node,
                                enum connection_kind kind)
{
    struct fault fault = {REDLOCK_NODE_UNREACHABLE, "is no longer in use"};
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

bool redlock__exchanges_refuse(struct engine *engine)
{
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

void redlock__exchanges_take(struct engine *engine, unsigned node, enum connection_kind kind,
                             const struct node_reply *reply)
{
    const struct outcome *outcome = &reply->outcome;
    struct sent *sent = CONTAINER_OF(outcome->slot->message, struct sent, command.message);
    struct connection_entry *connection = &engine->nodes.entries[node]->connections[kind];
    if (outcome->too_wide && may_send_again(sent)) {
        outcome->slot->reported = !outcome->is_verdict;
        engine->effects.sequence++;
        queue_slot(engine, node, kind, outcome->slot);
        return;
    }
    if (reply->result.is_reply && kind == COMMAND_CONNECTION) {
        connection->silent_since_ns = engine->now_ns;
        redlock__nodes_measure(engine, node, sent->queued_ns);
    }
    connection->backlog -= outcome->is_last;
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
