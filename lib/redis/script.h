/* script.h: which Lua carries out each command for each kind of lock, and what it is passed. */

#ifndef REDLOCK_REDIS_SCRIPT_H
#define REDLOCK_REDIS_SCRIPT_H

#include "core/command.h"

enum helper {
    HELPER_NONE,
    HELPER_ALIVE, /* the waiter's own sign of life */
    HELPER_AHEAD, /* those of the waiters that it saw ahead */
    HELPER_BAR,
    HELPER_BROKEN,
    HELPER_COOLDOWN,
    HELPER_FENCE,
    HELPER_FRONT,
    HELPER_QUEUE,
};

enum argument {
    ARGUMENT_NONE,
    ARGUMENT_FENCE_TTL,
    ARGUMENT_ID,
    ARGUMENT_NUMBER,
    ARGUMENT_PATTERN,
    ARGUMENT_SPARE,
    ARGUMENT_TTL,
    ARGUMENT_VALUE,
};

struct script {
    const char *body;           /* defines run(k, a); see scripts/run_alone.lua */
    const char *for_one_lock;   /* or NULL: a whole script, for DRIVER_ALONE with one lock */
    enum argument arguments[6]; /* both end in a NONE */
    enum helper helpers[6];     /* keys that follow the locks', each once for every lock */
    unsigned needed_helpers;    /* how many of those it cannot do without */
    bool never_batched;
    bool fetches; /* a batch of it may be run by scripts/run_fetched.lua */
};

/* Returns NULL for a command that is not a script. See struct dialect for `plain_set`. */
const struct script *redlock__script_for(const struct command *command, bool plain_set);

enum driver { DRIVER_ALONE, DRIVER_NARROW, DRIVER_BATCH, DRIVER_FETCHED };

/* The Lua that follows a body, and calls its run(). */
const char *redlock__script_driver(enum driver driver);

#endif
