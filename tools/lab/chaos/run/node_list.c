/* node_list.c: changes the built-in workers' list of nodes, step by step. */

#include "node_list.h"

static uint32_t first_nodes(int count)
{
    return (uint32_t)((UINT64_C(1) << count) - 1);
}

void node_list_start(struct run *run)
{
    run->shared->listed = first_nodes(run->plan->nodes);
    run->unwanted_nodes = ~run->shared->listed;
}

void node_list_advance(struct run *run)
{
    struct shared *shared = run->shared;
    const int64_t now_us = shared_now_us(shared);
    for (int i = 0; i < run->plan->workers; i++) {
        if (shared->listed_by[i] != shared->listed) {
            run->lists_differed_us = now_us;
        }
    }
    const uint32_t all = first_nodes(cluster_size(run->testbed.cluster));
    const uint32_t wanted = all & ~run->unwanted_nodes;
    if (shared->listed != wanted &&
        now_us - run->lists_differed_us > 2 * run->plan->ttl_ms * 1000) {
        shared->listed = shared->listed == all ? wanted : all;
        run->lists_differed_us = now_us;
    }
}
