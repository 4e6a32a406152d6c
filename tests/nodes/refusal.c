/* refusal.c: where the restart guard refuses a lock that nobody holds, every call says so. */

#include "support/testbed.h"

/* Node 0 came back from a snapshot with a key that had been released. The others restarted
 * an hour ago: old enough to vote, but not to outvote a key. */
static redlock_client *client_after_a_snapshot(void)
{
    nodes_start_aged(3, 2 * HOUR_S);
    nodes_do(0, 0, "SET job released PX %d", LONG_MS);
    nodes_each(cluster_start_empty, 1, 2);
    node_set_clock(1, 3 * HOUR_S);
    node_set_clock(2, 3 * HOUR_S);
    return testbed_client("timeout=2s"); /* node 0 has half of that to be heard */
}

static void assert_names_cause_node_and_way_out(const char *message)
{
    ck_assert_contains(message, "are young");
    ck_assert_contains(message, cluster_address(cluster, 0));
    ck_assert_contains(message, "release --force");
}

static const struct {
    const char *name;
    int64_t wait_ms;
    unsigned flags;
} acquires[] = {
    {"one attempt", 0, 0},
    {"a wait that runs out", 50, 0},
    {"with a token", 0, REDLOCK_FENCE},
};

START_TEST(a_refusal_for_a_minoritys_key_names_the_guard_the_node_and_the_way_out)
{
    redlock_client *client = client_after_a_snapshot();
    redlock_lock *lock = NULL;
    ck_assert_status(
        redlock_acquire(client, "job", LONG_MS, acquires[_i].wait_ms, acquires[_i].flags, &lock),
        REDLOCK_BUSY);
    assert_names_cause_node_and_way_out(redlock_last_error());
}
END_TEST

START_TEST(so_does_a_refusal_of_every_slot)
{
    redlock_client *client = client_after_a_snapshot();
    nodes_do(0, 0, "SET job:redlock-slot1 released PX %d", LONG_MS);
    const redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS, .slots = 2};
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire_with(client, "job", &options, &lock), REDLOCK_BUSY);
    assert_names_cause_node_and_way_out(redlock_last_error());
}
END_TEST

START_TEST(an_endless_wait_logs_that_refusal_and_the_way_out_ends_it)
{
    struct call waiter = {.client = client_after_a_snapshot(), .name = "job"};
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(*log_line("are young") != '\0');
    assert_names_cause_node_and_way_out(strstr(log_text(), "error: "));

    ck_assert_ok(redlock_break(waiter.client, "job", "released"));
    ck_assert_ok(call_finish(&waiter));
    ck_assert_ok(redlock_release(waiter.lock));
}
END_TEST

START_TEST(an_inspection_does_not_call_that_lock_free)
{
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client_after_a_snapshot(), "job", &view));
    ck_assert_int_eq(view->verdict->state, REDLOCK_KEY_UNKNOWN);
    assert_names_cause_node_and_way_out(view->verdict->problem);
    redlock_view_free(view);
}
END_TEST

START_TEST(with_a_node_dead_and_one_restarted_the_probe_shows_what_the_refusal_says)
{
    nodes_start_aged(3, 2 * HOUR_S);
    nodes_each(cluster_kill, 0, 0);
    nodes_each(cluster_start_empty, 1, 1);
    redlock_client *client = client_connect(cluster_nodes(cluster), "", 2);

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(format("%s  is young", cluster_address(cluster, 1)));
    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client, NULL, &health));
    ck_assert_int_eq(health->nodes[0]->state, REDLOCK_NODE_UNREACHABLE);
    ck_assert_int_lt(health->nodes[1]->uptime_s, LONG_MS / 1000);
    ck_assert_int_gt(health->nodes[2]->uptime_s, LONG_MS / 1000);
    redlock_health_free(health);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("refusal");
    suite_add_loop(suite, a_refusal_for_a_minoritys_key_names_the_guard_the_node_and_the_way_out, 0,
                   COUNT_OF(acquires));
    suite_add(suite, so_does_a_refusal_of_every_slot);
    suite_add(suite, an_endless_wait_logs_that_refusal_and_the_way_out_ends_it);
    suite_add(suite, an_inspection_does_not_call_that_lock_free);
    suite_add(suite, with_a_node_dead_and_one_restarted_the_probe_shows_what_the_refusal_says);
    return suite;
}
