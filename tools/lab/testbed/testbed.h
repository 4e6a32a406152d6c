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
    bool tls;             /* the nodes speak nothing else; see certificate.h */
    const char *password; /* or NULL */
};

struct testbed {
    struct cluster *cluster;
    pid_t network; /* 0 if attached */
};

/* Call testbed_stop whatever these return. The second reaches another process's testbed by its
 * cluster_directory. */
bool testbed_start(struct testbed *testbed, const struct testbed_options *options);
bool testbed_attach(struct testbed *testbed, const char *directory);
void testbed_stop(struct testbed *testbed);

/* As their namesakes in cluster.h. The links to a node refuse connections while it is dead. */
bool testbed_kill(const struct testbed *testbed, int node);
bool testbed_start_empty(const struct testbed *testbed, int node);
bool testbed_start_with_data(const struct testbed *testbed, int node);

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
