/* vote.c: runs one of core/'s rounds for a hold, against the nodes. */

#include "engine/vote.h"

#include <stdlib.h>

#include "engine/state.h"

static struct command command_for(const struct engine *engine, const struct vote *vote,
                                  const struct order *order)
{
    struct hold *hold = vote->hold;
    struct command command = {
        .message = {.send_by_ns = order->send_by_ns},
        .verb = order->verb,
        .target = hold->target,
        .ttl_ms = (order->ttl_ns + MILLISECOND - 1) / MILLISECOND,
        .fence_ttl_ms = engine->settings.fence_ttl_ms,
        .number = (int64_t)order->token,
    };
    if (command.verb == VERB_SET) {
        command.number = vote->plan.passes_bar;
    } else if (command.verb == VERB_EXTEND || command.verb == VERB_REFILL) {
        if (!hold->has_digest) {
            redlock__sha1(hold->target.value, hold->target.value_size, hold->digest);
            hold->has_digest = true;
        }
        command.digest = hold->digest;
    }
    return command;
}

/* Every node is asked, and those that may have the key are owed it. */
static bool send_deletion(struct engine *engine, struct vote *vote, struct command *command,
                          nodeset nodes)
{
    struct hold *hold = vote->hold;
    command->message.send_by_ns = redlock__hold_keys_expire_ns(engine, hold);
    if (!redlock__exchange_send(engine, &vote->exchange, command, nodes, hold->queued_to, NULL)) {
        redlock__hold_delete(engine, hold);
        return false;
    }
    hold->deleted = true;
    redlock__hold_unpin(engine, hold);
    return true;
}

static bool send_order(struct engine *engine, struct vote *vote, const struct order *order)
{
    struct hold *hold = vote->hold;
    struct command command = command_for(engine, vote, order);
    if (command.verb == VERB_UNDO || command.verb == VERB_RELEASE) {
        return send_deletion(engine, vote, &command, order->nodes);
    }
    nodeset queued = 0;
    const bool sent =
        redlock__exchange_send(engine, &vote->exchange, &command, order->nodes, 0, &queued);
    hold->queued_to |= verb_places_key(command.verb) ? queued : 0;
    hold->longest_ttl_ns = max(hold->longest_ttl_ns, order->ttl_ns);
    return sent;
}

static void carry_out(struct engine *engine, struct vote *vote, struct order order)
{
    while (order.nodes != 0 && !send_order(engine, vote, &order)) {
        order = redlock__round_unsent(&vote->round, &order);
    }
}

static void conclude(struct engine *engine, struct vote *vote)
{
    const struct round *round = &vote->round;
    const int64_t limit_ns = round->deadline_ns - round->start_ns;
    vote->concluded = true;
    redlock__timer_clear(engine, &vote->timer);
    if (is_quorum(round->rules, round->yes | round->no)) {
        redlock__window_measure(engine, &vote->flight, round->answered_ns - round->start_ns,
                                limit_ns);
    } else if (engine->now_ns >= round->deadline_ns) {
        redlock__window_measure(engine, &vote->flight, limit_ns, limit_ns);
    }
    redlock__window_leave(engine, &vote->flight);
}

static timer_fn tick;

/* Acts on what core/ has said after an event. */
static void proceed(struct engine *engine, struct vote *vote, struct order order)
{
    carry_out(engine, vote, order);
    if (!vote->round.decided) {
        redlock__timer_set(engine, &vote->timer, vote->round.wake_ns, tick);
        return;
    }
    const bool is_news = !vote->concluded;
    if (is_news) {
        conclude(engine, vote);
    }
    vote->exchange.references += !is_news; /* the one that it has had since its start */
    if (vote->plan.observe != NULL) {
        vote->plan.observe(engine, vote, is_news);
    }
    if (vote->listener != NULL) {
        vote->listener->changed(engine, vote->listener);
    }
    redlock__exchange_unreference(engine, &vote->exchange);
}

static void tick(struct engine *engine, struct timer *timer)
{
    struct vote *vote = CONTAINER_OF(timer, struct vote, timer);
    proceed(engine, vote, redlock__round_tick(&vote->round, engine->now_ns));
}

static void keep_reason(struct vote *vote, unsigned node, const struct fault *fault)
{
    struct reason *reason = malloc(sizeof *reason);
    if (reason != NULL) {
        *reason = (struct reason){.next = vote->reasons, .node = node, .fault = *fault};
        vote->reasons = reason;
    }
}

static void take_note(struct engine *engine, struct vote *vote, const struct reply *reply)
{
    struct hold *hold = vote->hold;
    if (reply->verb == VERB_RELEASE) {
        vote->someone_waits = vote->someone_waits || reply->number != 0;
    } else if (reply->verb == VERB_REFILL && reply->answer == ANSWER_YES) {
        engine->counters[REDLOCK_COUNT_REFILLED]++;
    } else if (reply->verb == VERB_TIME_LEFT && reply->answer == ANSWER_YES) {
        hold->longest_ttl_ns =
            max(hold->longest_ttl_ns, min(reply->number, DURATION_MAX_MS) * MILLISECOND);
    }
}

static void answered(struct engine *engine, struct exchange *exchange, unsigned node,
                     const struct command *command, const struct result *result)
{
    struct vote *vote = CONTAINER_OF(exchange, struct vote, exchange);
    const struct reply reply = {
        .node = node,
        .verb = command->verb,
        .token = command->verb == VERB_RAISE ? (uint64_t)command->number : 0,
        .answer = result->answer,
        .number = result->numbers[0],
    };
    if (result->fault != NULL && !vote->round.decided && reply.verb != VERB_UNDO) {
        keep_reason(vote, node, result->fault);
    }
    take_note(engine, vote, &reply);
    proceed(engine, vote, redlock__round_reply(&vote->round, &reply, engine->now_ns));
}

static void destroy(struct engine *engine, struct exchange *exchange)
{
    struct vote *vote = CONTAINER_OF(exchange, struct vote, exchange);
    while (vote->reasons != NULL) {
        struct reason *reason = vote->reasons;
        vote->reasons = reason->next;
        free(reason);
    }
    redlock__hold_unreference(engine, vote->hold);
    free(vote);
}

struct vote *redlock__vote_start(struct engine *engine, struct hold *hold,
                                 const struct vote_plan *plan, struct vote_listener *listener)
{
    static const struct exchange_type type = {answered, destroy};
    struct vote *vote = malloc(sizeof *vote);
    if (vote == NULL) {
        return NULL;
    }
    *vote = (struct vote){
        /* One reference is its own, until it is concluded. */
        .exchange = {.type = &type,
                     .references = listener != NULL ? 2 : 1,
                     .deleted = &hold->deleted},
        .hold = hold,
        .rules = *redlock__hold_rules(engine, hold),
        .plan = *plan,
        .listener = listener,
    };
    hold->references++;
    if (listener != NULL) {
        listener->vote = vote;
    }
    struct round *round = &vote->round;
    carry_out(engine, vote,
              redlock__round_start(round, plan->kind, &vote->rules, &hold->lease, plan->ttl_ns,
                                   engine->now_ns));
    redlock__window_enter(engine, &vote->flight);
    redlock__timer_set(engine, &vote->timer, round->decided ? LONG_AGO : round->wake_ns, tick);
    return vote;
}

void redlock__vote_forget(struct engine *engine, struct vote_listener *listener)
{
    struct vote *vote = listener->vote;
    if (vote == NULL) {
        return;
    }
    listener->vote = NULL;
    vote->listener = NULL;
    if (!vote->round.decided && vote->round.kind != ROUND_EXTEND &&
        vote->round.kind != ROUND_RELEASE) {
        proceed(engine, vote, redlock__round_abort(&vote->round, REDLOCK_CANCELLED));
    }
    redlock__exchange_unreference(engine, &vote->exchange);
}
