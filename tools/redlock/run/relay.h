/* relay.h: signals, stops and the terminal passed between our process group and the command's, so
 * that the two act as one job. Job control signals must be caught while it is in use. */

#ifndef REDLOCK_TOOL_RELAY_H
#define REDLOCK_TOOL_RELAY_H

#include <termios.h>

#include "../cli/platform.h"

struct relay {
    pid_t group;            /* the command's */
    bool command_has_ended; /* so that number may be another's, and is not signalled */
    int terminal;           /* -1 without one */
    bool lent;              /* the command's group has the terminal from us */
    bool has_modes;
    struct termios modes;                 /* from before the terminal was first lent */
    bool stop_passed_on;                  /* when the command stops, so do we */
    struct caught_signal last_end_signal; /* the last HUP, INT, QUIT or TERM that was passed on */
    bool got_int_or_term;                 /* an INT or TERM was among those */
    int key_signal; /* INT or QUIT, if the command had the terminal and died of it */
};

/* In the command's process: makes sure that it stops if it needs a terminal that we could lend. */
void relay_prepare_command(pid_t run_group);

/* Lends the terminal, if the command is to start with it. */
void relay_begin(struct relay *relay, pid_t group);

/* Deals with a signal that came to us. */
void relay_signal(struct relay *relay, struct caught_signal caught);

/* Deals with a stop of the command, perhaps by stopping too. Returns false if the command waits for
 * a terminal that it can never have. */
bool relay_stop(struct relay *relay, int signal);

/* Takes the terminal back, as a shell does when a command exits. Returns whether it did. */
bool relay_take_back(struct relay *relay);

/* Takes the terminal back and closes it. `fatal_signal` is what the command died of, or 0. */
void relay_end(struct relay *relay, int fatal_signal);

#endif
