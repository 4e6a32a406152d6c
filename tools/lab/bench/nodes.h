/* nodes.h: the nodes under the benchmark, and all that it does to them besides locking.
 *
 * Nodes that the user named are only ever examined. What fails says why on standard error. */

#ifndef LAB_BENCH_NODES_H
#define LAB_BENCH_NODES_H

#include "testbed/testbed.h"
#include "worker.h"

struct nodes {
    const struct plan *plan;
    struct testbed testbed; /* unused on the user's nodes */
    char scratch[40];       /* every name that this run locks starts with it */
    unsigned jobs;

    struct addresses addresses;
    int usable_nodes;
    char server[64];
    bool direct; /* clients other than libredlock can use every node */

    char list[256]; /* the latest node list that was made */
};

/* Starts the nodes, or examines the user's. Call nodes_close whatever it returns. */
bool nodes_open(struct nodes *nodes, const struct plan *plan);
void nodes_close(struct nodes *nodes);

/* Returns why a trial cannot run here, or NULL. */
const char *nodes_skip_reason(const struct nodes *nodes, const struct trial *trial);

/* Describes the trial to its workers, and waits until the user's nodes are old enough for it. */
bool nodes_prepare(struct nodes *nodes, const struct trial *trial, struct job *job);

/* Gives the job the addresses at which that worker finds the nodes. */
void nodes_address_job(struct nodes *nodes, struct job *job, int worker);

/* The first brings a fault about, once the workers are ready. The second ends any condition. */
bool nodes_begin_condition(struct nodes *nodes, enum condition condition);
bool nodes_end_condition(struct nodes *nodes, enum condition condition);

/* Returns the CPU time that our own nodes have used, or NAN. */
double nodes_cpu_s(const struct nodes *nodes);

#endif
