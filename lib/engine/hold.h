/* hold.h: one value under a lock's keys, from the round that tries it to the deletion that ends it.
 * The files that run rounds share its fields. */

#ifndef REDLOCK_ENGINE_HOLD_H
#define REDLOCK_ENGINE_HOLD_H

#include "base/sha1.h"
#include "base/table.h"
#include "engine/report.h"
#include "engine/timer.h"
#include "engine/window.h"
#include "redis/command.h"

/* What a caller asks for. */
struct terms {
    struct target target;
    int64_t ttl_ns;
    int64_t max_hold_ns; /* 0 for no cap */
    int64_t cooldown_ms;
    uint64_t reentry;
    bool renews;
    bool fenced;
    bool waits_young;
};

/* Told when the hold stops being held, and when its last extension has been answered. It may remove
 * itself then, and no other. */
struct hold_observer {
    struct list link;
    void (*changed)(struct engine *engine, struct hold_observer *observer);
};

struct hold {
    struct target
        target; /* constant, like lease.fence once it is granted: any thread may read them */
    struct lease lease;
    unsigned references; /* each handle's, and each round's */
    unsigned handles;
    struct list_version *version; /* NULL once it needs no particular node list */
    struct list in_engine;
    struct list observers;
    struct timer timer;
    struct window_entry window_entry; /* for its next renewal, or its release */

    nodeset queued_to; /* were sent a command that places the key, and so are owed a deletion */
    int64_t longest_ttl_ns; /* that any of them was given */

    int64_t repair_at_ns;
    int64_t repair_pause_ns;
    unsigned open_extensions;      /* that some node has yet to answer */
    unsigned undecided_extensions; /* among those */
    unsigned char digest[SHA1_SIZE];

    bool held; /* as last checked */
    bool renews;
    bool renewing;
    bool has_cooldown;
    bool has_digest;
    bool withdrawn;
    bool deleted; /* its undo or release has been sent */

    uint64_t reentry; /* 0 unless it is in the engine's table */
    struct table_entry by_reentry;
    struct hold *record;     /* of its cooldown, until the grant is claimed */
    struct release *release; /* the request, if any, that waits for window_entry */
    char strings[];
};

/* Copies the target. Returns NULL when out of memory; else the caller has a reference. */
struct hold *redlock__hold_new(struct engine *engine, const struct terms *terms,
                               const struct target *target);

/* Ignores NULL. */
void redlock__hold_unreference(struct engine *engine, struct hold *hold);

const struct rules *redlock__hold_rules(const struct engine *engine, const struct hold *hold);

/* Lets go of its node list, or moves to the present one. */
void redlock__hold_unpin(struct engine *engine, struct hold *hold);
void redlock__hold_move(struct engine *engine, struct hold *hold);

/* Its round has won: the caller's reference becomes its first handle. */
void redlock__hold_grant(struct engine *engine, struct hold *hold);

/* Its key may be on any node, even one that is down, and others may know its value. */
void redlock__hold_mark_adopted(struct engine *engine, struct hold *hold);

/* Lets later acquires with this id find the hold. */
void redlock__hold_allow_reentry(struct engine *engine, struct hold *hold, uint64_t reentry);
struct hold *redlock__hold_find(struct engine *engine, const struct target *target,
                                uint64_t reentry);

/* Says whether it is held now, and announces the end if it has just come. */
bool redlock__hold_check(struct engine *engine, struct hold *hold);

/* Its last handle is ending: nothing finds it or renews it from here on. */
void redlock__hold_withdraw(struct engine *engine, struct hold *hold);

/* Ends the lease, unless it was lost. */
void redlock__hold_finish(struct engine *engine, struct hold *hold);

void redlock__hold_notify(struct engine *engine, struct hold *hold);

/* Until when a deletion matters: by then every key that was placed has expired. */
int64_t redlock__hold_keys_expire_ns(const struct engine *engine, const struct hold *hold);

/* Deletes its keys outside any round. Without memory it keeps trying until they have expired. */
void redlock__hold_delete(struct engine *engine, struct hold *hold);

/* Gives those deletions one last try. */
void redlock__holds_delete_undeleted(struct engine *engine);

/* Says that it is lost, and why; `details` follow. */
struct report *redlock__hold_explain_loss(const struct engine *engine, const struct hold *hold,
                                          const char *details);

static inline int64_t hold_validity_ms(const struct hold *hold, int64_t now_ns)
{
    const bool held = hold->lease.state == LEASE_HELD;
    return held ? max(lease_certain_until(&hold->lease) - now_ns, 0) / MILLISECOND : 0;
}

#endif
