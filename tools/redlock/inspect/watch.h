/* watch.h: following every key of a lock, for `watch` and `status`. */

#ifndef REDLOCK_TOOL_WATCH_H
#define REDLOCK_TOOL_WATCH_H

#include "../cli/arguments.h"
#include "redlock.h"

struct watch;

/* Runs inside redlock_dispatch, for the first view of the key at `index` and for each change. */
typedef void watch_fn(struct watch *watch, size_t index, const redlock_view *view);

struct watch {
    const struct arguments *arguments;
    watch_fn *changed;
    redlock_dispatcher *dispatcher;
    struct key_watch {
        struct watch *all;
        uint64_t seen; /* a hash of the last verdict */
    } each[SLOTS_MAX];
};

/* Given `arguments` and `changed`, starts it. Returns 0, or says what is wrong and returns the
 * exit status. Either way, the caller ends it by freeing the dispatcher. */
int watch_start(struct watch *watch, redlock_client *client);

#endif
