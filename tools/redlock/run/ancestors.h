/* ancestors.h: the locks that enclosing `run`s hold, as they tell their descendants.
 *
 * Each `run` that takes a lock adds one variable to its command's environment. The outermost sets
 * REDLOCK_HELD_1, the next REDLOCK_HELD_2, and so on:
 *
 *     pid=4710 keeper=4711 start=86400 ttl_ms=10000 fence=0 shared=0 slots=0 slot=0 value=5f0c...
 *
 * It does not name the lock: a descendant asks the nodes whether the names that it wants are held
 * with that value. More fields may be put before `value`, which takes the rest of the text. */

#ifndef REDLOCK_TOOL_ANCESTORS_H
#define REDLOCK_TOOL_ANCESTORS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "../cli/arguments.h"
#include "process.h"
#include "redlock.h"

struct ancestor {
    pid_t pid;             /* of the `run`; 0 if there is no such ancestor */
    struct process keeper; /* of its job */
    int64_t ttl_ms;
    uint64_t fence; /* 0 for none */
    struct kind kind;
    unsigned slot;
    const char *value;
};

/* The outermost is at level 1, and the innermost at ancestor_count(). The value points into the
 * environment. */
struct ancestor ancestor_at(int level);
int ancestor_count(void);

/* Asks the nodes about each ancestor's value. Returns REDLOCK_OK with the *level of the one that
 * holds `name`, REDLOCK_LOST with 0 if none does, or why that cannot be told. */
redlock_status ancestor_find_holder(redlock_client *client, const char *name, int *level);

/* Adds a level to our environment. Sets errno on failure. */
bool ancestor_add(const struct ancestor *ancestor);

#endif
