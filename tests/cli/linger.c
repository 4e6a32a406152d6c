/* linger.c: the processes that a command leaves running when it exits. */

#include "cli.h"

START_TEST(a_process_substitution_finishes_its_output)
{
    cli_nodes(3);
    const struct outcome outcome = REDLOCK("run", "job", "bash", "-c",
                                           "seq 1000 | tee >(sleep 0.3; gzip >dump.gz) >/dev/null");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(shell("gzip -dc dump.gz | wc -l").out, "1000\n");
}
END_TEST

/* Runs a command that exits with 3 and leaves `leftover` behind. Returns once it has exited. */
static struct program start_lingering(const char *flags, const char *leftover)
{
    cli_nodes(3);
    const struct program run =
        program_start(ARGV("sh", "-c", format("exec redlock run %s job -c \"$0\"", flags),
                           format(WATCHED "(%s) & " READY "exit 3", leftover)),
                      NULL);
    const pid_t command = command_await();
    WAIT_UNTIL(process_state(command) == 0);
    return run;
}

START_TEST(the_lock_is_renewed_for_a_leftover_and_released_when_it_ends)
{
    const struct program run =
        start_lingering("--ttl 2s --grace 0 --linger 1h", UNTIL_GO "touch finished");
    ASSERT_STAYS(nodes_with_key("job") >= 2 && command_lives(), 2200);
    scratch_file("go", "");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 3);
    ck_assert_str_eq(outcome.err, "");
    ck_assert(file_exists("finished"));
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

static const struct {
    const char *flags;
    int64_t min_ms;
    const char *says;
} limits[] = {
    {"", 2000, "--linger is over: sleep (pid "},
    {"--linger 0", 0, "--linger is over: "},
    {"--linger 1h --max-hold 1s", 1000, "--max-hold is reached: sleep (pid "},
};

START_TEST(a_leftover_that_runs_too_long_is_ended_and_reported)
{
    cli_nodes(1);
    const int64_t start_ms = now_ms();
    const struct outcome outcome = shell(format(
        "redlock run --grace 1s %s job -c '" WATCHED "sleep 60 & exit 3'", limits[_i].flags));
    ck_assert_int_ge(now_ms() - start_ms, limits[_i].min_ms);
    ck_assert_exit(outcome, 3);
    ck_assert_contains(outcome.err, limits[_i].says);
    ck_assert(!command_lives());
}
END_TEST

START_TEST(a_daemon_in_a_session_of_its_own_is_waited_for_under_the_lock)
{
    const struct program run = start_lingering(
        "--ttl 1h --linger 1h", "exec setsid sh -c 'touch left; " UNTIL_GO "touch finished'");
    WAIT_UNTIL(file_exists("left"));
    ASSERT_STAYS(nodes_with_key("job") >= 2, 200);
    scratch_file("go", "");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 3);
    ck_assert_str_eq(outcome.err, "");
    ck_assert(file_exists("finished"));
}
END_TEST

START_TEST(a_signal_cuts_the_linger_short_and_is_the_exit_status)
{
    const struct program run = start_lingering("--linger 1h --min-hold 1h", "exec sleep 60");
    kill(run.pid, SIGTERM);
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 143);
    ck_assert_contains(outcome.err, "left running");
    ck_assert(!command_lives());
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(a_loss_during_the_linger_is_a_loss)
{
    const struct program run = start_lingering("--ttl 2s --linger 1h", "exec sleep 60");
    nodes_do(0, 2, "SET job theirs");
    ck_assert_exit(program_finish(run), 76);
    ck_assert(!command_lives());
}
END_TEST

START_TEST(a_leftover_is_dead_in_time_although_run_is_stopped)
{
    const struct program run =
        start_lingering(LAPSING " --linger 1h", "trap '' TERM; exec sleep 60");
    kill(run.pid, SIGSTOP);
    assert_dead_before_the_lock_is_free("job");
    kill(run.pid, SIGCONT);
    ck_assert_exit(program_finish(run), 76);
}
END_TEST

START_TEST(there_is_no_linger_after_a_command_that_was_killed)
{
    cli_nodes(1);
    ck_assert_exit(
        REDLOCK("run", "--linger", "1h", "job", "-c", (WATCHED "sleep 600 & kill -KILL $$")), 137);
    ck_assert(!command_lives());
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("linger");
    suite_add(suite, a_process_substitution_finishes_its_output);
    suite_add(suite, the_lock_is_renewed_for_a_leftover_and_released_when_it_ends);
    suite_add_loop(suite, a_leftover_that_runs_too_long_is_ended_and_reported, 0, COUNT_OF(limits));
    suite_add(suite, a_daemon_in_a_session_of_its_own_is_waited_for_under_the_lock);
    suite_add(suite, a_signal_cuts_the_linger_short_and_is_the_exit_status);
    suite_add(suite, a_loss_during_the_linger_is_a_loss);
    suite_add(suite, a_leftover_is_dead_in_time_although_run_is_stopped);
    suite_add(suite, there_is_no_linger_after_a_command_that_was_killed);
    return suite;
}
