/* timer.c: things to do at a later step. */

#include "engine/timer.h"

#include "engine/state.h"

bool redlock__timer_is_set(const struct engine *engine, const struct timer *timer)
{
    return redlock__heap_holds(&engine->timers, &timer->entry);
}

void redlock__timer_clear(struct engine *engine, struct timer *timer)
{
    redlock__heap_remove(&engine->timers, &timer->entry);
}

void redlock__timer_set(struct engine *engine, struct timer *timer, int64_t at_ns, timer_fn *fire)
{
    timer->fire = fire;
    if (at_ns >= NEVER) {
        redlock__timer_clear(engine, timer);
    } else if (at_ns != timer->entry.at_ns || !redlock__timer_is_set(engine, timer)) {
        redlock__heap_set(&engine->timers, &timer->entry, at_ns);
    }
}

int64_t redlock__timers_next_ns(const struct engine *engine)
{
    return engine->timers.earliest != NULL ? engine->timers.earliest->at_ns : NEVER;
}

bool redlock__timers_fire(struct engine *engine)
{
    if (redlock__timers_next_ns(engine) > engine->now_ns) {
        return false;
    }
    struct timer *timer = CONTAINER_OF(engine->timers.earliest, struct timer, entry);
    redlock__timer_clear(engine, timer);
    timer->fire(engine, timer);
    return true;
}
