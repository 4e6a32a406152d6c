/* plan.h: what a run is to be, as its flags say. */

#ifndef CHAOS_PLAN_H
#define CHAOS_PLAN_H

#include "fault.h"

#include <redlock.h>

enum { MAX_WORKERS = 16 };

struct plan {
    char *const *program;   /* a user's, with its arguments; NULL for the built-in workers */
    redlock_config *config; /* of the built-in workers */
    int nodes;
    int workers;

    uint32_t seed;
    uint32_t faults;                /* a bit for each fault_kind */
    const char *scenario;           /* or NULL for a seeded schedule */
    enum fault_kind scenario_fault; /* how a node loses the key in it */
    bool dry_run;

    int64_t duration_ms;
    int64_t ttl_ms;
    int64_t rtt_ms;
    int64_t youth_ms; /* how long after its start the restart guard may distrust a node */
    int64_t bound_ms; /* the longest that a healthy majority may go without a grant */
    int64_t min_grants;
    int64_t min_faults;

    /* Each may be NULL. */
    const char *history_path;
    const char *svg_path;
    const char *log_path;
};

static inline int plan_majority(const struct plan *plan)
{
    return plan->nodes / 2 + 1;
}

#endif
