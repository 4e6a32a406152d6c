/* statistics.c: the benchmark's percentiles and medians. */

#include <math.h>

#include "bench/figures.h"
#include "bench/histogram.h"
#include "support/support.h"

START_TEST(a_time_of_any_size_comes_back_to_within_a_percent)
{
    for (int64_t us = 1; us < INT64_C(3600000000); us += us / 13 + 1) {
        struct histogram histogram = {0};
        histogram_add(&histogram, us, 1);
        ck_assert_double_eq_tol(histogram_quantile_us(&histogram, 1), (double)us, (double)us / 100);
    }
}
END_TEST

START_TEST(percentiles_survive_the_way_between_processes)
{
    struct histogram workers[2] = {0};
    for (int us = 1; us <= 200; us++) {
        histogram_add(&workers[us > 150], us, 3);
    }
    struct histogram sum = {0};
    ck_assert_double_nan(histogram_quantile_us(&sum, 0.5));
    for (int i = 0; i < 2; i++) {
        json_t *pairs = histogram_to_json(&workers[i]);
        histogram_add_json(&sum, pairs);
        json_decref(pairs);
    }
    ck_assert_double_eq(histogram_quantile_us(&sum, 0.5), 100);
    ck_assert_double_eq(histogram_quantile_us(&sum, 0.99), 198);
    ck_assert_double_eq(histogram_quantile_us(&sum, 1), 200);
}
END_TEST

START_TEST(repeats_that_gave_no_figure_are_left_out)
{
    ck_assert_double_eq(figures_fold(FOLD_MEDIAN, (double[]){9, NAN, 1, 2}, 4), 2);
    ck_assert_double_eq(figures_fold(FOLD_MEDIAN, (double[]){9, 3, 1, 2}, 4), 2.5);
    ck_assert_double_eq(figures_fold(FOLD_MAX, (double[]){3, INFINITY, 9}, 3), 9);
    ck_assert_double_eq(figures_fold(FOLD_MIN, (double[]){3, NAN, 9}, 3), 3);
    ck_assert_double_eq(figures_fold(FOLD_SUM, (double[]){3, NAN, 9}, 3), 12);
    ck_assert_double_nan(figures_fold(FOLD_SUM, (double[]){NAN}, 1));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("bench statistics");
    suite_add(suite, a_time_of_any_size_comes_back_to_within_a_percent);
    suite_add(suite, percentiles_survive_the_way_between_processes);
    suite_add(suite, repeats_that_gave_no_figure_are_left_out);
    return suite;
}
