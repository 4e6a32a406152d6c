/* request.h: what every call has in common, from its submission to its completion.
 *
 * Each kind of request is a struct that embeds this one, with an init function. Its submitter owns
 * the memory, and may read `status`, `failure` and the results that the kind's header names once it
 * has completed. All other fields are the engine's. */

#ifndef REDLOCK_ENGINE_REQUEST_H
#define REDLOCK_ENGINE_REQUEST_H

#include "engine/report.h"

struct request;

typedef void request_fn(struct engine *engine, struct request *request);

struct request_type {
    request_fn *start;     /* optional */
    request_fn *connected; /* optional: follows `start`, once a new client has connected */
    request_fn *stop;      /* optional: lets go of all that it has; `status` is set by then */
    bool needs_every_node; /* for `connected`; else a quorum will do */
    bool survives_close;   /* it comes to its own end; the others are cancelled */
};

enum request_state {
    REQUEST_NEW,
    REQUEST_CONNECTING,
    REQUEST_RUNNING,
    REQUEST_ENDED,
    REQUEST_COMPLETED
};

struct request {
    const struct request_type *type;
    struct completion *completion; /* the submitter's, for finding its own state */
    bool urgent;                   /* the submitter sets this if it blocks: see WORK_BLOCKING */

    redlock_status status;
    struct report *failure; /* for the submitter to free; NULL if there is no more to say */

    enum request_state state;
    struct list link;
    uint64_t unwritten; /* its completion waits until commands up to this sequence are written */
};

void redlock__request_submit(struct engine *engine, struct request *request);

/* Stops the request, and takes `failure` over, which may be NULL. Does nothing to one that has
 * ended. */
void redlock__request_end(struct engine *engine, struct request *request, redlock_status status,
                          struct report *failure);

/* Ends a request that has completed with REDLOCK_OK anew, and so stops it a second time. */
void redlock__request_revise(struct engine *engine, struct request *request, redlock_status status,
                             struct report *failure);

/* Ends it with REDLOCK_CANCELLED. With `at_once` it does not wait for writes. */
void redlock__request_cancel(struct engine *engine, struct request *request, bool at_once);

/* It will not complete before the nodes' threads have written what has been sent so far, so that a
 * process that exits at once leaves no key. */
void redlock__request_await_writes(const struct engine *engine, struct request *request);

/* It stops waiting for a new client's connections. */
void redlock__request_go_ahead(struct engine *engine, struct request *request);

struct report *redlock__request_cancellation(const struct engine *engine);

/* Cancels every request but those that survive a close. */
void redlock__requests_cancel_all(struct engine *engine);
bool redlock__requests_are_idle(const struct engine *engine);

void redlock__requests_nodes_changed(struct engine *engine);

/* The kernel has the node's commands up to this sequence. */
void redlock__requests_note_written(struct engine *engine, unsigned node, uint64_t sequence);

/* Completes those whose writes are done. */
void redlock__requests_complete_written(struct engine *engine);

#endif
