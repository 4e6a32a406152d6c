/* guard.c: a node that has lost data does not vote a second holder in. */

#include "support/losses.h"

/* A client checks a node's record against INFO if it has not for a second. */
enum { FULL_CHECK_MS = 1100, HOUR_MS = HOUR_S * 1000 };

static redlock_client *new_rival(void)
{
    return client_open(cluster_nodes(cluster), "");
}

/* ---- Losses ---- */

START_TEST(a_new_client_is_refused_after_every_node_lost_data)
{
    loss_prepare(&data_losses[_i], 3);
    leave_lock(LONG_MS);
    loss_strike(&data_losses[_i], 0, 2);
    assert_too_young(new_rival(), data_losses[_i].reported_as);
}
END_TEST

START_TEST(a_connected_client_is_refused_after_the_only_node_lost_data)
{
    const struct data_loss *loss = &data_losses[_i];
    loss_prepare(loss, 1);
    leave_lock(LONG_MS);
    redlock_client *rival = new_rival();
    ck_assert_status(try_acquire(rival, "job", LONG_MS), REDLOCK_BUSY);
    loss_strike(loss, 0, 0);
    sleep_ms(loss->needs_full_check ? FULL_CHECK_MS : 0);
    assert_too_young(rival, loss->reported_as);
    const char *words = format("may have lost data (%s)", loss->reported_as);
    WAIT_UNTIL(strstr(log_line(words), "warning: ") != NULL);
}
END_TEST

START_TEST(two_nodes_restart_and_the_third_is_dead)
{
    nodes_start_aged(3, HOUR_S);
    leave_lock(LONG_MS);
    nodes_each(cluster_kill, 2, 2);
    nodes_each(cluster_start_empty, 0, 1);
    assert_too_young(new_rival(), "start");
}
END_TEST

static const struct {
    const char *settings;
    redlock_status rival_gets;
} modes[] = {
    {"restart_guard=auto", REDLOCK_NO_QUORUM},
    {"restart_guard=strict max_ttl=10m", REDLOCK_NO_QUORUM},
    {"restart_guard=off", REDLOCK_OK},
};

START_TEST(a_restart_admits_a_second_holder_only_with_the_guard_off)
{
    nodes_start_aged(3, HOUR_S);
    leave_lock(LONG_MS);
    nodes_do(2, 2, "DEL job");
    nodes_each(cluster_kill, 0, 0);
    nodes_each(cluster_start_empty, 1, 1);
    redlock_client *rival = client_connect(cluster_nodes(cluster), modes[_i].settings, 2);
    ck_assert_status(try_acquire(rival, "job", LONG_MS), modes[_i].rival_gets);
}
END_TEST

START_TEST(a_node_that_hides_info_does_not_vote)
{
    nodes_start_aged(1, HOUR_S);
    leave_lock(LONG_MS);
    node_start_untrusted(0,
                         ARGV("--user", "default", "on", "nopass", "~*", "&*", "+@all", "-info"));
    ck_assert_status(try_acquire(new_rival(), "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("+info");
    ck_assert_error_says("restart_guard = off");
    ck_assert_ok(try_acquire(testbed_client("restart_guard=off"), "another job", LONG_MS));
}
END_TEST

START_TEST(an_old_server_that_takes_over_an_address_is_young)
{
    nodes_start_aged(2, HOUR_S);
    redlock_client *client = client_connect(node_alias("primary", 0), "", 1);
    redlock_detach(must_acquire(client, "job", LONG_MS, 0));
    node_alias("primary", 1);
    nodes_each(cluster_kill, 0, 0);
    assert_too_young(client, "other server");
}
END_TEST

static void follow(int replica, int primary, int port)
{
    nodes_do(primary, primary, "CONFIG SET repl-diskless-sync-delay 0");
    nodes_do(replica, replica, "REPLICAOF 127.0.0.1 %d", port);
    WAIT_UNTIL(strstr(node_says(replica, "INFO replication"), "master_link_status:up") != NULL);
}

/* Leaves "job" on node 0, and promotes its replica, node 1, which has the record but not the lock.
 * Returns a client that is connected to node 0. */
static redlock_client *fail_over_to_a_replica_that_is_behind(void)
{
    nodes_start_aged(2, HOUR_S);
    redlock_client *client = client_connect(cluster_address(cluster, 0), "", 1);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    const struct links *links = links_start();
    follow(1, 0, relay_port(links->to[0]));
    relay_cut(links->to[0]);
    redlock_detach(must_acquire(client, "job", LONG_MS, 0));
    nodes_do(1, 1, "REPLICAOF NO ONE");
    ck_assert_int_eq(nodes_with_key(RECORD_KEY), 2);
    ck_assert_int_eq(nodes_with_key("job"), 1);
    return client;
}

START_TEST(a_promoted_replica_is_young)
{
    fail_over_to_a_replica_that_is_behind();
    assert_too_young(client_open(cluster_address(cluster, 1), ""), "failover");
}
END_TEST

START_TEST(a_primary_that_comes_back_from_a_failover_is_young)
{
    redlock_client *client = fail_over_to_a_replica_that_is_behind();
    const char *record = node_says(0, "GET " RECORD_KEY);
    follow(0, 1, cluster_port(cluster, 1));
    nodes_do(0, 0, "REPLICAOF NO ONE");
    ck_assert_int_eq(nodes_with_key("job"), 0);
    ck_assert(node_holds(0, RECORD_KEY, record));

    /* Once the backlog is freed, only the count of REPLICAOF is left to show it. */
    nodes_do(0, 0, "CONFIG SET repl-backlog-ttl 1");
    WAIT_UNTIL(strstr(node_says(0, "INFO replication"), "master_replid2:00000000") != NULL);
    sleep_ms(FULL_CHECK_MS);
    assert_too_young(client, "failover");
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_CONNECTS), 1);
}
END_TEST

/* ---- Clocks ---- */

START_TEST(a_standby_sees_the_clocks_step_forward_and_tells_nobody)
{
    nodes_start_aged(3, HOUR_S);
    leave_lock(LONG_MS);
    const char *record = node_says(0, "GET " RECORD_KEY);
    struct call standby = {.client = testbed_client("retry_delay=20ms"), .name = "job"};
    call_wait_for_lock(&standby);
    WAIT_UNTIL(nodes_channels() > 0);
    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 2 * HOUR_S);
    }
    WAIT_UNTIL(count_in(log_text(), "may have lost data (clock step)") >= 3);

    assert_too_young(standby.client, "clock step");
    ASSERT_STAYS(!standby.done, 300);
    ck_assert(node_holds(0, RECORD_KEY, record));
    client_close(standby.client);
    ck_assert_status(call_finish(&standby), REDLOCK_CANCELLED);
}
END_TEST

START_TEST(a_record_that_starts_in_the_future_is_replaced)
{
    nodes_start_aged(1, HOUR_S);
    ck_assert_ok(try_acquire(new_rival(), "job", LONG_MS));
    node_set_clock(0, -HOUR_S);
    assert_too_young(new_rival(), "clock step");
}
END_TEST

START_TEST(a_small_step_back_costs_no_vote)
{
    nodes_start_aged(1, HOUR_S);
    redlock_client *client = new_rival();
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    node_set_clock(0, HOUR_S - 60);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    ck_assert_ok(try_acquire(new_rival(), "job", LONG_MS));
}
END_TEST

/* ---- Leases of different lengths ---- */

/* Leaves a lease of a week on node 2 alone; the others restarted age_s ago. */
static void lose_a_long_lease_on_two_of_three(int age_s)
{
    nodes_start_aged(3, 200 * HOUR_S);
    leave_lock((int64_t)7 * 24 * HOUR_MS);
    nodes_each(cluster_start_empty, 0, 1);
    node_set_clock(0, 200 * HOUR_S + age_s);
    node_set_clock(1, 200 * HOUR_S + age_s);
}

static const struct {
    const char *name;
    int64_t round_trip_ms;
} survivors[] = {{"near", 0}, {"the last to answer", 100}};

START_TEST(one_key_of_a_long_lease_keeps_a_short_rival_out)
{
    lose_a_long_lease_on_two_of_three(13);
    const struct links *links = links_start();
    redlock_client *rival = testbed_client_via(links, "timeout=2s");
    links_delay(links, survivors[_i].round_trip_ms, 2, 2);
    ck_assert_status(try_acquire(rival, "job", 10000), REDLOCK_BUSY);
    ck_assert_error_says(format("%s  has a key", relay_address(links->to[2])));
    ck_assert_ok(try_acquire(rival, "another job", 10000));
}
END_TEST

START_TEST(nodes_that_are_a_day_old_outvote_a_key)
{
    lose_a_long_lease_on_two_of_three(25 * HOUR_S);
    ck_assert_ok(try_acquire(new_rival(), "job", 10000));
}
END_TEST

START_TEST(with_max_ttl_any_old_quorum_outvotes_a_key)
{
    lose_a_long_lease_on_two_of_three(13);
    ck_assert_ok(try_acquire(testbed_client("max_ttl=10s"), "job", 10000));
}
END_TEST

START_TEST(nodes_under_a_day_old_work_with_one_frozen)
{
    nodes_start_aged(3, HOUR_S);
    redlock_client *client = testbed_client("timeout=2s");
    nodes_each(cluster_freeze, 0, 0);
    redlock_detach(must_acquire(client, "job", LONG_MS, 0));
}
END_TEST

START_TEST(an_attempt_that_a_minority_holds_back_keeps_its_grants_and_asks_again)
{
    nodes_start_aged(3, HOUR_S);
    struct call call = {.client = testbed_client(""), .name = "job", .options.ttl_ms = LONG_MS};
    WAIT_UNTIL(nodes_with_key(RECORD_KEY) == 3);
    nodes_do(0, 0, "SET job a-rival-about-to-undo");
    nodes_do(0, 2, "CONFIG RESETSTAT");
    call_acquire(&call);
    WAIT_UNTIL(node_calls(0, "set") > 1 && nodes_with_key("job") == 3);
    ck_assert(!call.done);

    nodes_do(0, 0, "DEL job");
    ck_assert_ok(call_finish(&call));
    ck_assert_int_eq(node_calls(1, "set"), 1);
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(racing_single_attempts_on_nodes_under_a_day_old_have_one_winner)
{
    nodes_start_aged(5, HOUR_S);
    /* Each is nearer to other nodes, so that they split the vote. */
    redlock_client *clients[2];
    for (int i = 0; i < 2; i++) {
        const struct links *links = links_start();
        clients[i] = testbed_client_via(links, "");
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

START_TEST(a_node_that_hides_info_is_still_heard_when_it_has_a_key)
{
    lose_a_long_lease_on_two_of_three(13);
    nodes_do(2, 2, "ACL SETUSER default -info");
    ck_assert_status(try_acquire(testbed_client("timeout=2s"), "job", 10000), REDLOCK_BUSY);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("guard");
    suite_add_loop(suite, a_new_client_is_refused_after_every_node_lost_data, 0, DATA_LOSSES);
    suite_add_loop(suite, a_connected_client_is_refused_after_the_only_node_lost_data, 0,
                   DATA_LOSSES);
    suite_add(suite, two_nodes_restart_and_the_third_is_dead);
    suite_add_loop(suite, a_restart_admits_a_second_holder_only_with_the_guard_off, 0,
                   COUNT_OF(modes));
    suite_add(suite, a_node_that_hides_info_does_not_vote);
    suite_add(suite, an_old_server_that_takes_over_an_address_is_young);
    suite_add(suite, a_promoted_replica_is_young);
    suite_add(suite, a_primary_that_comes_back_from_a_failover_is_young);
    suite_add(suite, a_standby_sees_the_clocks_step_forward_and_tells_nobody);
    suite_add(suite, a_record_that_starts_in_the_future_is_replaced);
    suite_add(suite, a_small_step_back_costs_no_vote);
    suite_add_loop(suite, one_key_of_a_long_lease_keeps_a_short_rival_out, 0, COUNT_OF(survivors));
    suite_add(suite, nodes_that_are_a_day_old_outvote_a_key);
    suite_add(suite, with_max_ttl_any_old_quorum_outvotes_a_key);
    suite_add(suite, nodes_under_a_day_old_work_with_one_frozen);
    suite_add(suite, an_attempt_that_a_minority_holds_back_keeps_its_grants_and_asks_again);
    suite_add(suite, racing_single_attempts_on_nodes_under_a_day_old_have_one_winner);
    suite_add(suite, a_node_that_hides_info_is_still_heard_when_it_has_a_key);
    return suite;
}
