/* member.h: what a client knows of each of its nodes. */

#ifndef REDLOCK_MEMBER_H
#define REDLOCK_MEMBER_H

#include "node/node.h"

struct call;

/* One connection with its thread. */
struct channel {
    struct endpoint *endpoint;
    struct node *node;
    struct node_status status; /* as last announced */
    size_t backlog;            /* requests that have yet to have their last outcome */
    uint64_t drops;            /* connections that have ended */
};

struct member {
    redlock_client *client;
    unsigned index;
    const struct address *address;
    struct channel voter;
    struct channel listener; /* for subscriptions; started when first needed */
    struct fault fault;      /* why the last request failed that did */
    bool settled;            /* its first attempt to connect is over */
    bool warned;
    char run_id[INFO_WORD_SIZE]; /* of the server that it stands for, even while down */
    uint64_t rank;               /* the same in every client; see usher.c */
};

/* Both return 0 or an errno. The second does nothing if the listener runs already. */
int redlock__member_start(redlock_client *client, unsigned index);
int redlock__member_listen(struct member *member);

nodeset redlock__members_in(const redlock_client *client, enum node_phase phase);

/* The nodes that are on their first attempt to connect. */
nodeset redlock__members_starting(const redlock_client *client);

/* On a fresh client, waits until `wanted` nodes are up or no more can be.
 * Returns REDLOCK_OK or REDLOCK_CANCELLED. */
redlock_status redlock__members_await(struct call *call, unsigned wanted);

/* Has the nodes that are down try again soon. */
void redlock__members_hurry(redlock_client *client);

/* Nothing may be sent after the first. Call the second without the mutex. */
void redlock__members_stop(redlock_client *client);
void redlock__members_free(redlock_client *client);

#endif
