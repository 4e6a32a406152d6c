/* rules.h: what the settings make of a majority, a ttl and a round. */

#ifndef REDLOCK_CORE_RULES_H
#define REDLOCK_CORE_RULES_H

#include "base/duration.h"
#include "config/config.h"
#include "core/nodeset.h"

struct ages;

struct rules {
    const struct ages *ages; /* the client's, for core/guard.h */
    unsigned node_count;
    unsigned quorum;
    nodeset all;
    nodeset joining; /* in the next list only: extensions ask and refill it, and never count it */
    enum guard_mode guard;
    double drift_factor;
    int64_t timeout_ns;
    int64_t retry_delay_ns;
    int64_t max_ttl_ns; /* 0 when not set */
};

/* For a list of `nodes`, with the config's other settings. */
struct rules redlock__rules_from(const redlock_config *config, nodeset nodes);

static inline bool is_quorum(const struct rules *rules, nodeset nodes)
{
    return nodeset_count(nodes & rules->all) >= rules->quorum;
}

/* No quorum can be made without one of these. */
static inline bool is_veto(const struct rules *rules, nodeset nodes)
{
    return !is_quorum(rules, rules->all & ~nodes);
}

/* The largest number that a quorum of these nodes reaches or exceeds; LONG_AGO if they are too few.
 */
int64_t redlock__rules_quorum_reaches(const struct rules *rules, nodeset nodes,
                                      const int64_t numbers[NODES_MAX]);

int64_t redlock__rules_drift_ns(const struct rules *rules, int64_t ttl_ns);

/* Until when keys that were sent at `start_ns` or later are certain to live. */
int64_t redlock__rules_valid_until(const struct rules *rules, int64_t start_ns, int64_t ttl_ns);

#endif
