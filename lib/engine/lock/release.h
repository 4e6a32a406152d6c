/* release.h: the requests that end a handle: releasing and detaching. Each takes over the handle's
 * reference to its hold, cannot be cancelled, and acts on the nodes only for the last handle. */

#ifndef REDLOCK_ENGINE_LOCK_RELEASE_H
#define REDLOCK_ENGINE_LOCK_RELEASE_H

#include "engine/lock/round.h"
#include "engine/request.h"

/* Abandoning it only stops the wait for its result. */
struct release {
    struct request request;
    struct hold *hold;
    struct round_listener listener;
    struct hold_observer observer; /* while the cause of a loss is being found out */
};

struct detach {
    struct request request;
    struct hold *hold;
    struct hold_observer observer;
    struct timer timer;
};

void redlock__release_init(struct release *release, struct hold *hold);
void redlock__detach_init(struct detach *detach, struct hold *hold);

/* Ends a handle as a release request does, with nobody waiting for the result. WORK_BLOCKING sends
 * it inside this call. */
void redlock__release_unheard(struct engine *engine, struct hold *hold, enum work work);

/* Releases every hold. Their handles stay, and find them lost. */
void redlock__release_all(struct engine *engine);

#endif
