/* break.h: the request to delete someone else's lock. */

#ifndef REDLOCK_ENGINE_INSPECT_BREAK_H
#define REDLOCK_ENGINE_INSPECT_BREAK_H

#include "base/table.h"
#include "engine/inspect/view.h"
#include "engine/request.h"

struct lock_break {
    struct request request;

    struct target target;
    struct poll poll;
    struct listener readers;
    nodeset shared_on;   /* the nodes that may have readers which we have not seen */
    struct list holders; /* whose values are being deleted */
    struct table holders_by_value;
    unsigned pages;
    bool has_other_type;
    bool may_return;  /* no node has the key, but they may have forgotten it */
    bool has_history; /* the submitter sets it */
    nodeset silent;
    char reasons[ERROR_SIZE]; /* a line for each of those */
};

/* With an empty value in the target, it breaks whoever holds the lock at the start. The target's
 * strings must last until it has completed. */
void redlock__break_init(struct lock_break *lock_break, const struct target *target);

#endif
