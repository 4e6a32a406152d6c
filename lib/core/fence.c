/* fence.c: gives a won acquire a token above that of every earlier grant.
 *
 * The token stands once a quorum has shown a counter equal to it while holding our key. The
 * next holder's quorum shares a node with that one, and there it can set its key, and with it
 * advance the counter, only after ours is gone.
 *
 * As a rule that takes no second round: the acquire proposes a token, and a node takes that as its
 * counter if it is larger than the one that it has. */

#include "core/guard.h"
#include "core/tally.h"

static uint64_t largest_counter(const struct tally *tally)
{
    int64_t largest = 1;
    NODES_EACH (node, tally->yes) {
        largest = max(largest, tally->number[node]);
    }
    return (uint64_t)largest;
}

static struct command raise_token(struct tally *tally, int64_t now_ns)
{
    /* A counter that an earlier raise has shown may be another holder's token. */
    tally->token = largest_counter(tally) + (tally->token != 0);
    tally->second_pending = tally->rules->all;
    tally->confirmed = 0;
    tally->again_at_ns = now_ns + (tally->deadline_ns - now_ns) / 2;
    return command_for(tally, VERB_RAISE, tally->rules->all);
}

struct command redlock__fence_begin(struct tally *tally, int64_t now_ns)
{
    nodeset takers = 0;
    NODES_EACH (node, tally->yes & tally->old) {
        takers |= (uint64_t)tally->number[node] == tally->lease->fence ? nodeset_of(node) : 0;
    }
    if (is_quorum(tally->rules, takers)) {
        tally->token = tally->lease->fence;
        return redlock__acquire_win(tally, now_ns);
    }
    tally->deadline_ns = now_ns + redlock__guard_round_ns(tally->rules, tally->ttl_ns);
    return raise_token(tally, now_ns);
}

void redlock__fence_take(struct tally *tally, unsigned node, const struct result *result)
{
    const nodeset it = nodeset_of(node);
    if ((uint64_t)result->command->number != tally->token) {
        return;
    }
    tally->second_pending &= ~it;
    if (result->answer != ANSWER_YES) {
        tally->failed |= tally->yes & it;
        tally->yes &= ~it;
        return;
    }
    tally->yes |= it;
    tally->no &= ~it;
    tally->failed &= ~it;
    tally->number[node] = result->numbers[0];
    if ((uint64_t)result->numbers[0] == tally->token) {
        tally->confirmed |= it;
    }
}

struct command redlock__fence_judge(struct tally *tally, int64_t now_ns)
{
    if (is_quorum(tally->rules, tally->confirmed)) {
        return redlock__acquire_win(tally, now_ns);
    }
    if (now_ns >= tally->deadline_ns ||
        !is_quorum(tally->rules, tally->yes | tally->second_pending)) {
        const nodeset unconfirmed = tally->yes & ~tally->confirmed & ~tally->second_pending;
        tally->failed |= unconfirmed;
        tally->yes &= ~unconfirmed;
        decide(tally, REDLOCK_NO_QUORUM);
        return redlock__acquire_undo(tally);
    }
    const bool stuck = !is_quorum(tally->rules, tally->confirmed | tally->second_pending);
    const bool slow = now_ns >= tally->again_at_ns;
    /* Nodes that granted after the quorum have larger counters, and cannot confirm. When one
     * of the quorum drops out we need them, and so a token that they can. */
    if ((stuck || slow) && largest_counter(tally) > tally->token) {
        return raise_token(tally, now_ns);
    }
    if (slow) {
        tally->again_at_ns = now_ns + (tally->deadline_ns - now_ns) / 2 + MILLISECOND;
    }
    return NO_COMMAND;
}
