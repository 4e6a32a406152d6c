/* break.c: the request to delete someone else's lock.
 *
 * It deletes by value, what was there at the start: a waiter may take the lock the moment that
 * it is free, and must keep it. It repeats until a pass finds nothing, since a renewing holder's
 * refill may be on its way. */

#include "engine/inspect/break.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/lock/record.h"
#include "engine/records.h"

enum { PASSES_MAX = 20, PAGES_MAX = 100 };

struct holder {
    struct lock_break *lock_break;
    struct list link;
    struct table_entry by_value;
    struct listener listener;
    unsigned passes;
    nodeset found; /* in this pass */
    uint16_t value_size;
    char value[];
};

static answer_fn deleted;
static answer_fn readers_listed;

static nodeset answering(const struct engine *engine, const struct lock_break *lock_break)
{
    return engine_rules(engine)->all & ~lock_break->silent;
}

static void note_silent(const struct engine *engine, struct lock_break *lock_break, unsigned node,
                        const char *reason)
{
    if (!nodeset_has(lock_break->silent, node)) {
        lock_break->silent |= nodeset_of(node);
        redlock__explain_node(engine, node, reason, lock_break->reasons);
    }
}

static void refuse(struct engine *engine, struct lock_break *lock_break, const char *why)
{
    redlock__request_end(
        engine, &lock_break->request, REDLOCK_BUSY,
        redlock__report_new(engine, &lock_break->target, "cannot break " QUOTED_NAME ": %s", why));
}

static void finish(struct engine *engine, struct lock_break *lock_break)
{
    const struct rules *rules = engine_rules(engine);
    if (lock_break->has_other_type) {
        refuse(engine, lock_break,
               "its key is not a string, so it may be someone's data; if it is not, DEL it");
    } else if (lock_break->silent != 0) {
        const bool is_broken = is_quorum(rules, answering(engine, lock_break));
        redlock__request_end(
            engine, &lock_break->request, REDLOCK_NO_QUORUM,
            redlock__report_new(engine, &lock_break->target,
                                QUOTED_NAME " %s %u of %u nodes did not answer, and may still have "
                                            "its key%s",
                                is_broken ? "is broken on a quorum, but" : "may not be broken:",
                                nodeset_count(lock_break->silent), rules->node_count,
                                lock_break->reasons));
    } else if (lock_break->may_return) {
        redlock__request_end(
            engine, &lock_break->request, REDLOCK_NO_QUORUM,
            redlock__report_new(engine, &lock_break->target,
                                QUOTED_NAME
                                " may not be broken: the nodes are young, and a holder can still "
                                "put its key back; try again in a few seconds"));
    } else {
        redlock__request_end(engine, &lock_break->request, REDLOCK_OK, NULL);
    }
}

/* ---- Deleting the values that are known ---- */

static void remove_holder(struct engine *engine, struct holder *holder)
{
    redlock__listener_stop(engine, &holder->listener);
    redlock__table_remove(&holder->lock_break->holders_by_value, &holder->by_value);
    list_remove(&holder->link);
    free(holder);
}

/* Returns false when out of memory, as does the next. */
static bool add_holder(struct lock_break *lock_break, const char *value, size_t size)
{
    const uint64_t hash = redlock__text_hash(value, size);
    if (size > VALUE_SIZE_MAX ||
        redlock__table_find(&lock_break->holders_by_value, hash, NULL) != NULL) {
        return true;
    }
    struct holder *holder = malloc(sizeof *holder + size);
    if (holder == NULL) {
        return false;
    }
    *holder = (struct holder){.lock_break = lock_break, .value_size = (uint16_t)size};
    memcpy(holder->value, value, size);
    list_append(&lock_break->holders, &holder->link);
    redlock__table_add(&lock_break->holders_by_value, &holder->by_value, hash);
    return true;
}

static struct target target_of(const struct holder *holder)
{
    struct target target = holder->lock_break->target;
    target.value = holder->value;
    target.value_size = holder->value_size;
    return target;
}

static bool start_pass(struct engine *engine, struct holder *holder)
{
    char storage[NOTED_VALUE_SIZE];
    const struct target target = target_of(holder);
    const struct command command = {
        .verb = VERB_BREAK,
        .target = redlock__target_with_note(&target, engine->settings.owner, storage)};
    holder->passes++;
    holder->found = 0;
    return redlock__ask(engine, &holder->listener, &command, answering(engine, holder->lock_break),
                        engine_rules(engine)->timeout_ns, deleted);
}

/* Goes on with whichever is left: readers to list, values to delete, or nothing. */
static void proceed(struct engine *engine, struct lock_break *lock_break, bool lists_first)
{
    const nodeset shared_on = lock_break->shared_on & answering(engine, lock_break);
    bool has_memory = true;
    if (lists_first && shared_on != 0 && lock_break->pages++ == PAGES_MAX) {
        refuse(engine, lock_break, "new readers keep coming");
    } else if (lists_first && shared_on != 0) {
        const struct command command = {.verb = VERB_READERS, .target = lock_break->target};
        has_memory = redlock__ask(engine, &lock_break->readers, &command, shared_on,
                                  engine_rules(engine)->timeout_ns, readers_listed);
    } else if (list_is_empty(&lock_break->holders) || answering(engine, lock_break) == 0) {
        finish(engine, lock_break);
    } else {
        LIST_EACH (link, &lock_break->holders) {
            has_memory = has_memory && start_pass(engine, CONTAINER_OF(link, struct holder, link));
        }
    }
    if (!has_memory) {
        redlock__request_end(engine, &lock_break->request, REDLOCK_SYSTEM, NULL);
    }
}

static void deleted(struct engine *engine, struct listener *listener, unsigned node,
                    const struct result *result)
{
    struct holder *holder = CONTAINER_OF(listener, struct holder, listener);
    struct lock_break *lock_break = holder->lock_break;
    if (result->fault != NULL) {
        note_silent(engine, lock_break, node, result->fault->text);
    }
    holder->found |= result->numbers[0] == BREAK_DELETED ? nodeset_of(node) : 0;
    lock_break->has_other_type =
        lock_break->has_other_type || result->numbers[0] == BREAK_OTHER_TYPE;
    if (listener->pending != 0) {
        return;
    }
    /* Deleting the last few keys of a known value only tidies up. */
    if (lock_break->has_history && holder->passes == 1 && holder->found != 0 &&
        (lock_break->target.value_size == 0 || is_quorum(engine_rules(engine), holder->found))) {
        const struct target target = target_of(holder);
        redlock__history_write(engine, &target,
                               &(struct history_event){HISTORY_BROKEN, .held_ms = -1,
                                                       .exit_status = -1,
                                                       .cause = engine->settings.owner});
    }
    if (holder->found == 0 || answering(engine, lock_break) == 0) {
        remove_holder(engine, holder);
        if (list_is_empty(&lock_break->holders)) {
            proceed(engine, lock_break, true);
        }
    } else if (holder->passes == PASSES_MAX) {
        refuse(engine, lock_break, "its holder keeps putting it back");
    } else if (!start_pass(engine, holder)) {
        redlock__request_end(engine, &lock_break->request, REDLOCK_SYSTEM, NULL);
    }
}

/* ---- Finding the values ---- */

static void readers_listed(struct engine *engine, struct listener *listener, unsigned node,
                           const struct result *result)
{
    struct lock_break *lock_break = CONTAINER_OF(listener, struct lock_break, readers);
    size_t count = 0;
    if (result->fault != NULL) {
        note_silent(engine, lock_break, node, result->fault->text);
    }
    for (size_t at = 0, size = 0; at < result->text_size; at += size + 1, count++) {
        size = strnlen(result->text + at, result->text_size - at);
        if (!add_holder(lock_break, result->text + at, size)) {
            redlock__request_end(engine, &lock_break->request, REDLOCK_SYSTEM, NULL);
            return;
        }
    }
    if (count < READERS_PAGE) {
        lock_break->shared_on &= ~nodeset_of(node);
    }
    if (listener->pending == 0) {
        proceed(engine, lock_break, false);
    }
}

static void seen(struct engine *engine, struct poll *poll, redlock_view *view)
{
    struct lock_break *lock_break = CONTAINER_OF(poll, struct lock_break, poll);
    bool has_memory = true;
    for (size_t i = 0; i < view->node_count; i++) {
        const redlock_key *key = view->nodes[i];
        if (key->state == REDLOCK_KEY_UNKNOWN) {
            note_silent(engine, lock_break, redlock__view_node(view, i), key->problem);
        } else if (key->state == REDLOCK_KEY_HELD) {
            has_memory = has_memory && add_holder(lock_break, key->value, key->value_size);
        } else if (key->state == REDLOCK_KEY_SHARED) {
            lock_break->shared_on |= nodeset_of(redlock__view_node(view, i));
        } else if (key->state == REDLOCK_KEY_OTHER_TYPE) {
            lock_break->has_other_type = true;
        }
    }
    lock_break->may_return = view->verdict->state == REDLOCK_KEY_UNKNOWN &&
                             list_is_empty(&lock_break->holders) && lock_break->shared_on == 0;
    free(view);
    if (has_memory) {
        proceed(engine, lock_break, true);
    } else {
        redlock__request_end(engine, &lock_break->request, REDLOCK_SYSTEM, NULL);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    struct lock_break *lock_break = CONTAINER_OF(request, struct lock_break, request);
    const struct target *target = &lock_break->target;
    redlock__records_check(engine, engine_rules(engine)->all);
    if (target->value_size > 0 && add_holder(lock_break, target->value, target->value_size)) {
        proceed(engine, lock_break, false);
    } else if (target->value_size > 0 || !redlock__poll_start(engine, &lock_break->poll, target,
                                                              engine_rules(engine)->timeout_ns)) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop(struct engine *engine, struct request *request)
{
    struct lock_break *lock_break = CONTAINER_OF(request, struct lock_break, request);
    redlock__poll_stop(engine, &lock_break->poll);
    redlock__listener_stop(engine, &lock_break->readers);
    for (struct list *link; (link = list_pop(&lock_break->holders)) != NULL;) {
        remove_holder(engine, CONTAINER_OF(link, struct holder, link));
    }
}

void redlock__break_init(struct lock_break *lock_break, const struct target *target)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *lock_break = (struct lock_break){.request.type = &type, .target = *target, .poll.done = seen};
    list_init(&lock_break->holders);
}
