/* network.c: carries packets between hosts and servers, in order on each connection, and has the
 * servers run them. */

#include <string.h>

#include "simulation/world.h"

static struct packet *new_packet(struct world *world, struct connection *connection)
{
    struct packet *packet = world->free_packets;
    if (packet != NULL) {
        world->free_packets = packet->next_free;
    } else {
        packet = &world->packets[world_take(world, &world->packet_count, PACKETS_MAX)];
    }
    packet->connection = connection;
    packet->epoch = connection->epoch;
    packet->life = connection->life;
    return packet;
}

static void free_packet(struct world *world, struct packet *packet)
{
    packet->next_free = world->free_packets;
    world->free_packets = packet;
}

/* Never before the packet ahead of it, whose arrival is *last_ns. */
static int64_t arrival_ns(struct world *world, const struct connection *connection,
                          int64_t *last_ns)
{
    const struct plan *plan = &world->plan;
    const struct route *link = &connection->host->links[connection->node];
    int64_t delay_ns =
        link->delay_ns - up_to(world, link->delay_ns / (plan->scene == SCENE_STORM ? 1 : 8));
    if (is_stormy(world) && odds(world, plan->slow_odds)) {
        delay_ns += up_to(world, plan->shortest_ttl_ns / ONE_OF(world, int64_t, 1, 4, 4));
    }
    *last_ns = max(max(world->now_ns, link->slow_until_ns) + delay_ns, *last_ns);
    return *last_ns;
}

/* ---- To the host ---- */

static void reach_host(struct world *world, const struct happening *happening)
{
    struct packet *packet = happening->packet;
    if (packet->epoch == packet->connection->epoch && !packet->connection->forgotten) {
        connection_receive(world, packet);
    }
    free_packet(world, packet);
}

static void send_back(struct world *world, struct packet *packet)
{
    struct connection *connection = packet->connection;
    if (packet->epoch != connection->epoch) {
        free_packet(world, packet);
        return;
    }
    world_schedule(world, arrival_ns(world, connection, &connection->returns_ns),
                   (struct happening){reach_host, connection->host, .packet = packet});
}

void network_reset(struct world *world, struct connection *connection)
{
    if (connection->state == OPENING || connection->state == OPEN) {
        struct packet *packet = new_packet(world, connection);
        packet->type = PACKET_RESET;
        connection->channel_count = 0;
        send_back(world, packet);
    }
}

/* ---- At the server ---- */

/* Returns the count if it is not subscribed. */
static unsigned find_channel(const struct connection *connection, const struct channel *channel)
{
    unsigned at = 0;
    while (at < connection->channel_count &&
           memcmp(&connection->channels[at], channel, sizeof *channel) != 0) {
        at++;
    }
    return at;
}

static void subscribe(struct world *world, const struct packet *packet)
{
    struct connection *connection = packet->connection;
    struct channel channel = {.name = name_of(packet->command.target.keys)};
    memcpy(channel.id, packet->command.target.value, packet->command.target.value_size);
    const unsigned at = find_channel(connection, &channel);
    if (packet->command.verb == VERB_SUBSCRIBE && at == connection->channel_count) {
        connection->channels[world_take(world, &connection->channel_count, CHANNELS_MAX)] = channel;
    } else if (packet->command.verb == VERB_UNSUBSCRIBE && at < connection->channel_count) {
        connection->channels[at] = connection->channels[--connection->channel_count];
    }
}

static void publish(struct world *world, unsigned node, const struct channel *channel)
{
    HOSTS_EACH (host, world) {
        struct connection *connection = &host->links[node].connections[PUBSUB_CONNECTION];
        if (find_channel(connection, channel) < connection->channel_count) {
            struct packet *packet = new_packet(world, connection);
            packet->type = PACKET_MESSAGE;
            packet->channel = *channel;
            send_back(world, packet);
        }
    }
}

static void run_command(struct world *world, struct packet *packet)
{
    const unsigned node = packet->connection->node;
    struct run run;
    run.now_ms = server_now_ms(world, node);
    run.time_us = (1000 * SECOND + world->now_ns + world->servers[node].skew_ns) / MICROSECOND;
    run.wake_count = 0;
    struct server *server = &world->servers[node];
    /* Uptime is a difference of whole seconds. */
    server->marks.uptime_s = clock_read(&server->clock, world->now_ns) / SECOND -
                             clock_read(&server->clock, server->started_ns) / SECOND +
                             server->uptime_ahead_s;
    packet->ran_ns = world->now_ns;
    packet->result =
        verb_reads_record(packet->command.verb)
            ? record_run(&world->stores[node].record, &server->marks, &packet->command, run.now_ms)
            : store_run(&world->stores[node], &packet->command, &run);
    if (packet->result.text != NULL) {
        packet->result.text = memcpy(packet->text, run.text, packet->result.text_size);
    }
    TRACE(world, "    n%u runs h%u's %s: %s", node, packet->connection->host->id,
          trace_command(&packet->command).text,
          trace_result(&packet->command, &packet->result).text);
    safety_ran(world, packet);
    for (unsigned i = 0; i < run.wake_count; i++) {
        publish(world, node, &run.wakes[i]);
    }
}

static void reach_server(struct world *world, const struct happening *happening)
{
    struct packet *packet = happening->packet;
    const struct connection *connection = packet->connection;
    const struct server *server = &world->servers[connection->node];
    const bool is_late = packet->epoch != connection->epoch;
    if (is_late ? (connection->late_epochs >> packet->epoch % 64 & 1) == 0
                : connection->forgotten) {
        free_packet(world, packet);
        return;
    }
    bool said_yes = false;
    packet->result = (struct result){.answer = ANSWER_YES};
    if (server->started_ns > world->now_ns ||
        (packet->type == PACKET_COMMAND && packet->life != server->marks.life)) {
        packet->type = PACKET_RESET;
    } else if (packet->type == PACKET_HANDSHAKE) {
        packet->life = server->marks.life;
    } else if (!verb_is_pubsub(packet->command.verb)) {
        run_command(world, packet);
        said_yes = packet->result.answer == ANSWER_YES && packet->command.verb <= VERB_REFILL;
    } else if (!is_late) {
        subscribe(world, packet);
    }
    packet->result.is_reply = true;
    send_back(world, packet);
    if (said_yes) {
        faults_after_yes(world, connection->node);
    }
}

/* ---- From the host ---- */

static void send_out(struct world *world, struct packet *packet)
{
    struct connection *connection = packet->connection;
    if (connection->forgotten || connection->host->is_killed) {
        free_packet(world, packet);
        return;
    }
    world_schedule(world, arrival_ns(world, connection, &connection->arrives_ns),
                   (struct happening){reach_server, .packet = packet});
}

void network_connect(struct world *world, struct connection *connection)
{
    struct packet *packet = new_packet(world, connection);
    packet->type = PACKET_HANDSHAKE;
    connection->forgotten = false;
    send_out(world, packet);
}

void network_send(struct world *world, struct connection *connection, const struct command *command)
{
    struct packet *packet = new_packet(world, connection);
    packet->type = PACKET_COMMAND;
    packet->command = *command;
    packet->command.target = redlock__target_copy(&command->target, packet->strings);
    faults_before_send(world, connection, command);
    send_out(world, packet);
}

void network_close(struct connection *connection, bool may_run)
{
    const uint64_t bit = UINT64_C(1) << connection->epoch++ % 64;
    connection->late_epochs &= ~bit;
    connection->late_epochs |= may_run && !connection->forgotten ? bit : 0;
    connection->channel_count = 0;
    connection->arrives_ns = 0;
    connection->returns_ns = 0;
}
