/* renewal.c: keeps a granted hold: renews it, repairs its key, moves it to a new node list, and
 * notices its end.
 *
 * A repair is an early renewal, and never a bare SET: only a whole round knows which nodes may be
 * refilled. A hold that is not renewed is repaired only where a node has lost data, by a round that
 * adds nothing to its lease. */

#include "engine/lock/renewal.h"

#include "engine/nodes.h"
#include "engine/scheduler.h"

/* Repairs back off to this pause, or in a client with many holds to this much for each. */
#define REPAIR_PAUSE_MAX_NS SECOND
#define REPAIR_PAUSE_EACH_NS (100 * MICROSECOND)

/* ---- When the nodes are out of reach ---- */

/* A back-off must not outlast a lease that an outage has not. Nor must our patience with a silent
 * connection, which a firewall may have forgotten. */
static void reconnect_early(struct engine *engine, int64_t valid_until_ns)
{
    const int64_t patience_ns =
        4 * engine_rules(engine)->timeout_ns + 2 * engine->settings.connect_timeout_ns;
    redlock__nodes_hurry(engine);
    if (valid_until_ns - engine->now_ns < patience_ns) {
        engine->effects.hurry |= engine->nodes.in_phase[NODE_STALLED];
        engine->effects.replace |= engine->nodes.in_phase[NODE_STALLED];
    }
}

/* Runs for as long as renewals wait for their turn for lack of a quorum. */
static void reconnect_while_renewals_wait(struct engine *engine, struct timer *timer)
{
    const int64_t deadline_ns = redlock__scheduler_first_ns(engine, WORK_URGENT_RENEWAL);
    if (deadline_ns != NEVER && !redlock__nodes_are_reachable(engine, engine_rules(engine))) {
        const int64_t pause_ns =
            max(min((deadline_ns - engine->now_ns) / 8, SECOND), 10 * MILLISECOND);
        reconnect_early(engine, deadline_ns);
        redlock__timer_set(engine, timer, engine->now_ns + pause_ns, reconnect_while_renewals_wait);
    }
}

void redlock__renewal_nodes_changed(struct engine *engine)
{
    if (!redlock__timer_is_set(engine, &engine->reconnect_timer)) {
        reconnect_while_renewals_wait(engine, &engine->reconnect_timer);
    }
}

/* ---- Scheduling ---- */

static bool wants_rounds(const struct hold *hold)
{
    return hold->state != HOLD_LEAVING && (hold->renews || hold->lease.doubted != 0);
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

static void renew(struct engine *engine, struct hold *hold)
{
    struct round *round =
        redlock__renewal_extend(engine, hold, hold->renews ? hold->lease.ttl_ns : 0, NULL);
    hold->repair_at_ns = NEVER;
    if (round != NULL) {
        round->is_renewal = true;
        hold->renewing = true;
    } else {
        retry_later(engine, hold);
    }
}

/* The scheduler also fires the timer without a turn, when the wait for one has been too long. */
static void take_turn(struct engine *engine, struct timer *timer)
{
    struct hold *hold = CONTAINER_OF(timer, struct hold, timer);
    if (engine->now_ns < timer->entry.at_ns) {
        renew(engine, hold);
    }
    redlock__renewal_review(engine, hold);
}

void redlock__renewal_review(struct engine *engine, struct hold *hold)
{
    if (!redlock__hold_check(engine, hold)) {
        return;
    }
    const struct lease *lease = &hold->lease;
    const int64_t ends_ns = lease_ends_at(lease);
    const int64_t urgent_ns =
        lease->reclaim_by_ns != NEVER ? LONG_AGO : ends_ns - lease->ttl_ns / 2;
    const int64_t due_ns =
        wants_rounds(hold) && !hold->renewing ? min(lease->renew_at_ns, hold->repair_at_ns) : NEVER;
    const bool is_reachable = redlock__nodes_are_reachable(engine, engine_rules(engine));
    if (engine->now_ns < due_ns) {
        redlock__timer_set(engine, &hold->timer, min(due_ns, ends_ns), review_on_time);
    } else if (engine->now_ns < urgent_ns && is_reachable) {
        redlock__timer_queue_until(engine, &hold->timer, WORK_RENEWAL, urgent_ns, take_turn);
    } else {
        redlock__timer_queue_until(engine, &hold->timer, WORK_URGENT_RENEWAL, ends_ns, take_turn);
        if (!is_reachable && redlock__scheduler_first_ns(engine, WORK_URGENT_RENEWAL) == ends_ns) {
            reconnect_while_renewals_wait(engine, &engine->reconnect_timer);
        }
    }
}

/* ---- Repairing ---- */

static void repair_now(struct engine *engine, struct hold *hold)
{
    if (wants_rounds(hold)) {
        hold->repair_at_ns = engine->now_ns;
        hold->repairs = 0;
        redlock__renewal_review(engine, hold);
    }
}

void redlock__renewal_repair(struct engine *engine, nodeset nodes)
{
    LIST_EACH (link, &engine->holds) {
        struct hold *hold = CONTAINER_OF(link, struct hold, in_engine);
        if ((nodes & ~hold->lease.kept) != 0) {
            repair_now(engine, hold);
        }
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

/* Once for each round. A node that is not up is left to redlock__renewal_repair. */
static bool ask_for_repair(struct engine *engine, struct round *round, nodeset lacking)
{
    struct hold *hold = round->hold;
    const bool is_behind = hold->version != engine->nodes.current;
    if (round->has_acted || ((lacking & engine->nodes.in_phase[NODE_UP]) == 0 && !is_behind)) {
        return false;
    }
    const int64_t pause_max_ns =
        max(REPAIR_PAUSE_MAX_NS,
            (int64_t)engine->counters[REDLOCK_COUNT_HELD_NOW] * REPAIR_PAUSE_EACH_NS);
    round->has_acted = true;
    const int64_t pause_ns = min(((INT64_C(1) << hold->repairs) - 1) * MILLISECOND, pause_max_ns);
    hold->repair_at_ns = min(hold->repair_at_ns, engine->now_ns + pause_ns);
    hold->repairs = (unsigned char)(hold->repairs + (pause_ns < pause_max_ns));
    return true;
}

void redlock__renewal_observe_grant(struct engine *engine, struct round *round, bool is_news)
{
    (void)is_news;
    const struct tally *tally = &round->tally;
    if (tally->status == REDLOCK_OK && wants_rounds(round->hold) &&
        ask_for_repair(engine, round,
                       ((tally->no | tally->failed) & ~tally->yes) | round->hold->lease.doubted)) {
        redlock__renewal_review(engine, round->hold);
    }
}

/* ---- Extending ---- */

/* The new list's keys must cover all the validity that the old list's have given, or will. */
static bool may_move(const struct engine *engine, const struct round *round)
{
    const struct tally *tally = &round->tally;
    const struct hold *hold = round->hold;
    return hold->version != engine->nodes.current && hold->undecided_extensions == 0 &&
           tally->keys_last_ns >= hold->lease.valid_until_ns &&
           is_quorum(engine_rules(engine), tally->counted);
}

static void take_decision(struct engine *engine, const struct round *round)
{
    struct hold *hold = round->hold;
    const redlock_status status = round->tally.status;
    hold->undecided_extensions--;
    engine->counters[REDLOCK_COUNT_EXTENDED] += status == REDLOCK_OK && round->tally.ttl_ns > 0;
    if (round->is_renewal) {
        hold->renewing = false;
    }
    if (round->is_renewal && status != REDLOCK_OK) {
        retry_later(engine, hold);
    } else if (round->is_renewal && !hold->renews) {
        hold->lease.renew_at_ns = NEVER;
    }
    if (status == REDLOCK_NO_QUORUM) {
        reconnect_early(engine, lease_certain_until(&hold->lease));
    }
}

/* Returns whether the hold's schedule has changed. */
static bool follow_up_win(struct engine *engine, struct round *round, bool is_complete)
{
    const struct tally *tally = &round->tally;
    const nodeset lacking =
        (tally->yes | tally->no | tally->failed) & ~tally->counted & ~tally->second_pending;
    if (may_move(engine, round)) {
        redlock__hold_repin(engine, round->hold);
    }
    if ((lacking != 0 || is_complete) && ask_for_repair(engine, round, lacking)) {
        return true;
    }
    if (is_complete && !round->has_acted) {
        round->hold->repairs = 0;
    }
    return false;
}

static void observe_extension(struct engine *engine, struct round *round, bool is_news)
{
    struct hold *hold = round->hold;
    const bool is_complete = (round->tally.pending | round->tally.second_pending) == 0;
    if (is_news) {
        take_decision(engine, round);
    }
    const bool won = redlock__hold_check(engine, hold) && round->tally.status == REDLOCK_OK;
    if ((won && follow_up_win(engine, round, is_complete)) || is_news) {
        redlock__renewal_review(engine, hold);
    }
    if (is_complete && round->is_open) {
        round->is_open = false;
        if (--hold->open_extensions == 0) {
            redlock__hold_notify(engine, hold);
        }
    }
}

struct round *redlock__renewal_extend(struct engine *engine, struct hold *hold, int64_t ttl_ns,
                                      struct round_listener *listener)
{
    const struct round_plan plan = {
        .kind = ROUND_EXTEND, .ttl_ns = ttl_ns, .observe = observe_extension};
    struct round *round = redlock__round_start(engine, hold, &plan, listener);
    if (round != NULL) {
        round->is_open = true;
        hold->open_extensions++;
        hold->undecided_extensions++;
    }
    return round;
}
