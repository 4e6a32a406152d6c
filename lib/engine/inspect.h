/* inspect.h: the request for what every node says of one lock. */

#ifndef REDLOCK_ENGINE_INSPECT_H
#define REDLOCK_ENGINE_INSPECT_H

#include "engine/request.h"
#include "engine/view.h"

struct inspect {
    struct request request;
    redlock_view *view; /* the result, for the submitter to free */

    struct target target;
    struct look look;
};

/* The target's strings must last until it has completed. */
void redlock__inspect_init(struct inspect *inspect, const struct target *target);

#endif
