/* lease.h: until when a lock is ours, which nodes have its key, and when to renew it. */

#ifndef REDLOCK_CORE_LEASE_H
#define REDLOCK_CORE_LEASE_H

#include "core/rules.h"

/* A lease only ever moves down this list. */
enum lease_state {
    LEASE_WANTED,
    LEASE_HELD,
    LEASE_FINISHED, /* released, or left to expire, while it was valid */
    LEASE_EXPIRED,  /* its validity ran out */
    LEASE_TAKEN,    /* too many nodes said that the key is not ours */
    LEASE_BROKEN,   /* a node said that someone has broken it */
};

/* Zero it, then set ttl_ns and max_hold_ns. */
struct lease {
    enum lease_state state;
    nodeset kept;    /* have the key until valid_until_ns, and have lost no data since */
    nodeset doubted; /* have lost data, and have yet to be reclaimed */
    int64_t ttl_ns;  /* of the acquire, and of every renewal */
    int64_t valid_until_ns;
    int64_t known_ns;      /* a quorum had the key at this moment */
    int64_t reclaim_by_ns; /* it ends then, too; NEVER while `kept` is a quorum */
    union {
        int64_t max_hold_ns;   /* before the grant; 0 for no cap */
        int64_t hold_until_ns; /* after it */
    };
    int64_t renew_at_ns;
    uint64_t fence; /* before the grant, the token to propose; or 0 */
};

/* The round that began at `start_ns` has won keys that live until `valid_until_ns`. If that is
 * later than before, no node is `kept` until the round has said which are. */
void redlock__lease_grant(struct lease *lease, int64_t start_ns, int64_t valid_until_ns,
                          int64_t now_ns);
void redlock__lease_extend(struct lease *lease, int64_t start_ns, int64_t ttl_ns,
                           int64_t valid_until_ns);

/* Until when no rival can have been granted the lock, whatever the nodes have lost. */
int64_t redlock__lease_protected_until(const struct lease *lease, const struct rules *rules);

/* Does a yes that the node gives now count towards keeping the lease? */
bool redlock__lease_counts(const struct lease *lease, const struct rules *rules, unsigned node,
                           int64_t now_ns);

/* These nodes have given such a yes, for all of the validity. */
void redlock__lease_keep(struct lease *lease, const struct rules *rules, nodeset nodes);

/* The node has lost data. It must not have been confirmed since. */
void redlock__lease_doubt(struct lease *lease, const struct rules *rules, unsigned node);

/* A renewal has failed, and the lease still stands. */
void redlock__lease_retry(struct lease *lease, const struct rules *rules, int64_t now_ns,
                          uint64_t random);

static inline int64_t lease_certain_until(const struct lease *lease)
{
    return min(lease->valid_until_ns, lease->reclaim_by_ns);
}

/* The first moment with less than a millisecond left, which callers see as 0. */
static inline int64_t lease_ends_at(const struct lease *lease)
{
    return lease_certain_until(lease) - MILLISECOND + 1;
}

/* Expires the lease if its time has come, and says whether it is held. */
bool redlock__lease_check(struct lease *lease, int64_t now_ns);

/* Ends a lease that is held. Returns false if it had been lost. */
bool redlock__lease_finish(struct lease *lease, int64_t now_ns);

#endif
