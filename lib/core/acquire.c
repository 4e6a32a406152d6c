/* acquire.c: the Redlock algorithm. What the replies to SET NX PX decide. */

#include "core/guard.h"
#include "core/judges.h"

static struct order set_on(const struct round *round, nodeset nodes)
{
    const bool fenced = round->kind == ROUND_FENCED_ACQUIRE;
    return order_for(round, fenced ? VERB_FENCED_SET : VERB_SET, nodes);
}

struct order redlock__acquire_begin(const struct round *round)
{
    return set_on(round, round->rules->all);
}

/* Until then a quorum that may not outvote a key waits to hear whether any node has one. */
static int64_t hearing_ends_ns(const struct round *round)
{
    return round->start_ns + (round->deadline_ns - round->start_ns) / 2;
}

bool redlock__acquire_has_won(const struct round *round, int64_t now_ns)
{
    const nodeset votes = round->yes & round->old;
    if (round->undone || !is_quorum(round->rules, votes)) {
        return false;
    }
    nodeset outvoting = 0;
    NODES_EACH (node, votes) {
        outvoting |=
            redlock__guard_may_outvote(round->rules, node, round->start_ns) ? nodeset_of(node) : 0;
    }
    const bool has_heard_all = round->pending == 0 || now_ns >= hearing_ends_ns(round);
    return is_quorum(round->rules, outvoting) || (has_heard_all && round->no == 0);
}

/* We have a quorum that may not outvote a key, and a minority says "held". That is a holder whom
 * the quorum forgot, or a rival who lost the race and is about to undo. Time tells which. */
static struct order ask_again(struct round *round, int64_t now_ns)
{
    const nodeset opposed = round->no & ~round->second_pending;
    if (opposed == 0) {
        round->again_at_ns = hearing_ends_ns(round);
        return NO_ORDER;
    }
    if (now_ns < round->again_at_ns) {
        const int64_t pause_ns = max((now_ns - round->start_ns) / 2, MILLISECOND / 2);
        round->again_at_ns =
            min(min(round->again_at_ns, now_ns + pause_ns), hearing_ends_ns(round));
        return NO_ORDER;
    }
    round->again_at_ns = hearing_ends_ns(round);
    round->second_sent |= opposed;
    round->second_pending |= opposed;
    return set_on(round, opposed);
}

struct order redlock__acquire_undo(struct round *round)
{
    const nodeset nodes = round->undone ? 0 : round->rules->all;
    round->undone = true;
    round->again_at_ns = NEVER;
    return order_for(round, VERB_UNDO, nodes);
}

struct order redlock__acquire_win(struct round *round, int64_t now_ns)
{
    if (now_ns + MILLISECOND > round->valid_until_ns) {
        round->too_slow = true;
        decide(round, REDLOCK_NO_QUORUM);
        return redlock__acquire_undo(round);
    }
    redlock__lease_grant(round->lease, round->start_ns, round->valid_until_ns, now_ns);
    round->lease->fence = round->token;
    decide(round, REDLOCK_OK);
    return NO_ORDER;
}

/* The attempt has failed. The status may still depend on nodes that have not answered. */
static void name_the_failure(struct round *round)
{
    const struct rules *rules = round->rules;
    const nodeset answered = round->yes | round->no;
    const nodeset voters = answered & round->old;
    /* Then the lock may be busy; or the message should say how young each node is. */
    const bool may_answer = round->pending != 0 && is_quorum(rules, answered | round->pending);
    const bool may_be_denied = round->denied != 0 && !is_veto(rules, round->denied) &&
                               is_veto(rules, round->denied | round->pending);
    if (round->no != 0 && is_quorum(rules, voters)) {
        decide(round, REDLOCK_BUSY);
    } else if (!may_answer && !may_be_denied) {
        decide(round, REDLOCK_NO_QUORUM);
    }
}

struct order redlock__acquire_judge(struct round *round, int64_t now_ns)
{
    const nodeset votes = round->yes & round->old;
    if (!round->undone && is_quorum(round->rules, votes)) {
        if (now_ns < hearing_ends_ns(round)) {
            return ask_again(round, now_ns);
        }
    } else if (!round->undone && is_quorum(round->rules, votes | round->pending)) {
        round->again_at_ns = NEVER;
        return NO_ORDER;
    }
    name_the_failure(round);
    return redlock__acquire_undo(round);
}
