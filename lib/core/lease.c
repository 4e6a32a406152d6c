/* lease.c: until when a lock is ours, which nodes have its key, and when to renew it. */

#include "core/lease.h"

#include "core/guard.h"

#define GRID_NS (10 * MILLISECOND)

void redlock__lease_grant(struct lease *lease, int64_t start_ns, int64_t valid_until_ns,
                          int64_t now_ns)
{
    lease->state = LEASE_HELD;
    lease->hold_until_ns = lease->max_hold_ns > 0 ? now_ns + lease->max_hold_ns : NEVER;
    lease->valid_until_ns = LONG_AGO;
    lease->known_ns = start_ns;
    lease->reclaim_by_ns = NEVER;
    redlock__lease_extend(lease, start_ns, lease->ttl_ns, valid_until_ns);
}

void redlock__lease_extend(struct lease *lease, int64_t start_ns, int64_t ttl_ns,
                           int64_t valid_until_ns)
{
    if (min(valid_until_ns, lease->hold_until_ns) > lease->valid_until_ns) {
        lease->valid_until_ns = min(valid_until_ns, lease->hold_until_ns);
        lease->kept = 0;
    }
    lease->known_ns = max(lease->known_ns, start_ns);
    /* An adopted lock can have less left than a whole ttl. */
    const int64_t span_ns = min(lease->ttl_ns, lease->valid_until_ns - start_ns);
    /* A little early, on a grid, so that renewals that fall close together can share a script. */
    const int64_t due_ns = start_ns + span_ns / 3;
    if (lease->valid_until_ns == lease->hold_until_ns) {
        lease->renew_at_ns = NEVER;
    } else if (ttl_ns >= lease->ttl_ns) { /* a shorter extension is no renewal */
        lease->renew_at_ns = due_ns - (span_ns >= SECOND ? due_ns % GRID_NS : 0);
    }
}

/* ---- Nodes that lose data ---- */

/* A node whose record has not changed still has our key. */
static int64_t last_known_ns(const struct lease *lease, const struct rules *rules)
{
    int64_t confirmed_ns[NODES_MAX];
    NODES_EACH (node, lease->kept) {
        confirmed_ns[node] = rules->ages->of[node].confirmed_ns;
    }
    return max(lease->known_ns, redlock__rules_quorum_reaches(rules, lease->kept, confirmed_ns));
}

int64_t redlock__lease_protected_until(const struct lease *lease, const struct rules *rules)
{
    return redlock__guard_protects_until(rules, last_known_ns(lease, rules));
}

bool redlock__lease_counts(const struct lease *lease, const struct rules *rules, unsigned node,
                           int64_t now_ns)
{
    /* On any other node, a rival with a short lease may have come and gone by now. */
    const bool has_had_no_rival = nodeset_has(lease->kept, node) ||
                                  now_ns < redlock__guard_protects_until(rules, lease->known_ns) ||
                                  now_ns < redlock__lease_protected_until(lease, rules);
    return has_had_no_rival && redlock__guard_rivals_are_over(rules, node, lease->valid_until_ns);
}

void redlock__lease_keep(struct lease *lease, const struct rules *rules, nodeset nodes)
{
    lease->kept |= nodes;
    lease->doubted &= ~nodes;
    lease->reclaim_by_ns = is_quorum(rules, lease->kept) ? NEVER : lease->reclaim_by_ns;
}

void redlock__lease_doubt(struct lease *lease, const struct rules *rules, unsigned node)
{
    lease->known_ns = last_known_ns(lease, rules);
    lease->kept &= ~nodeset_of(node);
    lease->doubted |= nodeset_of(node) & (rules->all | rules->joining);
    if (!is_quorum(rules, lease->kept)) {
        lease->reclaim_by_ns = redlock__guard_protects_until(rules, lease->known_ns);
    }
}

/* ---- Time ---- */

void redlock__lease_retry(struct lease *lease, const struct rules *rules, int64_t now_ns,
                          uint64_t random)
{
    /* An adopted lock that is not renewed has no ttl. */
    const int64_t span_ns = max(lease->ttl_ns, lease->valid_until_ns - now_ns);
    const int64_t mean_ns = max(min(rules->retry_delay_ns, span_ns / 20), MILLISECOND);
    lease->renew_at_ns = now_ns + jittered(mean_ns, random);
}

bool redlock__lease_check(struct lease *lease, int64_t now_ns)
{
    if (lease->state == LEASE_HELD && now_ns >= lease_ends_at(lease)) {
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
