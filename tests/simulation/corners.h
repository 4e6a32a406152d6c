/* corners.h: what a run must have reached to mean anything, and how often in 10,000 schedules. */

#ifndef REDLOCK_TESTS_SIMULATION_CORNERS_H
#define REDLOCK_TESTS_SIMULATION_CORNERS_H

#define CORNERS(X)                                                                                 \
    X(GRANT, "grants", 1)                                                                          \
    X(YOUNG_GRANT, "grants on young nodes' votes", 1)                                              \
    X(FENCED_GRANT, "fenced grants", 1)                                                            \
    X(NAMES_GRANT, "grants of two names", 1)                                                       \
    X(SLOT_GRANT, "grants of a slot above the first", 1)                                           \
    X(READERS_OVERLAP, "readers that overlapped", 1)                                               \
    X(REENTRY, "re-entries", 1)                                                                    \
    X(BUSY, "acquires that were busy", 1)                                                          \
    X(NO_QUORUM, "acquires without a quorum", 1)                                                   \
    X(CANCELLED, "acquires cancelled", 1)                                                          \
    X(UNCLAIMED, "grants that never reached their caller", 1)                                      \
    X(EXTENSION, "extensions", 1)                                                                  \
    X(REFILL, "refills", 1)                                                                        \
    X(WITHHELD, "keys withheld from a node that just started", 1)                                  \
    X(LOST, "locks lost", 1)                                                                       \
    X(BROKEN, "locks broken", 1)                                                                   \
    X(ADOPTION, "adoptions", 1)                                                                    \
    X(CALLED, "wake-ups heard", 1)                                                                 \
    X(STRAY, "commands run after their connection ended", 1)                                       \
    X(STALL, "connections that stalled", 1)                                                        \
    X(REPLACED, "connections replaced early for a lease", 1)                                       \
    X(PAUSE, "hosts paused", 1)                                                                    \
    X(CLOSE, "hosts closed or killed at work", 1)                                                  \
    X(RESTART_KEPT, "restarts with data", 1)                                                       \
    X(RESTART_EMPTY, "restarts empty", 1)                                                          \
    X(RESTART_STALE, "restarts from an old snapshot", 1)                                           \
    X(MOVED, "holds that moved to a new node list", 1)                                             \
    X(SPLIT, "races that took a second round", 1)                                                  \
    X(KEPT, "holders that kept their lock through faults", 1)                                      \
    X(SERVED, "waiters served in a crowd", 1)                                                      \
    X(UNGUARDED_OVERLAP, "two holders outside the fault model", 1)                                 \
    X(YOUNG_OVERLAP, "two holders in auto: a majority forgot or was silent", 1)                    \
    X(SHORT_OVERLAP, "two holders in auto: a lease shorter than a rival's round", 1)

#define CORNER_ID(id, name, floor) CORNER_##id,
enum corner { CORNERS(CORNER_ID) CORNER_COUNT };

#endif
