/* needless.c: counts the refusals and losses that no holder and no fault explains.
 *
 * They break no promise of safety, and a starved machine can cause them, so they are not
 * violations. In doubt, one counts as explained. */

#include "checks.h"

#include "common/array.h"

enum { SLACK_US = 5000 };

/* A time in which a hold had the name, or a claim on it from waiting its turn. */
struct claim {
    int64_t from_us;
    int64_t until_us;
};

struct context {
    const struct plan *plan;
    const struct event **troubles; /* faults and lags */
    size_t trouble_count;
    int64_t first_loss_us; /* until then, every node is trusted */
    struct claim *claims;
    size_t claim_count;
};

static void list_troubles(struct context *context, const struct history *history)
{
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_FAULT || event->type == EVENT_LAG) {
            context->troubles[context->trouble_count++] = event;
        }
        if (event->type == EVENT_FAULT && fault_makes_young((enum fault_kind)event->detail)) {
            context->first_loss_us = min64(context->first_loss_us, event->at_us);
        }
    }
}

/* A holder takes back a node that has lost data, if its ttl is over twice what that takes. A
 * snapshot's or a replica's node serves while the fault lasts. */
static bool is_reclaimed(const struct plan *plan, const struct event *fault)
{
    const struct fault_traits *traits = &fault_traits[fault->detail];
    const int64_t down_us = traits->is_loss && traits->lasts ? 0 : fault->until_us - fault->at_us;
    return !plan->unguarded && 2 * (plan->timeout_ms * 1000 + down_us) < plan->ttl_ms * 1000;
}

/* Any worker's fault can strand keys that refuse another. Only its own pause can lose a worker its
 * lock: after a silence, new connections would have kept it. */
static bool worker_fault_explains(const struct event *fault, const struct event *failure)
{
    return fault_traits[fault->detail].target == TARGET_WORKER &&
           (failure->type == EVENT_REFUSAL ||
            (fault->detail == FAULT_PAUSE_WORKER && fault->worker == failure->worker));
}

/* The nodes that it may have made useless to a worker that failed, and had begun at `since_us`.
 * What it leaves behind, such as a key whose release was lost, can last for a ttl. */
static uint32_t nodes_excused(const struct context *context, const struct event *trouble,
                              const struct event *failure, int64_t since_us)
{
    const struct plan *plan = context->plan;
    const bool is_fault = trouble->type == EVENT_FAULT;
    const bool makes_young = is_fault && fault_makes_young((enum fault_kind)trouble->detail);
    const bool refused = failure->type == EVENT_REFUSAL;
    if (trouble->at_us > failure->at_us) {
        return 0;
    }
    if (trouble->until_us + plan->ttl_ms * 1000 < since_us) {
        const bool still_young =
            makes_young && trouble->until_us + plan->youth_ms * 1000 >= since_us;
        return refused && still_young ? trouble->nodes : 0;
    }
    /* Without max_ttl, a key on one node means busy to a quorum that is not trusted. */
    const bool one_key_refuses = refused && !plan->unguarded && plan->max_ttl_ms == 0 &&
                                 context->first_loss_us <= failure->at_us;
    if (!is_fault || one_key_refuses || worker_fault_explains(trouble, failure)) {
        return UINT32_MAX;
    }
    return !refused && makes_young && is_reclaimed(plan, trouble) ? 0 : trouble->nodes;
}

static bool faults_explain(const struct context *context, const struct event *failure,
                           int64_t since_us)
{
    uint32_t unhealthy = 0;
    for (size_t i = 0; i < context->trouble_count; i++) {
        unhealthy |= nodes_excused(context, context->troubles[i], failure, since_us);
    }
    return context->plan->nodes - __builtin_popcount(unhealthy) < plan_majority(context->plan);
}

static int by_start(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    return (a->from_us > b->from_us) - (a->from_us < b->from_us);
}

/* Sorts them by start, and makes each end no sooner than those before it. */
static void list_claims(struct context *context, const struct findings *findings,
                        const struct history *history)
{
    const struct plan *plan = context->plan;
    struct claim *claims = context->claims;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT) {
            claims[event->hold] = (struct claim){
                event->since_us, findings->leases[event->hold].until_us + 2 * plan->ttl_ms * 1000};
        } else if (event->type == EVENT_RELEASED) {
            claims[event->hold].until_us = event->at_us + plan->rtt_ms * 1000 + SLACK_US;
        }
    }
    qsort(claims, context->claim_count, sizeof *claims, by_start);
    for (size_t i = 1; i < context->claim_count; i++) {
        claims[i].until_us = max64(claims[i].until_us, claims[i - 1].until_us);
    }
}

static bool holder_explains(const struct context *context, const struct event *refusal)
{
    size_t begun = 0; /* how many claims had begun by the time of the refusal */
    for (size_t end = context->claim_count; begun < end;) {
        const size_t middle = begun + (end - begun) / 2;
        if (context->claims[middle].from_us <= refusal->at_us) {
            begun = middle + 1;
        } else {
            end = middle;
        }
    }
    return begun > 0 && context->claims[begun - 1].until_us >= refusal->since_us;
}

void count_needless(struct findings *findings, const struct plan *plan,
                    const struct history *history)
{
    const int64_t troubles = findings->events[EVENT_FAULT] + findings->events[EVENT_LAG];
    struct context context = {.plan = plan,
                              .troubles = array_new((size_t)troubles, sizeof(struct event *)),
                              .first_loss_us = INT64_MAX,
                              .claims = array_new(findings->lease_count, sizeof(struct claim)),
                              .claim_count = findings->lease_count};
    list_troubles(&context, history);
    list_claims(&context, findings, history);
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_REFUSAL) {
            findings->needless_refusals += !holder_explains(&context, event) &&
                                           !faults_explain(&context, event, event->since_us);
        } else if (event->type == EVENT_LOSS) {
            const struct event *grant = findings->leases[event->hold].grant;
            findings->needless_losses += grant != NULL &&
                                         ((grant->detail & GRANT_KEPT_ALIVE) != 0 ||
                                          event->at_us + SLACK_US < grant->until_us) &&
                                         !faults_explain(&context, event, grant->at_us);
        }
    }
    free((void *)context.troubles);
    free(context.claims);
}
