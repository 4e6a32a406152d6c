/* entry.h: a command's place in one node's queue. */

#ifndef REDLOCK_NODE_ENTRY_H
#define REDLOCK_NODE_ENTRY_H

#include "core/command.h"

/* The node's thread owns it from when it is queued there until its last outcome. */
struct entry {
    struct entry *next;
    struct command *command;
    bool owed;        /* a deletion of a key that the node may have: it is sent even late, to a
                         stalled node, and again after a reconnect */
    bool reported;    /* it has had its verdict */
    bool wide;        /* as sent, it declared more keys than it had to */
    uint16_t batched; /* as sent: how many entries, from this one on, share its reply */
};

struct entry_queue {
    struct entry *first;
    struct entry *last;
};

static inline void queue_splice(struct entry_queue *queue, struct entry_queue *more)
{
    if (more->first != NULL) {
        *(queue->first != NULL ? &queue->last->next : &queue->first) = more->first;
        queue->last = more->last;
        *more = (struct entry_queue){0};
    }
}

static inline void queue_push(struct entry_queue *queue, struct entry *entry)
{
    entry->next = NULL;
    queue_splice(queue, &(struct entry_queue){entry, entry});
}

static inline struct entry *queue_pop(struct entry_queue *queue)
{
    struct entry *entry = queue->first;
    if (entry != NULL) {
        queue->first = entry->next;
    }
    return entry;
}

/* An entry gets one verdict, and one last outcome, most often both at once. They part when a
 * command's vote has failed while the command may yet run, or be sent again. */
struct outcome {
    struct entry *entry;
    bool is_verdict;
    bool is_last;
    bool too_wide; /* the node refused the keys that were declared beside it, and ran nothing: if
                      it is queued again, it will go alone */
};

#endif
