/* channel.h: listens on a channel of the node that has the queues that count. What is heard only
 * ever advises. */

#ifndef REDLOCK_ENGINE_CHANNEL_H
#define REDLOCK_ENGINE_CHANNEL_H

#include "engine/send.h"

/* Sets *node to that node. Returns false if none is up. */
bool redlock__queue_node(struct engine *engine, unsigned *node);

struct subscription;

enum subscription_news {
    SUBSCRIPTION_CONFIRMED, /* something may have been published before this */
    SUBSCRIPTION_REFUSED,
    SUBSCRIPTION_MESSAGE,
};

enum subscription_state {
    SUBSCRIPTION_NONE,
    SUBSCRIPTION_ACTIVE,   /* or on its way */
    SUBSCRIPTION_IN_DOUBT, /* the node has refused it, or has not answered in time */
};

/* For a message, it must not end any subscription. */
typedef void subscription_fn(struct engine *engine, struct subscription *subscription,
                             enum subscription_news news);

/* Zero it, and set the first two fields. */
struct subscription {
    struct target channel; /* as VERB_SUBSCRIBE takes it */
    subscription_fn *notify;

    struct table_entry by_channel;
    struct listener listener;
    unsigned node;
    uint64_t drops; /* of that node's connection, at the time */
    enum subscription_state state;
};

/* Subscribes on this node, unless it is subscribed there already. */
void redlock__subscription_keep(struct engine *engine, struct subscription *subscription,
                                unsigned node);
void redlock__subscription_end(struct engine *engine, struct subscription *subscription);

void redlock__subscriptions_take(struct engine *engine, const char *channel, size_t size);

#endif
