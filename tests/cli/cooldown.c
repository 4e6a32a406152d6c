/* cooldown.c: cron jobs that fail, hang or start together, and `ready` between restarts. */

#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "json.h"

#define RECORD "job:redlock-last"
#define HOURLY(...) REDLOCK("run", "-n", "--cooldown", "1h", "job", __VA_ARGS__)
#define COUNTED "echo ran >>runs; "

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 40}};

static void use_zone(int zone, int64_t round_trip_ms)
{
    setenv("REDLOCK_NODES", links_start_in_zone(zone, round_trip_ms)->nodes, 1);
}

/* ---- Withdrawing ---- */

START_TEST(only_a_command_that_has_started_uses_up_its_period)
{
    cli_nodes(3);
    use_zone(0, networks[_i].round_trip_ms);
    ck_assert_exit(HOURLY("./absent"), 127);
    ck_assert_exit(HOURLY("--retry-failed", "false"), 1);
    ck_assert_exit(HOURLY("--retry-failed", "--max-hold", "50ms", "sleep", "60"), 76);
    ck_assert_exit(HOURLY("false"), 1);
    ck_assert_exit(HOURLY("true"), 75);

    const struct outcome cleared = REDLOCK("release", "--cooldown", "job");
    ck_assert_exit(cleared, 0);
    ck_assert_contains(cleared.err, "ended the cooldown of \"job\"");
    ck_assert_contains(REDLOCK("release", "job", "--cooldown").err, "no cooldown running");
    ck_assert_exit(HOURLY("--retry-failed", "true"), 0);
    ck_assert_exit(HOURLY("true"), 75);
    ck_assert_exit(REDLOCK("release", "--cooldown", "1h", "job"), 64);
    ck_assert_exit(REDLOCK("run", "--retry-failed", "job", "true"), 64);
}
END_TEST

START_TEST(a_failed_job_leaves_its_successors_cooldown_alone)
{
    cli_nodes(3);
    const struct program first = START_REDLOCK("run", "--cooldown", "1h", "--retry-failed", "--ttl",
                                               "10m", "job", "-c", (WATCHED READY UNTIL_GO));
    command_await();
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    ck_assert_exit(REDLOCK("release", "--force", "--cooldown", "job"), 0);
    ck_assert_exit(HOURLY("--set", "owner=second", "true"), 0);
    scratch_file("go", "");
    ck_assert_exit(program_finish(first), 76);

    read_json(REDLOCK("list", "--json"), 0);
    ck_assert_str_eq(field("state"), "free");
    ck_assert_str_eq(field("cooldown_owner"), "second");
    ck_assert_contains(shell("redlock list | tr -s ' '").out, "\njob cooldown 59m");
    ck_assert_contains(REDLOCK("status", "job").out, ", started by second\n");
}
END_TEST

/* ---- Skipping ---- */

START_TEST(a_skip_is_quiet_only_if_it_is_routine)
{
    cli_nodes(3);
    const struct program hung = START_REDLOCK("run", "--cooldown", "50h", "--set", "owner=web1",
                                              "job", "-c", (WATCHED READY UNTIL_GO));
    command_await();
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    struct outcome skip = REDLOCK("run", "-n", "-E", "0", "--cooldown", "50h", "job", "false");
    ck_assert_exit(skip, 0);
    ck_assert_str_eq(skip.err, "");

    skip = HOURLY("-E", "0", "false");
    ck_assert_exit(skip, 0);
    ck_assert_contains(skip.err, "started by web1, which is more than this --cooldown of 1h");

    nodes_do(0, 2, "PEXPIRE " RECORD " 1");
    WAIT_UNTIL(nodes_with_key(RECORD) == 0);
    skip = HOURLY("-E", "0", "false");
    ck_assert_exit(skip, 0);
    ck_assert_contains(skip.err, "is held by web1");
    ck_assert_contains(skip.err, "has outlasted the cooldown");
    scratch_file("go", "");
    ck_assert_exit(program_finish(hung), 0);
}
END_TEST

/* The job ends only once the other three have left, and so outlasts the cooldown if they wait. */
START_TEST(of_four_hosts_that_would_wait_three_skip_while_the_job_runs)
{
    cli_nodes(3);
    struct program hosts[4];
    const char *lists[COUNT_OF(hosts)];
    for (int host = 0; host < COUNT_OF(hosts); host++) {
        lists[host] = links_start_in_zone(host, networks[_i].round_trip_ms)->nodes;
    }
    for (int host = 0; host < COUNT_OF(hosts); host++) {
        hosts[host] = START_REDLOCK("run", "--nodes", lists[host], "--cooldown", "10s", "job", "-c",
                                    (COUNTED UNTIL_GO));
    }
    WAIT_UNTIL(child_is_running(hosts[0].pid) + child_is_running(hosts[1].pid) +
                   child_is_running(hosts[2].pid) + child_is_running(hosts[3].pid) ==
               1);
    scratch_file("go", "");
    int statuses = 0;
    for (int host = 0; host < COUNT_OF(hosts); host++) {
        statuses += program_finish(hosts[host]).status;
    }
    ck_assert_int_eq(statuses, 225); /* three times busy */
    ck_assert_str_eq(file_text("runs"), "ran\n");
}
END_TEST

/* ---- Readiness ---- */

START_TEST(ready_says_what_it_waits_for)
{
    cli_nodes(3);
    use_zone(1, networks[_i].round_trip_ms);
    ck_assert_exit(REDLOCK("ready"), 0);
    const char *value = cli_acquire("deploy", "10m");
    nodes_each(cluster_kill, 2, 2);
    ck_assert_exit(REDLOCK("ready"), 69);
    node_start_untrusted(2, NULL);
    struct outcome outcome = REDLOCK("ready");
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, "is young");

    nodes_trust(cluster_nodes(cluster), "");
    outcome = REDLOCK("ready");
    ck_assert_exit(outcome, 75);
    ck_assert_contains(outcome.err, "\"deploy\"");
    const struct program waiting = START_REDLOCK("ready", "-w", "1m");
    await_message(waiting, "a detached lock has to be released or expire");
    ck_assert_exit(REDLOCK("release", "deploy", value), 0);
    ck_assert_exit(program_finish(waiting), 0);
}
END_TEST

START_TEST(a_node_that_has_missed_an_extension_is_not_ready)
{
    cli_nodes(3);
    cli_acquire("deploy", "1h");
    WAIT_UNTIL(nodes_with_key("deploy") == 3);
    ck_assert_exit(REDLOCK("ready"), 0);
    nodes_do(1, 1, "PEXPIRE deploy %d", 1800 * 1000);
    ck_assert_exit(REDLOCK("ready"), 75);
}
END_TEST

START_TEST(ready_copies_a_cooldown_from_a_quorum_and_waits_for_one_on_fewer)
{
    cli_nodes(3);
    ck_assert_exit(HOURLY("true"), 0);
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    nodes_replace(0, 0);
    ck_assert_exit(REDLOCK("ready"), 0);
    ck_assert_str_eq(node_says(0, "GET " RECORD), node_says(1, "GET " RECORD));

    nodes_replace(1, 2);
    const struct outcome outcome = REDLOCK("ready");
    ck_assert_exit(outcome, 75);
    ck_assert_contains(outcome.err, "the cooldown of \"job\"");
    ck_assert_int_eq(nodes_with_key(RECORD), 1);
}
END_TEST

START_TEST(ready_copies_a_cooldown_to_a_second_node_that_was_added)
{
    cli_nodes(2);
    nodes_do(0, 0, "SET " RECORD " %s PX %d", format("%040d@host", 1), LONG_MS);
    ck_assert_exit(REDLOCK("ready"), 0);
    ck_assert_int_eq(nodes_with_key(RECORD), 2);
}
END_TEST

/* The next two restarts would leave nothing to say that it was ended. */
START_TEST(ready_deletes_an_ended_cooldown_that_a_node_brought_back)
{
    cli_nodes(3);
    ck_assert_exit(HOURLY("true"), 0);
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    const char *value = node_says(2, "GET " RECORD);
    ck_assert_exit(REDLOCK("release", "--cooldown", "job"), 0);
    WAIT_UNTIL(nodes_with_key(RECORD) == 0);
    nodes_do(2, 2, "SET " RECORD " %s PX %d", value, LONG_MS);
    ck_assert_exit(REDLOCK("ready"), 0);
    ck_assert_int_eq(nodes_with_key(RECORD), 0);
}
END_TEST

static const struct {
    const char *command;
    const char *says;
} refusals[] = {{"CONFIG SET maxmemory 1", "is out of memory"},
                {"ACL SETUSER default -set", "lacks a permission"}};

START_TEST(a_node_that_refuses_to_write_is_not_ready)
{
    cli_nodes(3);
    nodes_do(2, 2, refusals[_i].command);
    const struct outcome outcome = REDLOCK("ready");
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, refusals[_i].says);
}
END_TEST

/* The manual's `ssh` asks this test to restart the node, and waits for that. */
START_TEST(the_manuals_rolling_restart_keeps_a_leader_a_detached_lock_and_a_cooldown)
{
    cli_nodes(3);
    use_zone(0, 10);
    scratch_file("timeouts.conf", "timeout = 10s\nconnect_timeout = 10s\nmax_ttl = 3s\n");
    const struct program leader =
        START_REDLOCK("run", "--set", "timeout=700ms", "--ttl", "3s", "--grace", "100ms", "leader",
                      "-c", (WATCHED READY UNTIL_GO));
    command_await();
    ck_assert_exit(HOURLY("--ttl", "3s", "-c", COUNTED), 0);
    const char *detached = cli_acquire("deploy", "3s");
    const struct outcome block =
        program_run(ARGV(source_path("tests/packaging/code-block.sh"),
                         source_path("docs/operating.md"), "sh", "redlock ready"));
    ck_assert_exit(block, 0);
    const struct program loop = program_start(
        ARGV("sh", "-c",
             format("ssh() { touch \"$1\"; while [ -e \"$1\" ]; do sleep 0.02; done; }\n%s",
                    block.out)),
        NULL);
    for (int node = 0; node < 3; node++) {
        const char *host = format("db%d", node + 1);
        WAIT_UNTIL(file_exists(host));
        ck_assert_int_eq(nodes_with_key("leader"), 3);
        ck_assert_int_eq(nodes_with_key(RECORD), 3);
        ck_assert(node == 0 || nodes_with_value("deploy", detached) == 0);
        node_start_untrusted(node, NULL);
        ck_assert_int_eq(remove(host), 0);
    }
    ck_assert_exit(program_finish(loop), 0);
    ck_assert_exit(HOURLY("--ttl", "3s", "-c", COUNTED), 75);
    ck_assert_str_eq(file_text("runs"), "ran\n");
    scratch_file("go", "");
    ck_assert_exit(program_finish(leader), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("cooldown");
    suite_add_loop(suite, only_a_command_that_has_started_uses_up_its_period, 0,
                   COUNT_OF(networks));
    suite_add(suite, a_failed_job_leaves_its_successors_cooldown_alone);
    suite_add(suite, a_skip_is_quiet_only_if_it_is_routine);
    suite_add_loop(suite, of_four_hosts_that_would_wait_three_skip_while_the_job_runs, 0,
                   COUNT_OF(networks));
    suite_add_loop(suite, ready_says_what_it_waits_for, 0, COUNT_OF(networks));
    suite_add(suite, a_node_that_has_missed_an_extension_is_not_ready);
    suite_add(suite, ready_copies_a_cooldown_from_a_quorum_and_waits_for_one_on_fewer);
    suite_add(suite, the_manuals_rolling_restart_keeps_a_leader_a_detached_lock_and_a_cooldown);
    suite_add(suite, ready_copies_a_cooldown_to_a_second_node_that_was_added);
    suite_add(suite, ready_deletes_an_ended_cooldown_that_a_node_brought_back);
    suite_add_loop(suite, a_node_that_refuses_to_write_is_not_ready, 0, COUNT_OF(refusals));
    return suite;
}
