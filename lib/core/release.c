/* release.c: ends a lease, and says whether it was ours to the end. */

#include "core/tally.h"

struct command redlock__release_begin(struct tally *tally)
{
    if (!redlock__lease_finish(tally->lease, tally->start_ns)) {
        decide(tally, REDLOCK_LOST);
    }
    tally->valid_until_ns = redlock__lease_protected_until(tally->lease, tally->rules);
    return command_for(tally, VERB_RELEASE, tally->rules->all);
}

void redlock__release_judge(struct tally *tally)
{
    const struct rules *rules = tally->rules;
    const nodeset answered = tally->yes | tally->no;
    /* The lock was ours to the end if the nodes lost it too lately for a rival to have come. */
    const bool is_protected = tally->start_ns < tally->valid_until_ns;
    const nodeset opposed = tally->no & ~(is_protected ? tally->excused : 0);
    if (is_veto(rules, opposed)) {
        tally->lease->state = LEASE_TAKEN;
        decide(tally, REDLOCK_LOST);
    } else if (is_veto(rules, opposed | tally->pending)) {
        return;
    } else if (is_quorum(rules, answered)) {
        decide(tally, REDLOCK_OK);
    } else if (!is_quorum(rules, answered | tally->pending)) {
        decide(tally, REDLOCK_NO_QUORUM);
    }
}
