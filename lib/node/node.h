/* node.h: one connection to a node with its thread, as the layer above sees it. */

#ifndef REDLOCK_NODE_NODE_H
#define REDLOCK_NODE_NODE_H

#include "node/connection.h"

struct node;

/* Returns 0 or an errno. */
int redlock__node_start(const struct node_setup *setup, struct node **out);

/* The next four take effect once the caller has woken wake_fd. */

/* Moves commands to the node's queue. `sequence` must not fall from one call to the next. Returns
 * false if a wake is due already, and so need not be made. */
bool redlock__node_submit(struct node *node, struct entry_queue *entries, uint64_t sequence);

/* Cuts a back-off short; with `replace`, also gives up on a connection that has stalled. */
void redlock__node_hurry(struct node *node, bool replace);

/* The endpoint serves from the next connection on. */
void redlock__node_update(struct node *node, const struct node_settings *settings);

/* The thread ends once the node has taken what waits for it, or has stalled, and by
 * `deadline_ns`. One that has never connected is waited for only if `eager`. Nothing may be
 * submitted afterwards, except from the `answered` hook. */
void redlock__node_stop(struct node *node, int64_t deadline_ns, bool eager);

/* Waits for a stopped thread, by when every command has had its last outcome. Ignores NULL. */
void redlock__node_free(struct node *node);

#endif
