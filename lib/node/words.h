/* words.h: puts a command together, word by word, as a node is sent it. */

#ifndef REDLOCK_NODE_WORDS_H
#define REDLOCK_NODE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts zeroed. Once memory has run out, adding does nothing, and formatting fails. Its fields
 * are private. */
struct words {
    char *bytes;
    size_t size;
    size_t capacity;
    size_t count;
    bool failed;
};

void redlock__words_add(struct words *words, const char *text);
void redlock__words_add_bytes(struct words *words, const char *bytes, size_t size);
void redlock__words_add_number(struct words *words, int64_t number);

/* Adds one word, made of the text and then the bytes. */
void redlock__words_add_joined(struct words *words, const char *text, const char *bytes,
                               size_t size);

/* Ends the words. Returns the size, or 0 when out of memory. Otherwise the caller frees *out. */
size_t redlock__words_format(struct words *words, char **out);

#endif
