/* run.c: `redlock run`: take the lock, supervise the command, give the lock up. */

#include <sys/wait.h>

#include "acquisition.h"
#include "command.h"
#include "output.h"
#include "reentry.h"
#include "subcommands.h"
#include "supervisor.h"

/* Waits out what is left of --min-hold, and sets *fatal if a signal cuts that short. Returns true
 * if it began with the lock still ours: a loss is then one that came after the command. */
static bool finish_min_hold(const struct supervisor *supervisor, struct caught_signal *fatal)
{
    const int64_t until_ns =
        supervisor->granted_ns + supervisor->arguments->min_hold_ms * NS_PER_MS;
    if (platform_now_ns() >= until_ns) {
        return false;
    }
    /* The nodes are asked now, as the release would have asked them. */
    if (redlock_extend(supervisor->lock, supervisor->arguments->ttl_ms) == REDLOCK_LOST) {
        return false;
    }
    while (fatal->number == 0 && platform_now_ns() < until_ns &&
           redlock_validity_ms(supervisor->lock) > 0) {
        platform_wait(supervisor->timer, until_ns, supervisor->signals.fd, supervisor->loss_fd, -1);
        *fatal = platform_signal_take(supervisor->signals.fd);
    }
    return true;
}

/* Runs the command under the lock and releases it. Returns the exit status, and sets *fatal if a
 * signal to us is the cause of that. */
static int run_and_release(struct supervisor *supervisor, struct caught_signal *fatal)
{
    supervisor_run(supervisor);
    const struct job *job = &supervisor->job;
    const struct relay *relay = &supervisor->relay;
    const bool command_ended = supervisor->ending == ENDING_COMMAND_ENDED;
    bool in_min_hold = false;
    if (WIFSIGNALED(job->wait_status) &&
        WTERMSIG(job->wait_status) == relay->last_end_signal.number) {
        *fatal = relay->last_end_signal;
    } else if (supervisor->interruption.number != 0) {
        *fatal = supervisor->interruption;
    } else if (command_ended && !job_explain_failure(job, supervisor->arguments) &&
               !relay->got_int_or_term && relay->key_signal == 0) {
        in_min_hold = finish_min_hold(supervisor, fatal);
    }

    /* The log has told of a loss that is known already. */
    const bool seemed_held = redlock_validity_ms(supervisor->lock) > 0;
    const redlock_status released = redlock_release(supervisor->lock);
    if (released != REDLOCK_OK && seemed_held) {
        report(released);
    } else if (released == REDLOCK_OK && supervisor->arguments->verbose) {
        say("released %s", quote(supervisor->arguments->name).text);
    }
    if (supervisor->ending == ENDING_NO_WATCHDOG || supervisor->ending == ENDING_NO_KEEPER ||
        supervisor->ending == ENDING_NO_PROCESS) {
        return STATUS_SYSTEM;
    }
    if (released == REDLOCK_LOST && in_min_hold) {
        say("warning: %s was lost during --min-hold, after the command had ended",
            quote(supervisor->arguments->name).text);
    } else if (released == REDLOCK_LOST ||
               !(command_ended || supervisor->ending == ENDING_NO_TERMINAL)) {
        if (command_ended) {
            say("the command ended with status %d, but the lock was not held throughout",
                job_exit_status(job));
        }
        *fatal = (struct caught_signal){0};
        return STATUS_LOST;
    }
    return job_exit_status(job);
}

/* Replaces this process with the command, under a lock that an ancestor holds and supervises.
 * Returns the exit status if that fails. */
static int run_under_ancestor(const struct supervisor *supervisor, const struct ancestor *holder)
{
    messages_flush();
    signals_restore(&supervisor->signals);
    const int error = command_exec(supervisor->arguments, holder);
    command_explain_failure(supervisor->arguments, error);
    return command_failure_status(error);
}

int subcommand_run(const struct arguments *arguments)
{
    struct supervisor supervisor;
    if (process_self().id == 0) {
        return report_errno("cannot read /proc, which is needed to find the command's processes");
    }
    if (!supervisor_prepare(&supervisor, arguments)) {
        return report_errno("cannot start a process");
    }
    struct acquisition acquisition;
    struct ancestor holder = {0};
    int status = acquisition_open(&acquisition, arguments);
    if (status == 0 && arguments->reentrant) {
        status = reentry_enter(&acquisition, &holder);
    }
    if (status == 0 && holder.pid == 0) {
        status = acquisition_take(&acquisition, REDLOCK_RENEW, &supervisor.signals);
    }
    supervisor.lock = acquisition.lock;
    struct caught_signal fatal = acquisition.interruption;
    if (supervisor.lock != NULL &&
        redlock_loss_fd(supervisor.lock, &supervisor.loss_fd) != REDLOCK_OK) {
        status = report(REDLOCK_SYSTEM);
        redlock_release(supervisor.lock);
        supervisor.lock = NULL;
    }
    if (supervisor.lock == NULL) {
        supervisor_abandon(&supervisor);
    } else {
        supervisor.granted_ns = platform_now_ns();
        status = run_and_release(&supervisor, &fatal);
    }
    acquisition_close(&acquisition);
    if (holder.pid != 0) {
        return run_under_ancestor(&supervisor, &holder);
    }
    if (supervisor.relay.key_signal != 0) {
        /* The key reached only the command's group, but was meant for our caller too. */
        messages_flush();
        signals_raise(supervisor.relay.key_signal, true);
    }
    return fatal.number != 0 ? signals_exit_status(fatal) : status;
}
