/* job.c: the command and all its descendants, under a keeper process. */

#include "job.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/output.h"
#include "../inspect/view.h"
#include "ancestors.h"
#include "keeper.h"
#include "relay.h"

/* ---- The command's program ---- */

static const char *command_shell(void)
{
    const char *shell = getenv("SHELL");
    return shell != NULL && shell[0] != '\0' ? shell : "/bin/sh";
}

static const char *program(const struct arguments *arguments)
{
    return arguments->script != NULL ? command_shell() : arguments->command[0];
}

/* The token and the slot of an enclosing `run` must not pass for this lock's. */
static bool prepare_environment(const struct arguments *arguments)
{
    return setenv("REDLOCK_NAME", arguments->name, 1) == 0 && unsetenv("REDLOCK_FENCE") == 0 &&
           unsetenv("REDLOCK_SLOT") == 0;
}

/* execvp says EACCES for a command that is nowhere, if any directory in PATH is closed to us. */
static bool is_missing_from_path(const char *name)
{
    const char *path = getenv("PATH");
    if (path == NULL || strchr(name, '/') != NULL) {
        return false;
    }
    for (;;) {
        const int length = (int)strcspn(path, ":");
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%.*s%s%s", length, path, length > 0 ? "/" : "", name);
        if (access(file, F_OK) == 0) {
            return false;
        }
        if (path[length] == '\0') {
            return true;
        }
        path += length + 1;
    }
}

static bool set_number(const char *variable, uint64_t number)
{
    return setenv(variable, phrase("%" PRIu64, number).text, 1) == 0;
}

/* Returns an errno, if it returns. `holder` is the `run` that has the lock. */
static int command_exec(const struct arguments *arguments, const struct ancestor *holder)
{
    if ((holder->fence != 0 && !set_number("REDLOCK_FENCE", holder->fence)) ||
        (arguments->kind.slots > 0 && !set_number("REDLOCK_SLOT", holder->slot))) {
        return errno;
    }
    const char *name = program(arguments);
    if (arguments->script != NULL) {
        execlp(name, name, "-c", arguments->script, (char *)NULL);
    } else {
        execvp(name, arguments->command);
    }
    const int error = errno;
    return error == EACCES && is_missing_from_path(name) ? ENOENT : error;
}

static int command_failure_status(int error)
{
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static void command_explain_failure(const struct arguments *arguments, int error)
{
    const char *name = program(arguments);
    say("cannot run %s: %s", quote_argument(name).text,
        error == ENOENT && strchr(name, '/') == NULL ? "command not found" : strerror(error));
    if (error == ENOENT && strchr(name, ' ') != NULL) {
        say("to give a whole shell command as one argument, use -c");
    }
}

int job_exec(const struct arguments *arguments, const struct ancestor *holder)
{
    const int error = command_exec(arguments, holder);
    command_explain_failure(arguments, error);
    return command_failure_status(error);
}

/* ---- The command's process ---- */

/* What it sends when it is ready. */
struct greeting {
    pid_t pid;
    struct process command;
    struct process keeper;
};

/* What it is sent, to start it. */
struct grant {
    pid_t run;
    uint64_t fence;
    unsigned slot;
    char value[VALUE_MAX + 1];
};

static _Noreturn void become_command(int start_socket, struct process keeper,
                                     const struct arguments *arguments,
                                     const struct signals *signals)
{
    const struct greeting greeting = {getpid(), process_self(), keeper};
    struct grant grant;
    if (send(start_socket, &greeting, sizeof greeting, MSG_NOSIGNAL) < 0 ||
        recv(start_socket, &grant, sizeof grant, MSG_WAITALL) != sizeof grant) {
        _exit(STATUS_SYSTEM);
    }
    const struct ancestor parent = {.pid = grant.run,
                                    .keeper = keeper,
                                    .ttl_ms = arguments->ttl_ms,
                                    .fence = grant.fence,
                                    .kind = arguments->kind,
                                    .slot = grant.slot,
                                    .value = grant.value};
    signals_restore(signals);
    relay_prepare_command(getpgid(grant.run));
    const int error = ancestor_add(&parent) ? command_exec(arguments, &parent) : errno;
    send(start_socket, &error, sizeof error, MSG_NOSIGNAL);
    _exit(command_failure_status(error));
}

/* ---- In `run` ---- */

bool job_prepare(struct job *job, const struct arguments *arguments, const struct signals *signals)
{
    int keeper[2];
    int start[2];
    if (!prepare_environment(arguments) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, keeper) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, start) != 0) {
        return false;
    }
    *job = (struct job){.keeper_pid = fork(), .keeper_socket = keeper[0], .start_socket = start[0]};
    if (job->keeper_pid == 0) {
        close(keeper[0]);
        close(start[0]);
        become_command(start[1], keeper_become(keeper[1], false), arguments, signals);
    }
    close(keeper[1]);
    close(start[1]);
    struct greeting greeting;
    if (recv(job->start_socket, &greeting, sizeof greeting, MSG_WAITALL) != sizeof greeting) {
        errno = EAGAIN; /* one of the two forks has failed */
        return false;
    }
    job->pid = greeting.pid;
    job->command = greeting.command;
    job->family = (struct family){.keeper = greeting.keeper, .run = process_self()};
    return true;
}

void job_start(struct job *job, const redlock_lock *lock)
{
    struct grant grant = {
        .run = getpid(), .fence = redlock_fence(lock), .slot = redlock_slot(lock)};
    snprintf(grant.value, sizeof grant.value, "%s", redlock_value(lock));
    job->started = send(job->start_socket, &grant, sizeof grant, MSG_NOSIGNAL) == sizeof grant;
}

void job_give_up_pid(const struct job *job)
{
    send(job->keeper_socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void job_discard(struct job *job)
{
    if (!job->started) {
        process_signal(job->command, SIGKILL);
        job_give_up_pid(job);
        job->ended = true;
    }
    if (job->keeper_pid != 0) {
        kill(job->keeper_pid, job->started ? SIGKILL : SIGCONT);
        waitpid(job->keeper_pid, NULL, 0);
        job->keeper_pid = 0;
    }
}

bool job_is_gone(const struct job *job)
{
    return job->ended && job->keeper_pid == 0 &&
           (!job->keeper_was_killed || process_signal_family(&job->family, 0, 0) == 0);
}

bool job_explain_failure(const struct job *job, const struct arguments *arguments)
{
    int error = 0;
    if (recv(job->start_socket, &error, sizeof error, MSG_DONTWAIT) != sizeof error) {
        return false;
    }
    command_explain_failure(arguments, error);
    return true;
}

int job_exit_status(const struct job *job)
{
    return WIFSIGNALED(job->wait_status) ? STATUS_SIGNAL + WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}
