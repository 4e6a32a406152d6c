/* process.h: finding a job's processes in /proc, and signalling them.
 *
 * All but process_list_family are safe in the fork of a threaded process. */

#ifndef REDLOCK_TOOL_PROCESS_H
#define REDLOCK_TOOL_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A number is given out again after its process has ended; with the time of the start it is not. */
struct process {
    pid_t id; /* as /proc has it, which may belong to an outer namespace; 0 for no process */
    int64_t start_ticks;
};

/* A job's processes are the descendants of its keeper. If that is killed they fall to `run`, and
 * are then those of its descendants that are younger than the keeper, except the watchdog. */
struct family {
    struct process keeper;
    struct process run;
    pid_t watchdog;
};

/* Its id is 0 if /proc cannot be read. */
struct process process_self(void);

/* The state as ps shows it, or 0 if the process has ended. */
char process_state(struct process process);

bool process_is_stopped(struct process process);

bool process_descends_from(struct process process, struct process ancestor);

/* Does nothing if the process has ended, whoever has its number now. */
void process_signal(struct process process, int signal);

/* Sends `signal` to each process of the family, TERM with a CONT, and returns their number. A
 * process that is forked meanwhile can be missed, except in `group`, which is signalled at once.
 * That is 0 unless the caller knows that the number is still the job's. */
size_t process_signal_family(const struct family *family, pid_t group, int signal);

/* Lists them in `out`, as "gzip (pid 12), tee (pid 13)", as far as they fit. */
void process_list_family(const struct family *family, char *out, size_t capacity);

#endif
