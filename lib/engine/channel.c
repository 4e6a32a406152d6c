/* channel.c: listens on a channel of the node that has the queues that count.
 *
 * Clients agree on that node without talking: it is the one whose identity has the lowest hash, of
 * those that answer about as fast as a quorum does. A node that is far from everyone is so passed
 * over by all, and in availability zones none is. Clients that disagree keep two queues, and a
 * release wakes both heads. */

#include "engine/channel.h"

#include <stdio.h>

#include "base/text.h"
#include "core/retry.h"
#include "engine/nodes.h"

/* More than a busy machine adds to a round trip, as a rule. */
#define NEAR_ENOUGH_NS (10 * MILLISECOND)

/* ---- Which node ---- */

static bool is_near(const struct engine *engine, const struct node_entry *entry, int64_t limit_ns)
{
    const struct connection_entry *connection = &entry->connections[COMMAND_CONNECTION];
    const bool is_overdue = connection->backlog > 0 &&
                            engine->now_ns - connection->silent_since_ns > limit_ns + CHECK_IN_NS;
    return entry->round_trip_ns <= limit_ns && !is_overdue;
}

/* A waiter sends little to the other nodes, so it would not notice that one has become near. */
static void measure_again(struct engine *engine, unsigned node)
{
    const struct node_entry *entry = engine->nodes.entries[node];
    if (entry->connections[COMMAND_CONNECTION].backlog == 0 &&
        engine->now_ns - entry->measured_ns >= CHECK_IN_NS / 2) {
        redlock__tell(engine, &redlock__ping, nodeset_of(node));
    }
}

bool redlock__queue_node(struct engine *engine, unsigned *node)
{
    struct node_entry *const *entries = engine->nodes.entries;
    const nodeset up = engine->nodes.in_phase[NODE_UP] & engine_rules(engine)->all;
    const int64_t limit_ns = 2 * redlock__nodes_quorum_trip_ns(engine) + NEAR_ENOUGH_NS;
    nodeset near = 0;
    NODES_EACH (candidate, up) {
        near |= is_near(engine, entries[candidate], limit_ns) ? nodeset_of(candidate) : 0;
    }
    const nodeset candidates = near != 0 ? near : up;
    if (candidates == 0) {
        return false;
    }
    *node = (unsigned)__builtin_ctz(candidates);
    NODES_EACH (candidate, candidates) {
        *node = entries[candidate]->rank < entries[*node]->rank ? candidate : *node;
    }
    NODES_EACH (passed_over, up) {
        if (entries[passed_over]->rank < entries[*node]->rank) {
            measure_again(engine, passed_over);
        }
    }
    return true;
}

/* ---- Subscribing ---- */

static struct subscription *next_on(struct engine *engine, uint64_t hash,
                                    const struct subscription *after)
{
    struct table_entry *entry = redlock__table_find(&engine->subscriptions, hash,
                                                    after != NULL ? &after->by_channel : NULL);
    return entry != NULL ? CONTAINER_OF(entry, struct subscription, by_channel) : NULL;
}

static uint64_t drops_of(const struct engine *engine, unsigned node)
{
    return engine->nodes.entries[node]->connections[PUBSUB_CONNECTION].drops;
}

void redlock__subscription_end(struct engine *engine, struct subscription *subscription)
{
    if (subscription->state == SUBSCRIPTION_NONE) {
        return;
    }
    subscription->state = SUBSCRIPTION_NONE;
    redlock__listener_stop(engine, &subscription->listener);
    redlock__table_remove(&engine->subscriptions, &subscription->by_channel);

    /* Two watches of one name share their channel. */
    const uint64_t hash = subscription->by_channel.hash;
    const struct subscription *other = next_on(engine, hash, NULL);
    while (other != NULL && other->node != subscription->node) {
        other = next_on(engine, hash, other);
    }
    if (other == NULL && subscription->drops == drops_of(engine, subscription->node)) {
        const struct command command = {.verb = VERB_UNSUBSCRIBE, .target = subscription->channel};
        redlock__tell(engine, &command, nodeset_of(subscription->node));
    }
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    (void)node;
    struct subscription *subscription = CONTAINER_OF(listener, struct subscription, listener);
    const bool is_confirmed = result->answer == ANSWER_YES;
    subscription->state = is_confirmed ? SUBSCRIPTION_ACTIVE : SUBSCRIPTION_IN_DOUBT;
    if (result->is_reply) {
        subscription->notify(engine, subscription,
                             is_confirmed ? SUBSCRIPTION_CONFIRMED : SUBSCRIPTION_REFUSED);
    }
}

void redlock__subscription_keep(struct engine *engine, struct subscription *subscription,
                                unsigned node)
{
    if (subscription->state == SUBSCRIPTION_ACTIVE && subscription->node == node &&
        subscription->drops == drops_of(engine, node)) {
        return;
    }
    redlock__subscription_end(engine, subscription);
    const struct command command = {.verb = VERB_SUBSCRIBE, .target = subscription->channel};
    const int64_t timeout_ns =
        engine->settings.connect_timeout_ns + engine_rules(engine)->timeout_ns;
    if (!redlock__ask(engine, &subscription->listener, &command, nodeset_of(node), timeout_ns,
                      answered)) {
        return;
    }
    char name[KEY_CAPACITY];
    const int size = snprintf(name, sizeof name, "%s" QUEUE_SUFFIX "%s", command.target.keys,
                              command.target.value);
    redlock__table_add(&engine->subscriptions, &subscription->by_channel,
                       redlock__text_hash(name, (size_t)size));
    subscription->state = SUBSCRIPTION_ACTIVE;
    subscription->node = node;
    subscription->drops = drops_of(engine, node);
}

void redlock__subscriptions_take(struct engine *engine, const char *channel, size_t size)
{
    const uint64_t hash = redlock__text_hash(channel, size);
    for (struct subscription *subscription = next_on(engine, hash, NULL); subscription != NULL;
         subscription = next_on(engine, hash, subscription)) {
        subscription->notify(engine, subscription, SUBSCRIPTION_MESSAGE);
    }
}
