/* job.h: the command and all its descendants, under a keeper process that none can get away from.
 *
 *     redlock run --+-- lock-keeper -- the command -- ...
 *                   +-- lock-watchdog
 *
 * The watchdog cannot be the keeper, since one that replaces another would be nobody's parent. */

#ifndef REDLOCK_TOOL_JOB_H
#define REDLOCK_TOOL_JOB_H

#include "../cli/arguments.h"
#include "ancestors.h"
#include "process.h"
#include "redlock.h"
#include "signals.h"

struct job {
    pid_t pid; /* the command's, and its process group; others may have it once it has `ended` */
    struct process command;
    struct family family;
    pid_t keeper_pid;  /* 0 once it is reaped */
    int keeper_socket; /* when no process has this end any more, the keeper kills the job */
    int start_socket;
    bool keeper_was_killed;
    bool started;
    bool ended;
    int wait_status; /* once it has ended */
};

/* Forks the keeper and the command's process, each in a group of its own. The command never runs
 * unless job_start says so. Call this before there are threads. Sets errno on failure. */
bool job_prepare(struct job *job, const struct arguments *arguments, const struct signals *signals);

/* Replaces this process with the command, as part of the job of `holder`. If that fails, says why
 * and returns the exit status. */
int job_exec(const struct arguments *arguments, const struct ancestor *holder);

/* Lets the command run, unless its process has died. */
void job_start(struct job *job, const redlock_lock *lock);

/* Lets the keeper reap the command. Until then its number cannot be given out again. */
void job_give_up_pid(const struct job *job);

/* Ends the keeper, and the command's process if it was not started. */
void job_discard(struct job *job);

/* Whether no process of the job is left. */
bool job_is_gone(const struct job *job);

/* For a job that has ended: if the command could not be run, says why and returns true. */
bool job_explain_failure(const struct job *job, const struct arguments *arguments);

/* For a job that has ended: its exit status as a shell would give it. */
int job_exit_status(const struct job *job);

#endif
