/* address.h: one node, in any of its written forms. */

#ifndef REDLOCK_CONFIG_ADDRESS_H
#define REDLOCK_CONFIG_ADDRESS_H

#include "config/config.h"

/* Takes `text` apart in place: the strings of *out point into it. Returns NULL, or a static
 * sentence that says what is wrong, and so can hold no part of a password. */
const char *redlock__address_parse(char *text, struct address *out);

/* Gives *to strings of its own. If memory runs out, it returns false and *to has none. */
bool redlock__address_copy(struct address *to, const struct address *from);

/* Frees the strings of a copy. */
void redlock__address_clear(struct address *address);

#endif
