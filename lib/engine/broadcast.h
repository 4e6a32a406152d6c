/* broadcast.h: one command to some nodes, with a deadline for their answers. */

#ifndef REDLOCK_ENGINE_BROADCAST_H
#define REDLOCK_ENGINE_BROADCAST_H

#include "engine/engine.h"

struct broadcast;

/* Runs once for each node, with a failure for one that has not answered by the deadline. The
 * broadcast has ended by the time that it runs for the last. It may stop or restart the broadcast.
 */
typedef void answer_fn(struct engine *engine, struct broadcast *broadcast, unsigned node,
                       const struct result *result);

/* Embedded in whoever wants the answers. It starts zeroed. */
struct broadcast {
    nodeset pending; /* the owner may read this */
    answer_fn *answered;
    struct broadcast_exchange *exchange;
};

/* Its answer comes only once the node's age is up to date. */
extern const struct command redlock__ping;

/* Stops the one before. Copies the command with its strings, and sets its time limits. `nodes` must
 * not be empty. No answer comes inside this call. Returns false when out of memory. */
bool redlock__broadcast_start(struct engine *engine, struct broadcast *broadcast,
                              const struct command *command, nodeset nodes, int64_t timeout_ns,
                              answer_fn *on_answer);

/* No more answers come. Does nothing if it is not running. */
void redlock__broadcast_stop(struct engine *engine, struct broadcast *broadcast);

/* Sends a command whose answers do not matter, as far as memory allows. */
void redlock__broadcast_tell(struct engine *engine, const struct command *command, nodeset nodes);

#endif
