/* connection.c: a model of a node's thread, after lib/node/connection.c and pipeline.c. */

#include <stdio.h>

#include "simulation/world.h"

#define BACKOFF_FIRST_NS (25 * MILLISECOND)

static const struct fault ended = {REDLOCK_NODE_UNREACHABLE, "the connection ended"};
static const struct fault silent = {REDLOCK_NODE_UNREACHABLE, "it has stopped answering"};
static const struct fault too_late = {REDLOCK_NODE_UNREACHABLE, "too late to send"};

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
    if (phase != connection->status.phase) {
        TRACE(connection->host->world, "h%u finds n%u %s%s", connection->host->id, connection->node,
              phases[phase], connection->kind == PUBSUB_CONNECTION ? " (pub/sub)" : "");
    }
    connection->status.phase = phase;
    connection->refused = NULL;
    connection->status.fault = *fault;
    tell(connection, (struct event){.type = EVENT_CHANGED, .status = &connection->status});
}

static void report(struct connection *connection, struct entry *entry, bool is_last,
                   struct result result)
{
    const struct world *world = connection->host->world;
    const struct command *command = entry->command;
    const struct node_reply reply = {{entry, .is_verdict = !entry->reported, .is_last = is_last},
                                     result};
    entry->reported = true;
    if (reply.outcome.is_verdict) {
        TRACE(world, "  h%u hears from n%u of %s: %s", connection->host->id, connection->node,
              trace_command(command).text, trace_result(command, &result).text);
    }
    if (reply.outcome.is_verdict || is_last) {
        tell(connection, (struct event){.type = EVENT_REPLIES, .replies = {&reply, 1}});
    }
}

/* Fails every vote in `entries`, and moves those that are owed to `kept`. */
static void refuse(struct connection *connection, struct entry_queue *entries,
                   struct entry_queue *kept)
{
    struct entry_queue refused = {0};
    queue_splice(&refused, entries);
    for (struct entry *entry; (entry = queue_pop(&refused)) != NULL;) {
        if (entry->owed) {
            queue_push(kept, entry);
        }
        report(connection, entry, !entry->owed, result_of_fault(&connection->status.fault));
    }
}

/* Gives up on the deletions that no longer matter at `now_ns`. */
static void forgive(struct world *world, struct connection *connection, int64_t now_ns)
{
    struct entry_queue parked = {0};
    queue_splice(&parked, &connection->parked);
    for (struct entry *entry; (entry = queue_pop(&parked)) != NULL;) {
        if (now_ns < entry->command->send_by_ns) {
            queue_push(&connection->parked, entry);
        } else {
            safety_value(world, &entry->command->target)->strayed |= nodeset_of(connection->node);
            report(connection, entry, true, result_of_fault(&too_late));
        }
    }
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
    refuse(connection, &connection->flying, &connection->parked);
    if (!at_once) {
        refuse(connection, &connection->waiting, &connection->parked);
    }
    if (!connection->may_run_late) {
        forgive(world, connection, now_ns);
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
    return connection->flying.first != NULL ? connection->quiet_since_ns + patience_ms * MILLISECOND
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
        for (struct entry *entry = connection->flying.first; entry != NULL; entry = entry->next) {
            report(connection, entry, false, result_of_fault(&silent));
        }
        refuse(connection, &connection->waiting, &connection->waiting);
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

static void send_waiting(struct world *world, struct connection *connection)
{
    const int64_t now_ns = host_now(connection->host);
    for (struct entry *entry; (entry = queue_pop(&connection->waiting)) != NULL;) {
        if (now_ns >= entry->command->send_by_ns && !entry->owed) {
            report(connection, entry, true, result_of_fault(&too_late));
        } else {
            if (connection->flying.first == NULL) {
                connection->quiet_since_ns = now_ns;
            }
            queue_push(&connection->flying, entry);
            network_send(world, connection, entry->command);
        }
    }
}

static void take_inbox(struct world *world, struct connection *connection)
{
    const uint64_t sequence = connection->sequence;
    connection->sequence = 0;
    if (connection->status.phase == NODE_STALLED) {
        refuse(connection, &connection->inbox, &connection->waiting);
    } else {
        queue_splice(&connection->waiting, &connection->inbox);
    }
    if (connection->status.phase == NODE_DOWN) {
        refuse(connection, &connection->waiting, &connection->parked);
    }
    if (connection->state == OPEN) {
        send_waiting(world, connection);
    }
    if (sequence != 0 && connection->kind == COMMAND_CONNECTION) {
        tell(connection, (struct event){.type = EVENT_WRITTEN, .sequence = sequence});
    }
}

/* ---- The thread's loop ---- */

static bool is_drained(const struct connection *connection)
{
    return connection->inbox.first == NULL && connection->waiting.first == NULL &&
           connection->flying.first == NULL && connection->parked.first == NULL;
}

static void stop(struct world *world, struct connection *connection)
{
    connection->state = STOPPED;
    connection->status.fault = ended;
    network_close(connection, true);
    refuse(connection, &connection->flying, &connection->parked);
    refuse(connection, &connection->waiting, &connection->parked);
    refuse(connection, &connection->inbox, &connection->parked);
    forgive(world, connection, INT64_MAX);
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
    take_inbox(world, connection);

    if (connection->stop_ns != NEVER && (now_ns >= connection->stop_ns || is_drained(connection))) {
        stop(world, connection);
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
    queue_splice(&connection->parked, &connection->waiting);
    queue_splice(&connection->waiting, &connection->parked);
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
        connection->quiet_since_ns = host_now(connection->host);
        struct entry *entry = queue_pop(&connection->flying);
        if (!entry->reported) {
            safety_heard(world, packet);
        }
        report(connection, entry, true, packet->result);
    }
    take_turn(world, connection);
}
