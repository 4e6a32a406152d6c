/* watchdog.h: a job that dies by a deadline, whatever becomes of this process.
 *
 * This process and a watchdog process both enforce the deadline, from shared memory, so either may
 * be killed or stopped. If both are killed, the kernel kills the command's process group and the
 * keeper kills the rest. */

#ifndef REDLOCK_TOOL_WATCHDOG_H
#define REDLOCK_TOOL_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "job.h"

/* How often to poll whether a process has changed, where no signal would tell. */
#define WATCHDOG_POLL_NS INT64_C(20000000)

struct watchdog {
    pid_t pid; /* 0 when there is no watchdog process */
    struct job *job;
    int64_t grace_ns;
    struct watchdog_times *times;
    int owner_socket; /* a byte makes the watchdog read the times again; the end says we died */
    int timer;        /* the watchdog's */
    int kill_pipe[2];
};

/* Starts to watch the job, with no deadline yet. Sets errno on failure. Its descriptors and memory
 * last as long as the process. */
bool watchdog_start(struct watchdog *watchdog, struct job *job, int64_t grace_ns);

/* Replaces a watchdog process that died and was reaped. Sets errno on failure. */
bool watchdog_replace(struct watchdog *watchdog);

/* Sets or moves the times for TERM and for KILL. */
void watchdog_set_deadline(const struct watchdog *watchdog, int64_t term_ns, int64_t deadline_ns);

/* While `wake` is set, the watchdog sends us CONT whenever the command is running. */
void watchdog_continue_us_with_leader(const struct watchdog *watchdog, bool wake);

/* Sends TERM now, with KILL to follow after the grace or at the deadline. Returns false, and does
 * nothing, if that has begun already. */
bool watchdog_terminate(const struct watchdog *watchdog);

/* Sends what is due. Returns when more will be, or NEVER. */
int64_t watchdog_enforce(const struct watchdog *watchdog);

/* Returns NEVER until TERM has been sent, and from then on the time for KILL. */
int64_t watchdog_kill_time_ns(const struct watchdog *watchdog);

/* Ends the watchdog process, once the job is gone. */
void watchdog_stop(struct watchdog *watchdog);

#endif
