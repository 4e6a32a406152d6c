/* state.h: the engine's state, and the small structs that its files embed in their own. Any file
 * may read a field; one that names a file is written only there. */

#ifndef REDLOCK_ENGINE_STATE_H
#define REDLOCK_ENGINE_STATE_H

#include "base/heap.h"
#include "base/reserve.h"
#include "base/table.h"
#include "core/guard.h"
#include "engine/event.h"

/* ---- scheduler.c ---- */

/* The last four share the window, so that none starves. */
enum work {
    WORK_TIMED,          /* waits for a time, and not for room */
    WORK_BLOCKING,       /* a blocked caller's starts at once: there are only as many as threads */
    WORK_URGENT_RENEWAL, /* of a lease that is half gone, or in danger; it goes before the rest */
    WORK_RENEWAL,        /* one that has time to spare, or a repair */
    WORK_RELEASE,        /* and extensions by hand, which must fail if there is no quorum */
    WORK_ACQUIRE,
    WORK_BACKGROUND, /* watches, listings, check-ins, and retries that are unlikely to win */
    WORK_KINDS,
};

struct timer;
typedef void timer_fn(struct engine *engine, struct timer *timer);

/* Something to do at a later step. It starts zeroed. */
struct timer {
    struct heap_entry entry;
    timer_fn *fire;
    enum work work;
};

/* A command's part of the window. */
struct load {
    unsigned cost;
    enum work work;
    bool was_idle; /* little else was in flight when it was sent */
};

struct scheduler {
    struct heap heaps[WORK_KINDS];
    int64_t arrivals;
    enum work running; /* commands are charged to it */
    int64_t served[WORK_KINDS];
    int64_t last_served;
    int64_t blocked_ns; /* when a blocked caller last had a turn */

    size_t in_flight;
    size_t in_flight_of[WORK_KINDS];
    size_t halves; /* twice the window, beyond its least size */
    int64_t idle_trip_ns;
};

/* ---- send.c ---- */

struct listener;

typedef void answer_fn(struct engine *engine, struct listener *listener, unsigned node,
                       const struct result *result);

struct listener_hooks {
    void (*finished)(struct engine *engine, struct listener *listener); /* with one command */
    bool (*wants_keys)(struct listener *listener); /* it has not sent their deletion */
};

/* Embedded in whoever wants a command's results. It starts zeroed. */
struct listener {
    answer_fn *answered;
    const struct listener_hooks *hooks; /* optional, and only for redlock__send */
    struct sent *question;              /* of redlock__ask */
    nodeset pending;                    /* have yet to answer that */
};

/* ---- nodes.c ---- */

struct connection_entry {
    struct node_status status;
    uint64_t drops; /* connections that have ended */

    /* send.c writes these. */
    size_t backlog;          /* commands that have yet to have their last outcome */
    uint64_t last_queued;    /* the sequence of the last one */
    uint64_t last_written;   /* and of the last that the kernel has */
    int64_t silent_since_ns; /* while there is a backlog */
};

struct node_entry {
    char label[LABEL_SIZE];
    struct connection_entry connections[CONNECTION_KINDS];
    char run_id[INFO_WORD_SIZE]; /* of the server that it stands for, even while down */
    uint64_t rank;               /* the same in every client; see channel.c */
    int64_t round_trip_ns;       /* close to the shortest of late */
    int64_t measured_ns;
    int64_t clock_offset_ns; /* its wall clock less the engine's, or a little less */
    int64_t clock_read_ns;   /* when that was learnt */
    bool warned;

    struct entry_queue held;  /* send.c: replies that wait for a read of the record */
    char refusal[FAULT_SIZE]; /* lock/round.c: why it turned the last extension down, or empty */

    /* records.c writes these. */
    int64_t check_at_ns; /* when the next full check is due */
    int64_t evictions;   /* see RECORD_EVICTIONS */
    unsigned open_checks;
    bool awaits_check; /* a read is to follow the next answer to one */
};

/* One version of the node list. A hold stays with the version that it was won on until it has
 * been renewed on the next. */
struct list_version {
    struct rules rules;
    unsigned char order[NODES_MAX]; /* the nodes' indexes, as listed */
    size_t users;
};

struct nodes {
    struct node_entry *entries[NODES_MAX];
    struct list_version versions[2];
    struct list_version *current;
    struct list_version *previous; /* NULL once nothing uses it */
    nodeset present;               /* in either version, and so open to commands */
    nodeset starting;              /* on their first try to connect with the present settings */
    unsigned plan_number;          /* of those settings */
    nodeset in_phase[NODE_DOWN + 1];
    nodeset holding; /* send.c: have replies that are `held` */
    nodeset
        checked; /* records.c: a full check has been answered, and nothing has surprised since */
    struct ages ages;
    int64_t opened_ns;
};

/* ---- The whole ---- */

struct settings {
    size_t prefix_size;
    char record_key[PREFIX_MAX + sizeof RECORD_SUFFIX];
    char owner[OWNER_MAX + 1];
    int64_t fence_ttl_ms;
    int64_t connect_timeout_ns;
    bool logs;
};

/* request.c: each request that has been submitted, and has not completed, is on one of these. */
struct requests {
    struct list connecting;
    struct list running;
    struct list unwritten;
    struct timer connect_timer;
};

struct engine {
    int64_t now_ns;
    int64_t wall_offset_ns; /* the wall clock less `now_ns`, when the client was opened */
    uint64_t random;
    struct entropy *entropy;
    struct settings settings;
    uint64_t counters[REDLOCK_COUNT_HELD_MS + 1]; /* for the times, see engine_count_span */
    struct effects effects;
    struct reserve reserve; /* for keeping the locks that are held */
    bool lacks_memory;      /* an attempt has found so in this step */

    struct scheduler scheduler;
    struct nodes nodes;
    struct requests requests;
    struct list refused;        /* send.c: commands that some nodes were not even sent */
    struct listener records;    /* records.c */
    struct timer check_timer;   /* records.c */
    struct table subscriptions; /* channel.c */

    struct list holds;            /* lock/hold.c: those that have a handle */
    struct list undeleted;        /* lock/hold.c: those whose deletion found no memory */
    struct table reentrant;       /* lock/hold.c */
    bool shares_holds;            /* lock/: it has adopted one, or left one to expire */
    struct timer reconnect_timer; /* lock/renewal.c */

    struct list lines;            /* wait/waiting.c */
    struct table lines_by_keys;   /* wait/waiting.c */
    struct table wanted_keys;     /* wait/waiting.c: of the waiters that have a re-entry id */
    struct table leading_entries; /* wait/queue.c: those that other lines park behind */

    size_t watch_count; /* inspect/watch.c */

    struct request *closer; /* engine.c */
    bool closing;
};

/* For jitter and ids, never for values. */
static inline uint64_t engine_random(struct engine *engine)
{
    return next_random(&engine->random);
}

/* Counts the start (1) or the end (-1) of a wait or a hold. `time` has the sum of the ends less
 * that of the starts, in microseconds and modulo 2^64, so that no hold has to remember its start.
 */
static inline void engine_count_span(struct engine *engine, redlock_counter running,
                                     redlock_counter time, int change)
{
    engine->counters[running] += (uint64_t)change;
    engine->counters[time] -= (uint64_t)(change * (engine->now_ns / 1000));
}

/* Those of the present node list. */
static inline const struct rules *engine_rules(const struct engine *engine)
{
    return &engine->nodes.current->rules;
}

static inline const struct node_status *node_status(const struct engine *engine, unsigned node)
{
    return &engine->nodes.entries[node]->connections[COMMAND_CONNECTION].status;
}

#endif
