/* lease.c: acquire, extend and release, each in a process of its own. */

#include <stdlib.h>

#include "cli.h"

START_TEST(a_lock_passes_from_process_to_process_by_its_value)
{
    cli_nodes(5);
    const char *value = cli_acquire("job", "1m");
    ck_assert_int_eq(nodes_with_value("job", value), 5);
    ck_assert_int_le(node_pttl(0, "job"), 60000);
    ck_assert_exit(REDLOCK("acquire", "-n", "job"), 75);

    ck_assert_exit(REDLOCK("extend", "--ttl", "1h", "job", value), 0);
    ck_assert_exit(REDLOCK("extend", "--ttl", "1m", "job", value), 0);
    for (int node = 0; node < 5; node++) {
        ck_assert_int_gt(node_pttl(node, "job"), 60000);
    }
    ck_assert_exit(REDLOCK("release", "job", value), 0);
    ck_assert_str_eq(nodes_keys(), "");
    ck_assert_exit(REDLOCK("release", "job", value), 76);
}
END_TEST

START_TEST(an_expired_holder_cannot_touch_its_successors_lock)
{
    cli_nodes(3);
    const char *old = cli_acquire("job", "1m");
    nodes_do(0, 2, "PEXPIRE job 1");
    WAIT_UNTIL(nodes_with_key("job") == 0);
    const char *new = cli_acquire("job", "1m");
    ck_assert_exit(REDLOCK("extend", "--ttl", "1h", "job", old), 76);
    ck_assert_exit(REDLOCK("release", "job", old), 76);
    ck_assert_int_eq(nodes_with_value("job", new), 3);
    ck_assert_int_le(node_pttl(0, "job"), 60000);
}
END_TEST

START_TEST(releasing_a_lost_lock_removes_its_remaining_keys_and_no_others)
{
    cli_nodes(3);
    const char *value = cli_acquire("job", "1m");
    nodes_do(1, 2, "SET job theirs");
    ck_assert_exit(REDLOCK("release", "job", value), 76);
    ck_assert_int_eq(nodes_with_value("job", value), 0);
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 2);
}
END_TEST

static void assert_only_marks_of_a_break_are_left(void)
{
    const char *keys = nodes_keys();
    const int marks = count_in(keys, "job:redlock-broken") + count_in(keys, "job:redlock-breaker");
    ck_assert_msg(marks + count_in(keys, "job:redlock-holder") == count_in(keys, "\n"), "%s", keys);
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
}

START_TEST(a_dead_minority_changes_nothing_and_a_dead_majority_is_named)
{
    cli_nodes(5);
    nodes_each(cluster_kill, 0, 1);
    const char *value = cli_acquire("job", "1m");
    ck_assert_exit(REDLOCK("extend", "job", value), 0);
    ck_assert_exit(REDLOCK("release", "job", value), 0);

    value = cli_acquire("job", "1m");
    cluster_kill(cluster, 2);
    const struct outcome refused = REDLOCK("acquire", "-n", "other");
    ck_assert_exit(refused, 69);
    ck_assert_str_eq(refused.out, "");
    ck_assert_contains(refused.err, cluster_address(cluster, 2));
    ck_assert_contains(refused.err, "connection refused");
    ck_assert_exit(REDLOCK("extend", "job", value), 69);
    ck_assert_exit(REDLOCK("release", "job", value), 69);
    assert_only_marks_of_a_break_are_left();
}
END_TEST

START_TEST(the_token_is_on_the_second_line_and_rises)
{
    cli_nodes(3);
    long long last = 0;
    for (int i = 0; i < 3; i++) {
        const struct outcome outcome = REDLOCK("acquire", "--fence", "--ttl", "1m", "job");
        ck_assert_exit(outcome, 0);
        char *end = NULL;
        const long long token = strtoll(strchr(outcome.out, '\n'), &end, 10);
        ck_assert_str_eq(end, "\n");
        ck_assert_int_gt(token, last);
        last = token;
        ck_assert_exit(REDLOCK("release", "--force", "job"), 0);
    }
}
END_TEST

START_TEST(a_lock_whose_value_cannot_be_printed_is_released)
{
    static const char *const scripts[] = {
        "redlock acquire job >/dev/full",
        "redlock acquire --json job >&-",
        "mkfifo p; exec 3<>p 4>p 3<&-; redlock acquire job >&4",
    };
    cli_nodes(3);
    ck_assert_exit(shell(scripts[_i]), 74);
    ck_assert_int_gt(nodes_calls("set"), 0);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(force_breaks_any_lock_but_leaves_other_data)
{
    cli_nodes(3);
    ck_assert_exit(REDLOCK("acquire", "--ttl", "1h", "--set", "owner=web1", "job"), 0);
    const struct outcome held = REDLOCK("release", "--force", "job");
    ck_assert_exit(held, 0);
    ck_assert_contains(held.err, "broke \"job\", which was held by web1, with 59m");
    assert_only_marks_of_a_break_are_left();
    const struct outcome unheld = REDLOCK("release", "--force", "job");
    ck_assert_exit(unheld, 0);
    ck_assert_str_eq(unheld.err, "redlock: \"job\" was not held, so nothing was broken\n");

    nodes_do(0, 2, "RPUSH data precious");
    ck_assert_exit(REDLOCK("release", "--force", "data"), 75);
    ck_assert_int_eq(nodes_with_key("data"), 3);
}
END_TEST

static const struct {
    int dead;
    const char *says;
} partial_breaks[] = {
    {1, "\"job\" is broken on a quorum, but 1 of 3 nodes did not answer"},
    {2, "\"job\" may not be broken: 2 of 3 nodes did not answer"},
    {3, "3 of 3 nodes did not answer"},
};

START_TEST(force_with_nodes_down_says_what_it_did)
{
    cli_nodes(3);
    cli_acquire("job", "1m");
    nodes_each(cluster_kill, 0, partial_breaks[_i].dead - 1);
    const struct outcome outcome = REDLOCK("release", "--force", "job");
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, partial_breaks[_i].says);
    ck_assert_contains(outcome.err, cluster_address(cluster, 0));
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("lease");
    suite_add(suite, a_lock_passes_from_process_to_process_by_its_value);
    suite_add(suite, an_expired_holder_cannot_touch_its_successors_lock);
    suite_add(suite, releasing_a_lost_lock_removes_its_remaining_keys_and_no_others);
    suite_add(suite, a_dead_minority_changes_nothing_and_a_dead_majority_is_named);
    suite_add(suite, the_token_is_on_the_second_line_and_rises);
    suite_add_loop(suite, a_lock_whose_value_cannot_be_printed_is_released, 0, 3);
    suite_add(suite, force_breaks_any_lock_but_leaves_other_data);
    suite_add_loop(suite, force_with_nodes_down_says_what_it_did, 0, COUNT_OF(partial_breaks));
    return suite;
}
