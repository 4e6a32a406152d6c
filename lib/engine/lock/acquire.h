/* acquire.h: the request for a lock of any kind: re-enter it, or make attempts and wait between
 * them, and then see to its cooldown. */

#ifndef REDLOCK_ENGINE_LOCK_ACQUIRE_H
#define REDLOCK_ENGINE_LOCK_ACQUIRE_H

#include "engine/lock/attempt.h"
#include "engine/lock/slots.h"
#include "engine/request.h"
#include "engine/wait/waiting.h"

struct acquire {
    struct request request;
    struct hold *hold; /* the result: with REDLOCK_OK, a handle on it, which must be claimed */

    struct parameters parameters;
    int64_t wait_ns;
    int64_t young_until_ns; /* it waits for young nodes no longer */
    struct timer deadline;
    struct waiter waiter;
    struct attempt attempt;
    struct cooldown *cooldown;
    bool is_waiting; /* for the counters: a grant that goes unclaimed stops a second time */
    bool is_held_up; /* its last attempt failed for another reason than a holder */
};

/* The parameters' keys must last until it has completed and been claimed. `wait_ns` may be NEVER.
 */
void redlock__acquire_init(struct acquire *acquire, const struct parameters *parameters,
                           int64_t wait_ns);

/* A grant counts only from when its caller takes it, which may be long after it was won. If the
 * caller has been cancelled since, or the lease has ended, this releases it and makes the request a
 * failure. The request then completes again, once the release is written. */
void redlock__acquire_claim(struct engine *engine, struct acquire *acquire, bool cancelled);

/* The request for a handle on a lock that is held with a known value. */
struct adopt {
    struct request request;
    struct hold *hold; /* the result: with REDLOCK_OK, a handle on it */

    struct parameters parameters;
    struct slot_finder slots;
    struct round_listener listener;
};

/* The parameters' strings must last until it has completed. */
void redlock__adopt_init(struct adopt *adopt, const struct parameters *parameters);

#endif
