/* connections.c: starts the nodes' threads, and carries out the effects that are meant for them. */

#include "runtime/connections.h"

#include <errno.h>

static int start(redlock_client *client, unsigned index, enum connection_kind kind,
                 const struct node_settings *settings)
{
    struct connections *connections = &client->connections;
    struct node_owner *owner = &connections->owners[index][kind];
    struct node_setup setup = {.hooks = &connections->hooks[kind],
                               .owner = owner,
                               .settings = *settings,
                               .seed = next_random(&connections->random),
                               .wake_fd = connections->wake_fds[kind]};
    setup.settings.endpoint = redlock__endpoint_copy(settings->endpoint);
    if (setup.settings.endpoint == NULL) {
        return ENOMEM;
    }
    *owner = (struct node_owner){.client = client, .index = index, .kind = kind};
    return redlock__node_start(&setup, &owner->node);
}

/* ---- A new plan ---- */

/* An endpoint for the client to keep, and one for each thread that runs. */
struct copies {
    struct endpoint *kept;
    struct endpoint *running[CONNECTION_KINDS];
};

static bool make_copies(const struct node_owner owners[CONNECTION_KINDS],
                        const struct endpoint *endpoint, struct copies *copies)
{
    copies->kept = redlock__endpoint_copy(endpoint);
    bool made = copies->kept != NULL;
    for (unsigned kind = 0; kind < CONNECTION_KINDS && made; kind++) {
        if (owners[kind].node != NULL) {
            copies->running[kind] = redlock__endpoint_copy(endpoint);
            made = copies->running[kind] != NULL;
        }
    }
    return made;
}

static void hand_out(struct connections *connections, unsigned index, struct node_settings settings,
                     const struct copies *copies)
{
    redlock__endpoint_free(connections->settings[index].endpoint);
    settings.endpoint = copies->kept;
    connections->settings[index] = settings;
    for (unsigned kind = 0; kind < CONNECTION_KINDS; kind++) {
        settings.endpoint = copies->running[kind];
        if (settings.endpoint != NULL) {
            redlock__node_update(connections->owners[index][kind].node, &settings);
        }
    }
}

int redlock__connections_take_plan(redlock_client *client, const struct node_plan *plan,
                                   struct endpoint *const endpoints[NODES_MAX])
{
    struct connections *connections = &client->connections;
    const size_t count = plan->config->nodes.count;
    struct node_settings settings = {.timeout_ns = plan->config->timeout_ms * MILLISECOND,
                                     .connect_timeout_ns =
                                         plan->config->connect_timeout_ms * MILLISECOND,
                                     .plan_number = plan->number};
    struct copies copies[NODES_MAX] = {0};
    int error = 0;
    for (size_t i = 0; i < count && error == 0; i++) {
        error = make_copies(connections->owners[plan->indexes[i]], endpoints[i], &copies[i])
                    ? 0
                    : ENOMEM;
    }
    for (size_t i = 0; i < count && error == 0; i++) {
        if (!nodeset_has(connections->running, plan->indexes[i])) {
            settings.endpoint = endpoints[i];
            error = start(client, plan->indexes[i], COMMAND_CONNECTION, &settings);
            connections->running |= error == 0 ? nodeset_of(plan->indexes[i]) : 0;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (error == 0) {
            hand_out(connections, plan->indexes[i], settings, &copies[i]);
        } else {
            redlock__endpoint_free(copies[i].kept);
            redlock__endpoint_free(copies[i].running[COMMAND_CONNECTION]);
            redlock__endpoint_free(copies[i].running[PUBSUB_CONNECTION]);
        }
    }
    return error;
}

/* ---- Effects ---- */

static void fail_commands(redlock_client *client, unsigned index, enum connection_kind kind,
                          struct entry_queue entries)
{
    static const struct fault no_thread = {REDLOCK_NODE_UNREACHABLE,
                                           "this process cannot start a thread for it"};
    for (struct entry *entry = queue_pop(&entries); entry != NULL; entry = queue_pop(&entries)) {
        const struct node_reply reply = {
            {.entry = entry, .is_verdict = !entry->reported, .is_last = true},
            result_of_fault(&no_thread)};
        const struct event event = {
            .type = EVENT_REPLIES, .node = index, .connection = kind, .replies = {&reply, 1}};
        redlock__engine_step(client->engine, &event, client->now_ns);
    }
}

/* A pub/sub connection is made when it is first needed. */
void redlock__connections_send(redlock_client *client, unsigned *kinds)
{
    struct effects *effects = redlock__engine_effects(client->engine);
    while ((effects->sending[COMMAND_CONNECTION] | effects->sending[PUBSUB_CONNECTION]) != 0) {
        const enum connection_kind kind =
            effects->sending[COMMAND_CONNECTION] != 0 ? COMMAND_CONNECTION : PUBSUB_CONNECTION;
        const unsigned index = (unsigned)__builtin_ctz(effects->sending[kind]);
        const struct node_owner *owner = &client->connections.owners[index][kind];
        const struct node_settings *settings = &client->connections.settings[index];
        struct entry_queue entries = {0};
        queue_splice(&entries, &effects->sends[kind][index]);
        effects->sending[kind] &= ~nodeset_of(index);
        if (owner->node == NULL &&
            (settings->endpoint == NULL || start(client, index, kind, settings) != 0)) {
            fail_commands(client, index, kind, entries);
        } else if (redlock__node_submit(owner->node, &entries, effects->sequence)) {
            *kinds |= 1U << kind;
        }
    }
}

void redlock__connections_control(redlock_client *client, unsigned *kinds)
{
    struct connections *connections = &client->connections;
    struct effects *effects = redlock__engine_effects(client->engine);
    NODES_EACH (index, effects->hurry & connections->running & ~connections->stopping) {
        redlock__node_hurry(connections->owners[index][COMMAND_CONNECTION].node,
                            nodeset_has(effects->replace, index));
        *kinds |= 1U << COMMAND_CONNECTION;
    }
    NODES_EACH (index, effects->retire & connections->running) {
        const struct node_owner *owners = connections->owners[index];
        redlock__node_stop(owners[COMMAND_CONNECTION].node, effects->retire_by_ns[index],
                           effects->retire_eagerly);
        if (owners[PUBSUB_CONNECTION].node != NULL) {
            redlock__node_stop(owners[PUBSUB_CONNECTION].node, LONG_AGO, false);
        }
        connections->stopping |= nodeset_of(index);
        *kinds |= 1U << COMMAND_CONNECTION | 1U << PUBSUB_CONNECTION;
    }
    effects->hurry = 0;
    effects->replace = 0;
    effects->retire = 0;
}

void redlock__connections_report_writes(redlock_client *client)
{
    NODES_EACH (index, client->connections.running) {
        struct node_owner *owner = &client->connections.owners[index][COMMAND_CONNECTION];
        const uint64_t written = atomic_load(&owner->written);
        if (written != owner->reported) {
            owner->reported = written;
            const struct event event = {.type = EVENT_WRITTEN, .node = index, .sequence = written};
            redlock__engine_step(client->engine, &event, client->now_ns);
        }
    }
}

void redlock__connections_join(redlock_client *client, nodeset stopping)
{
    struct connections *connections = &client->connections;
    NODES_EACH (index, stopping) {
        struct node_owner *owners = connections->owners[index];
        redlock__node_free(owners[COMMAND_CONNECTION].node);
        redlock__node_free(owners[PUBSUB_CONNECTION].node);
        pthread_mutex_lock(&client->mutex);
        owners[COMMAND_CONNECTION].node = NULL;
        owners[PUBSUB_CONNECTION].node = NULL;
        redlock__endpoint_free(connections->settings[index].endpoint);
        connections->settings[index].endpoint = NULL;
        connections->running &= ~nodeset_of(index);
        connections->stopping &= ~nodeset_of(index);
        pthread_mutex_unlock(&client->mutex);
    }
}
