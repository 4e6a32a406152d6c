/* release.c: ends a lease, and says whether it was ours to the end. */

#include "core/judges.h"

struct order redlock__release_begin(struct round *round)
{
    if (!redlock__lease_finish(round->lease, round->start_ns)) {
        decide(round, REDLOCK_LOST);
    }
    return order_for(round, ACTION_RELEASE, round->rules->all);
}

void redlock__release_judge(struct round *round)
{
    const struct rules *rules = round->rules;
    const nodeset answered = round->yes | round->no;
    if (is_veto(rules, round->no)) {
        round->lease->state = LEASE_TAKEN;
        decide(round, REDLOCK_LOST);
    } else if (is_veto(rules, round->no | round->pending)) {
        return;
    } else if (is_quorum(rules, answered)) {
        decide(round, REDLOCK_OK);
    } else if (!is_quorum(rules, answered | round->pending)) {
        decide(round, REDLOCK_NO_QUORUM);
    }
}
