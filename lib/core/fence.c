/* fence.c: gives a won acquire a token above that of every earlier grant.
 *
 * The token stands once a quorum has shown a counter equal to it while holding our key. The
 * next holder's quorum shares a node with that one, and there it can set its key, and with it
 * advance the counter, only after ours is gone. */

#include "core/judges.h"

static uint64_t largest_counter(const struct round *round)
{
    int64_t largest = 1;
    NODES_EACH (node, round->yes) {
        largest = max(largest, round->number[node]);
    }
    return (uint64_t)largest;
}

static struct order raise_token(struct round *round, int64_t now_ns)
{
    round->token = largest_counter(round);
    round->second_pending = round->rules->all;
    round->confirmed = 0;
    round->again_at_ns = now_ns + (round->deadline_ns - now_ns) / 2;
    return order_for(round, VERB_RAISE, round->rules->all);
}

struct order redlock__fence_begin(struct round *round, int64_t now_ns)
{
    round->deadline_ns = now_ns + redlock__rules_round_ns(round->rules, round->ttl_ns);
    return raise_token(round, now_ns);
}

void redlock__fence_take(struct round *round, const struct reply *reply)
{
    const nodeset node = nodeset_of(reply->node);
    if (reply->token != round->token) {
        return;
    }
    round->second_pending &= ~node;
    if (reply->answer != ANSWER_YES) {
        round->failed |= round->yes & node;
        round->yes &= ~node;
        return;
    }
    round->yes |= node;
    round->no &= ~node;
    round->failed &= ~node;
    round->number[reply->node] = reply->number;
    if ((uint64_t)reply->number == round->token) {
        round->confirmed |= node;
    }
}

struct order redlock__fence_judge(struct round *round, int64_t now_ns)
{
    if (is_quorum(round->rules, round->confirmed)) {
        return redlock__acquire_win(round, now_ns);
    }
    if (now_ns >= round->deadline_ns ||
        !is_quorum(round->rules, round->yes | round->second_pending)) {
        const nodeset unconfirmed = round->yes & ~round->confirmed & ~round->second_pending;
        round->failed |= unconfirmed;
        round->yes &= ~unconfirmed;
        decide(round, REDLOCK_NO_QUORUM);
        return redlock__acquire_undo(round);
    }
    const bool stuck = !is_quorum(round->rules, round->confirmed | round->second_pending);
    const bool slow = now_ns >= round->again_at_ns;
    /* Nodes that granted after the quorum have larger counters, and cannot confirm. When one
     * of the quorum drops out we need them, and so a token that they can. */
    if ((stuck || slow) && largest_counter(round) > round->token) {
        return raise_token(round, now_ns);
    }
    if (slow) {
        round->again_at_ns = now_ns + (round->deadline_ns - now_ns) / 2 + MILLISECOND;
    }
    return NO_ORDER;
}
