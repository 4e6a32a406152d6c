/* unquoted.h: telling the rest of an unquoted node list from a lock's name. */

#ifndef REDLOCK_TOOL_UNQUOTED_H
#define REDLOCK_TOOL_UNQUOTED_H

#include <stdbool.h>

/* Whether a word has a scheme that nodes have. */
bool is_node_url(const char *word);

/* Whether the word that follows `list` is more likely a node than a name such as "user:1234". */
bool looks_like_node(const char *list, const char *word);

#endif
