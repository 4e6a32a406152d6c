/* extend.h: the requests on a handle that stays: extending it, and waiting for its loss. They must
 * be cancelled before the handle ends. */

#ifndef REDLOCK_ENGINE_LOCK_EXTEND_H
#define REDLOCK_ENGINE_LOCK_EXTEND_H

#include "engine/lock/round.h"
#include "engine/request.h"

struct extend {
    struct request request;
    struct hold *hold;
    int64_t ttl_ns;
    struct timer turn;
    struct hold_observer observer;
    struct round_listener listener;
};

/* Ends with REDLOCK_LOST. */
struct loss_wait {
    struct request request;
    struct hold *hold;
    struct hold_observer observer;
};

void redlock__extend_init(struct extend *extend, struct hold *hold, int64_t ttl_ns);
void redlock__loss_wait_init(struct loss_wait *wait, struct hold *hold);

#endif
