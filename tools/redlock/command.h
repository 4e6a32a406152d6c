/* command.h: the program that `run` was given: its environment, its exec, and why that failed. */

#ifndef REDLOCK_TOOL_COMMAND_H
#define REDLOCK_TOOL_COMMAND_H

#include "ancestors.h"
#include "arguments.h"

/* The shell for -c and --check. */
const char *command_shell(void);

/* Sets REDLOCK_NAME and unsets REDLOCK_FENCE and REDLOCK_SLOT, so that those of an enclosing `run`
 * do not pass for this lock's. Call this before there are other threads. Sets errno on failure. */
bool command_prepare_environment(const struct arguments *arguments);

/* Replaces this process with the command, or returns an errno. `holder` is the `run` that has its
 * lock. */
int command_exec(const struct arguments *arguments, const struct ancestor *holder);

/* For such an errno: the exit status that a shell would give, and the message. */
int command_failure_status(int error);
void command_explain_failure(const struct arguments *arguments, int error);

#endif
