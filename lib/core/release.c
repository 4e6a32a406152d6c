/* release.c: ends a lease, and says whether it was ours to the end. */

#include "core/judges.h"

struct order redlock__release_begin(struct round *round)
{
    if (!redlock__lease_finish(round->lease, round->start_ns)) {
        decide(round, REDLOCK_LOST);
    }
    round->valid_until_ns = redlock__lease_protected_until(round->lease, round->rules);
    return order_for(round, VERB_RELEASE, round->rules->all);
}

void redlock__release_judge(struct round *round)
{
    const struct rules *rules = round->rules;
    const nodeset answered = round->yes | round->no;
    /* The lock was ours to the end if the nodes lost it too lately for a rival to have come. */
    const bool is_protected = round->start_ns < round->valid_until_ns;
    const nodeset opposed = round->no & ~(is_protected ? round->excused : 0);
    if (is_veto(rules, opposed)) {
        round->lease->state = LEASE_TAKEN;
        decide(round, REDLOCK_LOST);
    } else if (is_veto(rules, opposed | round->pending)) {
        return;
    } else if (is_quorum(rules, answered)) {
        decide(round, REDLOCK_OK);
    } else if (!is_quorum(rules, answered | round->pending)) {
        decide(round, REDLOCK_NO_QUORUM);
    }
}
