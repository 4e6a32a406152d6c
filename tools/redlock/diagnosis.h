/* diagnosis.h: what the health of the nodes means for locks. Decisions only. */

#ifndef REDLOCK_TOOL_DIAGNOSIS_H
#define REDLOCK_TOOL_DIAGNOSIS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "examination.h"

enum { NODES_MAX = 31, FINDINGS_MAX = 8 * NODES_MAX };

/* One trouble, on all the nodes that have it. */
struct finding {
    bool fatal;       /* it makes the deployment unfit */
    const char *code; /* for programs */
    uint32_t nodes;   /* a bit for each; none if it concerns the whole */
    char message[720];
    const char *remedy;
};

struct diagnosis {
    bool fit;
    size_t voters;
    size_t spare; /* how many more nodes may fail */
    size_t finding_count;
    struct finding findings[FINDINGS_MAX]; /* the fatal ones first */
};

void diagnose(const struct examination *examination, struct diagnosis *diagnosis);

#endif
