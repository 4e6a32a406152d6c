/* extend.c: extending a lease by hand, and the refill. */

#include "support/testbed.h"

START_TEST(extend_prolongs_the_lease_on_every_node)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS / 4, 0);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_int_gt(redlock_validity_ms(lock), LONG_MS / 2);
    client_flush(client);
    for (int node = 0; node < 3; node++) {
        ck_assert_int_gt(node_pttl(node, "job"), redlock_validity_ms(lock));
        ck_assert_int_le(node_pttl(node, "job"), LONG_MS);
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(extend_never_shortens_a_lease_or_a_refill)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 0, "DEL job");
    ck_assert_ok(redlock_extend(lock, LONG_MS / 10));
    ck_assert_int_gt(redlock_validity_ms(lock), LONG_MS / 2);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    for (int node = 0; node < 3; node++) {
        ck_assert_int_gt(node_pttl(node, "job"), LONG_MS / 2);
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(extend_gives_an_expiry_to_a_key_that_has_lost_its_own)
{
    nodes_start(1);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 0, "PERSIST job");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_int_gt(node_pttl(0, "job"), LONG_MS / 2);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_failed_extend_leaves_the_old_validity)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS / 2, 0);
    links_each(links, relay_cut, 0, 1);

    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(relay_address(links->to[0]));
    ck_assert_int_gt(redlock_validity_ms(lock), LONG_MS / 4);
    ck_assert_int_lt(redlock_validity_ms(lock), LONG_MS / 2);
    ck_assert(!loss_is_announced(lock, 0));

    links_each(links, relay_heal, 0, 1);
    client_wait_connected(client, 3);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(votes_that_come_after_the_validity_do_not_extend_it)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    struct call call = {.lock = testbed_lock(client, "job", SHORT_MS, 0),
                        .options.ttl_ms = LONG_MS};
    links_hold(links, RELAY_REPLIES, 0, 2);
    call_extend(&call);
    WAIT_UNTIL(redlock_validity_ms(call.lock) == 0);

    links_each(links, relay_heal, 0, 2);
    ck_assert_status(call_finish(&call), REDLOCK_LOST);
    ck_assert_int_eq(redlock_validity_ms(call.lock), 0);
    ck_assert_status(redlock_release(call.lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(lost_is_final_though_the_keys_come_back)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 2, "DEL job");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_error_says("job");
    ck_assert(loss_is_announced(lock, 0));
    client_flush(client);
    ck_assert_int_eq(nodes_with_key("job"), 0);

    nodes_do(0, 2, "SET job %s PX %d", redlock_value(lock), LONG_MS);
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_int_eq(redlock_validity_ms(lock), 0);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

enum { RELEASE_FINDS_OUT, EXTENSION_FINDS_OUT };

START_TEST(a_key_of_another_type_is_not_ours)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 2, "DEL job");
    nodes_do(0, 2, "HSET job field value");
    if (_i == EXTENSION_FINDS_OUT) {
        ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    }
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    ck_assert_int_eq(node_pttl(0, "job"), -1);
}
END_TEST

START_TEST(extend_refills_an_empty_node_but_not_a_taken_one)
{
    nodes_start(5);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 0, "DEL job");
    nodes_do(1, 1, "SET job theirs PX %d", LONG_MS / 2);
    ck_assert_ok(redlock_extend(lock, LONG_MS));

    WAIT_UNTIL(node_holds(0, "job", redlock_value(lock)));
    client_flush(client);
    ck_assert_int_gt(node_pttl(0, "job"), 0);
    ck_assert(node_holds(1, "job", "theirs"));
    ck_assert_int_le(node_pttl(1, "job"), LONG_MS / 2);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_refill_is_a_vote)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_each(cluster_kill, 0, 0);
    nodes_do(1, 1, "DEL job");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_int_eq(nodes_with_value("job", redlock_value(lock)), 2);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_quick_refill_does_not_revive_a_lock_that_a_majority_lacked)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    struct call call = {.lock = testbed_lock(client, "job", LONG_MS, 0), .options.ttl_ms = LONG_MS};
    nodes_do(1, 2, "DEL job");
    relay_hold(links->to[2], RELAY_REPLIES);
    call_extend(&call);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_REFILLED) == 1);

    relay_heal(links->to[2]);
    ck_assert(loss_is_announced(call.lock, PATIENCE_MS));
    call_finish(&call);
    ck_assert_status(redlock_release(call.lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(there_is_no_refill_unless_some_node_confirms)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_each(cluster_kill, 0, 1);
    nodes_do(2, 2, "DEL job");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_NO_QUORUM);
    client_flush(client);
    ck_assert_int_eq(nodes_with_key("job"), 0);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_late_reply_brings_a_refill_unless_the_lock_has_ended)
{
    enum { STILL_HELD, RELEASED, LOST };
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 0, "DEL job");
    relay_hold(links->to[0], RELAY_REPLIES);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    WAIT_UNTIL(relay_pending(links->to[0], RELAY_REPLIES) > 0);
    if (_i == RELEASED) {
        ck_assert_ok(redlock_release(lock));
        lock = NULL;
    } else if (_i == LOST) {
        nodes_do(1, 2, "DEL job");
        ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    }

    relay_heal(links->to[0]);
    client_flush(client);
    client_flush(client);
    ck_assert_int_eq(node_calls(0, "set"), _i == STILL_HELD ? 2 : 1);
    redlock_detach(lock);
}
END_TEST

/* A holds {0, 1}. B gets 2, which restarts, while B's SET to 1 is still on its way. Were A to
 * count a refill of 2, then with its key on 1 about to expire both could have a quorum. */
START_TEST(a_young_node_that_is_reclaimed_makes_up_a_quorum)
{
    nodes_start_aged(3, HOUR_S);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    relay_cut(links->to[1]);
    nodes_each(cluster_start_empty, 2, 2);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 4);

    ck_assert_ok(redlock_extend(lock, LONG_MS));
    WAIT_UNTIL(node_holds(2, "job", redlock_value(lock)));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("extend");
    suite_add(suite, extend_prolongs_the_lease_on_every_node);
    suite_add(suite, extend_never_shortens_a_lease_or_a_refill);
    suite_add(suite, extend_gives_an_expiry_to_a_key_that_has_lost_its_own);
    suite_add(suite, a_failed_extend_leaves_the_old_validity);
    suite_add(suite, votes_that_come_after_the_validity_do_not_extend_it);
    suite_add(suite, lost_is_final_though_the_keys_come_back);
    suite_add_loop(suite, a_key_of_another_type_is_not_ours, RELEASE_FINDS_OUT,
                   EXTENSION_FINDS_OUT + 1);
    suite_add(suite, extend_refills_an_empty_node_but_not_a_taken_one);
    suite_add(suite, a_refill_is_a_vote);
    suite_add(suite, a_quick_refill_does_not_revive_a_lock_that_a_majority_lacked);
    suite_add(suite, there_is_no_refill_unless_some_node_confirms);
    suite_add_loop(suite, a_late_reply_brings_a_refill_unless_the_lock_has_ended, 0, 3);
    suite_add(suite, a_young_node_that_is_reclaimed_makes_up_a_quorum);
    return suite;
}
