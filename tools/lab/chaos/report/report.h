/* report.h: a judged run, told in three ways. */

#ifndef CHAOS_REPORT_H
#define CHAOS_REPORT_H

#include "chaos/judge/findings.h"

#include <stdio.h>

struct report {
    const struct plan *plan;
    const struct history *history;
    const struct findings *findings;
};

/* The caller checks `out` for errors. */
void report_verdict(const struct report *report, FILE *out);
void report_jsonl(const struct report *report, FILE *out);
void report_svg(const struct report *report, FILE *out);

/* Prints the faults and holds that led up to a violation, and then it, a line for each. */
void report_story(const struct report *report, const struct violation *violation, FILE *out);

/* Prints a few words that tell this run from others, with no newline. */
void report_plan(const struct plan *plan, FILE *out);

const char *report_outcome(const struct report *report); /* "PASS", "FAIL" or "INCONCLUSIVE" */
int64_t report_violations(const struct report *report);

#endif
