/* event.h: what the engine is told, and what it asks its driver to do. */

#ifndef REDLOCK_ENGINE_EVENT_H
#define REDLOCK_ENGINE_EVENT_H

#include "base/list.h"
#include "node/entry.h"
#include "node/status.h"

/* A connection that has subscribed can do nothing else, so a node may have two. */
enum connection_kind { COMMAND_CONNECTION, PUBSUB_CONNECTION, CONNECTION_KINDS };

struct engine;
struct acquire;
struct request;

/* Fills `bytes` unpredictably, for a lock's value, or returns false. */
struct entropy {
    bool (*read)(struct entropy *entropy, unsigned char *bytes, size_t size);
};

/* The nodes of `config`, and the index of each in the client's table. */
struct node_plan {
    const redlock_config *config;
    unsigned char indexes[NODES_MAX];
    unsigned number; /* counts the changes */
};

static inline nodeset plan_nodes(const struct node_plan *plan)
{
    nodeset nodes = 0;
    for (size_t i = 0; i < plan->config->nodes.count; i++) {
        nodes |= nodeset_of(plan->indexes[i]);
    }
    return nodes;
}

struct node_reply {
    struct outcome outcome;
    struct result result; /* with a verdict */
};

enum event_type {
    EVENT_TIME,        /* nothing has happened but that */
    EVENT_SUBMIT,      /* `request`, as the init function of its type left it */
    EVENT_CANCEL,      /* `request` ends with REDLOCK_CANCELLED, unless it has ended */
    EVENT_ABANDON,     /* the same, and completes in this very step */
    EVENT_CLAIM,       /* `claim`: see redlock__acquire_claim */
    EVENT_RELEASE,     /* a handle on `hold`, with nobody waiting for the result */
    EVENT_REPORT,      /* how the work under `report.hold` has ended, for the history */
    EVENT_HANDSHAKE,   /* `node` has reached a server; its fault is set if that must not vote */
    EVENT_CHANGED,     /* the `status` of `node`'s connection */
    EVENT_REPLIES,     /* from `node`'s connection */
    EVENT_WRITTEN,     /* the kernel has `node`'s commands up to `sequence` */
    EVENT_PUBLISHED,   /* on `channel` */
    EVENT_RECONFIGURE, /* to `plan`, which redlock__engine_can_take has approved */
};

struct event {
    enum event_type type;
    unsigned node;
    enum connection_kind connection;
    union {
        struct request *request;
        struct hold *hold;
        struct {
            struct acquire *acquire;
            bool cancelled;
        } claim;
        struct {
            struct hold *hold;
            const struct history_event *end;
        } report;
        struct {
            const struct info *info;
            struct fault *fault;
        } handshake;
        const struct node_status *status;
        struct {
            const struct node_reply *items;
            size_t count;
        } replies;
        uint64_t sequence;
        struct {
            const char *bytes;
            size_t size;
        } channel;
        const struct node_plan *plan;
    };
};

struct effects {
    /* Commands to send. They may be left here
     * for a moment, to go with those of later steps. */
    nodeset sending[CONNECTION_KINDS];
    struct entry_queue sends[CONNECTION_KINDS][NODES_MAX];
    uint64_t sequence;  /* of the last command so far */
    nodeset unread;     /* call redlock__engine_seal before any command is sent */
    bool awaits_writes; /* a completion waits for EVENT_WRITTEN */

    nodeset hurry;   /* to connect again soon */
    nodeset replace; /* among those: to give up on a connection that has stalled */

    nodeset retire; /* get no more commands, and should stop by the time given */
    int64_t retire_by_ns[NODES_MAX];
    bool retire_eagerly; /* even one that has never been reached may be owed a deletion */

    struct list completed; /* of struct request, which the engine has let go of */
    struct list log;       /* of struct report, to be freed */
    int64_t deadline_ns;
};

#endif
