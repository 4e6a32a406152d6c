/* watch.h: the request for the next view of a lock that differs from the last. It is submitted
 * again for each, so a watcher that is slow to take them holds no backlog. */

#ifndef REDLOCK_ENGINE_INSPECT_WATCH_H
#define REDLOCK_ENGINE_INSPECT_WATCH_H

#include "engine/channel.h"
#include "engine/inspect/view.h"
#include "engine/request.h"

struct watch {
    struct request request;
    redlock_view *view; /* the result, for the submitter to free */

    struct target target;
    bool has_last;
    redlock_key last; /* its verdict */
    size_t last_readers;
    size_t last_slots;
    int64_t count_at_ns; /* when to look for slots again */
    char last_value[VALUE_SIZE_MAX];
    struct poll poll;
    struct subscription subscription;
    struct timer timer;
    int64_t pause_ns;
    int64_t confirmed_until_ns; /* the last view's holder has its key until then */
    int64_t disputed_since_ns;
    bool is_outdated; /* something was published during the poll */
};

/* `last` is NULL the first time. The target's strings must last until it has completed. */
void redlock__watch_init(struct watch *watch, const struct target *target,
                         const redlock_view *last);

#endif
