/* losses.c: the ways in which a node loses what it was told. */

#include <string.h>

#include "simulation/world.h"

#define STEP_MS (3600 * INT64_C(1000))

/* Keys may have come back that their holders had deleted. */
static void mark_strays(struct world *world, unsigned node)
{
    for (unsigned i = 0; i < world->value_count; i++) {
        world->values[i].strayed |= nodeset_of(node);
    }
}

static void go_back_to_snapshot(struct world *world, unsigned node)
{
    if (world->servers[node].has_snapshot) {
        world->stores[node] = world->snapshots[node];
        mark_strays(world, node);
    } else {
        const struct record record = world->stores[node].record;
        memset(&world->stores[node], 0, sizeof *world->stores);
        world->stores[node].record = record;
    }
}

static void drop_locks(struct world *world, unsigned node, unsigned name)
{
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        world->stores[node].names[name].slots[slot].holds.count = 0;
    }
}

static void restart(struct world *world, unsigned node, int64_t outage_ns)
{
    struct server *server = &world->servers[node];
    server->started_ns = world->now_ns + world->plan.latency_ns + 100 * MICROSECOND + outage_ns;
    server->marks = (struct marks){.life = server->marks.life + 1,
                                   .can_evict = server->marks.can_evict,
                                   .hides_info = server->marks.hides_info};
    server->uptime_ahead_s = 0;
    TRACE(world, "  it is back at %.3f", in_ms(server->started_ns));
    HOSTS_EACH (host, world) {
        network_reset(world, &host->links[node].connections[COMMAND_CONNECTION]);
        network_reset(world, &host->links[node].connections[PUBSUB_CONNECTION]);
    }
}

static void swap(struct world *world, unsigned node)
{
    struct server *server = &world->servers[node];
    const struct store store = world->stores[node];
    if (server->marks.swaps++ == 0) {
        memset(&world->swapped[node], 0, sizeof store);
    }
    world->stores[node] = world->swapped[node];
    world->swapped[node] = store;
    mark_strays(world, node);
}

void losses_strike(struct world *world, unsigned node, enum mishap mishap, int64_t outage_ns)
{
#define MISHAP_NAME(id, name) name,
    static const char *const names[] = {MISHAPS(MISHAP_NAME)};
    struct server *server = &world->servers[node];
    if (server->started_ns > world->now_ns) {
        return;
    }
    TRACE(world, "n%u %s", node, names[mishap]);
    world->corners[CORNER_RESTART_KEPT + mishap]++;
    server->forgot_ns = mishap == MISHAP_RESTART_KEPT ? server->forgot_ns : world->now_ns;
    switch (mishap) {
    case MISHAP_RESTART_EMPTY:
        memset(&world->stores[node], 0, sizeof *world->stores);
        __attribute__((fallthrough));
    case MISHAP_RESTART_KEPT:
        server->has_snapshot = false;
        restart(world, node, outage_ns);
        break;
    case MISHAP_RESTART_STALE:
        go_back_to_snapshot(world, node);
        restart(world, node, outage_ns);
        break;
    case MISHAP_FAILOVER:
        go_back_to_snapshot(world, node);
        restart(world, node, outage_ns);
        server->marks.roles = 1;
        server->uptime_ahead_s = 1000000;
        break;
    case MISHAP_FAILBACK:
        go_back_to_snapshot(world, node);
        server->marks.roles += 2;
        server->hidden_loss_ns = world->now_ns;
        break;
    case MISHAP_FLUSH:
        memset(&world->stores[node], 0, sizeof *world->stores);
        server->marks.flushes++;
        break;
    case MISHAP_SWAP:
        swap(world, node);
        server->hidden_loss_ns = server->marks.swaps > 1 ? world->now_ns : server->hidden_loss_ns;
        break;
    case MISHAP_EVICTION:
        drop_locks(world, node, 0);
        server->marks.evictions++;
        break;
    case MISHAP_CLOCK_STEP:
        drop_locks(world, node, 0);
        drop_locks(world, node, 1);
        world->stores[node].record.expires_ms -= STEP_MS;
        server->has_snapshot = false;
        server->uptime_ahead_s += STEP_MS / 1000;
        server->stepped_ns = min(server->stepped_ns, world->now_ns);
        break;
    case MISHAP_DELETION:
        drop_locks(world, node, 0);
        break;
    }
}
