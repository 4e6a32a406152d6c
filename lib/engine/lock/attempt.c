/* attempt.c: one try for a lock: a round, and more if that one settles nothing. */

#include "engine/lock/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/guard.h"
#include "core/split.h"
#include "engine/lock/explain.h"
#include "engine/lock/renewal.h"
#include "engine/scheduler.h"

struct split_state {
    struct attempt *attempt;
    struct split split;
    struct timer timer;
    int64_t again_at_ns;    /* NEVER while a round is open */
    int64_t latest_ns;      /* by then it goes on without the undo's answers */
    struct report *guarded; /* why a slot was refused, if that was the restart guard's doing */
};

static timer_fn begin_round;

/* ---- Ending ---- */

void redlock__attempt_stop(struct engine *engine, struct attempt *attempt)
{
    engine->counters[REDLOCK_COUNT_ATTEMPTS] += attempt->running && attempt->give_up_ns != NEVER;
    attempt->running = false;
    redlock__timer_clear(engine, &attempt->turn);
    redlock__listener_stop(engine, &attempt->age_query);
    redlock__slots_stop(engine, &attempt->slots);
    redlock__round_forget(engine, &attempt->listener);
    if (attempt->split != NULL) {
        redlock__timer_clear(engine, &attempt->split->timer);
        free(attempt->split->guarded);
        free(attempt->split);
        attempt->split = NULL;
    }
}

static void finish(struct engine *engine, struct attempt *attempt, struct attempt_result result)
{
    engine->counters[REDLOCK_COUNT_ACQUIRED] += result.status == REDLOCK_OK;
    engine->counters[REDLOCK_COUNT_BUSY] += result.status == REDLOCK_BUSY;
    engine->counters[REDLOCK_COUNT_NO_QUORUM] += result.status == REDLOCK_NO_QUORUM;
    redlock__attempt_stop(engine, attempt);
    attempt->done(engine, attempt, &result);
}

static void fail(struct engine *engine, struct attempt *attempt, redlock_status status,
                 struct report *failure)
{
    engine->lacks_memory = engine->lacks_memory || status == REDLOCK_SYSTEM;
    finish(engine, attempt, (struct attempt_result){.status = status, .failure = failure});
}

/* As fail, after several rounds. If the restart guard has refused a slot, that is said instead: it
 * is what the caller can do something about. */
static void give_up(struct engine *engine, struct attempt *attempt, redlock_status status,
                    struct report *failure)
{
    if (attempt->split != NULL && attempt->split->guarded != NULL) {
        free(failure);
        failure = attempt->split->guarded;
        attempt->split->guarded = NULL;
        status = REDLOCK_BUSY;
    }
    fail(engine, attempt, status, failure);
}

static bool is_last(const struct engine *engine, const struct attempt *attempt)
{
    return engine->now_ns >= attempt->last_from_ns;
}

static void win(struct engine *engine, struct attempt *attempt, struct hold *hold)
{
    redlock__hold_move(engine, hold, MOVE_WIN);
    redlock__renewal_review(engine, hold);
    finish(engine, attempt, (struct attempt_result){.hold = hold, .spare = attempt->spare});
}

/* ---- After a lost round ---- */

static void go_again(struct engine *engine, struct attempt *attempt)
{
    struct split_state *state = attempt->split;
    const struct target *target = &attempt->parameters->target;
    if (engine->now_ns > attempt->give_up_ns) {
        give_up(engine, attempt, REDLOCK_NO_QUORUM,
                redlock__report_new(engine, target,
                                    "no quorum for " QUOTED_NAME ": the nodes were split between "
                                    "contenders in each of %u rounds",
                                    state->split.losses + 1));
        return;
    }
    redlock__split_remember(&state->split, &attempt->listener.round->tally);
    state->again_at_ns = NEVER;
    redlock__timer_clear(engine, &state->timer);
    redlock__round_forget(engine, &attempt->listener);
    redlock__timer_queue(engine, &attempt->turn, attempt->work, begin_round);
}

static void examine_loss(struct engine *engine, struct timer *timer)
{
    struct split_state *state = CONTAINER_OF(timer, struct split_state, timer);
    struct attempt *attempt = state->attempt;
    const struct round *round = attempt->listener.round;
    const bool is_held = redlock__split_is_held(&state->split, &round->tally);
    const int64_t next_ns =
        redlock__split_has_heard_all(&round->tally) ? state->again_at_ns : state->latest_ns;
    if (is_held && attempt->parameters->target.slots > 1) {
        /* The next search shows a slot that is really held, but not a key on a minority. */
        if (redlock__split_is_guarded(&round->tally)) {
            state->guarded =
                state->guarded != NULL ? state->guarded : redlock__explain_round(engine, round);
            redlock__slots_exclude(&attempt->slots, round->hold->target.slot);
        }
        go_again(engine, attempt);
    } else if (is_held) {
        fail(engine, attempt, REDLOCK_BUSY, redlock__explain_round(engine, round));
    } else if (engine->now_ns >= next_ns) {
        go_again(engine, attempt);
    } else {
        redlock__timer_set(engine, timer, next_ns, examine_loss);
    }
}

static void take_loss(struct engine *engine, struct attempt *attempt, const struct tally *tally)
{
    if (attempt->split == NULL) {
        attempt->split = malloc(sizeof *attempt->split);
        if (attempt->split == NULL) {
            fail(engine, attempt, REDLOCK_SYSTEM, NULL);
            return;
        }
        *attempt->split = (struct split_state){.attempt = attempt, .again_at_ns = NEVER};
    }
    struct split_state *state = attempt->split;
    if (state->again_at_ns == NEVER) {
        const int64_t pause_ns =
            redlock__split_pause_ns(&state->split, tally, engine_random(engine));
        state->again_at_ns = engine->now_ns + min(pause_ns, tally->rules->timeout_ns);
        state->latest_ns = engine->now_ns + tally->rules->timeout_ns;
    }
    examine_loss(engine, &state->timer);
}

/* ---- A round ---- */

static void round_changed(struct engine *engine, struct round_listener *listener)
{
    struct attempt *attempt = CONTAINER_OF(listener, struct attempt, listener);
    const struct round *round = listener->round;
    const struct tally *tally = &round->tally;
    if (tally->status == REDLOCK_OK) {
        win(engine, attempt, round->hold);
    } else if (tally->status != REDLOCK_BUSY) {
        finish(engine, attempt,
               (struct attempt_result){.status = tally->status,
                                       .failure = redlock__explain_round(engine, round),
                                       .is_denied = is_veto(tally->rules, tally->denied)});
    } else if (is_last(engine, attempt)) {
        take_loss(engine, attempt, tally);
    } else {
        fail(engine, attempt, REDLOCK_BUSY,
             redlock__split_is_guarded(tally) ? redlock__explain_round(engine, round) : NULL);
    }
}

/* Random hex digits, '@', and the owner. Returns its size, or 0. */
static size_t make_value(struct engine *engine, char value[VALUE_SIZE_MAX + 1])
{
    unsigned char random[VALUE_RANDOM_BYTES];
    if (!engine->entropy->read(engine->entropy, random, sizeof random)) {
        return 0;
    }
    const size_t owner_size = strlen(engine->settings.owner);
    redlock__text_hex(value, random, sizeof random);
    value[2 * sizeof random] = '@';
    memcpy(value + 2 * sizeof random + 1, engine->settings.owner, owner_size + 1);
    return 2 * sizeof random + 1 + owner_size;
}

static void start_round(struct engine *engine, struct attempt *attempt, unsigned slot)
{
    const struct parameters *parameters = attempt->parameters;
    char value[VALUE_SIZE_MAX + 1];
    struct target target = parameters->target;
    target.slot = (uint16_t)slot;
    target.value = value;
    target.value_size = (uint16_t)make_value(engine, value);
    if (target.value_size == 0) {
        fail(engine, attempt, REDLOCK_SYSTEM,
             redlock__report_new(engine, NULL, "the kernel's random source failed"));
        return;
    }
    const struct round_plan plan = {.kind =
                                        parameters->fenced ? ROUND_FENCED_ACQUIRE : ROUND_ACQUIRE,
                                    .ttl_ns = parameters->ttl_ns,
                                    .passes_bar = attempt->standing == STANDING_HEAD,
                                    .observe = redlock__renewal_observe_grant};
    struct hold *hold = redlock__hold_new(engine, parameters, &target);
    if (hold == NULL || redlock__round_start(engine, hold, &plan, &attempt->listener) == NULL) {
        fail(engine, attempt, REDLOCK_SYSTEM, NULL);
    }
    redlock__hold_unreference(engine, hold);
}

static void slot_found(struct engine *engine, struct slot_finder *finder, struct slot_choice choice)
{
    struct attempt *attempt = CONTAINER_OF(finder, struct attempt, slots);
    const struct target *target = &attempt->parameters->target;
    if (choice.matches > 0 || !choice.certain) {
        /* Without a quorum the round fails too, and says why. */
        attempt->spare = choice.matches > 0 ? choice.matches - 1 : 0;
        start_round(engine, attempt, choice.slot);
    } else if (is_last(engine, attempt)) {
        give_up(engine, attempt, REDLOCK_BUSY,
                redlock__report_new(engine, target, QUOTED_NAME " is busy: all %u slots are taken",
                                    target->slots));
    } else {
        fail(engine, attempt, REDLOCK_BUSY, NULL);
    }
}

/* Is it known that no quorum is old enough? A key of ours would then only be in a holder's way. */
static bool is_too_young(const struct engine *engine, const struct attempt *attempt)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset *in_phase = engine->nodes.in_phase;
    const nodeset young = redlock__guard_young(rules, attempt->parameters->ttl_ns, engine->now_ns);
    return young != 0 && is_veto(rules, young | in_phase[NODE_DOWN] | in_phase[NODE_STALLED]);
}

static void age_read(struct engine *engine, struct listener *query, unsigned node,
                     const struct result *result)
{
    (void)node, (void)result;
    struct attempt *attempt = CONTAINER_OF(query, struct attempt, age_query);
    if (!is_too_young(engine, attempt)) {
        redlock__listener_stop(engine, query);
        redlock__timer_queue(engine, &attempt->turn, attempt->work, begin_round);
    } else if (query->pending == 0) {
        fail(engine, attempt, REDLOCK_NO_QUORUM,
             redlock__explain_youth(engine, &attempt->parameters->target,
                                    attempt->parameters->ttl_ns));
    }
}

static void begin_round(struct engine *engine, struct timer *timer)
{
    struct attempt *attempt = CONTAINER_OF(timer, struct attempt, turn);
    const struct parameters *parameters = attempt->parameters;
    const struct rules *rules = engine_rules(engine);
    attempt->began_ns = engine->now_ns;
    attempt->give_up_ns =
        min(attempt->give_up_ns, engine->now_ns + SPLIT_TIMEOUTS * rules->timeout_ns);
    if (engine->lacks_memory) {
        /* A malloc that fails is slow, and a burst of them would keep the mutex from renewals. */
        fail(engine, attempt, REDLOCK_SYSTEM, NULL);
        return;
    }
    if (is_too_young(engine, attempt)) {
        /* Someone may have called redlock_trust since the ages were read. */
        if (!redlock__ask(engine, &attempt->age_query, &redlock__ping, rules->all,
                          redlock__guard_round_ns(rules, parameters->ttl_ns), age_read)) {
            fail(engine, attempt, REDLOCK_SYSTEM, NULL);
        }
    } else if (parameters->target.slots <= 1) {
        attempt->spare = parameters->target.shared ? SIZE_MAX : 0;
        start_round(engine, attempt, 0);
    } else if (!redlock__slots_find(engine, &attempt->slots, &parameters->target,
                                    redlock__guard_round_ns(rules, parameters->ttl_ns),
                                    slot_found)) {
        fail(engine, attempt, REDLOCK_SYSTEM, NULL);
    } else if (attempt->standing == STANDING_PASSING && !is_last(engine, attempt)) {
        redlock__slots_exclude(&attempt->slots, 0);
    }
}

void redlock__attempt_start(struct engine *engine, struct attempt *attempt, enum work work,
                            enum standing standing)
{
    attempt->running = true;
    attempt->standing = standing;
    attempt->work = work;
    attempt->give_up_ns = NEVER;
    attempt->listener.changed = round_changed;
    redlock__timer_queue(engine, &attempt->turn, work, begin_round);
}

void redlock__attempt_hurry(struct engine *engine, struct attempt *attempt, enum work work)
{
    if (work < attempt->work && redlock__timer_is_set(engine, &attempt->turn)) {
        redlock__timer_queue(engine, &attempt->turn, work, begin_round);
    }
    attempt->work = work;
}
