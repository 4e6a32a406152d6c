/* batch.h: finds the commands that can share one script. */

#ifndef REDLOCK_REDIS_BATCH_H
#define REDLOCK_REDIS_BATCH_H

#include "node/slot.h"
#include "redis/script.h"

/* The keys that a command locks or looks at, without helpers. */
static inline unsigned lock_count(const struct command *command)
{
    return command->verb == VERB_FIND_SLOT ? command->target.slots : command->target.key_count;
}

/* `batch` has one command, which `script` carries out. Moves to it those of `ready` that can run
 * with it, and returns how many it has then. */
size_t redlock__batch_fill(struct slot_queue *batch, const struct script *script,
                           struct slot_queue *ready);

#endif
