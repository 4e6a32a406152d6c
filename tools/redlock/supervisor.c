/* supervisor.c: the command's life under the lock, from its start until its group is gone. */

#include "supervisor.h"

#include <sys/wait.h>

#include "output.h"

/* KILL goes out a twentieth of the ttl before the validity ends, up to this much: the watchdog
 * needs time to be scheduled, and the group to die. */
#define MARGIN_MAX_NS (500 * NS_PER_MS)

/* A leftover that outlasts KILL by this long is stuck in the kernel, or is a zombie that another
 * process must reap. The command itself is waited for without limit: it may be running as another
 * user. */
#define KILL_WAIT_NS (5000 * NS_PER_MS)

bool supervisor_prepare(struct supervisor *supervisor, const struct arguments *arguments)
{
    *supervisor = (struct supervisor){.arguments = arguments, .timer = platform_timer()};
    platform_adopt_orphans();
    return supervisor->timer >= 0 && signals_prepare(&supervisor->signals) &&
           job_prepare(&supervisor->job, arguments, &supervisor->signals) &&
           watchdog_start(&supervisor->watchdog, supervisor->job.pid,
                          arguments->grace_ms * NS_PER_MS);
}

void supervisor_abandon(struct supervisor *supervisor)
{
    watchdog_stop(&supervisor->watchdog);
    job_discard(&supervisor->job);
}

static void explain(const struct supervisor *supervisor)
{
    static const char *const causes[] = {
        [ENDING_LOST] = "is no longer ours",
        [ENDING_NOT_RENEWED] = "was not renewed in time",
        [ENDING_MAX_HOLD] = "has been held for as long as --max-hold allows",
        [ENDING_NO_WATCHDOG] = "has lost its watchdog process, and no other can be started",
        [ENDING_NO_TERMINAL] = "is held for a command that waits for a terminal it cannot have",
    };
    const struct escaped name = quote(supervisor->arguments->name);
    if (supervisor->ending == ENDING_NOT_RENEWED && !supervisor->job.started) {
        say("%s has too little time left to start the command; raise --ttl", name.text);
    } else if (supervisor->ending == ENDING_NO_PROCESS) {
        say("the command was not started: its process was killed during the wait for %s",
            name.text);
    } else if (supervisor->ending != ENDING_COMMAND_ENDED) {
        say("%s %s; %s the command", name.text, causes[supervisor->ending],
            supervisor->job.started ? "ending" : "not starting");
    }
}

/* The first reason stands. */
static void end_group(struct supervisor *supervisor, enum ending reason)
{
    if (supervisor->ending != ENDING_NONE) {
        return;
    }
    const bool watchdog_was_first = job_is_gone(&supervisor->job)
                                        ? watchdog_kill_time_ns(&supervisor->watchdog) != NEVER
                                        : !watchdog_terminate(&supervisor->watchdog);
    supervisor->ending = watchdog_was_first ? ENDING_NOT_RENEWED : reason;
    watchdog_enforce(&supervisor->watchdog);
    explain(supervisor);
}

/* Passes the lock's validity on to the watchdog. Returns when to look again. */
static int64_t follow_lock(struct supervisor *supervisor)
{
    const int64_t ttl_ns = supervisor->arguments->ttl_ms * NS_PER_MS;
    /* The clock first, so that a pause between the two makes the deadline early, never late. */
    const int64_t now_ns = platform_now_ns();
    const int64_t validity_ns = redlock_validity_ms(supervisor->lock) * NS_PER_MS;
    if (validity_ns == 0) {
        end_group(supervisor, ENDING_LOST);
    } else {
        watchdog_set_deadline(&supervisor->watchdog,
                              now_ns + validity_ns - min_ns(ttl_ns / 20, MARGIN_MAX_NS));
    }
    const int64_t due_ns = watchdog_enforce(&supervisor->watchdog);
    if (watchdog_kill_time_ns(&supervisor->watchdog) != NEVER) {
        end_group(supervisor, ENDING_NOT_RENEWED);
        return supervisor->job.ended ? min_ns(due_ns, now_ns + WATCHDOG_POLL_NS) : due_ns;
    }
    /* Renewals are not announced. Look ever more often as TERM nears, to catch a late one. */
    return now_ns + min_ns(ttl_ns / 6, (due_ns - now_ns) / 2) + NS_PER_MS / 4;
}

/* Returns when --max-hold will be reached, or NEVER. */
static int64_t follow_max_hold(struct supervisor *supervisor)
{
    if (supervisor->arguments->max_hold_ms == 0 || supervisor->ending != ENDING_NONE) {
        return NEVER;
    }
    const int64_t end_ns = supervisor->granted_ns + supervisor->arguments->max_hold_ms * NS_PER_MS;
    if (platform_now_ns() >= end_ns) {
        end_group(supervisor, ENDING_MAX_HOLD);
    }
    return end_ns;
}

static void command_changed(struct supervisor *supervisor, int wait_status)
{
    if (!WIFSTOPPED(wait_status)) {
        supervisor->job.ended = true;
        supervisor->job.wait_status = wait_status;
        end_group(supervisor, supervisor->job.started ? ENDING_COMMAND_ENDED : ENDING_NO_PROCESS);
    } else if (supervisor->ending == ENDING_NONE) {
        /* If we stop too, the command may run on for all the validity that there is. */
        follow_lock(supervisor);
        /* STOP is how some editors suspend themselves, but also how others pause the command,
         * and those will not continue us. */
        watchdog_continue_us_with_leader(&supervisor->watchdog, WSTOPSIG(wait_status) == SIGSTOP);
        if (!relay_stop(&supervisor->relay, WSTOPSIG(wait_status))) {
            end_group(supervisor, ENDING_NO_TERMINAL);
        }
        watchdog_continue_us_with_leader(&supervisor->watchdog, false);
    }
}

static void watchdog_changed(struct supervisor *supervisor, int wait_status)
{
    if (WIFSTOPPED(wait_status)) {
        kill(supervisor->watchdog.pid, SIGCONT);
    } else if (!watchdog_replace(&supervisor->watchdog)) {
        end_group(supervisor, ENDING_NO_WATCHDOG);
    }
}

static void reap(struct supervisor *supervisor)
{
    int wait_status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &wait_status, WNOHANG | WUNTRACED)) > 0) {
        if (pid == supervisor->job.pid) {
            command_changed(supervisor, wait_status);
        } else if (pid == supervisor->watchdog.pid) {
            watchdog_changed(supervisor, wait_status);
        }
    }
}

static void take_signals(struct supervisor *supervisor)
{
    struct caught_signal caught;
    while ((caught = platform_signal_take(supervisor->signals.fd)).number != 0) {
        relay_signal(&supervisor->relay, caught);
    }
}

static void await_group(struct supervisor *supervisor)
{
    while (!job_is_gone(&supervisor->job)) {
        const int64_t next_ns = min_ns(follow_max_hold(supervisor), follow_lock(supervisor));
        if (supervisor->job.ended &&
            platform_now_ns() - KILL_WAIT_NS > watchdog_kill_time_ns(&supervisor->watchdog)) {
            say("process group %d is still there after KILL; no longer waiting for it",
                (int)supervisor->job.pid);
            return;
        }
        platform_wait(supervisor->timer, next_ns, supervisor->signals.fd,
                      supervisor->ending == ENDING_NONE ? supervisor->loss_fd : -1);
        take_signals(supervisor);
        reap(supervisor);
    }
}

void supervisor_run(struct supervisor *supervisor)
{
    struct job *job = &supervisor->job;
    signals_catch(&supervisor->signals, true);
    relay_begin(&supervisor->relay, job->pid);
    /* The command starts only once a live watchdog has the deadline. */
    reap(supervisor);
    if (!job->ended) {
        follow_lock(supervisor);
    }
    if (supervisor->ending == ENDING_NONE) {
        job_start(job, redlock_fence(supervisor->lock));
    } else if (!job->ended) {
        job_discard(job);
    }
    await_group(supervisor);
    watchdog_stop(&supervisor->watchdog);
    const bool killed = job->started && WIFSIGNALED(job->wait_status);
    relay_end(&supervisor->relay, killed ? WTERMSIG(job->wait_status) : 0);
    signals_catch(&supervisor->signals, false);
}
