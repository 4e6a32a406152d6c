/* round.c: one question about a hold, put to every node. */

#include "engine/lock/round.h"

#include "engine/nodes.h"
#include "engine/scheduler.h"
#include "engine/send.h"

static void unreference(struct engine *engine, struct round *round)
{
    if (--round->references > 0) {
        return;
    }
    while (round->reasons != NULL) {
        struct reason *reason = round->reasons;
        round->reasons = reason->next;
        free(reason);
    }
    redlock__hold_unreference(engine, round->hold);
    reserve_free(&engine->reserve, round);
}

/* ---- Commands ---- */

/* Fills in what the tally leaves out, and sends it. Returns false when out of memory. */
static bool send_command(struct engine *engine, struct round *round, struct command *command)
{
    struct hold *hold = round->hold;
    const bool deletes = command->verb == VERB_UNDO || command->verb == VERB_RELEASE;
    command->target = hold->target;
    command->fence_ttl_ms = engine->settings.fence_ttl_ms;
    command->digest = round->digest;
    if (command->verb == VERB_SET) {
        command->number = round->plan.passes_bar;
    } else if (command->verb == VERB_FENCED_SET) {
        command->spare = (unsigned)(redlock__guard_near_ns(engine_rules(engine)) / MICROSECOND);
    } else if (deletes) {
        command->send_by_ns = redlock__hold_keys_expire_ns(engine, hold);
    }
    if (verb_places_key(command->verb)) {
        hold->queued_to |= redlock__send_accepting(engine, command->verb, command->nodes);
    }
    hold->longest_ttl_ns = max(hold->longest_ttl_ns, command->ttl_ms * MILLISECOND);
    /* Every node is asked to delete the key, and those that may have it are owed that. */
    const bool is_sent =
        redlock__send(engine, &round->replies, command, deletes ? hold->queued_to : 0);
    round->references += is_sent;
    if (deletes && is_sent) {
        redlock__hold_move(engine, hold, MOVE_DELETE);
        redlock__hold_unpin(engine, hold);
    } else if (deletes) {
        redlock__hold_delete(engine, hold);
    }
    return is_sent;
}

static void carry_out(struct engine *engine, struct round *round, struct command command)
{
    if (round->tally.kind == ROUND_EXTEND) {
        redlock__hold_restore_cooldown(engine, round->hold, command.nodes);
    }
    while (command.nodes != 0 && !send_command(engine, round, &command)) {
        command = redlock__tally_unsent(&round->tally, &command);
    }
}

static timer_fn tick;

/* Acts on what the tally has said after an event. */
static void proceed(struct engine *engine, struct round *round, struct command command)
{
    carry_out(engine, round, command);
    if (!round->tally.decided) {
        redlock__timer_set(engine, &round->timer, round->tally.wake_ns, tick);
        return;
    }
    const bool is_news = !round->concluded;
    round->concluded = true;
    round->references += !is_news; /* the first time, it gives up the one of its own */
    redlock__timer_clear(engine, &round->timer);
    if (round->plan.observe != NULL) {
        round->plan.observe(engine, round, is_news);
    }
    if (round->listener != NULL) {
        round->listener->changed(engine, round->listener);
    }
    unreference(engine, round);
}

static void tick(struct engine *engine, struct timer *timer)
{
    struct round *round = CONTAINER_OF(timer, struct round, timer);
    proceed(engine, round, redlock__tally_tick(&round->tally, engine->now_ns));
}

/* ---- Results ---- */

static void keep_reason(struct round *round, unsigned node, const struct fault *fault)
{
    struct reason *reason = malloc(sizeof *reason);
    if (reason != NULL) {
        *reason = (struct reason){.next = round->reasons, .node = node, .fault = *fault};
        round->reasons = reason;
    }
}

static void take_note(struct engine *engine, struct round *round, unsigned node,
                      const struct result *result)
{
    const enum verb verb = result->command->verb;
    const int64_t number = result->numbers[0];
    if (round->tally.kind == ROUND_EXTEND && result->is_reply) {
        stpcpy(engine->nodes.entries[node]->refusal,
               result->fault != NULL ? result->fault->text : "");
    }
    if (verb == VERB_RELEASE) {
        round->someone_waits = round->someone_waits || number != 0;
    } else if (result->answer != ANSWER_YES) {
        return;
    } else if (verb == VERB_REFILL) {
        engine->counters[REDLOCK_COUNT_REFILLED]++;
    } else if (verb == VERB_TIME_LEFT) {
        round->hold->longest_ttl_ns =
            max(round->hold->longest_ttl_ns, min(number, DURATION_MAX_MS) * MILLISECOND);
    } else if (verb == VERB_FENCED_SET && number != result->command->number) {
        redlock__nodes_learn_clock(engine, node, number);
    }
}

static void answered(struct engine *engine, struct listener *replies, unsigned node,
                     const struct result *result)
{
    struct round *round = CONTAINER_OF(replies, struct round, replies);
    if (result->fault != NULL && !round->tally.decided && result->command->verb != VERB_UNDO) {
        keep_reason(round, node, result->fault);
    }
    take_note(engine, round, node, result);
    proceed(engine, round, redlock__tally_reply(&round->tally, node, result, engine->now_ns));
}

static void finished(struct engine *engine, struct listener *replies)
{
    unreference(engine, CONTAINER_OF(replies, struct round, replies));
}

static bool wants_keys(struct listener *replies)
{
    return CONTAINER_OF(replies, struct round, replies)->hold->state != HOLD_DELETED;
}

/* ---- Starting and forgetting ---- */

struct round *redlock__round_start(struct engine *engine, struct hold *hold,
                                   const struct round_plan *plan, struct round_listener *listener)
{
    static const struct listener_hooks hooks = {finished, wants_keys};
    struct round *round =
        reserve_malloc(&engine->reserve, sizeof *round,
                       plan->kind == ROUND_EXTEND ? RESERVE_ROUNDS : RESERVE_NONE);
    if (round == NULL) {
        return NULL;
    }
    *round = (struct round){
        .replies = {.answered = answered, .hooks = &hooks},
        .references = listener != NULL ? 2 : 1,
        .hold = hold,
        .rules = *redlock__hold_rules(engine, hold),
        .plan = *plan,
        .listener = listener,
    };
    hold->references++;
    if (listener != NULL) {
        listener->round = round;
    }
    if (plan->kind == ROUND_EXTEND) {
        redlock__sha1(hold->target.value, hold->target.value_size, round->digest);
    } else if (plan->kind == ROUND_FENCED_ACQUIRE) {
        hold->lease.fence = redlock__nodes_propose_token(engine);
    }
    struct tally *tally = &round->tally;
    carry_out(engine, round,
              redlock__tally_start(tally, plan->kind, &round->rules, &hold->lease, plan->ttl_ns,
                                   engine->now_ns));
    redlock__timer_set(engine, &round->timer, tally->decided ? LONG_AGO : tally->wake_ns, tick);
    return round;
}

void redlock__round_forget(struct engine *engine, struct round_listener *listener)
{
    struct round *round = listener->round;
    if (round == NULL) {
        return;
    }
    listener->round = NULL;
    round->listener = NULL;
    if (!round->tally.decided && round->tally.kind != ROUND_EXTEND &&
        round->tally.kind != ROUND_RELEASE) {
        round->references--; /* it has its own until it is decided */
        proceed(engine, round, redlock__tally_abort(&round->tally, REDLOCK_CANCELLED));
    } else {
        unreference(engine, round);
    }
}
