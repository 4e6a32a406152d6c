/* loop.h: an event loop for a test, and callbacks that record how they were called. */

#ifndef TESTS_ASYNC_LOOP_H
#define TESTS_ASYNC_LOOP_H

#include "support/testbed.h"

/* The test's client and its dispatcher. A test that ends either sets it to NULL. */
extern redlock_client *loop_client;
extern redlock_dispatcher *loop;

/* Makes a suite whose tests leave both for it to end. */
Suite *loop_suite(const char *name);
void loop_start(redlock_client *client);
void loop_free(void);

/* The context of `record`. It starts zeroed. */
struct result {
    int calls;
    redlock_status status;
    redlock_lock *lock;
    const char *error;
    void (*then)(struct result *result); /* optional: runs inside the callback */
};

/* Fails the test if it is called twice. */
redlock_done_fn record;

/* Submits an acquire of one name, for LONG_MS unless the options say otherwise. */
redlock_status submit(const char *name, redlock_options options, struct result *result);

/* Dispatches until the callback has run, and returns its status. */
redlock_status await(const struct result *result);

/* Says whether a callback is due, or becomes so within wait_ms. It runs none. */
bool is_due(int wait_ms);

#endif
