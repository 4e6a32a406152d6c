/* list.h: a doubly linked ring, threaded through its members. */

#ifndef REDLOCK_BASE_LIST_H
#define REDLOCK_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct list {
    struct list *next;
    struct list *previous;
};

static inline void list_init(struct list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

static inline void list_append(struct list *list, struct list *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Leaves the link on no list, so that removing it again does nothing. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Moves every link of `from` to the end of `to`. */
static inline void list_splice(struct list *to, struct list *from)
{
    if (!list_is_empty(from)) {
        from->next->previous = to->previous;
        from->previous->next = to;
        to->previous->next = from->next;
        to->previous = from->previous;
        list_init(from);
    }
}

/* Removes and returns the first link, or returns NULL. */
static inline struct list *list_pop(struct list *list)
{
    struct list *first = list->next;
    if (first == list) {
        return NULL;
    }
    list->next = first->next;
    first->next->previous = list;
    list_init(first);
    return first;
}

/* The body must not remove a link. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is the name being declared. */
#define LIST_EACH(link, head)                                                                      \
    for (struct list *link = (head)->next; (link) != (head); (link) = (link)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
