/* many.h: many acquires at once, by many clients or of many names. */

#ifndef REDLOCK_TESTS_MANY_H
#define REDLOCK_TESTS_MANY_H

#include "support/testbed.h"

enum { CONTENDERS_MAX = 10 };

/* Has each client make one attempt on "job" at the same moment. Exactly one must win, and the
 * others must be told that it is busy. Returns the winner's lock. */
redlock_lock *contend(redlock_client *const *clients, int count, redlock_options options);

/* Acquires that run without blocking. Their locks are ended with the batch. */
struct batch {
    redlock_dispatcher *dispatcher;
    redlock_lock **locks;
    int submitted;
    int granted;
    int finished;
};

/* Submits an acquire of each name from `prefix`0 to `prefix``count - 1`. */
void batch_start(struct batch *batch, redlock_client *client, const char *prefix, int count,
                 redlock_options options);

/* The same, for locks on `width` names each. */
void batch_start_wide(struct batch *batch, redlock_client *client, const char *prefix, int count,
                      size_t width, redlock_options options);

/* Waits until each acquire has ended, and fails the test unless all were granted. */
void batch_await(struct batch *batch);

/* Cancels what is unfinished, and releases the locks. */
void batch_end(struct batch *batch);

#endif
