/* renewal.c: a lock that renews itself, and how its end is announced. */

#include "support/testbed.h"

static void wait_for_renewals(redlock_client *client, uint64_t count)
{
    const uint64_t target = redlock_count(client, REDLOCK_COUNT_EXTENDED) + count;
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) >= target);
}

START_TEST(a_renewing_lock_outlives_its_ttl)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    const int64_t began_ms = now_ms();
    redlock_lock *lock = testbed_lock(client, "job", RENEWED_MS, REDLOCK_RENEW);
    wait_for_renewals(client, 4);

    ck_assert_int_ge(now_ms() - began_ms, RENEWED_MS);
    ck_assert(!loss_is_announced(lock, 0));
    ck_assert_status(try_acquire(testbed_client(""), "job", LONG_MS), REDLOCK_BUSY);
    ck_assert_int_le(node_pttl(0, "job"), RENEWED_MS);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_loss_gives_the_reason_for_which_the_nodes_refuse_to_renew)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 2, "ACL SETUSER default -pexpire");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_ok(redlock_release(lock));

    ck_assert_ok(redlock_acquire(client, "brief", SHORT_MS, PATIENCE_MS, REDLOCK_RENEW, &lock));
    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert_status(redlock_check(lock), REDLOCK_LOST);
    /* A machine that stalls just then has a cause of its own. */
    ck_assert_msg(strstr(redlock_last_error(), "lacks a permission") != NULL ||
                      strstr(redlock_last_error(), "was paused") != NULL,
                  "%s", redlock_last_error());
    redlock_detach(lock);
}
END_TEST

enum { THREE_NODES, FIVE_NODES };

/* The ttl is so long that only a reconnect can be what brings each refill. */
START_TEST(a_renewing_lock_survives_a_rolling_restart_of_every_node)
{
    nodes_start(_i == THREE_NODES ? 3 : 5);
    redlock_client *client = testbed_client("");
    redlock_client *rival = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, REDLOCK_RENEW);

    for (int node = 0; node < cluster_size(cluster); node++) {
        nodes_each(cluster_start_empty, node, node);
        WAIT_UNTIL(node_holds(node, "job", redlock_value(lock)));
        client_wait_connected(rival, cluster_size(cluster));
        const bool is_quorum_old = node < cluster_size(cluster) / 2;
        ck_assert_status(try_acquire(rival, "job", LONG_MS),
                         is_quorum_old ? REDLOCK_BUSY : REDLOCK_NO_QUORUM);
    }
    ck_assert(!loss_is_announced(lock, 0));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

enum { LINKS_CUT, NODES_FROZEN };

START_TEST(a_renewing_lock_survives_an_outage_shorter_than_its_validity)
{
    enum { TTL_MS = 3000 };
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "timeout=300ms");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", TTL_MS, REDLOCK_FOREVER, REDLOCK_RENEW, &lock));
    if (_i == LINKS_CUT) {
        links_each(links, relay_cut, 0, 2);
    } else {
        nodes_each(cluster_freeze, 0, 2);
    }
    /* By then a renewal has been due, and has failed. */
    WAIT_UNTIL(redlock_validity_ms(lock) < TTL_MS * 2 / 3 - 350);

    links_each(links, relay_heal, 0, 2);
    nodes_each(cluster_thaw, 0, 2);
    wait_for_renewals(client, 1);
    ck_assert(!loss_is_announced(lock, 0));
    redlock_detach(lock);
}
END_TEST

enum { NOT_RENEWING, RENEWING };

START_TEST(loss_is_announced_before_the_keys_expire_when_no_node_answers)
{
    /* The drift is the margin that a loaded machine needs to wake this thread in time. */
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "drift_factor=0.45");
    redlock_lock *lock =
        testbed_lock(client, "job", (int64_t)2 * SHORT_MS, _i == RENEWING ? REDLOCK_RENEW : 0);
    links_hold(links, RELAY_BOTH, 0, 2);

    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert_int_eq(nodes_with_value("job", redlock_value(lock)), 3);
    ck_assert_int_eq(redlock_validity_ms(lock), 0);
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_LOST), 1);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

START_TEST(a_lock_that_expired_while_the_nodes_were_frozen_never_comes_back)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", SHORT_MS, REDLOCK_RENEW);
    nodes_each(cluster_freeze, 0, 2);
    ck_assert(loss_is_announced(lock, PATIENCE_MS));

    nodes_each(cluster_thaw, 0, 2);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ASSERT_STAYS(nodes_with_key("job") == 0 && redlock_validity_ms(lock) == 0, SHORT_MS / 2);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

enum { RELEASED, DETACHED };

START_TEST(nothing_renews_after_the_handle_has_ended)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", RENEWED_MS, REDLOCK_RENEW);
    wait_for_renewals(client, 1);
    if (_i == RELEASED) {
        ck_assert_ok(redlock_release(lock));
    } else {
        redlock_detach(lock);
    }

    client_flush(client);
    redisContext *monitor = monitor_start(0);
    sleep_ms(RENEWED_MS / 2);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_int_eq(monitor_count_scripts(monitor, 0), 0);
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_LOST), 0);
}
END_TEST

START_TEST(a_renewal_that_finds_the_lock_taken_announces_the_loss_at_once)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "restart_guard=off"); /* renews at a reset */
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, REDLOCK_RENEW);
    int first = -1;
    int again = -1;
    ck_assert_ok(redlock_loss_fd(lock, &first));
    nodes_do(0, 2, "SET job theirs");
    links_each(links, relay_reset, 0, 2);

    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert(loss_is_announced(lock, 0));
    ck_assert_ok(redlock_loss_fd(lock, &again));
    ck_assert_int_eq(again, first);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 3);
}
END_TEST

START_TEST(extending_by_hand_puts_off_the_announcement)
{
    nodes_start(3);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", SHORT_MS, 0);
    ck_assert(!loss_is_announced(lock, 0));
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert(!loss_is_announced(lock, SHORT_MS + 100));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

enum { BY_RENEWALS, BY_A_LONG_TTL };

START_TEST(max_hold_ends_a_lock_however_it_is_extended)
{
    nodes_start(3);
    const redlock_options options = {.size = sizeof options,
                                     .ttl_ms = _i == BY_A_LONG_TTL ? LONG_MS : RENEWED_MS,
                                     .flags = _i == BY_A_LONG_TTL ? 0 : REDLOCK_RENEW,
                                     .max_hold_ms =
                                         (_i == BY_A_LONG_TTL ? SHORT_MS : RENEWED_MS) * 6 / 5};
    redlock_client *client = testbed_client("");
    const int64_t began_ms = now_ms();
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &lock));
    ck_assert_ok(redlock_extend(lock, options.ttl_ms));
    ck_assert_int_le(redlock_validity_ms(lock), options.max_hold_ms);

    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert_int_ge(now_ms() - began_ms, options.max_hold_ms - 2);
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_error_says("longest time allowed");
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(many_locks_are_all_refilled_after_a_restart)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *locks[1000];
    for (int i = 0; i < COUNT_OF(locks); i++) {
        locks[i] = must_acquire(client, format("job%d", i), LONG_MS, REDLOCK_RENEW);
    }
    nodes_each(cluster_start_empty, 0, 0);
    WAIT_UNTIL(strcmp(node_says(0, "DBSIZE"), "1001") == 0); /* with the record */

    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_HELD_NOW), 1000);
    client_close(client);
    ck_assert_str_eq(nodes_keys(), "");
    for (int i = 0; i < COUNT_OF(locks); i++) {
        redlock_detach(locks[i]);
    }
}
END_TEST

START_TEST(short_extensions_do_not_put_off_a_renewal)
{
    enum { TTL_MS = 6000, EXTENSION_MS = 2000 };
    nodes_start(3);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", TTL_MS, REDLOCK_RENEW);
    const int64_t first_end_ms = now_ms() + TTL_MS;
    for (bool is_renewed = false; !is_renewed; sleep_ms(50)) {
        ck_assert_ok(redlock_extend(lock, EXTENSION_MS));
        const int64_t asked_ms = now_ms();
        const int64_t validity_ms = redlock_validity_ms(lock);
        ck_assert_int_gt(validity_ms, EXTENSION_MS);
        is_renewed = asked_ms + validity_ms > first_end_ms;
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("renewal");
    suite_add(suite, a_renewing_lock_outlives_its_ttl);
    suite_add(suite, a_loss_gives_the_reason_for_which_the_nodes_refuse_to_renew);
    suite_add_loop(suite, a_renewing_lock_survives_a_rolling_restart_of_every_node, THREE_NODES,
                   FIVE_NODES + 1);
    suite_add_loop(suite, a_renewing_lock_survives_an_outage_shorter_than_its_validity, LINKS_CUT,
                   NODES_FROZEN + 1);
    suite_add_loop(suite, loss_is_announced_before_the_keys_expire_when_no_node_answers,
                   NOT_RENEWING, RENEWING + 1);
    suite_add(suite, a_lock_that_expired_while_the_nodes_were_frozen_never_comes_back);
    suite_add_loop(suite, nothing_renews_after_the_handle_has_ended, RELEASED, DETACHED + 1);
    suite_add(suite, a_renewal_that_finds_the_lock_taken_announces_the_loss_at_once);
    suite_add(suite, extending_by_hand_puts_off_the_announcement);
    suite_add_loop(suite, max_hold_ends_a_lock_however_it_is_extended, BY_RENEWALS,
                   BY_A_LONG_TTL + 1);
    suite_add(suite, many_locks_are_all_refilled_after_a_restart);
    suite_add(suite, short_extensions_do_not_put_off_a_renewal);
    return suite;
}
