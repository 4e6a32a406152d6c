/* hold.c: one value under a lock's keys, from the round that tries it to the deletion that ends it.
 */

#include "engine/lock/hold.h"

#include "base/text.h"
#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "engine/send.h"

#define DELETE_AGAIN_NS (20 * MILLISECOND)

struct hold *redlock__hold_new(struct engine *engine, const struct parameters *parameters,
                               const struct target *target)
{
    const size_t reentries = parameters->reentry != 0 ? target->key_count : 0;
    const size_t size = sizeof(struct hold) + reentries * sizeof(struct reentry);
    struct hold *hold = malloc(size + redlock__target_size(target));
    if (hold == NULL) {
        return NULL;
    }
    *hold = (struct hold){
        .lease = {.ttl_ns = parameters->ttl_ns, .max_hold_ns = parameters->max_hold_ns},
        .references = 1,
        .version = redlock__nodes_use(engine),
        .repair_at_ns = NEVER,
        .renews = parameters->renews,
        .has_cooldown = parameters->cooldown_ms > 0,
    };
    hold->target = redlock__target_copy(target, (char *)hold + size);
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

void redlock__hold_repin(struct engine *engine, struct hold *hold)
{
    redlock__hold_unpin(engine, hold);
    hold->version = redlock__nodes_use(engine);
    hold->lease.kept &= hold->version->rules.all;
    hold->lease.doubted &= hold->version->rules.all;
}

/* ---- Finding it for a re-entry ---- */

static uint64_t reentry_hash(const char *key, uint64_t id)
{
    return redlock__text_hash(key, strlen(key)) ^ next_random(&id);
}

void redlock__hold_allow_reentry(struct engine *engine, struct hold *hold, uint64_t id)
{
    if (id == 0) {
        return;
    }
    hold->is_reentrant = true;
    struct reentry *reentry = hold->reentries;
    KEYS_EACH (key, &hold->target) {
        *reentry = (struct reentry){.hold = hold, .id = id};
        redlock__table_add(&engine->reentrant, &reentry++->by_key, reentry_hash(key, id));
    }
}

struct hold *redlock__hold_find(struct engine *engine, const struct target *target, uint64_t id)
{
    KEYS_EACH (key, target) {
        struct table_entry *entry = NULL;
        while ((entry = redlock__table_find(&engine->reentrant, reentry_hash(key, id), entry))) {
            const struct reentry *reentry = CONTAINER_OF(entry, struct reentry, by_key);
            if (reentry->id == id && redlock__target_has_key(&reentry->hold->target, key)) {
                return reentry->hold;
            }
        }
    }
    return NULL;
}

/* ---- Deleting outside a round ---- */

int64_t redlock__hold_keys_expire_ns(const struct engine *engine, const struct hold *hold)
{
    return engine->now_ns + hold->longest_ttl_ns + redlock__hold_rules(engine, hold)->timeout_ns;
}

static bool send_deletion(struct engine *engine, const struct hold *hold)
{
    const struct command undo = {.verb = VERB_UNDO,
                                 .target = hold->target,
                                 .send_by_ns = redlock__hold_keys_expire_ns(engine, hold)};
    return redlock__send(engine, NULL, &undo, hold->queued_to);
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

static void delete_keys(struct engine *engine, struct hold *hold)
{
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

/* ---- Its states ---- */

void redlock__hold_move(struct engine *engine, struct hold *hold, enum hold_move move)
{
    /* No move leads to HOLD_TRYING, which here stands for none. */
    static const enum hold_state moves[HOLD_DELETED + 1][HOLD_MOVES] = {
        [HOLD_TRYING] = {[MOVE_WIN] = HOLD_GRANTED, [MOVE_DELETE] = HOLD_DELETED},
        [HOLD_GRANTED] =
            {[MOVE_CLAIM] = HOLD_HELD, [MOVE_LAPSE] = HOLD_LOST, [MOVE_LEAVE] = HOLD_LEAVING},
        [HOLD_HELD] = {[MOVE_LAPSE] = HOLD_LOST, [MOVE_LEAVE] = HOLD_LEAVING},
        [HOLD_LOST] = {[MOVE_LEAVE] = HOLD_ENDED},
        [HOLD_LEAVING] = {[MOVE_LAPSE] = HOLD_ENDED},
        [HOLD_ENDED] = {[MOVE_DELETE] = HOLD_DELETED},
    };
    const enum hold_state next = moves[hold->state][move];
    if (next == HOLD_TRYING) {
        return;
    }
    /* The job that a cooldown is for starts only if the grant is claimed. */
    if (hold->state == HOLD_GRANTED && hold->record != NULL) {
        if (move != MOVE_CLAIM) {
            delete_keys(engine, hold->record);
        }
        redlock__hold_unreference(engine, hold->record);
        hold->record = NULL;
    }
    hold->state = next;
    if (move == MOVE_WIN) {
        hold->handles = 1;
        hold->references++;
        list_append(&engine->holds, &hold->in_engine);
        engine->counters[REDLOCK_COUNT_HELD_NOW]++;
    } else if (move == MOVE_LAPSE) {
        engine->counters[REDLOCK_COUNT_HELD_NOW]--;
        redlock__timer_clear(engine, &hold->timer);
    } else if (move == MOVE_LEAVE) {
        list_remove(&hold->in_engine);
        for (size_t i = 0; hold->is_reentrant && i < hold->target.key_count; i++) {
            redlock__table_remove(&engine->reentrant, &hold->reentries[i].by_key);
        }
    }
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
    if (!hold_is_held(hold) || redlock__lease_check(&hold->lease, engine->now_ns)) {
        return hold_is_held(hold);
    }
    redlock__hold_move(engine, hold, MOVE_LAPSE);
    if (hold->lease.state != LEASE_FINISHED) {
        engine->counters[REDLOCK_COUNT_LOST]++;
        redlock__report_log(engine, REDLOCK_LOG_ERROR,
                            redlock__hold_explain_loss(engine, hold, ""));
        redlock__hold_unpin(engine, hold);
    }
    redlock__hold_notify(engine, hold);
    return false;
}

void redlock__hold_finish(struct engine *engine, struct hold *hold)
{
    redlock__lease_finish(&hold->lease, engine->now_ns);
    redlock__hold_check(engine, hold);
}

void redlock__hold_delete(struct engine *engine, struct hold *hold)
{
    redlock__hold_move(engine, hold, MOVE_DELETE);
    delete_keys(engine, hold);
}
