/* cooldown.h: under a lock that has just been won, finds out whether a cooldown is running, and
 * starts one if not. */

#ifndef REDLOCK_ENGINE_LOCK_COOLDOWN_H
#define REDLOCK_ENGINE_LOCK_COOLDOWN_H

#include "engine/lock/hold.h"

struct cooldown;
struct acquire;

/* REDLOCK_OK once a quorum has the new record, or REDLOCK_BUSY if any node has an old one. The
 * receiver takes `failure` over, and frees the cooldown. */
typedef void cooldown_fn(struct engine *engine, struct acquire *acquire, redlock_status status,
                         struct report *failure);

/* From when the record is sent it is hold->record, to be undone if the grant goes unclaimed. `done`
 * never runs inside this call. Returns NULL when out of memory. */
struct cooldown *redlock__cooldown_start(struct engine *engine, struct hold *hold,
                                         int64_t cooldown_ms, cooldown_fn *done,
                                         struct acquire *acquire);

/* Ignores NULL. */
void redlock__cooldown_free(struct engine *engine, struct cooldown *cooldown);

#endif
