/* reserve.h: a little memory that is set aside, for work that must go on when malloc fails. */

#ifndef REDLOCK_BASE_RESERVE_H
#define REDLOCK_BASE_RESERVE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { RESERVE_BLOCKS = 64, RESERVE_BLOCK_SIZE = 1536 };

struct reserve {
    uint64_t taken; /* a bit for each block */
    char *blocks;   /* RESERVE_BLOCKS of them, from malloc */
};

/* How many blocks may be in use when one more is taken. Work that has begun frees its blocks only
 * if it can get those for its later steps. */
enum need {
    NEED_NONE = 0,
    NEED_FIRST_STEP = 24,
    NEED_NEXT_STEP = 32,
    NEED_LAST_STEP = RESERVE_BLOCKS
};

/* As malloc, but falls back on the reserve. */
static inline void *reserve_malloc(struct reserve *reserve, size_t size, enum need need)
{
    void *memory = malloc(size);
    if (memory != NULL || size > RESERVE_BLOCK_SIZE ||
        __builtin_popcountll(reserve->taken) >= (int)need) {
        return memory;
    }
    const size_t index = (size_t)__builtin_ctzll(~reserve->taken);
    reserve->taken |= UINT64_C(1) << index;
    return reserve->blocks + index * RESERVE_BLOCK_SIZE;
}

static inline void reserve_free(struct reserve *reserve, void *memory)
{
    const uintptr_t index = ((uintptr_t)memory - (uintptr_t)reserve->blocks) / RESERVE_BLOCK_SIZE;
    if (index < RESERVE_BLOCKS) {
        reserve->taken &= ~(UINT64_C(1) << index);
    } else {
        free(memory);
    }
}

#endif
