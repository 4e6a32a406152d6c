/* queue.c: the queue of those who wait for the lock "job", as the nodes have it. */

#include "queue.h"

enum { ID_SIZE = 16 };

static int node_with_a_subscriber(void)
{
    for (int node = 0; node < cluster_size(cluster); node++) {
        if (*node_says(node, "PUBSUB CHANNELS") != '\0') {
            return node;
        }
    }
    return -1;
}

int queue_node(void)
{
    int node = -1;
    WAIT_UNTIL((node = node_with_a_subscriber()) >= 0);
    return node;
}

/* The other nodes know only of the head. */
int queue_length(void)
{
    size_t longest = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        const size_t size = strlen(node_says(node, "GET job:redlock-queue"));
        longest = size > longest ? size : longest;
    }
    return (int)(longest / ID_SIZE);
}

void queue_join(struct call *call, redlock_client *client)
{
    const int ahead = queue_length();
    call->client = client;
    call->name = "job";
    call_wait_for_lock(call);
    WAIT_UNTIL(queue_length() == ahead + 1);
}

void assert_served(struct call *call)
{
    ck_assert_ok(call_finish(call));
    ck_assert_ok(redlock_release(call->lock));
}
