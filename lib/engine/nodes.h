/* nodes.h: the node table: what the client knows of each node, and which are in its list. */

#ifndef REDLOCK_ENGINE_NODES_H
#define REDLOCK_ENGINE_NODES_H

#include "engine/state.h"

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

/* A token to propose: the nodes' clocks in microseconds, or a little less. 0 for none. */
uint64_t redlock__nodes_propose_token(const struct engine *engine);

/* The node has turned a proposal down, and made this its counter: as a rule its clock. */
void redlock__nodes_learn_clock(struct engine *engine, unsigned node, int64_t counter);

/* Is a quorum of this list up, or about to be? */
bool redlock__nodes_are_reachable(const struct engine *engine, const struct rules *rules);

/* Has the nodes that are down try again soon. */
void redlock__nodes_hurry(struct engine *engine);

#endif
