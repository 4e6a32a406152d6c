/* job.c: the command's process, which is forked before the lock is taken and waits to be started.
 */

#include "job.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ancestors.h"
#include "command.h"
#include "holder.h"
#include "output.h"
#include "relay.h"

/* What the waiting process is sent, to start it. */
struct grant {
    uint64_t fence;
    unsigned slot;
    char value[VALUE_MAX + 1];
};

static _Noreturn void become_command(int start_socket, const struct arguments *arguments,
                                     const struct signals *signals)
{
    struct grant grant;
    if (recv(start_socket, &grant, sizeof grant, MSG_WAITALL) != sizeof grant) {
        _exit(STATUS_SYSTEM);
    }
    const struct ancestor parent = {.pid = getppid(),
                                    .group = getpid(),
                                    .ttl_ms = arguments->ttl_ms,
                                    .fence = grant.fence,
                                    .kind = arguments->kind,
                                    .slot = grant.slot,
                                    .value = grant.value};
    signals_restore(signals);
    relay_prepare_command();
    const int error = ancestor_add(&parent) ? command_exec(arguments, &parent) : errno;
    send(start_socket, &error, sizeof error, MSG_NOSIGNAL);
    _exit(command_failure_status(error));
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

void job_start(struct job *job, const redlock_lock *lock)
{
    struct grant grant = {.fence = redlock_fence(lock), .slot = redlock_slot(lock)};
    snprintf(grant.value, sizeof grant.value, "%s", redlock_value(lock));
    job->started = send(job->start_socket, &grant, sizeof grant, MSG_NOSIGNAL) == sizeof grant;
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
    command_explain_failure(arguments, error);
    return true;
}

int job_exit_status(const struct job *job)
{
    return WIFSIGNALED(job->wait_status) ? STATUS_SIGNAL + WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}
