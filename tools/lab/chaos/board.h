/* board.h: the memory that the lab and its workers share. It has no mutex, since a worker may be
 * paused or killed at any instruction. */

#ifndef CHAOS_BOARD_H
#define CHAOS_BOARD_H

#include "common/clock.h"
#include "plan.h"
#include "testbed/cluster.h"

#include <stdatomic.h>
#include <stdint.h>

struct board {
    /* Written before the first worker starts. */
    int64_t origin_us;
    char node_lists[MAX_WORKERS][CLUSTER_MAX_NODES * sizeof "127.0.0.1:65535"];

    atomic_bool stopping;
    atomic_uint writers; /* a bit for each worker that is between its two fenced writes */
    atomic_uint grants;
    atomic_uint refusals;
    atomic_uint writes;
    _Atomic uint64_t store; /* the fenced store: the largest token that it has accepted */
};

static inline int64_t board_now_us(const struct board *board)
{
    return clock_now_us() - board->origin_us;
}

#endif
