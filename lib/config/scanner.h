/* scanner.h: the words of a node list, without the quotes, brackets and dashes that shells, JSON
 * and YAML put around them. */

#ifndef REDLOCK_CONFIG_SCANNER_H
#define REDLOCK_CONFIG_SCANNER_H

#include <stdbool.h>
#include <stddef.h>

#include "config/ascii.h"

#define SEPARATORS ",;" BLANKS

/* It starts zeroed. A copy can look ahead. */
struct scanner {
    const char *next;
    char awaited[4]; /* the closing marks of what is open, outermost first */
    size_t depth;
    bool at_line_start;
    bool after_word; /* `next` is right behind a word, and not behind a closing mark */
};

struct word {
    const char *text; /* not terminated */
    size_t size;
    bool joined;  /* only a comma and spaces part it from the word before */
    bool in_json; /* it stands in double quotes within brackets */
};

/* Goes on to more text, such as a file's next line. What is open stays open. */
void redlock__scanner_feed(struct scanner *scanner, const char *text);

/* Returns false at the end of the text. */
bool redlock__scanner_next(struct scanner *scanner, struct word *word);

bool redlock__scanner_in_quotes(const struct scanner *scanner);
bool redlock__scanner_in_brackets(const struct scanner *scanner);

#endif
