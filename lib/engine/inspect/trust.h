/* trust.h: the request to find out whether the nodes can vote, and to declare that no lock is
 * held on them, so that they do at once. */

#ifndef REDLOCK_ENGINE_INSPECT_TRUST_H
#define REDLOCK_ENGINE_INSPECT_TRUST_H

#include "engine/request.h"
#include "engine/send.h"

enum trust_step {
    TRUST_EXAMINE, /* only see that every node answers, and that none is old beside a young one */
    TRUST_WRITE,
    TRUST_NOTHING, /* only see that every node answers, and that none is young */
    TRUST_REACH,   /* only see that a quorum answers, and shows its age */
};

struct trust {
    struct request request;
    enum trust_step step;
    int64_t give_up_ns;
    struct timer timer;
    struct listener listener;
    nodeset reached;
    char failures[ERROR_SIZE];
};

void redlock__trust_init(struct trust *trust, enum trust_step step);

#endif
