/* invariants.c: what the library promises of leases, keys and tokens, checked against the truth
 * at every step.
 *
 * Two leases never overlap, unless a node has lost data and
 *   - the guard is `off`, or the node did not restart; or
 *   - the guard is `auto`, one of the two was granted on young nodes' votes, and at that time a
 *     majority had each either lost data within the horizon or failed that attempt; or
 *   - the guard is `auto`, and one of the two put its key on a node that had lost data so
 *     lately that a round begun before then, with a longer ttl, could outlast the lease. */

#include "simulation/world.h"

#include <stddef.h>

static bool is_unguarded(const struct plan *plan)
{
    return plan->amnesia == AMNESIA_KEYS ||
           (plan->amnesia == AMNESIA_RESTARTS && plan->rules.guard == GUARD_OFF);
}

static bool is_majority(const struct world *world, nodeset nodes)
{
    return 2 * nodeset_count(nodes) > world->plan.rules.node_count;
}

void invariants_won(struct world *world, const struct call *call)
{
    const struct plan *plan = &world->plan;
    const struct tally *tally = &call->tally;
    if (is_majority(world, tally->yes & tally->old)) {
        REQUIRE(world, is_majority(world, tally->truly_old), "a young node's vote was counted");
        return;
    }
    REACHED(world, YOUNG_GRANT);
    const int64_t since_ns =
        clock_when(&call->client->clock, tally->start_ns) - horizon_ns(plan, call->round.ttl_ns);
    nodeset forgot = 0;
    NODES_EACH (node, plan->rules.all) {
        forgot |= world->servers[node].forgot_ns > since_ns ? nodeset_of(node) : 0;
    }
    call->handle->value->risked_youth =
        forgot != 0 && is_majority(world, forgot | (plan->rules.all & ~tally->yes));
}

/* Ends the schedule at an overlap that `auto` allows, since nothing is promised after it. */
static void judge_overlap(struct world *world, const struct value *one, const struct value *other)
{
    if (world->over) {
        return;
    }
    TRACE(world, "v%d and v%d are both held", one->id, other->id);
    if (is_unguarded(&world->plan)) {
        REACHED(world, UNGUARDED_OVERLAP);
        return;
    }
    if (one->risked_youth || other->risked_youth) {
        REACHED(world, YOUNG_OVERLAP);
    } else if (one->risked_short || other->risked_short) {
        REACHED(world, SHORT_OVERLAP);
    } else {
        trace_fault(world, "two holders: v%d and v%d", one->id, other->id);
    }
    world->over = true;
}

static void check_backing(struct world *world, const struct value *value)
{
    nodeset backing = 0;
    NODES_EACH (node, world->plan.rules.all) {
        backing |= value->kept_until_ns[node] >= value->claimed_until_ns ? nodeset_of(node) : 0;
    }
    REQUIRE(world, is_majority(world, backing), "v%d is valid for longer than a majority keeps it",
            value->id);
}

/* A token is above that of every grant made before its raise was sent, whatever else has gone
 * wrong. Unless their leases overlap, that is every earlier grant. */
static void check_token(struct world *world, const struct call *call)
{
    struct value *value = call->handle->value;
    value->token = call->handle->lease.fence;
    value->granted_ns = world->now_ns;
    REQUIRE(world, value->token == call->tally.token, "the token is not the one confirmed");
    if (value->token == 0) {
        return;
    }
    REACHED(world, FENCED_GRANT);
    for (unsigned i = 0; i < world->granted_count; i++) {
        const struct value *earlier = world->granted[i];
        const bool raced =
            earlier->granted_ns >= call->tally.raised_ns &&
            (is_unguarded(&world->plan) || value->risked_youth || earlier->risked_youth);
        REQUIRE(world, value->token > earlier->token || (raced && value->token != earlier->token),
                "the token of v%d is not above that of v%d", value->id, earlier->id);
    }
}

static void claim(struct world *world, const struct call *call)
{
    struct value *value = call->handle->value;
    const int64_t until_ns = clock_when(&call->client->clock, call->handle->lease.valid_until_ns);
    TRACE(world, "c%u HOLDS v%d until %.3f", call->client->id, value->id, in_ms(until_ns));
    value->claimed_until_ns = max(value->claimed_until_ns, until_ns);
    for (unsigned i = 0; i < world->granted_count; i++) {
        if (world->granted[i] != value && world->granted[i]->claimed_until_ns > world->now_ns) {
            judge_overlap(world, value, world->granted[i]);
        }
    }
    check_backing(world, value);
    if (call->round.kind == ROUND_EXTEND) {
        const struct tally *tally = &call->tally;
        REACHED(world, EXTENSION);
        REQUIRE(world, is_majority(world, tally->yes | (tally->confirmed & tally->truly_old)),
                "a young node's refill was counted");
        if (!is_majority(world, tally->yes)) {
            REACHED(world, REFILL_VOTE);
        }
    } else if (call->round.kind == ROUND_ADOPT) {
        REACHED(world, ADOPTION);
    } else {
        REACHED(world, GRANT);
        check_token(world, call);
        world->granted[world_take(world, &world->granted_count, CALLS_MAX)] = value;
    }
}

static bool is_disowned(const struct world *world, const struct call *call)
{
    return call->tally.broken || !is_majority(world, world->plan.rules.all & ~call->tally.no);
}

static void check_lease(struct world *world, const struct call *call, int64_t now_ns)
{
    const struct lease *lease = &call->handle->lease;
    const struct lease *seen = &call->handle->seen;
    REQUIRE(world, lease->state >= seen->state, "a lease that had ended is back");
    if (lease->state == LEASE_HELD && lease->valid_until_ns != seen->valid_until_ns) {
        REQUIRE(world, seen->state == LEASE_WANTED || was_held(call->handle, now_ns),
                "a lease was extended after its validity");
        REQUIRE(world, call->round.decided && call->round.status == REDLOCK_OK,
                "a round that did not win changed the validity");
        REQUIRE(world,
                lease->max_hold_ns == 0 || lease->valid_until_ns <= now_ns + lease->max_hold_ns,
                "a lease outlasts its cap");
        REQUIRE(world,
                lease->renew_at_ns < lease->valid_until_ns ||
                    lease->valid_until_ns == lease->hold_until_ns,
                "the renewal is due after the validity");
        claim(world, call);
    }
    if (lease->state == seen->state) {
        return;
    }
    if (lease->state == LEASE_EXPIRED) {
        REACHED(world, EXPIRED);
        REQUIRE(world, !was_held(call->handle, now_ns), "a lease expired early");
    } else if (lease->state == LEASE_TAKEN) {
        REACHED(world, TAKEN);
        REQUIRE(world, is_disowned(world, call), "a lease was given up that a majority may hold");
    }
}

/* The nodes that the round should have refilled by now. */
static nodeset due_a_refill(const struct call *call, int64_t now_ns)
{
    const struct tally *tally = &call->tally;
    if (call->handle->lease.state != LEASE_HELD || tally->yes == 0 ||
        now_ns >= call->round.valid_until_ns) {
        return 0;
    }
    return tally->status == REDLOCK_OK ? tally->no : tally->no & tally->old;
}

static void check_order(struct world *world, struct call *call, const struct order *order,
                        int64_t now_ns)
{
    struct tally *tally = &call->tally;
    struct value *value = call->handle->value;
    REQUIRE(world, !value->given_up, "%s after v%d was given up", trace_command(order->action),
            value->id);
    REQUIRE(world, call->round.kind != ROUND_ADOPT || order->action == ACTION_TIME_LEFT,
            "an adoption wrote to a node");
    if (order->action == ACTION_EXTEND || order->action == ACTION_REFILL) {
        REQUIRE(world, was_held(call->handle, now_ns), "%s for a lease that has ended",
                trace_command(order->action));
    }
    if (order->action == ACTION_REFILL) {
        REQUIRE(world, (order->nodes & ~(due_a_refill(call, now_ns) & ~tally->refilling)) == 0,
                "a refill that is not due");
        tally->refilling |= order->nodes;
    } else if (order->action == ACTION_RAISE) {
        world->corners[CORNER_RERAISE] += tally->token != 0;
        REQUIRE(world, order->token > tally->token, "a token was raised twice");
        tally->token = order->token;
        tally->raised_ns = world->now_ns;
        tally->confirmed = 0;
        tally->refused = 0;
    } else if (deletes_key(order->action)) {
        REQUIRE(world, order->nodes == world->plan.rules.all, "%s leaves out a node",
                trace_command(order->action));
        value->given_up = true;
    } else if (creates_key(order->action) && (order->nodes & tally->no) != 0) {
        REACHED(world, REASK);
    }
}

static void count_failure(struct world *world, const struct round *round)
{
    if (round->status == REDLOCK_BUSY) {
        REACHED(world, BUSY);
    } else if (round->shortfall == SHORT_OF_AGE) {
        REACHED(world, TOO_YOUNG);
    } else if (round->shortfall == SHORT_OF_TIME) {
        REACHED(world, TOO_SLOW);
    }
}

void invariants_step(struct world *world, struct call *call, const struct order *order)
{
    const struct round *round = &call->round;
    const int64_t now_ns = client_now(world, call->client);
    check_lease(world, call, now_ns);
    if (round->kind == ROUND_RELEASE) {
        call->handle->value->claimed_until_ns = 0;
    }
    if (order->nodes != 0) {
        check_order(world, call, order, now_ns);
    }
    if (round->kind == ROUND_EXTEND) {
        REQUIRE(world, call->handle->lease.state != LEASE_HELD || !is_disowned(world, call),
                "a lease stands that the nodes have disowned");
        REQUIRE(world, (due_a_refill(call, now_ns) & ~call->tally.refilling) == 0,
                "a node that lacks the key was not refilled");
    } else if (round->kind != ROUND_ADOPT && round->decided && !call->tally.ended) {
        const bool keeps = round->kind != ROUND_RELEASE && round->status == REDLOCK_OK;
        REQUIRE(world, keeps != call->handle->value->given_up,
                "keys must be deleted exactly when the lock is not held");
        call->tally.ended = true;
        count_failure(world, round);
    }
    call->handle->seen = call->handle->lease;
}

static bool risks_a_longer_round(const struct world *world, const struct message *message)
{
    const struct plan *plan = &world->plan;
    const struct call *call = message->call;
    const int64_t round_ns = min(plan->rules.timeout_ns, plan->longest_ttl_ns / 2);
    return plan->rules.guard == GUARD_AUTO && call->round.ttl_ns < plan->longest_ttl_ns &&
           world->servers[message->reply.node].forgot_ns + round_ns >
               clock_when(&call->client->clock, call->round.valid_until_ns);
}

void invariants_ran(struct world *world, const struct message *message)
{
    const unsigned node = message->reply.node;
    const enum action action = message->reply.action;
    const struct server *server = &world->servers[node];
    struct value *value = message->call->handle->value;
    if (deletes_key(action)) {
        value->kept_until_ns[node] = 0;
    }
    if (message->reply.answer != ANSWER_YES || deletes_key(action)) {
        return;
    }
    value->kept_until_ns[node] =
        max(value->kept_until_ns[node],
            clock_when(&server->clock, server->store.expires_ms * MILLISECOND));
    if (creates_key(action) && message->abandoned) {
        value->strayed |= nodeset_of(node);
    }
    if (action == ACTION_REFILL) {
        REACHED(world, REFILL);
        world->corners[CORNER_YOUNG_REFILL] += !nodeset_has(message->call->tally.old, node);
    } else if (creates_key(action) && risks_a_longer_round(world, message)) {
        value->risked_short = true;
    }
}

void invariants_end(struct world *world)
{
    for (unsigned i = 0; i < world->call_count; i++) {
        REQUIRE(world, world->calls[i].round.decided, "r%u was never decided", i);
    }
    for (unsigned id = 0; id < world->plan.client_count; id++) {
        REQUIRE(world, !world->clients[id].waiting, "c%u waits for nothing", id);
    }
    /* Expiry would hide a key that was left, so look at what each node promised. */
    for (unsigned i = 0; i < world->value_count; i++) {
        const struct value *value = &world->values[i];
        NODES_EACH (node, world->plan.rules.all & ~value->strayed) {
            REQUIRE(world, value->kept_until_ns[node] == 0, "v%d was left on n%u", value->id, node);
        }
    }
}
