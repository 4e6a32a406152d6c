/* scheduler.c: decides when work runs: at a time, or once the nodes have room for it. */

#include "engine/scheduler.h"

#include "engine/nodes.h"

/* Any node gets through the least in a few milliseconds, and a millisecond's worth in one. */
enum { WINDOW_MIN = 256, COST_PER_MILLISECOND = 8 };

/* How long commands may queue at the nodes, on links whose own round trip is short. */
#define QUEUEING_NS (30 * MILLISECOND)

/* For this long after a blocked caller's turn, another is likely. Work that has time to spare then
 * keeps so little in flight that the caller hardly queues behind it. */
#define BLOCKED_LATELY_NS (20 * MILLISECOND)

/* Each kind of work may always have this much in flight. */
enum { SHARE_MIN = 32 };

/* Background work has this much less of the window, and of the turns, than any other kind. */
enum { BACKGROUND_SHARE = 4 };

/* ---- Timers ---- */

bool redlock__timer_is_set(const struct engine *engine, const struct timer *timer)
{
    return redlock__heap_holds(&engine->scheduler.heaps[timer->work], &timer->entry);
}

void redlock__timer_clear(struct engine *engine, struct timer *timer)
{
    redlock__heap_remove(&engine->scheduler.heaps[timer->work], &timer->entry);
}

void redlock__timer_queue_until(struct engine *engine, struct timer *timer, enum work work,
                                int64_t by_ns, timer_fn *fire)
{
    timer->fire = fire;
    if (work != timer->work || by_ns != timer->entry.at_ns ||
        !redlock__timer_is_set(engine, timer)) {
        redlock__timer_clear(engine, timer);
        timer->work = work;
        redlock__heap_set(&engine->scheduler.heaps[work], &timer->entry, by_ns);
    }
}

void redlock__timer_queue(struct engine *engine, struct timer *timer, enum work work,
                          timer_fn *fire)
{
    redlock__timer_queue_until(engine, timer, work, engine->scheduler.arrivals++, fire);
}

void redlock__timer_set(struct engine *engine, struct timer *timer, int64_t at_ns, timer_fn *fire)
{
    if (at_ns >= NEVER) {
        redlock__timer_clear(engine, timer);
    } else {
        redlock__timer_queue_until(engine, timer, WORK_TIMED, at_ns, fire);
    }
}

int64_t redlock__scheduler_first_ns(const struct engine *engine, enum work work)
{
    const struct heap_entry *first = engine->scheduler.heaps[work].earliest;
    return first != NULL ? first->at_ns : NEVER;
}

static enum work next_due(const struct engine *engine)
{
    enum work next = WORK_TIMED;
    for (enum work work = WORK_URGENT_RENEWAL; work <= WORK_RENEWAL; work++) {
        if (redlock__scheduler_first_ns(engine, work) < redlock__scheduler_first_ns(engine, next)) {
            next = work;
        }
    }
    return next;
}

int64_t redlock__scheduler_next_ns(const struct engine *engine)
{
    return redlock__scheduler_first_ns(engine, next_due(engine));
}

static void fire_first(struct engine *engine, enum work work)
{
    struct timer *timer = CONTAINER_OF(engine->scheduler.heaps[work].earliest, struct timer, entry);
    redlock__timer_clear(engine, timer);
    engine->scheduler.running = work;
    timer->fire(engine, timer);
    engine->scheduler.running = WORK_TIMED;
}

/* ---- Turns ---- */

static size_t window_of(const struct scheduler *scheduler)
{
    return WINDOW_MIN + scheduler->halves / 2;
}

/* Without a quorum a request should fail, and say why. A renewal would only be tried again. */
static bool may_renew(const struct engine *engine)
{
    const struct list_version *previous = engine->nodes.previous;
    return redlock__nodes_are_reachable(engine, engine_rules(engine)) ||
           (previous != NULL && redlock__nodes_are_reachable(engine, &previous->rules));
}

static bool has_room(const struct engine *engine, enum work work)
{
    const struct scheduler *scheduler = &engine->scheduler;
    const bool can_wait = work == WORK_RENEWAL || work == WORK_BACKGROUND;
    /* Blocked callers do not wait for room, and could keep the window full by themselves. */
    const bool is_full =
        scheduler->in_flight >= window_of(scheduler) && work != WORK_URGENT_RENEWAL;
    const size_t own_max =
        is_full || (can_wait && engine->now_ns < scheduler->blocked_ns + BLOCKED_LATELY_NS)
            ? SHARE_MIN
            : window_of(scheduler) / (work == WORK_BACKGROUND ? BACKGROUND_SHARE : 1);
    return scheduler->in_flight_of[work] < own_max && (work > WORK_RENEWAL || may_renew(engine));
}

/* Of the kinds that share the window, the one that has been served least goes next. Returns
 * WORK_TIMED for none. */
static enum work next_turn(const struct engine *engine)
{
    const struct scheduler *scheduler = &engine->scheduler;
    enum work next = WORK_TIMED;
    for (enum work work = WORK_BLOCKING; work < WORK_KINDS; work++) {
        if (scheduler->heaps[work].earliest == NULL ||
            (work != WORK_BLOCKING && !has_room(engine, work))) {
            continue;
        }
        if (work <= WORK_URGENT_RENEWAL) {
            return work;
        }
        next =
            next == WORK_TIMED || scheduler->served[work] < scheduler->served[next] ? work : next;
    }
    return next;
}

/* It does one of each, so that neither can starve the other. */
bool redlock__scheduler_run(struct engine *engine)
{
    struct scheduler *scheduler = &engine->scheduler;
    const enum work due = next_due(engine);
    const bool is_due = redlock__scheduler_first_ns(engine, due) <= engine->now_ns;
    if (is_due) {
        fire_first(engine, due);
    }
    const enum work work = next_turn(engine);
    if (work == WORK_BLOCKING) {
        scheduler->blocked_ns = engine->now_ns;
    } else if (work >= WORK_RENEWAL) {
        /* A kind that has been idle has saved up no turns. */
        scheduler->last_served = max(scheduler->last_served, scheduler->served[work]);
        scheduler->served[work] = scheduler->last_served + 1;
    }
    if (work != WORK_TIMED) {
        fire_first(engine, work);
    }
    return is_due || work != WORK_TIMED;
}

/* ---- The window ---- */

struct load redlock__scheduler_load(struct engine *engine, unsigned cost)
{
    struct scheduler *scheduler = &engine->scheduler;
    const struct load load = {cost, scheduler->running, scheduler->in_flight < WINDOW_MIN};
    scheduler->in_flight += cost;
    scheduler->in_flight_of[load.work] += cost;
    scheduler->served[load.work] +=
        (int64_t)cost * (load.work == WORK_BACKGROUND ? BACKGROUND_SHARE : 1);
    return load;
}

void redlock__scheduler_unload(struct engine *engine, struct load *load)
{
    engine->scheduler.in_flight -= load->cost;
    engine->scheduler.in_flight_of[load->work] -= load->cost;
    load->cost = 0;
}

/* It doubles or halves in a round trip. At its least every command is sent on idle links, so a link
 * that has become slower is soon told from a queue. */
void redlock__scheduler_measure(struct engine *engine, const struct load *load, int64_t taken_ns,
                                int64_t limit_ns)
{
    struct scheduler *scheduler = &engine->scheduler;
    if (load->was_idle && taken_ns < limit_ns) {
        scheduler->idle_trip_ns += (taken_ns - scheduler->idle_trip_ns) / 16;
    }
    const int64_t queueing_ns = min(max(QUEUEING_NS, scheduler->idle_trip_ns / 2),
                                    (limit_ns - scheduler->idle_trip_ns) / 2);
    if (taken_ns >= min(scheduler->idle_trip_ns + queueing_ns, limit_ns)) {
        scheduler->halves -= (size_t)min((int64_t)scheduler->halves, load->cost);
    } else if (scheduler->in_flight > window_of(scheduler) / 2) {
        scheduler->halves += (size_t)2 * load->cost;
    }
}

void redlock__scheduler_seed(struct engine *engine)
{
    struct scheduler *scheduler = &engine->scheduler;
    const int64_t trip_ns =
        min(redlock__nodes_quorum_trip_ns(engine), engine_rules(engine)->timeout_ns / 2);
    scheduler->idle_trip_ns = trip_ns;
    scheduler->halves =
        (size_t)max((int64_t)scheduler->halves, trip_ns / MILLISECOND * COST_PER_MILLISECOND * 2);
}
