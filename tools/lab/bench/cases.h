/* cases.h: what the benchmark runs, and which figures it compares. */

#ifndef LAB_BENCH_CASES_H
#define LAB_BENCH_CASES_H

#include <stdbool.h>
#include <stddef.h>

#include "figures.h"

enum { CASE_COUNT = 9, TRIALS_MAX = 6, RATIOS_MAX = 6, PROCESSES_MAX = 64, THREADS_MAX = 640 };

enum workload {
    WORKLOAD_CYCLES, /* libredlock acquires and releases */
    WORKLOAD_FENCED,
    WORKLOAD_FLOOR,
    WORKLOAD_PING,
    WORKLOAD_NPM,
    WORKLOAD_IDLE,
    WORKLOAD_WAITING,
    WORKLOAD_RUN,
    WORKLOAD_FLOCK,
    WORKLOAD_SCALE_TENTH,
    WORKLOAD_SCALE
};

/* What is done to the nodes. All but the delay begin once the workers have connected. */
enum condition { HEALTHY, ONE_FROZEN, TWO_DEAD, ONE_RESTARTED, DELAYED };

struct trial {
    const char *name;
    enum workload workload;
    int threads;
    enum condition condition;
    int contenders; /* so many processes share one name and hold it 1 ms; 0 is one that does not
                       hold */
};

struct ratio {
    const char *of; /* these two name trials of the same case */
    const char *to;
    enum figure figure;
};

/* Both lists end at the first entry without a name. */
struct bench_case {
    const char *name;
    const char *title;
    bool slow; /* it runs only on request, and only once */
    struct trial trials[TRIALS_MAX + 1];
    struct ratio ratios[RATIOS_MAX + 1];
};

extern const struct bench_case CASES[CASE_COUNT];

size_t case_trial_count(const struct bench_case *bench_case);

#endif
