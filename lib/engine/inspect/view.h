/* view.h: asks every node about one key, and judges by quorum who holds it. */

#ifndef REDLOCK_ENGINE_INSPECT_VIEW_H
#define REDLOCK_ENGINE_INSPECT_VIEW_H

#include "engine/request.h"
#include "engine/send.h"

struct poll;

/* Takes the view over, to end with free(). It may start another poll. */
typedef void poll_fn(struct engine *engine, struct poll *poll, redlock_view *view);

/* Embedded in whoever asks. Zero it, and set `done`. */
struct poll {
    poll_fn *done;
    bool is_prompt; /* it ends as soon as a quorum agrees; else it waits for every node */
    bool counts_slots;
    bool reads_ages;  /* behind the key, so that a flush is not taken for a release */
    int64_t watch_ms; /* see VERB_INSPECT */

    struct listener listener;
    struct listener ages;
    nodeset unread;
    struct view_record *record;
};

/* `done` never runs inside this call. Returns false when out of memory. */
bool redlock__poll_start(struct engine *engine, struct poll *poll, const struct target *target,
                         int64_t timeout_ns);

/* Does nothing if it is not running. */
void redlock__poll_stop(struct engine *engine, struct poll *poll);

/* The index in the node table of the view's node at `position`. */
unsigned redlock__view_node(const redlock_view *view, size_t position);

/* Whether that node has a cooldown that is not withdrawn, and how many readers it has. */
bool redlock__view_has_cooldown(const redlock_view *view, size_t position);
size_t redlock__view_readers(const redlock_view *view, size_t position);

/* Have a quorum of the nodes answered? */
bool redlock__view_has_quorum(const redlock_view *view);

/* Is it the same state, and for an exclusive lock the same holder? */
bool redlock__keys_agree(const redlock_key *a, const redlock_key *b);

/* The request for what every node says of one lock. */
struct inspect {
    struct request request;
    redlock_view *view; /* the result, for the submitter to free */

    struct target target;
    struct poll poll;
};

/* The target's strings must last until it has completed. */
void redlock__inspect_init(struct inspect *inspect, const struct target *target);

#endif
