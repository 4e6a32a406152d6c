/* commands.c: sandbox, node and demo as a user runs them, and the lab's help and manual. */

#include <signal.h>
#include <stdlib.h>
#include <sysexits.h>

#include "lab/lab.h"

/* Runs a script in a sandbox of three nodes, where `ask INDEX COMMAND...` talks to a node. */
static struct outcome in_sandbox(const char *script)
{
    const char *ask = "ask() { port=$(echo $REDLOCK_NODES | cut -d, -f$1 | cut -d: -f2); shift;"
                      " redis-cli -h 127.0.0.1 -p $port \"$@\" 2>/dev/null || echo dead; };"
                      "lab=$0;";
    return program_run(LAB("sandbox", "-N", "3", "--", "sh", "-ec", format("%s%s", ask, script),
                           built_path("redlock-lab")));
}

START_TEST(a_sandbox_lends_separate_nodes_and_removes_them)
{
    const struct outcome outcome =
        in_sandbox("ask 1 incr n; ask 2 incr n; ask 3 incr n; test -d $REDLOCK_SANDBOX;"
                   "printf %s $REDLOCK_SANDBOX >&2; exit 7");
    ck_assert_exit(outcome, 7);
    ck_assert_str_eq(outcome.out, "1\n1\n1\n");
    ck_assert_contains(outcome.err, "/redlock-lab.");
    ck_assert(!file_exists(outcome.err));
}
END_TEST

START_TEST(a_sandbox_without_a_command_runs_the_shell)
{
    setenv("SHELL", "/bin/sh", 1);
    const struct outcome outcome = program_finish(
        program_start(LAB("sandbox"), "echo $REDLOCK_NODES | tr , '\\n' | grep -c 127.0.0.1:\n"
                                      "redlock-lab --version\n"));
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "5\nredlock-lab ");
    ck_assert_contains(outcome.err, "REDLOCK_NODES=127.0.0.1:");
}
END_TEST

START_TEST(a_sandbox_reports_its_command_as_a_shell_would)
{
    ck_assert_exit(program_run(LAB("sandbox", "-N1", "/no/such/program")), 127);
    ck_assert_exit(program_run(LAB("sandbox", "-N1", "/dev/null")), 126);
    ck_assert_exit(program_run(LAB("sandbox", "-N1", "sh", "-c", "kill -PIPE $$")), 128 + SIGPIPE);
    ck_assert_int_eq(program_run(LAB("sandbox", "-N1", "sh", "-c", "kill -INT $$")).signal, SIGINT);
    ck_assert_exit(in_sandbox("trap 'exit 9' TERM; kill $PPID; while :; do sleep 0.05; done"), 9);
}
END_TEST

START_TEST(node_kills_starts_and_restarts)
{
    const struct outcome outcome =
        in_sandbox("ask 2 incr n; $lab node start 2; ask 2 incr n;"
                   "$lab node kill 2; $lab node kill 2; ask 2 incr n; ask 1 ping;"
                   "$lab node start 2; ask 2 incr n; $lab node restart 2; ask 2 incr n;"
                   "ask 2 save; $lab node restart 2; ask 2 incr n");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "1\n2\ndead\nPONG\n1\n1\nOK\n2\n");
}
END_TEST

START_TEST(node_stops_and_continues)
{
    const struct outcome outcome =
        in_sandbox("pid=$(ask 3 info server | sed -n 's/^process_id:\\([0-9]*\\).*/\\1/p');"
                   "$lab node stop 3; grep -o stopped /proc/$pid/status;"
                   "$lab node cont 3; ask 3 ping");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "stopped\nPONG\n");
}
END_TEST

START_TEST(node_breaks_and_heals_a_link)
{
    const struct outcome outcome = in_sandbox(
        "$lab node cut 1; ask 1 ping; ask 2 ping; $lab node restart 1; ask 1 ping;"
        "$lab node heal 1; ask 1 ping;"
        "$lab node blackhole 2; ask 2 incr n & sleep 0.2; echo held; $lab node heal 2; wait;"
        "$lab node delay 100ms 3; began=$(date +%s%3N); ask 3 ping;"
        "test $(($(date +%s%3N) - began)) -ge 200; $lab node silence 1; ask 1 ping");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "dead\nPONG\ndead\nPONG\nheld\n1\nPONG\nPONG\n");
}
END_TEST

START_TEST(node_lists_each_address_and_state)
{
    const char *script = "$0 node kill 1; $0 node stop 2; $0 node cut 3; $0 node delay 7ms 3;"
                         "$0 node list --json; $0 node list >&2; echo $REDLOCK_NODES >&2";
    const struct outcome outcome = program_run(
        LAB("sandbox", "-N3", "--rtt", "30ms", "sh", "-ec", script, built_path("redlock-lab")));
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.err, "running  cut, delay 7ms, rtt 30ms\n");
    json_t *nodes = json_loads(outcome.out, 0, NULL);
    ck_assert_int_eq(history_count(nodes, "{'index':1,'state':'dead','link_faults':[],'rtt_ms':0}"),
                     1);
    ck_assert_int_eq(history_count(nodes, "{'index':2,'state':'stopped','rtt_ms':30}"), 1);
    ck_assert_int_eq(
        history_count(nodes, "{'state':'running','link_faults':['cut','delay'],'delay_ms':7}"), 1);
    const char *second = json_string_value(json_object_get(json_array_get(nodes, 1), "address"));
    ck_assert_contains(outcome.err, format(",%s,", second));
    json_decref(nodes);
}
END_TEST

/* redis-cli stands for any client, so this holds also in a build without TLS. */
START_TEST(a_sandbox_has_tls_and_a_password_on_request_also_after_a_restart)
{
    const char *script =
        "$0 node restart 1; port=${REDLOCK_NODES##*:}; echo ${REDLOCK_NODES%:*};"
        "cli() { redis-cli -h 127.0.0.1 -p $port \"$@\" ping 2>/dev/null || echo refused; };"
        "cli; cli --tls --cacert $SSL_CERT_FILE; cli --tls --cacert $SSL_CERT_FILE -a 'a b,@%'";
    const struct outcome outcome =
        program_run(LAB("sandbox", "-N1", "--tls", "--password", "a b,@%", "sh", "-ec", script,
                        built_path("redlock-lab")));
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "rediss://:a%20b%2C%40%25@127.0.0.1\nrefused\nNOAUTH");
    ck_assert_contains(outcome.out, "\nPONG\n");
}
END_TEST

START_TEST(a_sandboxs_password_reaches_redlock_and_no_message)
{
    setenv("SHELL", "/bin/sh", 1);
    const struct outcome outcome =
        program_finish(program_start(LAB("sandbox", "-N3", "--password", "hunter2 ;"),
                                     "redlock-lab node list; redlock run job echo held\n"));
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.out, "held\n");
    ck_assert_lacks(format("%s%s", outcome.out, outcome.err), "hunter2");
}
END_TEST

START_TEST(node_says_why_it_cannot)
{
    struct outcome outcome = in_sandbox("$lab node kill 4");
    ck_assert_exit(outcome, EX_USAGE);
    ck_assert_contains(outcome.err, "from 1 to 3");

    outcome = in_sandbox("$lab node kill 1; $lab node stop 1");
    ck_assert_exit(outcome, EX_UNAVAILABLE);
    ck_assert_contains(outcome.err, "node 1: it is not running");

    setenv("REDLOCK_SANDBOX", scratch_path("gone"), 1);
    outcome = program_run(LAB("node", "kill", "1"));
    ck_assert_exit(outcome, EX_UNAVAILABLE);
    ck_assert_contains(outcome.err, "has ended");
}
END_TEST

START_TEST(a_server_that_cannot_run_is_named)
{
    setenv("REDLOCK_SERVER", "/no/such/server", 1);
    struct outcome outcome = program_run(LAB("demo"));
    ck_assert_exit(outcome, EX_UNAVAILABLE);
    ck_assert_contains(outcome.err, "\"/no/such/server\", which is not a program");

    setenv("REDLOCK_SERVER", "cat", 1);
    outcome = program_run(LAB("sandbox", "true"));
    ck_assert_exit(outcome, EX_UNAVAILABLE);
    ck_assert_contains(outcome.err, "node 1 did not start; its log:\n  cat: ");
}
END_TEST

START_TEST(nothing_is_left_when_a_sandbox_is_killed_with_a_node_frozen)
{
    const struct program sandbox = program_start(
        LAB("sandbox", "-N", "3", "sh", "-ec",
            "$0 node restart 1; $0 node stop 2; printf %s $REDLOCK_SANDBOX; exec sleep 50",
            built_path("redlock-lab")),
        NULL);
    WAIT_UNTIL(*file_text(sandbox.out_path) != '\0');
    const struct family family = family_of(sandbox.pid);
    ck_assert_int_eq(family.count, 6); /* the command, the links, the supervisor, 3 servers */
    ck_assert(file_exists(file_text(sandbox.out_path)));
    kill(sandbox.pid, SIGKILL);
    const struct outcome outcome = program_finish(sandbox);
    for (int i = 0; i < family.count; i++) {
        WAIT_UNTIL(process_is_gone(family.pids[i]));
    }
    ck_assert(!file_exists(outcome.out));
}
END_TEST

START_TEST(the_demo_loses_no_update)
{
    const struct outcome outcome = program_run(LAB("demo"));
    ck_assert_exit(outcome, 0);
    const char *rest = outcome.out;
    for (const char *const *part =
             ARGV("All 5 nodes up", "Nodes 1 and 2 killed", "work goes on", "Node 3 killed too",
                  "no quorum", "127.0.0.1:", "All 3 back, but empty", "no quorum",
                  "After that wait", "work goes on", "none was lost");
         *part != NULL; part++) {
        ck_assert_contains(rest, *part);
        rest = strstr(rest, *part);
    }
}
END_TEST

START_TEST(the_demo_fails_without_the_lock)
{
    const struct outcome outcome = program_run(LAB("demo", "--no-lock"));
    ck_assert_exit(outcome, 1);
    ck_assert_contains(outcome.out, "were LOST");
}
END_TEST

static const struct {
    const char *words[6];
    int status;
    const char *message;
} mistakes[] = {
    {{NULL}, EX_USAGE, "Usage: redlock-lab"},
    {{"dance"}, EX_USAGE, "no command \"dance\""},
    {{"demo", "now"}, EX_USAGE, "does not take \"now\""},
    {{"sandbox", "-N", "0"}, EX_USAGE, "from 1 to 31"},
    {{"sandbox", "-N", "32"}, EX_USAGE, "from 1 to 31"},
    {{"sandbox", "-N"}, EX_USAGE, "-N needs a value"},
    {{"node", "poke", "1"}, EX_USAGE, "{kill|start|restart|stop|cont} INDEX"},
    {{"node", "kill", "1"}, EX_USAGE, "only inside redlock-lab sandbox"},
    {{"node", "delay", "1"}, EX_USAGE, "delay DURATION"},
    {{"node", "delay", "5", "1"}, EX_USAGE, "delay: "},
    {{"node", "--json", "kill", "1"}, EX_USAGE, "only with node list"},
    {{"node", "list", "1"}, EX_USAGE, "does not take \"1\""},
    {{"sandbox", "--password", ""}, EX_USAGE, "1 to 256 bytes"},
    {{"sandbox", "--rtt", "1h"}, EX_USAGE, "--rtt must be from 0s to 5s"},
    {{"chaos", "./job"}, EX_USAGE, "a program goes after --"},
    {{"chaos", "--log", "file"}, EX_USAGE, "output of a program"},
    {{"chaos", "--set", "timeout=1s", "--", "true"}, EX_USAGE, "the lab's own workers"},
    {{"chaos", "--fast"}, EX_USAGE, "does not take \"--fast\""},
    {{"chaos", "--seed", "1x"}, EX_USAGE, "--seed must be a whole number"},
    {{"chaos", "--duration", "20"}, EX_USAGE, "--duration"},
    {{"chaos", "--faults", "kill,restart"}, EX_USAGE, "no fault \"restart\""},
    {{"chaos", "--faults", ""}, EX_USAGE, "no fault \"\""},
    {{"chaos", "--scenario", "flood"}, EX_USAGE, "failover or clock-step"},
    {{"chaos", "--scenario", "freeze"}, EX_USAGE, "failover or clock-step"},
    {{"chaos", "--at-once", "6"}, EX_USAGE, "at most the number of nodes"},
    {{"chaos", "--scenario", "forget", "--seed", "1"}, EX_USAGE, "does not go with --scenario"},
    {{"chaos", "--set", "timeout"}, EX_USAGE, "KEY=VALUE"},
    {{"chaos", "--set", "nodes=127.0.0.1:1"}, EX_USAGE, "starts itself"},
    {{"chaos", "--set", "colour=red"}, EX_CONFIG, "colour"},
    {{"chaos", "--set", "restart_guard=strict", "--set", "max_ttl=0"}, EX_CONFIG, "max_ttl"},
    {{"chaos", "--set", "max_ttl=100ms"}, EX_CONFIG, "max_ttl"},
    {{"chaos", "--svg", "/no/such/directory/a.svg"}, EX_CANTCREAT, "/no/such/directory/a.svg"},
};

START_TEST(a_mistake_is_named)
{
    unsetenv("REDLOCK_SANDBOX");
    const char *const *words = mistakes[_i].words;
    const struct outcome outcome =
        program_run(LAB(words[0], words[1], words[2], words[3], words[4]));
    ck_assert_exit(outcome, mistakes[_i].status);
    ck_assert_contains(outcome.err, mistakes[_i].message);
}
END_TEST

/* Checks that each --flag in `text` that follows `lead` is in `other` too. Returns how many. */
static int assert_flags_are_in(const char *text, const char *lead, const char *other)
{
    int count = 0;
    for (; (text = strstr(text, lead)) != NULL; count++) {
        text += strlen(lead);
        const int length = (int)strspn(text, "abcdefghijklmnopqrstuvwxyz-");
        if (length > 0 && strncmp(text, "help", 4) != 0) {
            ck_assert_contains(other, format("--%.*s", length, text));
        }
    }
    return count;
}

static const char *const commands[] = {"sandbox", "node", "demo", "chaos", "bench"};

START_TEST(the_manual_and_the_help_have_the_same_flags)
{
    char *manual = file_text(source_path("docs/man/redlock-lab.1"));
    char *end = manual;
    for (const char *from = manual; *from != '\0'; from++) {
        *end = *from;
        end += from[0] != '\\' || from[1] != '-';
    }
    *end = '\0';
    char *section = strstr(manual, format("\n.SS %s\n", commands[_i]));
    ck_assert_ptr_nonnull(section);
    end = strstr(section + 1, "\n.S");
    ck_assert_ptr_nonnull(end);
    *end = '\0';

    const struct outcome help = program_run(LAB(commands[_i], "--help"));
    ck_assert_exit(help, 0);
    ck_assert_int_gt(assert_flags_are_in(help.out, " --", section), 0);
    assert_flags_are_in(section, " --", help.out);
    ck_assert_contains(program_run(LAB("--help")).out, format("\n  %s ", commands[_i]));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lab commands");
    suite_add(suite, a_sandbox_lends_separate_nodes_and_removes_them);
    suite_add(suite, a_sandbox_without_a_command_runs_the_shell);
    suite_add(suite, a_sandbox_reports_its_command_as_a_shell_would);
    suite_add(suite, node_kills_starts_and_restarts);
    suite_add(suite, node_stops_and_continues);
    suite_add(suite, node_breaks_and_heals_a_link);
    suite_add(suite, node_lists_each_address_and_state);
    suite_add(suite, a_sandbox_has_tls_and_a_password_on_request_also_after_a_restart);
    suite_add(suite, a_sandboxs_password_reaches_redlock_and_no_message);
    suite_add(suite, node_says_why_it_cannot);
    suite_add(suite, a_server_that_cannot_run_is_named);
    suite_add(suite, nothing_is_left_when_a_sandbox_is_killed_with_a_node_frozen);
    suite_add(suite, the_demo_loses_no_update);
    suite_add(suite, the_demo_fails_without_the_lock);
    suite_add_loop(suite, a_mistake_is_named, 0, COUNT_OF(mistakes));
    suite_add_loop(suite, the_manual_and_the_help_have_the_same_flags, 0, COUNT_OF(commands));
    return suite;
}
