/* world.c: plays what happens in one schedule, in the order of time. */

#include "simulation/world.h"

#include <string.h>

int64_t clock_when(const struct clock *clock, int64_t reading_ns)
{
    if (reading_ns > 10000 * SECOND) {
        return NEVER;
    }
    int64_t at_ns = max(reading_ns - clock->origin_ns, 0) * 65536 / (65536 + clock->gain);
    while (clock_read(clock, at_ns) < reading_ns) {
        at_ns++;
    }
    return at_ns;
}

unsigned some_node(struct world *world, nodeset nodes)
{
    for (unsigned skip = below(world, nodeset_count(nodes)); skip > 0; skip--) {
        nodes &= nodes - 1;
    }
    return (unsigned)__builtin_ctz(nodes);
}

unsigned world_take(struct world *world, unsigned *count, unsigned capacity)
{
    REQUIRE(world, *count + 1 < capacity, "something spins: a pool of %u is used up", capacity);
    return *count + 1 < capacity ? (*count)++ : *count;
}

/* ---- The agenda, a binary heap ---- */

static bool is_before(const struct happening *a, const struct happening *b)
{
    return a->at_ns != b->at_ns ? a->at_ns < b->at_ns : a->rank < b->rank;
}

static void rise(struct world *world, unsigned at, const struct happening *happening)
{
    while (at > 0 && is_before(happening, &world->agenda[(at - 1) / 2])) {
        world->agenda[at] = world->agenda[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    world->agenda[at] = *happening;
}

static void add(struct world *world, const struct happening *happening)
{
    rise(world, world_take(world, &world->happening_count, AGENDA_MAX), happening);
}

static struct happening take_first(struct world *world)
{
    struct happening *agenda = world->agenda;
    const struct happening first = agenda[0];
    const unsigned count = --world->happening_count;
    const struct happening last = agenda[count];
    unsigned at = 0;
    for (unsigned child = 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && is_before(&agenda[child + 1], &agenda[child]);
        agenda[at] = agenda[child];
        at = child;
    }
    rise(world, at, &last);
    return first;
}

void world_schedule(struct world *world, int64_t at_ns, struct happening happening)
{
    happening.at_ns = max(at_ns, world->now_ns);
    happening.rank = world->rank++;
    add(world, &happening);
}

/* ---- A schedule ---- */

static void play(struct world *world)
{
    const int64_t limit_ns = world->plan.calm_ns + 200 * SECOND + 60 * world->plan.longest_ttl_ns;
    while (world->happening_count > 0 && world->fault[0] == '\0') {
        struct happening next = take_first(world);
        world->now_ns = next.at_ns;
        if (next.host != NULL && next.host->paused_until_ns > world->now_ns) {
            next.at_ns = next.host->paused_until_ns;
            add(world, &next);
        } else {
            next.happen(world, &next);
        }
        REQUIRE(world, world->now_ns < limit_ns && world->rank < STEPS_MAX,
                "the schedule does not end");
    }
}

bool world_run(struct world *world, uint64_t seed, bool tracing)
{
    memset(world, 0, offsetof(struct world, hosts));
    world->random = next_random(&seed);
    world->tracing = tracing;
    plan_draw(world);
    cast_draw(world);
    if (tracing) {
        trace_plan(world);
    }
    HOSTS_EACH (host, world) {
        host_begin(world, host);
    }
    ACTORS_EACH (actor, world) {
        actor_begin(world, actor);
    }
    onlooker_begin(world);
    faults_begin(world);
    changes_begin(world);

    play(world);
    progress_end(world);
    if (world->fault[0] != '\0') {
        return false;
    }
    HOSTS_EACH (host, world) {
        redlock__engine_free(host->engine);
    }
    return true;
}
