/* launcher.c: the parent of one copy of a user's program, which starts it again whenever it ends.
 */

#include "launcher.h"

#include "common/child.h"
#include "common/descendants.h"
#include "common/descriptors.h"
#include "events_file.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

/* The least time from one start to the next, so that a program that ends at once does not spin. */
enum { RESTART_MS = 50 };

struct launcher {
    const struct run *run;
    int index;
    pid_t program; /* 0 between two runs of it */
    int64_t started_us;
    bool paused;
};

static void set_environment(const struct run *run, int index)
{
    char ttl[24];
    snprintf(ttl, sizeof ttl, "%" PRId64, run->plan->ttl_ms);
    child_setenv("REDLOCK_NODES", testbed_nodes(&run->testbed, index).text);
    child_setenv("REDLOCK_LAB_TTL_MS", ttl);
    child_setenv("REDLOCK_LAB_EVENTS", events_file_path(run, index).text);
}

static void start_program(struct launcher *launcher)
{
    launcher->started_us = shared_now_us(launcher->run->shared);
    launcher->program = child_fork();
    if (launcher->program == 0) {
        setpgid(0, 0); /* so that its `kill 0` does not reach us */
        descriptor_move(open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(launcher->run->output[1], STDOUT_FILENO);
        dup2(launcher->run->output[1], STDERR_FILENO);
        descriptors_close_from(STDERR_FILENO + 1);
        sigset_t none;
        sigemptyset(&none);
        signal(SIGINT, SIG_DFL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        child_exec(launcher->run->plan->program);
    }
}

static void record_exit(const struct launcher *launcher, int status)
{
    struct shared *shared = launcher->run->shared;
    history_append(&launcher->run->journal, &(struct event){.type = EVENT_EXIT,
                                                            .at_us = shared_now_us(shared),
                                                            .since_us = launcher->started_us,
                                                            .worker = launcher->index,
                                                            .detail = status});
    shared->last_exit_status = status;
    shared->failed_exits += status != 0;
}

/* What a run of the program leaves behind ends with it. */
static void reap(struct launcher *launcher)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == launcher->program) {
            record_exit(launcher, child_status(status));
            launcher->program = 0;
            descendants_kill();
        }
    }
}

/* Returns the next signal, or -1 if it may be time to start the program. */
static int await_signal(const struct launcher *launcher, const sigset_t *signals)
{
    if (launcher->program != 0 || launcher->paused) {
        return sigwaitinfo(signals, NULL);
    }
    const int64_t left_us =
        launcher->started_us + RESTART_MS * 1000L - shared_now_us(launcher->run->shared);
    return sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = max64(left_us, 0) * 1000});
}

static _Noreturn void supervise(struct launcher *launcher, const sigset_t *signals)
{
    start_program(launcher);
    for (int number; (number = await_signal(launcher, signals)) != LAUNCHER_KILL;) {
        if (number == SIGCHLD) {
            reap(launcher);
        } else if (number == LAUNCHER_PAUSE || number == LAUNCHER_RESUME) {
            launcher->paused = number == LAUNCHER_PAUSE;
            (launcher->paused ? descendants_stop : descendants_continue)();
            launcher->run->shared->paused ^= 1U << launcher->index;
        } else if (number < 0 && launcher->program == 0 && !launcher->paused) {
            start_program(launcher);
        }
    }
    descendants_kill();
    _exit(EXIT_SUCCESS);
}

pid_t launcher_start(const struct run *run, int index)
{
    /* Blocked before the fork, so that no order can come too early. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t pid = child_fork();
    if (pid == 0) {
        if (setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL) < 0 ||
            prctl(PR_SET_PDEATHSIG, (unsigned long)LAUNCHER_KILL) < 0) {
            err(EX_OSERR, "cannot supervise the program");
        }
        prctl(PR_SET_NAME, "lab-launcher");
        set_environment(run, index);
        supervise(&(struct launcher){.run = run, .index = index}, &all);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
