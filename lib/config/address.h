/* address.h: one node, in any of its written forms. */

#ifndef REDLOCK_CONFIG_ADDRESS_H
#define REDLOCK_CONFIG_ADDRESS_H

#include "config/config.h"

enum { DATABASE_UNSET = -1 };

/* Takes `text` apart in place: the strings of *out point into it, and so does *query, at the
 * options after a ?, if there is one. Returns NULL, or a static sentence that says what is wrong,
 * and so can hold no part of a password. */
const char *redlock__address_parse(char *text, struct address *out, char **query);

/* Whether `text` is a host name or a numeric address, with no brackets and no port. */
bool redlock__address_is_host(const char *text);

#endif
