/* waiting.c: the acquires of one client that wait for one lock. */

#include "engine/wait/waiting.h"

#include <stdlib.h>

#include "base/text.h"
#include "engine/nodes.h"
#include "engine/wait/queue.h"

#define LINGER_NS SECOND

/* A client that waits for more locks than this asks about each less often, in proportion. */
enum { QUEUES_AT_FULL_PACE = 1000 };

/* It lingers after its last waiter if others want the lock, since the next acquire then has to
 * queue rather than barge in. */
struct wait_queue {
    struct target target;
    struct list in_engine;
    struct table_entry by_keys;
    struct list waiters;
    struct retry retry; /* of the first waiter */
    bool contended;
    int64_t linger_until_ns;
    struct queue_entry *entry; /* NULL until it first checks in */
    struct timer timer;
    struct timer check_in;
    char strings[];
};

static timer_fn advance;

static void advance_soon(struct engine *engine, struct wait_queue *queue)
{
    redlock__timer_set(engine, &queue->timer, LONG_AGO, advance);
}

static struct waiter *first_waiter(const struct wait_queue *queue)
{
    return list_is_empty(&queue->waiters) ? NULL
                                          : CONTAINER_OF(queue->waiters.next, struct waiter, link);
}

/* ---- Finding and freeing ---- */

static struct wait_queue *find(struct engine *engine, const struct target *target)
{
    if (engine->wait_queues_by_keys.count == 0) {
        return NULL;
    }
    const uint64_t hash = redlock__text_hash(target->keys, target->keys_size);
    struct table_entry *entry = NULL;
    while ((entry = redlock__table_find(&engine->wait_queues_by_keys, hash, entry)) != NULL) {
        struct wait_queue *queue = CONTAINER_OF(entry, struct wait_queue, by_keys);
        if (redlock__targets_have_same_keys(&queue->target, target) &&
            queue->target.shared == target->shared && queue->target.slots == target->slots) {
            return queue;
        }
    }
    return NULL;
}

static struct wait_queue *find_or_make(struct engine *engine, const struct target *target)
{
    struct wait_queue *queue = find(engine, target);
    if (queue != NULL) {
        return queue;
    }
    queue = malloc(sizeof *queue + redlock__target_size(target));
    if (queue != NULL) {
        *queue = (struct wait_queue){.linger_until_ns = LONG_AGO};
        queue->target = redlock__target_copy(target, queue->strings);
        list_init(&queue->waiters);
        list_append(&engine->wait_queues, &queue->in_engine);
        redlock__table_add(&engine->wait_queues_by_keys, &queue->by_keys,
                           redlock__text_hash(target->keys, target->keys_size));
    }
    return queue;
}

static void discard(struct engine *engine, struct wait_queue *queue)
{
    redlock__queue_entry_free(engine, queue->entry);
    redlock__timer_clear(engine, &queue->timer);
    redlock__timer_clear(engine, &queue->check_in);
    redlock__table_remove(&engine->wait_queues_by_keys, &queue->by_keys);
    list_remove(&queue->in_engine);
    free(queue);
}

void redlock__waiting_close(struct engine *engine)
{
    for (struct list *link; (link = list_pop(&engine->wait_queues)) != NULL;) {
        discard(engine, CONTAINER_OF(link, struct wait_queue, in_engine));
    }
}

/* ---- Taking turns ---- */

static void set_pace(const struct engine *engine, struct wait_queue *queue)
{
    const size_t factor = 1 + engine->wait_queues_by_keys.count / QUEUES_AT_FULL_PACE;
    redlock__retry_slow_down(&queue->retry, engine_rules(engine), (int64_t)factor);
}

/* Someone else is first now, or nobody. */
static void start_next(struct engine *engine, struct wait_queue *queue)
{
    const bool lingers = queue->contended || redlock__queue_is_subscribed(queue->entry);
    queue->linger_until_ns = lingers ? engine->now_ns + LINGER_NS : LONG_AGO;
    redlock__timer_clear(engine, &queue->check_in);
    redlock__retry_begin(&queue->retry, engine_rules(engine), queue->contended, engine->now_ns);
    set_pace(engine, queue);
    advance_soon(engine, queue);
}

static void check_in(struct engine *engine, struct timer *timer)
{
    struct wait_queue *queue = CONTAINER_OF(timer, struct wait_queue, check_in);
    if (queue->entry == NULL) {
        queue->entry =
            redlock__queue_entry_new(engine, &queue->target, &queue->retry, &queue->timer, advance);
    }
    set_pace(engine, queue);
    if (queue->entry != NULL) {
        redlock__queue_check_in(engine, queue->entry);
    } else {
        redlock__retry_unplaced(&queue->retry, engine->now_ns, engine_random(engine));
    }
    advance_soon(engine, queue);
}

void redlock__waiting_interrupt(struct engine *engine, struct waiter *waiter)
{
    struct wait_queue *queue = waiter->queue;
    waiter->attempting = true;
    if (queue != NULL && first_waiter(queue) == waiter) {
        redlock__retry_attempting(&queue->retry, engine->now_ns);
        redlock__timer_clear(engine, &queue->check_in);
        redlock__queue_disregard(engine, queue->entry);
    }
}

static void invite_first(struct engine *engine, struct wait_queue *queue, struct waiter *first)
{
    /* Only a retry that nothing suggests will win has to give way under load. */
    const bool is_hopeful = !first->has_tried || queue->retry.called;
    first->passes_bar = queue->retry.called || queue->retry.place == 0;
    first->is_follower = false;
    redlock__waiting_interrupt(engine, first);
    first->invite(engine, first, is_hopeful ? WORK_ACQUIRE : WORK_BACKGROUND, first->passes_bar);
}

/* The cause of a failure to reach a quorum may be that waiter's ttl, and need not hold up the rest.
 */
static void step_back(struct engine *engine, struct wait_queue *queue, struct waiter *first)
{
    first->must_step_back = false;
    list_remove(&first->link);
    list_append(&queue->waiters, &first->link);
    if (first_waiter(queue) != first) {
        start_next(engine, queue);
    }
    advance_soon(engine, queue);
}

static void advance(struct engine *engine, struct timer *timer)
{
    struct wait_queue *queue = CONTAINER_OF(timer, struct wait_queue, timer);
    struct waiter *first = first_waiter(queue);
    const struct retry *retry = &queue->retry;
    if (first == NULL && engine->now_ns >= queue->linger_until_ns) {
        discard(engine, queue);
    } else if (first == NULL) {
        redlock__timer_set(engine, timer, queue->linger_until_ns, advance);
    } else if (first->attempting) {
        return;
    } else if (engine->now_ns >= retry->attempt_at_ns && first->must_step_back) {
        step_back(engine, queue, first);
    } else if (engine->now_ns >= retry->attempt_at_ns) {
        invite_first(engine, queue, first);
    } else if (engine->now_ns >= retry->check_in_at_ns) {
        if (!redlock__timer_is_set(engine, &queue->check_in)) {
            redlock__timer_queue(engine, &queue->check_in, WORK_BACKGROUND, check_in);
        }
        redlock__timer_set(engine, timer, retry->attempt_at_ns, advance);
    } else {
        redlock__timer_set(engine, timer, min(retry->attempt_at_ns, retry->check_in_at_ns),
                           advance);
    }
}

/* ---- Waiters ---- */

bool redlock__waiting_join(struct engine *engine, struct waiter *waiter,
                           const struct target *target)
{
    struct wait_queue *queue = find_or_make(engine, target);
    if (queue == NULL) {
        return false;
    }
    waiter->queue = queue;
    list_append(&queue->waiters, &waiter->link);
    if (first_waiter(queue) == waiter) {
        start_next(engine, queue);
    }
    return true;
}

void redlock__waiting_failed(struct engine *engine, struct waiter *waiter, redlock_status status,
                             int64_t retry_by_ns)
{
    struct wait_queue *queue = waiter->queue;
    waiter->attempting = false;
    waiter->has_tried = true;
    if (first_waiter(queue) != waiter) {
        return;
    }
    set_pace(engine, queue);
    redlock__retry_failed(&queue->retry, status, engine->now_ns, engine_random(engine));
    queue->retry.attempt_at_ns = min(queue->retry.attempt_at_ns, retry_by_ns);
    if (status == REDLOCK_NO_QUORUM) {
        waiter->must_step_back = true;
        redlock__queue_leave(engine, queue->entry, 0);
        redlock__nodes_hurry(engine);
    }
    advance_soon(engine, queue);
}

static void remove_waiter(struct engine *engine, struct waiter *waiter, bool has_won, size_t spare)
{
    /* The next of our waiters is about to find the lock taken by this one. */
    const bool takes_turns = has_won && spare == 0;
    struct wait_queue *queue = waiter->queue;
    const bool was_first = first_waiter(queue) == waiter;
    waiter->queue = NULL;
    list_remove(&waiter->link);
    if (was_first) {
        redlock__queue_leave(engine, queue->entry, spare);
        queue->contended = queue->retry.waited || (takes_turns && first_waiter(queue) != NULL) ||
                           (queue->contended && waiter->is_follower);
        start_next(engine, queue);
    }
}

void redlock__waiting_leave(struct engine *engine, struct waiter *waiter)
{
    if (waiter->queue != NULL) {
        remove_waiter(engine, waiter, false, 0);
    }
}

void redlock__waiting_win(struct engine *engine, struct waiter *waiter, size_t spare)
{
    struct wait_queue *queue = waiter->queue;
    if (queue == NULL) {
        return;
    }
    remove_waiter(engine, waiter, true, spare);
    spare = waiter->is_follower ? 0 : spare;
    for (struct list *link = queue->waiters.next, *next;
         link != &queue->waiters && (spare > 0 || waiter->reentry != 0); link = next) {
        struct waiter *other = CONTAINER_OF(link, struct waiter, link);
        const bool reenters = waiter->reentry != 0 && other->reentry == waiter->reentry;
        next = link->next;
        if (!other->attempting && (reenters || spare > 0)) {
            spare -= !reenters;
            other->is_follower = true;
            redlock__waiting_interrupt(engine, other);
            other->invite(engine, other, WORK_ACQUIRE, waiter->passes_bar);
        }
    }
}

/* ---- News ---- */

void redlock__waiting_note_released(struct engine *engine, const struct target *target)
{
    struct wait_queue *queue = find(engine, target);
    /* In the nodes' queue, it is they that say whose turn it is. */
    if (queue != NULL && first_waiter(queue) != NULL && queue->retry.check_in_at_ns == NEVER) {
        redlock__retry_called(&queue->retry, engine->now_ns, engine_random(engine));
        advance_soon(engine, queue);
    }
}

void redlock__waiting_note_wanted(struct engine *engine, const struct target *target)
{
    struct wait_queue *queue = engine->closing ? NULL : find_or_make(engine, target);
    if (queue != NULL && first_waiter(queue) == NULL) {
        queue->contended = true;
        start_next(engine, queue);
    }
}

void redlock__waiting_nodes_changed(struct engine *engine)
{
    LIST_EACH (link, &engine->wait_queues) {
        struct wait_queue *queue = CONTAINER_OF(link, struct wait_queue, in_engine);
        redlock__retry_check_in_now(&queue->retry, engine->now_ns);
        advance_soon(engine, queue);
    }
}
