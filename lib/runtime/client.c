/* client.c: a client's life: making it, changing its nodes, and ending it. */

#include "runtime/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os.h"
#include "base/text.h"
#include "runtime/connections.h"
#include "runtime/events.h"
#include "runtime/step.h"

/* A forked child cannot use the client, so it never repeats these bytes. */
static bool read_entropy(struct entropy *entropy, unsigned char *bytes, size_t size)
{
    redlock_client *client = CONTAINER_OF(entropy, redlock_client, entropy);
    if (client->entropy_left < size) {
        if (!redlock__os_random(client->entropy_pool, sizeof client->entropy_pool)) {
            return false;
        }
        client->entropy_left = sizeof client->entropy_pool;
    }
    client->entropy_left -= size;
    memcpy(bytes, client->entropy_pool + client->entropy_left, size);
    return true;
}

static redlock_status fail_with_errno(const char *doing, int error)
{
    char reason[128];
    return FAIL(REDLOCK_SYSTEM, "cannot %s: %s", doing,
                redlock__text_errno(reason, sizeof reason, error));
}

/* Returns 0 or an errno. */
static int start_threads(redlock_client *client, struct endpoint *const endpoints[NODES_MAX])
{
    for (unsigned kind = 0; kind < CONNECTION_KINDS; kind++) {
        client->connections.wake_fds[kind] = redlock__os_wake_fd_new();
        if (client->connections.wake_fds[kind] < 0) {
            return errno;
        }
    }
    redlock__client_lock(client);
    int error = redlock__timer_thread_start(client);
    if (error == 0) {
        error = redlock__connections_take_plan(client, &client->plan, endpoints);
    }
    redlock__client_unlock(client);
    return error;
}

redlock_status redlock__client_new(redlock_config *config,
                                   struct endpoint *const endpoints[NODES_MAX],
                                   redlock_client **out)
{
    redlock_client *client = redlock__os_count_forks() ? calloc(1, sizeof *client) : NULL;
    if (client == NULL) {
        redlock_config_free(config);
        return FAIL_NO_MEMORY();
    }
    client->opened_with = config;
    client->forks = redlock__os_forks();
    atomic_init(&client->references, 1);
    pthread_rwlock_init(&client->log_lock, NULL);
    pthread_mutex_init(&client->reconfigure_mutex, NULL);
    redlock__os_mutex_init(&client->mutex);
    client->plan.config = config;
    for (unsigned i = 0; i < NODES_MAX; i++) {
        client->plan.indexes[i] = (unsigned char)i;
    }
    client->connections.hooks = redlock__node_hooks;
    client->connections.wake_fds[COMMAND_CONNECTION] = -1;
    client->connections.wake_fds[PUBSUB_CONNECTION] = -1;
    client->woken_fd = -1;
    client->uncork_ns = NEVER;
    client->alarm_ns = NEVER;
    client->entropy.read = read_entropy;
    client->now_ns = redlock__os_now();
    const int64_t wall_ns = redlock__os_wall_clock();

    uint64_t *random = &client->connections.random;
    const bool is_seeded = read_entropy(&client->entropy, (unsigned char *)random, sizeof *random);
    const int error = is_seeded ? ENOMEM : errno;
    if (is_seeded) {
        client->engine = redlock__engine_new(&client->plan, &client->entropy, next_random(random),
                                             client->now_ns, wall_ns - redlock__os_now());
    }
    if (client->engine == NULL) {
        redlock__client_unreference(client);
        return fail_with_errno("start the client", error);
    }
    *out = client;
    const int start_error = start_threads(client, endpoints);
    return start_error == 0 ? REDLOCK_OK : fail_with_errno("start the client", start_error);
}

static void join_retired(redlock_client *client)
{
    redlock__client_lock(client);
    const nodeset stopping = client->connections.stopping;
    redlock__client_unlock(client);
    redlock__connections_join(client, stopping);
}

void redlock__client_stop(redlock_client *client)
{
    pthread_mutex_lock(&client->reconfigure_mutex);
    join_retired(client);
    pthread_mutex_unlock(&client->reconfigure_mutex);
    redlock__timer_thread_stop(client);
    pthread_rwlock_wrlock(&client->log_lock);
    pthread_rwlock_unlock(&client->log_lock);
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
    /* Not before now: a thread may wake them after it has let go of the mutex. */
    for (unsigned kind = 0; kind < CONNECTION_KINDS; kind++) {
        if (client->connections.wake_fds[kind] >= 0) {
            close(client->connections.wake_fds[kind]);
        }
    }
    redlock__engine_free(client->engine);
    redlock_config_free(client->opened_with);
    redlock_config_free(client->reconfigured_with);
    pthread_rwlock_destroy(&client->log_lock);
    pthread_mutex_destroy(&client->reconfigure_mutex);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

bool redlock__client_is_ours(const redlock_client *client)
{
    return client->forks == redlock__os_forks();
}

const redlock_config *redlock__client_config(const redlock_client *client)
{
    return client->opened_with;
}

/* ---- Reconfiguring ---- */

const struct node_plan *redlock__client_begin_change(redlock_client *client)
{
    pthread_mutex_lock(&client->reconfigure_mutex);
    return &client->plan;
}

void redlock__client_end_change(redlock_client *client)
{
    pthread_mutex_unlock(&client->reconfigure_mutex);
}

redlock_status redlock__client_prepare_change(redlock_client *client, struct node_plan *plan)
{
    /* The lowest index that the present list does not use. A node that was removed from there is
     * retired by the time that the engine agrees. */
    const unsigned spare = (unsigned)__builtin_ctz(~plan_nodes(&client->plan));
    for (size_t i = 0; i < plan->config->nodes.count; i++) {
        plan->indexes[i] = plan->indexes[i] == NEW_NODE ? (unsigned char)spare : plan->indexes[i];
    }
    redlock__client_lock(client);
    const redlock_status status = redlock__engine_can_take(client->engine, plan);
    redlock__client_unlock(client);
    if (status == REDLOCK_OK) {
        join_retired(client);
    }
    return status;
}

redlock_status redlock__client_change(redlock_client *client, const struct node_plan *plan,
                                      redlock_config *config,
                                      struct endpoint *const endpoints[NODES_MAX])
{
    redlock__client_lock(client);
    const redlock_status status = redlock__engine_can_take(client->engine, plan);
    const int error =
        status == REDLOCK_OK ? redlock__connections_take_plan(client, plan, endpoints) : 0;
    if (status == REDLOCK_OK && error == 0) {
        redlock__client_step(client, &(struct event){.type = EVENT_RECONFIGURE, .plan = plan});
    }
    redlock__client_unlock(client);
    if (status != REDLOCK_OK || error != 0) {
        return error != 0 ? fail_with_errno("take the new settings", error) : status;
    }
    redlock__os_wake(client->connections.wake_fds[COMMAND_CONNECTION]);
    redlock__os_wake(client->connections.wake_fds[PUBSUB_CONNECTION]);
    redlock_config_free(client->reconfigured_with);
    client->reconfigured_with = config;
    client->plan = *plan;
    return REDLOCK_OK;
}
