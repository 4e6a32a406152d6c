/* slots.h: finds, in one round trip, a slot that a quorum has free or holds a given value in. It
 * only advises: a round on that slot, as on a plain lock, decides. */

#ifndef REDLOCK_ENGINE_LOCK_SLOTS_H
#define REDLOCK_ENGINE_LOCK_SLOTS_H

#include "engine/send.h"

struct slot_finder;

/* `matches` slots are right on a quorum, and `slot` is one of them. If there are none it is the
 * best guess; `certain` then says that a quorum has answered. */
struct slot_choice {
    unsigned slot;
    size_t matches;
    bool certain;
};

typedef void slot_fn(struct engine *engine, struct slot_finder *finder, struct slot_choice choice);

/* Embedded in whoever looks. It starts zeroed. */
struct slot_finder {
    struct slot_search *search;
};

/* With an empty value in the target, it looks for a free slot. `found` runs once, and never inside
 * this call. Returns false when out of memory. */
bool redlock__slots_find(struct engine *engine, struct slot_finder *finder,
                         const struct target *target, int64_t timeout_ns, slot_fn *found);

/* Later searches of this finder do not count the slot. */
void redlock__slots_exclude(struct slot_finder *finder, unsigned slot);

/* Frees what it has, and leaves it zeroed. */
void redlock__slots_stop(struct engine *engine, struct slot_finder *finder);

#endif
