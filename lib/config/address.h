/* address.h: one node, in any of its written forms. */

#ifndef REDLOCK_CONFIG_ADDRESS_H
#define REDLOCK_CONFIG_ADDRESS_H

#include "config/config.h"

enum { DATABASE_UNSET = -1 };

#define BAD_ESCAPE "a % must start an escape from %01 to %FF; write % itself as %25"

/* Takes `text` apart in place: the strings of *out point into it, and so does *query, at the
 * options after a ?, if there is one. Returns NULL, or a static sentence that says what is wrong,
 * and so can hold no part of a password. */
const char *redlock__address_parse(char *text, struct address *out, char **query);

/* Whether `text` is a host name or a numeric address, with no brackets and no port. */
bool redlock__address_is_host(const char *text);

/* Decodes each %NN in place. Returns false for what BAD_ESCAPE describes. */
bool redlock__address_unescape(char *text);

#endif
