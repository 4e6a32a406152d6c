/* scheduler.h: decides when work runs: at a time, or once the nodes have room for it.
 *
 * A round's validity runs from when it starts, so what the nodes cannot take yet must wait here and
 * not in their queues. Every command has a cost, and the window bounds the cost of those that a
 * quorum has yet to answer. It grows while replies come about as fast as on idle links, and shrinks
 * when they do not. */

#ifndef REDLOCK_ENGINE_SCHEDULER_H
#define REDLOCK_ENGINE_SCHEDULER_H

#include "engine/state.h"

/* A timer never fires inside the call that sets it. Setting one that is set moves it. */

/* Fires it at `at_ns`; NEVER clears it. */
void redlock__timer_set(struct engine *engine, struct timer *timer, int64_t at_ns, timer_fn *fire);

/* Fires it when this kind of work has its turn, after those of its kind that were queued before. */
void redlock__timer_queue(struct engine *engine, struct timer *timer, enum work work,
                          timer_fn *fire);

/* The same for either kind of renewal, in the order of `by_ns`. If it has had no turn by then, it
 * fires without one. */
void redlock__timer_queue_until(struct engine *engine, struct timer *timer, enum work work,
                                int64_t by_ns, timer_fn *fire);

void redlock__timer_clear(struct engine *engine, struct timer *timer);
bool redlock__timer_is_set(const struct engine *engine, const struct timer *timer);

/* Fires the next timer that is due, and the next work that has room. Says whether there was any. */
bool redlock__scheduler_run(struct engine *engine);

/* The time of the first timer of this kind, or NEVER if there is none. */
int64_t redlock__scheduler_first_ns(const struct engine *engine, enum work work);

/* When a timer of any kind is next due, or NEVER. */
int64_t redlock__scheduler_next_ns(const struct engine *engine);

/* A command of this cost has been sent. */
struct load redlock__scheduler_load(struct engine *engine, unsigned cost);

/* It is out of the window. Does nothing the second time. */
void redlock__scheduler_unload(struct engine *engine, struct load *load);

/* Before that: a quorum took `taken_ns` to answer it, and was allowed `limit_ns`. */
void redlock__scheduler_measure(struct engine *engine, const struct load *load, int64_t taken_ns,
                                int64_t limit_ns);

/* Sizes the window from the round trip of a handshake. */
void redlock__scheduler_seed(struct engine *engine);

#endif
