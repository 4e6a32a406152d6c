/* node.h: one node's thread, as the layer above sees it. */

#ifndef REDLOCK_NODE_NODE_H
#define REDLOCK_NODE_NODE_H

#include "core/rules.h"
#include "node/info.h"
#include "node/link.h"
#include "node/request.h"

struct node;
struct member; /* the layer above's record of a node, passed back to its hooks */

enum node_phase {
    NODE_CONNECTING, /* for the first time, or after a drop: requests wait */
    NODE_UP,
    NODE_STALLED, /* silent for a time-out: only what is owed is sent */
    NODE_DOWN,    /* requests fail, while it keeps trying to connect */
};

struct node_status {
    enum node_phase phase;
    struct fault fault;
    uint64_t connections; /* that passed the handshake */
    int64_t started_ns;   /* of the server; this and the rest are from the last handshake */
    struct info info;
    char host[HOST_SIZE];
};

/* They run on the node's thread, which holds no mutex then. */
struct node_hooks {
    void (*changed)(struct member *member, const struct node_status *status);
    void (*answered)(struct member *member, struct outcome *outcomes, size_t count);
    /* Optional: has the last word on a handshake. */
    bool (*admits)(struct member *member, const struct info *info, struct fault *fault);
    /* Optional: something was published on a channel. */
    void (*heard)(struct member *member, const char *channel, size_t size);
};

/* What it points to must outlive the node. */
struct node_setup {
    const struct node_hooks *hooks;
    struct member *member;
    unsigned index;
    struct endpoint *endpoint; /* for this node's thread alone */
    const struct rules *rules;
    int64_t connect_timeout_ns;
    uint64_t seed;
    int bell; /* nodes may share one, so that a single ring wakes them all */
};

/* Returns 0 or an errno. */
int redlock__node_start(const struct node_setup *setup, struct node **out);

/* Queues a request, and says whether the bell must be rung for it. */
bool redlock__node_submit(struct node *node, struct slot *slot);

/* Blocks until the thread has handed the kernel all that it can of the requests up to this
 * one, which must have been submitted and rung for. It never waits for the network. */
void redlock__node_await_written(struct node *node, uint64_t sequence);

/* After either of these, ring the bell. */
void redlock__node_hurry(struct node *node);

/* The thread ends once the node has taken what waits for it, or has stalled, and by
 * `deadline_ns`. One that has never connected is waited for only if `eager`. */
void redlock__node_stop(struct node *node, int64_t deadline_ns, bool eager);

/* Waits for a stopped thread, by when every request has had its last outcome. Ignores NULL. */
void redlock__node_free(struct node *node);

#endif
