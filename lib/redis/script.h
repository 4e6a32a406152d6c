/* script.h: which Lua carries out each command for each kind of lock, and what it is passed.
 *
 * Each file in scripts/ is a whole script but for its last line, which calls one of its functions
 * as f(k, a). ARGV[1] is n, the number of locks in a command. The function finds those from
 * KEYS[k + 1] on, then n of each helper key, and its arguments from ARGV[a + 1] on. */

#ifndef REDLOCK_REDIS_SCRIPT_H
#define REDLOCK_REDIS_SCRIPT_H

#include "core/command.h"

enum helper {
    HELPER_NONE,
    HELPER_ALIVE, /* the waiter's own sign of life */
    HELPER_AHEAD, /* those of the waiters that it saw ahead */
    HELPER_BAR,
    HELPER_BREAKER,
    HELPER_BROKEN,
    HELPER_COOLDOWN,
    HELPER_FENCE,
    HELPER_FRONT,
    HELPER_HISTORY,
    HELPER_HOLDER,
    HELPER_QUEUE,
    HELPER_WITHDRAWN,
};

enum argument {
    ARGUMENT_NONE,
    ARGUMENT_FENCE_TTL,
    ARGUMENT_ID,
    ARGUMENT_NOTE,
    ARGUMENT_NUMBER,
    ARGUMENT_PATTERN,
    ARGUMENT_PLAIN_SET,
    ARGUMENT_REFILLS,
    ARGUMENT_SPARE,
    ARGUMENT_TTL,
    ARGUMENT_VALUE,
};

struct script {
    const char *lua;
    const char *function;
    enum argument arguments[7]; /* both end in a NONE */
    enum helper helpers[6];     /* keys that follow the locks', each once for every lock */
    unsigned needed_helpers;    /* how many of those it cannot do without */
    bool never_batched;
    bool fetches; /* see scripts/batch.lua */
};

/* Returns NULL for a command that is not a script. See struct dialect for `plain_set`. */
const struct script *redlock__script_for(const struct command *command, bool plain_set);

#endif
