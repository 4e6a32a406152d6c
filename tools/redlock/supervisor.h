/* supervisor.h: the command's life under the lock, from its start until its group is gone. */

#ifndef REDLOCK_TOOL_SUPERVISOR_H
#define REDLOCK_TOOL_SUPERVISOR_H

#include "job.h"
#include "redlock.h"
#include "relay.h"
#include "watchdog.h"

enum ending {
    ENDING_NONE,
    ENDING_COMMAND_ENDED, /* the command ended while the lock was ours */
    ENDING_LOST,
    ENDING_NOT_RENEWED, /* no renewal came in time */
    ENDING_MAX_HOLD,
    ENDING_NO_PROCESS, /* its process was killed before it could start */
    ENDING_NO_WATCHDOG,
    ENDING_NO_TERMINAL
};

struct supervisor {
    const struct arguments *arguments;
    struct signals signals;
    struct job job;
    struct watchdog watchdog;
    struct relay relay;
    int timer;
    redlock_lock *lock;
    int loss_fd;
    int64_t granted_ns;
    enum ending ending;
};

/* Makes the processes and descriptors. Call this before there are threads. Sets errno on failure;
 * a process that was made then ends when we do. */
bool supervisor_prepare(struct supervisor *supervisor, const struct arguments *arguments);

/* Ends those processes, when the command is not to run after all. */
void supervisor_abandon(struct supervisor *supervisor);

/* Runs the command, given `lock`, `loss_fd` and `granted_ns`. Returns when its group is gone, with
 * `ending` set, and explained to the user. */
void supervisor_run(struct supervisor *supervisor);

#endif
