/* judges.h: the rules of each kind of round, as round.c calls them, and what they share. */

#ifndef REDLOCK_CORE_JUDGES_H
#define REDLOCK_CORE_JUDGES_H

#include "core/round.h"

#define NO_ORDER ((struct order){.nodes = 0})

static inline void decide(struct round *round, redlock_status status)
{
    if (!round->decided) {
        round->decided = true;
        round->status = status;
    }
}

static inline struct order order_for(const struct round *round, enum verb verb, nodeset nodes)
{
    return (struct order){
        .nodes = nodes,
        .verb = verb,
        .ttl_ns = round->ttl_ns,
        .token = round->token,
        .send_by_ns = round->deadline_ns,
    };
}

/* A `begin` gives the round its first order. A `take` takes a reply that round.c does not just
 * file. A `judge` runs after every event. */

struct order redlock__acquire_begin(const struct round *round);
bool redlock__acquire_has_won(const struct round *round, int64_t now_ns);
struct order redlock__acquire_judge(struct round *round, int64_t now_ns); /* if it has not */
struct order redlock__acquire_win(struct round *round, int64_t now_ns);
struct order redlock__acquire_undo(struct round *round);

struct order redlock__fence_begin(struct round *round, int64_t now_ns);
void redlock__fence_take(struct round *round, const struct reply *reply);
struct order redlock__fence_judge(struct round *round, int64_t now_ns);

struct order redlock__extend_begin(struct round *round);
struct order redlock__extend_judge(struct round *round, int64_t now_ns);

void redlock__adopt_judge(struct round *round, int64_t now_ns);

struct order redlock__release_begin(struct round *round);
void redlock__release_judge(struct round *round);

#endif
