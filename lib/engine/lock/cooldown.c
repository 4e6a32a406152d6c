/* cooldown.c: finds out whether a name's cooldown is running, and acts on that.
 *
 * Its record is no lease: nobody renews it, and the nodes time it. So any node's record counts, and
 * whoever finds one copies it to the nodes that have lost theirs. Likewise any node's word that it
 * was withdrawn counts, and outweighs every copy. */

#include "engine/lock/cooldown.h"

#include <stdlib.h>
#include <string.h>

#include "core/guard.h"
#include "engine/scheduler.h"
#include "engine/send.h"

#define PAUSE_MIN_NS (20 * MILLISECOND)

/* What is taken to be left of a record that no node has: ample for its holder to find the loss. */
enum { UNSEEN_LEFT_MS = 60000 };

/* What one node says of one name. */
struct record {
    int64_t left_ms;
    const char *value;
    const char *withdrawn;
};

struct cooldown {
    struct cooldown_plan plan;
    struct rules rules;
    struct listener listener;
    struct timer timer;
    int64_t pause_ns;
    unsigned reads;
    int64_t asked_ns;
    nodeset answered;
    char *texts[NODES_MAX];
    struct result unread[NODES_MAX]; /* the rest of each */
    struct record cleared;
    char failures[ERROR_SIZE];
};

static void end(struct engine *engine, const struct cooldown *cooldown, redlock_status status,
                struct report *failure)
{
    cooldown->plan.done(engine, cooldown->plan.request, status, failure);
}

static void fail_without_quorum(struct engine *engine, const struct cooldown *cooldown,
                                const char *verb)
{
    end(engine, cooldown, REDLOCK_NO_QUORUM,
        redlock__report_new(engine, cooldown->plan.target,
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
    const struct hold *hold = cooldown->plan.hold;
    cooldown->rules = hold != NULL ? cooldown->rules : *engine_rules(engine);
    cooldown->asked_ns = engine->now_ns;
    cooldown->answered = 0;
    cooldown->failures[0] = '\0';
    return redlock__ask(engine, &cooldown->listener, command, cooldown->rules.all,
                        hold != NULL ? redlock__guard_round_ns(&cooldown->rules, hold->lease.ttl_ns)
                                     : cooldown->rules.timeout_ns,
                        answered);
}

/* ---- Writing ---- */

static void written(struct engine *engine, struct listener *listener, unsigned node,
                    const struct result *result)
{
    struct cooldown *cooldown = CONTAINER_OF(listener, struct cooldown, listener);
    tally(engine, cooldown, node, result);
    if (is_quorum(&cooldown->rules, cooldown->answered)) {
        end(engine, cooldown, REDLOCK_OK, NULL);
    } else if (!is_quorum(&cooldown->rules, cooldown->answered | listener->pending)) {
        fail_without_quorum(engine, cooldown,
                            cooldown->plan.aim == COOLDOWN_CLEAR ? "clear" : "record");
    }
}

static void write_record(struct engine *engine, struct cooldown *cooldown)
{
    struct hold *hold = cooldown->plan.hold;
    const struct command set = {
        .verb = VERB_SET_COOLDOWN, .target = hold->target, .ttl_ms = cooldown->plan.cooldown_ms};
    if (hold->state != HOLD_GRANTED) {
        end(engine, cooldown, REDLOCK_OK, NULL); /* it has lapsed, as its claim will find */
    } else if (ask(engine, cooldown, &set, written)) {
        hold->owes_withdrawal = true;
        hold->cooldown_ends_ns = engine->now_ns + set.ttl_ms * MILLISECOND;
    } else {
        end(engine, cooldown, REDLOCK_SYSTEM, NULL);
    }
}

static struct command command_about(enum verb verb, const char *key, struct record record)
{
    struct command command = {
        .verb = verb, .target = redlock__target_of(key), .ttl_ms = record.left_ms};
    command.target.value = record.value;
    command.target.value_size = (uint16_t)strnlen(record.value, VALUE_SIZE_MAX);
    return command;
}

static void tell(struct engine *engine, enum verb verb, const char *key, struct record record,
                 nodeset nodes)
{
    const struct command command = command_about(verb, key, record);
    redlock__tell(engine, &command, record.left_ms > 0 ? nodes : 0);
}

/* Repeats the last withdrawal, to have a quorum confirm it. A value is withdrawn even if no node
 * has its record, which its holder may be about to put back. */
static void clear(struct engine *engine, struct cooldown *cooldown)
{
    const struct target *target = cooldown->plan.target;
    struct record record = cooldown->cleared;
    if (target->value_size > 0 && strcmp(target->value, record.value) != 0) {
        record = (struct record){.left_ms = UNSEEN_LEFT_MS, .value = target->value};
    }
    const struct command command = command_about(VERB_WITHDRAW, target->keys, record);
    if (command.ttl_ms == 0) {
        end(engine, cooldown, REDLOCK_OK, NULL);
    } else if (!ask(engine, cooldown, &command, written)) {
        end(engine, cooldown, REDLOCK_SYSTEM, NULL);
    }
}

/* ---- Reading ---- */

static bool is_withdrawn(const struct cooldown *cooldown, const struct record *records,
                         const char *value)
{
    const struct target *target = cooldown->plan.target;
    bool found = cooldown->plan.aim == COOLDOWN_CLEAR &&
                 (target->value_size == 0 || strcmp(target->value, value) == 0);
    NODES_EACH (node, cooldown->answered) {
        found = found || redlock__value_is_withdrawn(value, records[node].withdrawn);
    }
    return found;
}

/* Takes the next name's records off the answers. Tells every node of those that are withdrawn, and
 * copies the one that lasts longest. Returns its time left, and adds to *lacking. */
static int64_t settle(struct engine *engine, struct cooldown *cooldown, const char *key,
                      nodeset *lacking)
{
    struct record records[NODES_MAX] = {0};
    struct record longest = {.value = ""};
    nodeset having = 0;
    NODES_EACH (node, cooldown->answered) {
        struct result *text = &cooldown->unread[node];
        records[node].left_ms = min(strtoll(result_take_string(text), NULL, 10), DURATION_MAX_MS);
        records[node].value = result_take_string(text);
        records[node].withdrawn = result_take_string(text);
    }
    NODES_EACH (node, cooldown->answered) {
        const struct record record = records[node];
        if (record.left_ms > 0 && is_withdrawn(cooldown, records, record.value)) {
            tell(engine, VERB_WITHDRAW, key, record, cooldown->rules.all);
            cooldown->cleared = record;
        } else if (record.left_ms > 0) {
            having |= nodeset_of(node);
            longest = record.left_ms > longest.left_ms ? record : longest;
        }
    }
    const int64_t left_ms = longest.left_ms;
    *lacking |= having != 0 ? cooldown->answered & ~having : 0;
    /* A copy must not outlast its original, or copies of copies could go on for ever. */
    longest.left_ms -= 2 * ((engine->now_ns - cooldown->asked_ns) / MILLISECOND + 1);
    if (cooldown->plan.aim != COOLDOWN_SPREAD || is_veto(&cooldown->rules, having)) {
        tell(engine, VERB_SET_COOLDOWN, key, longest, cooldown->answered & ~having);
    }
    return left_ms;
}

static bool read_records(struct engine *engine, struct cooldown *cooldown);

static void read_again(struct engine *engine, struct timer *timer)
{
    struct cooldown *cooldown = CONTAINER_OF(timer, struct cooldown, timer);
    if (!read_records(engine, cooldown)) {
        end(engine, cooldown, REDLOCK_SYSTEM, NULL);
    }
}

static void await_turn(struct engine *engine, struct timer *timer)
{
    redlock__timer_queue(engine, timer, WORK_BACKGROUND, read_again);
}

/* The holder writes its record a little after it has won, and so does each one after it. */
static void pause_and_read(struct engine *engine, struct cooldown *cooldown)
{
    const int64_t longest_ns = min(cooldown->plan.cooldown_ms * MILLISECOND / 4, SECOND);
    cooldown->pause_ns = max(min(2 * cooldown->pause_ns, longest_ns), PAUSE_MIN_NS);
    redlock__timer_set(engine, &cooldown->timer, engine->now_ns + cooldown->pause_ns, await_turn);
}

static void conclude(struct engine *engine, struct cooldown *cooldown)
{
    const struct cooldown_plan *plan = &cooldown->plan;
    nodeset lacking = 0;
    int64_t left_ms = 0;
    KEYS_EACH (key, plan->target) {
        left_ms = max(left_ms, settle(engine, cooldown, key, &lacking));
    }
    char left[32] = "";
    redlock__explain_duration(left_ms, left, sizeof left);
    if (plan->aim <= COOLDOWN_WATCH && left_ms > 0) {
        end(engine, cooldown, REDLOCK_BUSY,
            redlock__report_new(engine, plan->target,
                                QUOTED_NAME " is busy: its cooldown runs for another %s", left));
    } else if (plan->aim == COOLDOWN_WATCH) {
        pause_and_read(engine, cooldown);
    } else if (!is_quorum(&cooldown->rules, cooldown->answered)) {
        fail_without_quorum(engine, cooldown, "look for");
    } else if (plan->aim == COOLDOWN_START) {
        write_record(engine, cooldown);
    } else if (plan->aim == COOLDOWN_CLEAR) {
        clear(engine, cooldown);
    } else if (lacking == 0) {
        end(engine, cooldown, REDLOCK_OK, NULL);
    } else if (cooldown->reads == 1) {
        read_again(engine, &cooldown->timer); /* behind the copies */
    } else {
        NODES_EACH (node, lacking) {
            redlock__explain_node(engine, node, "lacks it", cooldown->failures);
        }
        end(engine, cooldown, REDLOCK_BUSY,
            redlock__report_new(engine, plan->target,
                                "the cooldown of " QUOTED_NAME
                                " runs for another %s, and could not be copied: it is on under "
                                "half of the nodes, or these refuse it%s",
                                left, cooldown->failures));
    }
}

static void was_read(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct cooldown *cooldown = CONTAINER_OF(listener, struct cooldown, listener);
    tally(engine, cooldown, node, result);
    if (result->answer == ANSWER_YES) {
        free(cooldown->texts[node]);
        cooldown->texts[node] = malloc(result->text_size + 1);
        if (cooldown->texts[node] == NULL) {
            end(engine, cooldown, REDLOCK_SYSTEM, NULL);
            return;
        }
        cooldown->unread[node] =
            (struct result){.text = memcpy(cooldown->texts[node], result->text, result->text_size),
                            .text_size = result->text_size};
    }
    if (listener->pending == 0) {
        conclude(engine, cooldown);
    }
}

static bool read_records(struct engine *engine, struct cooldown *cooldown)
{
    const struct command read = {.verb = VERB_READ_COOLDOWN, .target = *cooldown->plan.target};
    cooldown->reads++;
    return ask(engine, cooldown, &read, was_read);
}

struct cooldown *redlock__cooldown_start(struct engine *engine, const struct cooldown_plan *plan)
{
    struct cooldown *cooldown = calloc(1, sizeof *cooldown);
    if (cooldown == NULL) {
        return NULL;
    }
    cooldown->plan = *plan;
    cooldown->cleared.value = "";
    if (plan->hold != NULL) {
        cooldown->rules = *redlock__hold_rules(engine, plan->hold);
    }
    if (plan->aim == COOLDOWN_WATCH) {
        pause_and_read(engine, cooldown);
    } else if (!read_records(engine, cooldown)) {
        free(cooldown);
        return NULL;
    }
    return cooldown;
}

void redlock__cooldown_free(struct engine *engine, struct cooldown *cooldown)
{
    if (cooldown != NULL) {
        redlock__listener_stop(engine, &cooldown->listener);
        redlock__timer_clear(engine, &cooldown->timer);
        for (unsigned node = 0; node < NODES_MAX; node++) {
            free(cooldown->texts[node]);
        }
        free(cooldown);
    }
}

/* ---- As a request of its own ---- */

static void connected(struct engine *engine, struct request *request)
{
    struct cooldown_request *own = CONTAINER_OF(request, struct cooldown_request, request);
    own->cooldown = redlock__cooldown_start(engine, &own->plan);
    if (own->cooldown == NULL) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop(struct engine *engine, struct request *request)
{
    redlock__cooldown_free(engine,
                           CONTAINER_OF(request, struct cooldown_request, request)->cooldown);
}

void redlock__cooldown_request_init(struct cooldown_request *request, enum cooldown_aim aim,
                                    const struct target *target)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *request = (struct cooldown_request){
        .request.type = &type,
        .plan = {aim, target, .done = redlock__request_end, .request = &request->request}};
}
