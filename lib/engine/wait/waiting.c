/* waiting.c: the acquires of one client that want the same lock stand in a line. */

#include "engine/wait/waiting.h"

#include <stdlib.h>

#include "base/text.h"
#include "engine/nodes.h"
#include "engine/wait/queue.h"

#define LINGER_NS SECOND

/* A client that waits for more locks than this asks about each less often, in proportion. */
enum { LINES_AT_FULL_PACE = 1000 };

/* Finds a waiter by one of its names and its re-entry id. */
struct wanted_key {
    struct table_entry by_key;
    struct waiter *waiter;
};

static timer_fn advance;

static void advance_soon(struct engine *engine, struct line *line)
{
    redlock__timer_set(engine, &line->timer, LONG_AGO, advance);
}

static struct waiter *first_waiter(const struct line *line)
{
    return list_is_empty(&line->waiters) ? NULL
                                         : CONTAINER_OF(line->waiters.next, struct waiter, link);
}

static bool is_attempting(const struct waiter *waiter)
{
    return waiter->state == WAITER_TRYING || waiter->state == WAITER_FOLLOWING;
}

/* ---- Finding and freeing ---- */

static struct line *find(struct engine *engine, const struct target *target)
{
    if (engine->lines_by_keys.count == 0) {
        return NULL;
    }
    const uint64_t hash = redlock__text_hash(target->keys, target->keys_size);
    struct table_entry *entry = NULL;
    while ((entry = redlock__table_find(&engine->lines_by_keys, hash, entry)) != NULL) {
        struct line *line = CONTAINER_OF(entry, struct line, by_keys);
        if (redlock__targets_have_same_keys(&line->target, target) &&
            line->target.shared == target->shared && line->target.slots == target->slots) {
            return line;
        }
    }
    return NULL;
}

static struct line *find_or_make(struct engine *engine, const struct target *target)
{
    struct line *line = find(engine, target);
    if (line != NULL) {
        return line;
    }
    line = malloc(sizeof *line + redlock__target_size(target));
    if (line != NULL) {
        *line = (struct line){.passing_until_ns = LONG_AGO};
        line->target = redlock__target_copy(target, line->strings);
        list_init(&line->waiters);
        list_init(&line->parked);
        list_append(&engine->lines, &line->in_engine);
        redlock__table_add(&engine->lines_by_keys, &line->by_keys,
                           redlock__text_hash(target->keys, target->keys_size));
    }
    return line;
}

static void discard(struct engine *engine, struct line *line)
{
    redlock__queue_close(engine, line);
    redlock__timer_clear(engine, &line->timer);
    redlock__timer_clear(engine, &line->check_in);
    redlock__table_remove(&engine->lines_by_keys, &line->by_keys);
    list_remove(&line->in_engine);
    free(line);
}

void redlock__waiting_close(struct engine *engine)
{
    for (struct list *link; (link = list_pop(&engine->lines)) != NULL;) {
        discard(engine, CONTAINER_OF(link, struct line, in_engine));
    }
}

/* ---- Taking turns ---- */

static void set_pace(const struct engine *engine, struct line *line)
{
    const size_t factor = 1 + engine->lines_by_keys.count / LINES_AT_FULL_PACE;
    redlock__retry_slow_down(&line->retry, engine_rules(engine), (int64_t)factor);
}

/* Someone else is first now, or nobody. */
static void start_next(struct engine *engine, struct line *line, bool contended)
{
    const bool lingers = contended || redlock__queue_is_subscribed(line);
    line->linger_until_ns = lingers ? engine->now_ns + LINGER_NS : LONG_AGO;
    redlock__timer_clear(engine, &line->check_in);
    redlock__retry_begin(&line->retry, engine_rules(engine), contended, engine->now_ns);
    set_pace(engine, line);
    advance_soon(engine, line);
}

static void check_in(struct engine *engine, struct timer *timer)
{
    struct line *line = CONTAINER_OF(timer, struct line, check_in);
    set_pace(engine, line);
    redlock__queue_check_in(engine, line);
}

void redlock__waiting_interrupt(struct engine *engine, struct waiter *waiter)
{
    struct line *line = waiter->line;
    waiter->state = WAITER_TRYING;
    if (line != NULL && first_waiter(line) == waiter) {
        redlock__retry_attempting(&line->retry, engine->now_ns);
        redlock__timer_clear(engine, &line->check_in);
        redlock__queue_disregard(engine, line);
    }
}

static void invite_first(struct engine *engine, struct line *line, struct waiter *first)
{
    /* Only a retry that nothing suggests will win has to give way under load. */
    const bool is_hopeful = first->state == WAITER_NEW || line->retry.called;
    enum standing standing = STANDING_NONE;
    if (engine->now_ns < line->passing_until_ns) {
        standing = STANDING_PASSING;
    } else if (line->retry.called || line->retry.place == 0) {
        standing = STANDING_HEAD;
    }
    redlock__waiting_interrupt(engine, first);
    first->invite(engine, first, is_hopeful ? WORK_ACQUIRE : WORK_BACKGROUND, standing);
}

static void invite_to_follow(struct engine *engine, struct waiter *waiter, enum standing standing)
{
    redlock__waiting_interrupt(engine, waiter);
    waiter->state = WAITER_FOLLOWING;
    waiter->invite(engine, waiter, WORK_ACQUIRE, standing);
}

/* A failure to reach a quorum may be due to that waiter's ttl, and need not hold up the rest. */
static void step_back(struct engine *engine, struct line *line, struct waiter *first)
{
    first->state = WAITER_REFUSED;
    list_remove(&first->link);
    list_append(&line->waiters, &first->link);
    if (first_waiter(line) != first) {
        start_next(engine, line, line->retry.contended);
    }
    advance_soon(engine, line);
}

static void advance(struct engine *engine, struct timer *timer)
{
    struct line *line = CONTAINER_OF(timer, struct line, timer);
    struct waiter *first = first_waiter(line);
    const struct retry *retry = &line->retry;
    if (first == NULL && engine->now_ns >= line->linger_until_ns) {
        discard(engine, line);
    } else if (first == NULL) {
        redlock__timer_set(engine, timer, line->linger_until_ns, advance);
    } else if (is_attempting(first)) {
        return;
    } else if (engine->now_ns >= retry->attempt_at_ns && first->state == WAITER_NO_QUORUM) {
        step_back(engine, line, first);
    } else if (engine->now_ns >= retry->attempt_at_ns) {
        invite_first(engine, line, first);
    } else if (engine->now_ns >= retry->check_in_at_ns) {
        if (!redlock__timer_is_set(engine, &line->check_in)) {
            redlock__timer_queue(engine, &line->check_in, WORK_BACKGROUND, check_in);
        }
        redlock__timer_set(engine, timer, retry->attempt_at_ns, advance);
    } else {
        redlock__timer_set(engine, timer, min(retry->attempt_at_ns, retry->check_in_at_ns),
                           advance);
    }
}

/* ---- Waiters ---- */

static uint64_t wanted_hash(const char *key, uint64_t reentry)
{
    return redlock__text_hash(key, strlen(key)) ^ next_random(&reentry);
}

bool redlock__waiting_join(struct engine *engine, struct waiter *waiter,
                           const struct target *target)
{
    struct wanted_key *wanted =
        waiter->reentry != 0 ? malloc(target->key_count * sizeof *wanted) : NULL;
    struct line *line =
        waiter->reentry == 0 || wanted != NULL ? find_or_make(engine, target) : NULL;
    if (line == NULL) {
        free(wanted);
        return false;
    }
    waiter->line = line;
    waiter->wanted_keys = wanted;
    if (wanted != NULL) {
        KEYS_EACH (key, target) {
            wanted->waiter = waiter;
            redlock__table_add(&engine->wanted_keys, &wanted++->by_key,
                               wanted_hash(key, waiter->reentry));
        }
    }
    list_append(&line->waiters, &waiter->link);
    if (first_waiter(line) == waiter) {
        start_next(engine, line, line->retry.contended);
    }
    return true;
}

void redlock__waiting_failed(struct engine *engine, struct waiter *waiter, redlock_status status,
                             int64_t retry_by_ns)
{
    struct line *line = waiter->line;
    waiter->state = WAITER_REFUSED;
    if (first_waiter(line) != waiter) {
        return;
    }
    set_pace(engine, line);
    redlock__retry_failed(&line->retry, status, engine->now_ns, engine_random(engine));
    line->retry.attempt_at_ns = min(line->retry.attempt_at_ns, retry_by_ns);
    if (status == REDLOCK_NO_QUORUM) {
        waiter->state = WAITER_NO_QUORUM;
        redlock__queue_leave(engine, line, 0);
        redlock__nodes_hurry(engine);
    }
    advance_soon(engine, line);
}

static void remove_waiter(struct engine *engine, struct waiter *waiter, bool has_won, size_t spare)
{
    struct line *line = waiter->line;
    const bool was_first = first_waiter(line) == waiter;
    for (size_t i = 0; waiter->wanted_keys != NULL && i < line->target.key_count; i++) {
        redlock__table_remove(&engine->wanted_keys, &waiter->wanted_keys[i].by_key);
    }
    free(waiter->wanted_keys);
    waiter->line = NULL;
    list_remove(&waiter->link);
    if (was_first) {
        /* The next of our waiters is about to find the lock taken by this one. */
        const bool takes_turns = has_won && spare == 0 && first_waiter(line) != NULL;
        redlock__queue_leave(engine, line, spare);
        start_next(engine, line,
                   line->retry.waited || takes_turns ||
                       (line->retry.contended && waiter->state == WAITER_FOLLOWING));
    }
}

void redlock__waiting_leave(struct engine *engine, struct waiter *waiter)
{
    if (waiter->line != NULL) {
        remove_waiter(engine, waiter, false, 0);
    }
}

void redlock__waiting_win(struct engine *engine, struct waiter *waiter, size_t spare,
                          enum standing standing)
{
    struct line *line = waiter->line;
    if (line == NULL) {
        return;
    }
    remove_waiter(engine, waiter, true, spare);
    spare = waiter->state == WAITER_FOLLOWING ? 0 : spare;
    for (struct list *link = line->waiters.next; link != &line->waiters && spare > 0;) {
        struct waiter *other = CONTAINER_OF(link, struct waiter, link);
        link = link->next;
        if (!is_attempting(other)) {
            spare--;
            invite_to_follow(engine, other, standing);
        }
    }
}

/* ---- News ---- */

void redlock__waiting_note_held(struct engine *engine, const struct target *target,
                                uint64_t reentry)
{
    KEYS_EACH (key, target) {
        const uint64_t hash = wanted_hash(key, reentry);
        const struct table_entry *passed = NULL;
        struct table_entry *entry = NULL;
        while ((entry = redlock__table_find(&engine->wanted_keys, hash, passed)) != NULL) {
            struct waiter *waiter = CONTAINER_OF(entry, struct wanted_key, by_key)->waiter;
            if (is_attempting(waiter)) {
                passed = entry;
            } else {
                invite_to_follow(engine, waiter, STANDING_NONE);
            }
        }
    }
}

void redlock__waiting_note_released(struct engine *engine, const struct target *target)
{
    struct line *line = find(engine, target);
    /* In the nodes' queue, it is they that say whose turn it is. */
    if (line != NULL && first_waiter(line) != NULL && line->retry.check_in_at_ns == NEVER) {
        redlock__retry_called(&line->retry, engine->now_ns, engine_random(engine));
        advance_soon(engine, line);
    }
}

void redlock__waiting_note_wanted(struct engine *engine, const struct target *target)
{
    struct line *line = engine->closing ? NULL : find_or_make(engine, target);
    if (line != NULL && first_waiter(line) == NULL) {
        start_next(engine, line, true);
    }
}

void redlock__waiting_nodes_changed(struct engine *engine)
{
    LIST_EACH (link, &engine->lines) {
        struct line *line = CONTAINER_OF(link, struct line, in_engine);
        redlock__retry_check_in_now(&line->retry, engine->now_ns);
        advance_soon(engine, line);
    }
}
