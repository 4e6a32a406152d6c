/* supervisor.c: the command's life under the lock, from its start until all its processes are gone.
 */

#include "supervisor.h"

#include <stdio.h>
#include <sys/wait.h>

#include "../cli/output.h"
#include "job.h"
#include "keeper.h"

bool supervisor_prepare(struct supervisor *supervisor, const struct arguments *arguments)
{
    *supervisor = (struct supervisor){.arguments = arguments, .timer = platform_timer()};
    return supervisor->timer >= 0 && signals_prepare(&supervisor->signals) &&
           job_prepare(&supervisor->job, arguments, &supervisor->signals) &&
           watchdog_start(&supervisor->watchdog, &supervisor->job, arguments->grace_ms * NS_PER_MS);
}

void supervisor_abandon(struct supervisor *supervisor)
{
    watchdog_stop(&supervisor->watchdog);
    job_discard(&supervisor->job);
}

static void explain(struct supervisor *supervisor)
{
    static const char *const causes[] = {
        [ENDING_LOST] = "is no longer ours",
        [ENDING_NOT_RENEWED] = "was not renewed in time",
        [ENDING_MAX_HOLD] = "has been held for as long as --max-hold allows",
        [ENDING_CHECK_FAILED] = "is held for a command whose --check keeps failing",
        [ENDING_NO_WATCHDOG] = "has lost its watchdog process, and no other can be started",
        [ENDING_NO_KEEPER] = "is held for a command whose keeper process was killed",
        [ENDING_NO_TERMINAL] = "is held for a command that waits for a terminal it cannot have",
    };
    const struct escaped name = quote(supervisor->arguments->name);
    const bool is_late = supervisor->ending == ENDING_NOT_RENEWED;
    if (is_late) {
        supervisor->cause = acquisition_danger(supervisor->lock, &supervisor->deadline);
    } else if (supervisor->ending == ENDING_MAX_HOLD || supervisor->ending == ENDING_CHECK_FAILED) {
        snprintf(supervisor->cause.text, sizeof supervisor->cause.text, "it %s",
                 causes[supervisor->ending]);
    }
    if (is_late && !supervisor->job.started) {
        say("%s has too little time left to start the command; raise --ttl", name.text);
    } else if (supervisor->ending == ENDING_NO_PROCESS) {
        say("the command was not started: its process was killed during the wait for %s",
            name.text);
    } else if (supervisor->ending != ENDING_COMMAND_ENDED) {
        const char *cause = is_late ? supervisor->cause.text : "";
        say("%s %s; %s the command%s%s", name.text, causes[supervisor->ending],
            supervisor->job.started ? "ending" : "not starting", cause[0] != '\0' ? ": " : "",
            cause);
    }
}

/* The first reason stands. */
static void end_job(struct supervisor *supervisor, enum ending reason)
{
    if (supervisor->ending != ENDING_NONE) {
        return;
    }
    const bool watchdog_was_first = job_is_gone(&supervisor->job)
                                        ? watchdog_kill_time_ns(&supervisor->watchdog) != NEVER
                                        : !watchdog_terminate(&supervisor->watchdog);
    supervisor->ending = watchdog_was_first ? ENDING_NOT_RENEWED : reason;
    check_end(&supervisor->check);
    explain(supervisor);
}

/* Passes the lock's validity on to the watchdog. Returns when to call it again. */
static int64_t follow_lock(struct supervisor *supervisor)
{
    struct deadline *deadline = &supervisor->deadline;
    if (!acquisition_follow(supervisor->arguments, supervisor->lock, deadline)) {
        end_job(supervisor, ENDING_LOST);
    }
    watchdog_set_deadline(&supervisor->watchdog, deadline->term_ns, deadline->kill_ns);
    const int64_t due_ns = watchdog_enforce(&supervisor->watchdog);
    if (watchdog_kill_time_ns(&supervisor->watchdog) != NEVER) {
        end_job(supervisor, ENDING_NOT_RENEWED);
        /* The validity can still drop during a long grace. */
        return min_ns(due_ns, acquisition_next_poll_ns(supervisor->arguments, NEVER));
    }
    return acquisition_next_poll_ns(supervisor->arguments, due_ns);
}

static int64_t max_hold_end_ns(const struct supervisor *supervisor)
{
    const int64_t max_hold_ms = supervisor->arguments->max_hold_ms;
    return max_hold_ms == 0 ? NEVER : supervisor->granted_ns + max_hold_ms * NS_PER_MS;
}

/* Applies --max-hold and --check to a command that is running. Returns when to call it again. */
static int64_t follow_command(struct supervisor *supervisor)
{
    const int64_t check_due_ns = check_advance(&supervisor->check);
    if (platform_now_ns() >= max_hold_end_ns(supervisor)) {
        end_job(supervisor, ENDING_MAX_HOLD);
    } else if (check_has_failed(&supervisor->check)) {
        end_job(supervisor, ENDING_CHECK_FAILED);
    }
    return min_ns(check_due_ns, max_hold_end_ns(supervisor));
}

/* The command has exited, and the processes that it left may finish. */
static bool is_lingering(const struct supervisor *supervisor)
{
    return supervisor->job.ended && supervisor->ending == ENDING_NONE;
}

static void end_leftovers(struct supervisor *supervisor, const char *reason)
{
    char list[512];
    process_list_family(&supervisor->job.family, list, sizeof list);
    if (list[0] != '\0') {
        say("ending the processes that the command left running, as %s: %s", reason,
            escape_text(list).text);
    }
    end_job(supervisor, ENDING_COMMAND_ENDED);
}

/* Returns when to call it again. */
static int64_t follow_leftovers(struct supervisor *supervisor)
{
    const int64_t now_ns = platform_now_ns();
    if (now_ns >= max_hold_end_ns(supervisor)) {
        end_leftovers(supervisor, "--max-hold is reached");
    } else if (now_ns >= supervisor->linger_until_ns) {
        end_leftovers(supervisor, "--linger is over");
    }
    return min_ns(max_hold_end_ns(supervisor), supervisor->linger_until_ns);
}

static void command_ended(struct supervisor *supervisor, int wait_status)
{
    struct job *job = &supervisor->job;
    job->wait_status = wait_status;
    if (!job->started) {
        end_job(supervisor, ENDING_NO_PROCESS);
    } else if (WIFSIGNALED(wait_status) || supervisor->relay.got_int_or_term) {
        end_job(supervisor, ENDING_COMMAND_ENDED);
    } else {
        supervisor->linger_until_ns =
            platform_now_ns() + supervisor->arguments->linger_ms * NS_PER_MS;
        check_end(&supervisor->check);
        relay_take_back(&supervisor->relay);
    }
    job->ended = supervisor->relay.command_has_ended = true;
    job_give_up_pid(job);
}

static void command_changed(struct supervisor *supervisor, int wait_status)
{
    if (!WIFSTOPPED(wait_status)) {
        command_ended(supervisor, wait_status);
    } else if (supervisor->ending == ENDING_NONE && process_is_stopped(supervisor->job.command)) {
        /* If we stop too, the command may run on for all the validity that there is. */
        follow_lock(supervisor);
        /* STOP is how some editors suspend themselves, but also how others pause the command,
         * and those will not continue us. */
        watchdog_continue_us_with_leader(&supervisor->watchdog, WSTOPSIG(wait_status) == SIGSTOP);
        if (!relay_stop(&supervisor->relay, WSTOPSIG(wait_status))) {
            end_job(supervisor, ENDING_NO_TERMINAL);
        }
        watchdog_continue_us_with_leader(&supervisor->watchdog, false);
    }
}

static void watchdog_changed(struct supervisor *supervisor, int wait_status)
{
    if (WIFSTOPPED(wait_status)) {
        kill(supervisor->watchdog.pid, SIGCONT);
    } else if (!watchdog_replace(&supervisor->watchdog)) {
        end_job(supervisor, ENDING_NO_WATCHDOG);
    }
}

/* Without its keeper the job would escape if we were killed, so it ends. We are its parent now. */
static void keeper_changed(struct supervisor *supervisor, int wait_status)
{
    struct job *job = &supervisor->job;
    if (WIFSTOPPED(wait_status)) {
        kill(job->keeper_pid, SIGCONT);
        return;
    }
    job->keeper_pid = 0;
    job->keeper_was_killed = wait_status != 0;
    if (job->keeper_was_killed) {
        job->ended |= !job->started;
        end_job(supervisor, ENDING_NO_KEEPER);
    }
}

static void reap(struct supervisor *supervisor)
{
    const struct job *job = &supervisor->job;
    int wait_status = 0;
    while (!job->ended && keeper_take_change(job->keeper_socket, &wait_status)) {
        command_changed(supervisor, wait_status);
    }
    pid_t pid = 0;
    while ((pid = waitpid(-1, &wait_status, WNOHANG | WUNTRACED)) > 0) {
        if (pid == job->keeper_pid) {
            keeper_changed(supervisor, wait_status);
        } else if (pid == job->pid && !job->ended) {
            command_changed(supervisor, wait_status);
        } else if (pid == supervisor->watchdog.pid) {
            watchdog_changed(supervisor, wait_status);
        } else if (pid == supervisor->check.keeper_pid && WIFSTOPPED(wait_status)) {
            kill(pid, SIGCONT);
        }
    }
}

static void take_signals(struct supervisor *supervisor)
{
    struct caught_signal caught;
    while ((caught = platform_signal_take(supervisor->signals.fd)).number != 0) {
        if (!is_lingering(supervisor)) {
            relay_signal(&supervisor->relay, caught);
        } else if (sigismember(&supervisor->signals.ending, caught.number)) {
            supervisor->interruption = caught;
            end_leftovers(supervisor, "a signal has cut --linger short");
        }
    }
}

/* Returns when to call it again. */
static int64_t follow_all(struct supervisor *supervisor)
{
    int64_t next_ns = NEVER;
    if (supervisor->ending == ENDING_NONE) {
        next_ns =
            is_lingering(supervisor) ? follow_leftovers(supervisor) : follow_command(supervisor);
    }
    const int64_t lock_due_ns = follow_lock(supervisor);
    return supervisor->ending == ENDING_NONE ? min_ns(next_ns, lock_due_ns) : lock_due_ns;
}

static void await_job(struct supervisor *supervisor)
{
    const struct job *job = &supervisor->job;
    int64_t killing_since_ns = NEVER; /* after a pause, that is later than it was due */
    while (!job_is_gone(job)) {
        const int64_t next_ns = follow_all(supervisor);
        const int64_t now_ns = platform_now_ns();
        if (job->ended && now_ns >= watchdog_kill_time_ns(&supervisor->watchdog)) {
            killing_since_ns = min_ns(killing_since_ns, now_ns);
        }
        if (now_ns - KILL_WAIT_MS * NS_PER_MS > killing_since_ns) {
            char list[512];
            process_list_family(&job->family, list, sizeof list);
            say("no longer waiting for the processes that KILL has not ended: %s",
                escape_text(list).text);
            return;
        }
        PLATFORM_WAIT(supervisor->timer, next_ns, supervisor->signals.fd,
                      supervisor->ending == ENDING_NONE ? supervisor->loss_fd : -1,
                      job->ended || job->keeper_pid == 0 ? -1 : job->keeper_socket,
                      supervisor->check.keeper_socket);
        take_signals(supervisor);
        reap(supervisor);
    }
}

void supervisor_run(struct supervisor *supervisor)
{
    struct job *job = &supervisor->job;
    platform_adopt_orphans();
    signals_catch(&supervisor->signals, true);
    check_begin(&supervisor->check, supervisor->arguments, &supervisor->signals);
    relay_begin(&supervisor->relay, job->pid);
    /* The command starts only once a live watchdog has the deadline. */
    reap(supervisor);
    if (!job->ended) {
        follow_lock(supervisor);
    }
    if (supervisor->ending == ENDING_NONE) {
        job_start(job, supervisor->lock);
    } else {
        job_discard(job);
    }
    await_job(supervisor);
    end_job(supervisor, ENDING_COMMAND_ENDED); /* unless there was another reason */
    watchdog_stop(&supervisor->watchdog);
    job_discard(job);
    check_await_end(&supervisor->check);
    const bool killed = job->started && WIFSIGNALED(job->wait_status);
    relay_end(&supervisor->relay, killed ? WTERMSIG(job->wait_status) : 0);
    signals_catch(&supervisor->signals, false);
}
