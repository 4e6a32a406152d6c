/* vote.h: runs one of core/'s rounds for a hold, against the nodes. */

#ifndef REDLOCK_ENGINE_VOTE_H
#define REDLOCK_ENGINE_VOTE_H

#include "engine/exchange.h"
#include "engine/hold.h"

struct vote;

/* Embedded in whoever waits for a vote. It starts zeroed. */
struct vote_listener {
    struct vote *vote;
    /* Runs at the decision, and for each answer after it, until redlock__vote_forget. */
    void (*changed)(struct engine *engine, struct vote_listener *listener);
};

/* Runs just before the listener, and also once that has gone. `is_news` is true at the decision. */
typedef void vote_fn(struct engine *engine, struct vote *vote, bool is_news);

/* What a node gave as its reason for failing, kept from that moment. */
struct reason {
    struct reason *next;
    unsigned node;
    struct fault fault;
};

struct vote_plan {
    enum round_kind kind;
    int64_t ttl_ns;
    bool passes_bar;  /* for a reader's acquire */
    vote_fn *observe; /* optional */
};

/* Listeners and observers may read all of it. The last three flags are the observer's own. */
struct vote {
    struct exchange exchange;
    struct hold *hold;
    struct rules rules;
    struct vote_plan plan;
    struct vote_listener *listener;
    struct timer timer;
    struct flight flight;
    struct reason *reasons;
    bool concluded;
    bool someone_waits; /* a node has said so to a release */
    bool is_renewal;
    bool is_open;
    bool has_acted;
    struct round round;
};

/* The round goes on by itself. Nobody hears of it inside this call. `listener` may be NULL.
 * Returns NULL when out of memory; else the vote, which lasts at least until this step ends. */
struct vote *redlock__vote_start(struct engine *engine, struct hold *hold,
                                 const struct vote_plan *plan, struct vote_listener *listener);

/* Stops listening, if it was. An acquire or adoption that is not decided is called off. */
void redlock__vote_forget(struct engine *engine, struct vote_listener *listener);

#endif
