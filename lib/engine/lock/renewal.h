/* renewal.h: keeps a granted hold: renews it, repairs its key, moves it to a new node list, and
 * notices its end. */

#ifndef REDLOCK_ENGINE_LOCK_RENEWAL_H
#define REDLOCK_ENGINE_LOCK_RENEWAL_H

#include "engine/lock/round.h"

/* Acts on the state of the lease: sets the hold's timer, or queues a renewal. */
void redlock__renewal_review(struct engine *engine, struct hold *hold);

/* Starts an extension, by hand or as a renewal. Returns as redlock__round_start does. */
struct round *redlock__renewal_extend(struct engine *engine, struct hold *hold, int64_t ttl_ns,
                                      struct round_listener *listener);

/* For the plan of an acquire or an adoption: a node that turns out to lack the granted key is
 * repaired. */
round_fn redlock__renewal_observe_grant;

/* Renews early every hold that is not known to have its key on all of these nodes. */
void redlock__renewal_repair(struct engine *engine, nodeset nodes);

/* The node has lost data: every hold puts its key back. */
void redlock__renewal_reclaim(struct engine *engine, unsigned node);

void redlock__renewal_nodes_changed(struct engine *engine);

#endif
