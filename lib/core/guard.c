/* guard.c: the restart guard: each node's age, and what its yes is therefore worth. */

#include "core/guard.h"

#define LEAST_HORIZON_NS (10 * SECOND)
#define OUTVOTING_AGE_NS (SECOND * 24 * 3600)

/* A clock may be off by this much, beyond its drift, before it is taken to have stepped. */
#define STEP_MIN_NS (10 * MILLISECOND)

/* The longest lease that a loss of data can have wiped out. */
static int64_t horizon_ns(const struct rules *rules, int64_t ttl_ns)
{
    return rules->max_ttl_ns > 0 ? rules->max_ttl_ns : max(ttl_ns, LEAST_HORIZON_NS);
}

static int64_t drifted(const struct rules *rules, int64_t span_ns)
{
    return (int64_t)((double)span_ns * rules->drift_factor);
}

static int64_t last_loss_ns(const struct rules *rules, unsigned node)
{
    const struct age *age = &rules->ages->of[node];
    if (rules->guard == GUARD_OFF || age->loss == LOSS_TRUST) {
        return LONG_AGO;
    }
    return age->loss == LOSS_UNKNOWN ? NEVER : age->since_ns;
}

/* ---- Taking readings ---- */

static int64_t tolerance_ns(const struct rules *rules, const struct age *age,
                            const struct reading *reading)
{
    return drifted(rules, reading->heard_ns - age->confirmed_ns) + STEP_MIN_NS;
}

static bool ends_early(const struct rules *rules, const struct age *age,
                       const struct reading *reading)
{
    return reading->heard_ns + reading->left_ns <
           age->earliest_end_ns - tolerance_ns(rules, age, reading);
}

bool redlock__guard_matches(const struct rules *rules, unsigned node, const struct reading *reading)
{
    const struct age *age = &rules->ages->of[node];
    return !ends_early(rules, age, reading) &&
           reading->sent_ns + reading->left_ns <=
               age->latest_end_ns + tolerance_ns(rules, age, reading);
}

bool redlock__guard_check(const struct rules *rules, struct ages *ages, unsigned node,
                          const struct reading *reading)
{
    struct age *age = &ages->of[node];
    const bool is_first = age->loss == LOSS_UNKNOWN;
    const bool is_same = !is_first && reading->lifetime_ms == age->lifetime_ms;
    if (is_same && !ends_early(rules, age, reading)) {
        return false;
    }
    age->loss = reading->loss;
    age->since_ns = reading->heard_ns - reading->age_ns;
    age->lifetime_ms = reading->lifetime_ms;
    age->earliest_end_ns = LONG_AGO;
    age->changed_ns = reading->heard_ns;
    if (is_first) {
        return false;
    }
    /* A new record that claims to be older than our last sight of the old one is another server's,
     * which knows as little of our locks as if it had just started. */
    const bool is_too_old =
        age->since_ns + redlock__rules_drift_ns(rules, reading->age_ns) < age->confirmed_ns;
    if (is_same || (is_too_old && reading->loss != LOSS_TRUST)) {
        age->loss = is_same ? LOSS_CLOCK : LOSS_REPLACED;
        age->since_ns = reading->heard_ns;
    }
    age->change = ++ages->changes;
    return true;
}

/* The earliest end gives way only as fast as clocks drift, so that small steps add up. */
void redlock__guard_confirm(const struct rules *rules, struct age *age,
                            const struct reading *reading)
{
    age->earliest_end_ns =
        max(age->earliest_end_ns - drifted(rules, reading->sent_ns - age->confirmed_ns),
            reading->sent_ns + reading->left_ns);
    age->latest_end_ns = reading->heard_ns + reading->left_ns;
    age->confirmed_ns = reading->sent_ns;
}

/* ---- Acquiring ---- */

int64_t redlock__guard_old_at(const struct rules *rules, unsigned node, int64_t ttl_ns)
{
    const int64_t span_ns = horizon_ns(rules, ttl_ns);
    return min(last_loss_ns(rules, node) + span_ns + redlock__rules_drift_ns(rules, span_ns),
               NEVER);
}

int64_t redlock__guard_quorum_at(const struct rules *rules, nodeset nodes, int64_t ttl_ns)
{
    int64_t negated_ns[NODES_MAX];
    NODES_EACH (node, nodes) {
        negated_ns[node] = -redlock__guard_old_at(rules, node, ttl_ns);
    }
    return -redlock__rules_quorum_reaches(rules, nodes, negated_ns);
}

nodeset redlock__guard_young(const struct rules *rules, int64_t ttl_ns, int64_t now_ns)
{
    nodeset young = 0;
    NODES_EACH (node, rules->all) {
        const int64_t old_at_ns = redlock__guard_old_at(rules, node, ttl_ns);
        young |= now_ns < old_at_ns && old_at_ns != NEVER ? nodeset_of(node) : 0;
    }
    return young;
}

int64_t redlock__guard_round_ns(const struct rules *rules, int64_t ttl_ns)
{
    return min(min(rules->timeout_ns, ttl_ns / 2), redlock__guard_protects_until(rules, 0));
}

nodeset redlock__guard_outvoting(const struct rules *rules, nodeset nodes, int64_t now_ns)
{
    nodeset outvoting = 0;
    NODES_EACH (node, nodes) {
        const int64_t from_ns = rules->max_ttl_ns > 0
                                    ? redlock__guard_old_at(rules, node, 0)
                                    : last_loss_ns(rules, node) + OUTVOTING_AGE_NS;
        outvoting |= from_ns <= now_ns ? nodeset_of(node) : 0;
    }
    return outvoting;
}

int64_t redlock__guard_near_ns(const struct rules *rules)
{
    return rules->guard == GUARD_OFF ? 0 : min(horizon_ns(rules, 0), LEAST_HORIZON_NS) / 40;
}

int64_t redlock__guard_counter_ttl_ms(int64_t fence_ttl_ms)
{
    return fence_ttl_ms > 0 ? max(fence_ttl_ms, LEAST_HORIZON_NS / MILLISECOND) : 0;
}

/* ---- Holding ---- */

int64_t redlock__guard_protects_until(const struct rules *rules, int64_t known_ns)
{
    return rules->guard == GUARD_OFF
               ? NEVER
               : redlock__rules_valid_until(rules, known_ns, horizon_ns(rules, 0));
}

bool redlock__guard_rivals_are_over(const struct rules *rules, unsigned node, int64_t at_ns)
{
    const int64_t round_ns = redlock__guard_round_ns(rules, NEVER);
    return last_loss_ns(rules, node) + round_ns + drifted(rules, round_ns) <= at_ns;
}

bool redlock__guard_has_stepped(const struct rules *rules, unsigned node, int64_t now_ns)
{
    return rules->ages->of[node].loss == LOSS_CLOCK &&
           now_ns < redlock__guard_old_at(rules, node, 0);
}

nodeset redlock__guard_changed_since(const struct rules *rules, uint64_t changes)
{
    nodeset changed = 0;
    NODES_EACH (node, rules->ages->changes != changes ? rules->all | rules->joining : 0) {
        changed |= rules->ages->of[node].change > changes ? nodeset_of(node) : 0;
    }
    return changed;
}

const char *redlock__guard_loss_name(enum loss loss)
{
    static const char *const names[] = {
        [LOSS_UNKNOWN] = "",         [LOSS_START] = "start",       [LOSS_FLUSH] = "flush",
        [LOSS_SWAP] = "swap",        [LOSS_EVICTION] = "eviction", [LOSS_FAILOVER] = "failover",
        [LOSS_CLOCK] = "clock step", [LOSS_TRUST] = "trust",       [LOSS_REPLACED] = "other server",
    };
    return names[loss];
}
