/* waiting.h: the acquires of one client that want the same lock stand in a line. Only the first of
 * them contends, and it tries when core/retry.h says so. */

#ifndef REDLOCK_ENGINE_WAIT_WAITING_H
#define REDLOCK_ENGINE_WAIT_WAITING_H

#include "base/list.h"
#include "core/keys.h"
#include "engine/scheduler.h"

/* What its place in the queue means for an attempt. */
enum standing {
    STANDING_NONE,    /* it is out of turn */
    STANDING_HEAD,    /* a reader passes the bar of a writer, who is behind it */
    STANDING_PASSING, /* it wants any slot, and leaves slot 0 to one ahead that can use no other */
};

enum waiter_state {
    WAITER_NEW,       /* it has made no attempt */
    WAITER_TRYING,    /* it is making one */
    WAITER_FOLLOWING, /* it is making one because another's grant showed that there is room */
    WAITER_REFUSED,   /* it has made one, and waits for the next */
    WAITER_NO_QUORUM, /* the same, but it goes to the back of the line before the next */
};

struct waiter;

/* Tells the waiter to make an attempt, whose end it reports by failing or leaving. */
typedef void invite_fn(struct engine *engine, struct waiter *waiter, enum work work,
                       enum standing standing);

/* Embedded in an acquire. Zero it, and set the first two fields. */
struct waiter {
    invite_fn *invite;
    uint64_t reentry;

    enum waiter_state state;
    struct line *line; /* NULL while it is not waiting */
    struct list link;
    struct wanted_key *wanted_keys; /* one for each name, if it has a `reentry` */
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
 * could win too, and they are invited inside this call, with the winner's standing. */
void redlock__waiting_leave(struct engine *engine, struct waiter *waiter);
void redlock__waiting_win(struct engine *engine, struct waiter *waiter, size_t spare,
                          enum standing standing);

/* This client now holds the target under a re-entry id. Those who wait for any of its names under
 * that id are invited inside this call, unless they are making an attempt. */
void redlock__waiting_note_held(struct engine *engine, const struct target *target,
                                uint64_t reentry);

/* This client has sent a release; a node has said that someone waits. */
void redlock__waiting_note_released(struct engine *engine, const struct target *target);
void redlock__waiting_note_wanted(struct engine *engine, const struct target *target);

/* The queues' node may be another: every waiter that is in one checks in now. */
void redlock__waiting_nodes_changed(struct engine *engine);

/* Once no waiter is left. */
void redlock__waiting_close(struct engine *engine);

#endif
