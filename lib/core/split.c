/* split.c: tells a lock that is held from a vote that was split between contenders. */

#include "core/split.h"

enum { DOUBLINGS_MAX = 5 };

static int64_t found_on(const struct tally *tally, unsigned node)
{
    return nodeset_has(tally->undo_answered, node) ? tally->number[node] : 0;
}

static bool has_one_value_on_a_quorum(const struct tally *tally)
{
    NODES_EACH (first, tally->undo_answered) {
        nodeset same = 0;
        NODES_EACH (node, tally->undo_answered) {
            same |= tally->number[node] == tally->number[first] ? nodeset_of(node) : 0;
        }
        if (tally->number[first] != 0 && is_quorum(tally->rules, same)) {
            return true;
        }
    }
    return false;
}

/* A contender's value is new in each round. One that is still there is a holder's, or a dead
 * client's; on its own, on one node, it proves nothing. */
static bool lasting_values_deny_a_quorum(const struct split *split, const struct tally *tally)
{
    nodeset lasting = 0;
    NODES_EACH (node, tally->undo_answered) {
        const int64_t found = tally->number[node];
        lasting |= found != 0 && found == split->found[node] ? nodeset_of(node) : 0;
    }
    const nodeset young = (tally->yes | tally->no) & ~tally->old;
    return lasting != 0 && (is_veto(tally->rules, lasting | tally->failed | young) ||
                            is_quorum(tally->rules, tally->yes & tally->old));
}

bool redlock__split_is_held(const struct split *split, const struct tally *tally)
{
    /* Whoever has the keys was granted something, and does not give up for our sake. */
    const bool granted_nothing = (tally->yes | tally->pending) == 0;
    /* We had a quorum that may not outvote a key, and that key stayed each time that we asked. */
    const bool outlasted =
        is_quorum(tally->rules, tally->yes & tally->old) && tally->second_sent != 0;
    return granted_nothing || outlasted || has_one_value_on_a_quorum(tally) ||
           lasting_values_deny_a_quorum(split, tally);
}

bool redlock__split_is_guarded(const struct tally *tally)
{
    const nodeset young = tally->yes & ~tally->old;
    return is_quorum(tally->rules, tally->yes & tally->old) ||
           (is_quorum(tally->rules, tally->yes | tally->pending) &&
            is_veto(tally->rules, tally->no | tally->failed | young));
}

bool redlock__split_has_heard_all(const struct tally *tally)
{
    return (tally->no & ~tally->undo_answered) == 0;
}

/* A contender wins if it starts half a round trip before the others. */
int64_t redlock__split_pause_ns(const struct split *split, const struct tally *tally,
                                uint64_t random)
{
    const int64_t trip_ns = max(tally->answered_ns - tally->start_ns, MILLISECOND / 2);
    const int64_t spread_ns =
        min(min(4 * trip_ns, tally->rules->timeout_ns) << min(split->losses, DOUBLINGS_MAX),
            tally->rules->timeout_ns);
    return trip_ns + (int64_t)(random % (uint64_t)spread_ns);
}

void redlock__split_remember(struct split *split, const struct tally *tally)
{
    split->losses++;
    NODES_EACH (node, tally->rules->all) {
        split->found[node] = found_on(tally, node);
    }
}
