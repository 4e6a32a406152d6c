/* guard.c: how far to trust a node that may have restarted and forgotten its locks. */

#include "core/guard.h"

#define STARTED_TOGETHER_NS (5 * SECOND)

/* The longest lease that a restart can have wiped out. */
static int64_t horizon_ns(const struct rules *rules, int64_t ttl_ns)
{
    return rules->max_ttl_ns > 0 ? rules->max_ttl_ns : ttl_ns;
}

int64_t redlock__guard_started(int64_t uptime_s, int64_t heard_ns)
{
    /* Uptime is a difference of whole wall-clock seconds: up to one too many, or negative. */
    const int64_t certain_s = max(min(uptime_s, DURATION_MAX_MS / 1000), 1) - 1;
    return heard_ns - certain_s * SECOND;
}

int64_t redlock__guard_started_unknown(const struct rules *rules, int64_t heard_ns)
{
    return rules->guard == GUARD_STRICT ? heard_ns : LONG_AGO;
}

int64_t redlock__guard_old_by(const struct rules *rules, int64_t ttl_ns, int64_t now_ns)
{
    return rules->guard == GUARD_OFF ? NEVER : now_ns - horizon_ns(rules, ttl_ns) - 1;
}

int64_t redlock__guard_storable_by(const struct rules *rules, int64_t ttl_ns,
                                   int64_t valid_until_ns, bool acquiring)
{
    if (rules->guard == GUARD_OFF) {
        return NEVER;
    }
    /* `auto` must grant on nodes that have only just started, however long max_ttl is. */
    const bool eager = acquiring && rules->guard == GUARD_AUTO;
    const int64_t rival_ttl_ns = eager ? ttl_ns : horizon_ns(rules, ttl_ns);
    /* The rival times its round on its own clock, which may be slow. */
    const int64_t round_ns = redlock__rules_round_ns(rules, rival_ttl_ns);
    return valid_until_ns - round_ns - (int64_t)((double)round_ns * rules->drift_factor);
}

bool redlock__guard_is_fresh_start(const struct rules *rules, nodeset granted,
                                   const int64_t started_ns[NODES_MAX])
{
    NODES_EACH (first, granted) {
        nodeset together = 0;
        NODES_EACH (node, granted) {
            const int64_t gap_ns = started_ns[node] - started_ns[first];
            if (gap_ns >= 0 && gap_ns <= STARTED_TOGETHER_NS) {
                together |= nodeset_of(node);
            }
        }
        if (is_quorum(rules, together)) {
            return true;
        }
    }
    return granted == rules->all;
}
