/* job.h: the command's process, which is forked before the lock is taken and waits to be started.
 */

#ifndef REDLOCK_TOOL_JOB_H
#define REDLOCK_TOOL_JOB_H

#include "arguments.h"
#include "redlock.h"
#include "signals.h"

struct job {
    pid_t pid; /* also its process group */
    int start_socket;
    bool started;
    bool ended;
    int wait_status; /* once it has ended */
};

/* Forks the process, in a group of its own. It never runs the command unless job_start says so.
 * Call this before there are threads. Sets errno on failure. */
bool job_prepare(struct job *job, const struct arguments *arguments, const struct signals *signals);

/* Lets the command run, unless its process has died. */
void job_start(struct job *job, const redlock_lock *lock);

/* Ends a job that was not started. */
void job_discard(struct job *job);

/* Whether the job has ended and its group holds nothing that we could signal. */
bool job_is_gone(const struct job *job);

/* For a job that has ended: if the command could not be run, says why and returns true. */
bool job_explain_failure(const struct job *job, const struct arguments *arguments);

/* For a job that has ended: its exit status as a shell would give it. */
int job_exit_status(const struct job *job);

#endif
