/* extend.c: the requests on a handle that stays: extending it, checking it, and waiting for its
 * loss. */

#include "engine/lock/extend.h"

#include "engine/lock/cause.h"
#include "engine/lock/explain.h"
#include "engine/lock/renewal.h"
#include "engine/scheduler.h"

static void end_if_lost(struct engine *engine, struct request *request, const struct hold *hold)
{
    if (!hold_is_held(hold)) {
        redlock__request_end(engine, request, REDLOCK_LOST,
                             redlock__hold_explain_loss(engine, hold, ""));
    }
}

static void observe_hold(struct engine *engine, struct hold *hold, struct hold_observer *observer)
{
    redlock__hold_check(engine, hold);
    list_append(&hold->observers, &observer->link);
    observer->changed(engine, observer);
}

/* ---- Extending ---- */

static void decided(struct engine *engine, struct round_listener *listener)
{
    struct extend *extend = CONTAINER_OF(listener, struct extend, listener);
    redlock__request_end(engine, &extend->request, listener->round->tally.status,
                         redlock__explain_round(engine, listener->round));
}

static void send_extension(struct engine *engine, struct timer *timer)
{
    struct extend *extend = CONTAINER_OF(timer, struct extend, turn);
    if (redlock__renewal_extend(engine, extend->hold, extend->ttl_ns, &extend->listener) == NULL) {
        redlock__request_end(engine, &extend->request, REDLOCK_SYSTEM, NULL);
    }
}

/* A round that has found the loss is about to say more of it. */
static void extended_hold_changed(struct engine *engine, struct hold_observer *observer)
{
    struct extend *extend = CONTAINER_OF(observer, struct extend, observer);
    if (extend->listener.round == NULL || !extend->listener.round->tally.decided) {
        end_if_lost(engine, &extend->request, extend->hold);
    }
}

static void start_extend(struct engine *engine, struct request *request)
{
    struct extend *extend = CONTAINER_OF(request, struct extend, request);
    redlock__timer_queue(engine, &extend->turn, request->urgent ? WORK_BLOCKING : WORK_RELEASE,
                         send_extension);
    observe_hold(engine, extend->hold, &extend->observer);
}

static void stop_extend(struct engine *engine, struct request *request)
{
    struct extend *extend = CONTAINER_OF(request, struct extend, request);
    list_remove(&extend->observer.link);
    redlock__timer_clear(engine, &extend->turn);
    redlock__round_forget(engine, &extend->listener);
}

void redlock__extend_init(struct extend *extend, struct hold *hold, int64_t ttl_ns)
{
    static const struct request_type type = {
        .start = start_extend, .stop = stop_extend, .survives_close = true};
    *extend = (struct extend){.request.type = &type,
                              .hold = hold,
                              .ttl_ns = ttl_ns,
                              .observer.changed = extended_hold_changed,
                              .listener.changed = decided};
}

/* ---- Waiting for the loss ---- */

static void watched_hold_changed(struct engine *engine, struct hold_observer *observer)
{
    struct loss_wait *wait = CONTAINER_OF(observer, struct loss_wait, observer);
    end_if_lost(engine, &wait->request, wait->hold);
}

static void start_loss_wait(struct engine *engine, struct request *request)
{
    struct loss_wait *wait = CONTAINER_OF(request, struct loss_wait, request);
    observe_hold(engine, wait->hold, &wait->observer);
}

static void stop_loss_wait(struct engine *engine, struct request *request)
{
    (void)engine;
    list_remove(&CONTAINER_OF(request, struct loss_wait, request)->observer.link);
}

void redlock__loss_wait_init(struct loss_wait *wait, struct hold *hold)
{
    static const struct request_type type = {
        .start = start_loss_wait, .stop = stop_loss_wait, .survives_close = true};
    *wait = (struct loss_wait){
        .request.type = &type, .hold = hold, .observer.changed = watched_hold_changed};
}

/* ---- Checking, which waits only for the cause of a loss ---- */

static void checked_hold_changed(struct engine *engine, struct hold_observer *observer)
{
    struct loss_wait *check = CONTAINER_OF(observer, struct loss_wait, observer);
    const struct hold *hold = check->hold;
    const struct lease *lease = &hold->lease;
    if (!hold_is_held(hold)) {
        if (!redlock__hold_awaits_cause(hold)) {
            end_if_lost(engine, &check->request, hold);
        }
    } else if (lease->reclaim_by_ns < lease->valid_until_ns ||
               (hold->renews && lease->valid_until_ns < lease->hold_until_ns &&
                lease->valid_until_ns - engine->now_ns < lease->ttl_ns * 3 / 5)) {
        char cause[CAUSE_SIZE];
        redlock__cause_describe(engine, lease, hold->renews, hold->timer.entry.at_ns, cause);
        redlock__request_end(
            engine, &check->request, REDLOCK_NO_QUORUM,
            redlock__report_new(engine, &hold->target, QUOTED_NAME " is in danger: %s", cause));
    } else {
        redlock__request_end(engine, &check->request, REDLOCK_OK, NULL);
    }
}

void redlock__check_init(struct loss_wait *check, struct hold *hold)
{
    redlock__loss_wait_init(check, hold);
    check->observer.changed = checked_hold_changed;
}
