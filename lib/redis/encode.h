/* encode.h: turns commands into the bytes that a node is sent. */

#ifndef REDLOCK_REDIS_ENCODE_H
#define REDLOCK_REDIS_ENCODE_H

#include "node/pipeline.h"

encode_fn redlock__encode;

#endif
