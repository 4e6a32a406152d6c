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

/* A bit for each block that a kind of work may take. No kind can use up another's: a renewal frees
 * its blocks only once the read behind it has had one. */
#define RESERVE_NONE UINT64_C(0)
#define RESERVE_ROUNDS UINT64_C(0x00000000000fffff)
#define RESERVE_EXTENSIONS UINT64_C(0x0000fffffff00000)
#define RESERVE_READS UINT64_C(0xffff000000000000)

/* As malloc, but falls back on those blocks. */
static inline void *reserve_malloc(struct reserve *reserve, size_t size, uint64_t blocks)
{
    void *memory = malloc(size);
    if (memory != NULL || size > RESERVE_BLOCK_SIZE || (blocks & ~reserve->taken) == 0) {
        return memory;
    }
    const size_t index = (size_t)__builtin_ctzll(blocks & ~reserve->taken);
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
