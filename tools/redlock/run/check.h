/* check.h: `run --check`: a shell command that is run now and then, to tell a hung command. */

#ifndef REDLOCK_TOOL_CHECK_H
#define REDLOCK_TOOL_CHECK_H

#include "../cli/arguments.h"
#include "signals.h"

struct check {
    const struct arguments *arguments;
    const struct signals *signals;
    int keeper_socket; /* of the check that is running, readable when that has ended; else -1 */
    pid_t keeper_pid;  /* of the latest check, or 0 */
    int64_t due_ns;    /* when the next starts, and this one times out; NEVER without --check */
    int failures;      /* in a row */
};

/* The first check is due one interval from now. */
void check_begin(struct check *check, const struct arguments *arguments,
                 const struct signals *signals);

/* Takes a result, times a check out and starts the next, as each is due. Returns when to call it
 * again. */
int64_t check_advance(struct check *check);

/* Whether so many in a row have failed that the command must end. */
bool check_has_failed(const struct check *check);

/* Kills all the processes of the check that is running, if any, and starts no more. */
void check_end(struct check *check);

/* Waits until they are gone, unless KILL does not end them. */
void check_await_end(const struct check *check);

#endif
