/* round.h: one question about a hold, put to every node. core/vote.h says what the answers decide.
 */

#ifndef REDLOCK_ENGINE_LOCK_ROUND_H
#define REDLOCK_ENGINE_LOCK_ROUND_H

#include "base/sha1.h"
#include "core/vote.h"
#include "engine/lock/hold.h"

struct round;

/* Embedded in whoever waits for a round. It starts zeroed. */
struct round_listener {
    struct round *round;
    /* Runs at the decision, and for each answer after it, until redlock__round_forget. */
    void (*changed)(struct engine *engine, struct round_listener *listener);
};

/* Runs just before the listener, and also once that has gone. `is_news` is true at the decision. */
typedef void round_fn(struct engine *engine, struct round *round, bool is_news);

/* What a node gave as its reason for failing, kept from that moment. */
struct reason {
    struct reason *next;
    unsigned node;
    struct fault fault;
};

struct round_plan {
    enum round_kind kind;
    int64_t ttl_ns;
    bool passes_bar;   /* for a reader's acquire */
    round_fn *observe; /* optional */
};

/* Listeners and observers may read all of it. The last three flags are the observer's own. */
struct round {
    struct listener replies;
    unsigned references; /* its listener's, each command's, and its own until it is decided */
    struct hold *hold;
    struct rules rules;
    struct round_plan plan;
    struct round_listener *listener;
    struct timer timer;
    struct reason *reasons;
    unsigned char digest[SHA1_SIZE]; /* of an extension's value */
    bool concluded;
    bool someone_waits; /* a node has said so to a release */
    bool is_renewal;
    bool is_open;
    bool has_acted;
    struct tally tally;
};

/* The round goes on by itself. Nobody hears of it inside this call. `listener` may be NULL.
 * Returns NULL when out of memory; else the round, which lasts at least until this step ends. */
struct round *redlock__round_start(struct engine *engine, struct hold *hold,
                                   const struct round_plan *plan, struct round_listener *listener);

/* Stops listening, if it was. An acquire or adoption that is not decided is called off. */
void redlock__round_forget(struct engine *engine, struct round_listener *listener);

#endif
