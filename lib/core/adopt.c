/* adopt.c: takes up a lease from what the nodes say is left of it. It never refills, which would
 * bring back a lock that was released or broken. Nor does it count a young node, to which a
 * snapshot may have brought one back. A long lease outlasts that youth, so as for an acquire, only
 * nodes that have kept their data for a day outvote someone else's key. */

#include "core/guard.h"
#include "core/tally.h"

/* When the nodes agree this closely, waiting for the rest cannot gain more. */
enum { CLOSE_ENOUGH_MS = 50 };

/* A quorum has the key. The nodes yet to answer can only add to what is left of it. */
static void take_up(struct tally *tally, nodeset votes, int64_t now_ns)
{
    const struct rules *rules = tally->rules;
    const int64_t left_ms =
        min(redlock__rules_quorum_reaches(rules, votes, tally->number), DURATION_MAX_MS);
    const int64_t valid_until_ns =
        redlock__rules_valid_until(rules, tally->start_ns, left_ms * MILLISECOND);
    const bool alive = now_ns + MILLISECOND <= valid_until_ns;
    bool may_gain = !alive;
    nodeset lasting = 0;
    NODES_EACH (node, votes) {
        may_gain = may_gain || tally->number[node] - left_ms > CLOSE_ENOUGH_MS;
        lasting |= tally->number[node] >= left_ms ? nodeset_of(node) : 0;
    }
    /* Waiting for more must not use up what there is. */
    tally->again_at_ns =
        alive ? min(tally->start_ns + left_ms * MILLISECOND / 2, hearing_ends_ns(tally)) : NEVER;
    if (tally->pending != 0 && may_gain && now_ns < tally->again_at_ns) {
        return;
    }
    redlock__lease_grant(tally->lease, tally->start_ns, valid_until_ns, now_ns);
    redlock__lease_keep(tally->lease, rules, lasting);
    decide(tally, redlock__lease_check(tally->lease, now_ns) ? REDLOCK_OK : REDLOCK_LOST);
}

nodeset redlock__adopt_rivals(const struct tally *tally)
{
    nodeset rivals = 0;
    NODES_EACH (node, tally->no) {
        rivals |= tally->number[node] == KEY_TAKEN ? nodeset_of(node) : 0;
    }
    return rivals;
}

struct command redlock__adopt_judge(struct tally *tally, int64_t now_ns)
{
    const struct rules *rules = tally->rules;
    const nodeset votes = tally->yes & tally->old;
    const nodeset rivals = redlock__adopt_rivals(tally);
    const bool outvotes = is_quorum(rules, redlock__guard_outvoting(rules, votes, tally->start_ns));
    if (!outvotes && is_quorum(rules, votes) && (tally->pending | rivals) != 0 &&
        now_ns < hearing_ends_ns(tally)) {
        return command_for(tally, VERB_TIME_LEFT,
                           redlock__acquire_ask_again(tally, rivals, now_ns));
    }
    tally->again_at_ns = NEVER; /* a loss of data may have taken a quorum away again */
    const bool has_won = outvotes || (is_quorum(rules, votes) && rivals == 0);
    tally->too_slow = has_won && now_ns >= tally->deadline_ns; /* a rival's key may be unread */
    if (has_won && !tally->too_slow) {
        take_up(tally, votes, now_ns);
    } else if (is_veto(rules, tally->no)) {
        tally->lease->state = LEASE_TAKEN;
        decide(tally, REDLOCK_LOST);
    } else if (is_quorum(rules, votes) || (!is_quorum(rules, votes | tally->pending) &&
                                           !is_veto(rules, tally->no | tally->pending))) {
        decide(tally, REDLOCK_NO_QUORUM);
    }
    return NO_COMMAND;
}
