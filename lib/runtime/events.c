/* events.c: what the library's own threads tell the engine. */

#include "runtime/events.h"

#include <errno.h>
#include <unistd.h>

#include "base/os.h"
#include "redis/decode.h"
#include "redis/encode.h"
#include "runtime/step.h"

/* ---- A node's thread ---- */

static void tell(const struct node_owner *owner, struct event event)
{
    event.node = owner->index;
    event.connection = owner->kind;
    redlock__client_lock(owner->client);
    redlock__client_step(owner->client, &event);
    redlock__client_unlock(owner->client);
}

static void changed(struct node_owner *owner, const struct node_status *status)
{
    tell(owner, (struct event){.type = EVENT_CHANGED, .status = status});
}

/* Decoding comes first, since it needs no mutex. */
static void answered(struct node_owner *owner, const struct delivery *deliveries, size_t count)
{
    struct node_reply replies[DELIVERIES_MAX];
    union result_storage storage[DELIVERIES_MAX];
    for (size_t i = 0; i < count; i++) {
        replies[i].outcome = deliveries[i].outcome;
        replies[i].result = redlock__decode(&deliveries[i], &storage[i]);
    }
    tell(owner, (struct event){.type = EVENT_REPLIES, .replies = {replies, count}});
}

static bool admits(struct node_owner *owner, const struct info *info, struct fault *fault)
{
    fault->state = REDLOCK_NODE_READY;
    tell(owner, (struct event){.type = EVENT_HANDSHAKE, .handshake = {info, fault}});
    return fault->state == REDLOCK_NODE_READY;
}

static void written(struct node_owner *owner, uint64_t sequence)
{
    atomic_store(&owner->written, sequence);
    if (atomic_load(&owner->client->awaits_writes)) {
        tell(owner, (struct event){.type = EVENT_TIME});
    }
}

static void published(struct node_owner *owner, const char *channel, size_t size)
{
    tell(owner, (struct event){.type = EVENT_PUBLISHED, .channel = {channel, size}});
}

const struct node_hooks redlock__node_hooks[CONNECTION_KINDS] = {
    [COMMAND_CONNECTION] = {redlock__encode, changed, answered, .admits = admits,
                            .written = written},
    [PUBSUB_CONNECTION] = {redlock__encode, changed, answered, .published = published},
};

/* ---- The timer thread ---- */

static void *keep_time(void *argument)
{
    redlock_client *client = argument;
    for (bool running = true; running;) {
        redlock__os_alarm_wait(client->alarm);
        redlock__client_lock(client);
        running = client->has_timer_thread;
        client->alarm_ns = NEVER;
        redlock__client_step(client, &(struct event){.type = EVENT_TIME});
        redlock__client_unlock(client);
    }
    return NULL;
}

int redlock__timer_thread_start(redlock_client *client)
{
    client->alarm = redlock__os_alarm_new();
    if (client->alarm < 0) {
        return errno;
    }
    const int error = redlock__os_thread_start(&client->timer_thread, keep_time, client);
    if (error != 0) {
        close(client->alarm);
    }
    client->has_timer_thread = error == 0;
    return error;
}

void redlock__timer_thread_stop(redlock_client *client)
{
    redlock__client_lock(client);
    const bool was_running = client->has_timer_thread;
    client->has_timer_thread = false;
    if (was_running) {
        redlock__os_alarm_set(client->alarm, 0);
    }
    redlock__client_unlock(client);
    if (was_running) {
        pthread_join(client->timer_thread, NULL);
        close(client->alarm);
    }
}
