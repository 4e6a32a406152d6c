/* adopt.c: the request for a handle on a lock that is held with a known value. */

#include "engine/adopt.h"

#include "engine/explain.h"
#include "engine/renewal.h"
#include "engine/state.h"

static void decided(struct engine *engine, struct vote_listener *listener)
{
    struct adopt *adopt = CONTAINER_OF(listener, struct adopt, listener);
    const struct vote *vote = listener->vote;
    if (vote->round.status == REDLOCK_OK) {
        adopt->hold = vote->hold;
        adopt->hold->references++;
        redlock__hold_mark_adopted(engine, adopt->hold);
        redlock__hold_grant(engine, adopt->hold);
        redlock__hold_allow_reentry(engine, adopt->hold, adopt->terms.reentry);
        redlock__renewal_review(engine, adopt->hold);
    }
    redlock__request_end(engine, &adopt->request, vote->round.status,
                         redlock__explain_vote(engine, vote));
}

static void start_vote(struct engine *engine, struct adopt *adopt, unsigned slot)
{
    const struct vote_plan plan = {.kind = ROUND_ADOPT,
                                   .ttl_ns = adopt->terms.ttl_ns,
                                   .observe = redlock__renewal_observe_grant};
    struct target target = adopt->terms.target;
    target.slot = (uint16_t)slot;
    struct hold *hold = redlock__hold_new(engine, &adopt->terms, &target);
    if (hold == NULL || redlock__vote_start(engine, hold, &plan, &adopt->listener) == NULL) {
        redlock__request_end(engine, &adopt->request, REDLOCK_SYSTEM, NULL);
    }
    redlock__hold_unreference(engine, hold);
}

/* If no slot has the value on a quorum, the round on the best guess says why. */
static void slot_found(struct engine *engine, struct slot_finder *finder, struct slot_choice choice)
{
    start_vote(engine, CONTAINER_OF(finder, struct adopt, slots), choice.slot);
}

static void connected(struct engine *engine, struct request *request)
{
    struct adopt *adopt = CONTAINER_OF(request, struct adopt, request);
    engine->shares_holds = true;
    if (adopt->terms.target.slots <= 1) {
        start_vote(engine, adopt, 0);
    } else if (!redlock__slots_find(engine, &adopt->slots, &adopt->terms.target,
                                    engine_rules(engine)->timeout_ns, slot_found)) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop(struct engine *engine, struct request *request)
{
    struct adopt *adopt = CONTAINER_OF(request, struct adopt, request);
    redlock__slots_stop(engine, &adopt->slots);
    redlock__vote_forget(engine, &adopt->listener);
}

void redlock__adopt_init(struct adopt *adopt, const struct terms *terms)
{
    static const struct request_type type = {.connected = connected, .stop = stop};
    *adopt = (struct adopt){.request.type = &type, .terms = *terms, .listener.changed = decided};
}
