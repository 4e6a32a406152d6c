/* faults.c: what goes wrong with nodes, links and hosts until the calm. */

#include "simulation/world.h"

/* ---- Nodes ---- */

/* Strikes this node, and now and then others at the same moment. */
static void harm_nodes(struct world *world, unsigned node, int64_t outage_ns)
{
    const struct plan *plan = &world->plan;
    const enum mishap mishap = (enum mishap)some_node(world, plan->mishaps);
    const nodeset all = nodeset_of(world->server_count) - 1;
    const nodeset some = (nodeset)next_random(&world->random) & all;
    const nodeset others = ONE_OF(world, nodeset, 0, 0, some, all);
    NODES_EACH (each, (nodeset_of(node) | others) & plan->shaky) {
        losses_strike(world, each, mishap, up_to(world, outage_ns));
    }
}

static void harm_node(struct world *world, unsigned node)
{
    const struct plan *plan = &world->plan;
    harm_nodes(world, node, odds(world, 192) ? plan->latency_ns : plan->shortest_ttl_ns);
}

void faults_after_yes(struct world *world, unsigned node)
{
    struct server *server = &world->servers[node];
    if (!is_stormy(world)) {
        return;
    }
    if (odds(world, world->plan.ambush && server->forgot_ns < 0 ? 192 : world->plan.crash_odds)) {
        harm_node(world, node);
    } else if (lose_data(world->plan.mishaps) && odds(world, 24)) {
        server->has_snapshot = true;
        world->snapshots[node] = world->stores[node];
    }
}

/* ---- Links ---- */

static void stall(struct world *world, struct host *host, unsigned node, int64_t until_ns)
{
    TRACE(world, "h%u-n%u stalls until %.3f", host->id, node, in_ms(until_ns));
    host->links[node].slow_until_ns = until_ns;
}

static void forget(struct world *world, struct connection *connection)
{
    TRACE(world, "h%u-n%u: a firewall forgets the connection", connection->host->id,
          connection->node);
    connection->forgotten = true;
}

void faults_before_send(struct world *world, struct connection *connection,
                        const struct command *command)
{
    const struct plan *plan = &world->plan;
    struct host *host = connection->host;
    const unsigned node = connection->node;
    const int64_t ttl_ns = command->ttl_ms * MILLISECOND;
    if (!is_stormy(world)) {
        return;
    }
    if (odds(world, plan->loss_odds)) {
        forget(world, connection);
    }
    if (!plan->ambush || nodeset_has(plan->shaky, node)) {
        return;
    }
    if (host->id == 0 && verb_places_key(command->verb)) {
        stall(world, host, node, world->now_ns + ttl_ns / 4 + up_to(world, ttl_ns / 4));
    } else if (host->id == 1 && command->verb == VERB_EXTEND &&
               odds(world, node % 2 == 0 ? 160 : 16)) {
        stall(world, host, node, world->now_ns + ttl_ns + up_to(world, 2 * ttl_ns));
    }
}

/* ---- Hosts ---- */

static void interfere(struct world *world, struct host *host)
{
    struct actor *actor = &world->actors[below(world, world->actor_count)];
    if (host->is_closing) {
        return;
    }
    if (odds(world, 176)) {
        if (actor->value != NULL && !host->breaker.is_pending) {
            host_break(host, actor->value);
        }
        return;
    }
    REACHED(world, CLOSE);
    host->is_killed = odds(world, 128);
    TRACE(world, "h%u %s", host->id, host->is_killed ? "is killed" : "is told to stop");
    host_close(host);
}

/* ---- When they strike ---- */

static void strike(struct world *world, const struct happening *happening)
{
    const struct plan *plan = &world->plan;
    if (!is_stormy(world)) {
        return;
    }
    const unsigned node = below(world, world->server_count);
    struct host *host = &world->hosts[below(world, plan->host_count)];
    struct connection *connection = &host->links[node].connections[odds(world, 48)];
    const int64_t until_ns = world->now_ns + up_to(world, plan_ttl(world) * 3 / 2);
    switch (below(world, 11)) {
    case 0:
        REACHED(world, PAUSE);
        host->paused_until_ns = max(host->paused_until_ns, until_ns);
        TRACE(world, "h%u pauses until %.3f", host->id, in_ms(host->paused_until_ns));
        break;
    case 1:
        network_reset(world, connection);
        break;
    case 2:
        forget(world, connection);
        break;
    case 3:
    case 4:
        stall(world, host, node, until_ns);
        break;
    case 5:
        for (unsigned each = 0; each < world->server_count; each++) {
            stall(world, host, each, until_ns);
        }
        break;
    case 6:
    case 7:
        interfere(world, host);
        break;
    default:
        harm_node(world, node);
    }
    world_schedule(world, world->now_ns + up_to(world, 2 * plan->fault_gap_ns), *happening);
}

/* One fault at a time, with a few seconds between them. */
static void test_keeper(struct world *world, const struct happening *happening)
{
    const struct plan *plan = &world->plan;
    if (world->now_ns >= plan->calm_ns) {
        return;
    }
    if (plan->mishaps != 0) {
        harm_nodes(world, some_node(world, world->list), SECOND);
    } else {
        NODES_EACH (node, world->list) {
            forget(world, &world->hosts[0].links[node].connections[COMMAND_CONNECTION]);
        }
    }
    world_schedule(world, world->now_ns + plan->fault_gap_ns, *happening);
}

static void change_delay(struct world *world, const struct happening *happening)
{
    struct host *host = &world->hosts[below(world, world->plan.host_count)];
    const unsigned node = below(world, world->server_count);
    host->links[node].delay_ns = 1 + up_to(world, world->plan.latency_ns);
    TRACE(world, "h%u-n%u now takes %.3f ms each way", host->id, node,
          in_ms(host->links[node].delay_ns));
    if (world->now_ns < world->plan.calm_ns) {
        world_schedule(world, world->now_ns + up_to(world, world->plan.calm_ns / 4), *happening);
    }
}

void faults_begin(struct world *world)
{
    const struct plan *plan = &world->plan;
    const int64_t first_ns = up_to(world, plan->fault_gap_ns);
    if (plan->scene == SCENE_STORM) {
        world_schedule(world, first_ns, (struct happening){.happen = strike});
        return;
    }
    world_schedule(world, up_to(world, SECOND), (struct happening){.happen = change_delay});
    if (plan->scene == SCENE_KEEPER) {
        world_schedule(world, SECOND + first_ns, (struct happening){.happen = test_keeper});
    }
}
