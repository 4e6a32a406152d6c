/* acquire.c: the Redlock algorithm. What the replies to SET NX PX decide. */

#include "core/guard.h"
#include "core/tally.h"

static struct command set_on(const struct tally *tally, nodeset nodes)
{
    const bool fenced = tally->kind == ROUND_FENCED_ACQUIRE;
    struct command command = command_for(tally, fenced ? VERB_FENCED_SET : VERB_SET, nodes);
    command.number = (int64_t)tally->lease->fence;
    return command;
}

struct command redlock__acquire_begin(const struct tally *tally)
{
    return set_on(tally, tally->rules->all);
}

bool redlock__acquire_has_won(const struct tally *tally, int64_t now_ns)
{
    const nodeset votes = tally->yes & tally->old;
    /* A quorum is still undecided at the deadline only if we were paused. The votes may have been
     * lost since, and what the other nodes said is no longer read. */
    if (tally->undone || !is_quorum(tally->rules, votes) || now_ns >= tally->deadline_ns) {
        return false;
    }
    const nodeset outvoting = redlock__guard_outvoting(tally->rules, votes, tally->start_ns);
    const bool has_heard_all = tally->pending == 0 || now_ns >= hearing_ends_ns(tally);
    return is_quorum(tally->rules, outvoting) || (has_heard_all && tally->no == 0);
}

nodeset redlock__acquire_ask_again(struct tally *tally, nodeset held, int64_t now_ns)
{
    const nodeset opposed = held & ~tally->second_pending;
    if (opposed == 0) {
        tally->again_at_ns = hearing_ends_ns(tally);
        return 0;
    }
    if (now_ns < tally->again_at_ns) {
        const int64_t pause_ns = max((now_ns - tally->start_ns) / 2, MILLISECOND / 2);
        tally->again_at_ns =
            min(min(tally->again_at_ns, now_ns + pause_ns), hearing_ends_ns(tally));
        return 0;
    }
    tally->again_at_ns = hearing_ends_ns(tally);
    tally->second_sent |= opposed;
    tally->second_pending |= opposed;
    return opposed;
}

struct command redlock__acquire_undo(struct tally *tally)
{
    const nodeset nodes = tally->undone ? 0 : tally->rules->all;
    tally->undone = true;
    tally->again_at_ns = NEVER;
    return command_for(tally, VERB_UNDO, nodes);
}

struct command redlock__acquire_win(struct tally *tally, int64_t now_ns)
{
    if (now_ns + MILLISECOND > tally->valid_until_ns) {
        tally->too_slow = true;
        decide(tally, REDLOCK_NO_QUORUM);
        return redlock__acquire_undo(tally);
    }
    redlock__lease_grant(tally->lease, tally->start_ns, tally->valid_until_ns, now_ns);
    tally->lease->fence = tally->token;
    decide(tally, REDLOCK_OK);
    return NO_COMMAND;
}

/* The attempt has failed. The status may still depend on nodes that have not answered. */
static void name_the_failure(struct tally *tally)
{
    const struct rules *rules = tally->rules;
    const nodeset answered = tally->yes | tally->no;
    const nodeset voters = answered & tally->old;
    /* Then the lock may be busy; or the message should say how young each node is. */
    const bool may_answer = tally->pending != 0 && is_quorum(rules, answered | tally->pending);
    const bool may_be_denied = tally->denied != 0 && !is_veto(rules, tally->denied) &&
                               is_veto(rules, tally->denied | tally->pending);
    if (tally->no != 0 && is_quorum(rules, voters)) {
        decide(tally, REDLOCK_BUSY);
    } else if (!may_answer && !may_be_denied) {
        decide(tally, REDLOCK_NO_QUORUM);
    }
}

struct command redlock__acquire_judge(struct tally *tally, int64_t now_ns)
{
    const nodeset votes = tally->yes & tally->old;
    if (!tally->undone && is_quorum(tally->rules, votes)) {
        if (now_ns < hearing_ends_ns(tally)) {
            return set_on(tally, redlock__acquire_ask_again(tally, tally->no, now_ns));
        }
        tally->too_slow = tally->no == 0;
    } else if (!tally->undone && is_quorum(tally->rules, votes | tally->pending)) {
        tally->again_at_ns = NEVER;
        return NO_COMMAND;
    }
    name_the_failure(tally);
    return redlock__acquire_undo(tally);
}
