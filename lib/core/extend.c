/* extend.c: prolongs a lease, and puts its key back on nodes that lack it.
 *
 * Nobody is granted a lock on nodes that have lost data, so those are the holder's to reclaim. A
 * node that has lost nothing and lacks the key is another matter: the lock may have been released,
 * so a majority of them ends the lease. */

#include "core/guard.h"
#include "core/judges.h"

/* However short the extension, a key must last as long as the lease does. */
static struct order prolong(const struct round *round, enum verb verb, nodeset nodes,
                            int64_t now_ns)
{
    struct order order = order_for(round, verb, nodes);
    const int64_t left_ns = round->keys_last_ns - now_ns;
    order.ttl_ns = max(order.ttl_ns, left_ns + redlock__rules_drift_ns(round->rules, left_ns));
    return order;
}

struct order redlock__extend_begin(struct round *round)
{
    if (!redlock__lease_check(round->lease, round->start_ns)) {
        decide(round, REDLOCK_LOST);
        return NO_ORDER;
    }
    round->deadline_ns = min(round->deadline_ns, lease_ends_at(round->lease));
    round->keys_last_ns = max(round->keys_last_ns, round->lease->valid_until_ns);
    return prolong(round, VERB_EXTEND, round->pending, round->start_ns);
}

/* The nodes that lack the key, and may be given it before the round has won without them. */
static nodeset refillable(const struct round *round, int64_t now_ns)
{
    nodeset nodes = round->no & ~round->second_sent & round->rules->all;
    const nodeset lacking = nodes;
    NODES_EACH (node, lacking) {
        nodes &= redlock__guard_has_stepped(round->rules, node, now_ns) ? ~nodeset_of(node) : nodes;
    }
    return nodes;
}

static struct order refill(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    const bool won = round->decided && round->status == REDLOCK_OK;
    const bool is_confirmed = ((round->yes | round->confirmed) & rules->all) != 0;
    const nodeset nodes =
        won ? round->no & ~round->second_sent
            : refillable(round, now_ns) & (is_confirmed ? rules->all : round->excused);
    if (nodes == 0 || now_ns >= round->keys_last_ns) {
        return NO_ORDER;
    }
    round->second_sent |= nodes;
    round->second_pending |= nodes;
    struct order order = prolong(round, VERB_REFILL, nodes, now_ns);
    order.send_by_ns = min(now_ns + rules->timeout_ns, lease_ends_at(round->lease));
    return order;
}

static bool can_still_win(const struct round *round, int64_t now_ns)
{
    const nodeset hopeful = round->counted | round->pending | round->second_pending;
    const nodeset lacking = refillable(round, now_ns);
    return now_ns < round->deadline_ns &&
           ((hopeful | round->yes | (lacking & round->excused)) & round->rules->all) != 0 &&
           is_quorum(round->rules, hopeful | lacking);
}

struct order redlock__extend_judge(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    struct lease *lease = round->lease;
    /* Refilled nodes count too, or a released lock would come back whenever a reply was slow. */
    const nodeset opposed = round->no & ~round->excused;
    if (redlock__lease_check(lease, now_ns) && is_veto(rules, opposed)) {
        lease->state = LEASE_TAKEN;
    }
    if (lease->state != LEASE_HELD) {
        decide(round, REDLOCK_LOST);
        return NO_ORDER;
    }
    if (!round->decided && is_quorum(rules, round->counted)) {
        redlock__lease_extend(lease, round->start_ns, round->ttl_ns, round->valid_until_ns);
        decide(round, REDLOCK_OK);
    } else if (!can_still_win(round, now_ns) && !is_veto(rules, opposed | round->pending)) {
        decide(round, REDLOCK_NO_QUORUM);
    }
    return refill(round, now_ns);
}
