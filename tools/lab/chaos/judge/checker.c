/* checker.c: judges a history, by running each check that applies to its workers. */

#include "checker.h"

#include "checks.h"
#include "common/array.h"

#include <inttypes.h>

static void check_key(struct findings *findings, const struct plan *plan, const struct event *key)
{
    const int node = __builtin_ffs((int)key->nodes);
    /* When a reader leaves, the time that the others have left is rounded up. */
    const int64_t limit_ms = plan->ttl_ms + (plan->kind == KIND_SHARED ? 1 : 0);
    if (key->detail == KEY_LOCK) {
        findings->longest_key_ttl_ms = max64(findings->longest_key_ttl_ms, key->amount);
    }
    if (key->amount < 0) {
        findings_add(findings, (struct violation){RULE_EXPIRY, .at_us = key->at_us},
                     "a key on node %d has no expiry: if its holder dies now, it stays for ever",
                     node);
    } else if (key->detail == KEY_LEFT_OVER) {
        findings_add(findings, (struct violation){RULE_EXPIRY, .at_us = key->at_us},
                     "a key on node %d outlived the workers by more than its ttl", node);
    } else if (plan->program == NULL && key->detail == KEY_LOCK && key->amount > limit_ms) {
        findings_add(findings, (struct violation){RULE_EXPIRY, .at_us = key->at_us},
                     "the lock on node %d had %" PRId64 " ms left, more than its ttl", node,
                     key->amount);
    }
}

static void check_failure(struct findings *findings, const struct event *failure)
{
    if (failure->detail == WORKER_HUNG) {
        findings_add(findings, (struct violation){RULE_WORKERS, .at_us = failure->at_us},
                     "worker %d hung: it did not stop when told to", failure->worker + 1);
    } else {
        findings_add(findings, (struct violation){RULE_WORKERS, .at_us = failure->at_us},
                     "worker %d ended with status %d", failure->worker + 1, failure->detail);
    }
}

static struct findings *new_findings(const struct history *history)
{
    size_t holds = 0;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        holds = event->hold >= holds ? (size_t)event->hold + 1 : holds;
    }
    struct findings *findings = array_new(sizeof *findings + holds * sizeof(struct lease), 1);
    findings->lease_count = holds;
    return findings;
}

struct findings *checker_judge(const struct plan *plan, const struct history *history)
{
    struct findings *findings = new_findings(history);
    for (const struct event *event = history->events; event < history_end(history); event++) {
        findings->events[event->type]++;
        if (event->type == EVENT_FAULT) {
            findings->faults[event->detail]++;
        } else if (event->type == EVENT_KEY) {
            check_key(findings, plan, event);
        } else if (event->type == EVENT_FAILURE) {
            check_failure(findings, event);
        }
    }
    if (plan->program != NULL) {
        check_lines(findings, plan, history);
    } else {
        check_leases(findings, history);
        count_needless(findings, plan, history);
    }
    check_progress(findings, plan, history);
    if (findings->violation_count > 0) {
        findings->outcome = OUTCOME_FAIL;
    } else if (findings->events[EVENT_GRANT] < plan->min_grants ||
               findings->events[EVENT_FAULT] < plan->min_faults ||
               findings->overlaps < plan->min_overlaps) {
        findings->outcome = OUTCOME_INCONCLUSIVE;
    }
    return findings;
}
