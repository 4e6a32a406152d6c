/* line.h: one line of the events file: a word that names a hold, and perhaps its token. */

#ifndef CHAOS_LINE_H
#define CHAOS_LINE_H

#include <stddef.h>
#include <stdint.h>

enum { LINE_MAX_SIZE = 1024 };

struct line {
    char word[LINE_MAX_SIZE + 1]; /* "" for a blank line */
    uint64_t token;               /* 0 for none, as redlock_fence gives it */
};

/* Reads a line without its newline. Returns NULL, or what is wrong with it, such as "is too long".
 * Spaces and tabs around the fields, and a carriage return, make no difference. */
const char *line_parse(const char *bytes, size_t size, struct line *line);

#endif
