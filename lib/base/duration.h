/* duration.h: units of time, and random pauses. */

#ifndef REDLOCK_BASE_DURATION_H
#define REDLOCK_BASE_DURATION_H

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Both leave room to add or subtract any duration that the settings allow. */
#define NEVER (INT64_MAX / 2)
#define LONG_AGO (-NEVER)

static inline int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* SplitMix64: for jitter, never for values. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

/* From half of `mean_ns` to one and a half times it. */
static inline int64_t jittered(int64_t mean_ns, uint64_t random)
{
    return mean_ns / 2 + (int64_t)(random % (uint64_t)(mean_ns + 1));
}

#endif
