/* trust.c: declaring that no lock is held on the nodes, so that they vote at once. */

#include "support/losses.h"

static void assert_last_loss(int node, const char *expected)
{
    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client_open(cluster_address(cluster, node), ""), NULL, &health));
    ck_assert_str_eq(health->nodes[0]->last_loss, expected);
    redlock_health_free(health);
}

START_TEST(trusted_nodes_vote_at_once_for_any_ttl_and_outvote_a_key)
{
    nodes_start_untrusted(3);
    redlock_client *client = client_open(cluster_nodes(cluster), "");
    ck_assert_ok(redlock_trust(client, 0));
    ck_assert_ok(try_acquire(client, "job", INT64_C(1000) * 1000 * HOUR_S));
    nodes_do(0, 0, "SET other stray");
    ck_assert_ok(try_acquire(testbed_client(""), "other", LONG_MS));
}
END_TEST

START_TEST(trust_also_ends_the_youth_after_a_step_of_the_clock)
{
    nodes_start_aged(1, 0);
    redlock_client *client = testbed_client("");
    ck_assert_ok(redlock_trust(client, 0));
    node_set_clock(0, HOUR_S);
    WAIT_UNTIL(try_acquire(client, "job", LONG_MS) == REDLOCK_NO_QUORUM);
    ck_assert_ok(redlock_trust(client, 0));
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(trust_ends_with_the_next_loss)
{
    const struct data_loss *loss = &data_losses[_i];
    nodes_start(1);
    if (loss->prepare != NULL) {
        loss->prepare(0);
    }
    leave_lock(LONG_MS);
    loss_strike(loss, 0, 0);
    assert_too_young(testbed_client(""), loss->reported_as);
}
END_TEST

START_TEST(trust_is_for_one_prefix_and_one_database)
{
    nodes_start_untrusted(1);
    const char *second = format("redis://%s/2", cluster_address(cluster, 0));
    nodes_trust(second, "prefix=app:");
    ck_assert_ok(try_acquire(client_open(second, "prefix=app:"), "job", LONG_MS));
    assert_too_young(client_open(second, ""), "start");
    assert_too_young(testbed_client("prefix=app:"), "start");
}
END_TEST

START_TEST(trust_reaches_clients_that_are_connected)
{
    nodes_start_untrusted(3);
    redlock_client *idle = testbed_client("");
    assert_too_young(idle, "start");
    struct call waiter = {.client = testbed_client(""), .name = "other"};
    call_wait_for_lock(&waiter);
    ck_assert_ok(redlock_trust(testbed_client(""), 0));
    ck_assert_ok(try_acquire(idle, "job", LONG_MS));
    ck_assert_ok(call_finish(&waiter));
    ck_assert_ok(redlock_release(waiter.lock));
}
END_TEST

static redlock_status trust(struct call *call)
{
    return redlock_trust(call->client, 0);
}

START_TEST(trust_waits_for_a_node_that_is_starting)
{
    nodes_start_untrusted(3);
    const struct links *links = links_start();
    relay_cut(links->to[2]);
    struct call call = {.client = client_connect(links->nodes, "", 2)};
    call_start(&call, trust);
    ASSERT_STAYS(!call.done, 100);
    relay_heal(links->to[2]);
    ck_assert_ok(call_finish(&call));
    assert_last_loss(2, "trust");
}
END_TEST

START_TEST(an_old_node_beside_a_young_one_needs_force)
{
    nodes_start_aged(3, HOUR_S);
    nodes_each(cluster_start_empty, 1, 2);
    redlock_client *client = testbed_client("");
    ck_assert_status(redlock_trust(client, 0), REDLOCK_BUSY);
    ck_assert_error_says(cluster_address(cluster, 1));
    assert_too_young(client, "start");
    ck_assert_ok(redlock_trust(client, 1));
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(a_lock_that_is_held_needs_force_and_outlives_it)
{
    nodes_start_aged(3, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    redlock_client *client = testbed_client("");
    ck_assert_status(redlock_trust(client, 0), REDLOCK_BUSY);
    ck_assert_error_says("\"job\"");
    assert_last_loss(0, "start");
    ck_assert_ok(redlock_trust(client, 1));
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_BUSY);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

static int count_lock(void *context, const char *name, const redlock_view *view)
{
    (void)name, (void)view;
    ++*(int *)context;
    return 0;
}

/* The nodes are past the horizon, but not a day old. The one with the key is the farthest. */
START_TEST(a_lock_that_most_nodes_forgot_is_listed_and_needs_force)
{
    nodes_start_aged(3, HOUR_S);
    const char *value = leave_lock(LONG_MS);
    nodes_do(0, 1, "DEL job");
    nodes_do(2, 2, "SET job:redlock-last %s PX %d", value, LONG_MS);
    const struct links *links = links_start();
    links_delay(links, 50, 2, 2);
    redlock_client *client = testbed_client_via(links, "");

    int count = 0;
    ck_assert_ok(redlock_list(client, NULL, count_lock, &count));
    ck_assert_int_eq(count, 1);
    ck_assert_ok(redlock_list_cooldowns(client, NULL, count_lock, &count));
    ck_assert_int_eq(count, 2);
    ck_assert_status(redlock_trust(client, 0), REDLOCK_BUSY);
    ck_assert_error_says("\"job\"");
    assert_last_loss(0, "start");
}
END_TEST

START_TEST(with_a_node_out_of_reach_only_force_trusts_the_others)
{
    nodes_start_untrusted(3);
    nodes_do(2, 2, "CONFIG SET requirepass secret");
    redlock_client *client = client_connect(cluster_nodes(cluster), "", 2);
    ck_assert_status(redlock_trust(client, 0), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 2));
    assert_too_young(client, "start");
    ck_assert_status(redlock_trust(client, 1), REDLOCK_NO_QUORUM);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(the_acl_rule_of_the_first_release_is_enough_to_trust_and_to_reclaim)
{
    nodes_start_untrusted(1);
    nodes_do(0, 0,
             "ACL SETUSER locks on >secret ~locks:* resetchannels &locks:* +set +get +del +pexpire "
             "+pttl +eval "
             "+time +publish +subscribe +unsubscribe +info +ping");
    redlock_client *client = testbed_client("username=locks password=secret prefix=locks:");
    ck_assert_ok(redlock_trust(client, 0));
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    nodes_do(0, 0, "FLUSHALL");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert(node_holds(0, "locks:job", redlock_value(lock)));
    ck_assert_ok(redlock_release(lock));
    assert_too_young(client, "flush");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("trust");
    suite_add(suite, trusted_nodes_vote_at_once_for_any_ttl_and_outvote_a_key);
    suite_add(suite, trust_also_ends_the_youth_after_a_step_of_the_clock);
    suite_add_loop(suite, trust_ends_with_the_next_loss, 0, DATA_LOSSES);
    suite_add(suite, trust_is_for_one_prefix_and_one_database);
    suite_add(suite, trust_reaches_clients_that_are_connected);
    suite_add(suite, trust_waits_for_a_node_that_is_starting);
    suite_add(suite, an_old_node_beside_a_young_one_needs_force);
    suite_add(suite, a_lock_that_is_held_needs_force_and_outlives_it);
    suite_add(suite, a_lock_that_most_nodes_forgot_is_listed_and_needs_force);
    suite_add(suite, with_a_node_out_of_reach_only_force_trusts_the_others);
    suite_add(suite, the_acl_rule_of_the_first_release_is_enough_to_trust_and_to_reclaim);
    return suite;
}
