/* hold.h: one value under a lock's keys, from the round that tries it to the deletion that ends it.
 * The files in this folder share its fields. */

#ifndef REDLOCK_ENGINE_LOCK_HOLD_H
#define REDLOCK_ENGINE_LOCK_HOLD_H

#include "core/lease.h"
#include "engine/lock/record.h"
#include "engine/report.h"

/* What a caller asks for. */
struct parameters {
    struct target target;
    int64_t ttl_ns;
    int64_t max_hold_ns; /* 0 for no cap */
    int64_t cooldown_ms;
    uint64_t reentry;
    bool renews;
    bool fenced;
    bool waits_young;
    bool has_history;
};

/* hold.c has the moves between them. */
enum __attribute__((packed)) hold_state {
    HOLD_TRYING,  /* its first round is open */
    HOLD_GRANTED, /* it has won, and its caller has yet to learn that */
    HOLD_HELD,
    HOLD_LOST,    /* its lease has ended, and it still has handles */
    HOLD_LEAVING, /* its last handle is ending, and its lease has not */
    HOLD_ENDED,   /* both have; its keys may still be on the nodes */
    HOLD_DELETED, /* its undo or release has been sent */
};

enum hold_move { MOVE_WIN, MOVE_CLAIM, MOVE_LAPSE, MOVE_LEAVE, MOVE_DELETE, HOLD_MOVES };

/* Told when the hold stops being held, when the cause of that is known, and when its last
 * extension has been answered. It may remove
 * itself then, and no other. */
struct hold_observer {
    struct list link;
    void (*changed)(struct engine *engine, struct hold_observer *observer);
};

/* Any thread may read `target`, and lease.fence once it is granted: they are constant. */
struct hold {
    struct target target;
    struct lease lease;
    struct list in_engine;
    struct list observers;
    struct timer timer;           /* for its next renewal or its end, and then for its release */
    struct list_version *version; /* NULL once it needs no particular node list */
    struct release *release;      /* HOLD_ENDED: the request that waits for `timer`, or NULL */
    int64_t longest_ttl_ns;       /* that any node was given */
    int64_t repair_at_ns;
    int64_t cooldown_ends_ns; /* 0 unless it has started one */
    nodeset queued_to;   /* were sent a command that places the key, and so are owed a deletion */
    unsigned references; /* each handle's, and each round's */
    unsigned handles;
    unsigned open_extensions;      /* that some node has yet to answer */
    unsigned undecided_extensions; /* among those */
    unsigned char repairs;         /* in a row */
    enum hold_state state;
    bool renews;
    bool renewing;
    bool is_reentrant;
    bool has_history;
    bool restores_cooldown; /* from its claim until a loss at which all nodes are told */
    bool owes_withdrawal;   /* of the cooldown that it has started, unless it is claimed */

    /* One for each key if it is re-entrant. The target's strings follow, and then what
     * the history needs. */
    struct reentry {
        struct table_entry by_key;
        struct hold *hold;
        uint64_t id;
    } reentries[];
};

static inline bool hold_is_held(const struct hold *hold)
{
    return hold->state == HOLD_GRANTED || hold->state == HOLD_HELD || hold->state == HOLD_LEAVING;
}

static inline bool hold_has_handles(const struct hold *hold)
{
    return hold->state >= HOLD_GRANTED && hold->state <= HOLD_LOST;
}

static inline int64_t hold_validity_ms(const struct hold *hold, int64_t now_ns)
{
    const bool held = hold->lease.state == LEASE_HELD;
    return held ? max(lease_certain_until(&hold->lease) - now_ns, 0) / MILLISECOND : 0;
}

/* Copies the target. Returns NULL when out of memory; else the caller has a reference. */
struct hold *redlock__hold_new(struct engine *engine, const struct parameters *parameters,
                               const struct target *target);

/* Ignores NULL. */
void redlock__hold_unreference(struct engine *engine, struct hold *hold);

/* Makes the move, if the hold's state has it. MOVE_WIN gives the hold its first handle. */
void redlock__hold_move(struct engine *engine, struct hold *hold, enum hold_move move);

/* Says whether it is held now, and announces the end if it has just come. */
bool redlock__hold_check(struct engine *engine, struct hold *hold);

/* Ends the lease, unless it was lost. */
void redlock__hold_finish(struct engine *engine, struct hold *hold);

void redlock__hold_notify(struct engine *engine, struct hold *hold);

const struct rules *redlock__hold_rules(const struct engine *engine, const struct hold *hold);

/* Lets go of its node list, or takes the present one. */
void redlock__hold_unpin(struct engine *engine, struct hold *hold);
void redlock__hold_repin(struct engine *engine, struct hold *hold);

/* Lets later acquires with this id find the hold. It must be that of its parameters. */
void redlock__hold_allow_reentry(struct engine *engine, struct hold *hold, uint64_t id);

/* Returns a hold that has handles, this re-entry id, and any of the target's keys; or NULL. */
struct hold *redlock__hold_find(struct engine *engine, const struct target *target, uint64_t id);

/* Until when a deletion matters: by then every key that was placed has expired. */
int64_t redlock__hold_keys_expire_ns(const struct engine *engine, const struct hold *hold);

/* Deletes its keys outside any round. Without memory it keeps trying until they have expired. */
void redlock__hold_delete(struct engine *engine, struct hold *hold);

/* Gives those deletions one last try. */
void redlock__holds_delete_undeleted(struct engine *engine);

/* Puts its cooldown back on those of the nodes that it has yet to reclaim. It goes with the
 * commands that reclaim or release them, and so at the scheduler's pace; or else when the hold is
 * lost or detached. Returns false if one of them is not connected, or too far behind to be told. */
bool redlock__hold_restore_cooldown(struct engine *engine, const struct hold *hold, nodeset nodes);

/* Finds out why it was lost, and records that; does nothing the second time. */
void redlock__hold_find_cause(struct engine *engine, struct hold *hold);

/* Are the nodes still being asked for that? */
bool redlock__hold_awaits_cause(const struct hold *hold);

/* As redlock__timeline_end, if it has a history. */
void redlock__hold_record_end(struct engine *engine, struct hold *hold, struct history_event event);

/* Says that it is lost, and why; `details` follow. */
struct report *redlock__hold_explain_loss(const struct engine *engine, const struct hold *hold,
                                          const char *details);

#endif
