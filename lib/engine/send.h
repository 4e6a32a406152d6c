/* send.h: sends commands to some nodes, and hands their results to a listener. Every command goes
 * through here, and is weighed for the scheduler's window. No result comes inside a call. */

#ifndef REDLOCK_ENGINE_SEND_H
#define REDLOCK_ENGINE_SEND_H

#include "engine/state.h"

/* Its answer comes only once the node's age is up to date. */
extern const struct command redlock__ping;

/* Asks one question, in place of the listener's last. `answered` runs once for each of `nodes`,
 * which must not be empty, with a failure for one that has not answered in time. It may stop the
 * listener or ask again. The command is copied with its strings. Returns false when out of memory.
 */
bool redlock__ask(struct engine *engine, struct listener *listener, const struct command *command,
                  nodeset nodes, int64_t timeout_ns, answer_fn *answered);

/* No more answers to that question come. Does nothing if there is none. */
void redlock__listener_stop(struct engine *engine, struct listener *listener);

/* Sends a command whose answers do not matter, as far as memory allows, and to no node that is
 * behind. Returns the nodes that it goes to. */
nodeset redlock__tell(struct engine *engine, const struct command *command, nodeset nodes);

/* Sends the command to its `nodes`, beside any others of the listener's. One that is down, stalled
 * or far behind fails at once, and is still sent it if it is among the `owed`. The listener and the
 * command's strings must last until its `finished` hook has run; without a listener the strings are
 * copied. Returns false, with nothing sent, when out of memory. */
bool redlock__send(struct engine *engine, struct listener *listener, const struct command *command,
                   nodeset owed);

/* Those of these nodes that would be sent such a command now. */
nodeset redlock__send_accepting(const struct engine *engine, enum verb verb, nodeset nodes);

/* The nodes that are not too far behind to be owed more. */
nodeset redlock__send_keeping_up(const struct engine *engine);

void redlock__send_take_reply(struct engine *engine, unsigned node, enum connection_kind kind,
                              const struct node_reply *reply);

/* Passes on the node's replies that were held for a read of its record; with a `fault`, as
 * failures, unless they tell of a holder or a break. */
void redlock__send_settle(struct engine *engine, unsigned node, const struct fault *fault);

/* Fails one command on the nodes that were not sent it, or the held replies of one node that is no
 * longer up. Says whether there was anything to fail. */
bool redlock__send_fail_next(struct engine *engine);

#endif
