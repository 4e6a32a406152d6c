/* sampler.h: looks at the nodes and the workers from outside, and records what it sees. */

#ifndef CHAOS_SAMPLER_H
#define CHAOS_SAMPLER_H

#include "run.h"

/* Records the ttl of each key that ought to expire, on each node that can answer. */
void sample_keys(const struct run *run);

/* The same, but records only those that lack an expiry. */
void sample_keys_without_expiry(const struct run *run);

/* Once the workers are gone, gives every key time to expire, and records those that do not. */
void sample_leftovers(const struct run *run);

/* Records each worker's memory and descriptors. */
void sample_usage(const struct run *run);

#endif
