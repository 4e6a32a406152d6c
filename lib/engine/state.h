/* state.h: the engine's state. The first few fields are for every file in this folder; each of
 * the rest is written only by the file that is named beside it. */

#ifndef REDLOCK_ENGINE_STATE_H
#define REDLOCK_ENGINE_STATE_H

#include "base/table.h"
#include "engine/exchange.h"
#include "engine/nodes.h"
#include "engine/request.h"
#include "engine/window.h"

struct settings {
    size_t prefix_size;
    char record_key[PREFIX_MAX + sizeof RECORD_SUFFIX];
    char owner[OWNER_MAX + 1];
    int64_t fence_ttl_ms;
    int64_t connect_timeout_ns;
    bool logs;
};

struct engine {
    int64_t now_ns;
    uint64_t random;
    struct entropy *entropy;
    struct settings settings;
    uint64_t counters[REDLOCK_COUNT_HELD_NOW + 1];
    struct effects effects;

    struct heap timers;      /* timer.c */
    struct nodes nodes;      /* nodes.c */
    struct window window;    /* window.c */
    struct list refused;     /* exchange.c: commands that some nodes were not even sent */
    struct exchange records; /* records.c */
    struct timer check_timer;
    struct requests requests;   /* request.c */
    struct list holds;          /* hold.c: those that have a handle */
    struct list undeleted;      /* hold.c: those whose deletion found no memory */
    struct table reentrant;     /* hold.c */
    bool shares_holds;          /* adopt.c, release.c: it has adopted one, or left one to expire */
    struct timer rescue_timer;  /* renewal.c */
    struct table subscriptions; /* subscription.c */
    struct list wait_queues;    /* waiting.c */
    struct table wait_queues_by_keys;
    struct request *closer; /* close.c */
    bool closing;
};

/* For jitter and ids, never for values. */
static inline uint64_t engine_random(struct engine *engine)
{
    return next_random(&engine->random);
}

/* Those of the present node list. */
static inline const struct rules *engine_rules(const struct engine *engine)
{
    return &engine->nodes.current->rules;
}

#endif
