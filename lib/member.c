/* member.c: what a client knows of each of its nodes, kept up to date by their threads. */

#include "member.h"

#include <errno.h>
#include <string.h>

#include "base/os.h"
#include "base/text.h"
#include "call.h"
#include "message.h"
#include "renewal.h"
#include "usher.h"

/* When a quorum is out of reach from the start, the other nodes get this long to connect, so
 * that the message can say how each one stands. */
#define HOPELESS_GRACE_NS (50 * MILLISECOND)

/* What closing allows for each request in a backlog, on top of one time-out. */
#define DRAIN_EACH_NS (200 * MICROSECOND)

static void warn_if_unsafe(struct member *member)
{
    redlock_client *client = member->client;
    const struct info *info = &member->voter.status.info;
    const bool ageless = !info->has_uptime && client->rules.guard == GUARD_AUTO;
    if (member->warned) {
        return;
    }
    member->warned = ageless || redlock__info_can_evict(info);
    if (ageless) {
        redlock__client_log(client, REDLOCK_LOG_WARNING,
                            "%s: INFO is denied, so a restart goes unnoticed; allow it, or set "
                            "restart_guard=strict",
                            member->address->label);
    } else if (member->warned) {
        redlock__client_log(client, REDLOCK_LOG_WARNING,
                            "%s: can evict locks (maxmemory-policy %s); set noeviction",
                            member->address->label, info->eviction_policy);
    }
}

static void log_change(const struct member *member, const struct node_status *status)
{
    const struct node_status *before = &member->voter.status;
    const char *label = member->address->label;
    if (status->phase == NODE_UP) {
        redlock__client_log(member->client, REDLOCK_LOG_INFO, "%s: %s", label,
                            before->phase == NODE_STALLED ? "answers again" : "connected");
    } else if (status->phase != NODE_CONNECTING &&
               (before->phase == NODE_CONNECTING ||
                strcmp(before->fault.text, status->fault.text) != 0)) {
        redlock__client_log(member->client, REDLOCK_LOG_WARNING, "%s: %s", label,
                            status->fault.text);
    }
}

static void voter_changed(struct member *member, const struct node_status *status)
{
    redlock_client *client = member->client;
    redlock__client_lock(client);
    const bool connected = status->connections != member->voter.status.connections;
    if ((status->phase == NODE_UP) != (member->voter.status.phase == NODE_UP)) {
        redlock__lines_regroup(client);
    }
    log_change(member, status);
    member->voter.status = *status;
    if (connected) {
        client->counters[REDLOCK_COUNT_CONNECTS]++;
        warn_if_unsafe(member);
    }
    if (connected && member->settled) {
        redlock__renewal_catch_up(client);
    }
    if (status->phase == NODE_UP) {
        redlock__renewal_resume(client);
    }
    member->settled = true;
    LIST_EACH (link, &client->calls) {
        struct call *call = CONTAINER_OF(link, struct call, in_client);
        if (call->watches_nodes) {
            redlock__call_wake(call);
        }
    }
    redlock__client_unlock(client);
}

/* The first entry to reach a server speaks for it. */
static bool admits(struct member *member, const struct info *info, struct fault *fault)
{
    redlock_client *client = member->client;
    const struct member *twin = NULL;
    redlock__client_lock(client);
    NODES_EACH (node, client->rules.all & ~nodeset_of(member->index)) {
        if (info->run_id[0] != '\0' && strcmp(client->members[node].run_id, info->run_id) == 0) {
            twin = &client->members[node];
        }
    }
    if (twin == NULL) {
        const char *identity = info->run_id[0] != '\0' ? info->run_id : member->address->label;
        memcpy(member->run_id, info->run_id, sizeof member->run_id);
        member->rank = redlock__text_hash(identity, strlen(identity));
    } else {
        member->run_id[0] = '\0'; /* another entry may lead to that server by now */
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "is the same server as %.180s; list each server once",
                           twin->address->label);
    }
    redlock__client_unlock(client);
    return twin == NULL;
}

static void listener_changed(struct member *member, const struct node_status *status)
{
    redlock__client_lock(member->client);
    member->listener.status = *status;
    member->listener.drops += status->phase == NODE_CONNECTING || status->phase == NODE_DOWN;
    redlock__client_unlock(member->client);
}

static void heard(struct member *member, const char *channel, size_t size)
{
    redlock__client_lock(member->client);
    redlock__usher_heard(member->client, channel, size);
    redlock__client_unlock(member->client);
}

static void answered(struct member *member, struct outcome *outcomes, size_t count)
{
    redlock__client_lock(member->client);
    /* Read under the mutex, as everywhere: no lease that was seen to end can then be extended. */
    const int64_t now_ns = redlock__os_now();
    for (size_t i = 0; i < count; i++) {
        redlock__message_take(member, &outcomes[i], now_ns);
    }
    redlock__client_unlock(member->client);
}

static int start(struct member *member, const struct node_hooks *hooks, int bell,
                 struct channel *channel)
{
    redlock_client *client = member->client;
    if (channel->endpoint == NULL) {
        channel->endpoint = redlock__endpoint_copy(client->endpoints[member->index]);
    }
    const struct node_setup setup = {
        .hooks = hooks,
        .member = member,
        .index = member->index,
        .endpoint = channel->endpoint,
        .rules = &client->rules,
        .connect_timeout_ns = client->config->connect_timeout_ms * MILLISECOND,
        .seed = client_random(client),
        .bell = bell,
    };
    return setup.endpoint != NULL ? redlock__node_start(&setup, &channel->node) : ENOMEM;
}

int redlock__member_start(redlock_client *client, unsigned index)
{
    static const struct node_hooks hooks = {
        .changed = voter_changed, .answered = answered, .admits = admits};
    struct member *member = &client->members[index];
    member->client = client;
    member->index = index;
    member->address = &client->config->nodes.items[index];
    return start(member, &hooks, client->voter_bell, &member->voter);
}

int redlock__member_listen(struct member *member)
{
    static const struct node_hooks hooks = {
        .changed = listener_changed, .answered = answered, .heard = heard};
    return member->listener.node != NULL
               ? 0
               : start(member, &hooks, member->client->listener_bell, &member->listener);
}

nodeset redlock__members_in(const redlock_client *client, enum node_phase phase)
{
    nodeset nodes = 0;
    NODES_EACH (node, client->rules.all) {
        nodes |= client->members[node].voter.status.phase == phase ? nodeset_of(node) : 0;
    }
    return nodes;
}

nodeset redlock__members_starting(const redlock_client *client)
{
    nodeset nodes = 0;
    NODES_EACH (node, client->rules.all) {
        nodes |= client->members[node].settled ? 0 : nodeset_of(node);
    }
    return nodes;
}

redlock_status redlock__members_await(struct call *call, unsigned wanted)
{
    const redlock_client *client = call->client;
    for (;;) {
        const redlock_status status = redlock__call_check(call);
        const nodeset starting = redlock__members_starting(client);
        if (status != REDLOCK_OK || starting == 0) {
            return status;
        }
        const nodeset up = redlock__members_in(client, NODE_UP);
        const bool hopeless =
            wanted == client->rules.quorum && !is_quorum(&client->rules, up | starting);
        const int64_t until_ns = hopeless ? client->opened_ns + HOPELESS_GRACE_NS : NEVER;
        if (nodeset_count(up) >= wanted || redlock__os_now() >= until_ns) {
            return REDLOCK_OK;
        }
        call->watches_nodes = true;
        redlock__call_sleep(call, until_ns);
        call->watches_nodes = false;
    }
}

void redlock__members_hurry(redlock_client *client)
{
    const nodeset down = redlock__members_in(client, NODE_DOWN);
    NODES_EACH (node, down) {
        redlock__node_hurry(client->members[node].voter.node);
        client->deferred.ring_voters = true;
    }
}

void redlock__members_stop(redlock_client *client)
{
    const int64_t now_ns = redlock__os_now();
    NODES_EACH (node, client->rules.all) {
        const struct member *member = &client->members[node];
        if (member->voter.node != NULL) {
            const int64_t drain_ns = (int64_t)member->voter.backlog * DRAIN_EACH_NS;
            /* A node that we never reached can hold no key but one that we share. */
            redlock__node_stop(member->voter.node, now_ns + client->rules.timeout_ns + drain_ns,
                               client->shares_locks);
            client->deferred.ring_voters = true;
        }
        if (member->listener.node != NULL) {
            redlock__node_stop(member->listener.node, LONG_AGO, false);
            client->deferred.ring_listeners = true;
        }
    }
}

void redlock__members_free(redlock_client *client)
{
    NODES_EACH (node, client->rules.all) {
        redlock__node_free(client->members[node].voter.node);
        redlock__node_free(client->members[node].listener.node);
        redlock__endpoint_free(client->members[node].voter.endpoint);
        redlock__endpoint_free(client->members[node].listener.endpoint);
    }
}
