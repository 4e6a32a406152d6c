/* split.c: tells a lock that is held from a vote that was split between contenders. */

#include "core/split.h"

enum { DOUBLINGS_MAX = 5 };

static int64_t found_on(const struct round *round, unsigned node)
{
    return nodeset_has(round->undo_answered, node) ? round->number[node] : 0;
}

static bool has_one_value_on_a_quorum(const struct round *round)
{
    NODES_EACH (first, round->undo_answered) {
        nodeset same = 0;
        NODES_EACH (node, round->undo_answered) {
            same |= round->number[node] == round->number[first] ? nodeset_of(node) : 0;
        }
        if (round->number[first] != 0 && is_quorum(round->rules, same)) {
            return true;
        }
    }
    return false;
}

/* A contender's value is new in each round. One that is still there is a holder's, or a dead
 * client's; on its own, on one node, it proves nothing. */
static bool lasting_values_deny_a_quorum(const struct split *split, const struct round *round)
{
    nodeset lasting = 0;
    NODES_EACH (node, round->undo_answered) {
        const int64_t found = round->number[node];
        lasting |= found != 0 && found == split->found[node] ? nodeset_of(node) : 0;
    }
    const nodeset young = (round->yes | round->no) & ~round->old;
    return lasting != 0 && (is_veto(round->rules, lasting | round->failed | young) ||
                            is_quorum(round->rules, round->yes & round->old));
}

bool redlock__split_is_held(const struct split *split, const struct round *round)
{
    /* Whoever has the keys was granted something, and does not give up for our sake. */
    const bool granted_nothing = (round->yes | round->pending) == 0;
    /* We had a quorum that may not outvote a key, and that key stayed each time that we asked. */
    const bool outlasted =
        is_quorum(round->rules, round->yes & round->old) && round->second_sent != 0;
    return granted_nothing || outlasted || has_one_value_on_a_quorum(round) ||
           lasting_values_deny_a_quorum(split, round);
}

bool redlock__split_is_guarded(const struct round *round)
{
    const nodeset young = round->yes & ~round->old;
    return is_quorum(round->rules, round->yes & round->old) ||
           (is_quorum(round->rules, round->yes | round->pending) &&
            is_veto(round->rules, round->no | round->failed | young));
}

bool redlock__split_has_heard_all(const struct round *round)
{
    return (round->no & ~round->undo_answered) == 0;
}

/* A contender wins if it starts half a round trip before the others. */
int64_t redlock__split_pause_ns(const struct split *split, const struct round *round,
                                uint64_t random)
{
    const int64_t trip_ns = max(round->answered_ns - round->start_ns, MILLISECOND / 2);
    const int64_t spread_ns =
        min(min(4 * trip_ns, round->rules->timeout_ns) << min(split->losses, DOUBLINGS_MAX),
            round->rules->timeout_ns);
    return trip_ns + (int64_t)(random % (uint64_t)spread_ns);
}

void redlock__split_remember(struct split *split, const struct round *round)
{
    split->losses++;
    NODES_EACH (node, round->rules->all) {
        split->found[node] = found_on(round, node);
    }
}
