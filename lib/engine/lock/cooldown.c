/* cooldown.c: under a lock that has just been won, finds out whether a cooldown is running, and
 * starts one if not.
 *
 * The record is no lease: nobody renews it, and the nodes time it. So any node's record counts, and
 * whoever finds one copies it to the nodes that have lost theirs. */

#include "engine/lock/cooldown.h"

#include <stdlib.h>
#include <string.h>

#include "core/guard.h"
#include "engine/send.h"

struct cooldown {
    struct hold *hold;
    int64_t cooldown_ms;
    cooldown_fn *done;
    struct acquire *acquire;
    struct rules rules;
    struct listener listener;
    int64_t asked_ns;
    nodeset answered;
    int64_t left_ms[NAMES_MAX]; /* of each name's record, on the node where it lasts longest */
    int64_t longest_ms;         /* of those, or 0 */
    char failures[ERROR_SIZE];
    struct target records;
    char keys[];
};

static void end(struct engine *engine, const struct cooldown *cooldown, redlock_status status,
                struct report *failure)
{
    cooldown->done(engine, cooldown->acquire, status, failure);
}

static void fail_without_quorum(struct engine *engine, const struct cooldown *cooldown,
                                const char *verb)
{
    end(engine, cooldown, REDLOCK_NO_QUORUM,
        redlock__report_new(engine, &cooldown->hold->target,
                            "no quorum for " QUOTED_NAME ": %u of %u nodes could %s its cooldown%s",
                            nodeset_count(cooldown->answered), cooldown->rules.node_count, verb,
                            cooldown->failures));
}

static void tally(const struct engine *engine, struct cooldown *cooldown, unsigned node,
                  const struct result *result)
{
    if (result->answer == ANSWER_YES) {
        cooldown->answered |= nodeset_of(node);
    } else {
        const char *reason = result->fault != NULL ? result->fault->text : "has a record already";
        redlock__explain_node(engine, node, reason, cooldown->failures);
    }
}

static bool ask(struct engine *engine, struct cooldown *cooldown, const struct command *command,
                answer_fn *answered)
{
    cooldown->asked_ns = engine->now_ns;
    cooldown->answered = 0;
    cooldown->failures[0] = '\0';
    return redlock__ask(engine, &cooldown->listener, command, cooldown->rules.all,
                        redlock__guard_round_ns(&cooldown->rules, cooldown->hold->lease.ttl_ns),
                        answered);
}

/* ---- Starting a cooldown ---- */

static void written(struct engine *engine, struct listener *listener, unsigned node,
                    const struct result *result)
{
    struct cooldown *cooldown = CONTAINER_OF(listener, struct cooldown, listener);
    tally(engine, cooldown, node, result);
    if (is_quorum(&cooldown->rules, cooldown->answered)) {
        end(engine, cooldown, REDLOCK_OK, NULL);
    } else if (!is_quorum(&cooldown->rules, cooldown->answered | listener->pending)) {
        fail_without_quorum(engine, cooldown, "record");
    }
}

static void write_record(struct engine *engine, struct cooldown *cooldown)
{
    const struct command set = {
        .verb = VERB_SET, .target = cooldown->records, .ttl_ms = cooldown->cooldown_ms};
    if (cooldown->hold->state != HOLD_GRANTED) {
        end(engine, cooldown, REDLOCK_OK, NULL); /* it has lapsed, as its claim will find */
        return;
    }
    struct hold *record = redlock__hold_new(engine, &(struct parameters){0}, &cooldown->records);
    if (record == NULL || !ask(engine, cooldown, &set, written)) {
        redlock__hold_unreference(engine, record);
        end(engine, cooldown, REDLOCK_SYSTEM, NULL);
        return;
    }
    record->queued_to = cooldown->rules.all;
    record->longest_ttl_ns = cooldown->cooldown_ms * MILLISECOND;
    cooldown->hold->record = record;
}

/* ---- Finding one that is running ---- */

/* A copy must not outlast its original, or copies of copies could go on for ever. */
static void copy_records(struct engine *engine, const struct cooldown *cooldown)
{
    const int64_t taken_ms = (engine->now_ns - cooldown->asked_ns) / MILLISECOND + 1;
    const int64_t *left_ms = cooldown->left_ms;
    KEYS_EACH (key, &cooldown->records) {
        struct command set = {.verb = VERB_SET,
                              .target = redlock__target_of(key),
                              .ttl_ms = *left_ms++ - 2 * taken_ms};
        set.target.value = cooldown->records.value;
        set.target.value_size = cooldown->records.value_size;
        if (set.ttl_ms > 0) {
            redlock__tell(engine, &set, cooldown->answered);
        }
    }
}

static void note_records(struct cooldown *cooldown, const char *pttls)
{
    for (unsigned i = 0; i < cooldown->records.key_count; i++) {
        char *rest = NULL;
        const int64_t left_ms = strtoll(pttls, &rest, 10);
        cooldown->left_ms[i] = max(cooldown->left_ms[i], left_ms);
        cooldown->longest_ms = max(cooldown->longest_ms, left_ms);
        pttls = rest;
    }
}

static void was_read(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct cooldown *cooldown = CONTAINER_OF(listener, struct cooldown, listener);
    tally(engine, cooldown, node, result);
    if (result->answer == ANSWER_YES) {
        note_records(cooldown, result->text);
    }
    if (listener->pending != 0) {
        return;
    }
    if (cooldown->longest_ms > 0) {
        char left[32] = "";
        redlock__explain_duration(cooldown->longest_ms, left, sizeof left);
        copy_records(engine, cooldown);
        end(engine, cooldown, REDLOCK_BUSY,
            redlock__report_new(engine, &cooldown->hold->target,
                                QUOTED_NAME " is busy: its cooldown runs for another %s", left));
    } else if (is_quorum(&cooldown->rules, cooldown->answered)) {
        write_record(engine, cooldown);
    } else {
        fail_without_quorum(engine, cooldown, "look for");
    }
}

struct cooldown *redlock__cooldown_start(struct engine *engine, struct hold *hold,
                                         int64_t cooldown_ms, cooldown_fn *done,
                                         struct acquire *acquire)
{
    const struct target *target = &hold->target;
    const size_t keys_size = target->keys_size + target->key_count * strlen(COOLDOWN_SUFFIX);
    struct cooldown *cooldown = malloc(sizeof *cooldown + keys_size);
    if (cooldown == NULL) {
        return NULL;
    }
    *cooldown = (struct cooldown){.hold = hold,
                                  .cooldown_ms = cooldown_ms,
                                  .done = done,
                                  .acquire = acquire,
                                  .rules = *redlock__hold_rules(engine, hold),
                                  .records = *target};
    cooldown->records.keys = cooldown->keys;
    cooldown->records.keys_size = (uint32_t)keys_size;
    char *end_of_keys = cooldown->keys;
    KEYS_EACH (key, target) {
        end_of_keys = stpcpy(stpcpy(end_of_keys, key), COOLDOWN_SUFFIX) + 1;
    }
    const struct command read = {.verb = VERB_PTTLS, .target = cooldown->records};
    if (!ask(engine, cooldown, &read, was_read)) {
        free(cooldown);
        return NULL;
    }
    return cooldown;
}

void redlock__cooldown_free(struct engine *engine, struct cooldown *cooldown)
{
    if (cooldown != NULL) {
        redlock__listener_stop(engine, &cooldown->listener);
        free(cooldown);
    }
}
