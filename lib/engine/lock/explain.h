/* explain.h: puts a failed vote into words: the lock, the cause, and each node's part in it.
 * The functions that return a report return NULL when out of memory. */

#ifndef REDLOCK_ENGINE_LOCK_EXPLAIN_H
#define REDLOCK_ENGINE_LOCK_EXPLAIN_H

#include "engine/lock/round.h"

/* NULL for a vote that won, or that failed for no reason of the nodes'. */
struct report *redlock__explain_round(const struct engine *engine, const struct round *round);

/* For an attempt that was not made, because too few nodes are old enough for its ttl. */
struct report *redlock__explain_youth(const struct engine *engine, const struct target *target,
                                      int64_t ttl_ns);

#endif
