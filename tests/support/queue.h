/* queue.h: the queue of those who wait for the lock "job", as the nodes have it. */

#ifndef REDLOCK_TESTS_QUEUE_H
#define REDLOCK_TESTS_QUEUE_H

#include "support/testbed.h"

/* With this, a waiter that gets the lock did not get it by retrying on a timer. */
#define NO_RETRIES "retry_delay=1h"

/* Returns the node that has the whole queue while all nodes are near. A new client whose first
 * round trip to it was slow waits on another until it has measured again. */
int queue_node(void);

bool has_subscriber(int node);

int queue_length(void);

/* Returns once the queue is that long, and the last in it listens on the queue's node. */
void queue_await(int length);

/* Has `client` wait for ever on another thread, and returns once it is the last in the queue. */
void queue_join(struct call *call, redlock_client *client);

/* The call gets the lock, which is then released. */
void assert_served(struct call *call);

#endif
