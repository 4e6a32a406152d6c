/* nodes.h: the node table: what the client knows of each node, and which are in its list.
 * Other files in this folder may read every field here. */

#ifndef REDLOCK_ENGINE_NODES_H
#define REDLOCK_ENGINE_NODES_H

#include "core/guard.h"
#include "engine/engine.h"

struct connection_entry {
    struct node_status status;
    uint64_t drops; /* connections that have ended */

    /* exchange.c writes these. */
    size_t backlog;          /* commands that have yet to have their last outcome */
    uint64_t last_queued;    /* the sequence of the last one */
    uint64_t last_written;   /* and of the last that the kernel has */
    int64_t silent_since_ns; /* while there is a backlog */
};

struct node_entry {
    char label[LABEL_SIZE];
    struct connection_entry connections[CONNECTION_KINDS];
    char run_id[INFO_WORD_SIZE]; /* of the server that it stands for, even while down */
    uint64_t rank;               /* the same in every client; see queue.c */
    int64_t round_trip_ns;       /* close to the shortest of late */
    int64_t measured_ns;
    bool warned;

    struct slot_queue held; /* exchange.c: replies that wait for a read of the record */
    int64_t check_at_ns;    /* records.c: when the next full check is due */
    int64_t evictions;      /* records.c: see RECORD_EVICTIONS */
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
    nodeset in_phase[NODE_DOWN + 1];
    nodeset holding; /* exchange.c: have replies that are `held` */
    nodeset
        checked; /* records.c: a full check has been answered, and nothing has surprised since */
    struct ages ages;
    int64_t opened_ns;
};

/* Makes sure that each node of the plan has an entry. Returns false when out of memory. */
bool redlock__nodes_prepare(struct engine *engine, const struct node_plan *plan);

/* Makes a prepared plan the present list. */
void redlock__nodes_adopt_plan(struct engine *engine, const struct node_plan *plan);

struct list_version *redlock__nodes_use(struct engine *engine);
void redlock__nodes_stop_using(struct engine *engine, struct list_version *version);

/* These nodes get no more commands. */
void redlock__nodes_retire(struct engine *engine, nodeset nodes);

/* The first entry to reach a server speaks for it: any other is given a fault. */
void redlock__nodes_check_identity(struct engine *engine, unsigned node, const struct info *info,
                                   struct fault *fault);

void redlock__nodes_set_status(struct engine *engine, unsigned node, enum connection_kind kind,
                               const struct node_status *status);

/* Gives the two fields of redlock_key and redlock_node_health. */
void redlock__nodes_tell_age(const struct engine *engine, unsigned node, int64_t *age_ms,
                             const char **last_loss);

/* Tells the log that the node has lost data. */
void redlock__nodes_log_loss(struct engine *engine, unsigned node);

/* A command that was queued at `queued_ns` has been answered. */
void redlock__nodes_measure(struct engine *engine, unsigned node, int64_t queued_ns);

/* The round trip within which a quorum of the nodes that are up answer, or all of them if they are
 * too few. */
int64_t redlock__nodes_quorum_trip_ns(const struct engine *engine);

/* Is a quorum of this list up, or about to be? */
bool redlock__nodes_are_reachable(const struct engine *engine, const struct rules *rules);

/* Has the nodes that are down try again soon. */
void redlock__nodes_hurry(struct engine *engine);

const struct node_status *redlock__node_status(const struct engine *engine, unsigned node);

#endif
