/* round.c: keeps a round's tally and its deadline, and passes events to the rules of its kind. */

#include "core/judges.h"

static bool is_acquire(const struct round *round)
{
    return round->kind == ROUND_ACQUIRE || round->kind == ROUND_FENCED_ACQUIRE;
}

static struct order judge(struct round *round, int64_t now_ns)
{
    struct order order = NO_ORDER;
    if (round->kind == ROUND_EXTEND) {
        order = redlock__extend_judge(round, now_ns);
    } else if (round->decided) {
        return NO_ORDER;
    } else if (round->kind == ROUND_ADOPT) {
        redlock__adopt_judge(round, now_ns);
    } else if (round->kind == ROUND_RELEASE) {
        redlock__release_judge(round);
    } else if (round->token != 0) {
        order = redlock__fence_judge(round, now_ns);
    } else if (!redlock__acquire_has_won(round)) {
        order = redlock__acquire_judge(round, now_ns);
    } else if (round->kind == ROUND_FENCED_ACQUIRE) {
        order = redlock__fence_begin(round, now_ns);
    } else {
        order = redlock__acquire_win(round, now_ns);
    }
    round->wake_ns = min(round->deadline_ns, round->again_at_ns);
    return order;
}

static struct order begin(struct round *round)
{
    if (is_acquire(round)) {
        return redlock__acquire_begin(round);
    }
    if (round->kind == ROUND_EXTEND) {
        return redlock__extend_begin(round);
    }
    if (round->kind == ROUND_RELEASE) {
        return redlock__release_begin(round);
    }
    return order_for(round, ACTION_TIME_LEFT, round->rules->all);
}

struct order redlock__round_start(struct round *round, enum round_kind kind,
                                  const struct rules *rules, struct lease *lease, int64_t ttl_ns,
                                  int64_t now_ns)
{
    const bool timed = kind != ROUND_ADOPT && kind != ROUND_RELEASE;
    *round = (struct round){
        .rules = rules,
        .lease = lease,
        .kind = kind,
        .start_ns = now_ns,
        .ttl_ns = ttl_ns,
        .valid_until_ns = redlock__rules_valid_until(rules, now_ns, ttl_ns),
        .deadline_ns =
            now_ns + (timed ? redlock__rules_round_ns(rules, ttl_ns) : rules->timeout_ns),
        .answered_ns = now_ns,
        .pending = rules->all | (kind == ROUND_EXTEND ? rules->joining : 0),
        .again_at_ns = NEVER,
    };
    const struct order order = begin(round);
    round->wake_ns = round->deadline_ns;
    return order;
}

static void take(struct round *round, const struct reply *reply, int64_t now_ns)
{
    const nodeset node = nodeset_of(reply->node);
    if (reply->action == ACTION_UNDO) {
        round->undo_answered |= node;
        round->number[reply->node] = reply->answer == ANSWER_NO ? reply->number : 0;
    } else if (reply->action == ACTION_RAISE) {
        redlock__fence_take_second(round, reply);
    } else if (reply->action == ACTION_REFILL) {
        redlock__extend_take_second(round, reply);
    } else if ((round->pending & node) != 0) {
        round->pending &= ~node;
        if (reply->answer == ANSWER_YES || reply->answer == ANSWER_NO) {
            redlock__tally_record(round, reply);
            round->answered_ns = round->decided ? round->answered_ns : now_ns;
        } else {
            round->failed |= node;
            round->denied |= reply->answer == ANSWER_DENIED ? node : 0;
        }
    } else if (is_acquire(round) && round->token == 0) {
        redlock__acquire_take_second(round, reply);
    }
}

struct order redlock__round_reply(struct round *round, const struct reply *reply, int64_t now_ns)
{
    if (reply->action == ACTION_EXTEND && reply->answer == ANSWER_NO &&
        reply->number == KEY_BROKEN && redlock__lease_check(round->lease, now_ns)) {
        round->lease->state = LEASE_TAKEN;
    }
    if (!round->decided && now_ns >= round->deadline_ns) {
        return redlock__round_tick(round, now_ns);
    }
    take(round, reply, now_ns);
    return judge(round, now_ns);
}

struct order redlock__round_tick(struct round *round, int64_t now_ns)
{
    if (!round->decided && now_ns >= round->deadline_ns) {
        round->failed |= round->pending;
        round->pending = 0;
        round->second_pending = 0;
    }
    return judge(round, now_ns);
}

struct order redlock__round_abort(struct round *round, redlock_status status)
{
    if (round->decided) {
        return NO_ORDER;
    }
    decide(round, status);
    return is_acquire(round) ? redlock__acquire_undo(round) : NO_ORDER;
}

struct order redlock__round_unsent(struct round *round, const struct order *order)
{
    if (order->action == ACTION_UNDO) {
        round->undo_answered = order->nodes;
    } else if (order->action == ACTION_REFILL) {
        round->second_pending &= ~order->nodes;
    } else {
        round->failed |= round->pending & order->nodes;
        round->pending &= ~order->nodes;
    }
    return redlock__round_abort(round, REDLOCK_SYSTEM);
}
