/* cases.h: what the benchmark runs, and which figures it compares. */

#ifndef LAB_BENCH_CASES_H
#define LAB_BENCH_CASES_H

#include <stdbool.h>
#include <stddef.h>

#include "figures.h"

enum { CASE_COUNT = 14, TRIALS_MAX = 18, RATIOS_MAX = 8, PROCESSES_MAX = 64, LANES_MAX = 1024 };

enum workload {
    WORKLOAD_THREADS, /* libredlock acquires and releases, with the blocking calls */
    WORKLOAD_LOOP,    /* the same from one thread, without blocking */
    WORKLOAD_FLOOR,
    WORKLOAD_PING,
    WORKLOAD_NPM,
    WORKLOAD_IDLE,
    WORKLOAD_WAITING,
    WORKLOAD_RUN,
    WORKLOAD_FLOCK,
    WORKLOAD_BURST,
    WORKLOAD_RENEWAL,
    WORKLOAD_SCALE
};

enum kind { PLAIN, FENCED, TWO_NAMES, SHARED, SLOTS, REENTRANT };

/* What is done to the nodes. All but the delay begin once the workers have connected. */
enum condition { HEALTHY, ONE_FROZEN, TWO_DEAD, ONE_RESTARTED, DELAYED };

struct trial {
    const char *name;
    enum workload workload;
    int lanes; /* threads, or requests in flight */
    enum condition condition;
    enum kind kind;
    int size;         /* how many slots; or how many other readers hold the lanes' one name */
    int contenders;   /* so many processes share one name and hold it 1 ms; 0 is one that does not
                         hold */
    bool is_tenth;    /* of --locks */
    bool is_baseline; /* it runs the library that --baseline names */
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
    bool on_request;
    bool once; /* whatever --repeats says */
    struct trial trials[TRIALS_MAX + 1];
    struct ratio ratios[RATIOS_MAX + 1];
};

extern const struct bench_case CASES[CASE_COUNT];

size_t case_trial_count(const struct bench_case *bench_case);

#endif
