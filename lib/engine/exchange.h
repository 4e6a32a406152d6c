/* exchange.h: sends commands to some nodes, and hands their results back to the sender. Every
 * command that the engine sends goes through here. */

#ifndef REDLOCK_ENGINE_EXCHANGE_H
#define REDLOCK_ENGINE_EXCHANGE_H

#include "engine/engine.h"

struct exchange;

struct exchange_type {
    /* Once for each node that a command was meant for, and never inside redlock__exchange_send. */
    void (*answered)(struct engine *engine, struct exchange *exchange, unsigned node,
                     const struct command *command, const struct result *result);
    void (*destroy)(struct engine *engine, struct exchange *exchange);
};

/* Embedded in the sender, which each command keeps alive until the nodes are done with it. */
struct exchange {
    const struct exchange_type *type;
    unsigned references;
    const bool *deleted; /* a command that places a key is sent again only while this is false */
};

/* Copies the command, but not its strings, which must last as long as the exchange. A node that is
 * down, stalled or far behind fails at once, and is still sent the command if it is among the
 * `owed`. Sets *queued, unless that is NULL, to the nodes that are sent it.
 * Returns false, with nothing sent, when out of memory. */
bool redlock__exchange_send(struct engine *engine, struct exchange *exchange,
                            const struct command *command, nodeset nodes, nodeset owed,
                            nodeset *queued);

void redlock__exchange_unreference(struct engine *engine, struct exchange *exchange);

void redlock__exchanges_take(struct engine *engine, unsigned node, enum connection_kind kind,
                             const struct node_reply *reply);

void redlock__exchanges_written(struct engine *engine, unsigned node, uint64_t sequence);

/* Delivers the node's replies that were held for a read of its record; with a `fault`, as failures.
 */
void redlock__exchanges_settle(struct engine *engine, unsigned node, const struct fault *fault);

/* Fails one command on the nodes that were not sent it, or the held replies of one node that is no
 * longer up. Says whether there was anything to fail. */
bool redlock__exchanges_refuse(struct engine *engine);

/* Those of these nodes that would be sent a command now. */
nodeset redlock__exchanges_accepting(const struct engine *engine, nodeset nodes);

/* The nodes that are not too far behind to be owed more. */
nodeset redlock__exchanges_keeping_up(const struct engine *engine);

#endif
