/* numbers.h: small sums, and sets that have a bit for each node or worker. */

#ifndef LAB_NUMBERS_H
#define LAB_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline bool has_bit(uint32_t set, int index)
{
    return (set >> index & 1U) != 0;
}

#endif
