/* progress.c: that a healthy majority does not go too long without granting the lock. */

#include "checks.h"

#include "common/array.h"

/* Some nodes get one more or one fewer reason to be unhealthy; or, with no nodes, progress. */
struct change {
    int64_t at_us;
    uint32_t nodes;
    int step;
};

static int by_time(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return (a->at_us > b->at_us) - (a->at_us < b->at_us);
}

static struct change *add_unhealthy_time(struct change *next, uint32_t nodes, int64_t at_us,
                                         int64_t until_us)
{
    next[0] = (struct change){at_us, nodes, +1};
    next[1] = (struct change){until_us, nodes, -1};
    return next + 2;
}

/* Returns how many it wrote: at most two for each event. */
static size_t list_changes(const struct plan *plan, const struct history *history,
                           struct change *changes)
{
    const int64_t youth_us = plan->youth_ms * 1000;
    struct change *next = changes;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT || event->type == EVENT_LINE) {
            *next++ = (struct change){.at_us = event->at_us};
        } else if (event->type == EVENT_FAULT && event->nodes != 0) {
            const int64_t after_us =
                fault_makes_young((enum fault_kind)event->detail) ? youth_us : 0;
            next = add_unhealthy_time(next, event->nodes, event->at_us, event->until_us + after_us);
        } else if (event->type == EVENT_LAG) {
            next = add_unhealthy_time(next, UINT32_MAX, event->at_us, event->until_us);
        } else if (event->type == EVENT_END) {
            *next++ = (struct change){event->at_us, UINT32_MAX, +1};
        }
    }
    qsort(changes, (size_t)(next - changes), sizeof *changes, by_time);
    return (size_t)(next - changes);
}

void check_progress(struct findings *findings, const struct plan *plan,
                    const struct history *history)
{
    struct change *changes = array_new(2 * history->count, sizeof *changes);
    const size_t count = list_changes(plan, history, changes);
    int reasons[32] = {0};
    bool healthy = true;
    int64_t since_us = 0;
    for (const struct change *change = changes; change < changes + count; change++) {
        int healthy_nodes = 0;
        for (int node = 0; node < plan->nodes; node++) {
            reasons[node] += has_bit(change->nodes, node) ? change->step : 0;
            healthy_nodes += reasons[node] <= 0;
        }
        const bool still_healthy = 2 * healthy_nodes > plan->nodes;
        if (healthy && still_healthy && change->nodes != 0) {
            continue;
        }
        const int64_t wait_us = healthy ? change->at_us - since_us : 0;
        findings->longest_wait_us = max64(findings->longest_wait_us, wait_us);
        if (wait_us > plan->bound_ms * 1000) {
            findings_add(
                findings, (struct violation){RULE_PROGRESS, since_us, .until_us = change->at_us},
                "no grant for %.2f s, though a majority was healthy", (double)wait_us / 1e6);
        }
        healthy = still_healthy;
        since_us = change->at_us;
    }
    free(changes);
}
