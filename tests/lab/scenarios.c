/* scenarios.c: chaos can fail. */

#include "lab/lab.h"

static void assert_two_holders_and_a_safe_store(struct outcome outcome, const char *lines)
{
    ck_assert_exit(outcome, 1);
    ck_assert_contains(outcome.out, "two holders: workers 1 and 2");
    json_t *history = history_read(lines);
    ck_assert_int_eq(history_count(history, "{'event':'violation'}"), 1);
    ck_assert_int_eq(history_count(history, "{'rule':'exclusion'}"), 1);
    ck_assert_int_eq(history_count(history, "{'worker':1,'accepted':true}"), 1);
    ck_assert_int_eq(history_count(history, "{'worker':1,'accepted':false}"), 1);
    ck_assert_int_eq(history_count(history, "{'worker':2,'accepted':true}"), 2);
    ck_assert_int_eq(history_count(history, "{'verdict':'FAIL','violations':1}"), 1);
    json_decref(history);
}

START_TEST(without_the_guard_a_restart_lets_a_second_holder_in)
{
    const char *lines = scratch_path("history.jsonl");
    const char *picture = scratch_path("timeline.svg");
    assert_two_holders_and_a_safe_store(
        program_run(LAB("chaos", "--scenario", "restart", "--ttl", "30s", "--set",
                        "restart_guard=off", "--history", lines, "--svg", picture)),
        lines);
    ck_assert_contains(file_text(picture), "<title>two holders: workers 1 and 2");
}
END_TEST

START_TEST(with_the_guard_the_same_restart_is_safe)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "--scenario", "restart", "--ttl", "30s"));
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "worker 2 is refused");
    ck_assert_contains(outcome.out, "PASS: grants 2, faults 2, violations 0");
}
END_TEST

static const struct {
    const char *scenario;
    const char *at_once;
    const char *story;
} losses[] = {
    {"restart", "3", "restart-empty nodes 1,2,3"},
    {"restart-old", "3", "restart-old nodes 1,2,3"},
    {"forget", "1", "forget node 2"},
    {"swap", "3", "swap nodes 1,2,3"},
    {"evict", "2", "evict nodes 1,2"},
    {"failover", "1", "failover node 2"},
};

START_TEST(without_the_guard_each_loss_lets_a_second_holder_in_and_the_store_rejects_the_first)
{
    const char *lines = scratch_path("history.jsonl");
    const struct outcome outcome = program_run(
        LAB("chaos", "-N", "3", "--scenario", losses[_i].scenario, "--at-once", losses[_i].at_once,
            "--ttl", "30s", "--set", "restart_guard=off", "--history", lines));
    ck_assert_contains(outcome.out, losses[_i].story);
    assert_two_holders_and_a_safe_store(outcome, lines);
}
END_TEST

START_TEST(with_the_guard_no_loss_does)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "-N", "3", "--scenario", losses[_i].scenario, "--at-once",
                        losses[_i].at_once, "--set", "max_ttl=3s"));
    ck_assert_msg(outcome.status == 0, "%.3000s\n%.500s", outcome.out, outcome.err);
    ck_assert_contains(outcome.out, "worker 2 is refused");
}
END_TEST

START_TEST(a_clock_step_that_the_rival_did_not_see_lets_it_in)
{
    const char *lines = scratch_path("history.jsonl");
    assert_two_holders_and_a_safe_store(
        program_run(LAB("chaos", "-N", "3", "--scenario", "clock-step", "--at-once", "3", "--ttl",
                        "30s", "--history", lines)),
        lines);
}
END_TEST

START_TEST(a_run_with_too_few_grants_fails)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "--duration", "2s", "--faults", "flush-scripts", "--rtt", "100ms",
                        "--set", "timeout=20ms"));
    ck_assert_exit(outcome, 2);
    ck_assert_contains(outcome.out, "INCONCLUSIVE: grants 0, ");
    ck_assert_contains(outcome.out, "flush-scripts");
}
END_TEST

START_TEST(a_run_with_too_few_faults_fails)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "--duration", "1s", "--faults", "pause-worker"));
    ck_assert_exit(outcome, 2);
    ck_assert_contains(outcome.out, "faults 0, violations 0");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chaos scenarios");
    suite_add(suite, without_the_guard_a_restart_lets_a_second_holder_in);
    suite_add(suite, with_the_guard_the_same_restart_is_safe);
    suite_add_loop(
        suite, without_the_guard_each_loss_lets_a_second_holder_in_and_the_store_rejects_the_first,
        0, COUNT_OF(losses));
    suite_add_loop(suite, with_the_guard_no_loss_does, 0, COUNT_OF(losses));
    suite_add(suite, a_clock_step_that_the_rival_did_not_see_lets_it_in);
    suite_add(suite, a_run_with_too_few_grants_fails);
    suite_add(suite, a_run_with_too_few_faults_fails);
    return suite;
}
