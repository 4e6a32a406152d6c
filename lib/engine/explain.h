/* explain.h: puts a failed vote into words: the lock, the cause, and each node's part in it.
 * The functions that return a report return NULL when out of memory. */

#ifndef REDLOCK_ENGINE_EXPLAIN_H
#define REDLOCK_ENGINE_EXPLAIN_H

#include "engine/vote.h"

/* NULL for a vote that won, or that failed for no reason of the nodes'. */
struct report *redlock__explain_vote(const struct engine *engine, const struct vote *vote);

/* For an attempt that was not made, because too few nodes are old enough for its ttl. */
struct report *redlock__explain_youth(const struct engine *engine, const struct target *target,
                                      int64_t ttl_ns);

/* Adds a line for each of these young nodes: what happened to it, and when it will vote. */
void redlock__explain_young(const struct engine *engine, const struct rules *rules, nodeset nodes,
                            int64_t ttl_ns, char lines[ERROR_SIZE]);

/* Adds a node's line to a message. */
void redlock__explain_node(const struct engine *engine, unsigned node, const char *reason,
                           char lines[ERROR_SIZE]);

/* Adds a line for each of these nodes that is not up. */
void redlock__explain_absent(const struct engine *engine, nodeset nodes, char lines[ERROR_SIZE]);

/* Adds a duration, in the unit that reads best. */
void redlock__explain_duration(int64_t duration_ms, char *out, size_t capacity);

#endif
