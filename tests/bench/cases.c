/* cases.c: the benchmark's default cases run, and their figures are possible. */

#include "reports.h"

static size_t length(const json_t *object, const char *list)
{
    return json_array_size(json_object_get(object, list));
}

static void assert_timed(const json_t *bench_case)
{
    for (size_t i = 0; i < length(bench_case, "trials"); i++) {
        const json_t *trial = json_array_get(json_object_get(bench_case, "trials"), i);
        const json_t *figures = json_object_get(trial, "figures");
        ck_assert_double_gt(number(figures, "p50_ms"), 0);
        ck_assert_double_le(number(figures, "p50_ms"), number(figures, "p99_ms"));
        ck_assert_double_le(number(figures, "p99_ms"), number(figures, "max_ms"));
        ck_assert_double_le(json_number_value(json_object_get(figures, "fairness")), 1);
    }
}

static const struct {
    const char *name;
    size_t trials;
    size_t ratios;
    size_t skipped;
} TIMED[] = {
    {"single", 2, 1, 2}, {"threads", 3, 2, 2},    {"loop", 5, 3, 0},
    {"fence", 4, 2, 0},  {"kinds", 7, 5, 0},      {"faults", 6, 6, 0},
    {"delay", 8, 7, 0},  {"contention", 3, 2, 1}, {"command", 2, 1, 0},
};

START_TEST(every_default_case_gives_possible_figures)
{
    json_t *report = report_of(
        BENCH("--json", "--duration", "100ms", "--repeats", "1", "--set", "timeout=1500ms"));
    ck_assert_double_eq(number(report, "nodes"), 5);
    ck_assert_uint_eq(length(report, "cases"), COUNT_OF(TIMED) + 1);
    for (int i = 0; i < COUNT_OF(TIMED); i++) {
        const json_t *bench_case = entry(report, "cases", TIMED[i].name);
        ck_assert_uint_eq(length(bench_case, "trials"), TIMED[i].trials);
        ck_assert_uint_eq(length(bench_case, "ratios"), TIMED[i].ratios);
        ck_assert_uint_eq(length(bench_case, "skipped"), TIMED[i].skipped);
        assert_timed(bench_case);
    }

    const json_t *faults = entry(report, "cases", "faults");
    ck_assert_double_gt(figure(faults, "frozen-64", "cycles_per_s"), 0);
    ck_assert_double_gt(figure(faults, "dead-64", "cycles_per_s"), 0);
    ck_assert_double_gt(figure(faults, "dead-64", "memory_kib"), 0);
    ck_assert_double_gt(figure(faults, "healthy-64", "cpu_us"), 0);
    ck_assert_double_gt(figure(faults, "healthy-64", "nodes_cpu_us"), 0);

    /* No machine is fast enough to beat the delay or the hold; a time is exact to 1%. */
    const json_t *delay = entry(report, "cases", "delay");
    ck_assert_double_ge(figure(delay, "round-trip", "p50_ms"), 9.9);
    ck_assert_double_ge(figure(delay, "libredlock-1", "p50_ms"), 9.9);
    ck_assert_double_le(figure(delay, "floor-64", "cycles_per_s"), 64 * 50);
    const json_t *contention = entry(report, "cases", "contention");
    ck_assert_double_le(figure(contention, "libredlock-1", "cycles_per_s"), 1000);
    ck_assert_double_le(figure(contention, "libredlock-64", "cycles_per_s"), 1000);

    const json_t *idle = entry(report, "cases", "idle");
    ck_assert_double_ge(figure(idle, "idle", "core_percent"), 0);
    ck_assert_double_ge(figure(idle, "waiting", "core_percent"), 0);
    json_decref(report);
}
END_TEST

START_TEST(in_zones_an_acquire_takes_the_round_trip)
{
    json_t *report = report_of(BENCH("--json", "--duration", "100ms", "--repeats", "1", "--set",
                                     "timeout=5s", "--rtt", "20ms", "single"));
    ck_assert_double_eq(number(report, "rtt_ms"), 20);
    ck_assert_double_ge(figure(entry(report, "cases", "single"), "floor-1", "p50_ms"), 19.8);
    ck_assert_double_ge(figure(entry(report, "cases", "single"), "libredlock-1", "p50_ms"), 19.8);
    json_decref(report);
}
END_TEST

static const struct {
    const char *words[2];
    int status;
    const char *message;
} MISTAKES[] = {
    {{"thread", "single"}, 64, "no case \"thread\""},
    {{"single", "--json"}, 64, "flags go before the cases"},
    {{"--duration", "5"}, 64, "--duration"},
    {{"--repeats", "0"}, 64, "from 1 to 99"},
    {{"--r", "0"}, 64, "--repeats must be"},
    {{"--rtt=1ms", "--nodes=127.0.0.1:1"}, 64, "does not go with --nodes"},
    {{"--npm", "/dev/null"}, 64, "make npm-packages"},
    {{"--baseline", "/dev/null/libredlock.so"}, 64, "--baseline"},
    {{"--set", "nodes=127.0.0.1:1"}, 64, "--nodes"},
    {{"--set", "colour=red"}, 78, "colour"},
    {{"--nodes", "three nodes"}, 78, "--nodes"},
};

START_TEST(a_mistake_is_refused_before_anything_runs)
{
    struct outcome outcome = BENCH(MISTAKES[_i].words[0], MISTAKES[_i].words[1]);
    ck_assert_exit(outcome, MISTAKES[_i].status);
    ck_assert_contains(outcome.err, MISTAKES[_i].message);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("bench cases");
    suite_add(suite, every_default_case_gives_possible_figures);
    suite_add(suite, in_zones_an_acquire_takes_the_round_trip);
    suite_add_loop(suite, a_mistake_is_refused_before_anything_runs, 0, COUNT_OF(MISTAKES));
    return suite;
}
