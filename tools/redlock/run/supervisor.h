/* supervisor.h: the command's life under the lock, from its start until all its processes are gone.
 */

#ifndef REDLOCK_TOOL_SUPERVISOR_H
#define REDLOCK_TOOL_SUPERVISOR_H

#include "acquisition.h"
#include "check.h"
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
    ENDING_CHECK_FAILED,
    ENDING_NO_PROCESS, /* its process was killed before it could start */
    ENDING_NO_WATCHDOG,
    ENDING_NO_KEEPER,
    ENDING_NO_TERMINAL
};

struct supervisor {
    const struct arguments *arguments;
    struct signals signals;
    struct job job;
    struct watchdog watchdog;
    struct relay relay;
    struct check check;
    int timer;
    redlock_lock *lock;
    int loss_fd;
    struct deadline deadline;
    int64_t granted_ns;
    int64_t linger_until_ns;           /* once the command has exited, and until `ending` is set */
    struct caught_signal interruption; /* the signal that cut --linger short, if one did */
    enum ending ending;
    struct escaped
        cause; /* of an ending that counts as a loss, unless the library knows it; or "" */
};

/* Makes the processes and descriptors. Call this before there are threads. Sets errno on failure;
 * a process that was made then ends when we do. */
bool supervisor_prepare(struct supervisor *supervisor, const struct arguments *arguments);

/* Ends those processes, when the command is not to run after all. */
void supervisor_abandon(struct supervisor *supervisor);

/* Runs the command, given `lock`, `loss_fd` and `granted_ns`. Returns when all its processes are
 * gone, with `ending` set, and explained to the user. */
void supervisor_run(struct supervisor *supervisor);

#endif
