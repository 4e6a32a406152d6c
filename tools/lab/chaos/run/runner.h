/* runner.h: starts the workers and does the faults of a seeded schedule, each at its time. */

#ifndef CHAOS_RUNNER_H
#define CHAOS_RUNNER_H

#include "run.h"

/* Shows its progress on standard output, and returns with no fault in force. */
void runner_follow_schedule(struct run *run);

#endif
