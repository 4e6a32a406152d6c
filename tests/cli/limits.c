/* limits.c: --min-hold and --max-hold. */

#include "cli.h"

START_TEST(min_hold_keeps_the_lock_past_the_command_and_the_ttl)
{
    cli_nodes(3);
    const int64_t start_ms = now_ms();
    const struct program run =
        START_REDLOCK("run", "--ttl", "2s", "--min-hold", "2.5s", "job", "-c", "touch ran; exit 3");
    WAIT_UNTIL(file_exists("ran"));
    WAIT_UNTIL(nodes_with_key("job") < 2);
    ck_assert_int_ge(now_ms() - start_ms, 2500);
    ck_assert_exit(program_finish(run), 3);
}
END_TEST

START_TEST(a_signal_ends_min_hold)
{
    cli_nodes(3);
    const struct program run = START_REDLOCK("run", "--min-hold", "1h", "job", "touch", "ran");
    WAIT_UNTIL(file_exists("ran") && process_child(run.pid, NULL) == 0);
    kill(run.pid, SIGTERM);
    ck_assert_exit(program_finish(run), 143);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(max_hold_gives_the_command_all_of_that_time_and_then_its_grace)
{
    cli_nodes(3);
    const int64_t start_ms = now_ms();
    const struct outcome outcome =
        REDLOCK("run", "--ttl", "1m", "--max-hold", "1s", "job", "-c",
                "trap 'redlock status job >/dev/null && echo held; exit' TERM; sleep 60 & wait");
    ck_assert_int_ge(now_ms() - start_ms, 1000);
    ck_assert_exit(outcome, 76);
    ck_assert_str_eq(outcome.out, "held\n");
    ck_assert_contains(outcome.err, "--max-hold");
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(max_hold_ends_a_command_that_has_left_its_group)
{
    cli_nodes(1);
    ck_assert_exit(REDLOCK("run", "--max-hold", "500ms", "job", "perl", "-e",
                           "setpgrp 0, getpgrp getppid; sleep 100"),
                   76);
}
END_TEST

START_TEST(a_loss_during_min_hold_is_a_warning)
{
    cli_nodes(1);
    const struct program run =
        START_REDLOCK("run", "--ttl", "2s", "--min-hold", "1h", "job", "-c", "touch ran; exit 3");
    WAIT_UNTIL(file_exists("ran") && process_child(run.pid, NULL) == 0);
    /* One of two may be a renewal from before the hold began. */
    const int64_t extensions = node_calls(0, "pexpire");
    WAIT_UNTIL(node_calls(0, "pexpire") >= extensions + 2);
    nodes_do(0, 0, "SET job theirs");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 3);
    ck_assert_contains(outcome.err, "lost during --min-hold");
}
END_TEST

START_TEST(min_hold_does_not_excuse_a_loss_while_the_command_ran)
{
    cli_nodes(3);
    ck_assert_exit(REDLOCK("run", "--ttl", "1h", "--min-hold", "5s", "job", "redlock", "release",
                           "--force", "job"),
                   76);
}
END_TEST

static const struct {
    int first;
    int second;
    bool holds_on;
} survived[] = {{SIGHUP, SIGHUP, true},
                {SIGQUIT, SIGUSR1, true},
                {SIGTERM, SIGHUP, false},
                {SIGHUP, SIGINT, false}};

START_TEST(of_the_signals_that_the_command_survives_only_term_and_int_cancel_min_hold)
{
    cli_nodes(1);
    const struct program run =
        START_REDLOCK("run", "--min-hold", "1h", "job", "-c",
                      (WATCHED "trap 'echo >>got' HUP INT QUIT TERM USR1; " READY
                               "until [ -e go ]; do sleep 0.02; done; exit 3"));
    command_await();
    kill(run.pid, survived[_i].first);
    WAIT_UNTIL(strlen(file_text("got")) == 1);
    kill(run.pid, survived[_i].second);
    WAIT_UNTIL(strlen(file_text("got")) == 2);
    scratch_file("go", "");
    if (survived[_i].holds_on) {
        WAIT_UNTIL(process_child(run.pid, NULL) == 0);
        ASSERT_STAYS(nodes_with_key("job") == 1, 200);
        kill(run.pid, SIGTERM);
    }
    ck_assert_exit(program_finish(run), survived[_i].holds_on ? 143 : 3);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("limits");
    suite_add(suite, min_hold_keeps_the_lock_past_the_command_and_the_ttl);
    suite_add(suite, a_signal_ends_min_hold);
    suite_add(suite, max_hold_gives_the_command_all_of_that_time_and_then_its_grace);
    suite_add(suite, max_hold_ends_a_command_that_has_left_its_group);
    suite_add(suite, a_loss_during_min_hold_is_a_warning);
    suite_add(suite, min_hold_does_not_excuse_a_loss_while_the_command_ran);
    suite_add_loop(suite,
                   of_the_signals_that_the_command_survives_only_term_and_int_cancel_min_hold, 0,
                   COUNT_OF(survived));
    return suite;
}
