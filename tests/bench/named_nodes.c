/* named_nodes.c: the benchmark as a guest on the user's nodes, and its arithmetic. */

#include <math.h>

#include "reports.h"
#include "support/testbed.h"

#define BRIEFLY "--duration", "50ms", "--set", "timeout=5s", "--set", "connect_timeout=5s"

static double rate_in(const json_t *bench_case, const char *trial, size_t repeat)
{
    const json_t *runs = json_object_get(entry(bench_case, "trials", trial), "runs");
    return number(json_array_get(runs, repeat), "cycles_per_s");
}

static double middle(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

static void assert_ratio_is_the_median_of_the_repeats(const json_t *single)
{
    double ratios[3];
    for (size_t i = 0; i < 3; i++) {
        ratios[i] = rate_in(single, "libredlock-1", i) / rate_in(single, "floor-1", i);
    }
    double median = number(json_array_get(json_object_get(single, "ratios"), 0), "median");
    ck_assert_double_eq_tol(median, middle(ratios[0], ratios[1], ratios[2]), median / 1e4);
}

/* A trial lasts at least its duration, so its rate vouches for at least this many cycles. */
static double least_cycles(const json_t *single, const char *trial)
{
    return 0.05 *
           (rate_in(single, trial, 0) + rate_in(single, trial, 1) + rate_in(single, trial, 2));
}

START_TEST(the_users_nodes_are_loaded_and_not_disturbed)
{
    nodes_start(3);
    nodes_do(0, 2, "SET theirs precious");
    pid_t pid = cluster_pid(cluster, 0);
    /* The nodes log any other key or channel, and any dangerous command, that it tries. */
    nodes_do(0, 2,
             "ACL SETUSER default resetkeys ~libredlock-bench:* ~:redlock-node resetchannels "
             "&libredlock-bench:* -@dangerous -script +script|load +info +config|get +acl");

    json_t *report = report_of(BENCH("--json", BRIEFLY, "--nodes", cluster_nodes(cluster), "single",
                                     "fence", "idle", "command", "faults", "delay", "scale"));
    ck_assert_str_eq(node_says(0, "ACL LOG"), "");
    nodes_do(0, 2, "ACL SETUSER default ~* +@all");
    ck_assert_int_eq(cluster_pid(cluster, 0), pid);
    ck_assert_int_eq(nodes_with_value("theirs", "precious"), 3);
    ck_assert_str_eq(node_says(0, "EVAL %s 0",
                               "local lasting = '' for _, key in ipairs(redis.call('keys', '*')) do"
                               " local ms = redis.call('pttl', key)"
                               " if (ms == -1 or ms > 60000) and key ~= ':redlock-node' then"
                               " lasting = lasting .. key end "
                               "end return lasting"),
                     "theirs");

    for (const char *const *name = ARGV("faults", "delay", "scale"); *name != NULL; name++) {
        const json_t *bench_case = entry(report, "cases", *name);
        ck_assert_uint_eq(json_array_size(json_object_get(bench_case, "trials")), 0);
        ck_assert_uint_gt(json_array_size(json_object_get(bench_case, "skipped")), 0);
    }

    const json_t *single = entry(report, "cases", "single");
    ck_assert_double_eq(number(report, "nodes"), 3);
    ck_assert_double_le(least_cycles(single, "floor-1"), (double)node_calls(1, "evalsha"));
    assert_ratio_is_the_median_of_the_repeats(single);
    json_decref(report);
}
END_TEST

START_TEST(the_table_says_what_was_skipped_and_shows_no_password)
{
    nodes_start(1);
    node_start_with(0, ARGV("--requirepass", "sesame"));
    ck_assert(cluster_trust(cluster, 0, ""));
    struct outcome outcome =
        BENCH(BRIEFLY, "--repeats", "1", "--nodes",
              format("redis://:sesame@%s", cluster_address(cluster, 0)), "single", "faults");
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "cycles/s");
    ck_assert_contains(outcome.out, "\n  libredlock-1 ");
    ck_assert_contains(outcome.out, "skipped floor-1: it needs every node up");
    ck_assert_contains(outcome.out, "skipped dead-1: it disturbs nodes");
    ck_assert_lacks(outcome.out, "sesame");
    ck_assert_lacks(outcome.err, "sesame");
}
END_TEST

START_TEST(the_users_new_nodes_are_waited_for_and_never_trusted)
{
    nodes_start_untrusted(1);
    const char *nodes = cluster_nodes(cluster);
    ck_assert_exit(BENCH(BRIEFLY, "--repeats", "1", "--ttl", "2s", "--set", "max_ttl=2s", "--nodes",
                         nodes, "fence"),
                   0);
    const struct outcome later = program_run(ARGV(built_path("redlock"), "--nodes", nodes, "run",
                                                  "-w", "0", "--ttl", "1h", "job", "true"));
    ck_assert_exit(later, 69);
    ck_assert_contains(later.err, "redlock trust");
}
END_TEST

START_TEST(nodes_without_a_quorum_are_named)
{
    nodes_start(3);
    nodes_each(cluster_kill, 1, 2);
    struct outcome outcome = BENCH("--nodes", cluster_nodes(cluster));
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, cluster_address(cluster, 2));
    ck_assert_contains(outcome.err, "1 of 3 nodes can vote, 2 are needed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("bench on named nodes");
    suite_add(suite, the_users_nodes_are_loaded_and_not_disturbed);
    suite_add(suite, the_table_says_what_was_skipped_and_shows_no_password);
    suite_add(suite, the_users_new_nodes_are_waited_for_and_never_trusted);
    suite_add(suite, nodes_without_a_quorum_are_named);
    return suite;
}
