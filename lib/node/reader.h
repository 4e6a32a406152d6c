/* reader.h: hiredis's reader, with bounds on what a server can make us hold. It builds its replies
 * in a buffer that is used again and again, so that the usual ones need no allocation. */

#ifndef REDLOCK_NODE_READER_H
#define REDLOCK_NODE_READER_H

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <stddef.h>

#include "node/fault.h"

enum { READ_SIZE = 16384, READER_BUFFER_SIZE = 32768 };

/* It starts zeroed, and must not move. */
struct reader {
    redisReader *hiredis;
    size_t size;     /* fed since the last whole reply */
    size_t elements; /* in the reply being read */
    bool oversized;
    struct overflow *overflow; /* what did not fit */
    size_t used;
    _Alignas(redisReply) char buffer[READER_BUFFER_SIZE];
};

bool redlock__reader_open(struct reader *reader);
void redlock__reader_close(struct reader *reader);
bool redlock__reader_feed(struct reader *reader, const char *bytes, size_t size,
                          struct fault *fault);

/* Sets *out to the next reply, or to NULL if there is none yet. It lasts until the reader is
 * recycled or closed. After a failure the reader can only be closed. */
bool redlock__reader_next(struct reader *reader, const redisReply **out, struct fault *fault);

/* Call the second when the first says so, straight after a whole reply. */
bool redlock__reader_is_half_full(const struct reader *reader);
void redlock__reader_recycle(struct reader *reader);

/* The element, if `reply` is an array that has one of this type there; else NULL. */
const redisReply *redlock__reply_element(const redisReply *reply, size_t index, int type);

#endif
