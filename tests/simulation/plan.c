/* plan.c: draws a schedule's settings, clocks and weather. Each schedule has only some kinds of
 * trouble, and much of those: with all kinds at once, little gets far enough to go wrong. */

#include <string.h>

#include "simulation/world.h"

static nodeset some_of(struct world *world, nodeset nodes)
{
    return (nodeset)next_random(&world->random) & nodes;
}

static nodeset some_minority(struct world *world)
{
    const nodeset list = world->plan.first_list;
    const nodeset nodes = some_of(world, list);
    return 2 * nodeset_count(nodes) < nodeset_count(list) ? nodes : 0;
}

/* Any two clocks differ in rate by drift_factor at most, and often by just that. */
static struct clock draw_clock(struct world *world)
{
    const int64_t limit = (int64_t)(world->plan.config.drift_factor * 65536);
    const int64_t origin_ns = 1000 * SECOND + up_to(world, 1000 * SECOND);
    const int64_t between = up_to(world, limit);
    return (struct clock){origin_ns, ONE_OF(world, int64_t, 0, limit, between)};
}

/* ---- Storms ---- */

#define KEEP_COUNTERS (1U << MISHAP_RESTART_KEPT | 1U << MISHAP_DELETION | 1U << MISHAP_EVICTION)

static void draw_storm_settings(struct world *world)
{
    struct plan *plan = &world->plan;
    redlock_config *config = &plan->config;
    const unsigned node_count = ONE_OF(world, unsigned, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5, 6, 7);
    plan->first_list = nodeset_of(node_count) - 1;
    config->restart_guard = odds(world, 224) ? GUARD_AUTO : GUARD_OFF;
    const unsigned losses = (1U << MISHAP_DELETION) - 1;
    const unsigned one = 1U << some_node(world, losses);
    plan->mishaps = ONE_OF(world, unsigned, 1U << MISHAP_RESTART_KEPT, 1U << MISHAP_DELETION, one,
                           one, one, one | some_of(world, losses), losses);
    plan->ambush = plan->mishaps == one && node_count > 2 && odds(world, 100);
    config->drift_factor = ONE_OF(world, double, 0, 0.01, 0.01, 0.01, 0.1, 0.1, 0.45);

    /* Without max_ttl, the horizon is 10 s at least: few schedules of short leases would reach it.
     */
    const bool capped = odds(world, 112);
    const int64_t ttl_ms = capped ? ONE_OF(world, int64_t, 12, 100, 600, 2000, 2000, 8000)
                                  : ONE_OF(world, int64_t, 600, 4000, 8000, 8000);
    const int64_t spread = ONE_OF(world, int64_t, 1, plan->ambush ? 4 : 2, 6);
    config->max_ttl_ms = capped ? ttl_ms * spread : 0;
    config->timeout_ms = ONE_OF(world, int64_t, ttl_ms / 6, ttl_ms / 2, 3 * ttl_ms, 3 * ttl_ms);
    config->timeout_ms = plan->ambush ? 3 * ttl_ms : config->timeout_ms;
    config->connect_timeout_ms = ttl_ms;
    config->retry_delay_ms = max(ttl_ms / 2, 100);
    plan->shortest_ttl_ns = ttl_ms * MILLISECOND;
    plan->longest_ttl_ns = ttl_ms * spread * MILLISECOND;
}

static void draw_storm_weather(struct world *world)
{
    struct plan *plan = &world->plan;
    const int64_t ttl_ns = plan->shortest_ttl_ns;
    plan->host_count = ONE_OF(world, unsigned, 2, 2, 2, 3, 3, 4);
    plan->changes = ONE_OF(world, unsigned, 0, 0, 0, 0, 0, 1, 2);
    plan->latency_ns = ttl_ns / ONE_OF(world, int64_t, 32, 256);
    const bool counters_last = (plan->mishaps & ~KEEP_COUNTERS) == 0 && plan->changes < 2;
    const bool has_horizon = plan->config.restart_guard != GUARD_OFF;
    plan->skew_ns = counters_last ? 100 * SECOND : has_horizon ? plan->latency_ns : 0;
    plan->calm_ns = ttl_ns + up_to(world, 2 * ttl_ns + plan->longest_ttl_ns / 2) +
                    plan->changes * plan->longest_ttl_ns;
    plan->fault_gap_ns = plan->calm_ns / ONE_OF(world, int64_t, 1, 2, 6);
    plan->slow_odds = ONE_OF(world, unsigned, 0, 8, 32, 64);
    plan->loss_odds = ONE_OF(world, unsigned, 0, 0, 3, 12);
    plan->crash_odds = ONE_OF(world, unsigned, 0, 8, 48);
    plan->whim_odds = ONE_OF(world, unsigned, 0, 16, 64);

    plan->dead = plan->changes == 0 && odds(world, 40) ? some_minority(world) : 0;
    plan->secret =
        plan->changes == 0 && plan->dead == 0 && odds(world, 16) ? some_minority(world) : 0;
    plan->shaky = odds(world, 128) ? ~(nodeset)0 : nodeset_of(some_node(world, plan->first_list));
}

/* The weather in which one node can vote twice, which chance alone all but never makes: that
 * node loses data after its first yes, h0 is slow to reach the others, and the extensions of h1
 * miss some of them. */
static void lay_ambush(struct world *world)
{
    struct plan *plan = &world->plan;
    plan->host_count = 2;
    plan->shaky = nodeset_of(some_node(world, plan->first_list));
    plan->dead = plan->secret = 0;
    plan->changes = plan->crash_odds = plan->loss_odds = plan->whim_odds = 0;
    plan->slow_odds /= 4;
    plan->calm_ns = 2 * plan->shortest_ttl_ns + plan->longest_ttl_ns / 2;
    plan->fault_gap_ns = 2 * plan->calm_ns;
}

/* ---- The other scenes: default settings, in availability zones ---- */

static void draw_zones(struct world *world)
{
    struct plan *plan = &world->plan;
    plan->config.timeout_ms = 500;
    plan->config.connect_timeout_ms = 1000;
    plan->config.retry_delay_ms = 100;
    plan->config.drift_factor = 0.01;
    plan->first_list = nodeset_of(ONE_OF(world, unsigned, 3, 3, 3, 4, 5, 5)) - 1;
    plan->latency_ns = ONE_OF(world, int64_t, 1, 15, 30) * MILLISECOND;
    plan->shortest_ttl_ns = plan->longest_ttl_ns = ONE_OF(world, int64_t, 3, 10, 30) * SECOND;
    plan->config.max_ttl_ms = odds(world, 64) ? plan->longest_ttl_ns / MILLISECOND : 0;
    plan->host_count = 2 + below(world, HOSTS_MAX - 1);
    plan->calm_ns = 2 * SECOND;
    if (plan->scene != SCENE_KEEPER) {
        plan->dead = odds(world, 64) ? some_minority(world) : 0;
        return;
    }
    plan->host_count = 2;
    /* A holder cannot tell a step of the nodes' clocks from a pause of its own machine. And what a
     * failover and back has lost, it may miss before it learns why. */
    const unsigned survivable = ((1U << MISHAP_CLOCK_STEP) - 1) & ~(1U << MISHAP_FAILBACK);
    plan->mishaps = odds(world, 208) ? survivable : 0;
    plan->shaky = ~(nodeset)0;
    plan->changes = ONE_OF(world, unsigned, 0, 0, 2);
    plan->first_list = plan->changes == 0 && odds(world, 48) ? 1 : plan->first_list;
    plan->fault_gap_ns = 4 * SECOND;
    plan->calm_ns = 3 * plan->fault_gap_ns;
}

int64_t plan_delay(struct world *world, const struct host *host, unsigned node)
{
    const struct plan *plan = &world->plan;
    if (plan->scene == SCENE_STORM) {
        return plan->latency_ns;
    }
    const bool is_beside = host->id % nodeset_count(plan->first_list) == node;
    return is_beside ? 100 * MICROSECOND : plan->latency_ns - up_to(world, plan->latency_ns / 2);
}

/* ---- Every scene ---- */

enum history { JUST_STARTED, COMING_OF_AGE, OLD, DAY_OLD, TRUSTED };

static int64_t draw_start(struct world *world, enum history history)
{
    const struct plan *plan = &world->plan;
    const int64_t horizon_ns =
        max(plan->longest_ttl_ns, plan->config.max_ttl_ms > 0 ? 0 : 10 * SECOND);
    const int64_t ripe_ns = horizon_ns * 3 / 2 + 3 * SECOND;
    switch (history) {
    case COMING_OF_AGE:
        return -up_to(world, 2 * ripe_ns);
    case OLD:
        return -ripe_ns - up_to(world, 100 * SECOND);
    case DAY_OLD:
        return -SECOND * 25 * 3600;
    default:
        return -up_to(world, SECOND);
    }
}

static void draw_servers(struct world *world)
{
    const struct plan *plan = &world->plan;
    const enum history history =
        plan->scene == SCENE_STORM
            ? ONE_OF(world, enum history, JUST_STARTED, COMING_OF_AGE, OLD, OLD, OLD, DAY_OLD,
                     DAY_OLD, DAY_OLD, TRUSTED, TRUSTED)
            : ONE_OF(world, enum history, DAY_OLD, plan->scene == SCENE_KEEPER ? OLD : TRUSTED);
    world->server_count = nodeset_count(plan->first_list) + plan->changes;
    for (unsigned node = 0; node < world->server_count; node++) {
        struct server *server = &world->servers[node];
        server->clock = draw_clock(world);
        server->skew_ns = up_to(world, plan->skew_ns);
        server->marks.can_evict = has_mishap(plan->mishaps, MISHAP_EVICTION);
        server->marks.hides_info = nodeset_has(plan->secret, node);
        server->started_ns = nodeset_has(plan->dead, node) ? NEVER : draw_start(world, history);
        server->forgot_ns = history == TRUSTED ? LONG_AGO : server->started_ns;
        server->hidden_loss_ns = LONG_AGO;
        server->stepped_ns = NEVER;
        memset(&world->stores[node], 0, sizeof *world->stores);
        if (history == TRUSTED) {
            const struct command trust = {
                .verb = VERB_CHECK_RECORD, .ttl_ms = DURATION_MAX_MS - node, .number = 1};
            record_run(&world->stores[node].record, &server->marks, &trust,
                       server_now_ms(world, node));
        }
    }
}

void plan_draw(struct world *world)
{
    struct plan *plan = &world->plan;
    const unsigned lot = below(world, 64);
    plan->scene = lot < 1   ? SCENE_KEEPER
                  : lot < 3 ? SCENE_CROWD
                  : lot < 9 ? SCENE_RACE
                            : SCENE_STORM;
    if (plan->scene == SCENE_STORM) {
        draw_storm_settings(world);
        draw_storm_weather(world);
    } else {
        draw_zones(world);
    }
    if (plan->ambush) {
        lay_ambush(world);
    }
    world->list = plan->first_list;
    draw_servers(world);
    HOSTS_EACH (host, world) {
        memset(host, 0, offsetof(struct host, links) + world->server_count * sizeof(struct route));
        host->world = world;
        host->id = (unsigned)(host - world->hosts);
        host->clock = draw_clock(world);
    }
}

int64_t plan_ttl(struct world *world)
{
    return odds(world, 128) ? world->plan.shortest_ttl_ns : world->plan.longest_ttl_ns;
}
