/* schedule.h: the faults that a seed stands for.
 *
 * A node counts as impaired from the start of a fault on it, or on any link to it, until clients
 * have had time to reconnect and, after a restart, to trust it again. Fewer than a majority are
 * ever impaired at once, except in an outage, which loses no data and overlaps no other such fault.
 * Worker 0 is never killed, so that a leak has time to show. */

#ifndef CHAOS_SCHEDULE_H
#define CHAOS_SCHEDULE_H

#include "fault.h"
#include "plan.h"

#include <stddef.h>

struct schedule {
    struct fault *faults; /* in order of time; the caller frees them */
    size_t count;
};

/* The kinds of fault that the lock is meant to survive, with the plan's nodes and workers. */
uint32_t schedule_default_faults(const struct plan *plan);

struct schedule schedule_make(const struct plan *plan);

/* The duration, less the times in which too many nodes are young for any grant. */
int64_t schedule_time_with_quorum_ms(const struct plan *plan);

#endif
