/* protocol.h: hiredis's formatter and reader, with bounds on what a server can make us hold. */

#ifndef REDLOCK_NODE_PROTOCOL_H
#define REDLOCK_NODE_PROTOCOL_H

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "node/fault.h"

enum { WORDS_INLINE = 12, WORDS_INLINE_TEXT = 256 };

/* A command being put together. It starts zeroed, and must not move. Once memory has run out,
 * adding does nothing, and formatting fails. Its fields are private. */
struct words {
    int count;
    int capacity;
    bool failed;
    const char **bytes;
    size_t *sizes;
    char *free_text;
    size_t free_size;
    struct text_block *blocks;
    const char *inline_bytes[WORDS_INLINE];
    size_t inline_sizes[WORDS_INLINE];
    char inline_text[WORDS_INLINE_TEXT];
};

/* Neither copies the word, which must last until the command is formatted. */
void redlock__words_add_bytes(struct words *words, const char *bytes, size_t size);
void redlock__words_add(struct words *words, const char *text);

void redlock__words_add_number(struct words *words, int64_t number);

/* Adds a word of `size` bytes, and returns it for the caller to fill; or returns NULL. */
char *redlock__words_add_blank(struct words *words, size_t size);

/* Ends the words. Returns the size, or 0 when out of memory. Free *out with redisFreeCommand. */
size_t redlock__words_format(struct words *words, char **out);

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
