/* reader.c: hiredis's reader, with bounds on what a server can make us hold. */

#include "node/reader.h"

#include <errno.h>

/* Our largest replies are pages of keys or values; the deepest is HELLO's list of modules. */
enum { REPLY_SIZE_MAX = 1 << 20, REPLY_ELEMENTS_MAX = 4096, REPLY_DEPTH_MAX = 5 };

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

/* hiredis allocates for whatever count a header claims, and frees nested arrays by recursion. */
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
    return reader->stock->createArray(task, count);
}

bool redlock__reader_open(struct reader *reader)
{
    *reader = (struct reader){.hiredis = redisReaderCreate()};
    if (reader->hiredis == NULL) {
        return false;
    }
    reader->stock = reader->hiredis->fn;
    reader->bounded = *reader->stock;
    reader->bounded.createArray = create_array;
    reader->hiredis->fn = &reader->bounded;
    reader->hiredis->privdata = reader;
    /* hiredis 0.14 aborts if it cannot allocate while shrinking its buffer. */
    reader->hiredis->maxbuf = 0;
    return true;
}

void redlock__reader_close(struct reader *reader)
{
    if (reader->hiredis != NULL) {
        redisReaderFree(reader->hiredis);
        reader->hiredis = NULL;
    }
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

bool redlock__reader_next(struct reader *reader, redisReply **out, struct fault *fault)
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
