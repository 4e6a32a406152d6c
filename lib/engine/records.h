/* records.h: reads each node's record behind the commands whose replies rest on it, and checks it
 * in full once a second. core/guard.h judges what comes back. */

#ifndef REDLOCK_ENGINE_RECORDS_H
#define REDLOCK_ENGINE_RECORDS_H

#include "engine/state.h"

/* Queues one read for each of the effects' `unread` nodes. */
void redlock__records_read(struct engine *engine);

/* Sends a full check now, so that its result is in before the reply to any later command. */
void redlock__records_check(struct engine *engine, nodeset nodes);

/* The same check as a command. A `trusted` one makes the node older than any horizon. */
struct command redlock__records_command(struct engine *engine, bool trusted);

/* The node has connected, or answers again. It may be another server. */
void redlock__records_node_up(struct engine *engine, unsigned node);

#endif
