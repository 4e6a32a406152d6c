/* reentry.h: `run --reentrant`: running the command under a lock that an ancestor holds. */

#ifndef REDLOCK_TOOL_REENTRY_H
#define REDLOCK_TOOL_REENTRY_H

#include "acquisition.h"
#include "ancestors.h"

/* Looks for an ancestor that holds the lock, and whose deadline therefore binds this
 * process. Sets *holder, whose pid is 0 if there is none, and reduces the acquisition's wait by
 * the time spent. Returns 0, or says why the command cannot run and returns the exit status. */
int reentry_enter(struct acquisition *acquisition, struct ancestor *holder);

#endif
