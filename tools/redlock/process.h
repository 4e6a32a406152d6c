/* process.h: what /proc says of other processes. */

#ifndef REDLOCK_TOOL_PROCESS_H
#define REDLOCK_TOOL_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Where to read of one process. It is made ahead, since formatting is not safe after a fork. */
struct process_file {
    char path[32];
};

struct process_file process_file_of(pid_t pid);

/* Whether the process exists and is not stopped. Safe in the fork of a threaded process. */
bool process_is_running(const struct process_file *file);

/* Lists the live processes of a group in `out`, as "gzip (pid 12), tee (pid 13)", as far as they
 * fit. */
void process_list_group(pid_t group, char *out, size_t capacity);

#endif
