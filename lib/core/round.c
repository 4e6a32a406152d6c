/* round.c: keeps a round's tally and its deadline, and passes events to the rules of its kind. */

#include "core/guard.h"
#include "core/judges.h"

static bool is_acquire(const struct round *round)
{
    return round->kind == ROUND_ACQUIRE || round->kind == ROUND_FENCED_ACQUIRE;
}

static struct order apply_rules(struct round *round, int64_t now_ns)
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
    } else if (!redlock__acquire_has_won(round, now_ns)) {
        order = redlock__acquire_judge(round, now_ns);
    } else if (round->kind == ROUND_FENCED_ACQUIRE) {
        order = redlock__fence_begin(round, now_ns);
    } else {
        order = redlock__acquire_win(round, now_ns);
    }
    return order;
}

static struct order judge(struct round *round, int64_t now_ns)
{
    const struct order order = apply_rules(round, now_ns);
    if (round->lease->state == LEASE_HELD && round->keys_last_ns >= round->lease->valid_until_ns) {
        redlock__lease_keep(round->lease, round->rules, round->counted);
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
    return order_for(round, VERB_TIME_LEFT, round->rules->all);
}

struct order redlock__round_start(struct round *round, enum round_kind kind,
                                  const struct rules *rules, struct lease *lease, int64_t ttl_ns,
                                  int64_t now_ns)
{
    const bool timed = kind != ROUND_ADOPT && ttl_ns > 0;
    const int64_t valid_until_ns = redlock__rules_valid_until(rules, now_ns, ttl_ns);
    *round = (struct round){
        .rules = rules,
        .lease = lease,
        .kind = kind,
        .start_ns = now_ns,
        .ttl_ns = ttl_ns,
        .valid_until_ns = valid_until_ns,
        .keys_last_ns = timed ? valid_until_ns : LONG_AGO,
        .deadline_ns =
            now_ns + (timed ? redlock__rules_round_ns(rules, ttl_ns) : rules->timeout_ns),
        .answered_ns = now_ns,
        .pending = rules->all | (kind == ROUND_EXTEND ? rules->joining : 0),
        .changes = rules->ages->changes,
        .again_at_ns = NEVER,
    };
    const struct order order = begin(round);
    round->wake_ns = round->deadline_ns;
    return order;
}

/* ---- The tally ---- */

static void count_yes(struct round *round, unsigned node, int64_t now_ns)
{
    const struct lease *lease = round->lease;
    if (lease->state == LEASE_WANTED ||
        (lease->state == LEASE_HELD && redlock__lease_counts(lease, round->rules, node, now_ns))) {
        round->counted |= nodeset_of(node);
    }
}

static void excuse_no(struct round *round, unsigned node, int64_t now_ns)
{
    /* A lease that is being released is no longer told of losses. */
    const bool has_lost_data = nodeset_has(round->lease->doubted, node) ||
                               round->rules->ages->of[node].changed_ns > round->start_ns;
    if (has_lost_data && !redlock__guard_has_stepped(round->rules, node, now_ns)) {
        round->excused |= nodeset_of(node);
    }
}

static void file_vote(struct round *round, const struct reply *reply, int64_t now_ns)
{
    const nodeset node = nodeset_of(reply->node);
    if (reply->answer == ANSWER_YES) {
        round->yes |= node;
        round->no &= ~node;
        count_yes(round, reply->node, now_ns);
    } else {
        round->no |= node;
        excuse_no(round, reply->node, now_ns);
    }
    round->number[reply->node] = reply->number;
    /* Judged at the round's start: the command may have run at any time since. */
    const int64_t ttl_ns = is_acquire(round) ? round->ttl_ns : 0;
    const bool is_old = redlock__guard_old_at(round->rules, reply->node, ttl_ns) <= round->start_ns;
    round->old |= is_old ? node : 0;
}

/* A node that has lost data since its yes may no longer have the key. */
static void drop_stale_votes(struct round *round)
{
    const nodeset changed = redlock__guard_changed_since(round->rules, round->changes);
    round->changes = round->rules->ages->changes;
    round->old &= ~changed;
    if (round->kind != ROUND_RELEASE) {
        round->failed |= round->yes & changed;
        round->yes &= ~changed;
        round->confirmed &= ~changed;
        round->counted &= ~changed;
    }
}

static void take(struct round *round, const struct reply *reply, int64_t now_ns)
{
    const nodeset node = nodeset_of(reply->node);
    const bool is_yes = reply->answer == ANSWER_YES;
    if (reply->verb == VERB_UNDO) {
        round->undo_answered |= node;
        round->number[reply->node] = reply->answer == ANSWER_NO ? reply->number : 0;
    } else if (reply->verb == VERB_RAISE) {
        redlock__fence_take(round, reply);
    } else if (reply->verb == VERB_REFILL) {
        round->second_pending &= ~node;
        if (is_yes) {
            round->confirmed |= node;
            count_yes(round, reply->node, now_ns);
        }
    } else if ((round->pending & node) != 0) {
        round->pending &= ~node;
        if (is_yes || reply->answer == ANSWER_NO) {
            file_vote(round, reply, now_ns);
            round->answered_ns = round->decided ? round->answered_ns : now_ns;
        } else {
            round->failed |= node;
            round->denied |= reply->answer == ANSWER_DENIED ? node : 0;
        }
    } else if (is_acquire(round) && round->token == 0 && (round->second_pending & node) != 0) {
        /* A node that fails when it is asked again has not taken back its "held". */
        round->second_pending &= ~node;
        if (is_yes) {
            file_vote(round, reply, now_ns);
        }
    }
}

/* ---- Events ---- */

struct order redlock__round_reply(struct round *round, const struct reply *reply, int64_t now_ns)
{
    if (round->kind == ROUND_EXTEND && reply->answer == ANSWER_NO && reply->number == KEY_BROKEN &&
        redlock__lease_check(round->lease, now_ns)) {
        round->lease->state = LEASE_BROKEN;
    }
    if (!round->decided && now_ns >= round->deadline_ns) {
        return redlock__round_tick(round, now_ns);
    }
    redlock__lease_check(round->lease, now_ns); /* no reply may bring back one that has ended */
    drop_stale_votes(round);
    take(round, reply, now_ns);
    return judge(round, now_ns);
}

struct order redlock__round_tick(struct round *round, int64_t now_ns)
{
    drop_stale_votes(round);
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
    if (order->verb == VERB_UNDO) {
        round->undo_answered = order->nodes;
    } else if (order->verb == VERB_REFILL) {
        round->second_pending &= ~order->nodes;
    } else {
        round->failed |= round->pending & order->nodes;
        round->pending &= ~order->nodes;
    }
    return redlock__round_abort(round, REDLOCK_SYSTEM);
}
