/* needless.c: counts the refusals and losses that no holder and no fault explains.
 *
 * They break no promise of safety, and a starved machine can cause them, so they are not
 * violations. In doubt, one counts as explained. */

#include "checks.h"

#include "common/array.h"

enum { SLACK_US = 5000 };

/* A time in which some nodes, or a worker, may have been of no use. */
struct excuse {
    int64_t from_us;
    int64_t until_us;
    uint32_t nodes;
    const struct event *fault; /* or NULL */
};

/* A time in which a hold had the name, or a claim on it from waiting its turn. */
struct claim {
    int64_t from_us;
    int64_t until_us;
};

struct context {
    const struct plan *plan;
    struct excuse *excuses;
    size_t excuse_count;
    struct claim *claims;
    size_t claim_count;
};

/* What a fault leaves behind, such as a key whose release was lost, can last for a ttl. */
static void list_excuses(struct context *context, const struct history *history)
{
    const struct plan *plan = context->plan;
    struct excuse *next = context->excuses;
    *next++ = (struct excuse){0, plan->youth_ms * 1000, UINT32_MAX, NULL};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_FAULT) {
            const int64_t after_ms =
                fault_makes_young((enum fault_kind)event->detail) ? plan->youth_ms : plan->ttl_ms;
            *next++ = (struct excuse){event->at_us, event->until_us + after_ms * 1000, event->nodes,
                                      event};
        } else if (event->type == EVENT_LAG) {
            *next++ = (struct excuse){event->at_us, event->until_us + plan->ttl_ms * 1000,
                                      UINT32_MAX, NULL};
        }
    }
    context->excuse_count = (size_t)(next - context->excuses);
}

/* Any worker's fault can strand keys that refuse another. Only its own pause can lose a worker its
 * lock: after a silence, new connections would have kept it. */
static bool worker_fault_explains(const struct event *fault, const struct event *failure)
{
    return fault_traits[fault->detail].target == TARGET_WORKER &&
           (failure->type == EVENT_REFUSAL ||
            (fault->detail == FAULT_PAUSE_WORKER && fault->worker == failure->worker));
}

static bool faults_explain(const struct context *context, const struct event *failure,
                           int64_t since_us)
{
    uint32_t unhealthy = 0;
    for (size_t i = 0; i < context->excuse_count; i++) {
        const struct excuse *excuse = &context->excuses[i];
        if (excuse->from_us <= failure->at_us && excuse->until_us >= since_us) {
            if (excuse->fault != NULL && worker_fault_explains(excuse->fault, failure)) {
                return true;
            }
            unhealthy |= excuse->nodes;
        }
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
    const int64_t excuses = 1 + findings->events[EVENT_FAULT] + findings->events[EVENT_LAG];
    struct context context = {.plan = plan,
                              .excuses = array_new((size_t)excuses, sizeof(struct excuse)),
                              .claims = array_new(findings->lease_count, sizeof(struct claim)),
                              .claim_count = findings->lease_count};
    list_excuses(&context, history);
    list_claims(&context, findings, history);
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_REFUSAL) {
            findings->needless_refusals += !holder_explains(&context, event) &&
                                           !faults_explain(&context, event, event->since_us);
        } else if (event->type == EVENT_LOSS) {
            const struct event *grant = findings->leases[event->hold].grant;
            findings->needless_losses += grant != NULL && (grant->detail & GRANT_KEPT_ALIVE) != 0 &&
                                         !faults_explain(&context, event, grant->at_us);
        }
    }
    free(context.excuses);
    free(context.claims);
}
