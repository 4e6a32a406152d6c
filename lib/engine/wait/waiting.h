/* waiting.h: the acquires of one client that wait for one lock. Only the first of them contends,
 * and it tries when core/retry.h says so. */

#ifndef REDLOCK_ENGINE_WAIT_WAITING_H
#define REDLOCK_ENGINE_WAIT_WAITING_H

#include "base/list.h"
#include "core/keys.h"
#include "engine/scheduler.h"

struct waiter;

/* Tells the waiter to make an attempt, whose end it reports by failing or leaving. */
typedef void invite_fn(struct engine *engine, struct waiter *waiter, enum work work,
                       bool passes_bar);

/* Embedded in an acquire. Zero it, and set the first two fields. */
struct waiter {
    invite_fn *invite;
    uint64_t reentry;

    struct wait_queue *queue;
    struct list link;
    bool attempting;
    bool is_follower; /* it was invited in the wake of another's grant */
    bool passes_bar;
    bool must_step_back;
    bool has_tried;
};

/* Returns false when out of memory. Nobody is invited inside this call. */
bool redlock__waiting_join(struct engine *engine, struct waiter *waiter,
                           const struct target *target);

/* The waiter makes an attempt out of turn, and is not invited meanwhile. */
void redlock__waiting_interrupt(struct engine *engine, struct waiter *waiter);

/* Its attempt has ended with REDLOCK_BUSY or REDLOCK_NO_QUORUM, and it waits on. It tries again
 * by `retry_by_ns` at the latest. */
void redlock__waiting_failed(struct engine *engine, struct waiter *waiter, redlock_status status,
                             int64_t retry_by_ns);

/* Both do nothing to one that is not waiting. The second is for one that has won: `spare` more
 * could win too, and they and those that can re-enter its hold are invited inside this call. */
void redlock__waiting_leave(struct engine *engine, struct waiter *waiter);
void redlock__waiting_win(struct engine *engine, struct waiter *waiter, size_t spare);

/* This client has sent a release; a node has said that someone waits. */
void redlock__waiting_note_released(struct engine *engine, const struct target *target);
void redlock__waiting_note_wanted(struct engine *engine, const struct target *target);

/* The queues' node may be another: every waiter that is in one checks in now. */
void redlock__waiting_nodes_changed(struct engine *engine);

/* Once no waiter is left. */
void redlock__waiting_close(struct engine *engine);

#endif
