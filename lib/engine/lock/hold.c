/* hold.c: one value under a lock's keys, from the round that tries it to the deletion that ends it.
 */

#include "engine/lock/hold.h"

#include "base/text.h"
#include "engine/lock/cause.h"
#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "engine/send.h"

#define DELETE_AGAIN_NS (20 * MILLISECOND)

/* Only a hold that is lost has one. It is kept among the observers, which costs the others nothing.
 */
struct loss_cause {
    struct hold_observer observer;
    struct hold *hold;
    struct listener listener;
    nodeset answered;
    int64_t lost_ns;
    bool is_logged;
    char text[CAUSE_SIZE];
};

static size_t timeline_offset(size_t size)
{
    return (size + _Alignof(struct timeline) - 1) & ~(_Alignof(struct timeline) - 1);
}

static struct timeline *timeline_of(struct hold *hold)
{
    const char *end = hold->target.value + hold->target.value_size + 1;
    return (struct timeline *)((char *)hold + timeline_offset((size_t)(end - (char *)hold)));
}

static struct loss_cause *cause_of(const struct hold *hold)
{
    LIST_EACH (link, &hold->observers) {
        struct hold_observer *observer = CONTAINER_OF(link, struct hold_observer, link);
        if (observer->changed == NULL) {
            return CONTAINER_OF(observer, struct loss_cause, observer);
        }
    }
    return NULL;
}

struct hold *redlock__hold_new(struct engine *engine, const struct parameters *parameters,
                               const struct target *target)
{
    const size_t reentries = parameters->reentry != 0 ? target->key_count : 0;
    const size_t size = sizeof(struct hold) + reentries * sizeof(struct reentry);
    const size_t end = size + redlock__target_size(target);
    struct hold *hold =
        malloc(parameters->has_history ? timeline_offset(end) + sizeof(struct timeline) : end);
    if (hold == NULL) {
        return NULL;
    }
    *hold = (struct hold){
        .lease = {.ttl_ns = parameters->ttl_ns, .max_hold_ns = parameters->max_hold_ns},
        .references = 1,
        .version = redlock__nodes_use(engine),
        .repair_at_ns = NEVER,
        .renews = parameters->renews,
        .has_history = parameters->has_history,
    };
    hold->target = redlock__target_copy(target, (char *)hold + size);
    list_init(&hold->in_engine);
    list_init(&hold->observers);
    if (hold->has_history) {
        *timeline_of(hold) = (struct timeline){.has_start = parameters->target.value_size == 0};
    }
    return hold;
}

void redlock__hold_unreference(struct engine *engine, struct hold *hold)
{
    if (hold != NULL && --hold->references == 0) {
        redlock__hold_unpin(engine, hold);
        free(cause_of(hold));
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

/* ---- Its history ---- */

static void record_holding(struct engine *engine, struct hold *hold)
{
    if (hold->has_history && hold->state == HOLD_HELD) {
        redlock__timeline_go_on(engine, timeline_of(hold), &hold->target, &hold->lease);
    }
}

void redlock__hold_record_end(struct engine *engine, struct hold *hold, struct history_event event)
{
    if (hold->has_history) {
        event.fence = hold->lease.fence;
        redlock__timeline_end(engine, timeline_of(hold), &hold->target, event);
    }
}

/* ---- Its cooldown ---- */

static int64_t cooldown_left_ms(const struct engine *engine, const struct hold *hold)
{
    return max(hold->cooldown_ends_ns - engine->now_ns, 0) / MILLISECOND;
}

/* Nobody else would: a rival that finds the lock busy does not look for the record. */
bool redlock__hold_restore_cooldown(struct engine *engine, const struct hold *hold, nodeset nodes)
{
    const struct command set = {.verb = VERB_SET_COOLDOWN,
                                .target = hold->target,
                                .ttl_ms = cooldown_left_ms(engine, hold)};
    const nodeset owed =
        hold->restores_cooldown && set.ttl_ms > 0 ? nodes & hold->lease.doubted : 0;
    return (redlock__tell(engine, &set, owed) & engine->nodes.in_phase[NODE_UP]) == owed;
}

/* The job that a cooldown is for starts only if the grant is claimed. A node that never had the
 * record must refuse copies for as long as another node may have it. */
static void withdraw_cooldown(struct engine *engine, struct hold *hold)
{
    const struct command withdraw = {.verb = VERB_WITHDRAW,
                                     .target = hold->target,
                                     .ttl_ms = cooldown_left_ms(engine, hold) +
                                               hold->lease.ttl_ns / MILLISECOND,
                                     .send_by_ns = NEVER};
    hold->owes_withdrawal =
        !redlock__send(engine, NULL, &withdraw, redlock__send_keeping_up(engine));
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
    hold->owes_withdrawal = hold->owes_withdrawal && move != MOVE_CLAIM;
    if (hold->owes_withdrawal) {
        withdraw_cooldown(engine, hold);
    }
    /* No round will put it back now. The release tries again only if a node was left out. */
    if (next == HOLD_LOST && redlock__hold_restore_cooldown(engine, hold, hold->lease.doubted)) {
        hold->restores_cooldown = false;
    }
    hold->state = next;
    if (move == MOVE_WIN) {
        hold->handles = 1;
        hold->references++;
        list_append(&engine->holds, &hold->in_engine);
        engine_count_span(engine, REDLOCK_COUNT_HELD_NOW, REDLOCK_COUNT_HELD_MS, 1);
        if (hold->has_history) {
            timeline_of(hold)->granted_ns = engine->now_ns;
        }
    } else if (move == MOVE_CLAIM) {
        hold->restores_cooldown = true;
        record_holding(engine, hold);
    } else if (move == MOVE_LAPSE) {
        engine_count_span(engine, REDLOCK_COUNT_HELD_NOW, REDLOCK_COUNT_HELD_MS, -1);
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
        if (observer->changed != NULL) {
            observer->changed(engine, observer);
        }
    }
}

/* ---- Its loss ---- */

struct report *redlock__hold_explain_loss(const struct engine *engine, const struct hold *hold,
                                          const char *details)
{
    const struct loss_cause *cause = cause_of(hold);
    char text[CAUSE_SIZE];
    if (cause == NULL) {
        redlock__cause_describe(engine, &hold->lease, hold->renews, engine->now_ns, text);
    }
    const char *words = cause != NULL ? cause->text : text;
    return redlock__report_new(engine, &hold->target, QUOTED_NAME " is lost: %s%s", words,
                               strchr(words, '\n') == NULL ? details : "");
}

static void announce_loss(struct engine *engine, struct hold *hold, const struct loss_cause *cause)
{
    if (cause == NULL || cause->is_logged) {
        redlock__report_log(engine, REDLOCK_LOG_ERROR,
                            redlock__hold_explain_loss(engine, hold, ""));
    }
    if (cause != NULL) {
        redlock__hold_record_end(
            engine, hold,
            (struct history_event){HISTORY_LOST,
                                   .ago_ms = (engine->now_ns - cause->lost_ns) / MILLISECOND,
                                   .exit_status = -1, .cause = cause->text});
    }
}

/* A break outweighs whoever has come since. */
static void cause_told(struct engine *engine, struct listener *listener, unsigned node,
                       const struct result *result)
{
    struct loss_cause *cause = CONTAINER_OF(listener, struct loss_cause, listener);
    struct hold *hold = cause->hold;
    const char *answer = result->answer == ANSWER_YES ? result->text : "";
    cause->answered |= result->answer == ANSWER_YES ? nodeset_of(node) : 0;
    redlock__cause_refine(&hold->lease, answer, cause->text);
    if (listener->pending == 0 || answer[0] == 'b' ||
        is_quorum(engine_rules(engine), cause->answered)) {
        redlock__listener_stop(engine, listener);
        announce_loss(engine, hold, cause);
        redlock__hold_notify(engine, hold);
        redlock__hold_unreference(engine, hold);
    }
}

/* A release that finds the loss tells its caller, and not the log. */
static void find_cause(struct engine *engine, struct hold *hold, int64_t due_ns, bool is_logged)
{
    const struct rules *rules = engine_rules(engine);
    struct loss_cause *cause = malloc(sizeof *cause);
    if (cause != NULL) {
        *cause =
            (struct loss_cause){.hold = hold,
                                .is_logged = is_logged,
                                .lost_ns = min(engine->now_ns, lease_certain_until(&hold->lease))};
        list_append(&hold->observers, &cause->observer.link);
        redlock__cause_describe(engine, &hold->lease, hold->renews, due_ns, cause->text);
    }
    const struct command question = {.verb = VERB_CAUSE, .target = hold->target};
    if (cause != NULL && hold->lease.state >= LEASE_TAKEN && !engine->closing &&
        redlock__ask(engine, &cause->listener, &question, rules->all, rules->timeout_ns,
                     cause_told)) {
        hold->references++;
    } else {
        announce_loss(engine, hold, cause);
    }
}

void redlock__hold_find_cause(struct engine *engine, struct hold *hold)
{
    if (cause_of(hold) == NULL && hold->lease.state > LEASE_FINISHED) {
        find_cause(engine, hold, engine->now_ns, false);
    }
}

bool redlock__hold_awaits_cause(const struct hold *hold)
{
    const struct loss_cause *cause = cause_of(hold);
    return cause != NULL && cause->listener.pending != 0;
}

bool redlock__hold_check(struct engine *engine, struct hold *hold)
{
    if (!hold_is_held(hold) || redlock__lease_check(&hold->lease, engine->now_ns)) {
        record_holding(engine, hold);
        return hold_is_held(hold);
    }
    const int64_t due_ns = hold->timer.entry.at_ns;
    redlock__hold_move(engine, hold, MOVE_LAPSE);
    if (hold->lease.state != LEASE_FINISHED) {
        engine->counters[REDLOCK_COUNT_LOST]++;
        find_cause(engine, hold, due_ns, true);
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
