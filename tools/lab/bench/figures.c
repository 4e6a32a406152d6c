/* figures.c: what a trial can measure, and how repeats of it are summed up. */

#include "figures.h"

#include <math.h>
#include <stdlib.h>

const struct figure_kind FIGURES[FIGURE_COUNT] = {
    [FIGURE_RATE] = {"cycles_per_s", "cycles/s", 0, FOLD_MEDIAN},
    [FIGURE_P50] = {"p50_ms", "p50 ms", 3, FOLD_MEDIAN},
    [FIGURE_P99] = {"p99_ms", "p99 ms", 2, FOLD_MEDIAN},
    [FIGURE_MAX] = {"max_ms", "max ms", 1, FOLD_MAX},
    [FIGURE_CPU] = {"cpu_us", "CPU us", 1, FOLD_MEDIAN},
    [FIGURE_NODE_CPU] = {"nodes_cpu_us", "nodes us", 1, FOLD_MEDIAN},
    [FIGURE_FAIRNESS] = {"fairness", "fair", 2, FOLD_MEDIAN},
    [FIGURE_MEMORY] = {"memory_kib", "KiB", 0, FOLD_MEDIAN},
    [FIGURE_GROWTH] = {"growth_kib", "grew", 0, FOLD_MEDIAN},
    [FIGURE_FAILED] = {"failed", "failed", 0, FOLD_SUM},
    [FIGURE_CORE_SHARE] = {"core_percent", "% of a core", 3, FOLD_MEDIAN},
    [FIGURE_LOCKS] = {"locks", "locks", 0, FOLD_MEDIAN},
    [FIGURE_LOST] = {"lost", "lost", 0, FOLD_SUM},
    [FIGURE_REFILLED] = {"refilled", "refilled", 0, FOLD_MIN},
    [FIGURE_THREADS] = {"threads", "threads", 0, FOLD_MAX},
    [FIGURE_LOCK_BYTES] = {"bytes_per_lock", "bytes/lock", 0, FOLD_MEDIAN},
    [FIGURE_REQUEST_BYTES] = {"bytes_per_request", "bytes/request", 0, FOLD_MEDIAN},
    [FIGURE_ACQUIRE_TIME] = {"acquire_s", "acquire s", 2, FOLD_MEDIAN},
    [FIGURE_REFILL_TIME] = {"refill_s", "refill s", 2, FOLD_MEDIAN},
    [FIGURE_RELEASE_TIME] = {"release_s", "release s", 2, FOLD_MEDIAN},
    [FIGURE_RENEWAL_CPU] = {"renewal_cpu_s", "CPU s", 2, FOLD_MEDIAN},
    [FIGURE_RENEWAL_NODE_CPU] = {"renewal_nodes_cpu_s", "nodes s", 2, FOLD_MEDIAN},
};

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double figures_fold(enum fold fold, double *values, size_t count)
{
    size_t kept = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            sum += values[i];
            values[kept++] = values[i];
        }
    }
    if (kept == 0) {
        return NAN;
    }
    qsort(values, kept, sizeof *values, compare);
    switch (fold) {
    case FOLD_MIN:
        return values[0];
    case FOLD_MAX:
        return values[kept - 1];
    case FOLD_SUM:
        return sum;
    case FOLD_MEDIAN:
        break;
    }
    return (values[(kept - 1) / 2] + values[kept / 2]) / 2;
}
