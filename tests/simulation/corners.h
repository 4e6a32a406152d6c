/* corners.h: what a run must have reached to mean anything, and how often in 10,000 schedules. */

#ifndef REDLOCK_TESTS_SIMULATION_CORNERS_H
#define REDLOCK_TESTS_SIMULATION_CORNERS_H

#define CORNERS(X)                                                                                 \
    X(GRANT, "grants", 10000)                                                                      \
    X(LATE_GRANT, "grants on a node that had lost data, and had come of age", 2000)                \
    X(HEARD_ALL, "grants that first had to hear every node", 2500)                                 \
    X(FENCED_GRANT, "fenced grants", 4000)                                                         \
    X(PROPOSED, "of those, in one round", 500)                                                     \
    X(NAMES_GRANT, "grants of two names", 700)                                                     \
    X(SLOT_GRANT, "grants of a slot above the first", 1000)                                        \
    X(READERS_OVERLAP, "readers that overlapped", 4000)                                            \
    X(REENTRY, "re-entries", 200)                                                                  \
    X(BUSY, "acquires that were busy", 10000)                                                      \
    X(NO_QUORUM, "acquires without a quorum", 10000)                                               \
    X(CANCELLED, "acquires cancelled", 3000)                                                       \
    X(UNCLAIMED, "grants that never reached their caller", 1000)                                   \
    X(EXTENSION, "extensions", 20000)                                                              \
    X(REFILL, "refills", 2000)                                                                     \
    X(RECLAIMED, "leases reclaimed after a majority had lost data", 250)                           \
    X(LOST, "locks lost", 2000)                                                                    \
    X(BROKEN, "locks broken", 80)                                                                  \
    X(ADOPTION, "adoptions", 200)                                                                  \
    X(COOLED, "grants after a cooldown had run out", 60)                                           \
    X(WITHDRAWAL, "cooldowns withdrawn", 100)                                                      \
    X(VIEW, "views that a watcher was shown", 1000)                                                \
    X(WATCHED, "holders that a watcher had to be shown", 30)                                       \
    X(LISTED, "locks that a list had to show", 200)                                                \
    X(CALLED, "wake-ups heard", 2000)                                                              \
    X(STRAY, "commands run after their connection ended", 500)                                     \
    X(BATCH, "scripts that carried several commands", 100)                                         \
    X(STALL, "connections that stalled", 20000)                                                    \
    X(REPLACED, "connections replaced early for a lease", 700)                                     \
    X(PAUSE, "hosts paused", 800)                                                                  \
    X(CLOSE, "hosts closed or killed at work", 500)                                                \
    X(RESTART_KEPT, "restarts with data", 2000)                                                    \
    X(RESTART_EMPTY, "restarts empty", 1400)                                                       \
    X(RESTART_STALE, "restarts from an old snapshot", 500)                                         \
    X(FAILOVER, "failovers to a replica", 1200)                                                    \
    X(FAILBACK, "failovers and back", 1500)                                                        \
    X(FLUSH, "flushes", 1500)                                                                      \
    X(SWAP, "swaps of databases", 1500)                                                            \
    X(EVICTION, "evictions", 1500)                                                                 \
    X(CLOCK_STEP, "steps of a node's clock", 1500)                                                 \
    X(DELETION, "keys deleted by hand", 3000)                                                      \
    X(MOVED, "holds that moved to a new node list", 300)                                           \
    X(SPLIT, "races that took a second round", 200)                                                \
    X(KEPT, "holders that kept their lock through faults", 50)                                     \
    X(SERVED, "waiters served in a crowd", 1000)                                                   \
    X(UNGUARDED_OVERLAP, "two holders: guard off, or a lock deleted or broken by hand", 90)        \
    X(LONG_OVERLAP, "two holders: a lease beyond the horizon, and its holder cut off", 0)          \
    X(UNSEEN_OVERLAP, "two holders: a loss that the rival could not see", 1)

#define CORNER_ID(id, name, floor) CORNER_##id,
enum corner { CORNERS(CORNER_ID) CORNER_COUNT };

#endif
