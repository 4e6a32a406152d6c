/* recipes.c: the manual's recipes, its pages for operators and its notes on adopting are true. */

#include <stdlib.h>

#include "cli.h"

/* Returns the manual's first block in `language` that has `part`, with this test's paths. */
static const char *recipe(const char *page, const char *language, const char *part)
{
    const struct outcome block =
        program_run(ARGV(source_path("tests/packaging/code-block.sh"),
                         source_path(format("docs/%s", page)), language, part));
    ck_assert_exit(block, 0);
    return program_finish(program_start(ARGV("sed", "s,/usr/local/bin/,,g; s,/etc/,,g"), block.out))
        .out;
}

static struct program start_job(const char *name)
{
    const struct program run =
        START_REDLOCK("run", "--reload", "--ttl", "10m", name, "-c", (WATCHED READY UNTIL_GO));
    command_await();
    return run;
}

static void finish_job(struct program run)
{
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 0);
}

/* ---- Cron ---- */

START_TEST(three_hosts_in_zones_and_a_late_one_make_one_backup)
{
    nodes_start(3);
    scratch_file("redlock.conf", "timeout = 10s\nconnect_timeout = 10s\n");
    scratch_file("backup", "#!/bin/sh\necho made >>backups\n");
    scratch_file("crontab", recipe("recipes.md", "crontab", "cooldown"));
    const char *job =
        shell("chmod +x backup; sed '/^PATH=/d; s/^REDLOCK/export &/; s/^0 [* ]*//' crontab").out;

    struct program hosts[3];
    for (int zone = 0; zone < COUNT_OF(hosts); zone++) {
        setenv("REDLOCK_NODES", links_start_in_zone(zone, 30)->nodes, 1);
        hosts[zone] = program_start(ARGV("sh", "-c", job), NULL);
    }
    for (int zone = 0; zone < COUNT_OF(hosts); zone++) {
        const struct outcome outcome = program_finish(hosts[zone]);
        ck_assert_exit(outcome, 0);
        ck_assert_str_eq(outcome.err, "");
    }
    ck_assert_exit(shell(job), 0);
    ck_assert_str_eq(file_text("backups"), "made\n");
}
END_TEST

/* ---- Probes and reports ---- */

START_TEST(the_test_for_the_leader_succeeds_only_on_its_host)
{
    cli_nodes(3);
    const char *probe = recipe("recipes.md", "sh", "--owner");
    ck_assert_exit(shell(probe), 1);
    const struct program leader = start_job("scheduler");
    ck_assert_exit(shell(probe), 0);
    finish_job(leader);

    ck_assert_exit(REDLOCK("acquire", "--ttl", "10m", "--set", "owner=other-pod:1", "scheduler"),
                   0);
    ck_assert_exit(shell(probe), 1);
}
END_TEST

START_TEST(a_standby_pod_is_ready_so_that_an_update_can_go_on)
{
    cli_nodes(3);
    setenv("manifest", source_path("docs/examples/kubernetes/leader.yaml"), 1);
    const char *probe =
        shell("sed -n '/readinessProbe/,$s/ *command: \\[\\(.*\\)]/\\1/p' \"$manifest\" | tr -d ,")
            .out;
    ck_assert_exit(REDLOCK("acquire", "--ttl", "10m", "--set", "owner=other-pod:1", "scheduler"),
                   0);
    ck_assert_exit(shell(probe), 0);
    nodes_each(cluster_kill, 0, 1);
    ck_assert_exit(shell(probe), 69);
}
END_TEST

START_TEST(the_reports_show_the_leader)
{
    cli_nodes(3);
    cli_acquire("scheduler", "10m");
    const struct outcome reports = shell(recipe("monitoring.md", "sh", "redlock list"));
    ck_assert_exit(reports, 0);
    ck_assert_int_eq(count_in(reports.out, "scheduler"), 2);

    const struct program watch = program_start(
        ARGV("sh", "-c", format("exec %s", recipe("monitoring.md", "sh", "redlock watch"))), NULL);
    WAIT_UNTIL(strstr(file_text(watch.out_path), "held") != NULL);
    kill(watch.pid, SIGTERM);
    program_finish(watch);
}
END_TEST

/* ---- Units for systemd ---- */

/* Returns a setting of an example unit, with this test's paths and shorter times. */
static const char *unit_setting(const char *unit, const char *key)
{
    setenv("unit", source_path(format("docs/examples/systemd/%s.service", unit)), 1);
    const struct outcome outcome = shell(format(
        "sed -e :a -e '/\\\\$/{N; s/\\\\\\n//; ba}' \"$unit\" | "
        "sed -n 's/^%s=//p' | sed 's,/usr/local/bin/,,g; s,/etc/redlock.conf,timeouts.conf,; "
        "s/--check-every 5s/--check-every 500ms/' | tr -d '\\n'",
        key));
    ck_assert_str_ne(outcome.out, "");
    return outcome.out;
}

START_TEST(metrics_reach_their_file_which_goes_when_doctor_cannot_run)
{
    nodes_start(3);
    scratch_file("timeouts.conf", format("timeout = 10s\nconnect_timeout = 10s\nnodes = %s\n",
                                         cluster_nodes(cluster)));
    const char *line = unit_setting("redlock-metrics", "ExecStart");
    ck_assert_exit(shell(line), 0);
    ck_assert_contains(file_text("redlock.prom"), "\nredlock_fit 1\n");
    ck_assert_exit(shell("rm timeouts.conf"), 0);
    ck_assert_exit(shell(line), 1);
    ck_assert(!file_exists("redlock.prom"));
}
END_TEST

/* Each host has a scheduler that hangs once there is a file HOST.hung. */
static struct program start_unit(const char *host)
{
    setenv("host", host, 1);
    return program_start(
        ARGV("sh", "-c", format("exec %s", unit_setting("scheduler", "ExecStart"))), NULL);
}

START_TEST(a_standby_takes_over_from_a_hung_leader_and_a_stop_is_a_success)
{
    cli_nodes(3);
    scratch_file("scheduler", "#!/bin/sh\n"
                              "[ \"$1\" = --ping ] && exec test ! -e $host.hung\n"
                              "echo $host >>leaders; exec sleep 60\n");
    ck_assert_exit(shell("chmod +x scheduler"), 0);
    setenv("PATH", format("%s:%s", scratch_path("."), getenv("PATH")), 1);

    const struct program leader = start_unit("a");
    WAIT_UNTIL(strcmp(file_text("leaders"), "a\n") == 0);
    const int64_t sets = nodes_calls("set");
    const struct program standby = start_unit("b");
    WAIT_UNTIL(nodes_calls("set") > sets);
    ASSERT_STAYS(strcmp(file_text("leaders"), "a\n") == 0, 600);

    scratch_file("a.hung", "");
    ck_assert_exit(program_finish(leader), 76);
    WAIT_UNTIL(strcmp(file_text("leaders"), "a\nb\n") == 0);

    const int64_t later_sets = nodes_calls("set");
    const struct program restarted = start_unit("a");
    WAIT_UNTIL(nodes_calls("set") > later_sets);
    const int success = (int)strtol(unit_setting("scheduler", "SuccessExitStatus"), NULL, 10);
    kill(restarted.pid, SIGTERM);
    ck_assert_exit(program_finish(restarted), success);
    kill(standby.pid, SIGTERM);
    ck_assert_exit(program_finish(standby), success);
    ck_assert_int_eq(nodes_with_key("scheduler"), 0);
}
END_TEST

/* ---- Changing the node list ---- */

/* Tries the lock with the nodes whose numbers are in `digits`. A new node is young for the ttl,
 * and -n would wait for it if under a minute of that were left. */
static struct outcome run_with_nodes(const char *digits)
{
    const char *list = "";
    for (const char *digit = digits; *digit != '\0'; digit++) {
        list = format("%s%s%s", list, digit == digits ? "" : ",",
                      cluster_address(cluster, *digit - '0'));
    }
    return REDLOCK("run", "-n", "--ttl", "10m", "--nodes", list, "job", "true");
}

START_TEST(a_dead_node_is_removed_first_and_a_live_one_last)
{
    /* Node 3 is new, and is to replace node 0. */
    nodes_start_aged(4, HOUR_S);
    cli_use_nodes();
    cluster_start_empty(cluster, 3);
    ck_assert_exit(run_with_nodes("0123"), 0);

    cluster_kill(cluster, 0);
    ck_assert_exit(run_with_nodes("0123"), 69);
    ck_assert_exit(run_with_nodes("12"), 0);
    ck_assert_exit(run_with_nodes("123"), 0);
}
END_TEST

/* Runs a block of the manual, in which db1:6379 stands for node 0, and db4:6379 for node 3. */
static void change_the_list(const char *part)
{
    scratch_file("change", recipe("operating.md", "sh", part));
    ck_assert_exit(shell(format("sed 's/db1:6379/%s/; s/db4:6379/%s/' change | sh -e",
                                cluster_address(cluster, 0), cluster_address(cluster, 3))),
                   0);
}

START_TEST(a_node_is_replaced_under_a_job)
{
    nodes_start(4);
    setenv("REDLOCK_CONFIG",
           scratch_file("redlock.conf",
                        format("timeout = 10s\nconnect_timeout = 10s\n%s\n%s\n%s\n",
                               cluster_address(cluster, 0), cluster_address(cluster, 1),
                               cluster_address(cluster, 2))),
           1);
    const struct program job = start_job("job");
    change_the_list("db4:6379");
    WAIT_UNTIL(nodes_with_key("job") == 4);
    change_the_list("db1:6379");
    WAIT_UNTIL(node_info(0, "connected_clients") == 1);

    /* Two nodes are a quorum of the last list alone. */
    nodes_each(cluster_kill, 0, 1);
    finish_job(job);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

/* ---- Rotating a password ---- */

static void tell_every_node(const char *part)
{
    const char *line = recipe("operating.md", "redis", part);
    nodes_do(0, 2, format("%.*s", (int)strcspn(line, "\n"), line));
}

START_TEST(a_password_is_rotated_under_a_job)
{
    cli_nodes(3);
    nodes_trust(cluster_nodes(cluster), "prefix=locks:");
    tell_every_node(" on ");
    scratch_file("redlock.password", "PASSWORD\n");
    scratch_file("new-password", "NEW-PASSWORD\n");
    scratch_file("timeouts.conf", "timeout = 10s\nconnect_timeout = 10s\nusername = locks\n"
                                  "prefix = locks:\npassword_file = redlock.password\n");
    const struct program job = start_job("job");

    tell_every_node(">NEW-PASSWORD");
    ck_assert_exit(shell(recipe("operating.md", "sh", "new-password")), 0);
    tell_every_node("<PASSWORD");
    nodes_do(0, 2, "CLIENT KILL USER locks");
    for (int node = 0; node < 3; node++) { /* a script shows that the handshake is over */
        WAIT_UNTIL(strstr(node_says(node, "CLIENT LIST"), "cmd=eval user=locks") != NULL);
    }
    finish_job(job);
    WAIT_UNTIL(nodes_with_key("locks:job") < 2);
}
END_TEST

/* ---- Restarts ---- */

START_TEST(restarting_faster_than_the_ttl_gives_an_unrenewed_lock_no_second_holder)
{
    cli_nodes(3);
    cli_acquire("job", "1h");
    cluster_start_empty(cluster, 0);
    cluster_start_empty(cluster, 1);
    ck_assert_exit(REDLOCK("acquire", "-w0", "job"), 69);
    cluster_start_empty(cluster, 2);
    ck_assert_exit(REDLOCK("acquire", "-n", "--ttl", "1h", "--set", "restart_guard=strict", "--set",
                           "max_ttl=1h", "job"),
                   69);
    ck_assert_exit(REDLOCK("acquire", "-n", "--ttl", "1h", "job"), 69);
}
END_TEST

/* ---- Adopting ---- */

START_TEST(an_adopted_handle_has_no_token_and_is_valid_beside_the_first)
{
    cli_nodes(3);
    redlock_client *client = client_connect(cluster_nodes(cluster), "", 3);
    redlock_lock *first = must_acquire(client, "job", LONG_MS, REDLOCK_FENCE);
    redlock_lock *second = NULL;
    ck_assert_ok(redlock_adopt(client, "job", redlock_value(first), NULL, &second));
    ck_assert_uint_gt(redlock_fence(first), 0);
    ck_assert_uint_eq(redlock_fence(second), 0);

    ck_assert_ok(redlock_release(second));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_int_gt(redlock_validity_ms(first), 0);
    ck_assert_status(redlock_release(first), REDLOCK_LOST);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("recipes");
    suite_add(suite, three_hosts_in_zones_and_a_late_one_make_one_backup);
    suite_add(suite, the_test_for_the_leader_succeeds_only_on_its_host);
    suite_add(suite, a_standby_pod_is_ready_so_that_an_update_can_go_on);
    suite_add(suite, metrics_reach_their_file_which_goes_when_doctor_cannot_run);
    suite_add(suite, the_reports_show_the_leader);
    suite_add(suite, a_standby_takes_over_from_a_hung_leader_and_a_stop_is_a_success);
    suite_add(suite, a_dead_node_is_removed_first_and_a_live_one_last);
    suite_add(suite, a_node_is_replaced_under_a_job);
    suite_add(suite, a_password_is_rotated_under_a_job);
    suite_add(suite, restarting_faster_than_the_ttl_gives_an_unrenewed_lock_no_second_holder);
    suite_add(suite, an_adopted_handle_has_no_token_and_is_valid_beside_the_first);
    return suite;
}
