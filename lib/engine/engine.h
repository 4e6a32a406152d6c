/* engine.h: every decision of a client, as one state machine.
 *
 * An event and the time go in; effects come out. The engine has no mutex, clock, randomness or
 * I/O of its own, so the same code runs on real nodes (lib/runtime) and simulated ones
 * (tests/simulation). Whoever drives it must
 *   - step it from one thread at a time, with a time that never goes back;
 *   - carry out and clear its effects, and send each node its commands in the order given;
 *   - give each command that it was handed one verdict and one last outcome (node/slot.h);
 *   - step it again by `deadline_ns`. */

#ifndef REDLOCK_ENGINE_ENGINE_H
#define REDLOCK_ENGINE_ENGINE_H

#include "engine/effects.h"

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
        struct {
            struct acquire *acquire;
            bool cancelled;
        } claim;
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

/* `plan` must give node i the index i. Returns NULL when out of memory. */
struct engine *redlock__engine_new(const struct node_plan *plan, struct entropy *entropy,
                                   uint64_t seed, int64_t now_ns);

/* After a close request has completed, every command has had its last outcome, and every handle
 * has been ended. Ignores NULL. */
void redlock__engine_free(struct engine *engine);

void redlock__engine_step(struct engine *engine, const struct event *event, int64_t now_ns);

/* Adds to the commands the reads that must follow them. One serves all those of several steps. */
void redlock__engine_seal(struct engine *engine);

/* What the steps so far have asked for. The driver clears each effect as it carries it out. */
struct effects *redlock__engine_effects(struct engine *engine);

/* Returns REDLOCK_OK; REDLOCK_BUSY while the list before the present one is in use and the plan
 * has other nodes than the present one; REDLOCK_CANCELLED; or REDLOCK_SYSTEM. A node that the plan
 * adds needs an index with no commands outstanding. */
redlock_status redlock__engine_can_take(struct engine *engine, const struct node_plan *plan);

uint64_t redlock__engine_count(const struct engine *engine, redlock_counter counter);
bool redlock__engine_is_closing(const struct engine *engine);

#endif
