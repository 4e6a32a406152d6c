/* status.h: how a connection to a node stands. */

#ifndef REDLOCK_NODE_STATUS_H
#define REDLOCK_NODE_STATUS_H

#include "node/fault.h"
#include "node/info.h"

enum { HOST_SIZE = 64 };

enum node_phase {
    NODE_CONNECTING, /* for the first time, or after a drop: commands wait */
    NODE_UP,
    NODE_STALLED, /* silent for a time-out: only what is owed is sent */
    NODE_DOWN,    /* commands fail, while it keeps trying to connect */
};

struct node_status {
    enum node_phase phase;
    struct fault fault;
    uint64_t connections; /* that passed the handshake */
    unsigned plan_number; /* of the settings with which it last tried to connect */

    /* From the last handshake. */
    int64_t round_trip_ns;
    struct info info;
    char host[HOST_SIZE]; /* the numeric address reached */
};

#endif
