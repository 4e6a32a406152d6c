/* adopt.h: the request for a handle on a lock that is held with a known value. */

#ifndef REDLOCK_ENGINE_ADOPT_H
#define REDLOCK_ENGINE_ADOPT_H

#include "engine/request.h"
#include "engine/slots.h"
#include "engine/vote.h"

struct adopt {
    struct request request;
    struct hold *hold; /* the result: with REDLOCK_OK, a handle on it */

    struct terms terms;
    struct slot_finder slots;
    struct vote_listener listener;
};

/* The terms' strings must last until it has completed. */
void redlock__adopt_init(struct adopt *adopt, const struct terms *terms);

#endif
