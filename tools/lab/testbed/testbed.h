/* testbed.h: throwaway nodes and the links to them, on which every command of the lab runs.
 *
 * Freeze a node with cluster.h, and break a link with network.h. What fails says why on standard
 * error. */

#ifndef LAB_TESTBED_H
#define LAB_TESTBED_H

#include "cluster.h"
#include "network.h"

struct testbed_options {
    int nodes;
    int hosts;            /* each has its own links */
    int64_t rtt_ms;       /* see network_start */
    bool durable;         /* a killed node keeps its data */
    bool evicts;          /* the nodes have little memory, and a policy that evicts */
    bool replicas;        /* each node has a second server, to fail over to */
    bool tls;             /* the nodes speak nothing else; see certificate.h */
    bool fake_clocks;     /* the nodes run under libfaketime */
    const char *password; /* or NULL */
    const char *prefix;   /* for which the new nodes are trusted; NULL for the empty one */
};

struct testbed {
    struct cluster *cluster;
    pid_t network;            /* 0 if attached */
    struct cluster *replicas; /* or NULL */
    uint32_t failed_over;     /* a bit for each node whose links lead to its second server */
    int64_t clock_ahead_s[CLUSTER_MAX_NODES];
};

/* Call testbed_stop whatever these return. The second reaches another process's testbed by its
 * cluster_directory. */
bool testbed_start(struct testbed *testbed, const struct testbed_options *options);
bool testbed_attach(struct testbed *testbed, const char *directory);
void testbed_stop(struct testbed *testbed);

/* Lets a new node vote at once, for locks with that prefix. */
bool testbed_trust(const struct testbed *testbed, int node, const char *prefix);

/* The cluster whose server is that node now. */
struct cluster *testbed_serving(const struct testbed *testbed, int node);

/* As their namesakes in cluster.h. The links to a node refuse connections while it is dead. */
bool testbed_kill(const struct testbed *testbed, int node);
bool testbed_start_empty(const struct testbed *testbed, int node);
bool testbed_start_with_data(const struct testbed *testbed, int node);
bool testbed_start_from_snapshot(const struct testbed *testbed, int node);

/* Makes the node evict every key that has less than an hour left. Needs `evicts`. */
bool testbed_evict(const struct testbed *testbed, int node);

/* Steps the node's clock forward, for good. Needs `fake_clocks`. */
bool testbed_step_clock(struct testbed *testbed, int node, int64_t seconds);

/* The first makes the node's other server its replica, which catches up and then hears no more.
 * The second promotes that replica, and moves the node's links to it. Both need `replicas`. */
bool testbed_leave_replica_behind(const struct testbed *testbed, int node);
bool testbed_fail_over(struct testbed *testbed, int node);

struct address {
    char text[sizeof "127.0.0.1:65535"];
};

struct node_list {
    char text[CLUSTER_MAX_NODES * sizeof(struct address)];
};

/* Where a host finds one node, and all of them with commas. */
struct address testbed_address(const struct testbed *testbed, int host, int node);
struct node_list testbed_nodes(const struct testbed *testbed, int host);
struct node_list testbed_some_nodes(const struct testbed *testbed, int host, uint32_t nodes);

#endif
