/* turn.h: what a built-in worker asks for in one turn at the lock, and how it then behaves. */

#ifndef CHAOS_TURN_H
#define CHAOS_TURN_H

#include "chaos/plan.h"
#include "common/random.h"

#define LOCK_NAME "chaos"

struct turn {
    const char *names[RESOURCES];
    size_t name_count;
    uint32_t resources; /* a bit for each of the names */
    redlock_options options;
    int64_t work_ms;
    bool extends;
};

/* A single attempt at a plain lock, to be held for no time. */
struct turn turn_plain(const struct plan *plan);

struct turn turn_draw(const struct plan *plan, struct random *random);

#endif
