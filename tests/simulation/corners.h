/* corners.h: what a run must have reached to mean anything, and how often in 10,000 schedules. */

#ifndef REDLOCK_TESTS_SIMULATION_CORNERS_H
#define REDLOCK_TESTS_SIMULATION_CORNERS_H

#define CORNERS(X)                                                                                 \
    X(GRANT, "grants", 10000)                                                                      \
    X(YOUNG_GRANT, "grants on young nodes' votes", 800)                                            \
    X(FENCED_GRANT, "fenced grants", 4000)                                                         \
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
    X(WITHHELD, "keys withheld from a node that just started", 4000)                               \
    X(LOST, "locks lost", 2000)                                                                    \
    X(BROKEN, "locks broken", 80)                                                                  \
    X(ADOPTION, "adoptions", 200)                                                                  \
    X(CALLED, "wake-ups heard", 2000)                                                              \
    X(STRAY, "commands run after their connection ended", 500)                                     \
    X(STALL, "connections that stalled", 20000)                                                    \
    X(REPLACED, "connections replaced early for a lease", 700)                                     \
    X(PAUSE, "hosts paused", 800)                                                                  \
    X(CLOSE, "hosts closed or killed at work", 500)                                                \
    X(RESTART_KEPT, "restarts with data", 2000)                                                    \
    X(RESTART_EMPTY, "restarts empty", 2000)                                                       \
    X(RESTART_STALE, "restarts from an old snapshot", 500)                                         \
    X(MOVED, "holds that moved to a new node list", 300)                                           \
    X(SPLIT, "races that took a second round", 200)                                                \
    X(KEPT, "holders that kept their lock through faults", 50)                                     \
    X(SERVED, "waiters served in a crowd", 1000)                                                   \
    X(UNGUARDED_OVERLAP, "two holders outside the fault model", 90)                                \
    X(YOUNG_OVERLAP, "two holders in auto: a majority forgot or was silent", 3)                    \
    X(SHORT_OVERLAP, "two holders in auto: a lease shorter than a rival's round", 0)

#define CORNER_ID(id, name, floor) CORNER_##id,
enum corner { CORNERS(CORNER_ID) CORNER_COUNT };

#endif
