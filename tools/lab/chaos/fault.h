/* fault.h: the things that chaos does to nodes, links and workers. */

#ifndef CHAOS_FAULT_H
#define CHAOS_FAULT_H

#include "common/numbers.h"

enum fault_kind {
    FAULT_KILL,
    FAULT_RESTART_EMPTY,
    FAULT_RESTART_DATA,
    FAULT_FREEZE,
    FAULT_FLUSH_SCRIPTS,
    FAULT_CUT,
    FAULT_BLACKHOLE,
    FAULT_DELAY,
    FAULT_RESET,
    FAULT_OUTAGE,
    FAULT_PAUSE_WORKER,
    FAULT_KILL_WORKER,
    FAULT_SILENCE,
    FAULT_CHANGE_LIST,
    FAULT_FORGET,
    FAULT_RESTART_OLD,
    FAULT_SWAP,
    FAULT_EVICT,
    FAULT_FAILOVER,
    FAULT_CLOCK_STEP,
    FAULT_KINDS
};

enum fault_target { TARGET_NODE, TARGET_LINK, TARGET_WORKER };

struct fault_traits {
    const char *name;
    enum fault_target target;
    bool lasts; /* else it is over as soon as it is done */
    bool restarts;
    bool is_loss; /* the node loses data, at the end if it lasts; several nodes can at once */
};

extern const struct fault_traits fault_traits[FAULT_KINDS];

/* Whether the restart guard may distrust the node afterwards. */
static inline bool fault_makes_young(enum fault_kind kind)
{
    return fault_traits[kind].restarts || fault_traits[kind].is_loss;
}

/* In place of a worker's index. */
enum { NO_WORKER = -1, EVERY_WORKER = -2, THE_HOLDER = -3 };

struct fault {
    enum fault_kind kind;
    int worker;
    uint32_t nodes; /* a bit for each */
    int64_t at_ms;
    int64_t duration_ms;
    int64_t delay_ms; /* each way, for FAULT_DELAY */
};

struct fault_text {
    char text[192];
};

/* Such as "cut node 2 for worker 1". */
struct fault_text fault_describe(const struct fault *fault);

#endif
