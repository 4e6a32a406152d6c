/* node.c: one node's thread, and the inbox through which other threads reach it. */

#include "node/node.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os.h"

struct inbox {
    struct entry_queue entries;
    uint64_t sequence;
    struct node_settings settings; /* new ones, if they have an endpoint */
    bool hurry;
    bool replace;
    bool eager;
    int64_t stop_ns;
};

struct node {
    pthread_t thread;
    int poller;
    pthread_mutex_t mutex; /* for the inbox; nothing is locked while it is held */
    struct inbox inbox;
    struct connection connection; /* the thread's own */
};

static struct inbox take_inbox(struct node *node)
{
    pthread_mutex_lock(&node->mutex);
    const struct inbox inbox = node->inbox;
    node->inbox = (struct inbox){.eager = inbox.eager, .stop_ns = inbox.stop_ns};
    pthread_mutex_unlock(&node->mutex);
    return inbox;
}

static bool should_end(const struct connection *connection, const struct inbox *inbox,
                       int64_t now_ns)
{
    const bool never_connected = connection->status.connections == 0;
    return inbox->stop_ns != NEVER &&
           (now_ns >= inbox->stop_ns || (never_connected && !inbox->eager) ||
            redlock__connection_is_drained(connection));
}

static void *run(void *argument)
{
    struct node *node = argument;
    struct connection *connection = &node->connection;
    const struct node_setup *setup = &connection->setup;
    unsigned flags = 0;
    int64_t stop_ns = NEVER;
    for (;;) {
        const int64_t now_ns = redlock__os_now();
        redlock__connection_receive(connection, flags, now_ns);
        struct inbox inbox = take_inbox(node);
        if (inbox.settings.endpoint != NULL) {
            redlock__connection_update(connection, &inbox.settings);
        }
        if (inbox.hurry) {
            redlock__connection_hurry(connection, inbox.replace, now_ns);
        }
        if (inbox.stop_ns != stop_ns) {
            stop_ns = inbox.stop_ns;
            redlock__connection_wind_down(connection);
        }
        redlock__connection_send(connection, &inbox.entries, redlock__os_now());
        if (inbox.sequence != 0 && setup->hooks->written != NULL) {
            setup->hooks->written(setup->owner, inbox.sequence);
        }
        if (should_end(connection, &inbox, now_ns)) {
            break;
        }
        flags = redlock__os_poller_wait(node->poller,
                                        min(redlock__connection_wake_ns(connection), stop_ns));
    }
    redlock__connection_destroy(connection);
    return NULL;
}

static void destroy(struct node *node)
{
    if (node->poller >= 0) {
        close(node->poller);
    }
    redlock__endpoint_free(node->inbox.settings.endpoint);
    pthread_mutex_destroy(&node->mutex);
    free(node);
}

int redlock__node_start(const struct node_setup *setup, struct node **out)
{
    struct node *node = calloc(1, sizeof *node);
    if (node == NULL) {
        redlock__endpoint_free(setup->settings.endpoint);
        return ENOMEM;
    }
    pthread_mutex_init(&node->mutex, NULL);
    node->inbox.stop_ns = NEVER;
    node->poller = redlock__os_poller_new();
    redlock__connection_init(&node->connection, setup, node->poller);
    const int error =
        node->poller >= 0 && redlock__os_poller_add(node->poller, setup->wake_fd, POLL_WAKE_FD)
            ? redlock__os_thread_start(&node->thread, run, node)
            : errno;
    if (error != 0) {
        redlock__endpoint_free(setup->settings.endpoint);
        destroy(node);
        return error;
    }
    *out = node;
    return 0;
}

bool redlock__node_submit(struct node *node, struct entry_queue *entries, uint64_t sequence)
{
    pthread_mutex_lock(&node->mutex);
    const bool was_empty = node->inbox.entries.first == NULL;
    queue_splice(&node->inbox.entries, entries);
    node->inbox.sequence = sequence;
    pthread_mutex_unlock(&node->mutex);
    return was_empty;
}

void redlock__node_hurry(struct node *node, bool replace)
{
    pthread_mutex_lock(&node->mutex);
    node->inbox.hurry = true;
    node->inbox.replace = node->inbox.replace || replace;
    pthread_mutex_unlock(&node->mutex);
}

void redlock__node_update(struct node *node, const struct node_settings *settings)
{
    pthread_mutex_lock(&node->mutex);
    struct endpoint *unused = node->inbox.settings.endpoint;
    node->inbox.settings = *settings;
    node->inbox.hurry = true;
    pthread_mutex_unlock(&node->mutex);
    redlock__endpoint_free(unused);
}

void redlock__node_stop(struct node *node, int64_t deadline_ns, bool eager)
{
    pthread_mutex_lock(&node->mutex);
    node->inbox.stop_ns = deadline_ns;
    node->inbox.eager = eager;
    pthread_mutex_unlock(&node->mutex);
}

void redlock__node_free(struct node *node)
{
    if (node != NULL) {
        pthread_join(node->thread, NULL);
        destroy(node);
    }
}
