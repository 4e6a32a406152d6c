/* findings.h: what `doctor` asks of the nodes, and what their answers mean for locks. */

#ifndef REDLOCK_TOOL_FINDINGS_H
#define REDLOCK_TOOL_FINDINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../cli/arguments.h"
#include "redlock.h"

enum { NODES_MAX = 31, FINDINGS_MAX = 8 * NODES_MAX };

/* One trouble, on all the nodes that have it. */
struct finding {
    bool fatal;       /* it makes the deployment unfit */
    const char *code; /* for programs */
    uint32_t nodes;   /* a bit for each; none if it concerns the whole */
    char message[720];
    const char *remedy;
};

struct doctor {
    /* What the nodes said. */
    redlock_health *health;
    redlock_history *history; /* without rows */
    int64_t ttl_ms;           /* that the nodes must be fit for */
    char refusal[600];  /* why a free name was not granted with that ttl, on one line; or "" */
    const char *name;   /* of the lock that the user named, or NULL */
    redlock_view *view; /* of that lock */

    /* What that means. */
    bool fit;
    size_t voters;
    size_t spare; /* how many more nodes may fail */
    size_t finding_count;
    struct finding findings[FINDINGS_MAX]; /* the fatal ones first */
};

/* Fills in a zeroed `doctor`. Returns 0, or says what is wrong and returns the exit status. Either
 * way, the caller frees `health`, `history` and `view`. */
int findings_gather(struct doctor *doctor, redlock_client *client,
                    const struct arguments *arguments);

/* Whether the node's vote counts for max_ttl, or else for a ttl of up to 10 s. */
bool node_votes(const redlock_node_health *node);

#endif
