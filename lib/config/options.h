/* options.h: the options of one node, as other Redis clients name them. */

#ifndef REDLOCK_CONFIG_OPTIONS_H
#define REDLOCK_CONFIG_OPTIONS_H

#include "config/config.h"

enum options_syntax {
    OPTIONS_QUERY,     /* a=1&b=2, percent-encoded, as after the ? of a URL */
    OPTIONS_COMMA_LIST /* a=1,b=2, as in a connection string of StackExchange.Redis */
};

/* Takes `text` apart in place: the node's strings may then point into it. A message shows no
 * value, and shows an unknown name only with `may_name`. */
redlock_status redlock__options_apply(struct address *node, char *text, enum options_syntax syntax,
                                      bool may_name);

/* Reads a value of tls_verify, which is both an option and a setting. */
redlock_status redlock__options_read_verify(enum tls_verify *verify, const char *value);

#endif
