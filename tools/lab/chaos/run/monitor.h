/* monitor.h: a process that watches a run while the lab is busy with faults.
 *
 * It records when the machine stands still. For a user's program it also records each line of the
 * events file as it comes, and takes what the program prints. */

#ifndef CHAOS_MONITOR_H
#define CHAOS_MONITOR_H

#include "run.h"

/* Call this before any worker starts. */
void monitor_start(struct run *run);

/* Call this once the workers are gone. It returns when all that they wrote has been recorded. */
void monitor_stop(struct run *run);

#endif
