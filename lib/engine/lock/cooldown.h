/* cooldown.h: finds out whether a name's cooldown is running, and acts on that. */

#ifndef REDLOCK_ENGINE_LOCK_COOLDOWN_H
#define REDLOCK_ENGINE_LOCK_COOLDOWN_H

#include "engine/lock/hold.h"
#include "engine/request.h"

/* The first two end with REDLOCK_BUSY if any node has a cooldown that none calls withdrawn. */
enum cooldown_aim {
    COOLDOWN_START,  /* under a lock that has just been won: REDLOCK_OK once a quorum has ours */
    COOLDOWN_WATCH,  /* while waiting for the lock: reads again and again */
    COOLDOWN_CLEAR,  /* withdraws that of the target's value, or with no value any */
    COOLDOWN_SPREAD, /* copies one that half of the nodes have; else REDLOCK_BUSY */
};

struct cooldown;

/* The receiver takes `failure` over, and frees the cooldown. */
typedef void cooldown_fn(struct engine *engine, struct request *request, redlock_status status,
                         struct report *failure);

struct cooldown_plan {
    enum cooldown_aim aim;
    const struct target *target;
    struct hold *hold; /* for COOLDOWN_START; it withdraws the cooldown if it goes unclaimed */
    int64_t cooldown_ms;
    cooldown_fn *done;
    struct request *request;
};

/* `done` never runs inside this call. Returns NULL when out of memory. */
struct cooldown *redlock__cooldown_start(struct engine *engine, const struct cooldown_plan *plan);

/* Ignores NULL. */
void redlock__cooldown_free(struct engine *engine, struct cooldown *cooldown);

/* The request to clear or spread one name's cooldown. */
struct cooldown_request {
    struct request request;
    struct cooldown_plan plan;
    struct cooldown *cooldown;
};

/* The target must last until it has completed. */
void redlock__cooldown_request_init(struct cooldown_request *request, enum cooldown_aim aim,
                                    const struct target *target);

#endif
