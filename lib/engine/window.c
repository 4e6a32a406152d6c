/* window.c: lets as much work start as the nodes can take, the most urgent first. */

#include "engine/window.h"

#include "engine/state.h"

/* Any node gets through the least in a few milliseconds, and a millisecond's worth in one. */
enum { WINDOW_MIN = 256, ROUNDS_PER_MILLISECOND = 8 };

/* How long rounds may queue at the nodes, on links whose own round trip is short. */
#define QUEUEING_NS (30 * MILLISECOND)

static size_t size_of(const struct window *window)
{
    return WINDOW_MIN + window->halves / 2;
}

bool redlock__window_is_queued(const struct engine *engine, const struct window_entry *entry)
{
    return redlock__heap_holds(&engine->window.waiting[entry->priority], &entry->order);
}

void redlock__window_withdraw(struct engine *engine, struct window_entry *entry)
{
    redlock__heap_remove(&engine->window.waiting[entry->priority], &entry->order);
}

static void queue_in_order(struct engine *engine, struct window_entry *entry,
                           enum priority priority, int64_t order, admit_fn *admit)
{
    redlock__window_withdraw(engine, entry);
    entry->priority = priority;
    entry->admit = admit;
    redlock__heap_set(&engine->window.waiting[priority], &entry->order, order);
}

void redlock__window_queue(struct engine *engine, struct window_entry *entry,
                           enum priority priority, admit_fn *admit)
{
    queue_in_order(engine, entry, priority, engine->window.arrivals++, admit);
}

void redlock__window_queue_renewal(struct engine *engine, struct window_entry *entry,
                                   int64_t deadline_ns, admit_fn *admit)
{
    queue_in_order(engine, entry, PRIORITY_RENEWAL, deadline_ns, admit);
}

int64_t redlock__window_renewal_deadline_ns(const struct engine *engine)
{
    const struct heap_entry *first = engine->window.waiting[PRIORITY_RENEWAL].earliest;
    return first != NULL ? first->at_ns : NEVER;
}

bool redlock__window_has_releases(const struct engine *engine)
{
    return engine->window.waiting[PRIORITY_RELEASE].earliest != NULL;
}

/* Without a quorum a request should fail, and say why. A renewal would only be tried again. */
static bool may_renew(const struct engine *engine)
{
    const struct list_version *previous = engine->nodes.previous;
    return redlock__nodes_are_reachable(engine, engine_rules(engine)) ||
           (previous != NULL && redlock__nodes_are_reachable(engine, &previous->rules));
}

static bool has_room(const struct engine *engine, enum priority priority)
{
    const struct window *window = &engine->window;
    const size_t size = priority == PRIORITY_WAITING ? size_of(window) / 2 : size_of(window);
    const bool renews = priority == PRIORITY_RENEWAL || priority == PRIORITY_REPAIR;
    return priority == PRIORITY_AT_ONCE ||
           (window->in_flight < size && (!renews || may_renew(engine)));
}

bool redlock__window_admit(struct engine *engine)
{
    for (enum priority priority = PRIORITY_AT_ONCE; priority < PRIORITIES; priority++) {
        struct heap_entry *first = engine->window.waiting[priority].earliest;
        if (first != NULL && has_room(engine, priority)) {
            struct window_entry *entry = CONTAINER_OF(first, struct window_entry, order);
            redlock__window_withdraw(engine, entry);
            entry->admit(engine, entry);
            return true;
        }
    }
    return false;
}

void redlock__window_enter(struct engine *engine, struct flight *flight)
{
    *flight = (struct flight){.counted = true, .unloaded = engine->window.in_flight < WINDOW_MIN};
    engine->window.in_flight++;
}

void redlock__window_leave(struct engine *engine, struct flight *flight)
{
    engine->window.in_flight -= flight->counted;
    flight->counted = false;
}

/* It doubles or halves in a round trip. At its least every round is unloaded, so a link that has
 * become slower is soon told from a queue. */
void redlock__window_measure(struct engine *engine, const struct flight *flight, int64_t taken_ns,
                             int64_t limit_ns)
{
    struct window *window = &engine->window;
    if (flight->unloaded && taken_ns < limit_ns) {
        window->unloaded_ns += (taken_ns - window->unloaded_ns) / 16;
    }
    const int64_t queueing_ns =
        min(max(QUEUEING_NS, window->unloaded_ns / 2), (limit_ns - window->unloaded_ns) / 2);
    if (taken_ns >= min(window->unloaded_ns + queueing_ns, limit_ns)) {
        window->halves -= window->halves > 0;
    } else if (window->in_flight > size_of(window) / 2) {
        window->halves += 2;
    }
}

void redlock__window_seed(struct engine *engine)
{
    struct window *window = &engine->window;
    const int64_t trip_ns =
        min(redlock__nodes_quorum_trip_ns(engine), engine_rules(engine)->timeout_ns / 2);
    window->unloaded_ns = trip_ns;
    window->halves =
        (size_t)max((int64_t)window->halves, trip_ns / MILLISECOND * ROUNDS_PER_MILLISECOND * 2);
}
