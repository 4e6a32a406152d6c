/* copy.h: deep copies of texts and addresses. */

#ifndef REDLOCK_CONFIG_COPY_H
#define REDLOCK_CONFIG_COPY_H

#include "config/config.h"

/* Sets *to to a copy of `text`, or to NULL if that is NULL or, returning false, if memory ran
 * out. It does not free what *to held. */
bool redlock__copy_text(char **to, const char *text);

/* Gives *to strings of its own. If memory runs out, it returns false and *to has none. */
bool redlock__address_copy(struct address *to, const struct address *from);

/* Frees the strings of a copy. */
void redlock__address_clear(struct address *address);

#endif
