/* tally.h: the answers to a round so far, and the rules of each kind of round as vote.c calls them.
 * Those are in acquire.c, fence.c, extend.c, adopt.c and release.c. */

#ifndef REDLOCK_CORE_TALLY_H
#define REDLOCK_CORE_TALLY_H

#include "core/command.h"
#include "core/lease.h"

enum round_kind {
    ROUND_ACQUIRE,
    ROUND_FENCED_ACQUIRE,
    ROUND_EXTEND,
    ROUND_ADOPT,
    ROUND_RELEASE,
};

struct tally {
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
    bool too_slow; /* it had a quorum, and no time left */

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

#define NO_COMMAND ((struct command){.nodes = 0})

static inline void decide(struct tally *tally, redlock_status status)
{
    if (!tally->decided) {
        tally->decided = true;
        tally->status = status;
    }
}

/* Until then a quorum that may not outvote a key waits to hear whether any node has one. */
static inline int64_t hearing_ends_ns(const struct tally *tally)
{
    return tally->start_ns + (tally->deadline_ns - tally->start_ns) / 2;
}

static inline struct command command_for(const struct tally *tally, enum verb verb, nodeset nodes)
{
    return (struct command){
        .nodes = nodes,
        .verb = verb,
        .ttl_ms = (tally->ttl_ns + MILLISECOND - 1) / MILLISECOND,
        .number = (int64_t)tally->token,
        .send_by_ns = tally->deadline_ns,
    };
}

/* A `begin` gives the round its first command. A `take` takes a result that vote.c does not just
 * file. A `judge` runs after every event. */

struct command redlock__acquire_begin(const struct tally *tally);
bool redlock__acquire_has_won(const struct tally *tally, int64_t now_ns);
struct command redlock__acquire_judge(struct tally *tally, int64_t now_ns); /* if it has not */
struct command redlock__acquire_win(struct tally *tally, int64_t now_ns);
struct command redlock__acquire_undo(struct tally *tally);

/* We have a quorum that may not outvote a key, and the nodes `held` have one. That is a holder whom
 * the quorum forgot, or a rival who lost the race and is about to undo. Time tells which. Returns
 * those to ask again now. */
nodeset redlock__acquire_ask_again(struct tally *tally, nodeset held, int64_t now_ns);

struct command redlock__fence_begin(struct tally *tally, int64_t now_ns);
void redlock__fence_take(struct tally *tally, unsigned node, const struct result *result);
struct command redlock__fence_judge(struct tally *tally, int64_t now_ns);

struct command redlock__extend_begin(struct tally *tally);
struct command redlock__extend_judge(struct tally *tally, int64_t now_ns);

struct command redlock__adopt_judge(struct tally *tally, int64_t now_ns);
nodeset redlock__adopt_rivals(const struct tally *tally); /* the nodes with another's key */

struct command redlock__release_begin(struct tally *tally);
void redlock__release_judge(struct tally *tally);

#endif
