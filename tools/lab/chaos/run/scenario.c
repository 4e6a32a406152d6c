/* scenario.c: the one sequence of faults that a schedule seldom finds. */

#include "scenario.h"

#include "chaos/workers/builtin.h"
#include "chaos/workers/program.h"
#include "chaos/workers/workers.h"
#include "inject.h"
#include "sampler.h"

#include <stdio.h>

enum { STEP_MS = 2, ENOUGH_REFUSALS = 4 };

static uint32_t nodes_between(int first, int end)
{
    return (1U << end) - (1U << first);
}

static void narrate(const struct run *run, const char *text)
{
    printf("%7.2fs  %s\n", (double)shared_now_us(run->shared) / 1e6, text);
}

/* Waits for a counter to pass `count`, and says whether it did. */
static bool rises_above(const struct run *run, const atomic_uint *counter, unsigned count,
                        int64_t limit_ms)
{
    const int64_t deadline_us = clock_now_us() + limit_ms * 1000;
    while (*counter <= count && clock_now_us() < deadline_us && !run_must_stop(run)) {
        clock_sleep_ms(STEP_MS);
    }
    return *counter > count;
}

/* Starts a built-in worker, and says whether it wrote before it had been refused that often. */
static bool builtin_gets_lock(struct run *run, int worker, unsigned refusals)
{
    const struct shared *shared = run->shared;
    const unsigned writes_before = shared->writes;
    const unsigned refusals_before = shared->refusals;
    workers_start(run, worker);
    while (shared->writes == writes_before && shared->refusals - refusals_before < refusals &&
           run->workers[worker] != 0 && !run_must_stop(run)) {
        clock_sleep_ms(STEP_MS);
        workers_reap(run);
    }
    sample_keys(run);
    return shared->writes > writes_before;
}

/* A built-in worker holds on until the run ends. A user's program would soon release, so it is
 * paused, for less than half of its lease. */
static bool first_worker_holds(struct run *run)
{
    const struct plan *plan = run->plan;
    if (plan->program == NULL) {
        return builtin_gets_lock(run, 0, (unsigned)(plan->bound_ms / SCENARIO_RETRY_MS));
    }
    workers_start(run, 0);
    if (!program_await_first_line(run)) {
        return false;
    }
    workers_pause(run, 0);
    return true;
}

static bool second_worker_holds(struct run *run)
{
    if (run->plan->program == NULL) {
        return builtin_gets_lock(run, 1, ENOUGH_REFUSALS);
    }
    workers_start(run, 1);
    return rises_above(run, &run->shared->grants, 1, run->plan->ttl_ms / 3);
}

/* A second holder proves nothing unless the first goes on with its hold. */
static void let_program_finish(struct run *run, bool second_holds)
{
    struct shared *shared = run->shared;
    const unsigned writes = shared->first_hold_writes;
    workers_resume(run, 0);
    if (second_holds &&
        !rises_above(run, &shared->first_hold_writes, writes, run->plan->ttl_ms / 2) &&
        !run_must_stop(run)) {
        program_give_up(shared, "worker 1 wrote no more of its first hold, which may have been "
                                "over before the fault: a scenario needs a hold to write at least "
                                "two lines, 100 ms or more apart");
    }
    rises_above(run, &shared->grants, 1, run->plan->youth_ms + run->plan->bound_ms);
}

void scenario_run(struct run *run)
{
    const struct plan *plan = run->plan;
    const int majority = plan_majority(plan);
    /* At least the nodes that worker 2 needs of worker 1's, for a majority of its own. */
    const int count = (int)max64(plan->at_once, 2 * majority - plan->nodes);
    const int first = (int)max64(majority - count, 0);
    const struct fault loss = {plan->scenario_fault, NO_WORKER,
                               .nodes = nodes_between(first, first + count)};
    /* A snapshot or a replica must be from before the grant. */
    const bool lasts = fault_traits[loss.kind].lasts;
    struct event losing = {0};
    if (lasts) {
        losing = inject_begin(run, &loss);
    }

    const struct fault cut = {FAULT_CUT, 0, .nodes = nodes_between(majority, plan->nodes)};
    narrate(run, fault_describe(&cut).text);
    struct event event = inject_begin(run, &cut);
    const bool holds = first_worker_holds(run);
    inject_end(run, &event);
    if (!holds) {
        narrate(run, "worker 1 does not get the lock");
        return;
    }
    narrate(run, "worker 1 holds the lock on a bare majority, and writes; its links heal");

    narrate(run, fault_describe(&loss).text);
    if (!lasts) {
        losing = inject_begin(run, &loss);
    }
    inject_end(run, &losing);
    const bool second_holds = second_worker_holds(run);
    narrate(run,
            second_holds ? "worker 2 gets the lock, and writes" : "worker 2 is refused the lock");
    narrate(run, "worker 1 writes again, and releases");
    if (plan->program != NULL) {
        let_program_finish(run, second_holds);
    }
}
