/* adopt.c: a lock that passes from one handle to another. */

#include "support/testbed.h"

START_TEST(a_detached_lock_outlives_its_client_and_can_be_adopted)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *first = testbed_client_via(links, "");
    relay_delay(links->to[0], RELAY_REQUESTS, 200000);
    redlock_lock *lock = must_acquire(first, "job", LONG_MS / 2, 0);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);
    client_close(first);
    ck_assert_int_eq(nodes_with_value("job", value), 3);

    ck_assert_ok(redlock_adopt(client_open(cluster_nodes(cluster), ""), "job", value, NULL, &lock));
    ck_assert_str_eq(redlock_value(lock), value);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_int_gt(redlock_validity_ms(lock), LONG_MS / 2);
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(an_adopted_validity_is_what_a_quorum_has_left_less_drift)
{
    nodes_start(5);
    for (int node = 0; node < 5; node++) {
        nodes_do(node, node, "SET job ours PX %d", (node + 1) * 100000);
    }
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_adopt(testbed_client(""), "job", "ours", NULL, &lock));
    ck_assert_int_le(redlock_validity_ms(lock), 300000 - 3002);
    ck_assert_int_gt(redlock_validity_ms(lock), 200000);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_lock_that_only_a_minority_has_is_not_adopted_or_revived)
{
    nodes_start(3);
    nodes_do(0, 0, "SET job ours PX %d", LONG_MS);
    nodes_do(1, 1, "SET job theirs PX %d", LONG_MS);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(client, "job", "ours", NULL, &lock), REDLOCK_LOST);
    ck_assert_ptr_null(lock);
    client_close(client);
    ck_assert_int_eq(nodes_calls("set"), 2);
    ck_assert(node_holds(1, "job", "theirs"));
}
END_TEST

START_TEST(adopting_without_a_quorum_does_not_harm_the_lock)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job ours PX %d", LONG_MS);
    const struct links *links = links_start();
    links_each(links, relay_cut, 0, 1);
    redlock_client *client = client_open(links->nodes, "");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(client, "job", "ours", NULL, &lock), REDLOCK_NO_QUORUM);
    client_close(client);
    ck_assert_int_eq(nodes_with_value("job", "ours"), 3);
}
END_TEST

START_TEST(an_adopted_lock_is_released_on_a_node_that_was_down_at_the_adoption)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job ours PX %d", LONG_MS);
    const struct links *links = links_start();
    relay_cut(links->to[0]);
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_adopt(client_open(links->nodes, ""), "job", "ours", NULL, &lock));
    ck_assert_ok(redlock_release(lock));
    relay_heal(links->to[0]);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(an_adopted_lock_can_renew_until_its_max_hold)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_options options = {
        .size = sizeof options, .flags = REDLOCK_RENEW, .max_hold_ms = RENEWED_MS * 6 / 5};
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(client, "job", "ours", &options, &lock), REDLOCK_INVALID);
    ck_assert_error_says("ttl");

    options.ttl_ms = RENEWED_MS;
    nodes_do(0, 2, "SET job ours PX %d", RENEWED_MS);
    const int64_t began_ms = now_ms();
    ck_assert_ok(redlock_adopt(client, "job", "ours", &options, &lock));
    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert_int_ge(now_ms() - began_ms, options.max_hold_ms - 2);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

START_TEST(an_adopted_lock_cannot_be_given_a_token)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job ours PX %d", LONG_MS);
    const redlock_options options = {
        .size = sizeof options, .ttl_ms = LONG_MS, .flags = REDLOCK_FENCE};
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(testbed_client(""), "job", "ours", &options, &lock),
                     REDLOCK_INVALID);
}
END_TEST

START_TEST(a_key_that_never_expires_is_no_lease)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job ours");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(testbed_client(""), "job", "ours", NULL, &lock), REDLOCK_LOST);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("adopt");
    suite_add(suite, a_detached_lock_outlives_its_client_and_can_be_adopted);
    suite_add(suite, an_adopted_validity_is_what_a_quorum_has_left_less_drift);
    suite_add(suite, a_lock_that_only_a_minority_has_is_not_adopted_or_revived);
    suite_add(suite, adopting_without_a_quorum_does_not_harm_the_lock);
    suite_add(suite, an_adopted_lock_is_released_on_a_node_that_was_down_at_the_adoption);
    suite_add(suite, an_adopted_lock_can_renew_until_its_max_hold);
    suite_add(suite, an_adopted_lock_cannot_be_given_a_token);
    suite_add(suite, a_key_that_never_expires_is_no_lease);
    return suite;
}
