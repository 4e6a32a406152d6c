/* run.c: `redlock run`: take the lock, supervise the command, give the lock up. */

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/output.h"
#include "../cli/subcommands.h"
#include "acquisition.h"
#include "job.h"
#include "process.h"
#include "supervisor.h"

/* ---- Under a lock of our own ---- */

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
        PLATFORM_WAIT(supervisor->timer, until_ns, supervisor->signals.fd, supervisor->loss_fd);
        *fatal = platform_signal_take(supervisor->signals.fd);
    }
    return true;
}

/* Runs the command under the lock and releases it. Returns the exit status, and sets *fatal if a
 * signal to us is the cause of that, and *has_run unless the command could not be started. */
static int run_and_release(struct supervisor *supervisor, struct caught_signal *fatal,
                           bool *has_run)
{
    supervisor_run(supervisor);
    const struct job *job = &supervisor->job;
    const struct relay *relay = &supervisor->relay;
    const bool command_ended = supervisor->ending == ENDING_COMMAND_ENDED;
    bool in_min_hold = false;
    *has_run = job->started && !job_explain_failure(job, supervisor->arguments);
    if (WIFSIGNALED(job->wait_status) &&
        WTERMSIG(job->wait_status) == relay->last_end_signal.number) {
        *fatal = relay->last_end_signal;
    } else if (supervisor->interruption.number != 0) {
        *fatal = supervisor->interruption;
    } else if (command_ended && *has_run && !relay->got_int_or_term && relay->key_signal == 0) {
        in_min_hold = finish_min_hold(supervisor, fatal);
    }

    redlock_report(supervisor->lock, job->started && job->ended ? job_exit_status(job) : -1,
                   supervisor->cause.text[0] != '\0' ? supervisor->cause.text : NULL);

    /* The log tells of a loss that is known already. */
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

/* ---- Under the lock of an ancestor: --reentrant ---- */

enum { RETRY_MS = 100 };

/* Sets the level of each name's holder, or 0. Returns REDLOCK_OK if ancestors hold any of the
 * names, REDLOCK_LOST if they hold none, or why that cannot be told. */
static redlock_status confirm_once(const struct acquisition *acquisition, int levels[NAMES_MAX])
{
    const struct arguments *arguments = acquisition->arguments;
    redlock_status found = REDLOCK_LOST;
    for (size_t i = 0; i < arguments->name_count; i++) {
        const redlock_status status =
            ancestor_find_holder(acquisition->client, arguments->names[i], &levels[i]);
        if (status == REDLOCK_OK) {
            found = status;
        } else if (status != REDLOCK_LOST) {
            return status;
        }
    }
    return found;
}

static int64_t longest_ancestor_ttl_ms(void)
{
    int64_t longest_ms = 0;
    for (int level = ancestor_count(); level > 0; level--) {
        const int64_t ttl_ms = ancestor_at(level).ttl_ms;
        longest_ms = ttl_ms > longest_ms ? ttl_ms : longest_ms;
    }
    return longest_ms;
}

/* As confirm_once, but waits out an outage: acquiring instead would wait for the ancestor. No
 * ancestor keeps its lock through an outage as long as its ttl, so after that none holds it. */
static redlock_status confirm(struct acquisition *acquisition, int levels[NAMES_MAX])
{
    const int64_t start_ns = platform_now_ns();
    const int64_t wait_ms = acquisition->wait_ms;
    for (bool first = true;; first = false) {
        const redlock_status status = confirm_once(acquisition, levels);
        const int64_t waited_ms = (platform_now_ns() - start_ns) / NS_PER_MS;
        if (wait_ms != REDLOCK_FOREVER) {
            acquisition->wait_ms = waited_ms < wait_ms ? wait_ms - waited_ms : 0;
        }
        if (status != REDLOCK_NO_QUORUM || acquisition->wait_ms == 0) {
            return status;
        }
        if (waited_ms > longest_ancestor_ttl_ms()) {
            return REDLOCK_LOST;
        }
        if (first) {
            say("waiting for the nodes: %s", redlock_last_error());
        }
        poll(NULL, 0, RETRY_MS);
    }
}

/* Returns how the hold at `level` gives less than the arguments ask for, or NULL. */
static const char *find_shortfall(const struct arguments *arguments, int level, int first_level)
{
    if (level == 0) {
        return "is not held by an enclosing `redlock run`, though another of the names is; take "
               "them all there";
    }
    const struct ancestor holder = ancestor_at(level);
    if (holder.kind.shared && !arguments->kind.shared) {
        return "is held --shared by the enclosing `redlock run`, and cannot be made exclusive";
    }
    if (holder.kind.slots > 1 && holder.kind.slots > arguments->kind.slots) {
        return "is held by the enclosing `redlock run` as one of more --slots than this allows";
    }
    if (arguments->fence && holder.fence == 0) {
        return "is held by the enclosing `redlock run` without a token; give it --fence too";
    }
    if (arguments->cooldown_ms > 0) {
        return "is held by an enclosing `redlock run`; give --cooldown to that one instead";
    }
    if (arguments->fence && level != first_level) {
        return "is held by another `redlock run` than the first name, so no token covers both";
    }
    return NULL;
}

/* Looks for an ancestor that holds the lock. Sets *holder, whose pid is 0 if there is none, and
 * reduces the acquisition's wait by the time spent. Returns 0, or says why the command cannot run
 * and returns the exit status. */
static int find_holder(struct acquisition *acquisition, struct ancestor *holder)
{
    const struct arguments *arguments = acquisition->arguments;
    *holder = (struct ancestor){0};
    int levels[NAMES_MAX] = {0};
    const redlock_status status = confirm(acquisition, levels);
    if (status != REDLOCK_OK) {
        return status == REDLOCK_LOST ? 0 : report(status);
    }
    for (size_t i = 0; i < arguments->name_count; i++) {
        const char *shortfall = find_shortfall(arguments, levels[i], levels[0]);
        if (shortfall != NULL) {
            say("%s %s", quote(arguments->names[i]).text, shortfall);
            return STATUS_USAGE;
        }
        if (!process_descends_from(process_self(), ancestor_at(levels[i]).keeper)) {
            say("cannot share %s with the `redlock run` that holds it, which could not end the "
                "command: this process has its environment, but is not its descendant",
                quote(arguments->names[i]).text);
            return arguments->busy_status;
        }
    }
    *holder = ancestor_at(levels[0]);
    if (arguments->verbose) {
        say("sharing %s with the enclosing run, process %d", quote(arguments->name).text,
            (int)holder->pid);
    }
    return 0;
}

/* ---- The whole ---- */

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
        status = find_holder(&acquisition, &holder);
    }
    if (status == 0 && holder.pid == 0) {
        status = acquisition_take(&acquisition, REDLOCK_RENEW, &supervisor.signals);
    }
    supervisor.lock = acquisition.lock;
    struct caught_signal fatal = acquisition.interruption;
    const bool was_granted = acquisition.lock != NULL;
    bool has_run = false;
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
        status = run_and_release(&supervisor, &fatal, &has_run);
    }
    if (was_granted && (!has_run || (arguments->retry_failed && status != 0))) {
        acquisition_withdraw(&acquisition);
    }
    acquisition_close(&acquisition);
    if (holder.pid != 0) {
        messages_flush();
        signals_restore(&supervisor.signals);
        return job_exec(arguments, &holder);
    }
    if (supervisor.relay.key_signal != 0) {
        /* The key reached only the command's group, but was meant for our caller too. */
        messages_flush();
        signals_raise(supervisor.relay.key_signal, true);
    }
    return fatal.number != 0 ? signals_exit_status(fatal) : status;
}
