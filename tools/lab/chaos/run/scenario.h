/* scenario.h: the one sequence of faults that a schedule seldom finds.
 *
 * One worker holds the lock on a bare majority, just enough of those nodes lose the key to free a
 * majority, and a second worker asks for the lock. */

#ifndef CHAOS_SCENARIO_H
#define CHAOS_SCENARIO_H

#include "run.h"

/* Tells each step on standard output, and returns with no fault in force. */
void scenario_run(struct run *run);

#endif
