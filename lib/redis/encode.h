/* encode.h: turns commands into the bytes that a node is sent. */

#ifndef REDLOCK_REDIS_ENCODE_H
#define REDLOCK_REDIS_ENCODE_H

#include "node/pipeline.h"

/* The slots' messages must be those of a struct command. */
encode_fn redlock__encode;

#endif
