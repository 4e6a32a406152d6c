/* extend.h: the requests on a handle that stays. They must be cancelled before the handle ends. */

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

/* Ends with REDLOCK_LOST; or, as a check, at once with how the lock stands. */
struct loss_wait {
    struct request request;
    struct hold *hold;
    struct hold_observer observer;
};

void redlock__extend_init(struct extend *extend, struct hold *hold, int64_t ttl_ns);
void redlock__loss_wait_init(struct loss_wait *wait, struct hold *hold);
void redlock__check_init(struct loss_wait *check, struct hold *hold);

#endif
