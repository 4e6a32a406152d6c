/* figures.h: what a trial can measure, and how repeats of it are summed up. */

#ifndef LAB_BENCH_FIGURES_H
#define LAB_BENCH_FIGURES_H

#include <stddef.h>

enum figure {
    FIGURE_RATE,
    FIGURE_P50,
    FIGURE_P99,
    FIGURE_MAX,
    FIGURE_CPU,
    FIGURE_NODE_CPU,
    FIGURE_FAIRNESS,
    FIGURE_MEMORY,
    FIGURE_GROWTH,
    FIGURE_FAILED,
    FIGURE_CORE_SHARE,
    FIGURE_LOCKS,
    FIGURE_LOST,
    FIGURE_REFILLED,
    FIGURE_THREADS,
    FIGURE_LOCK_BYTES,
    FIGURE_REQUEST_BYTES,
    FIGURE_ACQUIRE_TIME,
    FIGURE_REFILL_TIME,
    FIGURE_RELEASE_TIME,
    FIGURE_RENEWAL_CPU,
    FIGURE_RENEWAL_NODE_CPU,
    FIGURE_COUNT
};

enum fold { FOLD_MEDIAN, FOLD_MIN, FOLD_MAX, FOLD_SUM };

struct figure_kind {
    const char *key;     /* in JSON */
    const char *heading; /* in the table */
    int decimals;
    enum fold fold;
};

extern const struct figure_kind FIGURES[FIGURE_COUNT];

/* One run of one trial. What it did not measure is NAN. */
struct result {
    double figures[FIGURE_COUNT];
};

/* Reorders the values, and leaves out those that are not finite. Returns NAN of none. */
double figures_fold(enum fold fold, double *values, size_t count);

#endif
