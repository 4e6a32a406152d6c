/* timer.h: things to do at a later step. */

#ifndef REDLOCK_ENGINE_TIMER_H
#define REDLOCK_ENGINE_TIMER_H

#include "base/heap.h"

struct engine;
struct timer;

typedef void timer_fn(struct engine *engine, struct timer *timer);

/* It starts zeroed. */
struct timer {
    struct heap_entry entry;
    timer_fn *fire;
};

/* Sets the timer, or moves it; NEVER clears it. One that is due already fires before the step
 * ends, but never inside this call. */
void redlock__timer_set(struct engine *engine, struct timer *timer, int64_t at_ns, timer_fn *fire);
void redlock__timer_clear(struct engine *engine, struct timer *timer);
bool redlock__timer_is_set(const struct engine *engine, const struct timer *timer);

/* Fires the earliest timer if it is due, and says whether it did. */
bool redlock__timers_fire(struct engine *engine);

/* When the earliest is due, or NEVER. */
int64_t redlock__timers_next_ns(const struct engine *engine);

#endif
