/* attempt.h: one try for a lock. It is one round as a rule; after a split vote, or a race for a
 * slot, it is several, each with a new value. */

#ifndef REDLOCK_ENGINE_LOCK_ATTEMPT_H
#define REDLOCK_ENGINE_LOCK_ATTEMPT_H

#include "engine/lock/round.h"
#include "engine/lock/slots.h"
#include "engine/send.h"
#include "engine/wait/waiting.h"

struct attempt;

struct attempt_result {
    redlock_status status;
    struct hold *hold; /* with REDLOCK_OK; it has its first handle, which is the receiver's */
    struct report
        *failure;   /* the receiver's; before `last_from_ns`, NULL for a lock that is held */
    size_t spare;   /* how many more holders there is room for */
    bool is_denied; /* too many nodes reject our credentials for any retry to help */
};

typedef void attempt_fn(struct engine *engine, struct attempt *attempt,
                        const struct attempt_result *result);

/* Embedded in an acquire. Zero it, and set the first three fields. */
struct attempt {
    const struct parameters *parameters;
    attempt_fn *done;
    int64_t last_from_ns; /* a round lost before then is simply busy: the caller will wait */

    bool running;
    enum standing standing;
    enum work work;
    size_t spare;
    int64_t began_ns; /* its latest round */
    int64_t give_up_ns;
    struct timer turn;
    struct listener age_query;
    struct slot_finder slots;
    struct round_listener listener;
    struct split_state *split; /* NULL until a round has been lost */
};

/* `done` runs once, and never inside this call. */
void redlock__attempt_start(struct engine *engine, struct attempt *attempt, enum work work,
                            enum standing standing);

/* Raises the priority of one that is running. */
void redlock__attempt_hurry(struct engine *engine, struct attempt *attempt, enum work work);

/* Calls it off, if it is running, and undoes what it has placed. */
void redlock__attempt_stop(struct engine *engine, struct attempt *attempt);

#endif
