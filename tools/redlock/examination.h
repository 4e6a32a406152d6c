/* examination.h: all that `doctor` asks of the nodes. */

#ifndef REDLOCK_TOOL_EXAMINATION_H
#define REDLOCK_TOOL_EXAMINATION_H

#include "arguments.h"
#include "redlock.h"

struct examination {
    redlock_health *health;
    int64_t ttl_ms;     /* that the nodes must be fit for */
    char refusal[600];  /* why a free name was not granted with that ttl, on one line; or "" */
    const char *name;   /* of the lock that the user named, or NULL */
    redlock_view *view; /* of that lock */
};

/* Returns 0, or says what is wrong and returns the exit status. Either way, the caller must call
 * examination_free. */
int examine(redlock_client *client, const struct arguments *arguments,
            struct examination *examination);

void examination_free(struct examination *examination);

/* Whether the node's vote counts, unless the restart guard doubts it. */
bool node_votes(const redlock_node_health *node);

/* Whether it stores a lock when asked. */
bool node_grants(const redlock_node_health *node);

size_t count_voters(const redlock_health *health);

#endif
