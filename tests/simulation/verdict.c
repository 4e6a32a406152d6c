/* verdict.c: what a round must decide, and when, worked out without the core's help.
 *
 * The rules here give the status of a round whose every node has answered or failed. A round
 * must be decided exactly when the nodes yet to answer can no longer change that status. */

#include "simulation/world.h"

/* Not a status that a round can reach. */
#define OPEN REDLOCK_INVALID

/* A way for a round to end. */
struct ending {
    nodeset yes, no, old;
};

typedef redlock_status ruling(const struct call *call, struct ending ending, int64_t now_ns);

static bool is_majority(const struct call *call, nodeset nodes)
{
    return 2 * nodeset_count(nodes) > call->round.rules->node_count;
}

static bool blocks_majority(const struct call *call, nodeset nodes)
{
    return 2 * nodeset_count(nodes) >= call->round.rules->node_count;
}

static int64_t patience_ns(const struct call *call, int64_t ttl_ns)
{
    return min(call->round.rules->timeout_ns, ttl_ns / 2);
}

static int64_t validity_end_ns(const struct call *call, int64_t ttl_ns)
{
    const int64_t drift_ns = (int64_t)((double)ttl_ns * call->round.rules->drift_factor);
    return call->tally.start_ns + ttl_ns - drift_ns - 2 * MILLISECOND;
}

void verdict_begin(struct call *call)
{
    const struct round *round = &call->round;
    const int64_t span_ns =
        round->ttl_ns > 0 ? patience_ns(call, round->ttl_ns) : round->rules->timeout_ns;
    call->tally = (struct tally){
        .start_ns = round->start_ns,
        .deadline_ns = round->start_ns + span_ns,
        .pending = round->rules->all,
        .quorum_ns = NEVER,
        .began_held = was_held(call->handle, round->start_ns),
    };
    if (round->kind == ROUND_EXTEND) {
        const int64_t end_ns = call->handle->seen.valid_until_ns - MILLISECOND + 1;
        call->tally.deadline_ns = min(call->tally.deadline_ns, end_ns);
    }
}

static void count_vote(const struct plan *plan, struct call *call, const struct message *message)
{
    struct tally *tally = &call->tally;
    const struct reply *reply = &message->reply;
    const nodeset node = nodeset_of(reply->node);
    const bool old = plan->rules.guard == GUARD_OFF ||
                     tally->start_ns - reply->started_ns > horizon_ns(plan, call->round.ttl_ns);
    tally->yes |= reply->answer == ANSWER_YES ? node : 0;
    tally->no = (tally->no | node) & ~tally->yes;
    tally->old = (tally->old & ~node) | (old ? node : 0);
    tally->started_ns[reply->node] = reply->started_ns;
    tally->number[reply->node] = reply->number;
}

/* Had every lease that the node can have forgotten ended, on the slowest clock, when it voted? */
static bool is_truly_old(const struct plan *plan, const struct message *message)
{
    const int64_t ttl_ns = horizon_ns(plan, message->call->round.ttl_ns);
    return plan->rules.guard == GUARD_OFF ||
           (plan->rules.guard == GUARD_AUTO && nodeset_has(plan->secret, message->reply.node)) ||
           (double)message->age_ns >= (double)ttl_ns * (1 - plan->rules.drift_factor);
}

void verdict_count(struct world *world, struct call *call, const struct message *message)
{
    struct tally *tally = &call->tally;
    const struct reply *reply = &message->reply;
    const nodeset node = nodeset_of(reply->node);
    const bool yes = reply->answer == ANSWER_YES;
    if (reply->answer == ANSWER_NO && reply->number == KEY_BROKEN) {
        REACHED(world, BROKEN);
        tally->broken = true;
    }
    if (!tally->settled && client_now(world, call->client) >= tally->deadline_ns) {
        REACHED(world, LATE_REPLY);
        return;
    }
    if (yes && creates_key(reply->action) && is_truly_old(&world->plan, message)) {
        tally->truly_old |= node;
    }
    if (reply->action == ACTION_RAISE || reply->action == ACTION_REFILL) {
        if (reply->token == tally->token) {
            tally->confirmed |= yes && (uint64_t)reply->number == tally->token ? node : 0;
            tally->refused |= yes ? 0 : node;
        }
    } else if ((tally->pending & node) != 0 && reply->action != ACTION_UNDO) {
        tally->pending &= ~node;
        tally->denied |= reply->answer == ANSWER_DENIED ? node : 0;
        if (yes || reply->answer == ANSWER_NO) {
            count_vote(&world->plan, call, message);
        }
    } else if (yes && creates_key(reply->action)) {
        count_vote(&world->plan, call, message);
    }
}

static redlock_status rule_on_every_ending(const struct call *call, ruling *rule, int64_t now_ns)
{
    const struct tally *tally = &call->tally;
    const nodeset rest = tally->pending;
    const redlock_status status =
        rule(call, (struct ending){tally->yes, tally->no, tally->old}, now_ns);
    const struct ending granting = {tally->yes | rest, tally->no, tally->old | rest};
    const struct ending refusing = {tally->yes, tally->no | rest, tally->old | rest};
    const bool certain = rest == 0 || (rule(call, granting, now_ns) == status &&
                                       rule(call, refusing, now_ns) == status);
    return certain ? status : OPEN;
}

static bool started_together(const struct call *call, nodeset nodes)
{
    const int64_t *started_ns = call->tally.started_ns;
    NODES_EACH (last, nodes) {
        nodeset near = 0;
        NODES_EACH (node, nodes) {
            const bool within = started_ns[node] <= started_ns[last] &&
                                started_ns[node] >= started_ns[last] - 5 * SECOND;
            near |= within ? nodeset_of(node) : 0;
        }
        if (is_majority(call, near)) {
            return true;
        }
    }
    return false;
}

static redlock_status rule_on_acquire(const struct call *call, struct ending ending, int64_t now_ns)
{
    const struct rules *rules = call->round.rules;
    const nodeset answered = ending.yes | ending.no;
    if (is_majority(call, ending.yes & ending.old)) {
        return REDLOCK_OK;
    }
    if (rules->guard == GUARD_AUTO && is_majority(call, ending.yes)) {
        /* A node yet to answer may have started at any time. */
        if ((answered & call->tally.pending) != 0) {
            return OPEN;
        }
        const bool fresh = answered == rules->all || started_together(call, answered);
        if (fresh && ending.no == 0) {
            return REDLOCK_OK;
        }
        if ((fresh || is_majority(call, answered & ending.old)) &&
            now_ns < call->tally.deadline_ns) {
            return OPEN;
        }
    }
    return ending.no != 0 && is_majority(call, answered) ? REDLOCK_BUSY : REDLOCK_NO_QUORUM;
}

static redlock_status won_if_valid(const struct call *call, int64_t now_ns)
{
    const bool valid = now_ns + MILLISECOND <= validity_end_ns(call, call->round.ttl_ns);
    return valid ? REDLOCK_OK : REDLOCK_NO_QUORUM;
}

static redlock_status expect_of_raise(const struct call *call, int64_t now_ns)
{
    if (is_majority(call, call->tally.confirmed)) {
        return won_if_valid(call, now_ns);
    }
    const bool hopeless =
        now_ns >= call->tally.deadline_ns || blocks_majority(call, call->tally.refused);
    return hopeless ? REDLOCK_NO_QUORUM : OPEN;
}

static redlock_status expect_of_acquire(struct world *world, struct call *call,
                                        const struct order *order, int64_t now_ns)
{
    struct tally *tally = &call->tally;
    if (tally->token != 0) {
        return expect_of_raise(call, now_ns);
    }
    const redlock_status status = rule_on_every_ending(call, rule_on_acquire, now_ns);
    const bool raises = order->nodes != 0 && order->action == ACTION_RAISE;
    REQUIRE(world, raises == (status == REDLOCK_OK && call->round.kind == ROUND_FENCED_ACQUIRE),
            "the raise must begin when the votes are won");
    if (status == REDLOCK_OK) {
        invariants_won(world, call);
        if (raises) {
            tally->deadline_ns = now_ns + patience_ns(call, call->round.ttl_ns);
            return OPEN;
        }
        return won_if_valid(call, now_ns);
    }
    /* A waiter gives up when a majority is out of its reach for good, so it needs to know. */
    const bool may_be_denied = tally->denied != 0 && !blocks_majority(call, tally->denied) &&
                               blocks_majority(call, tally->denied | tally->pending);
    return status == REDLOCK_NO_QUORUM && may_be_denied ? OPEN : status;
}

static redlock_status rule_on_extension(const struct call *call, struct ending ending,
                                        int64_t now_ns)
{
    const struct tally *tally = &call->tally;
    const nodeset refillable = ending.yes == 0 ? 0 : ending.no & ending.old & ~tally->refused;
    if (blocks_majority(call, ending.no)) {
        return REDLOCK_LOST;
    }
    return now_ns < tally->deadline_ns && is_majority(call, ending.yes | refillable)
               ? OPEN
               : REDLOCK_NO_QUORUM;
}

static redlock_status expect_of_extension(const struct call *call, int64_t now_ns)
{
    const struct tally *tally = &call->tally;
    if (!was_held(call->handle, now_ns) || tally->broken) {
        return REDLOCK_LOST;
    }
    return is_majority(call, tally->yes | tally->confirmed)
               ? REDLOCK_OK
               : rule_on_every_ending(call, rule_on_extension, now_ns);
}

static redlock_status rule_on_release(const struct call *call, struct ending ending, int64_t now_ns)
{
    (void)now_ns;
    if (!call->tally.began_held || blocks_majority(call, ending.no)) {
        return REDLOCK_LOST;
    }
    return is_majority(call, ending.yes | ending.no) ? REDLOCK_OK : REDLOCK_NO_QUORUM;
}

static redlock_status rule_on_adoption(const struct call *call, struct ending ending,
                                       int64_t now_ns)
{
    (void)now_ns;
    if (is_majority(call, ending.yes)) {
        return REDLOCK_OK;
    }
    return blocks_majority(call, ending.no) ? REDLOCK_LOST : REDLOCK_NO_QUORUM;
}

/* The longest PTTL that `count` nodes reach. */
static int64_t reached_by_ns(const struct tally *tally, unsigned count)
{
    nodeset rest = tally->yes;
    int64_t left_ms = 0;
    while (count-- > 0) {
        unsigned longest = (unsigned)__builtin_ctz(rest);
        NODES_EACH (node, rest) {
            longest = tally->number[node] > tally->number[longest] ? node : longest;
        }
        left_ms = tally->number[longest];
        rest &= ~nodeset_of(longest);
    }
    return left_ms * MILLISECOND;
}

static int64_t adopted_ttl_ns(const struct call *call)
{
    return reached_by_ns(&call->tally, call->round.rules->node_count / 2 + 1);
}

static redlock_status expect_of_adoption(struct call *call, int64_t now_ns)
{
    struct tally *tally = &call->tally;
    if (!is_majority(call, tally->yes)) {
        return rule_on_every_ending(call, rule_on_adoption, now_ns);
    }
    const int64_t left_ns = adopted_ttl_ns(call);
    const int64_t longest_ns = reached_by_ns(tally, 1);
    if (tally->quorum_ns == NEVER) {
        tally->quorum_ns = now_ns;
        tally->deadline_ns = tally->start_ns + patience_ns(call, longest_ns);
    }
    const bool more_to_come = tally->pending != 0 && now_ns < tally->deadline_ns;
    if (now_ns + MILLISECOND > validity_end_ns(call, left_ns)) {
        return more_to_come ? OPEN : REDLOCK_LOST;
    }
    if (tally->quorum_ns >= tally->deadline_ns) {
        return REDLOCK_NO_QUORUM;
    }
    const bool worth_waiting =
        longest_ns - left_ns > 50 * MILLISECOND && now_ns < tally->start_ns + left_ns / 2;
    return more_to_come && worth_waiting ? OPEN : REDLOCK_OK;
}

static redlock_status expect(struct world *world, struct call *call, const struct order *order,
                             int64_t now_ns)
{
    if (call->tally.aborted) {
        return REDLOCK_CANCELLED;
    }
    if (now_ns >= call->tally.deadline_ns) {
        call->tally.pending = 0;
    }
    switch (call->round.kind) {
    case ROUND_EXTEND:
        return expect_of_extension(call, now_ns);
    case ROUND_ADOPT:
        return expect_of_adoption(call, now_ns);
    case ROUND_RELEASE:
        return rule_on_every_ending(call, rule_on_release, now_ns);
    default:
        return expect_of_acquire(world, call, order, now_ns);
    }
}

static void check_validity(struct world *world, const struct call *call)
{
    const struct handle *handle = call->handle;
    const enum round_kind kind = call->round.kind;
    int64_t end_ns =
        validity_end_ns(call, kind == ROUND_ADOPT ? adopted_ttl_ns(call) : call->round.ttl_ns);
    if (kind == ROUND_EXTEND) {
        end_ns = max(end_ns, handle->seen.valid_until_ns);
    }
    end_ns = min(end_ns, handle->lease.hold_until_ns);
    REQUIRE(world, handle->lease.valid_until_ns == end_ns, "the validity is off by %.6f ms",
            in_ms(handle->lease.valid_until_ns - end_ns));
}

static const char *words_for(redlock_status status)
{
    return status == OPEN ? "still open" : redlock_strerror(status);
}

void verdict_check(struct world *world, struct call *call, const struct order *order)
{
    struct tally *tally = &call->tally;
    const struct round *round = &call->round;
    const redlock_status status = round->decided ? round->status : OPEN;
    const redlock_status expected =
        tally->settled ? tally->status
                       : expect(world, call, order, client_now(world, call->client));
    REQUIRE(world, status == expected, "the %s of r%td is \"%s\", and should be \"%s\"",
            trace_kind(round->kind), call - world->calls, words_for(status), words_for(expected));
    REQUIRE(world, round->decided || round->wake_ns <= tally->deadline_ns,
            "an open round would sleep past its deadline");
    if (!tally->settled && expected == REDLOCK_OK && round->kind != ROUND_RELEASE) {
        check_validity(world, call);
    }
    tally->settled = round->decided;
    tally->status = status;
}
