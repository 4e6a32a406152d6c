/* runner.c: starts the workers and does the faults of a seeded schedule, each at its time. */

#include "runner.h"

#include "chaos/schedule.h"
#include "chaos/workers/program.h"
#include "chaos/workers/workers.h"
#include "inject.h"
#include "node_list.h"
#include "sampler.h"

#include <stdio.h>
#include <stdlib.h>

enum { TICK_MS = 200, TICKS_PER_USAGE = 2, MAX_PROGRESS_MS = 30000 };

/* A program's keys are looked at this often, to catch the moment between SETNX and EXPIRE. */
enum { PROGRAM_STEP_MS = 20 };

struct runner {
    struct run *run;
    int64_t now_ms;    /* on the schedule */
    int64_t behind_us; /* how far the schedule's clock is behind the history's */
    size_t begun;      /* faults so far */
    struct fault latest;
    int active_count;
    struct active {
        int64_t end_ms;
        struct event event;
    } active[CLUSTER_MAX_NODES + 1]; /* one for each node at most, and one for the workers */
};

static void advance(struct runner *runner, int64_t to_ms)
{
    clock_sleep_until_us(runner->run->shared->origin_us + runner->behind_us + to_ms * 1000);
    runner->now_ms = to_ms;
}

/* After a step that was slow or late, the rest move back by as much. So a node always gets all the
 * time to recover that the schedule gave it. */
static void fall_behind(struct runner *runner)
{
    runner->behind_us = shared_now_us(runner->run->shared) - runner->now_ms * 1000;
}

static void end_faults(struct runner *runner, int64_t by_ms)
{
    for (int i = runner->active_count; i-- > 0;) {
        if (runner->active[i].end_ms <= by_ms) {
            inject_end(runner->run, &runner->active[i].event);
            runner->active[i] = runner->active[--runner->active_count];
            fall_behind(runner);
        }
    }
}

static void begin_fault(struct runner *runner, const struct fault *fault)
{
    const struct event event = inject_begin(runner->run, fault);
    runner->active[runner->active_count++] =
        (struct active){fault->at_ms + fault->duration_ms, event};
    runner->latest = history_fault(&event);
    runner->begun++;
    fall_behind(runner);
}

static void tick(struct runner *runner)
{
    struct run *run = runner->run;
    workers_reap(run);
    node_list_advance(run);
    sample_keys(run);
    if (run->plan->program == NULL && runner->now_ms / TICK_MS % TICKS_PER_USAGE == 0) {
        sample_usage(run);
    }
    const int64_t tenth_ms = (run->plan->duration_ms + 9999) / 10000 * 1000;
    if (runner->now_ms % min64(tenth_ms, MAX_PROGRESS_MS) == 0) {
        printf("%5ds %7u grants %5zu faults   %s\n", (int)(runner->now_ms / 1000),
               run->shared->grants, runner->begun,
               runner->begun > 0 ? fault_describe(&runner->latest).text : "");
    }
}

static int64_t next_step_ms(const struct runner *runner, const struct schedule *schedule)
{
    const int64_t step_ms = runner->run->plan->program != NULL ? PROGRAM_STEP_MS : TICK_MS;
    int64_t next_ms = (runner->now_ms / step_ms + 1) * step_ms;
    if (runner->begun < schedule->count && schedule->faults[runner->begun].at_ms < next_ms) {
        next_ms = schedule->faults[runner->begun].at_ms;
    }
    for (int i = 0; i < runner->active_count; i++) {
        next_ms = runner->active[i].end_ms < next_ms ? runner->active[i].end_ms : next_ms;
    }
    return next_ms;
}

void runner_follow_schedule(struct run *run)
{
    const struct schedule schedule = schedule_make(run->plan);
    struct runner runner = {.run = run};
    for (int i = 0; i < run->plan->workers; i++) {
        workers_start(run, i);
    }
    if (run->plan->program != NULL) {
        program_await_first_line(run);
        fall_behind(&runner);
    }
    while (runner.now_ms < run->plan->duration_ms && !run_must_stop(run)) {
        const int64_t before_ms = runner.now_ms;
        advance(&runner, next_step_ms(&runner, &schedule));
        end_faults(&runner, runner.now_ms);
        if (runner.begun < schedule.count && schedule.faults[runner.begun].at_ms <= runner.now_ms) {
            begin_fault(&runner, &schedule.faults[runner.begun]);
        }
        if (runner.now_ms % TICK_MS == 0 && runner.now_ms > before_ms) {
            tick(&runner);
        } else if (run->plan->program != NULL) {
            sample_keys_without_expiry(run);
        }
    }
    end_faults(&runner, INT64_MAX);
    free(schedule.faults);
}
