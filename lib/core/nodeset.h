/* nodeset.h: a set of nodes, by their index in the client's table. */

#ifndef REDLOCK_CORE_NODESET_H
#define REDLOCK_CORE_NODESET_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t nodeset;

static inline nodeset nodeset_of(unsigned node)
{
    return UINT32_C(1) << node;
}

static inline bool nodeset_has(nodeset set, unsigned node)
{
    return (set & nodeset_of(node)) != 0;
}

static inline unsigned nodeset_count(nodeset set)
{
    return (unsigned)__builtin_popcount(set);
}

/* `set` is evaluated at every step. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `node` is being declared */
#define NODES_EACH(node, set)                                                                      \
    for (unsigned node = 0; ((set) >> (node)) != 0; (node)++)                                      \
        if (nodeset_has(set, node))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
