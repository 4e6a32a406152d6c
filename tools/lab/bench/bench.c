/* bench.c: `redlock-lab bench`: runs the chosen cases, and prints their reports. */

#include "commands.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "report.h"
#include "trial.h"

static void find_skip_reasons(const struct nodes *nodes, const struct bench_case *bench_case,
                              struct runs *runs)
{
    size_t count = case_trial_count(bench_case);
    const char *common = NULL;
    for (size_t i = 0; i < count; i++) {
        runs->skip_reasons[i] = nodes_skip_reason(nodes, &bench_case->trials[i]);
        if (bench_case->trials[i].condition != HEALTHY && runs->skip_reasons[i] != NULL) {
            common = runs->skip_reasons[i];
        }
    }
    /* A healthy trial is of no use without the disturbed one that it is compared with. */
    for (size_t i = 0; common != NULL && i < count; i++) {
        runs->skip_reasons[i] = runs->skip_reasons[i] != NULL ? runs->skip_reasons[i]
                                                              : "it is there only for comparison";
    }
}

/* Returns whether the trial ran, and kept every lock that it was to keep. */
static bool run_trial(struct nodes *nodes, const struct trial *trial, struct result *result)
{
    double *figures = result->figures;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        figures[figure] = NAN;
    }
    if (!trial_run(nodes, trial, result)) {
        warnx("trial %s could not be run", trial->name);
        return false;
    }
    if (figures[FIGURE_LOST] > 0 || figures[FIGURE_REFILLED] < figures[FIGURE_LOCKS]) {
        warnx("trial %s lost locks, or did not refill them all", trial->name);
        return false;
    }
    return true;
}

static bool run_case(struct nodes *nodes, const struct bench_case *bench_case, struct runs *runs)
{
    size_t count = case_trial_count(bench_case);
    bool well = true;
    runs->repeats = bench_case->once ? 1 : nodes->plan->repeats;
    find_skip_reasons(nodes, bench_case, runs);
    for (int repeat = 0; repeat < runs->repeats; repeat++) {
        for (size_t step = 0; step < count; step++) {
            /* There and back again, so that no trial always runs first. */
            size_t i = repeat % 2 == 0 ? step : count - 1 - step;
            if (runs->skip_reasons[i] == NULL) {
                well &= run_trial(nodes, &bench_case->trials[i], &runs->results[i][repeat]);
            }
        }
    }
    return well;
}

static bool run_cases(struct nodes *nodes)
{
    const struct plan *plan = nodes->plan;
    int cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
    double duration_s = (double)plan->duration_ms / 1000;
    if (!plan->json) {
        printf("libredlock %s on %d nodes (%s), %d cores; each trial %d x %g s\n",
               redlock_version(), nodes->addresses.count, nodes->server, cores, plan->repeats,
               duration_s);
        if (plan->rtt_ms > 0) {
            printf("each process is beside one node, and %d ms from the others\n",
                   (int)plan->rtt_ms);
        }
    }
    bool well = true;
    json_t *cases = json_array();
    for (int i = 0; i < CASE_COUNT; i++) {
        if (plan->cases[i]) {
            fflush(stdout);
            static struct runs runs;
            well &= run_case(nodes, &CASES[i], &runs);
            json_t *report = report_case(&CASES[i], &runs);
            if (!plan->json) {
                table_print(report);
            }
            json_array_append_new(cases, report);
        }
    }
    json_t *whole = json_pack("{ss ss si si sf si si so}", "version", redlock_version(), "server",
                              nodes->server, "nodes", nodes->addresses.count, "cores", cores,
                              "duration_s", duration_s, "repeats", plan->repeats, "rtt_ms",
                              (int)plan->rtt_ms, "cases", cases);
    if (plan->json) {
        well &= json_dumpf(whole, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0;
        putchar('\n');
    }
    json_decref(whole);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        warn("cannot write the report");
        return false;
    }
    return well;
}

int bench_main(int argc, char **argv)
{
    struct plan plan;
    plan_read(&plan, argc, argv);

    struct nodes nodes;
    int status = EX_UNAVAILABLE;
    if (nodes_open(&nodes, &plan)) {
        status = run_cases(&nodes) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    nodes_close(&nodes);
    redlock_config_free(plan.config);
    return status;
}
