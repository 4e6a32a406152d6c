/* connection.h: keeps one node connected: handshake, replies, stalls, backing off. */

#ifndef REDLOCK_NODE_CONNECTION_H
#define REDLOCK_NODE_CONNECTION_H

#include "base/duration.h"
#include "node/handshake.h"
#include "node/pipeline.h"

struct node_owner; /* the layer above's record of it, passed back to the hooks */

/* They run on the node's thread, which holds no mutex then. */
struct node_hooks {
    encode_fn *encode;
    void (*changed)(struct node_owner *owner, const struct node_status *status);
    void (*answered)(struct node_owner *owner, const struct delivery *deliveries, size_t count);
    /* Optional: has the last word on a handshake. */
    bool (*admits)(struct node_owner *owner, const struct info *info, struct fault *fault);
    /* Optional: the kernel has all that it will take of the submissions up to `sequence`. */
    void (*written)(struct node_owner *owner, uint64_t sequence);
    /* Optional: something was published on a channel. */
    void (*published)(struct node_owner *owner, const char *channel, size_t size);
};

struct node_settings {
    struct endpoint *endpoint; /* the node takes it over, also if it fails to start */
    int64_t timeout_ns;
    int64_t connect_timeout_ns;
    unsigned plan_number;
};

struct node_setup {
    const struct node_hooks *hooks;
    struct node_owner *owner;
    struct node_settings settings;
    uint64_t seed;
    int wake_fd; /* nodes may share one, so that a single system call wakes them all */
};

/* Its node's thread owns it. */
struct connection {
    struct node_setup setup;
    struct node_status status;
    struct link link; /* its endpoint is that of the settings, or the one before */
    struct reader reader;
    struct handshake handshake;
    struct pipeline pipeline;

    bool handshake_done;
    bool may_run_late; /* commands were left on a silent connection, and may yet run */
    unsigned failures; /* in a row */
    uint64_t random;
    int64_t tried_ns;   /* when the last attempt to connect began */
    int64_t connect_ns; /* when the next is due */
    int64_t opened_ns;  /* when the handshake was sent */
    int64_t unpark_ns;
    int64_t last_chance_ns; /* winding down ends with an attempt that began then or later */
};

void redlock__connection_init(struct connection *connection, const struct node_setup *setup,
                              int poller);

/* Connects, reads and minds the time. `flags` are the poller's. */
void redlock__connection_receive(struct connection *connection, unsigned flags, int64_t now_ns);

/* Takes new commands, and writes all that can be written. */
void redlock__connection_send(struct connection *connection, struct entry_queue *entries,
                              int64_t now_ns);

/* When both are next due, if the poller has nothing to say before. */
int64_t redlock__connection_wake_ns(const struct connection *connection);

/* As redlock__node_hurry and redlock__node_update. */
void redlock__connection_hurry(struct connection *connection, bool replace, int64_t now_ns);
void redlock__connection_update(struct connection *connection,
                                const struct node_settings *settings);

/* Gives what is owed one more chance, before the end. */
void redlock__connection_wind_down(struct connection *connection);

/* Is there nothing left that the node might take? */
bool redlock__connection_is_drained(const struct connection *connection);

/* Gives every command its last outcome. */
void redlock__connection_destroy(struct connection *connection);

#endif
