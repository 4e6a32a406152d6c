/* window.h: lets as much work start as the nodes can take, the most urgent first.
 *
 * A round's validity runs from when it starts, so what the nodes cannot take yet must wait here
 * and not in their queues. The window grows while replies come about as fast as on idle links, and
 * shrinks when they do not. */

#ifndef REDLOCK_ENGINE_WINDOW_H
#define REDLOCK_ENGINE_WINDOW_H

#include <stddef.h>

#include "base/heap.h"

struct engine;
struct window_entry;

enum priority {
    PRIORITY_AT_ONCE, /* a blocked caller's: there are only as many as threads */
    PRIORITY_RENEWAL,
    PRIORITY_RELEASE, /* and extensions by hand, which must fail if there is no quorum */
    PRIORITY_ACQUIRE,
    PRIORITY_REPAIR,
    PRIORITY_WAITING, /* has only half of the window, so that there is room for the rest at once */
    PRIORITIES,
};

typedef void admit_fn(struct engine *engine, struct window_entry *entry);

/* Work that waits for room. It starts zeroed. */
struct window_entry {
    struct heap_entry order;
    admit_fn *admit;
    enum priority priority;
};

/* Work that has started. It starts zeroed. */
struct flight {
    bool counted;
    bool unloaded; /* little else was under way at its start */
};

struct window {
    struct heap waiting[PRIORITIES];
    int64_t arrivals;
    size_t in_flight; /* other files may read this */
    size_t halves;    /* twice the size, beyond the least */
    int64_t unloaded_ns;
};

/* Queues the entry, or moves it; it is never admitted inside this call. Within one priority the
 * first to come goes first; or with the second function, the one with the earliest deadline. */
void redlock__window_queue(struct engine *engine, struct window_entry *entry,
                           enum priority priority, admit_fn *admit);
void redlock__window_queue_renewal(struct engine *engine, struct window_entry *entry,
                                   int64_t deadline_ns, admit_fn *admit);

/* Does nothing if it is not queued. */
void redlock__window_withdraw(struct engine *engine, struct window_entry *entry);
bool redlock__window_is_queued(const struct engine *engine, const struct window_entry *entry);

/* The deadline of the most urgent renewal that waits, or NEVER. */
int64_t redlock__window_renewal_deadline_ns(const struct engine *engine);
bool redlock__window_has_releases(const struct engine *engine);

/* Admits one entry if there is room for it, and says whether it did. */
bool redlock__window_admit(struct engine *engine);

void redlock__window_enter(struct engine *engine, struct flight *flight);

/* Does nothing the second time. */
void redlock__window_leave(struct engine *engine, struct flight *flight);

/* Before leaving: a quorum took `taken_ns` to answer a round that could wait `limit_ns`. */
void redlock__window_measure(struct engine *engine, const struct flight *flight, int64_t taken_ns,
                             int64_t limit_ns);

/* Starts from the round trip of a handshake. */
void redlock__window_seed(struct engine *engine);

#endif
