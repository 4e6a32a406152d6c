/* lease.h: until when a lock is ours, and when to renew it. */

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
};

/* Zero it, then set ttl_ns and max_hold_ns. */
struct lease {
    enum lease_state state;
    int64_t ttl_ns;      /* of the acquire, and of every renewal */
    int64_t max_hold_ns; /* 0 for no cap */
    int64_t valid_until_ns;
    int64_t hold_until_ns;
    int64_t renew_at_ns;
    uint64_t fence;
};

/* The round that began at `start_ns` has won keys that live until `valid_until_ns`. */
void redlock__lease_grant(struct lease *lease, int64_t start_ns, int64_t valid_until_ns,
                          int64_t now_ns);
void redlock__lease_extend(struct lease *lease, int64_t start_ns, int64_t valid_until_ns);

/* A renewal has failed, and the lease still stands. */
void redlock__lease_retry(struct lease *lease, const struct rules *rules, int64_t now_ns,
                          uint64_t random);

/* The first moment with less than a millisecond left, which callers see as 0. */
int64_t redlock__lease_ends_at(const struct lease *lease);

/* Expires the lease if its time has come, and says whether it is held. */
bool redlock__lease_check(struct lease *lease, int64_t now_ns);

/* Ends a lease that is held. Returns false if it had been lost. */
bool redlock__lease_finish(struct lease *lease, int64_t now_ns);

#endif
