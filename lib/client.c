/* client.c: the client's mutex, what is put off while it is held, and the client's lifetime. */

#include "client.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os.h"
#include "call.h"

/* The longest that a command waits for callers that are slow to run. */
#define RING_HELD_NS MILLISECOND

struct log_entry {
    struct log_entry *next;
    redlock_log_level level;
    char message[];
};

void redlock__client_log(redlock_client *client, redlock_log_level level, const char *format, ...)
{
    if (client->config->log == NULL) {
        return;
    }
    char message[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const size_t size = strlen(message) + 1;
    struct log_entry *entry = malloc(sizeof *entry + size);
    if (entry != NULL) {
        entry->next = client->deferred.log;
        entry->level = level;
        memcpy(entry->message, message, size);
        client->deferred.log = entry;
    }
}

static void write_log(const redlock_config *config, struct log_entry *newest)
{
    struct log_entry *oldest = NULL;
    while (newest != NULL) {
        struct log_entry *entry = newest;
        newest = entry->next;
        entry->next = oldest;
        oldest = entry;
    }
    while (oldest != NULL) {
        struct log_entry *entry = oldest;
        oldest = entry->next;
        config->log(config->log_context, entry->level, entry->message);
        free(entry);
    }
}

void redlock__client_lock(redlock_client *client)
{
    pthread_mutex_lock(&client->mutex);
}

static void ring_late(redlock_client *client, struct timer *timer, int64_t now_ns)
{
    (void)timer;
    (void)now_ns;
    if (client->ring_held) {
        client->ring_held = false;
        redlock__os_bell_ring(client->voter_bell);
    }
}

/* Callers that have just been woken are likely to send again at once. So the last of them rings
 * for all, and each node gets one write instead of many. */
static bool should_ring_voters(redlock_client *client)
{
    const bool wanted = client->ring_held || client->deferred.ring_voters;
    client->ring_held = wanted && client->rousing > 0;
    if (client->ring_held && redlock__timer_due(client, &client->ring_timer) == NEVER) {
        redlock__timer_set(client, &client->ring_timer, redlock__os_now() + RING_HELD_NS,
                           ring_late);
    }
    return wanted && !client->ring_held;
}

void redlock__client_unlock(redlock_client *client)
{
    const bool ring_voters = should_ring_voters(client);
    const struct deferred deferred = client->deferred;
    client->deferred = (struct deferred){0};
    pthread_mutex_unlock(&client->mutex);

    if (ring_voters) {
        redlock__os_bell_ring(client->voter_bell);
    }
    if (deferred.ring_listeners) {
        redlock__os_bell_ring(client->listener_bell);
    }
    redlock__call_post(client, deferred.woken);
    write_log(client->config, deferred.log);
}

bool redlock__client_is_ours(const redlock_client *client)
{
    return client->pid == getpid();
}

void redlock__client_reference(redlock_client *client)
{
    atomic_fetch_add(&client->references, 1);
}

void redlock__client_unreference(redlock_client *client)
{
    if (atomic_fetch_sub(&client->references, 1) > 1) {
        return;
    }
    /* Not before now: a thread may ring them after it has let go of the mutex. */
    if (client->voter_bell >= 0) {
        close(client->voter_bell);
    }
    if (client->listener_bell >= 0) {
        close(client->listener_bell);
    }
    NODES_EACH (node, client->rules.all) {
        redlock__endpoint_free(client->endpoints[node]);
    }
    redlock_config_free(client->config);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

uint64_t redlock_count(redlock_client *client, redlock_counter counter)
{
    if (client == NULL || !redlock__client_is_ours(client)) {
        return 0;
    }
    redlock__client_lock(client);
    uint64_t count = (size_t)counter < COUNTERS ? client->counters[counter] : 0;
    if (counter == REDLOCK_COUNT_CONNECTED_NOW) {
        count = nodeset_count(redlock__members_in(client, NODE_UP));
    }
    redlock__client_unlock(client);
    return count;
}

const char *redlock_version(void)
{
    return PACKAGE_VERSION;
}
