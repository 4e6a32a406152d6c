/* cleanup.c: no key stays behind, whatever a node or a link does between the SET and its end. */

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/testbed.h"

/* The SET has run on the node, and its key has gone again. */
static void wait_until_set_and_removed(int node)
{
    WAIT_UNTIL(node_calls(node, "set") > 0);
    WAIT_UNTIL(node_pttl(node, "job") == -2);
}

START_TEST(a_failed_attempt_is_undone_on_nodes_that_were_frozen)
{
    nodes_start(3);
    redlock_client *client = testbed_client("timeout=1s");
    client_flush(client);
    nodes_each(cluster_freeze, 0, 1);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);

    nodes_each(cluster_thaw, 0, 1);
    for (int node = 0; node < 3; node++) {
        wait_until_set_and_removed(node);
    }
    /* On another connection the undo could have overtaken the SET. */
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_CONNECTS), 3);
}
END_TEST

START_TEST(a_cancelled_attempt_is_undone_on_silent_nodes_too)
{
    nodes_start(3);
    const struct links *links = links_start();
    struct call call = {
        .client = testbed_client_via(links, ""), .name = "job", .options.ttl_ms = LONG_MS};
    ck_assert_ok(redlock_canceller_new(&call.options.canceller));
    links_hold(links, RELAY_REQUESTS, 0, 1);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 1 && relay_pending(links->to[0], RELAY_REQUESTS) > 0 &&
               relay_pending(links->to[1], RELAY_REQUESTS) > 0);

    redlock_cancel(call.options.canceller);
    ck_assert_status(call_finish(&call), REDLOCK_CANCELLED);
    links_each(links, relay_heal, 0, 1);
    for (int node = 0; node < 3; node++) {
        wait_until_set_and_removed(node);
    }
    redlock_canceller_free(call.options.canceller);
}
END_TEST

START_TEST(a_release_works_after_the_script_cache_is_flushed)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 2, "SCRIPT FLUSH");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    nodes_do(0, 2, "SCRIPT FLUSH");
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_release_reaches_a_frozen_node_with_a_cold_cache_after_the_process_has_gone)
{
    nodes_start(3);
    const pid_t child = child_fork();
    if (child == 0) {
        redlock_client *client = testbed_client("timeout=1s");
        client_flush(client);
        nodes_each(cluster_freeze, 0, 0);
        redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
        client_wait_connected(client, 2);
        ck_assert_ok(redlock_release(lock));
        client_close(client);
        _exit(0);
    }
    ck_assert_int_eq(child_finish(child), 0);
    nodes_each(cluster_thaw, 0, 0);
    wait_until_set_and_removed(0);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

enum { AFTER_A_RELEASE, AFTER_A_REFUSAL };

START_TEST(a_process_may_exit_right_after_a_release_or_a_refusal_without_closing)
{
    const bool refused = _i == AFTER_A_REFUSAL;
    nodes_start(5);
    if (refused) {
        nodes_do(0, 2, "SET job theirs");
    }
    for (int run = 0; run < 10; run++) {
        const pid_t child = child_fork();
        if (child == 0) {
            redlock_lock *lock = NULL;
            const redlock_status status =
                redlock_acquire(testbed_client(""), "job", LONG_MS, 0, 0, &lock);
            _exit((int)(refused ? status : redlock_release(lock)));
        }
        ck_assert_int_eq(child_finish(child), refused ? REDLOCK_BUSY : REDLOCK_OK);
        WAIT_UNTIL(node_info(4, "connected_clients") == 1);
        WAIT_UNTIL(nodes_with_key("job") == (refused ? 3 : 0));
    }
}
END_TEST

static void cycle_through_names(redlock_client *client, int count)
{
    for (int i = 0; i < count; i++) {
        ck_assert_ok(try_acquire(client, format("%01000d", i), LONG_MS));
    }
}

START_TEST(releases_follow_their_sets_through_a_large_backlog)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_each(cluster_freeze, 0, 0);
    cycle_through_names(client, 100);

    nodes_each(cluster_thaw, 0, 0);
    WAIT_UNTIL(node_calls(0, "set") > 40);
    client_close(client);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(the_release_of_an_adopted_lock_does_not_overtake_the_set_of_its_first_handle)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_each(cluster_freeze, 0, 0);
    cycle_through_names(client, 20);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);
    ck_assert_ok(redlock_adopt(client, "job", value, NULL, &lock));
    ck_assert_ok(redlock_release(lock));

    nodes_each(cluster_thaw, 0, 0);
    client_close(client);
    ck_assert_int_eq(node_calls(0, "set"), 21);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

/* A server runs only the first part of what a closed connection left behind. */
START_TEST(close_drains_a_large_backlog_to_a_slow_node)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    relay_delay(links->to[0], RELAY_REQUESTS, 300000);
    cycle_through_names(client, 100);
    client_close(client);
    ck_assert_int_gt(node_calls(0, "set"), 40);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

enum { NOT_YET_SENT, ON_ITS_WAY };

START_TEST(a_release_is_sent_again_after_a_reconnect)
{
    const bool on_its_way = _i == ON_ITS_WAY;
    nodes_start(3);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0);
    if (on_its_way) {
        relay_hold(links->to[0], RELAY_REQUESTS);
    } else {
        relay_cut(links->to[0]);
    }
    ck_assert_ok(redlock_release(lock));
    if (on_its_way) {
        WAIT_UNTIL(relay_pending(links->to[0], RELAY_REQUESTS) > 0);
        relay_cut(links->to[0]);
    }
    ck_assert_int_gt(node_pttl(0, "job"), 0);

    relay_heal(links->to[0]);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(an_undo_is_sent_again_when_only_the_reply_to_the_set_was_lost)
{
    nodes_start(1);
    const struct links *links = links_start();
    struct call call = {
        .client = testbed_client_via(links, ""), .name = "job", .options.ttl_ms = LONG_MS};
    relay_hold(links->to[0], RELAY_REPLIES);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 1);
    relay_cut(links->to[0]);
    ck_assert_status(call_finish(&call), REDLOCK_NO_QUORUM);

    relay_heal(links->to[0]);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_int_eq(node_calls(0, "set"), 1);
}
END_TEST

START_TEST(a_set_is_never_sent_again)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    client_flush(client); /* so that the first bytes to be held are the SET */
    relay_hold(links->to[0], RELAY_REQUESTS);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    WAIT_UNTIL(relay_pending(links->to[0], RELAY_REQUESTS) > 0);
    relay_cut(links->to[0]);
    relay_heal(links->to[0]);

    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 4);
    redlock_detach(testbed_lock(client, "later", LONG_MS, 0));
    ck_assert_int_eq(node_calls(0, "set"), 1);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_late_grant_does_not_count_for_the_next_request)
{
    nodes_start(1);
    nodes_do(0, 0, "SET taken theirs");
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    relay_hold(links->to[0], RELAY_REPLIES);
    struct call first = {.client = client, .name = "free", .options.ttl_ms = LONG_MS};
    ck_assert_ok(redlock_canceller_new(&first.options.canceller));
    call_acquire(&first);
    WAIT_UNTIL(nodes_with_key("free") == 1);
    redlock_cancel(first.options.canceller);
    ck_assert_status(call_finish(&first), REDLOCK_CANCELLED);

    struct call second = {.client = client, .name = "taken", .options.ttl_ms = LONG_MS};
    call_acquire(&second);
    WAIT_UNTIL(node_calls(0, "set") == 3);
    relay_heal(links->to[0]);
    ck_assert_status(call_finish(&second), REDLOCK_BUSY);
    redlock_canceller_free(first.options.canceller);
}
END_TEST

START_TEST(a_stalled_node_gets_no_new_acquires_until_it_answers)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "timeout=1s");
    client_flush(client);
    relay_hold(links->to[0], RELAY_REQUESTS);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    client_wait_connected(client, 2);

    const size_t backlog = relay_pending(links->to[0], RELAY_REQUESTS);
    cycle_through_names(client, 5);
    ck_assert_uint_lt(relay_pending(links->to[0], RELAY_REQUESTS), backlog + 1000);

    relay_heal(links->to[0]);
    client_wait_connected(client, 3);
    ck_assert_ok(redlock_release(testbed_lock(client, "job", LONG_MS, 0)));
    client_close(client);
    ck_assert_int_eq(node_calls(0, "set"), 2);
}
END_TEST

START_TEST(a_connection_that_stays_silent_is_replaced)
{
    nodes_start(1);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "timeout=100ms connect_timeout=500ms");
    const size_t accepted = relay_accepted(links->to[0]);
    relay_hold(links->to[0], RELAY_REPLIES);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    WAIT_UNTIL(relay_accepted(links->to[0]) > accepted);

    relay_heal(links->to[0]);
    client_wait_connected(client, 1);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_client_killed_at_any_moment_leaves_no_key_without_an_expiry)
{
    nodes_start(3);
    for (int run = 0; run < 12; run++) {
        const int64_t sets = node_calls(0, "set");
        const pid_t child = child_fork();
        if (child == 0) {
            redlock_client *client = testbed_client("");
            for (unsigned i = 0;; i++) {
                const char *name = format("job-%d-%u", run, i);
                redlock_lock *lock = must_acquire(client, name, LONG_MS, i % 2 * REDLOCK_FENCE);
                redlock_extend(lock, LONG_MS);
                redlock_release(lock);
            }
        }
        WAIT_UNTIL(node_calls(0, "set") > sets + run);
        kill(child, SIGKILL);
        ck_assert_int_eq(child_finish(child), 128 + SIGKILL);
    }
    ck_assert_str_ne(nodes_keys(), "");
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("cleanup");
    suite_add(suite, a_failed_attempt_is_undone_on_nodes_that_were_frozen);
    suite_add(suite, a_cancelled_attempt_is_undone_on_silent_nodes_too);
    suite_add(suite, a_release_works_after_the_script_cache_is_flushed);
    suite_add(suite, a_release_reaches_a_frozen_node_with_a_cold_cache_after_the_process_has_gone);
    suite_add_loop(suite, a_process_may_exit_right_after_a_release_or_a_refusal_without_closing,
                   AFTER_A_RELEASE, AFTER_A_REFUSAL + 1);
    suite_add(suite, releases_follow_their_sets_through_a_large_backlog);
    suite_add(suite, the_release_of_an_adopted_lock_does_not_overtake_the_set_of_its_first_handle);
    suite_add(suite, close_drains_a_large_backlog_to_a_slow_node);
    suite_add_loop(suite, a_release_is_sent_again_after_a_reconnect, NOT_YET_SENT, ON_ITS_WAY + 1);
    suite_add(suite, an_undo_is_sent_again_when_only_the_reply_to_the_set_was_lost);
    suite_add(suite, a_set_is_never_sent_again);
    suite_add(suite, a_late_grant_does_not_count_for_the_next_request);
    suite_add(suite, a_stalled_node_gets_no_new_acquires_until_it_answers);
    suite_add(suite, a_connection_that_stays_silent_is_replaced);
    suite_add(suite, a_client_killed_at_any_moment_leaves_no_key_without_an_expiry);
    return suite;
}
