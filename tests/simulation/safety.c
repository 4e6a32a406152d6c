/* safety.c: what the library promises of leases, keys and tokens, checked against the truth.
 *
 * Two leases that exclude each other never overlap, unless one was broken on purpose, or a node has
 * lost data and
 *   - the guard is `off`, or the node did not restart; or
 *   - the guard is `auto`, one of the two was granted on young nodes' votes, and at that time a
 *     majority had each either lost data within the horizon or failed that attempt; or
 *   - the guard is `auto`, and one of the two put its key on a node that had lost data so
 *     lately that a round begun before then, with a longer ttl, could outlast the lease. */

#include "engine/nodes.h"
#include "simulation/world.h"

static bool is_majority(nodeset nodes, nodeset list)
{
    return 2 * nodeset_count(nodes & list) > nodeset_count(list);
}

static bool is_unguarded(const struct plan *plan)
{
    return plan->amnesia == AMNESIA_KEYS ||
           (plan->amnesia == AMNESIA_RESTARTS && plan->config.restart_guard == GUARD_OFF);
}

/* The longest lease that the restart guard allows for. */
static int64_t horizon_ns(const struct plan *plan, const struct value *value)
{
    return plan->config.max_ttl_ms > 0 ? plan->config.max_ttl_ms * MILLISECOND : value->ttl_ns;
}

static int64_t less_drift(const struct plan *plan, int64_t span_ns)
{
    return span_ns - (int64_t)((double)span_ns * plan->config.drift_factor);
}

static bool exclude_each_other(const struct target *a, const struct target *b)
{
    const bool share_a_name = a->key_count > 1 || b->key_count > 1 || a->keys[0] == b->keys[0];
    return share_a_name && a->slot == b->slot && !(a->shared && b->shared);
}

struct value *safety_value(struct world *world, const struct target *target)
{
    return &world->values[value_of(target) - 1];
}

/* ---- What the nodes are sent, and promise ---- */

void safety_won(struct world *world, struct value *value)
{
    const nodeset list = value->list;
    const struct plan *plan = &world->plan;
    const bool is_news = !value->has_won;
    value->has_won = true;
    if (!is_news || plan->config.restart_guard == GUARD_OFF ||
        is_majority(value->heard_yes & value->old_votes, list)) {
        return;
    }
    REACHED(world, YOUNG_GRANT);
    REQUIRE(world, plan->config.restart_guard == GUARD_AUTO, "a young node's vote counted for v%u",
            value->id);
    nodeset forgot = 0;
    NODES_EACH (node, list) {
        const bool lately =
            world->servers[node].forgot_ns > value->asked_ns - horizon_ns(plan, value);
        forgot |= lately ? nodeset_of(node) : 0;
    }
    /* While lists differ, half of the shorter one is enough. */
    const unsigned unheard = nodeset_count(forgot | (list & ~value->heard_yes));
    value->risked_youth =
        forgot != 0 && 2 * unheard + (plan->changes > 0 ? 2 : 0) > nodeset_count(list);
}

void safety_sending(struct world *world, const struct host *host, const struct command *command)
{
    if (command->verb > VERB_RAISE && command->verb != VERB_RELEASE) {
        return;
    }
    struct value *value = safety_value(world, &command->target);
    if (command->verb == VERB_RELEASE) {
        value->claimed_until_ns = value->handles > 0 ? value->claimed_until_ns : 0;
    } else if (command->verb == VERB_RAISE) {
        value->raised_ns = world->now_ns;
        safety_won(world, value);
    } else if (value->ttl_ns == 0) {
        value->target = redlock__target_copy(&command->target, value->strings);
        value->ttl_ns = command->ttl_ms * MILLISECOND;
        value->list = host->list;
        value->asked_ns = world->now_ns;
        value->first_valid_until_ns =
            clock_when(&host->clock,
                       host_now(host) + less_drift(&world->plan, value->ttl_ns) - 2 * MILLISECOND);
    }
}

static void take_key(struct world *world, struct value *value, unsigned node)
{
    const struct plan *plan = &world->plan;
    const struct server *server = &world->servers[node];
    const int64_t round_ns = min(plan->config.timeout_ms * MILLISECOND, plan->longest_ttl_ns / 2);
    if (world->now_ns - server->started_ns >= less_drift(plan, horizon_ns(plan, value))) {
        value->old_votes |= nodeset_of(node);
    }
    if (plan->config.restart_guard == GUARD_AUTO && value->ttl_ns < plan->longest_ttl_ns &&
        server->forgot_ns + round_ns > value->first_valid_until_ns) {
        value->risked_short = true;
    }
}

void safety_ran(struct world *world, const struct packet *packet)
{
    const struct command *command = &packet->command;
    const unsigned node = packet->connection->node;
    const bool is_late = packet->epoch != packet->connection->epoch;
    world->corners[CORNER_STRAY] += is_late;
    if (command->verb > VERB_TIME_LEFT || packet->result.answer != ANSWER_YES) {
        return;
    }
    struct value *value = safety_value(world, &command->target);
    const int64_t expires_ms =
        store_expiry_ms(&world->stores[node], &command->target, server_now_ms(world, node));
    value->kept_until_ns[node] =
        max(value->kept_until_ns[node],
            clock_when(&world->servers[node].clock, expires_ms * MILLISECOND));
    if (verb_places_key(command->verb)) {
        const bool is_refill = command->verb == VERB_SET && command->number > 1;
        value->strayed |= is_late ? nodeset_of(node) : 0;
        world->corners[CORNER_REFILL] += is_refill;
        if (!is_refill) {
            take_key(world, value, node);
        }
    }
}

/* ---- What the holders believe ---- */

static void judge_overlap(struct world *world, const struct value *one, const struct value *other)
{
    TRACE(world, "v%u and v%u are both held", one->id, other->id);
    if (is_unguarded(&world->plan) || one->is_attacked || other->is_attacked) {
        REACHED(world, UNGUARDED_OVERLAP);
        return;
    }
    if (one->risked_youth || other->risked_youth) {
        REACHED(world, YOUNG_OVERLAP);
    } else if (one->risked_short || other->risked_short) {
        REACHED(world, SHORT_OVERLAP);
    } else {
        trace_fault(world, "two holders: v%u and v%u", one->id, other->id);
    }
    world->promises_are_void = true;
}

/* A token is above that of every grant made before its raise was sent, whatever else has gone
 * wrong. Unless their leases overlap, that is every earlier grant. */
static void check_token(struct world *world, const struct value *value)
{
    REACHED(world, FENCED_GRANT);
    for (unsigned i = 0; i < world->granted_count && !world->promises_are_void; i++) {
        const struct value *earlier = world->granted[i];
        const bool raced = earlier->granted_ns >= max(value->raised_ns, value->asked_ns);
        REQUIRE(world,
                !exclude_each_other(&value->target, &earlier->target) ||
                    value->token > earlier->token || (raced && value->token != earlier->token),
                "the token of v%u is not above that of v%u", value->id, earlier->id);
    }
}

void safety_granted(struct world *world, const struct actor *actor)
{
    struct value *value = actor->value;
    const struct target *target = &value->target;
    if (value->granted_ns != 0) {
        world->corners[CORNER_REENTRY] += value->handles > 1;
        return;
    }
    REACHED(world, GRANT);
    world->corners[CORNER_NAMES_GRANT] += target->key_count > 1;
    world->corners[CORNER_SLOT_GRANT] += target->slot > 0;
    REQUIRE(world, actor->hold->lease.valid_until_ns > host_now(actor->host),
            "v%u had lapsed when it was granted", value->id);
    REQUIRE(world, target->slot < max(actor->role.terms.target.slots, 1), "no such slot");
    value->granted_ns = world->now_ns;
    value->token = actor->hold->lease.fence;
    if (value->token != 0) {
        check_token(world, value);
    }
    world->granted[world_take(world, &world->granted_count, VALUES_MAX)] = value;
}

static void check_claim(struct world *world, const struct value *value, nodeset list,
                        int64_t until_ns)
{
    nodeset backing = 0;
    NODES_EACH (node, list) {
        backing |= value->kept_until_ns[node] >= until_ns ? nodeset_of(node) : 0;
    }
    REQUIRE(world, is_majority(backing, list), "v%u is valid for longer than a majority keeps it",
            value->id);
    /* A restart loses the markers, and a node that joins the list never had one. */
    const bool keeps_markers = world->plan.amnesia == AMNESIA_NONE && world->plan.changes == 0;
    REQUIRE(world, !keeps_markers || until_ns - world->plan.longest_ttl_ns <= value->broken_ns,
            "v%u was extended after it had been broken", value->id);

    for (unsigned i = 0; i < world->granted_count && !world->promises_are_void; i++) {
        const struct value *other = world->granted[i];
        if (other == value || other->claimed_until_ns <= world->now_ns) {
            continue;
        }
        if (exclude_each_other(&value->target, &other->target)) {
            judge_overlap(world, value, other);
        }
        world->corners[CORNER_READERS_OVERLAP] += value->target.shared && other->target.shared;
    }
}

void safety_observe(struct world *world, struct actor *actor)
{
    const struct lease *lease = &actor->hold->lease;
    struct value *value = actor->value;
    const int64_t now_ns = host_now(actor->host);
    if (lease->state != LEASE_HELD) {
        if (actor->seen_until_ns != 0) {
            TRACE(world, "a%u no longer holds v%u", actor->id, value->id);
            world->corners[CORNER_LOST] += lease->state != LEASE_FINISHED;
            actor->seen_until_ns = 0;
            value->claimed_until_ns = 0;
        }
        return;
    }
    const nodeset list = actor->hold->version->rules.all;
    const bool is_first = actor->seen_until_ns == LONG_AGO;
    if (lease->valid_until_ns == actor->seen_until_ns && list == actor->seen_list) {
        return;
    }
    REQUIRE(world, is_first || now_ns < actor->seen_until_ns, "v%u came back after it had ended",
            value->id);
    REQUIRE(world, lease->max_hold_ns == 0 || lease->valid_until_ns <= now_ns + lease->max_hold_ns,
            "v%u outlasts its cap", value->id);
    world->corners[CORNER_EXTENSION] += !is_first;
    world->corners[CORNER_MOVED] += !is_first && list != actor->seen_list;
    actor->seen_until_ns = lease->valid_until_ns;
    actor->seen_list = list;

    const int64_t until_ns = clock_when(&actor->host->clock, lease->valid_until_ns);
    TRACE(world, "a%u HOLDS %s as v%u until %.3f", actor->id, trace_target(&value->target).text,
          value->id, in_ms(until_ns));
    if (until_ns > world->now_ns) {
        value->claimed_until_ns = max(value->claimed_until_ns, until_ns);
        check_claim(world, value, list, until_ns);
    }
}
