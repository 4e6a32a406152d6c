/* report.h: a case's runs, summed up as JSON or as a table. */

#ifndef LAB_BENCH_REPORT_H
#define LAB_BENCH_REPORT_H

#include <jansson.h>

#include "plan.h"

struct runs {
    int repeats;
    const char *skip_reasons[TRIALS_MAX]; /* why a trial was skipped, or NULL */
    struct result results[TRIALS_MAX][REPEATS_MAX];
};

/* docs/development/performance.md gives the format. The caller owns the result. */
json_t *report_case(const struct bench_case *bench_case, const struct runs *runs);

/* Prints what report_case returned. */
void table_print(const json_t *report);

#endif
