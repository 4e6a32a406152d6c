/* queue.c: the queue of those who wait for the lock "job", as the nodes have it. */

#include "queue.h"

enum { ID_SIZE = 16 };

/* FNV-1a of the node's run id. Clients of every version must agree on it. */
static uint64_t rank_of(int node)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    const char *id = strstr(node_says(node, "INFO server"), "run_id:");
    ck_assert_ptr_nonnull(id);
    for (id += strlen("run_id:"); *id != '\r'; id++) {
        hash = (hash ^ (unsigned char)*id) * UINT64_C(0x100000001b3);
    }
    return hash;
}

int queue_node(void)
{
    int lowest = 0;
    for (int node = 1; node < cluster_size(cluster); node++) {
        lowest = rank_of(node) < rank_of(lowest) ? node : lowest;
    }
    return lowest;
}

bool has_subscriber(int node)
{
    return *node_says(node, "PUBSUB CHANNELS") != '\0';
}

int queue_length(void)
{
    return (int)(strlen(node_says(queue_node(), "GET job:redlock-queue")) / ID_SIZE);
}

static bool last_listens(int node, size_t length)
{
    const char *ids = node_says(node, "GET job:redlock-queue");
    return strlen(ids) == length * ID_SIZE &&
           strstr(node_says(node, "PUBSUB CHANNELS"), ids + (length - 1) * ID_SIZE) != NULL;
}

void queue_await(int length)
{
    const int node = queue_node();
    WAIT_UNTIL(last_listens(node, (size_t)length));
}

void queue_join(struct call *call, redlock_client *client)
{
    const int ahead = queue_length();
    call->client = client;
    call->name = "job";
    call_wait_for_lock(call);
    queue_await(ahead + 1);
}

void assert_served(struct call *call)
{
    ck_assert_ok(call_finish(call));
    ck_assert_ok(redlock_release(call->lock));
}
