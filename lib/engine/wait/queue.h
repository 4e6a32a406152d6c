/* queue.h: puts a line of waiters in the queues that all clients share, one queue for each name. */

#ifndef REDLOCK_ENGINE_WAIT_QUEUE_H
#define REDLOCK_ENGINE_WAIT_QUEUE_H

#include "base/list.h"
#include "core/retry.h"
#include "engine/scheduler.h"

/* A client's waiters for one lock. It lingers after the last of them if others want the lock, since
 * the next acquire then has to queue rather than barge in. */
struct line {
    struct target target;
    struct list in_engine;
    struct table_entry by_keys;
    struct list waiters;
    struct retry retry; /* of the first waiter; queue.c tells it what the queues say */
    struct timer timer; /* and then makes this fire at once */
    struct timer check_in;
    int64_t linger_until_ns;

    /* queue.c writes the rest. */
    struct queue_entry *entries; /* one for each name; NULL until it first checks in */
    char id[WAITER_ID_SIZE + 1];
    struct list parked;   /* among those behind another line's entry, or on no list */
    bool leads;           /* other lines may park behind its own entries */
    nodeset joined;       /* the nodes whose queues it may be in */
    unsigned node;        /* of the last check-in */
    unsigned pending;     /* its answers */
    bool is_outdated;     /* they call for another check-in at once */
    unsigned lapses;      /* of the first waiter's reservation */
    int64_t announced_ns; /* when it last told all nodes that it is a head */
    int64_t reserving_since_ns;
    int64_t absent_until_ns;
    int64_t passing_until_ns; /* it leaves slot 0 alone; LONG_AGO if nobody ahead needs that */
    char strings[];
};

/* Joins the queues, or stays in them. */
void redlock__queue_check_in(struct engine *engine, struct line *line);

/* An attempt is about to outdate the answers that are on their way. */
void redlock__queue_disregard(struct engine *engine, struct line *line);

/* It stays subscribed, for the next waiter. A winner passes how many slots it saw `spare`, and as
 * many waiters are called; anyone else passes 0. */
void redlock__queue_leave(struct engine *engine, struct line *line, size_t spare);

bool redlock__queue_is_subscribed(const struct line *line);

/* Leaves, unsubscribes and frees the entries. */
void redlock__queue_close(struct engine *engine, struct line *line);

#endif
