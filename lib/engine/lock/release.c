/* release.c: the requests that end a handle: releasing and detaching. */

#include "engine/lock/release.h"

#include "engine/lock/explain.h"
#include "engine/lock/renewal.h"
#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "engine/wait/waiting.h"

/* ---- Releasing a hold ---- */

/* Any reply may be the one that tells of a waiter, also after the decision. */
static void observe(struct engine *engine, struct round *round, bool is_news)
{
    (void)is_news;
    if (round->someone_waits && !round->has_acted) {
        round->has_acted = true;
        redlock__waiting_note_wanted(engine, &round->hold->target);
    }
}

static void send_release(struct engine *engine, struct timer *timer)
{
    static const struct round_plan plan = {.kind = ROUND_RELEASE, .observe = observe};
    struct hold *hold = CONTAINER_OF(timer, struct hold, timer);
    struct release *release = hold->release;
    hold->release = NULL;
    redlock__hold_restore_cooldown(engine, hold, hold->lease.doubted);
    const struct round *round =
        redlock__round_start(engine, hold, &plan, release != NULL ? &release->listener : NULL);
    if (round == NULL) {
        redlock__hold_delete(engine, hold);
    }
    /* Only now, so that a burst of releases does not send its events ahead of everything. */
    if (hold->lease.state == LEASE_FINISHED) {
        redlock__hold_record_end(engine, hold,
                                 (struct history_event){HISTORY_RELEASED, .exit_status = -1});
    }
    if (release != NULL) {
        redlock__request_await_writes(engine, &release->request);
    }
    if (release != NULL && round == NULL) {
        redlock__request_end(engine, &release->request, REDLOCK_SYSTEM, NULL);
    }
    redlock__waiting_note_released(engine, &hold->target);
    redlock__hold_unreference(engine, hold);
}

/* The lease ends here, however long the release then has to wait for room. */
static void end_hold(struct engine *engine, struct hold *hold)
{
    redlock__hold_move(engine, hold, MOVE_LEAVE);
    redlock__hold_finish(engine, hold);
    hold->references++; /* for send_release */
}

void redlock__release_all(struct engine *engine)
{
    while (!list_is_empty(&engine->holds)) {
        struct hold *hold = CONTAINER_OF(engine->holds.next, struct hold, in_engine);
        end_hold(engine, hold);
        redlock__timer_queue(engine, &hold->timer, WORK_RELEASE, send_release);
    }
}

/* False also for the last handle on a hold that closing has released. */
static bool end_handle(struct engine *engine, struct hold *hold)
{
    redlock__hold_check(engine, hold);
    return --hold->handles == 0 && hold_has_handles(hold);
}

void redlock__release_unheard(struct engine *engine, struct hold *hold, enum work work)
{
    if (end_handle(engine, hold)) {
        end_hold(engine, hold);
        if (work == WORK_BLOCKING) {
            send_release(engine, &hold->timer);
        } else {
            redlock__timer_queue(engine, &hold->timer, work, send_release);
        }
    }
    redlock__hold_unreference(engine, hold);
}

/* ---- The release request ---- */

static void released_hold_changed(struct engine *engine, struct hold_observer *observer)
{
    struct release *release = CONTAINER_OF(observer, struct release, observer);
    if (!redlock__hold_awaits_cause(release->hold)) {
        redlock__request_end(engine, &release->request, REDLOCK_LOST,
                             redlock__hold_explain_loss(engine, release->hold, ""));
    } else if (list_is_empty(&observer->link)) {
        list_append(&release->hold->observers, &observer->link);
    }
}

static void decided(struct engine *engine, struct round_listener *listener)
{
    struct release *release = CONTAINER_OF(listener, struct release, listener);
    const struct round *round = listener->round;
    if (round->tally.status == REDLOCK_NO_QUORUM) {
        redlock__nodes_hurry(engine);
    }
    if (round->tally.status != REDLOCK_LOST) {
        redlock__request_end(engine, &release->request, round->tally.status,
                             redlock__explain_round(engine, round));
        return;
    }
    /* The release was the first to find it out. */
    engine->counters[REDLOCK_COUNT_LOST] += is_veto(&round->rules, round->tally.no);
    redlock__round_forget(engine, listener);
    redlock__hold_find_cause(engine, release->hold);
    released_hold_changed(engine, &release->observer);
}

static void start_release(struct engine *engine, struct request *request)
{
    struct release *release = CONTAINER_OF(request, struct release, request);
    struct hold *hold = release->hold;
    if (end_handle(engine, hold)) {
        end_hold(engine, hold);
        hold->release = release;
        redlock__timer_queue(engine, &hold->timer, request->urgent ? WORK_BLOCKING : WORK_RELEASE,
                             send_release);
    } else if (hold_is_held(hold)) {
        redlock__request_end(engine, request, REDLOCK_OK, NULL);
    } else {
        released_hold_changed(engine, &release->observer);
    }
}

static void stop_release(struct engine *engine, struct request *request)
{
    struct release *release = CONTAINER_OF(request, struct release, request);
    if (release->hold->release == release) {
        release->hold->release = NULL;
    }
    list_remove(&release->observer.link);
    redlock__round_forget(engine, &release->listener);
    redlock__hold_unreference(engine, release->hold);
}

void redlock__release_init(struct release *release, struct hold *hold)
{
    static const struct request_type type = {
        .start = start_release, .stop = stop_release, .survives_close = true};
    *release = (struct release){.request.type = &type,
                                .hold = hold,
                                .listener.changed = decided,
                                .observer.changed = released_hold_changed};
    list_init(&release->observer.link);
}

/* ---- The detach request ---- */

static void finish_detach(struct engine *engine, struct timer *timer)
{
    struct detach *detach = CONTAINER_OF(timer, struct detach, timer);
    redlock__hold_finish(engine, detach->hold);
    redlock__hold_unpin(engine, detach->hold);
    redlock__request_end(engine, &detach->request, REDLOCK_OK, NULL);
}

static void hold_changed(struct engine *engine, struct hold_observer *observer)
{
    struct detach *detach = CONTAINER_OF(observer, struct detach, observer);
    list_remove(&observer->link);
    redlock__timer_set(engine, &detach->timer, LONG_AGO, finish_detach);
}

static void start_detach(struct engine *engine, struct request *request)
{
    struct detach *detach = CONTAINER_OF(request, struct detach, request);
    struct hold *hold = detach->hold;
    list_init(&detach->observer.link);
    if (!end_handle(engine, hold)) {
        redlock__request_end(engine, request, REDLOCK_OK, NULL);
        return;
    }
    engine->shares_holds = true;
    redlock__hold_restore_cooldown(engine, hold, hold->lease.doubted);
    redlock__hold_move(engine, hold, MOVE_LEAVE);
    redlock__renewal_review(engine, hold);
    if (!hold_is_held(hold) || hold->open_extensions == 0) {
        finish_detach(engine, &detach->timer);
        return;
    }
    /* A late reply to an extension may call for a refill, which must not come once someone else
     * can have adopted the lock and released it. */
    list_append(&hold->observers, &detach->observer.link);
    redlock__timer_set(engine, &detach->timer, engine->now_ns + engine_rules(engine)->timeout_ns,
                       finish_detach);
}

static void stop_detach(struct engine *engine, struct request *request)
{
    struct detach *detach = CONTAINER_OF(request, struct detach, request);
    list_remove(&detach->observer.link);
    redlock__timer_clear(engine, &detach->timer);
    redlock__hold_unreference(engine, detach->hold);
}

void redlock__detach_init(struct detach *detach, struct hold *hold)
{
    static const struct request_type type = {
        .start = start_detach, .stop = stop_detach, .survives_close = true};
    *detach =
        (struct detach){.request.type = &type, .hold = hold, .observer.changed = hold_changed};
}
