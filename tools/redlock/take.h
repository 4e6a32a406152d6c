/* take.h: an acquire that a signal can end. */

#ifndef REDLOCK_TOOL_TAKE_H
#define REDLOCK_TOOL_TAKE_H

#include "arguments.h"
#include "redlock.h"
#include "signals.h"

/* Starts to catch signals, and takes the lock as the arguments ask, with `flags` besides. If that
 * leaves *lock NULL, then either *interruption is a signal, or the reason has been reported and the
 * result is the exit status. */
int take_lock(redlock_client *client, const struct arguments *arguments, unsigned flags,
              const struct signals *signals, redlock_lock **lock,
              struct caught_signal *interruption);

#endif
