/* step.h: how any thread drives the engine: take the client's mutex, step, and let go, which
 * carries out the effects. */

#ifndef REDLOCK_RUNTIME_STEP_H
#define REDLOCK_RUNTIME_STEP_H

#include <stdatomic.h>

#include "engine/engine.h"

/* What a request's `completion` points to. */
struct completion {
    /* Runs with the mutex, on whichever thread has made the step; it must not make one. It may be
     * NULL. */
    void (*complete)(redlock_client *client, struct completion *completion);
};

/* A thread that waits without the mutex. */
struct sleeper {
    struct sleeper *next;
    atomic_uint *word;
    unsigned bit;
    atomic_bool woken; /* set by the waker: the sleeping thread may return */
};

/* The thread cannot be cancelled in between. */
void redlock__client_lock(redlock_client *client);
void redlock__client_unlock(redlock_client *client);

/* The rest need the mutex. */

/* Reads the clock, steps, and runs the completions. */
void redlock__client_step(redlock_client *client, const struct event *event);

const struct engine *redlock__client_engine(const redlock_client *client);

/* While the client is corked, commands wait for those that are about to follow, so that each node's
 * thread is woken once for all; but never for more than a millisecond. Corks are counted. */
void redlock__client_cork(redlock_client *client);
void redlock__client_uncork(redlock_client *client);

/* Gives the sleeper its futex word and bit. */
void redlock__sleeper_init(redlock_client *client, struct sleeper *sleeper);

/* Wakes it once the mutex is let go, together with others. */
void redlock__sleeper_wake(redlock_client *client, struct sleeper *sleeper);

/* Wakes the descriptor once the mutex is let go, since its reader is about to want the mutex. It
 * must stay open until it has become readable. */
void redlock__client_wake_fd(redlock_client *client, int wake_fd);

#endif
