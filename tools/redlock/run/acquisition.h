/* acquisition.h: an acquire that a signal can end, and that says whom it waits for. */

#ifndef REDLOCK_TOOL_ACQUISITION_H
#define REDLOCK_TOOL_ACQUISITION_H

#include "../cli/arguments.h"
#include "../inspect/view.h"
#include "redlock.h"
#include "reload.h"
#include "signals.h"

struct acquisition {
    const struct arguments *arguments;
    redlock_client *client;
    int64_t wait_ms;                   /* what is left of --wait */
    redlock_lock *lock;                /* the caller ends it */
    char value[VALUE_MAX + 1];         /* the lock's, once it is granted */
    struct caught_signal interruption; /* the signal that ended the wait, if one did */
    int parent_fd; /* a pipe whose closing ends the wait, as for a busy lock; or -1 */
    struct reload reload;

    /* Private. Two threads run beside the acquire, until the write end of `done` is closed. */
    int done[2];
    int signal_fd;
    redlock_canceller *canceller;
    pthread_t notice_thread;
    bool has_notice_thread;
};

/* Opens the client. Returns 0, or says what is wrong and returns the exit status. Either way, the
 * caller must call acquisition_close. */
int acquisition_open(struct acquisition *acquisition, const struct arguments *arguments);

/* Starts to catch signals, and takes the lock as the arguments ask, with `flags` besides. If that
 * leaves `lock` NULL, then either `interruption` is a signal, or the reason has been reported and
 * the result is the exit status. */
int acquisition_take(struct acquisition *acquisition, unsigned flags,
                     const struct signals *signals);

/* Ends the cooldown that the grant started, if it did. It may follow the release. */
void acquisition_withdraw(const struct acquisition *acquisition);

void acquisition_close(struct acquisition *acquisition);

/* When work under a renewing lock must be told to stop, and be over, unless a renewal comes. */
struct deadline {
    int64_t term_ns;
    int64_t kill_ns;
    int64_t followed_ns; /* when it was last seen to */
    int64_t paused_ns;   /* how late that was, if this process had been paused */
};

/* Moves a deadline, which starts zeroed, with the lock's validity: later after a renewal, and
 * earlier while a majority of the nodes is being reclaimed. Returns false if the lock is lost. */
bool acquisition_follow(const struct arguments *arguments, const redlock_lock *lock,
                        struct deadline *deadline);

/* Why the work has had to be stopped, with a line for each node at fault; or "" if the lock is
 * lost, which the log explains. */
struct escaped acquisition_danger(redlock_lock *lock, const struct deadline *deadline);

/* When to call acquisition_follow again, given that the work must be told to stop at `due_ns`. */
int64_t acquisition_next_poll_ns(const struct arguments *arguments, int64_t due_ns);

#endif
