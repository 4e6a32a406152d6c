/* shared.h: the memory that the processes of a run share. It has no mutex, since a worker may be
 * paused or killed at any instruction. */

#ifndef CHAOS_SHARED_H
#define CHAOS_SHARED_H

#include "common/clock.h"
#include "plan.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shared {
    int64_t origin_us; /* written before the first child starts */

    atomic_bool stopping;
    atomic_uint
        writers; /* a bit for each worker that holds the lock, and is likely to write again */
    atomic_uint grants;
    atomic_uint writes;

    /* From the built-in workers. */
    atomic_uint refusals;
    _Atomic uint64_t store[RESOURCES]; /* the largest token that each has accepted */

    /* A bit for each node that the built-in workers should list, and that each of them does. */
    atomic_uint listed;
    atomic_uint listed_by[MAX_WORKERS];

    /* About a user's program. */
    atomic_uint paused; /* a bit for each worker whose processes have all been stopped */
    atomic_uint failed_exits;
    atomic_int last_exit_status; /* -1 until a copy has ended */
    atomic_uint first_hold_writes;
    atomic_bool unusable; /* the program cannot be judged, for the reason in `problem` */
    char problem[400];
    char output[1024]; /* the end of what it printed; read it once the monitor has stopped */
    size_t output_size;

    atomic_bool monitor_stopping;
};

static inline int64_t shared_now_us(const struct shared *shared)
{
    return clock_now_us() - shared->origin_us;
}

#endif
