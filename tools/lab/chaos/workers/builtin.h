/* builtin.h: the lab's own worker, which uses libredlock and records all that it is told. */

#ifndef CHAOS_BUILTIN_H
#define CHAOS_BUILTIN_H

#include "chaos/run/run.h"

enum { SCENARIO_RETRY_MS = 50 };

/* Tries the plan's settings on the nodes. If they are invalid, says why on standard error. */
bool builtin_accepts_settings(const struct run *run);

/* Starts a process that works until shared->stopping. Under a schedule it takes turns in every way
 * that the API offers. In a scenario it takes the lock once, and writes as it begins and ends. */
pid_t builtin_start(const struct run *run, int index);

#endif
