/* stream.c: the bytes on their way through a relay in one direction, each due at its time. */

#include "stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* MAX_SIZE only keeps a runaway sender from using up the machine's memory. A limit that real load
 * could reach would cap the rate of a delayed link at that many bytes for each delay. */
enum { READ_SIZE = 65536, MAX_SIZE = 1 << 30, CHUNKS_PER_WRITE = 64 };

struct chunk {
    struct chunk *next;
    int64_t due_us;
    size_t size;
    size_t sent;
    char bytes[];
};

bool stream_has_room(const struct stream *stream)
{
    return !stream->closed && !stream->finished && stream->size < MAX_SIZE;
}

void stream_take(struct stream *stream, int fd, int64_t due_us)
{
    if (!stream_has_room(stream)) {
        return;
    }
    char bytes[READ_SIZE];
    const ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    if (size < 0 && errno == EAGAIN) {
        return;
    }
    struct chunk *chunk = size > 0 ? malloc(sizeof *chunk + (size_t)size) : NULL;
    if (chunk == NULL) {
        stream->closed = true;
        stream->close_due_us = due_us;
        return;
    }
    *chunk = (struct chunk){.due_us = due_us, .size = (size_t)size};
    memcpy(chunk->bytes, bytes, chunk->size);
    *(stream->first == NULL ? &stream->first : &stream->last->next) = chunk;
    stream->last = chunk;
    stream->size += chunk->size;
}

int64_t stream_due_us(const struct stream *stream)
{
    if (stream->first != NULL) {
        return stream->first->due_us;
    }
    return stream->closed && !stream->finished ? stream->close_due_us : INT64_MAX;
}

static void drop(struct stream *stream, size_t size)
{
    stream->size -= size;
    while (stream->first != NULL && size >= stream->first->size - stream->first->sent) {
        struct chunk *chunk = stream->first;
        size -= chunk->size - chunk->sent;
        stream->first = chunk->next;
        free(chunk);
    }
    if (stream->first != NULL) {
        stream->first->sent += size;
    }
}

void stream_clear(struct stream *stream)
{
    drop(stream, stream->size);
}

void stream_discard(struct stream *stream)
{
    stream_clear(stream);
    stream->blocked = false;
    stream->finished = stream->finished || stream->closed;
}

static ssize_t send_due(const struct stream *stream, int fd, int64_t now_us)
{
    struct iovec parts[CHUNKS_PER_WRITE];
    struct msghdr message = {.msg_iov = parts};
    for (struct chunk *chunk = stream->first;
         chunk != NULL && chunk->due_us <= now_us && message.msg_iovlen < CHUNKS_PER_WRITE;
         chunk = chunk->next) {
        parts[message.msg_iovlen++] =
            (struct iovec){chunk->bytes + chunk->sent, chunk->size - chunk->sent};
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL);
}

void stream_deliver(struct stream *stream, int fd, int64_t now_us)
{
    stream->blocked = false;
    while (!stream->blocked && stream_due_us(stream) <= now_us) {
        if (stream->first == NULL) {
            shutdown(fd, SHUT_WR);
            stream->finished = true;
            return;
        }
        const ssize_t sent = send_due(stream, fd, now_us);
        if (sent >= 0) {
            drop(stream, (size_t)sent);
        } else if (errno == EAGAIN) {
            stream->blocked = true;
        } else {
            stream_clear(stream);
            stream->finished = true;
        }
    }
}
