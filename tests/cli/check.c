/* check.c: --check and --check-every. */

#include <stdlib.h>

#include "cli.h"

static struct program start_checked(const char *check, const char *every)
{
    cli_nodes(3);
    return START_REDLOCK("run", "--check", check, "--check-every", every, "job", "-c",
                         (UNTIL_GO "exit 3"));
}

static const struct {
    const char *check;
    const char *every;
    const char *says;
} failing[] = {
    {"exit 9", "500ms", "--check exited with status 9 (failure "},
    {"kill -KILL $$", "500ms", "--check was ended by signal 9 (failure "},
    {WATCHED "trap '' TERM; sleep 60 & wait", "100ms", "--check timed out after 100ms (failure "},
};

START_TEST(three_failures_in_a_row_end_the_command_and_release_the_lock)
{
    const struct outcome outcome =
        program_finish(start_checked(failing[_i].check, failing[_i].every));
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, failing[_i].says);
    ck_assert_int_eq(count_in(outcome.err, "(failure "), 3);
    ck_assert_contains(outcome.err, "--check keeps failing; ending the command");
    ck_assert_int_eq(nodes_with_key("job"), 0);
    WAIT_UNTIL(!command_lives());
}
END_TEST

START_TEST(a_success_clears_the_failures)
{
    /* Of every three checks one fails, so one that times out does not end the command either. */
    const struct program run =
        start_checked("echo >>runs; [ $(($(wc -l <runs) % 3)) != 1 ]", "500ms");
    WAIT_UNTIL(count_in(file_text(run.err_path), "passes again") >= 3);
    scratch_file("go", "");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 3);
    ck_assert_int_ge(count_in(outcome.err, "(failure 1 of 3)"), 3);
}
END_TEST

START_TEST(a_check_runs_for_a_user_who_has_no_shell)
{
    cli_nodes(1);
    setenv("SHELL", "/bin/false", 1);
    ck_assert_exit(
        REDLOCK("run", "--check", "touch go", "--check-every", "1s", "job", "sh", "-c", UNTIL_GO),
        0);
}
END_TEST

START_TEST(a_check_has_the_name_and_standard_error_but_not_the_commands_input_or_output)
{
    cli_nodes(1);
    const struct outcome outcome = program_finish(
        program_start(ARGV("redlock", "run", "--check",
                           "cat; echo noise; echo \"of $REDLOCK_NAME\" >&2; touch go",
                           "--check-every", "500ms", "job", "-c", (UNTIL_GO "cat")),
                      "input\n"));
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "input\n");
    ck_assert_contains(outcome.err, "of job\n");
}
END_TEST

/* Only the first check that gets as far as READY does anything. */
static struct program start_scattering(const char *then)
{
    const struct program run = start_checked(
        format("[ -s pid ] && exit; rm -f scattered; " SCATTERS READY "%s", then), "1s");
    WAIT_UNTIL(strchr(file_text("pid"), '\n') != NULL);
    return run;
}

static const struct {
    const char *name;
    const char *then;
} check_endings[] = {{"it passes", "exit 0"},
                     {"it times out", "exec sleep 60"},
                     {"its keeper is stopped", "kill -STOP $PPID; exec sleep 60"}};

START_TEST(all_of_a_checks_processes_end_with_it)
{
    const struct program run = start_scattering(check_endings[_i].then);
    WAIT_UNTIL(!command_lives());
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 3);
}
END_TEST

static const struct {
    const char *name;
    bool run_is_killed;
    int status;
} run_endings[] = {{"the command exits", false, 3}, {"run is killed", true, 137}};

START_TEST(a_hung_check_does_not_outlive_run)
{
    const struct program run = start_scattering("exec sleep 60");
    if (run_endings[_i].run_is_killed) {
        kill(run.pid, SIGKILL);
    } else {
        scratch_file("go", "");
    }
    ck_assert_exit(program_finish(run), run_endings[_i].status);
    ck_assert(run_endings[_i].run_is_killed || !command_lives());
    WAIT_UNTIL(!command_lives());
}
END_TEST

START_TEST(a_check_whose_keeper_is_killed_ends_and_fails)
{
    const struct outcome outcome = program_finish(start_checked(
        WATCHED "sleep 60 & until grep -q '(lock-keeper) S' /proc/$PPID/stat; do :; done; "
                "kill -KILL $PPID; wait",
        "500ms"));
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "its keeper was killed");
    WAIT_UNTIL(!command_lives());
}
END_TEST

START_TEST(nothing_is_checked_before_the_command_starts_or_after_it_exits)
{
    cli_nodes(1);
    nodes_do(0, 0, "SET job theirs PX 1700");
    const struct outcome outcome = REDLOCK("run", "--check", "false", "--check-every", "1.5s",
                                           "--min-hold", "2s", "job", "-c", "sleep 1.7 &");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.err, "");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("check");
    suite_add_loop(suite, three_failures_in_a_row_end_the_command_and_release_the_lock, 0,
                   COUNT_OF(failing));
    suite_add(suite, a_check_runs_for_a_user_who_has_no_shell);
    suite_add(suite, a_success_clears_the_failures);
    suite_add(suite, a_check_has_the_name_and_standard_error_but_not_the_commands_input_or_output);
    suite_add_loop(suite, all_of_a_checks_processes_end_with_it, 0, COUNT_OF(check_endings));
    suite_add(suite, a_check_whose_keeper_is_killed_ends_and_fails);
    suite_add_loop(suite, a_hung_check_does_not_outlive_run, 0, COUNT_OF(run_endings));
    suite_add(suite, nothing_is_checked_before_the_command_starts_or_after_it_exits);
    return suite;
}
