/* faults.c: what goes wrong with nodes and clients until the calm. */

#include "simulation/world.h"

static void forget_key(struct world *world, struct server *server, struct store rest)
{
    const int64_t now_ms = clock_read(&server->clock, world->now_ns) / MILLISECOND;
    if (store_left_ms(&server->store, now_ms) > 0 && rest.value != server->store.value) {
        REACHED(world, FORGOTTEN);
    }
    server->store = rest;
    server->forgot_ns = world->now_ns;
}

static const char *lose_data(struct world *world, unsigned node)
{
    struct server *server = &world->servers[node];
    if (world->plan.amnesia != AMNESIA_RESTARTS || odds(world, 32)) {
        REACHED(world, RESTART_KEPT);
        server->snapshot = server->store;
        return "with its data";
    }
    if (node == QUEUE_NODE) {
        world->queue.length = 0;
    }
    if (server->snapshot.expires_ms == 0 || odds(world, 64)) {
        REACHED(world, RESTART_EMPTY);
        server->snapshot = (struct store){0};
        forget_key(world, server, server->snapshot);
        return "empty";
    }
    REACHED(world, RESTART_STALE);
    if (server->snapshot.value != 0) {
        world->values[server->snapshot.value - 1].strayed |= nodeset_of(node);
    }
    forget_key(world, server, server->snapshot);
    return "from its snapshot";
}

static void restart(struct world *world, unsigned node)
{
    const struct plan *plan = &world->plan;
    struct server *server = &world->servers[node];
    if (plan->amnesia == AMNESIA_KEYS && odds(world, 224)) {
        struct store rest = server->store;
        const bool broken = odds(world, 64);
        TRACE(world, "n%u %s", node, broken ? "has the lock broken" : "loses the key");
        if (broken) {
            store_break(&rest);
        }
        rest.value = 0;
        forget_key(world, server, rest);
        return;
    }
    if (!nodeset_has(plan->shaky, node) || server->started_ns > world->now_ns) {
        return;
    }
    const int64_t spread_ns = odds(world, 192) ? plan->latency_ns : plan->shortest_ttl_ns;
    server->started_ns =
        world->now_ns + plan->latency_ns + 100 * MICROSECOND + up_to(world, spread_ns);
    server->life++;
    const char *how = lose_data(world, node);
    TRACE(world, "n%u crashes, to start %s at %.3f", node, how, in_ms(server->started_ns));
    for (unsigned id = 0; id < plan->client_count; id++) {
        struct link *link = &world->clients[id].links[node];
        if (link->up) {
            const int64_t noticed_ns = world->now_ns + link_delay(world, link);
            const bool replies_arrive = link->returns_ns != NEVER && odds(world, 224);
            link_reset_at(world, link, max(noticed_ns, replies_arrive ? link->returns_ns : 0));
        }
    }
}

static void expire_counter(struct world *world, unsigned node)
{
    struct server *server = &world->servers[node];
    /* fence_ttl is far longer than a lease, and than the skew. */
    if (world->plan.amnesia == AMNESIA_RESTARTS &&
        world->now_ns - server->counted_ns > 2 * world->plan.longest_ttl_ns) {
        TRACE(world, "n%u's counter expires", node);
        server->store.counter = 0;
    }
}

static void stall(struct world *world, struct link *link, int64_t until_ns)
{
    TRACE(world, "c%u-n%u stalls until %.3f", link->client->id, link->node, in_ms(until_ns));
    link->slow_until_ns = until_ns;
}

void faults_after_yes(struct world *world, unsigned node)
{
    struct server *server = &world->servers[node];
    if (is_calm(world)) {
        return;
    }
    if (world->plan.ambush && server->life == 0 ? odds(world, 192)
                                                : odds(world, world->plan.crash_odds)) {
        restart(world, node);
    } else if (odds(world, 48)) {
        server->snapshot = server->store;
    }
}

void faults_before_round(struct world *world, struct client *client, enum round_kind kind)
{
    const struct plan *plan = &world->plan;
    const bool rival = client->id == 0;
    if (!plan->ambush || is_calm(world) || (!rival && kind != ROUND_EXTEND)) {
        return;
    }
    NODES_EACH (node, plan->rules.all & ~plan->shaky) {
        const int64_t ttl_ns = client->ttl_ns;
        if (rival) {
            stall(world, &client->links[node],
                  world->now_ns + ttl_ns / 4 + up_to(world, ttl_ns / 4));
        } else if (odds(world, node % 2 == 0 ? 160 : 16)) {
            stall(world, &client->links[node], world->now_ns + ttl_ns + up_to(world, 2 * ttl_ns));
        }
    }
}

static void strike(struct world *world, const struct event *event)
{
    if (is_calm(world)) {
        return;
    }
    const struct plan *plan = &world->plan;
    const unsigned node = below(world, plan->rules.node_count);
    struct client *client = &world->clients[below(world, plan->client_count)];
    const int64_t until_ns = world->now_ns + up_to(world, client->ttl_ns * 3 / 2);
    switch (below(world, 8)) {
    case 0:
        REACHED(world, PAUSE);
        client->paused_until_ns = max(client->paused_until_ns, until_ns);
        TRACE(world, "c%u pauses until %.3f", client->id, in_ms(client->paused_until_ns));
        break;
    case 1:
        link_reset_at(world, &client->links[node], world->now_ns);
        break;
    case 2:
    case 3:
        stall(world, &client->links[node], until_ns);
        break;
    case 4:
        expire_counter(world, node);
        if (client->waiting) {
            REACHED(world, CALL_SPURIOUS);
            waiter_call(world, client);
        }
        break;
    default:
        restart(world, node);
    }
    world_schedule(world, world->now_ns + up_to(world, 2 * plan->fault_gap_ns), *event);
}

void faults_begin(struct world *world)
{
    const int64_t first_ns = up_to(world, world->plan.fault_gap_ns);
    world_schedule(world, first_ns, (struct event){.happen = strike});
}
