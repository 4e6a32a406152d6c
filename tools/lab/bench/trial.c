/* trial.c: running one trial once: its worker processes, and the figures that they add up to. */

#include "trial.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/child.h"
#include "workloads.h"

struct workers {
    int count;
    pid_t pids[PROCESSES_MAX];
    FILE *channels[PROCESSES_MAX];
};

struct totals {
    double start_us; /* of the first worker to start */
    double end_us;   /* of the last to end */
    double cpu_s;
    double cycles;
    double fewest_cycles;
    int threads;
    struct histogram times;
};

static noreturn void become_npm_worker(const struct job *job)
{
    char words[5][PATH_MAX];
    snprintf(words[0], PATH_MAX, "%s/" NPM_SCRIPT, job->plan->npm_directory);
    snprintf(words[1], PATH_MAX, "%d", job->trial->lanes);
    snprintf(words[2], PATH_MAX, "%d", job->trial->contenders);
    snprintf(words[3], PATH_MAX, "%" PRId64, job->ttl_ms);
    snprintf(words[4], PATH_MAX, "%" PRId64, job->plan->duration_ms);
    execlp("node", "node", "--", words[0], job->name, words[1], words[2], words[3], words[4],
           job->nodes, (char *)NULL);
    worker_fail("cannot run node: %s", strerror(errno));
}

static noreturn void become_worker(const struct job *job, int channel)
{
    if (dup2(channel, STDIN_FILENO) < 0 || dup2(channel, STDOUT_FILENO) < 0) {
        worker_fail("dup2: %s", strerror(errno));
    }
    const char *problem = job->trial->is_baseline ? library_load(job->plan->baseline) : NULL;
    if (problem != NULL) {
        worker_fail("--baseline: %s", problem);
    }
    static struct meter meter;
    switch (job->trial->workload) {
    case WORKLOAD_THREADS:
        cycles_work(job, &meter);
        break;
    case WORKLOAD_LOOP:
        loop_work(job, &meter);
        break;
    case WORKLOAD_BURST:
        burst_work(job, &meter);
        break;
    case WORKLOAD_FLOOR:
    case WORKLOAD_PING:
        floor_work(job, &meter);
        break;
    case WORKLOAD_IDLE:
    case WORKLOAD_WAITING:
        idle_work(job, &meter);
        break;
    case WORKLOAD_RUN:
    case WORKLOAD_FLOCK:
        command_work(job, &meter);
        break;
    case WORKLOAD_RENEWAL:
        renewal_work(job, &meter);
        break;
    case WORKLOAD_SCALE:
        scale_work(job, &meter);
        break;
    case WORKLOAD_NPM:
        become_npm_worker(job);
    }
    _exit(EXIT_SUCCESS);
}

static void start_workers(struct workers *workers, struct nodes *nodes, struct job *job)
{
    workers->count = job->trial->contenders > 0 ? job->trial->contenders : 1;
    for (int i = 0; i < workers->count; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
            err(EX_OSERR, "socketpair");
        }
        nodes_address_job(nodes, job, i);
        workers->pids[i] = child_fork();
        if (workers->pids[i] == 0) {
            become_worker(job, ends[1]);
        }
        close(ends[1]);
        workers->channels[i] = fdopen(ends[0], "r");
        if (workers->channels[i] == NULL) {
            err(EX_OSERR, "fdopen");
        }
    }
}

static bool await_ready(const struct workers *workers)
{
    for (int i = 0; i < workers->count; i++) {
        char line[8];
        if (fgets(line, sizeof line, workers->channels[i]) == NULL ||
            strcmp(line, "ready\n") != 0) {
            return false;
        }
    }
    return true;
}

static bool begin_work(const struct workers *workers)
{
    for (int i = 0; i < workers->count; i++) {
        if (write(fileno(workers->channels[i]), "\n", 1) != 1) {
            return false;
        }
    }
    return true;
}

/* Returns whether every worker ended well. */
static bool end_workers(const struct workers *workers, bool finished)
{
    bool well = finished;
    for (int i = 0; i < workers->count; i++) {
        if (finished) {
            well = child_wait(workers->pids[i]) == 0 && well;
        } else {
            child_kill(workers->pids[i]);
        }
        fclose(workers->channels[i]);
    }
    return well;
}

static void add_report(struct totals *totals, struct result *result, const json_t *report)
{
    totals->start_us =
        fmin(totals->start_us, json_number_value(json_object_get(report, "start_us")));
    totals->end_us = fmax(totals->end_us, json_number_value(json_object_get(report, "end_us")));
    totals->cpu_s += json_number_value(json_object_get(report, "cpu_s"));
    histogram_add_json(&totals->times, json_object_get(report, "times_us"));

    const json_t *cycles = json_object_get(report, "cycles");
    for (size_t i = 0; i < json_array_size(cycles); i++) {
        double count = json_number_value(json_array_get(cycles, i));
        totals->cycles += count;
        totals->fewest_cycles = fmin(totals->fewest_cycles, count);
        totals->threads++;
    }
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const json_t *value =
            json_object_get(json_object_get(report, "figures"), FIGURES[figure].key);
        if (value != NULL) {
            double *sum = &result->figures[figure];
            *sum = json_number_value(value) + (isnan(*sum) ? 0 : *sum);
        }
    }
}

static bool gather(const struct workers *workers, struct totals *totals, struct result *result)
{
    for (int i = 0; i < workers->count; i++) {
        json_t *report = json_loadf(workers->channels[i], JSON_DISABLE_EOF_CHECK, NULL);
        if (report == NULL) {
            return false;
        }
        add_report(totals, result, report);
        json_decref(report);
    }
    return true;
}

static void derive(double *figures, const struct totals *totals, double nodes_cpu_s)
{
    figures[FIGURE_P50] = histogram_quantile_us(&totals->times, 0.5) / 1000;
    figures[FIGURE_P99] = histogram_quantile_us(&totals->times, 0.99) / 1000;
    figures[FIGURE_MAX] = histogram_quantile_us(&totals->times, 1) / 1000;
    if (totals->threads > 0) {
        figures[FIGURE_RATE] = totals->cycles * 1e6 / (totals->end_us - totals->start_us);
    }
    if (totals->cycles > 0) {
        figures[FIGURE_CPU] = totals->cpu_s * 1e6 / totals->cycles;
        figures[FIGURE_NODE_CPU] = nodes_cpu_s * 1e6 / totals->cycles;
    }
    if (totals->cycles > 0 && totals->threads > 1) {
        figures[FIGURE_FAIRNESS] = totals->fewest_cycles * totals->threads / totals->cycles;
    }
}

static bool measure(struct nodes *nodes, const struct trial *trial, const struct workers *workers,
                    struct result *result)
{
    struct totals totals = {.start_us = INFINITY, .fewest_cycles = INFINITY};
    double nodes_cpu_before_s = nodes_cpu_s(nodes);
    if (!begin_work(workers) || !gather(workers, &totals, result)) {
        return false;
    }
    const double nodes_used_s = nodes_cpu_s(nodes) - nodes_cpu_before_s;
    derive(result->figures, &totals, nodes_used_s);
    if (trial->workload == WORKLOAD_RENEWAL) {
        result->figures[FIGURE_RENEWAL_NODE_CPU] = nodes_used_s;
    }
    return true;
}

bool trial_run(struct nodes *nodes, const struct trial *trial, struct result *result)
{
    struct job job;
    struct workers workers = {0};
    bool ran = nodes_prepare(nodes, trial, &job);
    if (ran) {
        start_workers(&workers, nodes, &job);
        ran = await_ready(&workers) && nodes_begin_condition(nodes, trial->condition) &&
              measure(nodes, trial, &workers, result);
    }
    ran = end_workers(&workers, ran);
    return nodes_end_condition(nodes, trial->condition) && ran;
}
