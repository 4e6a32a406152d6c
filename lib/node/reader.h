/* reader.h: hiredis's reader, with bounds on what a server can make us hold. */

#ifndef REDLOCK_NODE_READER_H
#define REDLOCK_NODE_READER_H

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <stddef.h>

#include "node/fault.h"

/* It starts zeroed, and must not move. */
struct reader {
    redisReader *hiredis;
    const redisReplyObjectFunctions *stock;
    redisReplyObjectFunctions bounded;
    size_t size;     /* fed since the last whole reply */
    size_t elements; /* in the reply being read */
    bool oversized;
};

bool redlock__reader_open(struct reader *reader);
void redlock__reader_close(struct reader *reader);
bool redlock__reader_feed(struct reader *reader, const char *bytes, size_t size,
                          struct fault *fault);

/* Sets *out to the next reply, to be freed with freeReplyObject, or to NULL if there is none
 * yet. After a failure the reader can only be closed. */
bool redlock__reader_next(struct reader *reader, redisReply **out, struct fault *fault);

/* The element, if `reply` is an array that has one of this type there; else NULL. */
const redisReply *redlock__reply_element(const redisReply *reply, size_t index, int type);

#endif
