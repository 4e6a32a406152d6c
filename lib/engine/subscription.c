/* subscription.c: listens on one channel of one node. */

#include "engine/subscription.h"

#include <stdio.h>

#include "base/text.h"
#include "engine/state.h"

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
    if (!subscription->active) {
        return;
    }
    subscription->active = false;
    redlock__broadcast_stop(engine, &subscription->broadcast);
    redlock__table_remove(&engine->subscriptions, &subscription->by_channel);

    /* Two watches of one name share their channel. */
    const uint64_t hash = subscription->by_channel.hash;
    const struct subscription *other = next_on(engine, hash, NULL);
    while (other != NULL && other->node != subscription->node) {
        other = next_on(engine, hash, other);
    }
    if (other == NULL && subscription->drops == drops_of(engine, subscription->node)) {
        const struct command command = {.verb = VERB_UNSUBSCRIBE, .target = subscription->channel};
        redlock__broadcast_tell(engine, &command, nodeset_of(subscription->node));
    }
}

static void answered(struct engine *engine, struct broadcast *broadcast, unsigned node,
                     const struct result *result)
{
    (void)node;
    struct subscription *subscription = CONTAINER_OF(broadcast, struct subscription, broadcast);
    subscription->in_doubt = result->answer != ANSWER_YES;
    if (result->is_reply) {
        subscription->notify(engine, subscription,
                             subscription->in_doubt ? SUBSCRIPTION_REFUSED
                                                    : SUBSCRIPTION_CONFIRMED);
    }
}

void redlock__subscription_keep(struct engine *engine, struct subscription *subscription,
                                unsigned node)
{
    if (subscription->active && subscription->node == node && !subscription->in_doubt &&
        subscription->drops == drops_of(engine, node)) {
        return;
    }
    redlock__subscription_end(engine, subscription);
    const struct command command = {.verb = VERB_SUBSCRIBE, .target = subscription->channel};
    const int64_t timeout_ns =
        engine->settings.connect_timeout_ns + engine_rules(engine)->timeout_ns;
    if (!redlock__broadcast_start(engine, &subscription->broadcast, &command, nodeset_of(node),
                                  timeout_ns, answered)) {
        return;
    }
    char name[KEY_CAPACITY];
    const int size = snprintf(name, sizeof name, "%s" QUEUE_SUFFIX "%s", command.target.keys,
                              command.target.value);
    redlock__table_add(&engine->subscriptions, &subscription->by_channel,
                       redlock__text_hash(name, (size_t)size));
    subscription->active = true;
    subscription->in_doubt = false;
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
