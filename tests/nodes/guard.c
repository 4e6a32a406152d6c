/* guard.c: a node that restarts empty does not vote a second holder in. */

#include "support/testbed.h"

enum { AUTO, STRICT, OFF, MODES };

static const char *const modes[MODES] = {
    [AUTO] = "restart_guard=auto",
    [STRICT] = "restart_guard=strict max_ttl=10m",
    [OFF] = "restart_guard=off",
};

/* Returns a lock that is held on nodes 0 to 2 alone. */
static redlock_lock *hold_on_three_of_five(const char *settings)
{
    const struct links *links = links_start();
    links_each(links, relay_cut, 3, 4);
    return must_acquire(client_connect(links->nodes, settings, 3), "job", LONG_MS, 0);
}

START_TEST(a_restart_admits_a_second_holder_only_with_the_guard_off)
{
    nodes_start_aged(5, HOUR_S);
    nodes_each(cluster_kill, 3, 4);
    redlock_lock *lock = hold_on_three_of_five(modes[_i]);
    nodes_each(cluster_start_empty, 2, 4);

    redlock_client *rival = testbed_client(format("%s timeout=1s", modes[_i]));
    ck_assert_status(try_acquire(rival, "job", LONG_MS), _i == OFF ? REDLOCK_OK : REDLOCK_BUSY);
    ck_assert_int_gt(redlock_validity_ms(lock), 0);
    WAIT_UNTIL(nodes_with_key("job") == 2);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_rival_that_cannot_reach_the_survivors_is_refused_too)
{
    nodes_start_aged(5, HOUR_S);
    redlock_lock *lock = hold_on_three_of_five(modes[_i]);
    const struct links *links = links_start();
    links_each(links, relay_cut, 0, 1);
    /* It knew the node while that was old. */
    redlock_client *rival = client_connect(links->nodes, modes[_i], 3);
    nodes_each(cluster_start_empty, 2, 2);
    WAIT_UNTIL(redlock_count(rival, REDLOCK_COUNT_CONNECTS) == 4);

    ck_assert_status(try_acquire(rival, "job", LONG_MS),
                     _i == OFF ? REDLOCK_OK : REDLOCK_NO_QUORUM);
    if (_i != OFF) {
        ck_assert_error_says(relay_address(links->to[2]));
        ck_assert_error_says("restart_guard");
    }
    ck_assert_int_gt(redlock_validity_ms(lock), 0);
    redlock_detach(lock);
}
END_TEST

START_TEST(an_old_server_that_takes_over_an_address_is_young)
{
    nodes_start_aged(2, HOUR_S);
    redlock_client *client = client_connect(node_alias("primary", 0), modes[STRICT], 1);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    node_alias("primary", 1);
    nodes_each(cluster_kill, 0, 0);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 2);

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("restart_guard");
    redlock_detach(lock);
}
END_TEST

/* The price of `auto`, which the manual states. */
START_TEST(only_strict_holds_when_a_majority_is_young_and_the_rest_unreachable)
{
    nodes_start_aged(5, HOUR_S);
    redlock_lock *lock = hold_on_three_of_five(modes[_i]);
    nodes_each(cluster_kill, 0, 4);
    nodes_each(cluster_start_empty, 2, 4);

    redlock_client *rival = client_connect(cluster_nodes(cluster), modes[_i], 3);
    ck_assert_status(try_acquire(rival, "job", LONG_MS),
                     _i == STRICT ? REDLOCK_NO_QUORUM : REDLOCK_OK);
    redlock_detach(lock);
}
END_TEST

START_TEST(young_nodes_wait_for_a_slow_one_that_knows_the_holder)
{
    nodes_start(3);
    nodes_do(0, 0, "SET job theirs");
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "restart_guard=auto timeout=1500ms");
    relay_delay(links->to[0], RELAY_REPLIES, 200000);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_BUSY);
}
END_TEST

START_TEST(fresh_nodes_work_at_once_with_two_dead_and_with_one_of_those_back)
{
    nodes_start_aged(5, 0);
    nodes_each(cluster_kill, 3, 4);
    ck_assert_ok(try_acquire(client_open(cluster_nodes(cluster), ""), "job", LONG_MS));

    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 60);
    }
    nodes_each(cluster_start_empty, 3, 3);
    ck_assert_ok(try_acquire(client_open(cluster_nodes(cluster), ""), "another job", LONG_MS));
}
END_TEST

START_TEST(fresh_nodes_work_with_one_frozen)
{
    nodes_start(3);
    redlock_client *client = testbed_client("restart_guard=auto timeout=1s");
    nodes_each(cluster_freeze, 0, 0);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(young_nodes_that_started_far_apart_must_all_grant)
{
    nodes_start_aged(3, 0);
    node_set_clock(0, 60);
    node_set_clock(1, 30);
    redlock_client *client = testbed_client("restart_guard=auto");
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    nodes_each(cluster_kill, 2, 2);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_node_is_young_for_max_ttl_or_else_for_the_ttl)
{
    nodes_start_aged(3, 100);
    node_set_clock(0, HOUR_S);
    nodes_each(cluster_kill, 2, 2);
    redlock_client *unset = client_connect(cluster_nodes(cluster), "", 2);
    ck_assert_ok(try_acquire(unset, "job", 60000));
    ck_assert_status(try_acquire(unset, "job", 200000), REDLOCK_NO_QUORUM);

    redlock_client *set = client_connect(cluster_nodes(cluster), "max_ttl=200s", 2);
    ck_assert_status(try_acquire(set, "another job", 60000), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 1));
}
END_TEST

START_TEST(an_attempt_that_a_minority_holds_back_keeps_its_grants_and_asks_again)
{
    nodes_start(3);
    nodes_do(0, 0, "SET job a-rival-about-to-undo");
    struct call call = {
        .client = testbed_client("restart_guard=auto"), .name = "job", .options.ttl_ms = LONG_MS};
    call_acquire(&call);
    WAIT_UNTIL(node_calls(0, "set") > 2 && nodes_with_key("job") == 3);
    ck_assert(!call.done);

    nodes_do(0, 0, "DEL job");
    ck_assert_ok(call_finish(&call));
    ck_assert_int_eq(node_calls(1, "set"), 1);
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(racing_single_attempts_on_fresh_nodes_have_one_winner)
{
    nodes_start(5);
    /* Each is nearer to other nodes, so that they split the vote. */
    redlock_client *clients[2];
    for (int i = 0; i < 2; i++) {
        const struct links *links = links_start();
        clients[i] = testbed_client_via(links, "restart_guard=auto");
        relay_delay(links->to[i], RELAY_REQUESTS, 5000);
    }
    for (int race = 0; race < 20; race++) {
        struct call calls[2];
        for (int i = 0; i < 2; i++) {
            calls[i] = (struct call){
                .client = clients[i], .name = format("job%d", race), .options.ttl_ms = LONG_MS};
            call_acquire(&calls[i]);
        }
        const int winners =
            (call_finish(&calls[0]) == REDLOCK_OK) + (call_finish(&calls[1]) == REDLOCK_OK);
        ck_assert_int_eq(winners, 1);
        redlock_detach(calls[0].lock);
        redlock_detach(calls[1].lock);
    }
}
END_TEST

static void assert_strict_waits_a_second_from(int64_t since_ms)
{
    redlock_client *client = testbed_client("restart_guard=strict max_ttl=1s retry_delay=20ms");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", SHORT_MS, PATIENCE_MS, 0, &lock));
    ck_assert_int_ge(now_ms() - since_ms, 1000);
    redlock_detach(lock);
}

START_TEST(strict_does_not_believe_the_last_second_of_uptime)
{
    const int64_t started_ms = now_ms();
    nodes_start(1);
    WAIT_UNTIL(node_info(0, "uptime_in_seconds") >= 1);
    assert_strict_waits_a_second_from(started_ms);
}
END_TEST

START_TEST(strict_takes_a_negative_uptime_for_a_fresh_start)
{
    nodes_start_aged(1, 0);
    node_set_clock(0, -HOUR_S);
    WAIT_UNTIL(node_info(0, "uptime_in_seconds") < 0);
    assert_strict_waits_a_second_from(now_ms());
}
END_TEST

START_TEST(without_info_strict_counts_age_from_the_connect)
{
    nodes_start_aged(1, HOUR_S);
    nodes_do(0, 0, "ACL SETUSER default -info");
    assert_strict_waits_a_second_from(now_ms());
}
END_TEST

START_TEST(without_info_auto_trusts_the_node_and_warns_once)
{
    nodes_start(3);
    nodes_do(0, 1, "ACL SETUSER default -info");
    nodes_do(2, 2, "SET job stray");
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "restart_guard=auto");
    relay_reset(links->to[0]);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 4);

    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    ck_assert_contains(log_line("INFO"), "warning: ");
    int warnings = 0;
    char *rest = format("%s", log_text());
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        warnings +=
            strstr(line, "INFO") != NULL && strstr(line, relay_address(links->to[0])) != NULL;
    }
    ck_assert_int_eq(warnings, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("guard");
    suite_add_loop(suite, a_restart_admits_a_second_holder_only_with_the_guard_off, 0, MODES);
    suite_add_loop(suite, a_rival_that_cannot_reach_the_survivors_is_refused_too, 0, MODES);
    suite_add(suite, an_old_server_that_takes_over_an_address_is_young);
    suite_add_loop(suite, only_strict_holds_when_a_majority_is_young_and_the_rest_unreachable, AUTO,
                   OFF);
    suite_add(suite, young_nodes_wait_for_a_slow_one_that_knows_the_holder);
    suite_add(suite, fresh_nodes_work_at_once_with_two_dead_and_with_one_of_those_back);
    suite_add(suite, fresh_nodes_work_with_one_frozen);
    suite_add(suite, young_nodes_that_started_far_apart_must_all_grant);
    suite_add(suite, a_node_is_young_for_max_ttl_or_else_for_the_ttl);
    suite_add(suite, an_attempt_that_a_minority_holds_back_keeps_its_grants_and_asks_again);
    suite_add(suite, racing_single_attempts_on_fresh_nodes_have_one_winner);
    suite_add(suite, strict_does_not_believe_the_last_second_of_uptime);
    suite_add(suite, strict_takes_a_negative_uptime_for_a_fresh_start);
    suite_add(suite, without_info_strict_counts_age_from_the_connect);
    suite_add(suite, without_info_auto_trusts_the_node_and_warns_once);
    return suite;
}
