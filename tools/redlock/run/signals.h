/* signals.h: signals read from a descriptor, so that none ends us with a lock half taken. */

#ifndef REDLOCK_TOOL_SIGNALS_H
#define REDLOCK_TOOL_SIGNALS_H

#include "../cli/platform.h"

struct signals {
    int fd;
    sigset_t ending;
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
};

/* Makes the descriptor, which lasts as long as the process. Nothing is caught yet. */
bool signals_prepare(struct signals *signals);

/* From now on, catches the signals that would end us, and perhaps job control and the fate of
 * children. One that was ignored, as under nohup, stays so. Nothing that follows may wait for long
 * without watching the descriptor. */
void signals_catch(const struct signals *signals, bool with_job_control);

/* Before an exec: puts back what this process inherited. */
void signals_restore(const struct signals *signals);

/* Lets a signal have its default effect on this process, and perhaps on its whole group. Returns
 * if that effect is a stop that has ended, or nothing. */
void signals_raise(int signal, bool whole_group);

/* Drops a caught signal. Returns whether it was pending. */
bool signals_discard(int signal);

/* Waits until standard output has room, or for a signal. */
struct caught_signal signals_await_output(const struct signals *signals);

/* Returns the exit status for being ended by a signal. A key's signal is fatal instead: a shell
 * gives up its script only if the command dies of it. */
int signals_exit_status(struct caught_signal caught);

#endif
