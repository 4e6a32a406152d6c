/* queue_node.h: which node has the queues that count. */

#ifndef REDLOCK_ENGINE_QUEUE_NODE_H
#define REDLOCK_ENGINE_QUEUE_NODE_H

#include <stdbool.h>

struct engine;

/* Returns false if no node is up. */
bool redlock__queue_node(struct engine *engine, unsigned *node);

#endif
