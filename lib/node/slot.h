/* slot.h: a command's place in one node's queue. */

#ifndef REDLOCK_NODE_SLOT_H
#define REDLOCK_NODE_SLOT_H

#include "core/command.h"

/* The node's thread owns it from when it is queued there until its last outcome. */
struct slot {
    struct slot *next;
    struct command *command;
    bool owed;        /* a deletion of a key that the node may have: it is sent even late, to a
                         stalled node, and again after a reconnect */
    bool reported;    /* it has had its verdict */
    bool wide;        /* as sent, it declared more keys than it had to */
    uint16_t batched; /* as sent: how many slots, from this one on, share its reply */
};

struct slot_queue {
    struct slot *first;
    struct slot *last;
};

static inline void queue_splice(struct slot_queue *queue, struct slot_queue *more)
{
    if (more->first != NULL) {
        *(queue->first != NULL ? &queue->last->next : &queue->first) = more->first;
        queue->last = more->last;
        *more = (struct slot_queue){0};
    }
}

static inline void queue_push(struct slot_queue *queue, struct slot *slot)
{
    slot->next = NULL;
    queue_splice(queue, &(struct slot_queue){slot, slot});
}

static inline struct slot *queue_pop(struct slot_queue *queue)
{
    struct slot *slot = queue->first;
    if (slot != NULL) {
        queue->first = slot->next;
    }
    return slot;
}

/* A slot gets one verdict, and one last outcome, most often both at once. They part when a
 * command's vote has failed while the command may yet run, or be sent again. */
struct outcome {
    struct slot *slot;
    bool is_verdict;
    bool is_last;
    bool too_wide; /* the node refused the keys that were declared beside it, and ran nothing: if
                      it is queued again, it will go alone */
};

#endif
