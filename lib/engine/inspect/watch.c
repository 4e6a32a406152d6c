/* watch.c: the request for the next view of a lock that differs from the last.
 *
 * Our releases and hand-overs are published. Expiry, a plain SET and other libraries' releases are
 * not, so it also polls: quickly just after a change, when more is likely, and then slowly. */

#include "engine/inspect/watch.h"

#include <stdlib.h>
#include <string.h>

#include "engine/scheduler.h"

#define PAUSE_MIN_NS MILLISECOND
#define PAUSE_MAX_NS (400 * MILLISECOND)

/* Nodes disagree for a moment at every hand-over. That is not news until it has lasted this long.
 */
#define DISPUTE_NS (300 * MILLISECOND)

/* How long releases are published after a poll. */
enum { WATCHED_MS = 2000 };

/* A client with more watches than this polls each less often, in proportion. */
enum { WATCHES_AT_FULL_PACE = 1000 };

/* Counting slots costs a node most of a millisecond. Unless some are known to be held, it is done
 * only by a client with few watches, once the lock has stopped changing hands, and seldom after
 * that. */
enum { WATCHES_THAT_COUNT_SLOTS = 32 };
#define QUIET_NS (100 * MILLISECOND)
#define COUNT_AGAIN_NS (2 * SECOND)

static timer_fn poll_again;

static int64_t slowdown(const struct engine *engine)
{
    return 1 + (int64_t)(engine->watch_count - 1) / WATCHES_AT_FULL_PACE;
}

static void await_turn(struct engine *engine, struct timer *timer)
{
    redlock__timer_queue(engine, timer, WORK_BACKGROUND, poll_again);
}

static void pause_and_poll(struct engine *engine, struct watch *watch)
{
    /* However many watches there are, a key is read again soon after it should have expired. */
    const int64_t at_ns = min(engine->now_ns + watch->pause_ns * slowdown(engine),
                              max(watch->confirmed_until_ns, engine->now_ns + watch->pause_ns));
    redlock__timer_set(engine, &watch->timer, watch->is_outdated ? LONG_AGO : at_ns, await_turn);
    watch->pause_ns = min(2 * watch->pause_ns, PAUSE_MAX_NS);
}

static void poll_again(struct engine *engine, struct timer *timer)
{
    struct watch *watch = CONTAINER_OF(timer, struct watch, timer);
    watch->poll.watch_ms = watch->poll.watch_ms > 0 ? WATCHED_MS * slowdown(engine) : 0;
    /* However long the time-out, a holder is not vouched for much beyond its key. */
    const int64_t timeout_ns = min(engine_rules(engine)->timeout_ns,
                                   max(watch->confirmed_until_ns - engine->now_ns, SECOND));
    watch->is_outdated = false;
    watch->poll.counts_slots =
        watch->last_slots > 0 || (engine->watch_count <= WATCHES_THAT_COUNT_SLOTS &&
                                  (!watch->has_last || engine->now_ns >= watch->count_at_ns));
    if (watch->poll.counts_slots) {
        watch->count_at_ns = engine->now_ns + COUNT_AGAIN_NS;
    }
    if (!redlock__poll_start(engine, &watch->poll, &watch->target, timeout_ns)) {
        pause_and_poll(engine, watch);
    }
}

static bool is_news(const struct engine *engine, struct watch *watch, const redlock_view *view)
{
    const bool is_disputed =
        view->verdict->state == REDLOCK_KEY_UNKNOWN && redlock__view_has_quorum(view);
    watch->disputed_since_ns = is_disputed ? min(watch->disputed_since_ns, engine->now_ns) : NEVER;
    if (is_disputed && engine->now_ns - watch->disputed_since_ns < DISPUTE_NS) {
        watch->pause_ns = min(watch->pause_ns, DISPUTE_NS / 8);
        return false;
    }
    return !watch->has_last || !redlock__keys_agree(view->verdict, &watch->last) ||
           view->readers != watch->last_readers || view->slots_held != watch->last_slots;
}

static void note_expiry(const struct engine *engine, struct watch *watch, int64_t left_ms)
{
    watch->confirmed_until_ns = left_ms > 0 ? engine->now_ns + left_ms * MILLISECOND : NEVER;
}

static void seen(struct engine *engine, struct poll *poll, redlock_view *view)
{
    struct watch *watch = CONTAINER_OF(poll, struct watch, poll);
    if (is_news(engine, watch, view)) {
        watch->view = view;
        redlock__request_end(engine, &watch->request, REDLOCK_OK, NULL);
        return;
    }
    note_expiry(engine, watch, view->verdict->ttl_ms);
    free(view);
    unsigned node = 0;
    if (poll->watch_ms > 0 && redlock__queue_node(engine, &node)) {
        redlock__subscription_keep(engine, &watch->subscription, node);
    }
    pause_and_poll(engine, watch);
}

static void heard(struct engine *engine, struct subscription *subscription,
                  enum subscription_news news)
{
    struct watch *watch = CONTAINER_OF(subscription, struct watch, subscription);
    if (news == SUBSCRIPTION_REFUSED) {
        watch->poll.watch_ms = 0; /* polling alone will do */
        return;
    }
    watch->is_outdated = true;
    watch->pause_ns = PAUSE_MIN_NS;
    if (redlock__timer_is_set(engine, &watch->timer) && watch->timer.work == WORK_TIMED) {
        pause_and_poll(engine, watch);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    struct watch *watch = CONTAINER_OF(request, struct watch, request);
    note_expiry(engine, watch, watch->last.ttl_ms);
    watch->count_at_ns = engine->now_ns + QUIET_NS;
    await_turn(engine, &watch->timer);
}

static void start(struct engine *engine, struct request *request)
{
    const bool is_new = !CONTAINER_OF(request, struct watch, request)->has_last;
    if (++engine->watch_count == WATCHES_AT_FULL_PACE + 1 && is_new) {
        redlock__report_log(engine, REDLOCK_LOG_WARNING,
                            redlock__report_new(engine, NULL,
                                                "with over %d watches, each notices a new holder "
                                                "later, in proportion",
                                                WATCHES_AT_FULL_PACE));
    }
}

static void stop(struct engine *engine, struct request *request)
{
    struct watch *watch = CONTAINER_OF(request, struct watch, request);
    engine->watch_count--;
    redlock__timer_clear(engine, &watch->timer);
    redlock__poll_stop(engine, &watch->poll);
    redlock__subscription_end(engine, &watch->subscription);
}

void redlock__watch_init(struct watch *watch, const struct target *target, const redlock_view *last)
{
    static const struct request_type type = {.start = start, .connected = connected, .stop = stop};
    *watch = (struct watch){
        .request.type = &type,
        .target = *target,
        .has_last = last != NULL,
        /* A caller that wants only the first view changes nothing on the nodes. */
        .poll = {.done = seen, .is_prompt = true, .watch_ms = last != NULL ? WATCHED_MS : 0},
        .subscription = {.channel = redlock__target_of(target->keys), .notify = heard},
        .pause_ns = PAUSE_MIN_NS,
        .disputed_since_ns = NEVER,
    };
    if (last != NULL) {
        const redlock_key *key = last->verdict;
        watch->last = (redlock_key){.state = key->state,
                                    .value = memcpy(watch->last_value, key->value, key->value_size),
                                    .value_size = key->value_size,
                                    .ttl_ms = key->ttl_ms};
        watch->last_readers = last->readers;
        watch->last_slots = last->slots_held;
    }
    watch->poll.reads_ages = watch->last.state != REDLOCK_KEY_FREE;
}
