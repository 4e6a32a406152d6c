/* acquire.c: the Redlock algorithm. What the replies to SET NX PX decide. */

#include "core/guard.h"
#include "core/judges.h"

static struct order set_on(const struct round *round, nodeset nodes)
{
    const bool fenced = round->kind == ROUND_FENCED_ACQUIRE;
    struct order order = order_for(round, fenced ? ACTION_FENCED_SET : ACTION_SET, nodes);
    order.started_by_ns =
        redlock__guard_storable_by(round->rules, round->ttl_ns, round->valid_until_ns, true);
    return order;
}

struct order redlock__acquire_begin(const struct round *round)
{
    return set_on(round, round->rules->all);
}

/* Would these grants win, if no other node had anything against it? */
static bool would_win(const struct round *round, nodeset granted)
{
    const struct rules *rules = round->rules;
    return is_quorum(rules, granted & round->old) ||
           (rules->guard == GUARD_AUTO &&
            redlock__guard_is_fresh_start(rules, granted, round->started_ns));
}

bool redlock__acquire_has_won(const struct round *round)
{
    /* Young nodes count only when no node can be keeping a lock that they forgot. */
    const bool unopposed = (round->pending | round->no) == 0;
    return !round->undone && (is_quorum(round->rules, round->yes & round->old) ||
                              (unopposed && would_win(round, round->yes)));
}

static bool can_still_win(const struct round *round, int64_t now_ns)
{
    const struct rules *rules = round->rules;
    if (now_ns >= round->deadline_ns || !is_quorum(rules, round->yes | round->pending)) {
        return false;
    }
    if (rules->guard != GUARD_AUTO) {
        return is_quorum(rules, (round->yes & round->old) | round->pending);
    }
    return round->pending != 0 || would_win(round, round->yes | round->no);
}

/* We have a majority of young nodes, and a minority says "held". That is a holder whom the
 * young ones forgot, or a rival who lost the race and is about to undo. Time tells which. */
static struct order ask_again(struct round *round, int64_t now_ns)
{
    const nodeset opposed = round->no & ~round->second_pending;
    if (round->rules->guard != GUARD_AUTO || !is_quorum(round->rules, round->yes) || opposed == 0) {
        round->again_at_ns = NEVER;
        return NO_ORDER;
    }
    if (round->again_at_ns == NEVER) {
        round->again_at_ns = now_ns + max((now_ns - round->start_ns) / 2, MILLISECOND / 2);
    }
    if (now_ns < round->again_at_ns) {
        return NO_ORDER;
    }
    round->again_at_ns = NEVER;
    round->second_pending |= opposed;
    return set_on(round, opposed);
}

void redlock__acquire_take_second(struct round *round, const struct reply *reply)
{
    if (!nodeset_has(round->second_pending, reply->node)) {
        return;
    }
    /* A node that fails now stays opposed: it has said "held", and has not taken that back. */
    round->second_pending &= ~nodeset_of(reply->node);
    if (reply->answer == ANSWER_YES) {
        redlock__tally_record(round, reply);
    }
}

struct order redlock__acquire_undo(struct round *round)
{
    const nodeset nodes = round->undone ? 0 : round->rules->all;
    round->undone = true;
    round->again_at_ns = NEVER;
    return order_for(round, ACTION_UNDO, nodes);
}

struct order redlock__acquire_win(struct round *round, int64_t now_ns)
{
    if (now_ns + MILLISECOND > round->valid_until_ns) {
        round->shortfall = SHORT_OF_TIME;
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
    const bool may_be_busy = round->pending != 0 && is_quorum(rules, answered | round->pending);
    const bool may_be_denied = round->denied != 0 && !is_veto(rules, round->denied) &&
                               is_veto(rules, round->denied | round->pending);
    if (round->no != 0 && is_quorum(rules, answered)) {
        decide(round, REDLOCK_BUSY);
    } else if (!may_be_busy && !may_be_denied) {
        round->shortfall = is_quorum(rules, round->yes) ? SHORT_OF_AGE : SHORT_OF_NODES;
        decide(round, REDLOCK_NO_QUORUM);
    }
}

struct order redlock__acquire_judge(struct round *round, int64_t now_ns)
{
    if (!round->undone && can_still_win(round, now_ns)) {
        return ask_again(round, now_ns);
    }
    name_the_failure(round);
    return redlock__acquire_undo(round);
}
