/* acquire.c: the requests that give a handle: on a lock of any kind, or on one that is adopted. */

#include "engine/lock/acquire.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/lock/cooldown.h"
#include "engine/lock/explain.h"
#include "engine/lock/release.h"
#include "engine/lock/renewal.h"
#include "engine/scheduler.h"

/* The longest that REDLOCK_WAIT_YOUNG waits. */
#define YOUTH_WAIT_NS (60 * SECOND)

static void end(struct engine *engine, struct acquire *acquire, redlock_status status,
                struct report *failure)
{
    redlock__request_end(engine, &acquire->request, status, failure);
}

/* ---- Re-entry ---- */

/* What the parameters ask for that the hold does not have, or NULL. */
static const char *excess_over(const struct parameters *parameters, const struct hold *hold)
{
    KEYS_EACH (key, &parameters->target) {
        if (!redlock__target_has_key(&hold->target, key)) {
            return "as one lock: only some of these names are held together";
        }
    }
    if (hold->target.shared && !parameters->target.shared) {
        return "exclusively: it is held shared";
    }
    if (hold->target.slots != parameters->target.slots) {
        return "with another number of slots than it is held with";
    }
    if (parameters->fenced && hold->lease.fence == 0) {
        return "with REDLOCK_FENCE: it is held without a token";
    }
    if (parameters->cooldown_ms > 0 && hold->cooldown_ends_ns == 0) {
        return "with a cooldown: it is held without one";
    }
    return parameters->renews && !hold->renews ? "with REDLOCK_RENEW: it is held without renewal"
                                               : NULL;
}

/* Ends the request, and returns true, if this client holds any of its names under the same id. It
 * would otherwise wait for itself. */
static bool reenter(struct engine *engine, struct acquire *acquire)
{
    const struct parameters *parameters = &acquire->parameters;
    struct hold *hold = parameters->reentry != 0
                            ? redlock__hold_find(engine, &parameters->target, parameters->reentry)
                            : NULL;
    if (hold == NULL) {
        return false;
    }
    const char *excess = excess_over(parameters, hold);
    if (!redlock__hold_check(engine, hold)) {
        end(engine, acquire, REDLOCK_LOST, redlock__hold_explain_loss(engine, hold, ""));
    } else if (excess != NULL) {
        end(engine, acquire, REDLOCK_INVALID,
            redlock__report_new(engine, &parameters->target, "cannot re-enter " QUOTED_NAME " %s",
                                excess));
    } else {
        hold->references++;
        hold->handles++;
        acquire->hold = hold;
        end(engine, acquire, REDLOCK_OK, NULL);
    }
    return true;
}

/* Those who already wait under this id join the new hold now, or are refused. */
static void allow_reentry(struct engine *engine, struct hold *hold, uint64_t id)
{
    if (id != 0) {
        redlock__hold_allow_reentry(engine, hold, id);
        redlock__waiting_note_held(engine, &hold->target, id);
    }
}

/* ---- Waiting on ---- */

static timer_fn time_is_up;

/* Takes `failure` over. There is one only if something other than a holder is in the way. */
static void note_wait(struct engine *engine, struct acquire *acquire, struct report *failure)
{
    if (failure != NULL && !acquire->is_held_up) {
        redlock__report_log(
            engine, REDLOCK_LOG_ERROR,
            redlock__report_new(engine, &acquire->parameters.target, "waiting: %s", failure->text));
    }
    acquire->is_held_up = failure != NULL;
    free(failure);
}

/* When a quorum will be old enough, if it was not for the last attempt; else NEVER. */
static int64_t comes_of_age_ns(const struct engine *engine, const struct acquire *acquire)
{
    const int64_t old_at_ns = redlock__guard_quorum_at(
        engine_rules(engine), engine->nodes.in_phase[NODE_UP], acquire->parameters.ttl_ns);
    return old_at_ns > acquire->attempt.began_ns ? old_at_ns : NEVER;
}

static void wait_on(struct engine *engine, struct acquire *acquire, redlock_status status,
                    struct report *failure)
{
    note_wait(engine, acquire, failure);
    redlock__waiting_failed(engine, &acquire->waiter, status,
                            status == REDLOCK_NO_QUORUM ? comes_of_age_ns(engine, acquire) : NEVER);
}

/* After a last attempt without a quorum: sets the time of another, and returns true, if the nodes
 * were only too young and will soon be old enough. It looks in between, in case they are trusted.
 */
static bool outwait_youth(struct engine *engine, struct acquire *acquire)
{
    const int64_t old_at_ns = comes_of_age_ns(engine, acquire);
    acquire->young_until_ns = min(acquire->young_until_ns, engine->now_ns + YOUTH_WAIT_NS);
    if (old_at_ns > acquire->young_until_ns) {
        return false;
    }
    redlock__waiting_leave(engine, &acquire->waiter);
    redlock__timer_set(engine, &acquire->deadline,
                       min(old_at_ns, engine->now_ns + engine_rules(engine)->retry_delay_ns),
                       time_is_up);
    return true;
}

/* Gives up a grant that the caller will not get. */
static void drop_grant(struct engine *engine, struct acquire *acquire)
{
    if (acquire->hold != NULL) {
        redlock__release_unheard(engine, acquire->hold, WORK_BLOCKING);
        acquire->hold = NULL;
    }
}

/* ---- Winning ---- */

static void succeed(struct engine *engine, struct acquire *acquire, size_t spare)
{
    allow_reentry(engine, acquire->hold, acquire->parameters.reentry);
    redlock__waiting_win(engine, &acquire->waiter, spare, acquire->attempt.standing);
    end(engine, acquire, REDLOCK_OK, NULL);
}

static cooldown_fn cooldown_done;

/* Watches for a cooldown while it waits, and starts one once it has won. That ends the request if
 * there is no memory. */
static void see_to_cooldown(struct engine *engine, struct acquire *acquire)
{
    struct hold *hold = acquire->hold;
    const struct cooldown_plan plan = {hold != NULL ? COOLDOWN_START : COOLDOWN_WATCH,
                                       &acquire->parameters.target,
                                       hold,
                                       acquire->parameters.cooldown_ms,
                                       cooldown_done,
                                       &acquire->request};
    redlock__cooldown_free(engine, acquire->cooldown);
    acquire->cooldown = redlock__cooldown_start(engine, &plan);
    if (acquire->cooldown == NULL) {
        end(engine, acquire, REDLOCK_SYSTEM, NULL);
    }
}

static void cooldown_done(struct engine *engine, struct request *request, redlock_status status,
                          struct report *failure)
{
    struct acquire *acquire = CONTAINER_OF(request, struct acquire, request);
    if (status == REDLOCK_OK) {
        succeed(engine, acquire, 0);
    } else if (status == REDLOCK_NO_QUORUM && engine->now_ns < acquire->attempt.last_from_ns) {
        drop_grant(engine, acquire);
        redlock__timer_set(engine, &acquire->deadline, acquire->attempt.last_from_ns, time_is_up);
        wait_on(engine, acquire, status, failure);
        if (!reenter(engine, acquire)) {
            see_to_cooldown(engine, acquire);
        }
    } else {
        end(engine, acquire, status, failure);
    }
}

static void take_grant(struct engine *engine, struct acquire *acquire,
                       const struct attempt_result *result)
{
    acquire->hold = result->hold;
    redlock__timer_clear(engine, &acquire->deadline);
    if (acquire->parameters.cooldown_ms == 0) {
        succeed(engine, acquire, result->spare);
    } else {
        see_to_cooldown(engine, acquire);
    }
}

void redlock__acquire_claim(struct engine *engine, struct acquire *acquire, bool cancelled)
{
    struct hold *hold = acquire->hold;
    if (cancelled || engine->closing) {
        redlock__request_revise(engine, &acquire->request, REDLOCK_CANCELLED,
                                redlock__request_cancellation(engine));
    } else if (!redlock__hold_check(engine, hold)) {
        redlock__request_revise(engine, &acquire->request, REDLOCK_NO_QUORUM,
                                redlock__report_new(engine, &hold->target,
                                                    "no quorum for " QUOTED_NAME
                                                    " in time: the nodes or this process "
                                                    "were too slow for a ttl of %" PRId64 " ms",
                                                    hold->lease.ttl_ns / MILLISECOND));
    } else {
        redlock__hold_move(engine, hold, MOVE_CLAIM);
    }
}

/* ---- Attempts, and the waits between them ---- */

static enum work work_of(const struct acquire *acquire, enum work wanted)
{
    return acquire->request.urgent ? WORK_BLOCKING : wanted;
}

static void attempt_done(struct engine *engine, struct attempt *attempt,
                         const struct attempt_result *result)
{
    struct acquire *acquire = CONTAINER_OF(attempt, struct acquire, attempt);
    const bool may_help = result->status == REDLOCK_BUSY ||
                          (result->status == REDLOCK_NO_QUORUM && !result->is_denied);
    if (result->status == REDLOCK_OK) {
        take_grant(engine, acquire, result);
    } else if (reenter(engine, acquire)) {
        free(result->failure);
    } else if (may_help && engine->now_ns < attempt->last_from_ns) {
        wait_on(engine, acquire, result->status, result->failure);
    } else if (result->status == REDLOCK_NO_QUORUM && acquire->parameters.waits_young &&
               outwait_youth(engine, acquire)) {
        note_wait(engine, acquire, result->failure);
    } else {
        end(engine, acquire, result->status, result->failure);
    }
}

static void invited(struct engine *engine, struct waiter *waiter, enum work work,
                    enum standing standing)
{
    struct acquire *acquire = CONTAINER_OF(waiter, struct acquire, waiter);
    if (!reenter(engine, acquire)) {
        redlock__attempt_start(engine, &acquire->attempt,
                               work == WORK_BACKGROUND ? work : work_of(acquire, work), standing);
    }
}

/* The last attempt is made wherever it stands in the queue, so that the status is the truth of this
 * moment. */
static void time_is_up(struct engine *engine, struct timer *timer)
{
    struct acquire *acquire = CONTAINER_OF(timer, struct acquire, deadline);
    if (acquire->request.state == REQUEST_CONNECTING) {
        if (!acquire->request.type->needs_every_node) {
            redlock__request_go_ahead(engine, &acquire->request);
        }
    } else if (acquire->attempt.running) {
        redlock__attempt_hurry(engine, &acquire->attempt, work_of(acquire, WORK_ACQUIRE));
    } else {
        redlock__waiting_interrupt(engine, &acquire->waiter);
        invited(engine, &acquire->waiter, WORK_ACQUIRE, STANDING_NONE);
    }
}

static void start(struct engine *engine, struct request *request)
{
    struct acquire *acquire = CONTAINER_OF(request, struct acquire, request);
    engine_count_span(engine, REDLOCK_COUNT_WAITING_NOW, REDLOCK_COUNT_WAITED_MS, 1);
    acquire->is_waiting = true;
    acquire->attempt.last_from_ns =
        acquire->wait_ns == NEVER ? NEVER : engine->now_ns + acquire->wait_ns;
    if (!reenter(engine, acquire) && acquire->wait_ns > 0) {
        redlock__timer_set(engine, &acquire->deadline, acquire->attempt.last_from_ns, time_is_up);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    struct acquire *acquire = CONTAINER_OF(request, struct acquire, request);
    if (engine->now_ns >= acquire->attempt.last_from_ns) {
        invited(engine, &acquire->waiter, WORK_ACQUIRE, STANDING_NONE);
    } else if (!reenter(engine, acquire) &&
               !redlock__waiting_join(engine, &acquire->waiter, &acquire->parameters.target)) {
        end(engine, acquire, REDLOCK_SYSTEM, NULL);
    } else if (acquire->parameters.cooldown_ms > 0 && request->state == REQUEST_RUNNING) {
        see_to_cooldown(engine, acquire);
    }
}

/* A failure leaves nothing on the nodes. */
static void stop(struct engine *engine, struct request *request)
{
    struct acquire *acquire = CONTAINER_OF(request, struct acquire, request);
    if (acquire->is_waiting) {
        engine_count_span(engine, REDLOCK_COUNT_WAITING_NOW, REDLOCK_COUNT_WAITED_MS, -1);
        acquire->is_waiting = false;
    }
    redlock__timer_clear(engine, &acquire->deadline);
    redlock__cooldown_free(engine, acquire->cooldown);
    acquire->cooldown = NULL;
    redlock__attempt_stop(engine, &acquire->attempt);
    redlock__waiting_leave(engine, &acquire->waiter);
    if (request->status != REDLOCK_OK) {
        drop_grant(engine, acquire);
        redlock__request_await_writes(engine, request);
    }
}

void redlock__acquire_init(struct acquire *acquire, const struct parameters *parameters,
                           int64_t wait_ns)
{
    static const struct request_type type = {.start = start, .connected = connected, .stop = stop};
    /* A cooldown's record may be left on one node alone, and that may be the last to connect. */
    static const struct request_type type_with_cooldown = {
        .start = start, .connected = connected, .stop = stop, .needs_every_node = true};
    *acquire = (struct acquire){
        .request.type = parameters->cooldown_ms > 0 ? &type_with_cooldown : &type,
        .parameters = *parameters,
        .wait_ns = wait_ns,
        .young_until_ns = NEVER,
        .waiter = {.invite = invited, .reentry = parameters->reentry},
        .attempt = {.parameters = &acquire->parameters, .done = attempt_done},
    };
}

/* ---- Adopting ---- */

static void adoption_decided(struct engine *engine, struct round_listener *listener)
{
    struct adopt *adopt = CONTAINER_OF(listener, struct adopt, listener);
    const struct round *round = listener->round;
    if (round->tally.status == REDLOCK_OK) {
        adopt->hold = round->hold;
        /* Its key may be on any node, even one that is down. */
        adopt->hold->queued_to = redlock__send_keeping_up(engine);
        redlock__hold_move(engine, adopt->hold, MOVE_WIN);
        redlock__hold_move(engine, adopt->hold, MOVE_CLAIM);
        allow_reentry(engine, adopt->hold, adopt->parameters.reentry);
        redlock__renewal_review(engine, adopt->hold);
    }
    redlock__request_end(engine, &adopt->request, round->tally.status,
                         redlock__explain_round(engine, round));
}

static void start_round(struct engine *engine, struct adopt *adopt, unsigned slot)
{
    const struct round_plan plan = {.kind = ROUND_ADOPT,
                                    .ttl_ns = adopt->parameters.ttl_ns,
                                    .observe = redlock__renewal_observe_grant};
    struct target target = adopt->parameters.target;
    target.slot = (uint16_t)slot;
    struct hold *hold = redlock__hold_new(engine, &adopt->parameters, &target);
    if (hold == NULL || redlock__round_start(engine, hold, &plan, &adopt->listener) == NULL) {
        redlock__request_end(engine, &adopt->request, REDLOCK_SYSTEM, NULL);
    }
    redlock__hold_unreference(engine, hold);
}

/* If no slot has the value on a quorum, the round on the best guess says why. */
static void slot_found(struct engine *engine, struct slot_finder *finder, struct slot_choice choice)
{
    start_round(engine, CONTAINER_OF(finder, struct adopt, slots), choice.slot);
}

static void start_adoption(struct engine *engine, struct request *request)
{
    struct adopt *adopt = CONTAINER_OF(request, struct adopt, request);
    engine->shares_holds = true;
    if (adopt->parameters.target.slots <= 1) {
        start_round(engine, adopt, 0);
    } else if (!redlock__slots_find(engine, &adopt->slots, &adopt->parameters.target,
                                    engine_rules(engine)->timeout_ns, slot_found)) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop_adoption(struct engine *engine, struct request *request)
{
    struct adopt *adopt = CONTAINER_OF(request, struct adopt, request);
    redlock__slots_stop(engine, &adopt->slots);
    redlock__round_forget(engine, &adopt->listener);
}

void redlock__adopt_init(struct adopt *adopt, const struct parameters *parameters)
{
    static const struct request_type type = {.connected = start_adoption, .stop = stop_adoption};
    *adopt = (struct adopt){
        .request.type = &type, .parameters = *parameters, .listener.changed = adoption_decided};
}
