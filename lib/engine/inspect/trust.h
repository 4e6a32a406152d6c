/* trust.h: the request to declare that no lock is held on the nodes, so that they vote at once. */

#ifndef REDLOCK_ENGINE_INSPECT_TRUST_H
#define REDLOCK_ENGINE_INSPECT_TRUST_H

#include "engine/request.h"
#include "engine/send.h"

enum trust_step {
    TRUST_EXAMINE, /* only see that every node answers, and that none is old beside a young one */
    TRUST_WRITE,
    TRUST_NOTHING, /* only see that every node answers, and that none is young */
};

struct trust {
    struct request request;
    enum trust_step step;
    int64_t give_up_ns;
    struct timer timer;
    struct listener listener;
    char failures[ERROR_SIZE];
};

void redlock__trust_init(struct trust *trust, enum trust_step step);

#endif
