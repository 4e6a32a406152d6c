/* array.h: arrays for a program that cannot go on without them. */

#ifndef LAB_ARRAY_H
#define LAB_ARRAY_H

#include <err.h>
#include <stdlib.h>
#include <sysexits.h>

/* Returns `count` zeroed items, which may be none, or ends the process. The caller frees them. */
static inline void *array_new(size_t count, size_t size)
{
    void *items = calloc(count + 1, size);
    if (items == NULL) {
        err(EX_OSERR, "cannot hold %zu records", count);
    }
    return items;
}

#endif
