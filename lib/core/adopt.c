/* adopt.c: takes up a lease from what the nodes say is left of it. It never refills, which
 * would bring back a lock that was released or broken. */

#include "core/judges.h"

/* When the nodes agree this closely, waiting for the rest cannot gain more. */
#define CLOSE_ENOUGH_NS (50 * MILLISECOND)

/* The most time that `count` nodes all have left. */
static int64_t shared_by_ms(const struct round *round, unsigned count)
{
    int64_t best_ms = 0;
    NODES_EACH (candidate, round->yes) {
        unsigned as_long = 0;
        NODES_EACH (node, round->yes) {
            as_long += round->number[node] >= round->number[candidate];
        }
        if (as_long >= count) {
            best_ms = max(best_ms, round->number[candidate]);
        }
    }
    return min(best_ms, DURATION_MAX_MS);
}

/* A quorum has the key. The nodes yet to answer can only add to what is left of it. */
static void take_up(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    const int64_t left_ns = shared_by_ms(round, rules->quorum) * MILLISECOND;
    const int64_t longest_ns = shared_by_ms(round, 1) * MILLISECOND;
    const int64_t valid_until_ns = redlock__rules_valid_until(rules, round->start_ns, left_ns);
    const bool alive = now_ns + MILLISECOND <= valid_until_ns;

    /* The restart guard relies on no round lasting over half its ttl, which is at least this. */
    const int64_t limit_ns = round->start_ns + redlock__rules_round_ns(rules, longest_ns);
    if (alive && now_ns >= limit_ns && limit_ns < round->deadline_ns) {
        round->shortfall = SHORT_OF_TIME;
        decide(round, REDLOCK_NO_QUORUM);
        return;
    }
    round->deadline_ns = min(round->deadline_ns, limit_ns);

    /* Waiting for more must not use up what there is. */
    round->again_at_ns = alive ? round->start_ns + left_ns / 2 : NEVER;
    const bool may_gain = !alive || longest_ns - left_ns > CLOSE_ENOUGH_NS;
    if (round->pending != 0 && may_gain && now_ns < min(round->deadline_ns, round->again_at_ns)) {
        return;
    }
    redlock__lease_grant(round->lease, round->start_ns, valid_until_ns, now_ns);
    decide(round, redlock__lease_check(round->lease, now_ns) ? REDLOCK_OK : REDLOCK_LOST);
}

void redlock__adopt_judge(struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    if (is_quorum(rules, round->yes)) {
        take_up(round, now_ns);
    } else if (is_veto(rules, round->no)) {
        round->lease->state = LEASE_TAKEN;
        decide(round, REDLOCK_LOST);
    } else if (!is_quorum(rules, round->yes | round->pending) &&
               !is_veto(rules, round->no | round->pending)) {
        decide(round, REDLOCK_NO_QUORUM);
    }
}
