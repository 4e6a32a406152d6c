/* rules.c: what the settings make of a majority, a ttl and a round. */

#include "core/rules.h"

struct rules redlock__rules_from(const redlock_config *config, nodeset nodes)
{
    const unsigned node_count = nodeset_count(nodes);
    return (struct rules){
        .node_count = node_count,
        .quorum = node_count / 2 + 1,
        .all = nodes,
        .guard = config->restart_guard,
        .drift_factor = config->drift_factor,
        .timeout_ns = config->timeout_ms * MILLISECOND,
        .retry_delay_ns = config->retry_delay_ms * MILLISECOND,
        .max_ttl_ns = config->max_ttl_ms * MILLISECOND,
    };
}

int64_t redlock__rules_quorum_reaches(const struct rules *rules, nodeset nodes,
                                      const int64_t numbers[NODES_MAX])
{
    int64_t best = LONG_AGO;
    NODES_EACH (candidate, nodes) {
        nodeset as_large = 0;
        NODES_EACH (node, nodes) {
            as_large |= numbers[node] >= numbers[candidate] ? nodeset_of(node) : 0;
        }
        best = is_quorum(rules, as_large) ? max(best, numbers[candidate]) : best;
    }
    return best;
}

int64_t redlock__rules_drift_ns(const struct rules *rules, int64_t ttl_ns)
{
    /* The servers count whole milliseconds, which the fixed part covers. */
    return (int64_t)((double)ttl_ns * rules->drift_factor) + 2 * MILLISECOND;
}

int64_t redlock__rules_valid_until(const struct rules *rules, int64_t start_ns, int64_t ttl_ns)
{
    return start_ns + ttl_ns - redlock__rules_drift_ns(rules, ttl_ns);
}
