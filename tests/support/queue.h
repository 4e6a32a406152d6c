/* queue.h: the queue of those who wait for the lock "job", as the nodes have it. */

#ifndef REDLOCK_TESTS_QUEUE_H
#define REDLOCK_TESTS_QUEUE_H

#include "support/testbed.h"

/* With this, a waiter that gets the lock did not get it by retrying on a timer. */
#define NO_RETRIES "retry_delay=1h"

/* Returns the node that has the whole queue, once a waiter listens there. */
int queue_node(void);

int queue_length(void);

/* Has `client` wait for ever on another thread, and returns once it is the last in the queue. */
void queue_join(struct call *call, redlock_client *client);

/* The call gets the lock, which is then released. */
void assert_served(struct call *call);

#endif
