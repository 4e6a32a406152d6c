/* reader.c: hiredis's reader, with bounds on what a server can make us hold. */

#include "node/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Our largest replies are pages of keys or values; the deepest is HELLO's list of modules. */
enum { REPLY_SIZE_MAX = 1 << 20, REPLY_ELEMENTS_MAX = 4096, REPLY_DEPTH_MAX = 5 };

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

struct overflow {
    struct overflow *next;
    _Alignas(redisReply) char bytes[];
};

/* Makes a reply with `extra` bytes after it, and gives it its place in its array. */
static redisReply *create(const redisReadTask *task, int type, size_t extra)
{
    struct reader *reader = task->privdata;
    const size_t size = (sizeof(redisReply) + extra + 15) / 16 * 16;
    redisReply *reply = NULL;
    if (size <= READER_BUFFER_SIZE - reader->used) {
        reply = (redisReply *)(reader->buffer + reader->used);
        reader->used += size;
    } else {
        struct overflow *overflow = malloc(sizeof *overflow + size);
        if (overflow == NULL) {
            return NULL;
        }
        overflow->next = reader->overflow;
        reader->overflow = overflow;
        reply = (redisReply *)overflow->bytes;
    }
    *reply = (redisReply){.type = type};
    if (task->parent != NULL) {
        ((redisReply *)task->parent->obj)->element[task->idx] = reply;
    }
    return reply; /* NOLINT(clang-analyzer-unix.Malloc): the reader has it */
}

static void *create_string(const redisReadTask *task, char *bytes, size_t size)
{
    redisReply *reply = create(task, task->type, size + 1);
    if (reply != NULL) {
        reply->str = memcpy(reply + 1, bytes, size);
        reply->str[size] = '\0';
        reply->len = size;
    }
    return reply;
}

/* A header can claim any count, and any depth. */
static void *create_array(const redisReadTask *task, element_count count)
{
    struct reader *reader = task->privdata;
    unsigned depth = 1;
    for (const redisReadTask *outer = task->parent; outer != NULL; outer = outer->parent) {
        depth++;
    }
    if (depth > REPLY_DEPTH_MAX || (size_t)count > REPLY_ELEMENTS_MAX - reader->elements) {
        reader->oversized = true;
        return NULL;
    }
    reader->elements += (size_t)count;
    redisReply *reply = create(task, task->type, (size_t)count * sizeof(redisReply *));
    if (reply != NULL) {
        reply->element = (redisReply **)(reply + 1);
        reply->elements = (size_t)count;
    }
    return reply;
}

static void *create_integer(const redisReadTask *task, long long integer)
{
    redisReply *reply = create(task, REDIS_REPLY_INTEGER, 0);
    if (reply != NULL) {
        reply->integer = integer;
    }
    return reply;
}

static void *create_nil(const redisReadTask *task)
{
    return create(task, REDIS_REPLY_NIL, 0);
}

#if HIREDIS_MAJOR >= 1
/* RESP3, which we never ask for. */
static void *create_double(const redisReadTask *task, double value, char *text, size_t size)
{
    (void)value;
    return create_string(task, text, size);
}

static void *create_bool(const redisReadTask *task, int value)
{
    (void)value;
    return create(task, task->type, 0);
}
#endif

/* hiredis grows its buffer on demand, and gives up for good if it cannot. So that a connection
 * lasts when there is no more memory, it first reads a reply that is larger than any one read. */
static bool grow_buffer(struct reader *reader)
{
    char status[READ_SIZE + READ_SIZE / 2];
    memset(status, '+', sizeof status);
    status[sizeof status - 2] = '\r';
    status[sizeof status - 1] = '\n';
    void *reply = NULL;
    const bool has_grown = redisReaderFeed(reader->hiredis, status, sizeof status) == REDIS_OK &&
                           redisReaderGetReply(reader->hiredis, &reply) == REDIS_OK;
    redlock__reader_recycle(reader);
    return has_grown;
}

bool redlock__reader_open(struct reader *reader)
{
    /* hiredis wants it writable, and never writes it. */
    static redisReplyObjectFunctions functions = {
        .createString = create_string,
        .createArray = create_array,
        .createInteger = create_integer,
        .createNil = create_nil,
#if HIREDIS_MAJOR >= 1
        .createDouble = create_double,
        .createBool = create_bool,
#endif
    };
    reader->size = reader->elements = 0;
    reader->oversized = false;
    reader->hiredis = redisReaderCreateWithFunctions(&functions);
    if (reader->hiredis == NULL) {
        return false;
    }
    reader->hiredis->privdata = reader;
    /* hiredis 0.14 aborts if it cannot allocate while shrinking its buffer. */
    reader->hiredis->maxbuf = 0;
    return grow_buffer(reader);
}

bool redlock__reader_is_half_full(const struct reader *reader)
{
    return reader->used > READER_BUFFER_SIZE / 2 || reader->overflow != NULL;
}

void redlock__reader_recycle(struct reader *reader)
{
    reader->used = 0;
    while (reader->overflow != NULL) {
        struct overflow *overflow = reader->overflow;
        reader->overflow = overflow->next;
        free(overflow);
    }
}

void redlock__reader_close(struct reader *reader)
{
    if (reader->hiredis != NULL) {
        redisReaderFree(reader->hiredis);
        reader->hiredis = NULL;
    }
    redlock__reader_recycle(reader);
}

static bool fail(const struct reader *reader, struct fault *fault)
{
    if (reader->oversized) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "sent a reply that is too large or too deeply nested; is it Redis?");
    } else if (reader->hiredis->err == REDIS_ERR_OOM) {
        redlock__fault_from_errno(fault, ENOMEM);
    } else {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "does not speak the Redis protocol; check the port, or use rediss:// "
                           "for TLS");
    }
    return false;
}

bool redlock__reader_feed(struct reader *reader, const char *bytes, size_t size,
                          struct fault *fault)
{
    reader->size += size;
    reader->oversized = reader->size > REPLY_SIZE_MAX;
    if (reader->oversized || redisReaderFeed(reader->hiredis, bytes, size) != REDIS_OK) {
        return fail(reader, fault);
    }
    return true;
}

bool redlock__reader_next(struct reader *reader, const redisReply **out, struct fault *fault)
{
    void *reply = NULL;
    if (redisReaderGetReply(reader->hiredis, &reply) != REDIS_OK) {
        return fail(reader, fault);
    }
    if (reply != NULL) {
        reader->size = 0;
        reader->elements = 0;
    }
    *out = reply;
    return true;
}

const redisReply *redlock__reply_element(const redisReply *reply, size_t index, int type)
{
    const bool there = reply != NULL && reply->type == REDIS_REPLY_ARRAY && index < reply->elements;
    return there && reply->element[index]->type == type ? reply->element[index] : NULL;
}
