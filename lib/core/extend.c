/* extend.c: prolongs a lease, and puts its key back on nodes that lack it.
 *
 * Nobody is granted a lock on nodes that have lost data, so those are the holder's to reclaim. A
 * node that has lost nothing and lacks the key is another matter: the lock may have been released,
 * so a majority of them ends the lease. */

#include "core/guard.h"
#include "core/tally.h"

/* However short the extension, a key must last as long as the lease does. */
static struct command prolong(const struct tally *tally, enum verb verb, nodeset nodes,
                              int64_t now_ns)
{
    struct command command = command_for(tally, verb, nodes);
    const int64_t left_ns = tally->keys_last_ns - now_ns;
    const int64_t needed_ns = left_ns + redlock__rules_drift_ns(tally->rules, left_ns);
    command.ttl_ms = max(command.ttl_ms, (needed_ns + MILLISECOND - 1) / MILLISECOND);
    return command;
}

struct command redlock__extend_begin(struct tally *tally)
{
    if (!redlock__lease_check(tally->lease, tally->start_ns)) {
        decide(tally, REDLOCK_LOST);
        return NO_COMMAND;
    }
    tally->deadline_ns = min(tally->deadline_ns, lease_ends_at(tally->lease));
    tally->keys_last_ns = max(tally->keys_last_ns, tally->lease->valid_until_ns);
    return prolong(tally, VERB_EXTEND, tally->pending, tally->start_ns);
}

/* The nodes that lack the key, and may be given it before the round has won without them. */
static nodeset refillable(const struct tally *tally, int64_t now_ns)
{
    nodeset nodes = tally->no & ~tally->second_sent & tally->rules->all;
    const nodeset lacking = nodes;
    NODES_EACH (node, lacking) {
        nodes &= redlock__guard_has_stepped(tally->rules, node, now_ns) ? ~nodeset_of(node) : nodes;
    }
    return nodes;
}

static struct command refill(struct tally *tally, int64_t now_ns)
{
    const struct rules *rules = tally->rules;
    const bool won = tally->decided && tally->status == REDLOCK_OK;
    const bool is_confirmed = ((tally->yes | tally->confirmed) & rules->all) != 0;
    const nodeset nodes =
        won ? tally->no & ~tally->second_sent
            : refillable(tally, now_ns) & (is_confirmed ? rules->all : tally->excused);
    if (nodes == 0 || now_ns >= tally->keys_last_ns) {
        return NO_COMMAND;
    }
    tally->second_sent |= nodes;
    tally->second_pending |= nodes;
    struct command command = prolong(tally, VERB_REFILL, nodes, now_ns);
    command.send_by_ns = min(now_ns + rules->timeout_ns, lease_ends_at(tally->lease));
    return command;
}

static bool can_still_win(const struct tally *tally, int64_t now_ns)
{
    const nodeset hopeful = tally->counted | tally->pending | tally->second_pending;
    const nodeset lacking = refillable(tally, now_ns);
    return now_ns < tally->deadline_ns &&
           ((hopeful | tally->yes | (lacking & tally->excused)) & tally->rules->all) != 0 &&
           is_quorum(tally->rules, hopeful | lacking);
}

struct command redlock__extend_judge(struct tally *tally, int64_t now_ns)
{
    const struct rules *rules = tally->rules;
    struct lease *lease = tally->lease;
    /* Refilled nodes count too, or a released lock would come back whenever a reply was slow. */
    const nodeset opposed = tally->no & ~tally->excused;
    if (redlock__lease_check(lease, now_ns) && is_veto(rules, opposed)) {
        lease->state = LEASE_TAKEN;
    }
    if (lease->state != LEASE_HELD) {
        decide(tally, REDLOCK_LOST);
        return NO_COMMAND;
    }
    if (!tally->decided && is_quorum(rules, tally->counted)) {
        redlock__lease_extend(lease, tally->start_ns, tally->ttl_ns, tally->valid_until_ns);
        decide(tally, REDLOCK_OK);
    } else if (!can_still_win(tally, now_ns) && !is_veto(rules, opposed | tally->pending)) {
        decide(tally, REDLOCK_NO_QUORUM);
    }
    return refill(tally, now_ns);
}
