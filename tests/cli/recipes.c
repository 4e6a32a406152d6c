/* recipes.c: docs/operating.md and the notes on adopting are true. */

#include <stdlib.h>

#include "cli.h"

/* ---- Leader and standby under systemd ---- */

/* Returns a setting of the manual's unit, with this test's paths and shorter times. */
static const char *unit_setting(const char *key)
{
    setenv("manual", source_path("docs/operating.md"), 1);
    const struct outcome outcome = shell(format(
        "sed -n '/^```ini/,/^```$/p' \"$manual\" | sed -e :a -e '/\\\\$/{N; s/\\\\\\n//; ba}' | "
        "sed -n 's/^%s=//p' | sed 's,/usr/local/bin/,,g; s,/etc/redlock.conf,timeouts.conf,; "
        "s/--check-every 5s/--check-every 500ms/' | tr -d '\\n'",
        key));
    ck_assert_str_ne(outcome.out, "");
    return outcome.out;
}

/* Each host has a scheduler that hangs once there is a file HOST.hung. */
static struct program start_unit(const char *host)
{
    setenv("host", host, 1);
    return program_start(ARGV("sh", "-c", format("exec %s", unit_setting("ExecStart"))), NULL);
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
    const struct program standby = start_unit("b");
    const int64_t sets = nodes_calls("set");
    WAIT_UNTIL(nodes_calls("set") > sets);
    ASSERT_STAYS(strcmp(file_text("leaders"), "a\n") == 0, 600);

    scratch_file("a.hung", "");
    ck_assert_exit(program_finish(leader), 76);
    WAIT_UNTIL(strcmp(file_text("leaders"), "a\nb\n") == 0);

    const int64_t later_sets = nodes_calls("set");
    const struct program restarted = start_unit("a");
    WAIT_UNTIL(nodes_calls("set") > later_sets);
    const int success = (int)strtol(unit_setting("SuccessExitStatus"), NULL, 10);
    kill(restarted.pid, SIGTERM);
    ck_assert_exit(program_finish(restarted), success);
    kill(standby.pid, SIGTERM);
    ck_assert_exit(program_finish(standby), success);
    ck_assert_int_eq(nodes_with_key("scheduler"), 0);
}
END_TEST

/* ---- Changing the node list ---- */

/* Tries the lock with the nodes whose numbers are in `digits`. */
static struct outcome run_with_nodes(const char *digits)
{
    const char *list = "";
    for (const char *digit = digits; *digit != '\0'; digit++) {
        list = format("%s%s%s", list, digit == digits ? "" : ",",
                      cluster_address(cluster, *digit - '0'));
    }
    return REDLOCK("run", "-n", "--ttl", "1m", "--nodes", list, "job", "true");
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

/* ---- Restarts ---- */

START_TEST(restarting_faster_than_the_ttl_gives_an_unrenewed_lock_a_second_holder)
{
    cli_nodes(3);
    cli_acquire("job", "1h");
    cluster_start_empty(cluster, 0);
    cluster_start_empty(cluster, 1);
    ck_assert_int_ne(REDLOCK("acquire", "-n", "--set", "timeout=500ms", "job").status, 0);
    cluster_start_empty(cluster, 2);
    ck_assert_exit(REDLOCK("acquire", "-n", "--ttl", "1h", "--set", "restart_guard=strict", "--set",
                           "max_ttl=1h", "job"),
                   69);
    ck_assert_exit(REDLOCK("acquire", "-n", "--ttl", "1h", "job"), 0);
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
    suite_add(suite, a_standby_takes_over_from_a_hung_leader_and_a_stop_is_a_success);
    suite_add(suite, a_dead_node_is_removed_first_and_a_live_one_last);
    suite_add(suite, restarting_faster_than_the_ttl_gives_an_unrenewed_lock_a_second_holder);
    suite_add(suite, an_adopted_handle_has_no_token_and_is_valid_beside_the_first);
    return suite;
}
