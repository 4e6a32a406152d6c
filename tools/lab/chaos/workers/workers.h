/* workers.h: starting, pausing and ending the workers of a run, built-in or a user's program. */

#ifndef CHAOS_WORKERS_H
#define CHAOS_WORKERS_H

#include "chaos/run/run.h"

void workers_start(struct run *run, int index);

/* A pause takes in every process that the worker started. */
void workers_pause(struct run *run, int index);
void workers_resume(struct run *run, int index);

/* As the crash of its host would: every process that the worker started dies with it. */
void workers_kill(struct run *run, int index);

/* Reaps the workers that have ended, and records those that failed. */
void workers_reap(struct run *run);

/* Kills a user's program. Asks the built-in workers to stop, and records any that crash or hang. */
void workers_stop(struct run *run);

#endif
