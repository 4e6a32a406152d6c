/* protocol.c: hiredis's formatter and reader, with bounds on what a server can make us hold. */

#include "node/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Our largest replies are pages of keys or values; the deepest is HELLO's list of modules. */
enum { REPLY_SIZE_MAX = 1 << 20, REPLY_ELEMENTS_MAX = 4096, REPLY_DEPTH_MAX = 5 };

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

enum { TEXT_BLOCK_SIZE = 8192 };

struct text_block {
    struct text_block *next;
    char text[];
};

static void free_arrays(struct words *words)
{
    if (words->bytes != words->inline_bytes) {
        free(words->bytes);
    }
}

static bool make_room(struct words *words)
{
    if (words->capacity == 0) {
        words->bytes = words->inline_bytes;
        words->sizes = words->inline_sizes;
        words->capacity = WORDS_INLINE;
    } else if (words->count == words->capacity && !words->failed) {
        /* One block holds both arrays. */
        const size_t count = (size_t)words->count;
        const char **bytes = malloc(8 * count * (sizeof(char *) + sizeof(size_t)));
        words->failed = bytes == NULL;
        if (bytes != NULL) {
            memcpy(bytes, words->bytes, count * sizeof(char *));
            words->sizes = memcpy(bytes + 8 * count, words->sizes, count * sizeof(size_t));
            free_arrays(words);
            words->bytes = bytes;
            words->capacity *= 8;
        }
    }
    return !words->failed;
}

void redlock__words_add_bytes(struct words *words, const char *bytes, size_t size)
{
    if (make_room(words)) {
        words->bytes[words->count] = bytes;
        words->sizes[words->count++] = size;
    }
}

void redlock__words_add(struct words *words, const char *text)
{
    redlock__words_add_bytes(words, text, strlen(text));
}

char *redlock__words_add_blank(struct words *words, size_t size)
{
    if (words->free_text == NULL) {
        words->free_text = words->inline_text;
        words->free_size = sizeof words->inline_text;
    }
    if (size > words->free_size) {
        struct text_block *block = malloc(sizeof *block + size + TEXT_BLOCK_SIZE);
        if (block == NULL) {
            words->failed = true;
            return NULL;
        }
        block->next = words->blocks;
        words->blocks = block;
        words->free_text = block->text;
        words->free_size = size + TEXT_BLOCK_SIZE;
    }
    char *word = words->free_text;
    words->free_text += size;
    words->free_size -= size;
    redlock__words_add_bytes(words, word, size);
    return word;
}

void redlock__words_add_number(struct words *words, int64_t number)
{
    char digits[24];
    const size_t size = (size_t)snprintf(digits, sizeof digits, "%" PRId64, number);
    char *word = redlock__words_add_blank(words, size);
    if (word != NULL) {
        memcpy(word, digits, size);
    }
}

size_t redlock__words_format(struct words *words, char **out)
{
    const long long size =
        words->failed ? 0 : redisFormatCommandArgv(out, words->count, words->bytes, words->sizes);
    free_arrays(words);
    while (words->blocks != NULL) {
        struct text_block *block = words->blocks;
        words->blocks = block->next;
        free(block);
    }
    return size > 0 ? (size_t)size : 0;
}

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
