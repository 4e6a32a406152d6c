/* safety.c: what the library promises of leases, keys and tokens, checked against the truth.
 *
 * Two leases that exclude each other never overlap, unless a person has broken one or deleted keys,
 * or a node has lost data and
 *   - the guard is off; or
 *   - one lease was longer than the other's horizon, and its holder had not heard of the loss; or
 *   - one was granted by a node whose clock had stepped before its host first read the record; or
 *   - one was granted within a second of a loss that left connection and record as they were. */

#include "engine/state.h"
#include "simulation/world.h"

static bool is_majority(nodeset nodes, nodeset list)
{
    return 2 * nodeset_count(nodes & list) > nodeset_count(list);
}

static bool is_unguarded(const struct plan *plan)
{
    return has_mishap(plan->mishaps, MISHAP_DELETION) ||
           (lose_data(plan->mishaps) && plan->config.restart_guard == GUARD_OFF);
}

/* The longest lease that the restart guard allows for. */
static int64_t horizon_ns(const struct plan *plan, const struct value *value)
{
    return plan->config.max_ttl_ms > 0 ? plan->config.max_ttl_ms * MILLISECOND
                                       : max(value->ttl_ns, 10 * SECOND);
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
    const struct plan *plan = &world->plan;
    const bool is_news = !value->has_won;
    value->has_won = true;
    NODES_EACH (node, is_news ? value->heard_yes : 0) {
        const struct server *server = &world->servers[node];
        /* As when the databases are swapped back between a command and the read behind it. */
        value->was_deceived |= server->hidden_loss_ns >= value->asked_ns;
        value->was_deceived |=
            server->stepped_ns != NEVER &&
            value->host->links[node].connections[COMMAND_CONNECTION].first_read_ns >=
                server->stepped_ns;
    }
    if (!is_news || is_unguarded(plan) || plan->config.restart_guard == GUARD_OFF ||
        value->was_deceived) {
        return;
    }
    REQUIRE(world, is_majority(value->heard_yes & value->old_votes, value->list),
            "a young node's vote counted for v%u", value->id);
    NODES_EACH (node, value->heard_yes & value->old_votes) {
        world->corners[CORNER_LATE_GRANT] += world->servers[node].forgot_ns > 0;
    }
    if (plan->config.max_ttl_ms == 0 &&
        !is_majority(value->heard_yes & value->day_old_votes, value->list)) {
        REACHED(world, HEARD_ALL);
        REQUIRE(world, value->heard_no == 0, "v%u outvoted a key on %s", value->id,
                trace_nodes(value->heard_no).text);
    }
}

void safety_heard(struct world *world, const struct packet *packet)
{
    struct connection *connection = packet->connection;
    const nodeset node = nodeset_of(connection->node);
    const enum verb verb = packet->command.verb;
    if (verb == VERB_SET || verb == VERB_FENCED_SET) {
        struct value *value = safety_value(world, &packet->command.target);
        const bool is_yes = packet->result.answer == ANSWER_YES;
        value->heard_yes |= is_yes ? node : 0;
        value->heard_no &= ~node;
        connection->refused = is_yes ? NULL : value;
    } else if (verb == VERB_CHECK_RECORD && !nodeset_has(world->plan.secret, connection->node)) {
        connection->first_read_ns = min(connection->first_read_ns, packet->ran_ns);
        connection->last_read_ns = packet->ran_ns;
        if (connection->refused != NULL) {
            connection->refused->heard_no |= node;
        }
    }
}

void safety_sending(struct world *world, const struct host *host, const struct command *command)
{
    if (command->verb == VERB_WITHDRAW) {
        REACHED(world, WITHDRAWAL);
        REQUIRE(world, safety_value(world, &command->target)->granted_ns == 0,
                "the cooldown of a job that had started was withdrawn");
    }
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
    }
}

static void take_key(struct world *world, struct value *value, const struct packet *packet)
{
    const struct connection *connection = packet->connection;
    const struct server *server = &world->servers[connection->node];
    const int64_t age_ns = world->now_ns - server->forgot_ns;
    const nodeset node = nodeset_of(connection->node);
    value->old_votes |=
        age_ns >= less_drift(&world->plan, horizon_ns(&world->plan, value)) ? node : 0;
    value->day_old_votes |= age_ns >= SECOND * 12 * 3600 ? node : 0;

    value->was_deceived |=
        server->hidden_loss_ns >= 0 &&
        record_is_outdated(&world->stores[connection->node].record, &server->marks) &&
        packet->command.queued_ns <
            clock_read(&connection->host->clock, server->hidden_loss_ns) + SECOND;
}

void safety_ran(struct world *world, const struct packet *packet)
{
    const struct command *command = &packet->command;
    const unsigned node = packet->connection->node;
    const bool is_late = packet->epoch != packet->connection->epoch;
    world->corners[CORNER_STRAY] += is_late;
    /* Even with a no, a refill may have set some of its names. */
    if (is_late && (verb_places_key(command->verb) || command->verb == VERB_SET_COOLDOWN)) {
        safety_value(world, &command->target)->strayed |= nodeset_of(node);
    }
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
        const bool is_refill = command->verb == VERB_REFILL;
        value->placed_ns[node] = world->now_ns;
        world->corners[CORNER_REFILL] += is_refill;
        if (!is_refill) {
            take_key(world, value, packet);
        }
    }
}

/* ---- What the holders believe ---- */

/* Has it no holder, or one that has yet to hear of some node's loss? */
static bool is_cut_off(struct world *world, const struct value *value)
{
    ACTORS_EACH (actor, world) {
        for (unsigned node = 0; actor->value == value && node < world->server_count; node++) {
            const struct connection *connection =
                &actor->host->links[node].connections[COMMAND_CONNECTION];
            if (world->servers[node].forgot_ns >= max(connection->last_read_ns, 0)) {
                return true;
            }
        }
    }
    return value->handles == 0;
}

static bool is_overtaken(struct world *world, struct value *value, const struct value *rival)
{
    if (value->longest_ns <= horizon_ns(&world->plan, rival) || !is_cut_off(world, value)) {
        return value->overtaken_ns != NEVER;
    }
    value->overtaken_ns = min(value->overtaken_ns, world->now_ns);
    return true;
}

static void judge_overlap(struct world *world, struct value *one, struct value *other)
{
    TRACE(world, "v%u and v%u are both held", one->id, other->id);
    if (is_unguarded(&world->plan) || one->is_attacked || other->is_attacked) {
        REACHED(world, UNGUARDED_OVERLAP);
    } else if (one->was_deceived || other->was_deceived) {
        REACHED(world, UNSEEN_OVERLAP);
        world->promises_are_void = true;
    } else if (is_overtaken(world, other, one) || is_overtaken(world, one, other)) {
        REACHED(world, LONG_OVERLAP);
    } else {
        trace_fault(world, "two holders: v%u and v%u", one->id, other->id);
    }
}

/* A token is above that of every grant made before its raise was sent, whatever else has gone
 * wrong. Unless their leases overlap, that is every earlier grant. */
static void check_token(struct world *world, const struct value *value)
{
    REACHED(world, FENCED_GRANT);
    world->corners[CORNER_PROPOSED] += value->raised_ns == 0;
    world->promises_are_void = world->promises_are_void || value->was_deceived;
    for (unsigned i = 0; i < world->granted_count && !world->promises_are_void; i++) {
        const struct value *earlier = world->granted[i];
        const bool raced = earlier->granted_ns >= max(value->raised_ns, value->asked_ns);
        REQUIRE(world,
                !exclude_each_other(&value->target, &earlier->target) ||
                    value->token > earlier->token || (raced && value->token != earlier->token),
                "the token of v%u is not above that of v%u", value->id, earlier->id);
    }
}

/* Two jobs start a cooldown apart, unless nodes have lost its record. */
static void check_cooldown(struct world *world, const struct value *value)
{
    const struct plan *plan = &world->plan;
    for (unsigned i = 0; i < world->granted_count && !lose_data(plan->mishaps); i++) {
        const struct value *earlier = world->granted[i];
        if (plan->changes == 0 && exclude_each_other(&value->target, &earlier->target)) {
            REACHED(world, COOLED);
            REQUIRE(world,
                    world->now_ns - earlier->asked_ns >= less_drift(plan, earlier->cooldown_ns),
                    "v%u was granted within the cooldown of v%u", value->id, earlier->id);
        }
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
    REQUIRE(world, lease_certain_until(&actor->hold->lease) > host_now(actor->host),
            "v%u had lapsed when it was granted", value->id);
    REQUIRE(world, target->slot < max(actor->role.parameters.target.slots, 1), "no such slot");
    value->granted_ns = world->now_ns;
    value->token = actor->hold->lease.fence;
    if (value->token != 0) {
        check_token(world, value);
    }
    if (actor->hold->cooldown_ends_ns != 0) {
        value->cooldown_ns = actor->task.acquire.parameters.cooldown_ms * MILLISECOND;
        check_cooldown(world, value);
    }
    world->granted[world_take(world, &world->granted_count, VALUES_MAX)] = value;
}

static void check_claim(struct world *world, struct value *value, nodeset list, int64_t until_ns)
{
    nodeset backing = 0;
    NODES_EACH (node, list) {
        backing |= value->kept_until_ns[node] >= until_ns ? nodeset_of(node) : 0;
    }
    REQUIRE(world, is_majority(backing, list), "v%u is valid for longer than a majority keeps it",
            value->id);
    value->longest_ns = max(value->longest_ns, until_ns - world->now_ns);
    REQUIRE(world,
            world->promises_are_void ||
                until_ns - world->plan.longest_ttl_ns <= value->overtaken_ns,
            "v%u was extended after a rival had had the lock", value->id);
    /* Markers go with the rest of the data, and a node that joins the list never had one. */
    const bool keeps_markers = !lose_data(world->plan.mishaps) && world->plan.changes == 0;
    REQUIRE(world, !keeps_markers || until_ns - world->plan.longest_ttl_ns <= value->broken_ns,
            "v%u was extended after it had been broken", value->id);

    for (unsigned i = 0; i < world->granted_count && !world->promises_are_void; i++) {
        struct value *other = world->granted[i];
        if (other == value || other->claimed_until_ns <= world->now_ns) {
            continue;
        }
        if (exclude_each_other(&value->target, &other->target)) {
            judge_overlap(world, value, other);
        }
        world->corners[CORNER_READERS_OVERLAP] += value->target.shared && other->target.shared;
    }
}

/* A node that the lease counts on has the key, unless its loss has yet to be heard of. */
static void check_kept(struct world *world, const struct actor *actor)
{
    const struct value *value = actor->value;
    NODES_EACH (node, actor->hold->lease.kept) {
        const struct server *server = &world->servers[node];
        const int64_t confirmed_ns = actor->host->engine->nodes.ages.of[node].confirmed_ns;
        if (server->forgot_ns >= 0 && server->hidden_loss_ns < 0 && server->stepped_ns == NEVER &&
            confirmed_ns > clock_read(&actor->host->clock, server->forgot_ns)) {
            REQUIRE(world,
                    store_expiry_ms(&world->stores[node], &value->target,
                                    server_now_ms(world, node)) > 0,
                    "v%u counts on n%u, which has lost it", value->id, node);
        }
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
    if (!is_unguarded(&world->plan) && !value->is_attacked && now_ns < lease_ends_at(lease)) {
        check_kept(world, actor);
    }
    world->corners[CORNER_RECLAIMED] += actor->was_reclaiming && lease->reclaim_by_ns == NEVER;
    actor->was_reclaiming = lease->reclaim_by_ns != NEVER;
    const nodeset list = actor->hold->version->rules.all;
    const bool is_first = actor->seen_until_ns == LONG_AGO;
    const int64_t certain_ns = lease_certain_until(lease);
    if (certain_ns == actor->seen_until_ns && list == actor->seen_list) {
        return;
    }
    REQUIRE(world, is_first || now_ns < actor->seen_until_ns, "v%u came back after it had ended",
            value->id);
    REQUIRE(world, lease->max_hold_ns == 0 || lease->valid_until_ns <= now_ns + lease->max_hold_ns,
            "v%u outlasts its cap", value->id);
    value->claimed_until_ns = certain_ns < actor->seen_until_ns ? 0 : value->claimed_until_ns;
    world->corners[CORNER_EXTENSION] += !is_first;
    world->corners[CORNER_MOVED] += !is_first && list != actor->seen_list;
    actor->seen_until_ns = certain_ns;
    actor->seen_list = list;

    const int64_t until_ns = clock_when(&actor->host->clock, certain_ns);
    TRACE(world, "a%u HOLDS %s as v%u until %.3f", actor->id, trace_target(&value->target).text,
          value->id, in_ms(until_ns));
    if (until_ns > world->now_ns) {
        value->claimed_until_ns = max(value->claimed_until_ns, until_ns);
        check_claim(world, value, list, until_ns);
    }
}
