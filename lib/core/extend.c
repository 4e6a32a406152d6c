/* extend.c: prolongs a lease, and puts its key back on nodes that lack it. */

#include "core/guard.h"
#include "core/judges.h"

struct order redlock__extend_begin(struct round *round)
{
    if (!redlock__lease_check(round->lease, round->start_ns)) {
        decide(round, REDLOCK_LOST);
        return NO_ORDER;
    }
    round->deadline_ns = min(round->deadline_ns, redlock__lease_ends_at(round->lease));
    return order_for(round, ACTION_EXTEND, round->pending);
}

void redlock__extend_take_second(struct round *round, const struct reply *reply)
{
    round->second_pending &= ~nodeset_of(reply->node);
    if (reply->answer == ANSWER_YES) {
        round->confirmed |= nodeset_of(reply->node);
    }
}

/* A young node may have granted a rival and forgotten it. Our key there would be a second
 * vote from that node, so it goes there only once the round has won without it. The same goes
 * for a node that is joining the list. */
static struct order refill(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    const bool won = round->decided && round->status == REDLOCK_OK;
    const nodeset nodes =
        round->no & ~round->second_sent & (won ? round->no : round->old & rules->all);
    if (nodes == 0 || (round->yes & rules->all) == 0 || now_ns >= round->valid_until_ns) {
        return NO_ORDER;
    }
    round->second_sent |= nodes;
    round->second_pending |= nodes;

    struct order order = order_for(round, ACTION_REFILL, nodes);
    /* A short extension must not leave a key that dies before the lease does. */
    const int64_t left_ns = round->lease->valid_until_ns - now_ns;
    if (round->lease->valid_until_ns > round->valid_until_ns) {
        order.ttl_ns = max(order.ttl_ns, left_ns + redlock__rules_drift_ns(rules, left_ns));
    }
    order.send_by_ns = min(now_ns + rules->timeout_ns, round->lease->valid_until_ns);
    /* Judged again on sending, since the node may restart between its reply and the refill. */
    order.started_by_ns = redlock__guard_old_by(rules, round->ttl_ns, round->start_ns);
    if (won) {
        order.started_by_ns =
            redlock__guard_storable_by(rules, round->ttl_ns, round->valid_until_ns, false);
    }
    return order;
}

static bool can_still_win(const struct round *round, int64_t now_ns)
{
    const nodeset refillable = round->no & round->old & ~round->second_sent;
    return now_ns < round->deadline_ns &&
           ((round->yes | round->pending) & round->rules->all) != 0 &&
           is_quorum(round->rules, round->yes | round->confirmed | round->pending |
                                       round->second_pending | refillable);
}

struct order redlock__extend_judge(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    struct lease *lease = round->lease;
    /* Refilled nodes count too, or a broken lock would come back whenever a reply was slow. */
    if (redlock__lease_check(lease, now_ns) && is_veto(rules, round->no)) {
        lease->state = LEASE_TAKEN;
    }
    if (lease->state != LEASE_HELD) {
        decide(round, REDLOCK_LOST);
        return NO_ORDER;
    }
    if (!round->decided) {
        if (is_quorum(rules, round->yes | round->confirmed)) {
            redlock__lease_extend(lease, round->start_ns, round->valid_until_ns);
            decide(round, REDLOCK_OK);
        } else if (!can_still_win(round, now_ns) && !is_veto(rules, round->no | round->pending)) {
            const bool enough = is_quorum(rules, round->yes | (round->no & ~round->second_sent));
            round->shortfall = enough && round->yes != 0 ? SHORT_OF_AGE : SHORT_OF_NODES;
            decide(round, REDLOCK_NO_QUORUM);
        }
    }
    return refill(round, now_ns);
}
