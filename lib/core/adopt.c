/* adopt.c: takes up a lease from what the nodes say is left of it. It never refills, which would
 * bring back a lock that was released or broken. Nor does it count a young node, to which a
 * snapshot may have brought one back. */

#include "core/judges.h"

/* When the nodes agree this closely, waiting for the rest cannot gain more. */
enum { CLOSE_ENOUGH_MS = 50 };

/* A quorum has the key. The nodes yet to answer can only add to what is left of it. */
static void take_up(struct round *round, nodeset votes, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    const int64_t left_ms =
        min(redlock__rules_quorum_reaches(rules, votes, round->number), DURATION_MAX_MS);
    const int64_t valid_until_ns =
        redlock__rules_valid_until(rules, round->start_ns, left_ms * MILLISECOND);
    const bool alive = now_ns + MILLISECOND <= valid_until_ns;
    bool may_gain = !alive;
    nodeset lasting = 0;
    NODES_EACH (node, votes) {
        may_gain = may_gain || round->number[node] - left_ms > CLOSE_ENOUGH_MS;
        lasting |= round->number[node] >= left_ms ? nodeset_of(node) : 0;
    }
    /* Waiting for more must not use up what there is. */
    round->again_at_ns = alive ? round->start_ns + left_ms * MILLISECOND / 2 : NEVER;
    if (round->pending != 0 && may_gain && now_ns < min(round->deadline_ns, round->again_at_ns)) {
        return;
    }
    redlock__lease_grant(round->lease, round->start_ns, valid_until_ns, now_ns);
    redlock__lease_keep(round->lease, rules, lasting);
    decide(round, redlock__lease_check(round->lease, now_ns) ? REDLOCK_OK : REDLOCK_LOST);
}

void redlock__adopt_judge(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    const nodeset votes = round->yes & round->old;
    if (is_quorum(rules, votes)) {
        take_up(round, votes, now_ns);
    } else if (is_veto(rules, round->no)) {
        round->lease->state = LEASE_TAKEN;
        decide(round, REDLOCK_LOST);
    } else if (!is_quorum(rules, votes | round->pending) &&
               !is_veto(rules, round->no | round->pending)) {
        decide(round, REDLOCK_NO_QUORUM);
    }
}
