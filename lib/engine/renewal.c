/* renewal.c: keeps a granted hold: renews it, repairs its key, moves it to a new node list, and
 * notices its end.
 *
 * A repair is an early renewal, and never a bare SET: only a whole round knows which nodes may be
 * refilled. A hold that is not renewed is repaired only where a node has lost data, by a round that
 * adds nothing to its lease. */

#include "engine/renewal.h"

#include "engine/state.h"

/* Repairs back off to this pause, or in a client with many holds to this much for each. */
#define REPAIR_PAUSE_MAX_NS SECOND
#define REPAIR_PAUSE_EACH_NS (100 * MICROSECOND)

/* ---- When the nodes are out of reach ---- */

/* A back-off must not outlast a lease that an outage has not. Nor must our patience with a silent
 * connection, which a firewall may have forgotten. */
static void rescue(struct engine *engine, int64_t valid_until_ns)
{
    const int64_t patience_ns =
        4 * engine_rules(engine)->timeout_ns + 2 * engine->settings.connect_timeout_ns;
    redlock__nodes_hurry(engine);
    if (valid_until_ns - engine->now_ns < patience_ns) {
        engine->effects.hurry |= engine->nodes.in_phase[NODE_STALLED];
        engine->effects.replace |= engine->nodes.in_phase[NODE_STALLED];
    }
}

/* Runs for as long as renewals wait in the window for lack of a quorum. */
static void rescue_waiting(struct engine *engine, struct timer *timer)
{
    const int64_t deadline_ns = redlock__window_renewal_deadline_ns(engine);
    if (deadline_ns != NEVER && !redlock__nodes_are_reachable(engine, engine_rules(engine))) {
        const int64_t pause_ns =
            max(min((deadline_ns - engine->now_ns) / 8, SECOND), 10 * MILLISECOND);
        rescue(engine, deadline_ns);
        redlock__timer_set(engine, timer, engine->now_ns + pause_ns, rescue_waiting);
    }
}

void redlock__renewal_nodes_changed(struct engine *engine)
{
    if (!redlock__timer_is_set(engine, &engine->rescue_timer)) {
        rescue_waiting(engine, &engine->rescue_timer);
    }
}

/* ---- Scheduling ---- */

static bool wants_rounds(const struct hold *hold)
{
    return hold->renews || (hold->lease.doubted != 0 && !hold->withdrawn);
}

static void review_on_time(struct engine *engine, struct timer *timer)
{
    redlock__renewal_review(engine, CONTAINER_OF(timer, struct hold, timer));
}

static void retry_later(struct engine *engine, struct hold *hold)
{
    redlock__lease_retry(&hold->lease, redlock__hold_rules(engine, hold), engine->now_ns,
                         engine_random(engine));
}

static void renew(struct engine *engine, struct window_entry *entry)
{
    struct hold *hold = CONTAINER_OF(entry, struct hold, window_entry);
    struct vote *vote =
        redlock__renewal_extend(engine, hold, hold->renews ? hold->lease.ttl_ns : 0, NULL);
    hold->repair_at_ns = NEVER;
    if (vote != NULL) {
        vote->is_renewal = true;
        hold->renewing = true;
    } else {
        retry_later(engine, hold);
        redlock__renewal_review(engine, hold);
    }
}

/* Queues the renewal or repair that is due, if any, and returns when the next one is. */
static int64_t schedule(struct engine *engine, struct hold *hold)
{
    struct window_entry *entry = &hold->window_entry;
    const int64_t until_ns = lease_certain_until(&hold->lease);
    const bool is_in_danger = hold->lease.reclaim_by_ns != NEVER;
    if (engine->now_ns >= min(hold->lease.renew_at_ns, is_in_danger ? hold->repair_at_ns : NEVER)) {
        redlock__window_queue_renewal(engine, entry, until_ns, renew);
        if (!redlock__nodes_are_reachable(engine, engine_rules(engine)) &&
            redlock__window_renewal_deadline_ns(engine) == until_ns) {
            rescue_waiting(engine, &engine->rescue_timer);
        }
        return NEVER;
    }
    if (engine->now_ns < hold->repair_at_ns) {
        return min(hold->lease.renew_at_ns, hold->repair_at_ns);
    }
    if (!redlock__window_is_queued(engine, entry)) {
        redlock__window_queue(engine, entry, PRIORITY_REPAIR, renew);
    }
    return hold->lease.renew_at_ns;
}

void redlock__renewal_review(struct engine *engine, struct hold *hold)
{
    if (redlock__hold_check(engine, hold)) {
        const int64_t next_ns =
            wants_rounds(hold) && !hold->renewing ? schedule(engine, hold) : NEVER;
        redlock__timer_set(engine, &hold->timer, min(next_ns, lease_ends_at(&hold->lease)),
                           review_on_time);
    }
}

/* ---- Repairing ---- */

static void repair_now(struct engine *engine, struct hold *hold)
{
    if (wants_rounds(hold)) {
        hold->repair_at_ns = engine->now_ns;
        hold->repair_pause_ns = 0;
        redlock__renewal_review(engine, hold);
    }
}

void redlock__renewal_repair_all(struct engine *engine)
{
    LIST_EACH (link, &engine->holds) {
        repair_now(engine, CONTAINER_OF(link, struct hold, in_engine));
    }
}

void redlock__renewal_reclaim(struct engine *engine, unsigned node)
{
    LIST_EACH (link, &engine->holds) {
        struct hold *hold = CONTAINER_OF(link, struct hold, in_engine);
        if (redlock__hold_check(engine, hold)) {
            redlock__lease_doubt(&hold->lease, redlock__hold_rules(engine, hold), node);
            repair_now(engine, hold);
        }
    }
}

/* Once for each vote. A node that is not up is left to redlock__renewal_repair_all. */
static bool ask_for_repair(struct engine *engine, struct vote *vote, nodeset lacking)
{
    struct hold *hold = vote->hold;
    const bool is_behind = hold->version != engine->nodes.current;
    if (vote->has_acted || ((lacking & engine->nodes.in_phase[NODE_UP]) == 0 && !is_behind)) {
        return false;
    }
    const int64_t pause_max_ns =
        max(REPAIR_PAUSE_MAX_NS,
            (int64_t)engine->counters[REDLOCK_COUNT_HELD_NOW] * REPAIR_PAUSE_EACH_NS);
    vote->has_acted = true;
    hold->repair_at_ns = min(hold->repair_at_ns, engine->now_ns + hold->repair_pause_ns);
    hold->repair_pause_ns = min(2 * hold->repair_pause_ns + MILLISECOND, pause_max_ns);
    return true;
}

void redlock__renewal_observe_grant(struct engine *engine, struct vote *vote, bool is_news)
{
    (void)is_news;
    const struct round *round = &vote->round;
    if (round->status == REDLOCK_OK && vote->hold->renews &&
        ask_for_repair(engine, vote, (round->no | round->failed) & ~round->yes)) {
        redlock__renewal_review(engine, vote->hold);
    }
}

/* ---- Extending ---- */

/* The new list's keys must cover all the validity that the old list's have given, or will. */
static bool may_move(const struct engine *engine, const struct vote *vote)
{
    const struct round *round = &vote->round;
    const struct hold *hold = vote->hold;
    return hold->version != engine->nodes.current && hold->undecided_extensions == 0 &&
           round->keys_last_ns >= hold->lease.valid_until_ns &&
           is_quorum(engine_rules(engine), round->counted);
}

static void take_decision(struct engine *engine, const struct vote *vote)
{
    struct hold *hold = vote->hold;
    const redlock_status status = vote->round.status;
    hold->undecided_extensions--;
    engine->counters[REDLOCK_COUNT_EXTENDED] += status == REDLOCK_OK && vote->round.ttl_ns > 0;
    if (vote->is_renewal) {
        hold->renewing = false;
    }
    if (vote->is_renewal && status != REDLOCK_OK) {
        retry_later(engine, hold);
    } else if (vote->is_renewal && !hold->renews) {
        hold->lease.renew_at_ns = NEVER;
    }
    if (status == REDLOCK_NO_QUORUM) {
        rescue(engine, lease_certain_until(&hold->lease));
    }
}

/* Returns whether the hold's schedule has changed. */
static bool follow_up_win(struct engine *engine, struct vote *vote, bool is_complete)
{
    const struct round *round = &vote->round;
    const nodeset lacking =
        (round->yes | round->no | round->failed) & ~round->counted & ~round->second_pending;
    if (may_move(engine, vote)) {
        redlock__hold_move(engine, vote->hold);
    }
    if ((lacking != 0 || is_complete) && ask_for_repair(engine, vote, lacking)) {
        return true;
    }
    if (is_complete && !vote->has_acted) {
        vote->hold->repair_pause_ns = 0;
    }
    return false;
}

static void observe_extension(struct engine *engine, struct vote *vote, bool is_news)
{
    struct hold *hold = vote->hold;
    const bool is_complete = (vote->round.pending | vote->round.second_pending) == 0;
    if (is_news) {
        take_decision(engine, vote);
    }
    const bool won = redlock__hold_check(engine, hold) && vote->round.status == REDLOCK_OK;
    if ((won && follow_up_win(engine, vote, is_complete)) || is_news) {
        redlock__renewal_review(engine, hold);
    }
    if (is_complete && vote->is_open) {
        vote->is_open = false;
        if (--hold->open_extensions == 0) {
            redlock__hold_notify(engine, hold);
        }
    }
}

struct vote *redlock__renewal_extend(struct engine *engine, struct hold *hold, int64_t ttl_ns,
                                     struct vote_listener *listener)
{
    const struct vote_plan plan = {
        .kind = ROUND_EXTEND, .ttl_ns = ttl_ns, .observe = observe_extension};
    struct vote *vote = redlock__vote_start(engine, hold, &plan, listener);
    if (vote != NULL) {
        vote->is_open = true;
        hold->open_extensions++;
        hold->undecided_extensions++;
    }
    return vote;
}
