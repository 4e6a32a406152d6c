/* findings.h: what the checks find in a history. */

#ifndef CHAOS_FINDINGS_H
#define CHAOS_FINDINGS_H

#include "chaos/history.h"
#include "chaos/plan.h"

enum rule {
    RULE_EXCLUSION, /* no two holds overlap */
    RULE_TOKENS,    /* a later grant has a larger token */
    RULE_STORE,     /* the store takes no write once a later holder has written */
    RULE_PROGRESS,  /* a healthy majority grants within the bound */
    RULE_EXPIRY,    /* no key outlives its ttl */
    RULE_WORKERS,   /* none crashes or hangs */
    RULES
};

extern const char *const rule_names[RULES];

struct violation {
    enum rule rule;
    int64_t at_us;
    int64_t until_us;
    const struct event *grants[2]; /* of the holds that it is about, or NULL */
    char text[240];
};

/* The time in which a worker took itself for the holder. For a built-in worker it runs from when it
 * learned of the grant until the last validity that it was told of, or until it began to release.
 * For a program it runs from a hold's first line to its last. It may be empty. */
struct lease {
    const struct event *grant; /* NULL if the worker died before it could record one */
    int64_t until_us;
    int64_t rejected_at_us; /* when a write of this hold was first rejected for its token, or 0 */
};

enum { KEPT_PER_RULE = 100 };

/* Each is also the exit status. */
enum outcome_kind { OUTCOME_PASS, OUTCOME_FAIL, OUTCOME_INCONCLUSIVE };

struct findings {
    enum outcome_kind outcome;
    int64_t events[EVENT_TYPES];
    int64_t faults[FAULT_KINDS];
    int64_t tokens;
    int64_t overlaps; /* leases that began during another, as some kinds of lock allow */
    int64_t rejected_writes;
    int64_t stalled_holds; /* of a program: they overlapped another when the machine stood still */
    int64_t needless_refusals;
    int64_t needless_losses;
    int64_t longest_wait_us; /* for a grant, with a healthy majority */
    int64_t longest_key_ttl_ms;
    int64_t broken[RULES];
    size_t violation_count;
    struct violation violations[RULES * KEPT_PER_RULE];
    size_t lease_count;
    struct lease leases[]; /* by hold */
};

/* Counts a violation, and keeps it, with this text, unless there are enough of its rule. */
void findings_add(struct findings *findings, struct violation violation, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
