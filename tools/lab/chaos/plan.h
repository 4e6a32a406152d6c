/* plan.h: what a run is to be, as its flags say. */

#ifndef CHAOS_PLAN_H
#define CHAOS_PLAN_H

#include "common/flags.h"
#include "fault.h"

#include <redlock.h>

enum { MAX_WORKERS = 16 };

/* How the built-in workers use the lock. */
enum lock_kind { KIND_PLAIN, KIND_NAMES, KIND_SHARED, KIND_SLOTS, KIND_REENTRY, LOCK_KINDS };

extern const char *const lock_kind_names[LOCK_KINDS];

/* A resource is what one holder at a time may have: a name, or a slot of one. */
enum { RESOURCES = 3, SLOTS = 2 };

struct plan {
    char *const *program;   /* a user's, with its arguments; NULL for the built-in workers */
    redlock_config *config; /* of the built-in workers */
    enum lock_kind kind;
    int nodes;
    int workers;

    /* The workers' settings that the lab must know. */
    const char *prefix;
    int64_t max_ttl_ms; /* or 0 */
    int64_t timeout_ms;
    bool unguarded;

    uint32_t seed;
    uint32_t faults;                /* a bit for each fault_kind */
    int at_once;                    /* the most nodes that one loss strikes */
    const char *scenario;           /* or NULL for a seeded schedule */
    enum fault_kind scenario_fault; /* how a node loses the key in it */
    bool dry_run;

    int64_t duration_ms;
    int64_t ttl_ms;
    int64_t rtt_ms;
    int64_t youth_ms; /* how long after a loss the restart guard may keep a node from voting */
    int64_t bound_ms; /* the longest that a healthy majority may go without a grant */
    int64_t min_grants;
    int64_t min_faults;
    int64_t min_overlaps;

    /* Each may be NULL. */
    const char *history_path;
    const char *svg_path;
    const char *log_path;
};

static inline int plan_majority(const struct plan *plan)
{
    return plan->nodes / 2 + 1;
}

/* Changing the list needs a spare node. */
static inline int plan_servers(const struct plan *plan)
{
    return plan->nodes + has_bit(plan->faults, FAULT_CHANGE_LIST);
}

/* With an even number, the schedule's restarts would be more than two lists can bear. */
static inline bool plan_can_change_list(const struct plan *plan)
{
    return plan->program == NULL && plan->nodes % 2 == 1 && plan->nodes >= 3 &&
           plan->nodes < LAB_MAX_NODES;
}

#endif
