/* keeper.h: a process that no descendant can get away from, and that kills them when it is left.
 *
 * It is the subreaper, so a process whose parent ends stays its descendant, also after `run` is
 * killed. It sends each stop and the end of its first child, the leader, through a socket, and
 * reaps the leader once it gets a byte back. When the other end is closed or shut down, it kills
 * every descendant, again until none is left. It exits when it has no child. */

#ifndef REDLOCK_TOOL_KEEPER_H
#define REDLOCK_TOOL_KEEPER_H

#include "process.h"

/* A leftover that outlasts KILL by this long is stuck in the kernel, or belongs to another
 * user. The command itself is waited for without limit. */
enum { KILL_WAIT_MS = 5000 };

/* Turns a new fork of `run`, which may have had threads, into a keeper. Returns the keeper, and
 * only in the leader. Each of the two has a process group of its own. With `takes_group_along`, the
 * leader's group gets KILL if the keeper does. */
struct process keeper_become(int run_socket, bool takes_group_along);

/* Takes the keeper's next word of a stop or the end of the leader, if there is one. */
bool keeper_take_change(int keeper_socket, int *wait_status);

#endif
