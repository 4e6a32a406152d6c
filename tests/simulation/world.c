/* world.c: plays the events of one schedule in the order of their time. */

#include "simulation/world.h"

#include <stddef.h>
#include <string.h>

int64_t clock_when(const struct clock *clock, int64_t reading_ns)
{
    int64_t at_ns = max(reading_ns - clock->origin_ns, 0) * 65536 / (65536 + clock->gain);
    while (clock_read(clock, at_ns) < reading_ns) {
        at_ns++;
    }
    return at_ns;
}

unsigned world_take(struct world *world, unsigned *count, unsigned capacity)
{
    REQUIRE(world, *count + 1 < capacity, "the schedule does not end");
    return *count + 1 < capacity ? (*count)++ : *count;
}

static bool is_before(struct appointment a, struct appointment b)
{
    return (a.at_ns < b.at_ns) | ((a.at_ns == b.at_ns) & (a.event < b.event));
}

static void rise(struct world *world, unsigned at, struct appointment appointment)
{
    while (at > 0 && is_before(appointment, world->agenda[(at - 1) / 2])) {
        world->agenda[at] = world->agenda[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    world->agenda[at] = appointment;
}

static void book(struct world *world, struct appointment appointment)
{
    rise(world, world_take(world, &world->appointment_count, AGENDA_MAX), appointment);
}

static struct appointment next_appointment(struct world *world)
{
    struct appointment *agenda = world->agenda;
    const struct appointment next = agenda[0];
    const unsigned count = --world->appointment_count;
    unsigned hole = 0;
    for (unsigned child = 1; child < count; child = 2 * hole + 1) {
        child += is_before(agenda[child + 1], agenda[child]);
        agenda[hole] = agenda[child];
        hole = child;
    }
    rise(world, hole, agenda[count]);
    return next;
}

void world_schedule(struct world *world, int64_t at_ns, struct event event)
{
    const unsigned index = world_take(world, &world->event_count, EVENTS_MAX);
    world->events[index] = event;
    book(world, (struct appointment){max(at_ns, world->now_ns), index});
}

bool world_run(struct world *world, uint64_t seed, bool tracing)
{
    memset(world, 0, offsetof(struct world, corners));
    world->random = seed;
    world->random = draw(world);
    world->tracing = tracing;
    plan_draw(world);
    if (tracing) {
        trace_plan(world);
    }
    for (unsigned id = 0; id < world->plan.client_count; id++) {
        client_begin(world, &world->clients[id]);
    }
    faults_begin(world);

    while (world->appointment_count > 0 && !world->over) {
        struct appointment next = next_appointment(world);
        const struct event *event = &world->events[next.event];
        if (event->client != NULL && event->client->paused_until_ns > next.at_ns) {
            next.at_ns = event->client->paused_until_ns;
            book(world, next);
            continue;
        }
        world->now_ns = next.at_ns;
        world->steps++;
        event->happen(world, event);
    }
    if (!world->over) {
        invariants_end(world);
    }
    return world->fault[0] == '\0';
}
