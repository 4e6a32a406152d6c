/* workers.c: starting, pausing and ending the workers of a run, built-in or a user's program. */

#include "workers.h"

#include "builtin.h"
#include "common/child.h"
#include "launcher.h"

#include <sys/wait.h>

void workers_start(struct run *run, int index)
{
    run->workers[index] = (run->plan->program != NULL ? launcher_start : builtin_start)(run, index);
    run->workers_started++;
}

/* A built-in worker takes the signal itself. A program's launcher acts on all its processes. */
static void signal_worker(const struct run *run, int index, int for_builtin, int for_launcher)
{
    if (run->workers[index] != 0) {
        kill(run->workers[index], run->plan->program != NULL ? for_launcher : for_builtin);
    }
}

static void await_launcher(struct run *run, int index, bool paused)
{
    while (run->plan->program != NULL && run->workers[index] != 0 &&
           has_bit(run->shared->paused, index) != paused) {
        clock_sleep_ms(1);
        workers_reap(run);
    }
}

void workers_pause(struct run *run, int index)
{
    signal_worker(run, index, SIGSTOP, LAUNCHER_PAUSE);
    await_launcher(run, index, true);
}

void workers_resume(struct run *run, int index)
{
    signal_worker(run, index, SIGCONT, LAUNCHER_RESUME);
    await_launcher(run, index, false);
}

void workers_kill(struct run *run, int index)
{
    workers_reap(run);
    signal_worker(run, index, SIGKILL, LAUNCHER_KILL);
    if (run->workers[index] != 0) {
        child_wait(run->workers[index]);
        run->workers[index] = 0;
    }
    run->shared->writers &= ~(1U << index);
}

static void record_failure(const struct run *run, int index, int status)
{
    history_append(&run->journal, &(struct event){.type = EVENT_FAILURE,
                                                  .at_us = shared_now_us(run->shared),
                                                  .worker = index,
                                                  .detail = status});
}

void workers_reap(struct run *run)
{
    for (int i = 0; i < run->plan->workers; i++) {
        int status = 0;
        if (run->workers[i] != 0 && waitpid(run->workers[i], &status, WNOHANG) > 0) {
            run->workers[i] = 0;
            if (status != 0) {
                record_failure(run, i, child_status(status));
            }
        }
    }
}

static void await_builtin_workers(struct run *run)
{
    enum { STEP_MS = 10, GRACE_MS = 10000 };
    /* Counted in steps, so that time in which the machine stood still is not held against them. */
    /* In a scenario, worker 2 still waits for its turn. */
    const int64_t youth_ms = run->plan->scenario != NULL ? run->plan->youth_ms : 0;
    int64_t left_ms = youth_ms + run->plan->bound_ms + 4 * run->plan->ttl_ms + GRACE_MS;
    for (int i = 0; i < run->plan->workers; i++) {
        for (; run->workers[i] != 0 && left_ms > 0; left_ms -= STEP_MS) {
            clock_sleep_ms(STEP_MS);
            workers_reap(run);
        }
        if (run->workers[i] != 0) {
            record_failure(run, i, WORKER_HUNG);
        }
    }
}

void workers_stop(struct run *run)
{
    history_append(&run->journal,
                   &(struct event){.type = EVENT_END, .at_us = shared_now_us(run->shared)});
    run->shared->stopping = true;
    if (run->plan->program == NULL) {
        await_builtin_workers(run);
    }
    for (int i = 0; i < run->plan->workers; i++) {
        workers_kill(run, i);
    }
}
