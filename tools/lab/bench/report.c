/* report.c: a case's runs, summed up as JSON. */

#include "report.h"

#include <math.h>
#include <string.h>

/* Returns an object of the figures that were measured. */
static json_t *describe(const struct result *result)
{
    json_t *figures = json_object();
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        double value = result->figures[figure];
        if (isfinite(value)) {
            json_object_set_new(figures, FIGURES[figure].key,
                                value == trunc(value) ? json_integer((json_int_t)value)
                                                      : json_real(value));
        }
    }
    return figures;
}

static json_t *report_trial(const char *name, const struct result *results, int repeats)
{
    struct result summary;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        double values[REPEATS_MAX];
        for (int i = 0; i < repeats; i++) {
            values[i] = results[i].figures[figure];
        }
        summary.figures[figure] = figures_fold(FIGURES[figure].fold, values, (size_t)repeats);
    }
    json_t *runs = json_array();
    for (int i = 0; i < repeats; i++) {
        json_array_append_new(runs, describe(&results[i]));
    }
    return json_pack("{ss so so}", "name", name, "figures", describe(&summary), "runs", runs);
}

static double figure_of(const struct bench_case *bench_case, const struct runs *runs,
                        const char *trial, int repeat, enum figure figure)
{
    for (size_t i = 0; i < case_trial_count(bench_case); i++) {
        if (strcmp(bench_case->trials[i].name, trial) == 0 && runs->skip_reasons[i] == NULL) {
            return runs->results[i][repeat].figures[figure];
        }
    }
    return NAN;
}

/* Each repeat gives a ratio of its own, so that a slow spell of the machine cancels out. */
static double fold_ratio(const struct bench_case *bench_case, const struct runs *runs,
                         const struct ratio *ratio, enum fold fold)
{
    double values[REPEATS_MAX];
    for (int i = 0; i < runs->repeats; i++) {
        values[i] = figure_of(bench_case, runs, ratio->of, i, ratio->figure) /
                    figure_of(bench_case, runs, ratio->to, i, ratio->figure);
    }
    return figures_fold(fold, values, (size_t)runs->repeats);
}

json_t *report_case(const struct bench_case *bench_case, const struct runs *runs)
{
    json_t *trials = json_array();
    json_t *skipped = json_array();
    for (size_t i = 0; i < case_trial_count(bench_case); i++) {
        const char *name = bench_case->trials[i].name;
        if (runs->skip_reasons[i] == NULL) {
            json_array_append_new(trials, report_trial(name, runs->results[i], runs->repeats));
        } else {
            json_array_append_new(
                skipped, json_pack("{ss ss}", "name", name, "reason", runs->skip_reasons[i]));
        }
    }
    json_t *ratios = json_array();
    for (const struct ratio *ratio = bench_case->ratios; ratio->of != NULL; ratio++) {
        double median = fold_ratio(bench_case, runs, ratio, FOLD_MEDIAN);
        if (!isnan(median)) {
            json_array_append_new(
                ratios, json_pack("{ss ss ss sf sf sf}", "figure", FIGURES[ratio->figure].key, "of",
                                  ratio->of, "to", ratio->to, "median", median, "min",
                                  fold_ratio(bench_case, runs, ratio, FOLD_MIN), "max",
                                  fold_ratio(bench_case, runs, ratio, FOLD_MAX)));
        }
    }
    return json_pack("{ss ss so so so}", "name", bench_case->name, "title", bench_case->title,
                     "trials", trials, "ratios", ratios, "skipped", skipped);
}
