/* program.h: finding out that a user's program cannot be judged, and saying why. */

#ifndef CHAOS_PROGRAM_H
#define CHAOS_PROGRAM_H

#include "chaos/run/run.h"

/* Ends the run early. Only the first reason is kept. */
void program_give_up(struct shared *shared, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Waits until the workers have written a line, or gives up on the program and returns false. */
bool program_await_first_line(const struct run *run);

/* Prints that reason, and the end of the program's output, on standard error. */
void program_explain(const struct shared *shared);

#endif
