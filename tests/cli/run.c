/* run.c: under `redlock run`, a command behaves as if it were run directly. */

#include <stdlib.h>

#include "cli.h"

static const struct {
    const char *line;
    int status;
    const char *out;
} runs[] = {
    {"job true", 0, ""},
    {"job -- sh -c 'exit 42'", 42, ""},
    {"job sh -c 'kill -KILL $$'", 137, ""},
    {"job sh -c 'kill -INT $$'", 130, ""},
    {"job printf '[%s]' '' 'a b' -n --ttl -- '$x'", 0, "[][a b][-n][--ttl][--][$x]"},
    {"job -c 'echo $0; exit 3'", 3, "/bin/sh\n"},
    {"--nonblock --conflict-exit-code 9 job --command 'echo a'", 0, "a\n"},
    {"--timeout 20.5 job --ttl 20s -- echo a", 0, "a\n"},
    {"-- '-$(odd) name' -- printenv REDLOCK_NAME", 0, "-$(odd) name\n"},
    {"-- -job -c 'echo $REDLOCK_NAME'", 0, "-job\n"},
    {"--fence job redlock run inner printenv REDLOCK_FENCE", 1, ""},
    {"--fence job -c 'test $REDLOCK_FENCE -gt 0'", 0, ""},
    {"job cat <<E\ninput\nE", 0, "input\n"},
    {"job cat <&-", 1, ""},
    {"job yes | head -1", 0, "y\n"},
    {"--min-hold 1h job no-such-command", 127, ""},
    {"job ./timeouts.conf", 126, ""},
};

START_TEST(arguments_streams_and_status_pass_through)
{
    cli_nodes(3);
    for (int i = 0; i < COUNT_OF(runs); i++) {
        const struct outcome outcome = shell(format("redlock run %s", runs[i].line));
        ck_assert_msg(outcome.status == runs[i].status, "%s: %d\n%s", runs[i].line, outcome.status,
                      outcome.err);
        ck_assert_str_eq(outcome.out, runs[i].out);
        ck_assert_int_eq(strstr(outcome.err, "redlock:") != NULL,
                         outcome.status == 126 || outcome.status == 127);
        ck_assert_int_eq(nodes_with_key("job"), 0);
    }
}
END_TEST

START_TEST(a_closed_directory_in_path_does_not_turn_not_found_into_cannot_run)
{
    cli_nodes(1);
    ck_assert_exit(shell("mkdir -m 0 closed"), 0);
    setenv("PATH", format("closed:%s:.", getenv("PATH")), 1);
    const struct outcome missing = REDLOCK("run", "job", "no-such-command");
    ck_assert_exit(shell("rmdir closed"), 0);
    ck_assert_exit(missing, 127);
    ck_assert_exit(REDLOCK("run", "job", "timeouts.conf"), 126);
}
END_TEST

START_TEST(the_command_inherits_our_callers_descriptors_and_signals_and_none_of_ours)
{
    /* The masks' last seven digits: above them are signals that the C library keeps for itself. */
    static const char *const probes[] = {"ls /proc/self/fd",
                                         "sed -nE 's/^Sig[BI].*(.{7})/\\1/p' /proc/self/status"};
    const char *caller = "exec 7</dev/null; exec env --ignore-signal=HUP,CHLD --block-signal=USR1";
    cli_nodes(3);
    const struct outcome under_run = shell(format("%s redlock run job %s", caller, probes[_i]));
    ck_assert_exit(under_run, 0);
    ck_assert_str_ne(under_run.out, "");
    ck_assert_str_eq(under_run.out, shell(format("%s %s", caller, probes[_i])).out);
}
END_TEST

START_TEST(a_busy_lock_runs_nothing_and_says_nothing)
{
    cli_nodes(3);
    cli_acquire("job", "1m");
    const struct outcome outcome = REDLOCK("run", "-n", "job", "touch", "ran");
    ck_assert_exit(outcome, 75);
    ck_assert_str_eq(outcome.err, "");
    ck_assert_exit(REDLOCK("run", "-nE0", "job", "touch", "ran"), 0);
    ck_assert_contains(REDLOCK("run", "-nv", "job", "touch", "ran").err, "\"job\"");

    const int64_t start_ms = now_ms();
    ck_assert_exit(REDLOCK("run", "-w", ".3", "job", "touch", "ran"), 75);
    ck_assert_int_ge(now_ms() - start_ms, 300);
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(a_waiter_says_when_nodes_are_the_reason_and_goes_on_when_they_return)
{
    cli_nodes(3);
    nodes_each(cluster_kill, 0, 1);
    ck_assert_exit(REDLOCK("run", "-n", "-E", "0", "job", "touch", "ran"), 69);
    const struct program waiter = START_REDLOCK("run", "job", "touch", "ran");
    WAIT_UNTIL(strstr(file_text(waiter.err_path), cluster_address(cluster, 1)) != NULL);
    ck_assert(!file_exists("ran"));
    nodes_replace(0, 1);
    ck_assert_exit(program_finish(waiter), 0);
    ck_assert(file_exists("ran"));
}
END_TEST

START_TEST(contending_commands_never_overlap)
{
    cli_nodes(5);
    scratch_file("count", "0\n");
    const struct outcome outcome = shell(
        "for worker in 1 2 3 4; do for turn in 1 2 3 4 5; do redlock run job -c "
        "'read n <count; sleep 0.01; echo $((n + 1)) >count' || echo failed; done & done; wait");
    ck_assert_str_eq(outcome.out, "");
    ck_assert_str_eq(file_text("count"), "20\n");
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

static const int endings[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};

START_TEST(a_signal_to_a_holder_leaves_no_process_and_no_key)
{
    cli_nodes(3);
    const struct program run =
        START_REDLOCK("run", "--min-hold", "1h", "job", "-c", (WATCHED "sleep 60 & " READY "wait"));
    command_await();
    const pid_t watchdog = watchdog_await(run);
    kill(run.pid, endings[_i]);
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 128 + endings[_i]);
    ck_assert_int_eq(outcome.signal, 0);
    ck_assert(!command_lives());
    ck_assert_int_eq(process_state(watchdog), 0);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

/* Returns once it has tried for a lock that a majority holds for someone else. */
static struct program start_waiter(const char *const argv[])
{
    cli_nodes(3);
    nodes_do(0, 1, "SET job theirs");
    const struct program waiter = program_start(argv, NULL);
    WAIT_UNTIL(node_calls(2, "set") > 0);
    return waiter;
}

static const struct {
    const char *name;
    const char *line;
    int signal;
} waiters[] = {
    {"run, TERM", "run job touch ran", SIGTERM}, {"run, INT", "run job touch ran", SIGINT},
    {"run, HUP", "run job touch ran", SIGHUP},   {"run, QUIT", "run job touch ran", SIGQUIT},
    {"acquire, TERM", "acquire job", SIGTERM},   {"acquire, INT", "acquire job", SIGINT},
    {"acquire, HUP", "acquire job", SIGHUP},     {"acquire, QUIT", "acquire job", SIGQUIT},
};

START_TEST(a_signal_to_a_waiter_leaves_no_process_and_no_key)
{
    const struct program waiter =
        start_waiter(ARGV("sh", "-c", format("exec redlock %s", waiters[_i].line)));
    const int signal = waiters[_i].signal;
    const pid_t child = process_child(waiter.pid, NULL);
    kill(waiter.pid, signal);
    ck_assert_exit(program_finish(waiter), 128 + signal);
    ck_assert_int_eq(process_state(child), 0);
    ck_assert_int_eq(nodes_with_key("job"), 2);
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(a_killed_waiter_never_starts_its_command)
{
    /* Whatever it has forked holds "alive" open. */
    const struct program waiter =
        start_waiter(ARGV("sh", "-c", (WATCHED "exec redlock run job touch ran")));
    ck_assert(command_lives());
    kill(waiter.pid, SIGKILL);
    program_finish(waiter);
    WAIT_UNTIL(!command_lives());
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(a_command_that_handles_a_signal_keeps_the_lock_and_its_children)
{
    cli_nodes(3);
    const struct program run = program_start(
        ARGV("nohup", "redlock", "run", "job", "-c",
             (WATCHED "trap 'touch usr1' USR1; trap 'touch term' TERM; sleep 60 & " READY
                      "wait; until [ -e go ]; do sleep 0.02; done; exit 7")),
        NULL);
    const pid_t command = command_await();
    WAIT_UNTIL(process_child(command, "sleep") != 0 && process_state(command) == 'S');
    kill(run.pid, SIGHUP);
    kill(run.pid, SIGUSR1);
    WAIT_UNTIL(file_exists("usr1"));
    ck_assert_int_ne(process_child(command, "sleep"), 0);
    kill(run.pid, SIGTERM);
    WAIT_UNTIL(file_exists("term"));
    ck_assert_exit(REDLOCK("acquire", "-n", "job"), 75);
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 7);
}
END_TEST

START_TEST(a_loss_that_only_the_release_finds_is_still_a_loss)
{
    cli_nodes(3);
    const struct outcome outcome =
        REDLOCK("run", "--ttl", "1h", "job", "redlock", "release", "--force", "job");
    ck_assert_exit(outcome, 76);
    ck_assert_contains(outcome.err, "with status 0");
}
END_TEST

START_TEST(a_release_without_a_quorum_keeps_the_commands_status)
{
    cli_nodes(3);
    const struct program run = START_REDLOCK(
        "run", "--ttl", "1h", "job", "-c", (WATCHED READY "until [ -e go ]; do sleep 0.02; done"));
    command_await();
    nodes_each(cluster_kill, 0, 1);
    scratch_file("go", "");
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.err, cluster_address(cluster, 0));
}
END_TEST

START_TEST(a_command_whose_process_was_killed_during_the_wait_is_said_not_to_have_started)
{
    const struct program waiter = start_waiter(ARGV("redlock", "run", "job", "touch", "ran"));
    WAIT_UNTIL(process_child(waiter.pid, "lock-keeper") != 0);
    const pid_t child = process_child(process_child(waiter.pid, "lock-keeper"), "redlock");
    ck_assert_int_gt(child, 0);
    kill(child, SIGKILL);
    WAIT_UNTIL(process_state(child) == 'Z');
    nodes_do(0, 1, "DEL job");
    const struct outcome outcome = program_finish(waiter);
    ck_assert_exit(outcome, 71);
    ck_assert_contains(outcome.err, "was not started");
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

static const struct {
    const char *name;
    bool is_last;
} real_time[] = {
    {"SIGRTMIN", false},
    {"SIGRTMAX", true},
};

START_TEST(a_real_time_signal_goes_to_the_command)
{
    cli_nodes(1);
    const int signal = real_time[_i].is_last ? SIGRTMAX : SIGRTMIN;
    const struct program run = START_REDLOCK(
        "run", "job", "-c", format(WATCHED "trap 'exit 7' %d; sleep 60 & " READY "wait", signal));
    command_await();
    kill(run.pid, signal);
    ck_assert_exit(program_finish(run), 7);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(every_subcommand_works_under_a_small_stack_limit_which_the_command_inherits)
{
    cli_nodes(3);
    cluster_kill(cluster, 0);
    const struct outcome outcome =
        shell("ulimit -s 32 && redlock run -v job -c 'ulimit -s' && exec >/dev/null && "
              "value=$(redlock acquire job) && redlock extend job \"$value\" && "
              "redlock status --json job && redlock release job \"$value\" && redlock doctor");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "32\n");
}
END_TEST

START_TEST(a_waiter_names_the_holder_with_a_node_frozen)
{
    cli_nodes(3);
    nodes_do(0, 2, "SET job theirs");
    cluster_freeze(cluster, 0);
    const struct program run = START_REDLOCK("run", "-v", "--set", "timeout=1s", "--set",
                                             "connect_timeout=1s", "job", "true");
    await_message(run, "\"job\" is held by another kind of client, with no expiry; waiting");
    cluster_thaw(cluster, 0);
    nodes_do(0, 2, "DEL job");
    ck_assert_exit(program_finish(run), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("run");
    suite_add(suite, arguments_streams_and_status_pass_through);
    suite_add(suite, a_closed_directory_in_path_does_not_turn_not_found_into_cannot_run);
    suite_add_loop(suite, the_command_inherits_our_callers_descriptors_and_signals_and_none_of_ours,
                   0, 2);
    suite_add(suite, a_busy_lock_runs_nothing_and_says_nothing);
    suite_add(suite, a_waiter_says_when_nodes_are_the_reason_and_goes_on_when_they_return);
    suite_add(suite, contending_commands_never_overlap);
    suite_add_loop(suite, a_signal_to_a_holder_leaves_no_process_and_no_key, 0, COUNT_OF(endings));
    suite_add_loop(suite, a_signal_to_a_waiter_leaves_no_process_and_no_key, 0, COUNT_OF(waiters));
    suite_add(suite, a_killed_waiter_never_starts_its_command);
    suite_add(suite, a_command_that_handles_a_signal_keeps_the_lock_and_its_children);
    suite_add(suite, a_loss_that_only_the_release_finds_is_still_a_loss);
    suite_add(suite, a_release_without_a_quorum_keeps_the_commands_status);
    suite_add(suite,
              a_command_whose_process_was_killed_during_the_wait_is_said_not_to_have_started);
    suite_add_loop(suite, a_real_time_signal_goes_to_the_command, 0, COUNT_OF(real_time));
    suite_add(suite, every_subcommand_works_under_a_small_stack_limit_which_the_command_inherits);
    suite_add(suite, a_waiter_names_the_holder_with_a_node_frozen);
    return suite;
}
