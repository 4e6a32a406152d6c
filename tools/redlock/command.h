/* command.h: the program that `run` was given: its environment, its exec, and why that failed. */

#ifndef REDLOCK_TOOL_COMMAND_H
#define REDLOCK_TOOL_COMMAND_H

#include "arguments.h"

/* The shell for -c and --check. */
const char *command_shell(void);

/* Sets REDLOCK_NAME and unsets REDLOCK_FENCE, so that the token of an enclosing `run` does not pass
 * for this lock's. Call this before there are other threads. Sets errno on failure. */
bool command_prepare_environment(const struct arguments *arguments);

/* Replaces this process with the command, or returns an errno. `fence` is 0 for none. */
int command_exec(const struct arguments *arguments, uint64_t fence);

/* For such an errno: the exit status that a shell would give, and the message. */
int command_failure_status(int error);
void command_explain_failure(const struct arguments *arguments, int error);

#endif
