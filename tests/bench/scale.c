/* scale.c: the benchmark's long cases, in miniature. */

#include "reports.h"

START_TEST(scale_finds_every_lock_on_the_restarted_node)
{
    json_t *report =
        report_of(BENCH("--json", "--ttl", "4s", "--locks", "200", "--set", "prefix=p:", "scale"));
    const json_t *scale = entry(report, "cases", "scale");
    ck_assert_double_eq(figure(scale, "tenth", "refilled"), 20);
    ck_assert_double_eq(figure(scale, "all", "refilled"), 200);
    ck_assert_double_eq(figure(scale, "all", "lost"), 0);
    ck_assert_double_gt(figure(scale, "all", "bytes_per_lock"), 0);
    ck_assert_double_gt(figure(scale, "all", "threads"), 5);
    ck_assert_double_lt(figure(scale, "all", "threads"), 20);
    json_decref(report);
}
END_TEST

START_TEST(a_burst_is_granted_and_renewal_is_compared_with_another_build)
{
    json_t *report =
        report_of(BENCH("--json", "--ttl", "3s", "--set", "timeout=5s", "--locks", "200",
                        "--baseline", built_path(".libs/libredlock.so"), "burst", "renewal"));
    ck_assert_double_eq(figure(entry(report, "cases", "burst"), "all", "locks"), 200);
    ck_assert_double_eq(figure(entry(report, "cases", "burst"), "all", "failed"), 0);
    const json_t *renewal = entry(report, "cases", "renewal");
    ck_assert_double_eq(figure(renewal, "baseline", "lost"), 0);
    ck_assert_double_gt(figure(renewal, "libredlock", "renewal_nodes_cpu_s"), 0);
    ck_assert_uint_eq(json_array_size(json_object_get(renewal, "ratios")), 2);
    json_decref(report);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("bench scale");
    suite_add(suite, scale_finds_every_lock_on_the_restarted_node);
    suite_add(suite, a_burst_is_granted_and_renewal_is_compared_with_another_build);
    return suite;
}
