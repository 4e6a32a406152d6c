/* stream.h: the bytes on their way through a relay in one direction, each due at its time. */

#ifndef LAB_STREAM_H
#define LAB_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct chunk;

/* Zero is an empty stream. */
struct stream {
    struct chunk *first;
    struct chunk *last;
    size_t size;
    bool closed; /* the sender has no more, and the receiver hears so at close_due_us */
    int64_t close_due_us;
    bool blocked;  /* the receiver's socket is full */
    bool finished; /* the close was delivered, or the receiver is gone */
};

bool stream_has_room(const struct stream *stream);

/* Reads once from the sender's non-blocking socket. */
void stream_take(struct stream *stream, int fd, int64_t due_us);

/* Returns when there is next something to deliver, or INT64_MAX. */
int64_t stream_due_us(const struct stream *stream);

/* Writes what is due to the receiver's non-blocking socket. */
void stream_deliver(struct stream *stream, int fd, int64_t now_us);

/* Drops the bytes that are on their way. */
void stream_clear(struct stream *stream);

/* Drops those bytes and the sender's close too, so that the receiver hears of neither. */
void stream_discard(struct stream *stream);

#endif
