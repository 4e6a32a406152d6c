/* queue.h: a client's entry in the queues that all clients share, one queue for each name. */

#ifndef REDLOCK_ENGINE_WAIT_QUEUE_H
#define REDLOCK_ENGINE_WAIT_QUEUE_H

#include "core/retry.h"
#include "engine/channel.h"
#include "engine/scheduler.h"

struct queue_entry;

/* `target`, `retry` and `timer` must outlive the entry. What the queues say is passed to `retry`,
 * and `timer` is then set to fire `changed` at once. Returns NULL when out of memory. */
struct queue_entry *redlock__queue_entry_new(struct engine *engine, const struct target *target,
                                             struct retry *retry, struct timer *timer,
                                             timer_fn *changed);

/* The next four ignore NULL. */

void redlock__queue_entry_free(struct engine *engine, struct queue_entry *entry);

/* An attempt is about to outdate the answers that are on their way. */
void redlock__queue_disregard(struct engine *engine, struct queue_entry *entry);

/* It stays subscribed, for the next waiter. A winner passes how many slots it saw `spare`, and as
 * many waiters are called; anyone else passes 0. */
void redlock__queue_leave(struct engine *engine, struct queue_entry *entry, size_t spare);

bool redlock__queue_is_subscribed(const struct queue_entry *entry);

/* Joins the queues, or stays in them. */
void redlock__queue_check_in(struct engine *engine, struct queue_entry *entry);

#endif
