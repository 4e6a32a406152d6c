/* plan.h: what the user asked the benchmark for. */

#ifndef LAB_BENCH_PLAN_H
#define LAB_BENCH_PLAN_H

#include <redlock.h>
#include <stdbool.h>
#include <stdint.h>

#include "cases.h"

enum { REPEATS_MAX = 99, SETTINGS_MAX = 32 };

#define NPM_SCRIPT "npm-redlock.js"

struct plan {
    bool cases[CASE_COUNT];
    int64_t duration_ms;
    int repeats;
    int64_t ttl_ms; /* 0 leaves it to the trial */
    int64_t rtt_ms;
    int locks;
    const char *nodes;         /* NULL for nodes of our own */
    const char *npm_directory; /* NULL leaves npm redlock out */
    const char *baseline;      /* another build of the shared library, or NULL */
    redlock_config *config;
    const char *settings[SETTINGS_MAX + 1]; /* what went into config, for the workers */
    const char *prefix;                     /* as among the settings, or "" */
    bool json;
};

/* Exits on bad usage. The caller frees plan->config. */
void plan_read(struct plan *plan, int argc, char **argv);

#endif
