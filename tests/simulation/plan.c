/* plan.c: draws a schedule's settings, clocks and weather. Each schedule has only some kinds of
 * trouble, and much of those: with all kinds at once, little gets far enough to go wrong. */

#include "simulation/world.h"

#define ONE_OF(world, type, ...)                                                                   \
    ((const type[]){__VA_ARGS__}[below(world, sizeof((const type[]){__VA_ARGS__}) / sizeof(type))])

static nodeset some_of(struct world *world, nodeset nodes)
{
    return (nodeset)draw(world) & nodes;
}

/* Any two clocks differ in rate by drift_factor at most, and often by just that. */
static struct clock draw_clock(struct world *world)
{
    const int64_t limit = (int64_t)(world->plan.rules.drift_factor * 65536);
    const int64_t origin_ns = 1000 * SECOND + up_to(world, 1000 * SECOND);
    const int64_t between = up_to(world, limit);
    return (struct clock){origin_ns, ONE_OF(world, int64_t, 0, limit, between)};
}

static void draw_settings(struct world *world)
{
    struct plan *plan = &world->plan;
    redlock_config config = {0};
    config.nodes.count = ONE_OF(world, unsigned, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5, 6, 7);
    config.restart_guard = ONE_OF(world, enum guard_mode, GUARD_STRICT, GUARD_STRICT, GUARD_AUTO,
                                  GUARD_AUTO, GUARD_OFF);
    plan->amnesia = ONE_OF(world, enum amnesia, AMNESIA_NONE, AMNESIA_NONE, AMNESIA_RESTARTS,
                           AMNESIA_RESTARTS, AMNESIA_RESTARTS, AMNESIA_RESTARTS, AMNESIA_KEYS);
    plan->ambush = plan->amnesia == AMNESIA_RESTARTS && config.nodes.count > 2 && odds(world, 80);
    config.drift_factor = ONE_OF(world, double, 0, 0.01, 0.01, 0.01, 0.1, 0.1, 0.45);

    const int64_t ttl_ms = ONE_OF(world, int64_t, 12, 100, 600, 2000, 2000, 8000);
    const bool capped = config.restart_guard == GUARD_STRICT || odds(world, 128);
    const bool may_differ = capped || plan->amnesia != AMNESIA_RESTARTS;
    const int64_t spread = may_differ ? ONE_OF(world, int64_t, 1, plan->ambush ? 4 : 2, 6) : 1;
    config.max_ttl_ms = capped ? ttl_ms * spread : 0;
    config.timeout_ms = ONE_OF(world, int64_t, ttl_ms / 6, ttl_ms / 2, 3 * ttl_ms, 3 * ttl_ms);
    config.timeout_ms = plan->ambush ? 3 * ttl_ms : config.timeout_ms;
    config.retry_delay_ms = max(ttl_ms / 2, 100);
    plan->rules = redlock__rules_from(&config, nodeset_of((unsigned)config.nodes.count) - 1);
    plan->shortest_ttl_ns = ttl_ms * MILLISECOND;
    plan->longest_ttl_ns = ttl_ms * spread * MILLISECOND;
}

static void draw_weather(struct world *world)
{
    struct plan *plan = &world->plan;
    const struct rules *rules = &plan->rules;
    const int64_t ttl_ns = plan->shortest_ttl_ns;
    plan->client_count = ONE_OF(world, unsigned, 2, 2, 2, 3, 3, CLIENTS_MAX);
    plan->latency_ns = ttl_ns / ONE_OF(world, int64_t, 32, 256);
    plan->skew_ns = plan->amnesia == AMNESIA_RESTARTS ? plan->latency_ns : 100 * SECOND;
    plan->calm_ns = ttl_ns + up_to(world, 2 * ttl_ns + plan->longest_ttl_ns / 2);
    plan->fault_gap_ns = plan->calm_ns / ONE_OF(world, int64_t, 1, 2, 6);
    plan->slow_odds = ONE_OF(world, unsigned, 0, 8, 32, 64);
    plan->loss_odds = ONE_OF(world, unsigned, 0, 0, 3, 12);
    plan->crash_odds = ONE_OF(world, unsigned, 0, 8, 48);
    plan->fence_odds = ONE_OF(world, unsigned, 0, 0, 128, 256);
    plan->wait_odds = ONE_OF(world, unsigned, 0, 0, 0, 0, 0, 0, 128, 256);
    plan->detach_odds = ONE_OF(world, unsigned, 0, 0, 64);
    plan->patient = odds(world, 128);
    if (plan->amnesia == AMNESIA_KEYS) {
        plan->fence_odds = 256;
    }

    const nodeset dead = odds(world, 40) ? some_of(world, rules->all) : 0;
    plan->dead = 2 * nodeset_count(dead) < rules->node_count ? dead : 0;
    plan->denying = some_of(world, plan->dead);
    plan->secret = odds(world, 16) ? some_of(world, rules->all) : 0;
    plan->shaky = odds(world, 128) ? rules->all : nodeset_of(below(world, rules->node_count));
    if (rules->guard == GUARD_AUTO && plan->amnesia == AMNESIA_RESTARTS) {
        /* `auto` takes a node that hides its uptime on trust. */
        plan->shaky &= ~plan->secret;
    }
}

/* The weather in which one node can vote twice, which chance alone all but never makes: that
 * node restarts after its first yes, client 0 is slow to reach the others, and the extensions of
 * client 1 miss some of them. */
static void lay_ambush(struct world *world)
{
    struct plan *plan = &world->plan;
    plan->client_count = 2;
    plan->shaky = nodeset_of(below(world, plan->rules.node_count));
    plan->dead = plan->denying = plan->secret = 0;
    plan->crash_odds = plan->loss_odds = plan->wait_odds = 0;
    plan->slow_odds /= 4;
    plan->calm_ns = plan->shortest_ttl_ns + plan->longest_ttl_ns / 2;
    plan->fault_gap_ns = 2 * plan->calm_ns;
}

void plan_draw(struct world *world)
{
    draw_settings(world);
    draw_weather(world);
    if (world->plan.ambush) {
        lay_ambush(world);
    }
    const struct plan *plan = &world->plan;

    /* Nodes long up, just started together, or about to come of age one by one. */
    const int64_t ripe_ns = plan->longest_ttl_ns + 2 * SECOND;
    const unsigned history = below(world, plan->rules.guard == GUARD_AUTO ? 4 : 8);
    NODES_EACH (node, plan->rules.all) {
        struct server *server = &world->servers[node];
        server->clock = draw_clock(world);
        server->skew_ns = up_to(world, plan->skew_ns);
        server->forgot_ns = LONG_AGO;
        server->started_ns = history == 0   ? -up_to(world, SECOND)
                             : history == 1 ? -up_to(world, 2 * ripe_ns)
                                            : -ripe_ns - up_to(world, 100 * SECOND);
    }
    for (unsigned id = 0; id < plan->client_count; id++) {
        struct client *client = &world->clients[id];
        client->id = id;
        client->clock = draw_clock(world);
        const int64_t role_ttl_ns = id == 0 ? plan->longest_ttl_ns : plan->shortest_ttl_ns;
        client->ttl_ns = plan->ambush ? role_ttl_ns : plan_ttl(world);
    }
}

int64_t plan_ttl(struct world *world)
{
    return odds(world, 128) ? world->plan.shortest_ttl_ns : world->plan.longest_ttl_ns;
}
