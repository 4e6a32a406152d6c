/* job.c: the command's process, which is forked before the lock is taken and waits to be started.
 */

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

#include "output.h"
#include "relay.h"

static const char *program(const struct arguments *arguments)
{
    if (arguments->script == NULL) {
        return arguments->command[0];
    }
    const char *shell = getenv("SHELL");
    return shell != NULL && shell[0] != '\0' ? shell : "/bin/sh";
}

static bool set_environment(const char *name, uint64_t fence)
{
    char token[24];
    snprintf(token, sizeof token, "%" PRIu64, fence);
    /* The token of an enclosing `run` must not pass for this lock's. */
    return setenv("REDLOCK_NAME", name, 1) == 0 &&
           (fence != 0 ? setenv("REDLOCK_FENCE", token, 1) : unsetenv("REDLOCK_FENCE")) == 0;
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

static _Noreturn void become_command(int start_socket, const struct arguments *arguments,
                                     const struct signals *signals)
{
    uint64_t fence = 0;
    if (recv(start_socket, &fence, sizeof fence, MSG_WAITALL) != sizeof fence) {
        _exit(STATUS_SYSTEM);
    }
    if (set_environment(arguments->name, fence)) {
        signals_restore(signals);
        relay_prepare_command();
        if (arguments->script != NULL) {
            execlp(program(arguments), program(arguments), "-c", arguments->script, (char *)NULL);
        } else {
            execvp(program(arguments), arguments->command);
        }
    }
    int error = errno;
    if (error == EACCES && is_missing_from_path(program(arguments))) {
        error = ENOENT;
    }
    send(start_socket, &error, sizeof error, MSG_NOSIGNAL);
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool job_prepare(struct job *job, const struct arguments *arguments, const struct signals *signals)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    *job = (struct job){.pid = fork(), .start_socket = ends[0]};
    if (job->pid == 0) {
        close(ends[0]);
        become_command(ends[1], arguments, signals);
    }
    close(ends[1]);
    return job->pid > 0 && setpgid(job->pid, job->pid) == 0;
}

void job_start(struct job *job, uint64_t fence)
{
    job->started = send(job->start_socket, &fence, sizeof fence, MSG_NOSIGNAL) == sizeof fence;
}

void job_discard(struct job *job)
{
    kill(job->pid, SIGKILL);
    waitpid(job->pid, &job->wait_status, 0);
    job->ended = true;
}

bool job_is_gone(const struct job *job)
{
    return job->ended && kill(-job->pid, 0) != 0;
}

bool job_explain_failure(const struct job *job, const struct arguments *arguments)
{
    int error = 0;
    if (recv(job->start_socket, &error, sizeof error, MSG_DONTWAIT) != sizeof error) {
        return false;
    }
    const char *name = program(arguments);
    say("cannot run %s: %s", quote_argument(name).text,
        error == ENOENT && strchr(name, '/') == NULL ? "command not found" : strerror(error));
    if (error == ENOENT && strchr(name, ' ') != NULL) {
        say("to give a whole shell command as one argument, use -c");
    }
    return true;
}

int job_exit_status(const struct job *job)
{
    return WIFSIGNALED(job->wait_status) ? STATUS_SIGNAL + WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}
