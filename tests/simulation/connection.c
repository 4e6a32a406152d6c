/* connection.c: a model of a node's thread, after lib/node/connection.c. It drives the real
 * pipeline and the real batching. The model nodes read no bytes, so each command also travels as a
 * packet. */

#include <stdio.h>
#include <string.h>

#include "redis/encode.h"
#include "simulation/world.h"

#define BACKOFF_FIRST_NS (25 * MILLISECOND)

static const struct fault ended = {REDLOCK_NODE_UNREACHABLE, "the connection ended"};
static const struct fault silent = {REDLOCK_NODE_UNREACHABLE, "it has stopped answering"};

/* Stand-ins for the replies, whose place here is that of the result among the wire's. */
static redisReply parts[BATCH_MAX];

/* ---- Telling the engine ---- */

static void tell(struct connection *connection, struct event event)
{
    event.node = connection->node;
    event.connection = connection->kind;
    host_step(connection->host, &event);
}

static void announce(struct connection *connection, enum node_phase phase,
                     const struct fault *fault)
{
    static const char *const phases[] = {"connecting", "up", "stalled", "down"};
    redlock__pipeline_deliver(&connection->wire->pipeline);
    if (phase != connection->status.phase) {
        TRACE(connection->host->world, "h%u finds n%u %s%s", connection->host->id, connection->node,
              phases[phase], connection->kind == PUBSUB_CONNECTION ? " (pub/sub)" : "");
    }
    connection->status.phase = phase;
    connection->refused = NULL;
    connection->status.fault = *fault;
    tell(connection, (struct event){.type = EVENT_CHANGED, .status = &connection->status});
}

static void deliver(struct pipeline *pipeline, const struct delivery *deliveries, size_t count)
{
    const struct wire *wire = CONTAINER_OF(pipeline, struct wire, pipeline);
    struct connection *connection = wire->connection;
    struct world *world = connection->host->world;
    struct node_reply replies[DELIVERIES_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct delivery *delivery = &deliveries[i];
        const struct entry *entry = delivery->outcome.entry;
        replies[i].outcome = delivery->outcome;
        replies[i].result = delivery->reply != NULL ? wire->results[delivery->reply - parts]
                                                    : result_of_fault(delivery->fault);
        if (delivery->outcome.is_verdict) {
            TRACE(world, "  h%u hears from n%u of %s: %s", connection->host->id, connection->node,
                  trace_command(entry->command).text,
                  trace_result(entry->command, &replies[i].result).text);
        }
        if (entry->owed && delivery->outcome.is_last && delivery->reply == NULL) {
            safety_value(world, &entry->command->target)->strayed |= nodeset_of(connection->node);
        }
    }
    tell(connection, (struct event){.type = EVENT_REPLIES, .replies = {replies, count}});
}

/* ---- The wire ---- */

static bool encode(struct entry_queue *ready, struct entry_queue *batch, struct dialect dialect,
                   struct words *words)
{
    struct connection *connection = CONTAINER_OF(words, struct wire, pipeline.out)->connection;
    struct world *world = connection->host->world;
    words->failed = true; /* only the batch is wanted, and no bytes for a link */
    redlock__encode(ready, batch, dialect, words);
    world->corners[CORNER_BATCH] += batch->first != batch->last;
    for (const struct entry *entry = batch->first; entry != NULL; entry = entry->next) {
        network_send(world, connection, entry->command);
    }
    return true;
}

static void take_reply(struct world *world, struct wire *wire, const struct packet *packet)
{
    struct pipeline *pipeline = &wire->pipeline;
    const unsigned index = world_take(world, &wire->reply_count, BATCH_MAX);
    wire->results[index] = packet->result;
    if (packet->result.text != NULL) {
        wire->results[index].text =
            memcpy(wire->texts[index], packet->text, packet->result.text_size);
    }
    if (!pipeline->flying.first->reported) {
        safety_heard(world, packet);
    }
    if (wire->reply_count < pipeline->flying.first->batched) {
        return;
    }
    redisReply *elements[BATCH_MAX];
    for (unsigned i = 0; i <= index; i++) {
        elements[i] = &parts[i];
    }
    const redisReply all = {.type = REDIS_REPLY_ARRAY, .elements = index + 1, .element = elements};
    struct fault unused;
    wire->reply_count = 0;
    redlock__pipeline_answer(pipeline, index > 0 ? &all : parts, host_now(wire->connection->host),
                             &unused);
    redlock__pipeline_deliver(pipeline);
}

static struct wire *new_wire(struct world *world, struct connection *connection)
{
    struct wire *wire = &world->wires[world_take(world, &world->wire_count, WIRES_MAX)];
    wire->connection = connection;
    wire->reply_count = 0;
    wire->pipeline.encode = encode;
    wire->pipeline.deliver = deliver;
    wire->pipeline.dialect.plain_set = true;
    wire->pipeline.waiting = wire->pipeline.flying = wire->pipeline.parked =
        (struct entry_queue){0};
    wire->pipeline.delivery_count = 0;
    return wire;
}

/* ---- Trouble ---- */

static void disconnect(struct world *world, struct connection *connection)
{
    const int64_t now_ns = host_now(connection->host);
    const bool was_up = connection->status.phase == NODE_UP;
    if (was_up && now_ns - connection->tried_ns >= SECOND) {
        connection->failures = 0;
    }
    const bool at_once = was_up && connection->failures == 0;
    const int64_t ceiling_ns = min(BACKOFF_FIRST_NS << min(connection->failures++, 8), SECOND);
    connection->connect_ns =
        now_ns + (at_once ? 0 : jittered(ceiling_ns * 2 / 3, next_random(&world->random)));
    connection->state = CLOSED;
    network_close(connection, odds(world, 128));

    announce(connection, at_once ? NODE_CONNECTING : NODE_DOWN, &ended);
    struct pipeline *pipeline = &connection->wire->pipeline;
    connection->wire->reply_count = 0;
    redlock__pipeline_break(pipeline, &ended);
    if (!at_once) {
        redlock__pipeline_park(pipeline, &ended);
    }
    if (!connection->may_run_late) {
        redlock__pipeline_drop_expired(pipeline, now_ns);
    }
}

static int64_t patience_ends_ns(const struct world *world, const struct connection *connection)
{
    const redlock_config *config = &world->plan.config;
    if (connection->state != OPEN) {
        return connection->state == CLOSED
                   ? connection->connect_ns
                   : connection->tried_ns + config->connect_timeout_ms * MILLISECOND;
    }
    const int64_t patience_ms = connection->status.phase == NODE_UP
                                    ? config->timeout_ms
                                    : 4 * config->timeout_ms + config->connect_timeout_ms;
    const struct pipeline *pipeline = &connection->wire->pipeline;
    return pipeline->flying.first != NULL ? pipeline->quiet_since_ns + patience_ms * MILLISECOND
                                          : NEVER;
}

static void lose_patience(struct world *world, struct connection *connection)
{
    if (connection->state == CLOSED) {
        connection->state = OPENING;
        connection->tried_ns = host_now(connection->host);
        network_connect(world, connection);
    } else if (connection->status.phase == NODE_UP) {
        REACHED(world, STALL);
        announce(connection, NODE_STALLED, &silent);
        redlock__pipeline_stall(&connection->wire->pipeline, &silent);
    } else {
        connection->may_run_late = connection->may_run_late || connection->state == OPEN;
        disconnect(world, connection);
    }
}

static void hurry(struct world *world, struct connection *connection)
{
    const bool replace = connection->replace;
    connection->hurry = connection->replace = false;
    if (replace && connection->status.phase == NODE_STALLED) {
        REACHED(world, REPLACED);
        connection->may_run_late = true;
        disconnect(world, connection);
    }
    connection->connect_ns = min(connection->connect_ns, connection->tried_ns + BACKOFF_FIRST_NS);
}

/* ---- Sending ---- */

static void take_inbox(struct connection *connection)
{
    struct pipeline *pipeline = &connection->wire->pipeline;
    const enum node_phase phase = connection->status.phase;
    const uint64_t sequence = connection->sequence;
    struct fault unused;
    connection->sequence = 0;
    redlock__pipeline_add(pipeline, &connection->inbox, phase == NODE_STALLED ? &silent : NULL);
    if (phase == NODE_DOWN) {
        redlock__pipeline_park(pipeline, &ended);
    }
    if (connection->state == OPEN) {
        redlock__pipeline_send(pipeline, NULL, host_now(connection->host), &unused);
    }
    redlock__pipeline_deliver(pipeline);
    if (sequence != 0 && connection->kind == COMMAND_CONNECTION) {
        tell(connection, (struct event){.type = EVENT_WRITTEN, .sequence = sequence});
    }
}

/* ---- The thread's loop ---- */

static bool is_drained(const struct connection *connection)
{
    const struct pipeline *pipeline = &connection->wire->pipeline;
    return connection->inbox.first == NULL && pipeline->waiting.first == NULL &&
           pipeline->flying.first == NULL && pipeline->parked.first == NULL;
}

static void stop(struct connection *connection)
{
    struct pipeline *pipeline = &connection->wire->pipeline;
    connection->state = STOPPED;
    network_close(connection, true);
    redlock__pipeline_add(pipeline, &connection->inbox, NULL);
    redlock__pipeline_break(pipeline, &ended);
    redlock__pipeline_park(pipeline, &ended);
    redlock__pipeline_drop_expired(pipeline, INT64_MAX);
    redlock__pipeline_deliver(pipeline);
}

static happen_fn wake;

static void wake_by(struct world *world, struct connection *connection, int64_t at_ns)
{
    if (at_ns < connection->wake_ns) {
        connection->wake_ns = at_ns;
        world_schedule(world, at_ns,
                       (struct happening){wake, connection->host, .connection = connection});
    }
}

static void take_turn(struct world *world, struct connection *connection)
{
    const int64_t now_ns = host_now(connection->host);
    if (now_ns >= patience_ends_ns(world, connection)) {
        lose_patience(world, connection);
    }
    if (connection->hurry) {
        hurry(world, connection);
    }
    take_inbox(connection);

    if (connection->stop_ns != NEVER && (now_ns >= connection->stop_ns || is_drained(connection))) {
        stop(connection);
        return;
    }
    if (connection->state == OPEN && is_drained(connection)) {
        progress_drained(world, connection);
    }
    wake_by(world, connection,
            clock_when(&connection->host->clock,
                       min(patience_ends_ns(world, connection), connection->stop_ns)));
}

static void wake(struct world *world, const struct happening *happening)
{
    struct connection *connection = happening->connection;
    if (connection->state != STOPPED && world->now_ns >= connection->wake_ns) {
        connection->wake_ns = NEVER;
        take_turn(world, connection);
    }
}

void connection_wake(struct world *world, struct connection *connection)
{
    if (connection->state == NOT_STARTED) {
        connection->state = CLOSED;
        connection->wire = new_wire(world, connection);
        connection->wake_ns = NEVER;
        connection->stop_ns = NEVER;
    }
    REQUIRE(world, connection->state != STOPPED, "h%u uses n%u, which it has retired",
            connection->host->id, connection->node);
    wake_by(world, connection, world->now_ns);
}

/* ---- Receiving ---- */

static void take_handshake(struct world *world, struct connection *connection,
                           const struct packet *packet)
{
    const int64_t now_ns = host_now(connection->host);
    struct node_status *status = &connection->status;
    struct fault fault = {REDLOCK_NODE_READY, ""};
    if (!nodeset_has(world->plan.secret, connection->node)) {
        snprintf(status->info.run_id, sizeof status->info.run_id, "%u-%u", connection->node,
                 packet->life);
    }
    if (connection->kind == COMMAND_CONNECTION) {
        tell(connection, (struct event){EVENT_HANDSHAKE, .handshake = {&status->info, &fault}});
    }
    connection->state = OPEN;
    connection->life = packet->life;
    connection->may_run_late = false;
    status->round_trip_ns = now_ns - connection->tried_ns;
    status->connections++;
    announce(connection, NODE_UP, &fault);
    redlock__pipeline_unpark(&connection->wire->pipeline);
}

static void take_message(struct world *world, struct connection *connection,
                         const struct channel *channel)
{
    char name[64];
    const int size = snprintf(name, sizeof name, "%c" QUEUE_SUFFIX "%.*s", 'a' + (int)channel->name,
                              WAITER_ID_SIZE, channel->id);
    REACHED(world, CALLED);
    TRACE(world, "  h%u hears n%u wake %.4s", connection->host->id, connection->node, channel->id);
    tell(connection, (struct event){EVENT_PUBLISHED, .channel = {name, (size_t)size}});
}

void connection_receive(struct world *world, const struct packet *packet)
{
    struct connection *connection = packet->connection;
    if (packet->type == PACKET_RESET) {
        disconnect(world, connection);
    } else if (packet->type == PACKET_HANDSHAKE) {
        take_handshake(world, connection, packet);
    } else if (packet->type == PACKET_MESSAGE) {
        take_message(world, connection, &packet->channel);
    } else {
        if (connection->status.phase == NODE_STALLED) {
            announce(connection, NODE_UP, &(struct fault){REDLOCK_NODE_READY, ""});
        }
        connection->failures = 0;
        take_reply(world, connection->wire, packet);
    }
    take_turn(world, connection);
}
