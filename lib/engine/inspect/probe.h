/* probe.h: the request to examine each node, and to try on a scratch key what a lock needs of it.
 */

#ifndef REDLOCK_ENGINE_INSPECT_PROBE_H
#define REDLOCK_ENGINE_INSPECT_PROBE_H

#include "engine/request.h"
#include "engine/send.h"

struct probe {
    struct request request;
    redlock_health *health; /* the result, for the submitter to free */

    struct health_record *record;
    int64_t wall_offset_ns;
    unsigned step;
    struct listener listener;
    int64_t asked_ns;
    nodeset present; /* have replied to everything so far */
    nodeset agreed;  /* said yes to the last step */
    char key[KEY_CAPACITY];
    char id[WAITER_ID_SIZE + 1];
};

/* The scratch key is beside `key`. `wall_offset_ns` is the wall clock less the engine's. */
void redlock__probe_init(struct probe *probe, const char *key, int64_t wall_offset_ns);

#endif
