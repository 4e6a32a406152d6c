/* run.h: what one run of chaos owns: its nodes and links, its workers and its history. */

#ifndef CHAOS_RUN_H
#define CHAOS_RUN_H

#include "chaos/history.h"
#include "chaos/plan.h"
#include "chaos/shared.h"
#include "testbed/testbed.h"

#include <signal.h>

struct run {
    const struct plan *plan;
    const volatile sig_atomic_t *interrupted;
    struct testbed testbed; /* worker N is its host N */
    struct shared *shared;
    struct journal journal;
    int output[2]; /* a pipe from the copies of a user's program to the monitor */
    pid_t monitor;
    pid_t workers[MAX_WORKERS]; /* 0 for one that is not running */
    int workers_started;
    uint32_t unwanted_nodes;   /* to be left out of the workers' list */
    int64_t lists_differed_us; /* when the workers last did not all have the same list */
};

/* Whether to end the run before its time. */
static inline bool run_must_stop(const struct run *run)
{
    return *run->interrupted || run->shared->unusable;
}

#endif
