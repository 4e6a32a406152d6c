/* watches.h: a watch on each key of a lock. */

#ifndef REDLOCK_TOOL_WATCHES_H
#define REDLOCK_TOOL_WATCHES_H

#include "arguments.h"
#include "redlock.h"

struct watches;

/* Runs inside redlock_dispatch, for the first view of the key at `index` and for each change. */
typedef void watches_fn(struct watches *watches, size_t index, const redlock_view *view);

struct watches {
    const struct arguments *arguments;
    watches_fn *changed;
    redlock_dispatcher *dispatcher;
    struct watch {
        struct watches *all;
    } each[SLOTS_MAX];
};

/* Given `arguments` and `changed`, starts them. Returns 0, or says what is wrong and returns the
 * exit status. Either way, the caller ends them by freeing the dispatcher. */
int watches_start(struct watches *watches, redlock_client *client);

#endif
