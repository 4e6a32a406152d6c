/* network.h: a link from each of several hosts to each node, and the faults in force on it.
 *
 * A host is whoever is given one set of these links. The relays' threads run in a process of their
 * own, so that the lab has none when it forks, and their CPU time is nobody else's. */

#ifndef LAB_NETWORK_H
#define LAB_NETWORK_H

#include "cluster.h"

#include <stdint.h>

enum { NETWORK_MAX_HOSTS = 16, EVERY_HOST = -2 };

/* Any of these can be in force together. relay.h says what each does. */
enum link_fault {
    LINK_NODE_DEAD = 1, /* the link refuses connections, as the dead node's own port does */
    LINK_CUT = 2,
    LINK_BLACKHOLE = 4,
    LINK_SILENCE = 8,
    LINK_DELAY = 16,
    LINK_RESET = 32 /* is over as soon as it is done */
};

struct link_change {
    int host;       /* or EVERY_HOST */
    uint32_t nodes; /* a bit for each */
    unsigned begin; /* these two are sets of link_fault */
    unsigned end;
    int64_t delay_ms; /* each way, if LINK_DELAY begins */
    int node_port;    /* of another server that is to be the node from now on, or 0 */
};

struct link_state {
    int port;
    unsigned faults;
    int64_t rtt_ms;   /* without any fault */
    int64_t delay_ms; /* each way, on top of that */
};

/* Host H is beside node H, counted modulo the number of nodes, and rtt_ms from the others. A lone
 * node is rtt_ms from every host. Returns the pid of the process, which ends with the caller. */
pid_t network_start(const struct cluster *cluster, int hosts, int64_t rtt_ms);

/* Both return once the links have answered, and end the process with a message if they cannot. */
void network_change(const struct cluster *cluster, const struct link_change *change);
struct link_state network_link(const struct cluster *cluster, int host, int node);

#endif
