/* launcher.h: the parent of one copy of a user's program, which starts it again whenever it ends.
 *
 * It stands for a host. Every process that the program starts stays its descendant, even a daemon,
 * so it can pause or kill them all. It does the latter when the lab ends, however that ends. */

#ifndef CHAOS_LAUNCHER_H
#define CHAOS_LAUNCHER_H

#include "chaos/run/run.h"

/* The signals that steer it. The first two must alternate, and it confirms each in shared->paused.
 * After LAUNCHER_KILL it exits, once its descendants are gone. */
enum { LAUNCHER_PAUSE = SIGUSR1, LAUNCHER_RESUME = SIGUSR2, LAUNCHER_KILL = SIGTERM };

pid_t launcher_start(const struct run *run, int index);

#endif
