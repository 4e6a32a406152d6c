/* validity.c: a holder never believes in more time than the nodes give it. */

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/testbed.h"

static void assert_nodes_outlast(const redlock_lock *lock)
{
    int outlasting = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        /* Read first, so that the time between the two readings cannot count against us. */
        const int64_t left_ms = node_pttl(node, "job");
        outlasting += redlock_validity_ms(lock) <= left_ms;
    }
    ck_assert_int_gt(outlasting, cluster_size(cluster) / 2);
}

START_TEST(validity_is_the_ttl_less_drift_and_the_time_taken)
{
    static const struct {
        const char *settings;
        int64_t most_ms;
    } cases[] = {{"", 593998}, {"drift_factor=0.25", 449998}, {"drift_factor=0", 599998}};
    nodes_start(3);
    redlock_client *client = testbed_client(cases[_i].settings);

    const int64_t began_ms = now_ms();
    redlock_lock *lock = must_acquire(client, "job", 600000, 0);
    const int64_t validity_ms = redlock_validity_ms(lock);
    ck_assert_int_le(validity_ms, cases[_i].most_ms);
    ck_assert_int_ge(validity_ms, cases[_i].most_ms - (now_ms() - began_ms) - 2);
    assert_nodes_outlast(lock);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(validity_counts_from_before_the_send)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "drift_factor=0");
    for (int node = 0; node < 3; node++) {
        relay_delay(links->to[node], RELAY_REPLIES, 300000);
    }

    redlock_lock *lock = must_acquire(client, "job", LONG_MS / 2, 0);
    ck_assert_int_le(redlock_validity_ms(lock), LONG_MS / 2 - 300);
    assert_nodes_outlast(lock);

    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_int_le(redlock_validity_ms(lock), LONG_MS - 300);
    assert_nodes_outlast(lock);

    redlock_lock *adopted = NULL;
    ck_assert_ok(redlock_adopt(client, "job", redlock_value(lock), NULL, &adopted));
    assert_nodes_outlast(adopted);
    redlock_detach(adopted);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_wait_longer_than_the_ttl_still_gives_a_true_validity)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_do(0, 2, "SET job theirs PX %d", SHORT_MS * 3 / 2);

    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", SHORT_MS, REDLOCK_FOREVER, 0, &lock));
    ck_assert_int_gt(redlock_validity_ms(lock), 0);
    assert_nodes_outlast(lock);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_quorum_that_comes_too_late_is_a_failure)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    for (int node = 0; node < 3; node++) {
        relay_delay(links->to[node], RELAY_REPLIES, 400000);
    }
    ck_assert_status(try_acquire(client, "job", 400), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_client_paused_while_its_grants_arrive_does_not_get_the_lock)
{
    nodes_start(1);
    const pid_t child = child_fork();
    if (child == 0) {
        redlock_client *client = testbed_client("");
        client_flush(client); /* the pause would block the check of the record too */
        nodes_do(0, 0, "CLIENT PAUSE %d WRITE", LONG_MS);
        redlock_lock *lock = NULL;
        _exit((int)redlock_acquire(client, "job", (int64_t)2 * SHORT_MS, 0, 0, &lock));
    }
    WAIT_UNTIL(node_info(0, "blocked_clients") == 1);
    kill(child, SIGSTOP);
    nodes_do(0, 0, "CLIENT UNPAUSE");
    WAIT_UNTIL(node_calls(0, "set") == 1);
    WAIT_UNTIL(nodes_with_key("job") == 0);

    kill(child, SIGCONT);
    ck_assert_int_eq(child_finish(child), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_holder_whose_lease_ran_out_cannot_touch_its_successor)
{
    nodes_start(3);
    redlock_lock *old = testbed_lock(testbed_client(""), "job", SHORT_MS, 0);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_int_eq(redlock_validity_ms(old), 0);
    redlock_lock *successor = testbed_lock(testbed_client(""), "job", LONG_MS / 2, 0);

    ck_assert_status(redlock_extend(old, LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(old), REDLOCK_LOST);
    ck_assert_ok(redlock_extend(successor, LONG_MS / 10));
    ck_assert_int_eq(nodes_with_value("job", redlock_value(successor)), 3);
    ck_assert_int_le(node_pttl(0, "job"), LONG_MS / 2);
    ck_assert_ok(redlock_release(successor));
}
END_TEST

enum { ONLY_RELEASES, EXTENDS_FIRST };

/* Here the old holder's own clock does not stop it, so only the scripts' comparison can. */
START_TEST(a_holder_whose_keys_went_early_cannot_touch_its_successor)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *old = testbed_lock(client, "job", LONG_MS, 0);
    nodes_do(0, 2, "SET job successor PX %d", LONG_MS / 2);

    if (_i == EXTENDS_FIRST) {
        ck_assert_status(redlock_extend(old, LONG_MS), REDLOCK_LOST);
    }
    ck_assert_status(redlock_release(old), REDLOCK_LOST);
    client_close(client);
    for (int node = 0; node < 3; node++) {
        ck_assert(node_holds(node, "job", "successor"));
        ck_assert_int_le(node_pttl(node, "job"), LONG_MS / 2);
    }
}
END_TEST

START_TEST(release_is_lost_after_the_validity_though_the_keys_remain)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", SHORT_MS, 0);
    nodes_do(0, 2, "PEXPIRE job %d", LONG_MS);
    WAIT_UNTIL(redlock_validity_ms(lock) == 0);

    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_int_eq(redlock_validity_ms(lock), 0);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

static atomic_bool detained;

static void detain(int signal)
{
    (void)signal;
    for (detained = true; detained;) {
        poll(NULL, 0, 1);
    }
}

enum { LATE, CANCELLED };

/* Only the caller's thread stands still, so the round itself is won. */
START_TEST(a_caller_that_is_late_or_cancelled_gives_back_what_its_round_won)
{
    const bool cancelled = _i == CANCELLED;
    nodes_start(1);
    const struct links *links = links_start();
    struct call call = {.client = testbed_client_via(links, ""),
                        .name = "job",
                        .options.ttl_ms = cancelled ? LONG_MS : 4 * SHORT_MS};
    ck_assert_ok(redlock_canceller_new(&call.options.canceller));
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = detain}, NULL);
    relay_hold(links->to[0], RELAY_REPLIES);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 1);
    /* This needs the client's mutex, so the caller is not stopped while it has that. */
    ck_assert_uint_eq(redlock_count(call.client, REDLOCK_COUNT_WAITING_NOW), 1);
    pthread_kill(call.thread, SIGUSR2);
    WAIT_UNTIL(detained);
    relay_heal(links->to[0]);
    WAIT_UNTIL(redlock_count(call.client, REDLOCK_COUNT_ACQUIRED) == 1);
    nodes_do(0, 0, "PEXPIRE job %d", LONG_MS);

    if (cancelled) {
        redlock_cancel(call.options.canceller);
    } else {
        sleep_ms(call.options.ttl_ms);
    }
    detained = false;
    ck_assert_status(call_finish(&call), cancelled ? REDLOCK_CANCELLED : REDLOCK_NO_QUORUM);
    ck_assert_contains(call.error, cancelled ? "cancelled" : "too slow for a ttl of 4000 ms");
    ck_assert_ptr_null(call.lock);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    redlock_canceller_free(call.options.canceller);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("validity");
    suite_add_loop(suite, validity_is_the_ttl_less_drift_and_the_time_taken, 0, 3);
    suite_add(suite, validity_counts_from_before_the_send);
    suite_add(suite, a_wait_longer_than_the_ttl_still_gives_a_true_validity);
    suite_add(suite, a_quorum_that_comes_too_late_is_a_failure);
    suite_add(suite, a_client_paused_while_its_grants_arrive_does_not_get_the_lock);
    suite_add(suite, a_holder_whose_lease_ran_out_cannot_touch_its_successor);
    suite_add_loop(suite, a_holder_whose_keys_went_early_cannot_touch_its_successor, ONLY_RELEASES,
                   EXTENDS_FIRST + 1);
    suite_add(suite, release_is_lost_after_the_validity_though_the_keys_remain);
    suite_add_loop(suite, a_caller_that_is_late_or_cancelled_gives_back_what_its_round_won, LATE,
                   CANCELLED + 1);
    return suite;
}
