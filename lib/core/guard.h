/* guard.h: the restart guard: how long each node has certainly lost no data, and what its yes is
 * therefore worth. docs/guarantees.md has the rules, and redis/scripts/check_record.lua the record
 * that a node keeps for them. */

#ifndef REDLOCK_CORE_GUARD_H
#define REDLOCK_CORE_GUARD_H

#include "core/rules.h"

/* What a node's age counts from. A record stores the number. */
enum loss {
    LOSS_UNKNOWN, /* no check of its record has been answered */
    LOSS_START,
    LOSS_FLUSH,
    LOSS_SWAP,
    LOSS_EVICTION,
    LOSS_FAILOVER,
    LOSS_CLOCK,
    LOSS_TRUST,    /* a person has said that nothing was held: it is older than any horizon */
    LOSS_REPLACED, /* this client's own finding: the address leads to another running server */
};

/* What a node said of its record, to a command that was sent at `sent_ns`. */
struct reading {
    int64_t sent_ns;
    int64_t heard_ns;
    int64_t left_ns;

    /* From a full check only. */
    int64_t lifetime_ms; /* random, so it tells one record from another */
    int64_t age_ns;
    enum loss loss;
};

struct age {
    enum loss loss;
    int64_t since_ns;     /* the loss came no later */
    int64_t confirmed_ns; /* the record was still the same after this moment */
    int64_t changed_ns;   /* when this client last found that it was not, or first read it */
    uint64_t change;      /* `changes` after that */

    /* The record, and the bounds on when it will expire by our clock. */
    int64_t lifetime_ms;
    int64_t earliest_end_ns;
    int64_t latest_end_ns;
};

/* It starts zeroed. */
struct ages {
    uint64_t changes;
    struct age of[NODES_MAX];
};

/* ---- Taking readings ---- */

/* Does the time left show the known record, and a clock that has not stepped? */
bool redlock__guard_matches(const struct rules *rules, unsigned node,
                            const struct reading *reading);

/* Takes a full check, and says whether the node may have lost data since the last reading. */
bool redlock__guard_check(const struct rules *rules, struct ages *ages, unsigned node,
                          const struct reading *reading);

/* Follows a match or a check, once the leases have been told of any loss. */
void redlock__guard_confirm(const struct rules *rules, struct age *age,
                            const struct reading *reading);

/* ---- Acquiring ---- */

/* From when the node's yes counts for an acquire with this ttl; NEVER while that is not known. A
 * ttl of 0 gives the shortest horizon. */
int64_t redlock__guard_old_at(const struct rules *rules, unsigned node, int64_t ttl_ns);

/* From when a quorum of these nodes is that old. */
int64_t redlock__guard_quorum_at(const struct rules *rules, nodeset nodes, int64_t ttl_ns);

/* The listed nodes that are known not to be, at `now_ns`. */
nodeset redlock__guard_young(const struct rules *rules, int64_t ttl_ns, int64_t now_ns);

/* How long a round for this ttl may collect votes. A vote that was older than the shortest horizon
 * could have been lost, and the node have voted for a rival since. */
int64_t redlock__guard_round_ns(const struct rules *rules, int64_t ttl_ns);

/* Those of the nodes that have kept their data for so long that a quorum of them may outvote a key
 * elsewhere. Without max_ttl, a lease that is longer than our horizon may have been lost on others.
 */
nodeset redlock__guard_outvoting(const struct rules *rules, nodeset nodes, int64_t now_ns);

/* How far behind its clock a node may take a proposed token; 0 for not at all. Once a counter is
 * lost, or has expired, only the clocks order tokens. */
int64_t redlock__guard_near_ns(const struct rules *rules);

/* So a counter must last for longer than any client's "near". 0 is for ever. */
int64_t redlock__guard_counter_ttl_ms(int64_t fence_ttl_ms);

/* ---- Holding ---- */

/* Until when no rival can be granted a lock that a quorum had at `known_ns`, whatever is lost. */
int64_t redlock__guard_protects_until(const struct rules *rules, int64_t known_ns);

/* Before its last loss the node may have said yes to a rival. Is that rival's round certain to be
 * over by `at_ns`? */
bool redlock__guard_rivals_are_over(const struct rules *rules, unsigned node, int64_t at_ns);

/* A node whose clock seems to have stepped may be right, and this machine have been paused. So
 * while it is young, a key that it lacks counts as expired, and not as lost. */
bool redlock__guard_has_stepped(const struct rules *rules, unsigned node, int64_t now_ns);

/* The nodes on which a loss has been found since `changes` had this value. */
nodeset redlock__guard_changed_since(const struct rules *rules, uint64_t changes);

/* A word or two for a person; "" for LOSS_UNKNOWN. */
const char *redlock__guard_loss_name(enum loss loss);

#endif
