/* hold.c: one value under a lock's keys, from the round that tries it to the deletion that ends it.
 */

#include "engine/hold.h"

#include <stdlib.h>

#include "base/text.h"
#include "engine/exchange.h"
#include "engine/state.h"

#define DELETE_AGAIN_NS (20 * MILLISECOND)

struct hold *redlock__hold_new(struct engine *engine, const struct terms *terms,
                               const struct target *target)
{
    struct hold *hold = malloc(sizeof *hold + redlock__target_size(target));
    if (hold == NULL) {
        return NULL;
    }
    *hold = (struct hold){
        .lease = {.ttl_ns = terms->ttl_ns, .max_hold_ns = terms->max_hold_ns},
        .references = 1,
        .version = redlock__nodes_use(engine),
        .repair_at_ns = NEVER,
        .renews = terms->renews,
        .has_cooldown = terms->cooldown_ms > 0,
    };
    hold->target = redlock__target_copy(target, hold->strings);
    list_init(&hold->in_engine);
    list_init(&hold->observers);
    return hold;
}

void redlock__hold_unreference(struct engine *engine, struct hold *hold)
{
    if (hold != NULL && --hold->references == 0) {
        redlock__hold_unpin(engine, hold);
        free(hold);
    }
}

/* ---- Its node list ---- */

const struct rules *redlock__hold_rules(const struct engine *engine, const struct hold *hold)
{
    return hold->version != NULL ? &hold->version->rules : engine_rules(engine);
}

void redlock__hold_unpin(struct engine *engine, struct hold *hold)
{
    if (hold->version != NULL) {
        redlock__nodes_stop_using(engine, hold->version);
        hold->version = NULL;
    }
}

void redlock__hold_move(struct engine *engine, struct hold *hold)
{
    redlock__hold_unpin(engine, hold);
    hold->version = redlock__nodes_use(engine);
    hold->lease.kept &= hold->version->rules.all;
    hold->lease.doubted &= hold->version->rules.all;
}

/* ---- While it has handles ---- */

void redlock__hold_grant(struct engine *engine, struct hold *hold)
{
    hold->held = true;
    hold->handles = 1;
    list_append(&engine->holds, &hold->in_engine);
    engine->counters[REDLOCK_COUNT_HELD_NOW]++;
}

void redlock__hold_mark_adopted(struct engine *engine, struct hold *hold)
{
    hold->queued_to = redlock__exchanges_keeping_up(engine);
}

static uint64_t reentry_hash(const struct target *target, uint64_t reentry)
{
    return redlock__text_hash(target->keys, target->keys_size) ^ next_random(&reentry);
}

void redlock__hold_allow_reentry(struct engine *engine, struct hold *hold, uint64_t reentry)
{
    if (reentry != 0) {
        hold->reentry = reentry;
        redlock__table_add(&engine->reentrant, &hold->by_reentry,
                           reentry_hash(&hold->target, reentry));
    }
}

struct hold *redlock__hold_find(struct engine *engine, const struct target *target,
                                uint64_t reentry)
{
    const uint64_t hash = reentry_hash(target, reentry);
    struct table_entry *entry = NULL;
    while ((entry = redlock__table_find(&engine->reentrant, hash, entry)) != NULL) {
        struct hold *hold = CONTAINER_OF(entry, struct hold, by_reentry);
        if (hold->reentry == reentry && redlock__targets_have_same_keys(&hold->target, target)) {
            return hold;
        }
    }
    return NULL;
}

void redlock__hold_notify(struct engine *engine, struct hold *hold)
{
    for (struct list *link = hold->observers.next, *next; link != &hold->observers; link = next) {
        struct hold_observer *observer = CONTAINER_OF(link, struct hold_observer, link);
        next = link->next;
        observer->changed(engine, observer);
    }
}

static const char *cause_of_loss(const struct hold *hold)
{
    if (hold->lease.state == LEASE_TAKEN) {
        return "too few nodes have its key: it has expired there, or was released or broken";
    }
    if (hold->lease.state == LEASE_BROKEN) {
        return "someone broke it (redlock release --force)";
    }
    if (hold->lease.state == LEASE_FINISHED) {
        return "its client was closed";
    }
    if (hold->lease.reclaim_by_ns < hold->lease.valid_until_ns) {
        return "the nodes lost data, and its key could not be put back on a quorum in time";
    }
    if (hold->lease.valid_until_ns == hold->lease.hold_until_ns) {
        return "it was held for the longest time allowed";
    }
    return hold->renews ? "its validity ran out before a quorum could renew it"
                        : "its validity ran out";
}

struct report *redlock__hold_explain_loss(const struct engine *engine, const struct hold *hold,
                                          const char *details)
{
    return redlock__report_new(engine, &hold->target, QUOTED_NAME " is lost: %s%s",
                               cause_of_loss(hold), details);
}

bool redlock__hold_check(struct engine *engine, struct hold *hold)
{
    if (!hold->held || redlock__lease_check(&hold->lease, engine->now_ns)) {
        return hold->held;
    }
    hold->held = false;
    engine->counters[REDLOCK_COUNT_HELD_NOW]--;
    redlock__timer_clear(engine, &hold->timer);
    redlock__window_withdraw(engine, &hold->window_entry);
    if (hold->lease.state != LEASE_FINISHED) {
        engine->counters[REDLOCK_COUNT_LOST]++;
        redlock__report_log(engine, REDLOCK_LOG_ERROR,
                            redlock__hold_explain_loss(engine, hold, ""));
        redlock__hold_unpin(engine, hold);
    }
    redlock__hold_notify(engine, hold);
    return false;
}

void redlock__hold_withdraw(struct engine *engine, struct hold *hold)
{
    if (hold->reentry != 0) {
        redlock__table_remove(&engine->reentrant, &hold->by_reentry);
        hold->reentry = 0;
    }
    hold->withdrawn = true;
    list_remove(&hold->in_engine);
    hold->renews = hold->renews && !hold->held; /* which the words for a loss depend on */
    redlock__window_withdraw(engine, &hold->window_entry);
}

void redlock__hold_finish(struct engine *engine, struct hold *hold)
{
    redlock__lease_finish(&hold->lease, engine->now_ns);
    redlock__hold_check(engine, hold);
}

/* ---- Deleting outside a round ---- */

int64_t redlock__hold_keys_expire_ns(const struct engine *engine, const struct hold *hold)
{
    return engine->now_ns + hold->longest_ttl_ns + redlock__hold_rules(engine, hold)->timeout_ns;
}

struct deletion {
    struct exchange exchange;
    struct hold *hold;
};

static void ignore_answer(struct engine *engine, struct exchange *exchange, unsigned node,
                          const struct command *command, const struct result *result)
{
    (void)engine, (void)exchange, (void)node, (void)command, (void)result;
}

static void destroy_deletion(struct engine *engine, struct exchange *exchange)
{
    struct deletion *deletion = CONTAINER_OF(exchange, struct deletion, exchange);
    redlock__hold_unreference(engine, deletion->hold);
    free(deletion);
}

static bool send_deletion(struct engine *engine, struct hold *hold)
{
    static const struct exchange_type type = {ignore_answer, destroy_deletion};
    const struct command undo = {
        .message = {.send_by_ns = redlock__hold_keys_expire_ns(engine, hold)},
        .verb = VERB_UNDO,
        .target = hold->target,
    };
    struct deletion *deletion = malloc(sizeof *deletion);
    if (deletion == NULL) {
        return false;
    }
    *deletion = (struct deletion){.exchange.type = &type, .hold = hold};
    if (!redlock__exchange_send(engine, &deletion->exchange, &undo, 0, hold->queued_to, NULL)) {
        free(deletion);
        return false;
    }
    hold->references++;
    return true;
}

static void delete_again(struct engine *engine, struct timer *timer)
{
    struct hold *hold = CONTAINER_OF(timer, struct hold, timer);
    hold->longest_ttl_ns -= DELETE_AGAIN_NS;
    if (send_deletion(engine, hold) || hold->longest_ttl_ns < 0 || engine->closing) {
        list_remove(&hold->in_engine);
        redlock__timer_clear(engine, timer);
        redlock__hold_unreference(engine, hold);
    } else {
        redlock__timer_set(engine, timer, engine->now_ns + DELETE_AGAIN_NS, delete_again);
    }
}

void redlock__hold_delete(struct engine *engine, struct hold *hold)
{
    hold->deleted = true;
    if (!send_deletion(engine, hold) && engine->nodes.present != 0) {
        hold->references++;
        list_append(&engine->undeleted, &hold->in_engine);
        redlock__timer_set(engine, &hold->timer, engine->now_ns + DELETE_AGAIN_NS, delete_again);
    }
    redlock__hold_unpin(engine, hold);
}

void redlock__holds_delete_undeleted(struct engine *engine)
{
    for (struct list *link; (link = list_pop(&engine->undeleted)) != NULL;) {
        delete_again(engine, &CONTAINER_OF(link, struct hold, in_engine)->timer);
    }
}
