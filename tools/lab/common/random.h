/* random.h: random numbers, from the system or from a seed. */

#ifndef LAB_RANDOM_H
#define LAB_RANDOM_H

#include <stdint.h>

/* Returns 64 bits from the system, or ends the process. */
uint64_t random_bits(void);

/* A seeded sequence that is the same on every system. */
struct random {
    unsigned short state[3];
};

/* One seed gives many independent streams. */
struct random random_new(uint32_t seed, int stream);

/* Returns a number from `min` to `max`, which are less than 2^31 apart. */
int64_t random_between(struct random *random, int64_t min, int64_t max);

#endif
