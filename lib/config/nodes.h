/* nodes.h: the list of nodes, whose length decides the quorum. */

#ifndef REDLOCK_CONFIG_NODES_H
#define REDLOCK_CONFIG_NODES_H

#include <stdbool.h>

#include "config/config.h"

enum { LIST_MAX = 65536 };

/* A place in a list, which may go on over the lines of a file. It starts zeroed. */
struct scanner {
    const char *next;
    char awaited[4]; /* the closing marks of what is open, outermost first */
    size_t depth;
    bool at_line_start;
    bool after_word; /* `next` is right behind a word, and not behind a closing mark */
};

/* Adds the nodes written in `text`, which may be none. With `may_quote`, a message shows the
 * entry at fault if that cannot be part of a password. A failure may leave some added. */
redlock_status redlock__nodes_add(struct node_list *list, struct scanner *scanner, const char *text,
                                  bool may_quote);

/* Brackets may span several texts that one scanner reads. Call this after the last. */
redlock_status redlock__nodes_finish(const struct scanner *scanner);

/* Replaces the list with that in `text`, which must have a node. A failure changes nothing. */
redlock_status redlock__nodes_replace(struct node_list *list, const char *text);

/* Adds a copy of each node. A failure may leave some added. */
redlock_status redlock__nodes_copy(struct node_list *to, const struct node_list *from);

/* Frees the nodes, and leaves an empty list. */
void redlock__nodes_clear(struct node_list *list);

#endif
