/* fault.c: the things that chaos does to nodes, links and workers. */

#include "fault.h"

#include <inttypes.h>
#include <stdio.h>

const struct fault_traits fault_traits[FAULT_KINDS] = {
    [FAULT_KILL] = {"kill", TARGET_NODE, .lasts = true, .restarts = true},
    [FAULT_RESTART_EMPTY] = {"restart-empty", TARGET_NODE, .restarts = true, .is_loss = true},
    [FAULT_RESTART_DATA] = {"restart-data", TARGET_NODE, .restarts = true},
    [FAULT_FREEZE] = {"freeze", TARGET_NODE, .lasts = true},
    [FAULT_FLUSH_SCRIPTS] = {"flush-scripts", TARGET_NODE, .lasts = false},
    [FAULT_CUT] = {"cut", TARGET_LINK, .lasts = true},
    [FAULT_BLACKHOLE] = {"blackhole", TARGET_LINK, .lasts = true},
    [FAULT_DELAY] = {"delay", TARGET_LINK, .lasts = true},
    [FAULT_RESET] = {"reset", TARGET_LINK, .lasts = false},
    [FAULT_OUTAGE] = {"outage", TARGET_LINK, .lasts = true},
    [FAULT_PAUSE_WORKER] = {"pause-worker", TARGET_WORKER, .lasts = true},
    [FAULT_KILL_WORKER] = {"kill-worker", TARGET_WORKER, .lasts = true},
    [FAULT_SILENCE] = {"silence", TARGET_WORKER, .lasts = true},
    [FAULT_CHANGE_LIST] = {"change-list", TARGET_NODE, .lasts = false},
    [FAULT_FORGET] = {"forget", TARGET_NODE, .is_loss = true},
    [FAULT_RESTART_OLD] = {"restart-old", TARGET_NODE, .lasts = true, .restarts = true,
                           .is_loss = true},
    [FAULT_SWAP] = {"swap", TARGET_NODE, .is_loss = true},
    [FAULT_EVICT] = {"evict", TARGET_NODE, .is_loss = true},
    [FAULT_FAILOVER] = {"failover", TARGET_NODE, .lasts = true, .is_loss = true},
    [FAULT_CLOCK_STEP] = {"clock-step", TARGET_NODE, .is_loss = true},
};

/* The text has room for every node and the longest of each other part. */
struct fault_text fault_describe(const struct fault *fault)
{
    struct fault_text result;
    char *end = result.text;
    end += sprintf(end, "%s", fault_traits[fault->kind].name);
    const char *separator = __builtin_popcount(fault->nodes) > 1 ? " nodes " : " node ";
    for (int node = 0; node < 32; node++) {
        if (has_bit(fault->nodes, node)) {
            end += sprintf(end, "%s%d", separator, node + 1);
            separator = ",";
        }
    }
    if (fault->delay_ms > 0) {
        end += sprintf(end, " by %" PRId64 "ms", fault->delay_ms);
    }
    if (fault->kind == FAULT_SILENCE) {
        end +=
            sprintf(end, " the connections of %sworker", fault->worker == THE_HOLDER ? "the " : "");
    }
    if (fault->worker >= 0) {
        sprintf(end, "%s %d", fault->nodes != 0 ? " for worker" : "", fault->worker + 1);
    } else if (fault->worker == THE_HOLDER) {
        sprintf(end, " that holds the lock");
    }
    return result;
}
