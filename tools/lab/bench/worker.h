/* worker.h: what the processes that do a trial's work have in common.
 *
 * A worker connects and warms up, prints "ready", and waits for a line of input. Then it works, and
 * prints one line of JSON: start_us and end_us (by clock.h), cpu_s, cycles (a count for each
 * thread), times_us (see histogram.h) and figures (by the keys of figures.h). It may leave out what
 * it did not measure. */

#ifndef LAB_BENCH_WORKER_H
#define LAB_BENCH_WORKER_H

#include <jansson.h>
#include <pthread.h>
#include <stdnoreturn.h>

#include "histogram.h"
#include "library.h"
#include "plan.h"

enum { NAME_SIZE = 128, NODES_LIMIT = 31, ADDRESS_SIZE = 320, PATIENCE_MS = 30000 };

/* Nodes as a client other than libredlock dials them. */
struct addresses {
    int count;
    char items[NODES_LIMIT][ADDRESS_SIZE];
};

struct job {
    const struct plan *plan;
    const struct trial *trial;
    const char *nodes;
    struct addresses addresses;
    int usable_nodes;
    int64_t ttl_ms;
    char name[NAME_SIZE / 2]; /* every key of the trial starts with it */
};

/* A worker's readings. Threads may add to `times` and `failed`, and each to its own `cycles`. */
struct meter {
    int64_t start_us;
    int64_t end_us;
    double cpu_at_start_s;
    struct histogram times;
    _Atomic int64_t failed;
    int64_t cycles[LANES_MAX];
    json_t *figures;
};

/* Tells the benchmark that this worker is ready, and returns when the trial starts. */
void meter_start(struct meter *meter, const struct job *job);
void meter_set(struct meter *meter, enum figure figure, double value);
double meter_seconds(const struct meter *meter);
double meter_cpu_s(const struct meter *meter); /* of the process and its children */
void meter_report(struct meter *meter, int threads);

/* The functions below end the worker, with the reason, when they fail. */

noreturn void worker_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void worker_check(redlock_status status);

/* Returns a client that is connected to every usable node. */
redlock_client *worker_open(const struct job *job);

/* How many locks the trial holds. */
int worker_lock_count(const struct job *job);

pthread_t worker_thread(void *(*run)(void *), void *argument);

struct footprint {
    double memory_kib; /* resident */
    int threads;
};

struct footprint worker_footprint(void);

#endif
