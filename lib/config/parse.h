/* parse.h: small steps in taking a string apart, in place. */

#ifndef REDLOCK_CONFIG_PARSE_H
#define REDLOCK_CONFIG_PARSE_H

#include <stdbool.h>
#include <stddef.h>

#define BAD_ESCAPE "a % must start an escape from %01 to %FF; write % itself as %25"

/* Ends `text` at its first `mark`, and returns what followed that, or NULL. */
char *redlock__parse_cut(char *text, char mark);

/* Returns -1 unless `text` is a number from 0 to `max`. */
int redlock__parse_number(const char *text, int max);

/* Decodes each %NN. Returns false for what BAD_ESCAPE describes. */
bool redlock__parse_percents(char *text);

/* Whether `name` differs from the `size` bytes at `known` only in case and punctuation, as
 * clientName does from client_name. */
bool redlock__parse_is_same_name(const char *known, size_t size, const char *name);

#endif
