/* lease.c: until when a lock is ours, and when to renew it. */

#include "core/lease.h"

#define GRID_NS (10 * MILLISECOND)

void redlock__lease_grant(struct lease *lease, int64_t start_ns, int64_t valid_until_ns,
                          int64_t now_ns)
{
    lease->state = LEASE_HELD;
    lease->hold_until_ns = lease->max_hold_ns > 0 ? now_ns + lease->max_hold_ns : NEVER;
    lease->valid_until_ns = LONG_AGO;
    redlock__lease_extend(lease, start_ns, valid_until_ns);
}

void redlock__lease_extend(struct lease *lease, int64_t start_ns, int64_t valid_until_ns)
{
    lease->valid_until_ns = min(max(lease->valid_until_ns, valid_until_ns), lease->hold_until_ns);
    /* An adopted lock, or one extended by hand, can have less left than a whole ttl. */
    const int64_t span_ns = min(lease->ttl_ns, lease->valid_until_ns - start_ns);
    const bool capped = lease->valid_until_ns == lease->hold_until_ns;
    /* A little early, on a grid, so that renewals that fall close together can share a script. */
    const int64_t due_ns = start_ns + span_ns / 3;
    lease->renew_at_ns = capped ? NEVER : due_ns - (span_ns >= SECOND ? due_ns % GRID_NS : 0);
}

void redlock__lease_retry(struct lease *lease, const struct rules *rules, int64_t now_ns,
                          uint64_t random)
{
    const int64_t mean_ns = max(min(rules->retry_delay_ns, lease->ttl_ns / 20), MILLISECOND);
    lease->renew_at_ns = now_ns + jittered(mean_ns, random);
}

int64_t redlock__lease_ends_at(const struct lease *lease)
{
    return lease->valid_until_ns - MILLISECOND + 1;
}

bool redlock__lease_check(struct lease *lease, int64_t now_ns)
{
    if (lease->state == LEASE_HELD && now_ns >= redlock__lease_ends_at(lease)) {
        lease->state = LEASE_EXPIRED;
    }
    return lease->state == LEASE_HELD;
}

bool redlock__lease_finish(struct lease *lease, int64_t now_ns)
{
    if (redlock__lease_check(lease, now_ns)) {
        lease->state = LEASE_FINISHED;
    }
    return lease->state == LEASE_FINISHED;
}
