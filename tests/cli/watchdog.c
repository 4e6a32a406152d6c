/* watchdog.c: the command of `redlock run` is dead before anyone else can have the lock. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"

static struct program start_ignoring_term(const char *flags)
{
    const char *line = format("exec redlock run --grace 300ms %s job -c \"$0\"", flags);
    const struct program run = program_start(ARGV("sh", "-c", line, (SCATTERS READY "wait")), NULL);
    command_await();
    return run;
}

START_TEST(when_the_nodes_go_silent)
{
    cli_nodes(3);
    const struct links *links = links_start();
    const struct program run = start_ignoring_term(format(LAPSING " --nodes %s", links->nodes));
    links_hold(links, RELAY_BOTH, 0, 2);
    assert_dead_before_the_lock_is_free("job");
    links_each(links, relay_cut, 0, 2);
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "not renewed in time");
}
END_TEST

START_TEST(when_run_is_killed_with_its_whole_job)
{
    cli_nodes(3);
    const struct program run = program_start(
        ARGV("setsid", "redlock", "run", "--ttl", "1h", "--grace", "1s", "job", "-c",
             (WATCHED "trap 'echo TERM' TERM; " READY "while :; do sleep 60 & wait; done")),
        NULL);
    command_await();
    const pid_t watchdog = watchdog_await(run);
    const int64_t start_ms = now_ms();
    ck_assert_int_eq(kill(-run.pid, SIGKILL), 0);
    WAIT_UNTIL(!command_lives());
    ck_assert_int_ge(now_ms() - start_ms, 1000);
    ck_assert_str_eq(program_finish(run).out, "TERM\n");
    ck_assert_int_ge(nodes_with_key("job"), 2);
    WAIT_UNTIL(process_state(watchdog) == 0 || process_state(watchdog) == 'Z');
}
END_TEST

static void replace_watchdog(struct program run)
{
    const pid_t first = watchdog_await(run);
    kill(first, SIGKILL);
    WAIT_UNTIL(process_state(first) == 0);
    watchdog_await(run);
    ck_assert(command_lives());
}

/* Each starts "./work" outside the command's process group. */
static const struct {
    const char *name;
    const char *script;
    bool watchdog_is_replaced;
} escapes[] = {
    {"timeout", "timeout 60 sh work; true", false},
    {"a new session", "setsid -w sh work; true", false},
    {"job control", "set -m; sh work; true", false},
    {"a double fork", "(env -i setsid sh work &); sleep 60", false},
    {"timeout, under a second watchdog", "timeout 60 sh work; true", true},
    {"a double fork, under a second watchdog", "(env -i setsid sh work &); sleep 60", true},
};

START_TEST(when_run_is_killed_a_process_outside_the_group_gets_term_and_then_kill)
{
    cli_nodes(1);
    scratch_file("work", WATCHED "trap ': >term' TERM; " READY
                                 "for turn in 1 2 3; do sleep 20 & wait; done");
    const struct program run = START_REDLOCK("run", "--ttl", "1h", "--grace", "1500ms", "job",
                                             "bash", "-c", escapes[_i].script);
    command_await();
    if (escapes[_i].watchdog_is_replaced) {
        replace_watchdog(run);
    }
    kill(run.pid, SIGKILL);
    WAIT_UNTIL(file_exists("term"));
    WAIT_UNTIL(!command_lives());
}
END_TEST

static const struct {
    const char *name;
    const char *flags;
    const char *last_step;
    int status;
} endings[] = {
    {"--max-hold", "--max-hold 2s", "wait", 76},
    {"--check", "--check 'test ! -e pid' --check-every 500ms", "wait", 76},
    {"--linger", "--linger 50ms", "exit 5", 5},
    {"a signal", "", "kill -HUP $run; wait", 129},
    {"the keeper is killed", "", "kill -KILL $PPID; wait", 71},
};

START_TEST(however_run_ends_the_job_no_descendant_outlives_the_lock)
{
    cli_nodes(3);
    setenv("script", format(SCATTERS READY "%s", endings[_i].last_step), 1);
    const struct outcome outcome = shell(format(
        "run=$$ exec redlock run --ttl 1h --grace 100ms %s job -c \"$script\"", endings[_i].flags));
    ck_assert_msg(outcome.status == endings[_i].status, "%s: %d\n%s", endings[_i].name,
                  outcome.status, outcome.err);
    ck_assert_msg(file_exists("pid") && !command_lives(), "%s", endings[_i].name);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(a_child_that_run_inherited_from_its_shell_is_no_part_of_the_job)
{
    cli_nodes(1);
    ck_assert_exit(shell("(" WATCHED READY UNTIL_GO ") & until [ -e pid ]; do sleep 0.01; done; "
                         "exec redlock run --grace 0 job -c 'kill -KILL $PPID; sleep 60'"),
                   71);
    ck_assert(command_lives());
    scratch_file("go", "");
    WAIT_UNTIL(!command_lives());
}
END_TEST

/* The spare time of LAPSING must not hide a late deadline, so this reads the watchdog's timer. */
static void assert_kill_is_due_within_the_validity(pid_t watchdog)
{
    int64_t validity_ms = 0;
    for (int node = 0; node < 3; node++) {
        const int64_t left_ms = node_pttl(node, "job") - LAPSING_DRIFT_MS;
        validity_ms = left_ms > validity_ms ? left_ms : validity_ms;
    }
    const char *timers = shell(format("cat /proc/%d/fdinfo/*", watchdog)).out;
    ck_assert_contains(timers, "it_value: (");
    for (char *rest; (rest = strstr(timers, "it_value: (")) != NULL; timers = rest) {
        int64_t due_ms = strtoll(rest + strlen("it_value: ("), &rest, 10) * 1000;
        due_ms += strtoll(rest + 1, &rest, 10) / 1000000;
        /* A short one may be the pause between two rounds of KILL. */
        ck_assert_msg(due_ms < 1000 || due_ms + LAPSING_GRACE_MS <= validity_ms,
                      "TERM is due in %lld ms of %lld", (long long)due_ms, (long long)validity_ms);
    }
}

static const struct {
    const char *name;
    bool is_replaced;
} watchdogs[] = {{"the first", false}, {"a later one", true}};

START_TEST(when_run_is_stopped_with_its_first_watchdog_or_a_later_one)
{
    cli_nodes(3);
    const struct program run = start_ignoring_term(LAPSING);
    if (watchdogs[_i].is_replaced) {
        replace_watchdog(run);
    }
    kill(run.pid, SIGSTOP);
    WAIT_UNTIL(process_state(run.pid) == 'T');
    if (!watchdogs[_i].is_replaced) { /* a later one has inherited the library's timer too */
        assert_kill_is_due_within_the_validity(watchdog_await(run));
    }
    assert_dead_before_the_lock_is_free("job");

    nodes_do(0, 2, "DEL job");
    const char *successor = cli_acquire("job", "1m");
    kill(run.pid, SIGCONT);
    ck_assert_exit(program_finish(run), 76);
    ck_assert_int_eq(nodes_with_value("job", successor), 3);
}
END_TEST

START_TEST(when_run_and_its_watchdog_are_both_killed)
{
    cli_nodes(3);
    const struct program run = start_ignoring_term("--ttl 1h");
    const pid_t watchdog = watchdog_await(run);
    /* Stopped first, so that neither can react to the other's death. */
    kill(run.pid, SIGSTOP);
    WAIT_UNTIL(process_state(run.pid) == 'T');
    kill(watchdog, SIGKILL);
    kill(run.pid, SIGKILL);
    WAIT_UNTIL(!command_lives());
}
END_TEST

START_TEST(when_run_is_killed_at_any_moment_of_its_start)
{
    cli_nodes(1);
    const char *script = WATCHED "exec redlock run --ttl 1h --grace 0 \"$0\" -c \"$1\"";
    const char *command = "trap '' TERM; touch started; sleep 60";
    /* Later each time, until the command has got going three times. */
    for (int64_t delay_ns = 0, starts = 0; starts < 3; delay_ns += 100000 + delay_ns / 8) {
        const struct program run = program_start(
            ARGV("sh", "-c", script, format("job%lld", (long long)delay_ns), command), NULL);
        nanosleep(&(struct timespec){delay_ns / 1000000000, delay_ns % 1000000000}, NULL);
        kill(run.pid, SIGKILL);
        ck_assert_exit(program_finish(run), 137);
        WAIT_UNTIL(!command_lives());
        starts += remove("started") == 0;
    }
}
END_TEST

START_TEST(when_the_lock_is_broken)
{
    cli_nodes(3);
    const struct program run = start_ignoring_term("--ttl 3s");
    nodes_do(0, 2, "SET job theirs");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "no longer ours");
    const char *told = strstr(outcome.err, "is lost");
    ck_assert_msg(told != NULL && strstr(told + 1, "is lost") == NULL, "%s", outcome.err);
    ck_assert(!command_lives());
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 3);
}
END_TEST

START_TEST(when_the_command_leaves_children_behind)
{
    cli_nodes(3);
    const struct program run =
        START_REDLOCK("run", "--ttl", "1h", "--grace", "300ms", "--linger", "100ms", "job", "-c",
                      (WATCHED "trap '' TERM; sleep 60 & touch ran; exit 5"));
    WAIT_UNTIL(file_exists("ran"));
    assert_dead_before_the_lock_is_free("job");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 5);
    ck_assert_contains(outcome.err, "left running");
}
END_TEST

START_TEST(children_that_obey_term_cost_no_grace_even_if_stopped)
{
    cli_nodes(1);
    ck_assert_exit(REDLOCK("run", "--ttl", "1h", "--linger", "0", "job", "-c",
                           (WATCHED "sleep 600 & kill -STOP $!")),
                   0);
    ck_assert(!command_lives());
}
END_TEST

START_TEST(a_lease_with_no_room_for_the_grace_never_starts_the_command)
{
    cli_nodes(1);
    const struct outcome outcome = REDLOCK("run", "--set", "drift_factor=0.49", "--ttl", "10s",
                                           "--grace", "5s", "job", "touch", "ran");
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "raise --ttl");
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(a_command_lives_on_through_a_rolling_restart_and_a_stopped_watchdog)
{
    cli_nodes(3);
    unsetenv("REDLOCK_CONFIG"); /* a restarted node helps only if the ttl is over twice `timeout` */
    const struct program run = start_ignoring_term("--ttl 3s");
    const pid_t watchdog = watchdog_await(run);
    kill(watchdog, SIGSTOP);
    WAIT_UNTIL(process_state(watchdog) == 'S');
    for (int node = 0; node < 3; node++) {
        WAIT_UNTIL(nodes_with_key("job") == 3);
        cluster_start_empty(cluster, node);
    }
    ASSERT_STAYS(command_lives(), 3100);
    kill(run.pid, SIGHUP);
    ck_assert_exit(program_finish(run), 129);
}
END_TEST

START_TEST(a_pattern_for_runs_command_line_does_not_match_the_watchdog)
{
    cli_nodes(1);
    const struct program run = start_ignoring_term("--ttl 1h");
    const char *script = format("tr -d '\\0' </proc/%d/cmdline", watchdog_await(run));
    WAIT_UNTIL(strcmp(shell(script).out, "lock-watchdog") == 0);
    kill(run.pid, SIGHUP);
    ck_assert_exit(program_finish(run), 129);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("watchdog");
    suite_add(suite, when_the_nodes_go_silent);
    suite_add(suite, when_run_is_killed_with_its_whole_job);
    suite_add_loop(suite, when_run_is_stopped_with_its_first_watchdog_or_a_later_one, 0,
                   COUNT_OF(watchdogs));
    suite_add_loop(suite, when_run_is_killed_a_process_outside_the_group_gets_term_and_then_kill, 0,
                   COUNT_OF(escapes));
    suite_add_loop(suite, however_run_ends_the_job_no_descendant_outlives_the_lock, 0,
                   COUNT_OF(endings));
    suite_add(suite, a_child_that_run_inherited_from_its_shell_is_no_part_of_the_job);
    suite_add(suite, when_run_and_its_watchdog_are_both_killed);
    suite_add(suite, when_run_is_killed_at_any_moment_of_its_start);
    suite_add(suite, when_the_lock_is_broken);
    suite_add(suite, when_the_command_leaves_children_behind);
    suite_add(suite, children_that_obey_term_cost_no_grace_even_if_stopped);
    suite_add(suite, a_lease_with_no_room_for_the_grace_never_starts_the_command);
    suite_add(suite, a_command_lives_on_through_a_rolling_restart_and_a_stopped_watchdog);
    suite_add(suite, a_pattern_for_runs_command_line_does_not_match_the_watchdog);
    return suite;
}
