/* words.h: puts a command together, word by word, as a node is sent it. */

#ifndef REDLOCK_NODE_WORDS_H
#define REDLOCK_NODE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Commands for one write. It starts zeroed, and keeps its memory from one write to the next. Once
 * memory has run out, adding does nothing until the command is ended. */
struct words {
    char *bytes; /* the owner frees it */
    size_t size; /* of the commands that have been ended; the owner may set it to 0 between them */
    size_t capacity;
    size_t open_size; /* of the next command so far, which follows room for its header */
    size_t count;     /* of its words */
    bool failed;
};

void redlock__words_add(struct words *words, const char *text);
void redlock__words_add_bytes(struct words *words, const char *bytes, size_t size);
void redlock__words_add_number(struct words *words, int64_t number);

/* Adds one word, made of the text and then the bytes. */
void redlock__words_add_joined(struct words *words, const char *text, const char *bytes,
                               size_t size);

/* Ends the command. Returns false, and leaves it out, when memory has run out. */
bool redlock__words_end(struct words *words);

#endif
