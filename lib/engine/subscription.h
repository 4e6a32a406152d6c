/* subscription.h: listens on one channel of one node. What is heard only ever advises. */

#ifndef REDLOCK_ENGINE_SUBSCRIPTION_H
#define REDLOCK_ENGINE_SUBSCRIPTION_H

#include "base/table.h"
#include "engine/broadcast.h"

struct subscription;

enum subscription_news {
    SUBSCRIPTION_CONFIRMED, /* something may have been published before this */
    SUBSCRIPTION_REFUSED,
    SUBSCRIPTION_MESSAGE,
};

/* For a message, it must not end any subscription. */
typedef void subscription_fn(struct engine *engine, struct subscription *subscription,
                             enum subscription_news news);

/* Zero it, and set the first two fields. */
struct subscription {
    struct target channel; /* as VERB_SUBSCRIBE takes it */
    subscription_fn *notify;

    struct table_entry by_channel;
    struct broadcast broadcast;
    unsigned node;
    uint64_t drops; /* of that node's connection, at the time */
    bool active;
    bool in_doubt;
};

/* Subscribes on this node, unless it is subscribed there already. */
void redlock__subscription_keep(struct engine *engine, struct subscription *subscription,
                                unsigned node);
void redlock__subscription_end(struct engine *engine, struct subscription *subscription);

void redlock__subscriptions_take(struct engine *engine, const char *channel, size_t size);

#endif
