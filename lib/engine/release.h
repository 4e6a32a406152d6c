/* release.h: the requests that end a handle: releasing and detaching. Each takes over the handle's
 * reference to its hold, cannot be cancelled, and acts on the nodes only for the last handle. */

#ifndef REDLOCK_ENGINE_RELEASE_H
#define REDLOCK_ENGINE_RELEASE_H

#include "engine/request.h"
#include "engine/vote.h"

/* Abandoning it only stops the wait for its result. */
struct release {
    struct request request;
    struct hold *hold;
    struct vote_listener listener;
};

struct detach {
    struct request request;
    struct hold *hold;
    struct hold_observer observer;
    struct timer timer;
};

void redlock__release_init(struct release *release, struct hold *hold);
void redlock__detach_init(struct detach *detach, struct hold *hold);

/* Ends the handle of a grant that never reached its caller, and undoes its cooldown. */
void redlock__release_unclaimed(struct engine *engine, struct hold *hold);

/* Releases every hold. Their handles stay, and find them lost. */
void redlock__release_all(struct engine *engine);

#endif
