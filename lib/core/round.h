/* round.h: one question put to every node, and what the replies decide.
 *
 * This is the whole interface of the algorithm. An event goes in (the start, a reply, the
 * time), and an order comes out: a command for some nodes. Whoever drives a round must
 *   - send each node its commands in the order given, across all the rounds of a lease;
 *   - give each command one reply at most, ANSWER_FAILED if it cannot be sent or its
 *     connection ends, and go on doing so after the decision;
 *   - pass on a YES or a NO only once the rules' ages have a reading that was taken after it;
 *   - call redlock__round_tick at `wake_ns` until the round is decided.
 * The rules of each kind are in acquire.c, fence.c, extend.c, adopt.c and release.c. */

#ifndef REDLOCK_CORE_ROUND_H
#define REDLOCK_CORE_ROUND_H

#include "core/lease.h"
#include "core/verb.h"
#include "redlock.h"

enum round_kind {
    ROUND_ACQUIRE,
    ROUND_FENCED_ACQUIRE,
    ROUND_EXTEND,
    ROUND_ADOPT,
    ROUND_RELEASE,
};

struct order {
    nodeset nodes; /* empty when there is nothing to send */
    enum verb verb;
    int64_t ttl_ns;
    uint64_t token;
    int64_t send_by_ns; /* fail it rather than send it later; an UNDO or RELEASE is owed */
};

enum answer {
    ANSWER_YES,
    ANSWER_NO,
    ANSWER_FAILED,
    ANSWER_DENIED, /* failed, because the node rejects our credentials */
};

struct reply {
    unsigned node;
    enum verb verb;
    uint64_t token; /* of the order */
    enum answer answer;
    int64_t number;
};

struct round {
    const struct rules *rules;
    struct lease *lease;
    enum round_kind kind;
    int64_t start_ns;
    int64_t ttl_ns;
    int64_t valid_until_ns; /* of the lease, should this round win */
    int64_t keys_last_ns;   /* until when its keys are certain to live */
    int64_t deadline_ns;    /* no vote counts from then on */
    int64_t wake_ns;
    int64_t answered_ns; /* when the last first answer came before the decision */

    bool decided;
    redlock_status status;
    bool too_slow; /* it had a quorum, and no validity left */

    /* The question itself. Every node is in one of the first four. */
    nodeset pending;
    nodeset yes;
    nodeset no;
    nodeset failed;
    nodeset denied; /* among the failed */
    int64_t number[NODES_MAX];

    /* What the restart guard makes of the answers. */
    nodeset old;      /* old enough for an acquire */
    nodeset counted;  /* their YES, to either command, helps to keep the lease */
    nodeset excused;  /* their NO is no veto, since they have lost data */
    uint64_t changes; /* of the ages, at the last event */

    /* The second command: asking again, the raise, or the refill. */
    nodeset second_sent;    /* was sent one */
    nodeset second_pending; /* has yet to answer it */
    nodeset confirmed;      /* said YES to a raise or a refill */
    int64_t again_at_ns;    /* when to ask again, or raise again */
    uint64_t token;         /* being raised; 0 before that */

    /* The undo of a failed acquire. `number` then has what each of these nodes found instead. */
    bool undone;
    nodeset undo_answered;
};

/* `ttl_ns` is for an acquire or an extension; an extension by 0 only puts keys back. `rules` and
 * `lease` must outlive the round. */
struct order redlock__round_start(struct round *round, enum round_kind kind,
                                  const struct rules *rules, struct lease *lease, int64_t ttl_ns,
                                  int64_t now_ns);
struct order redlock__round_reply(struct round *round, const struct reply *reply, int64_t now_ns);
struct order redlock__round_tick(struct round *round, int64_t now_ns);

/* Ends a round that is not yet decided, with `status`. */
struct order redlock__round_abort(struct round *round, redlock_status status);

/* There was no memory to send the order, so no reply will come. An undecided round ends with
 * REDLOCK_SYSTEM. */
struct order redlock__round_unsent(struct round *round, const struct order *order);

#endif
