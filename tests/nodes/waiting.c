/* waiting.c: waiters are woken by the release, one at a time, in order of arrival. */

#include <unistd.h>

#include "support/queue.h"

START_TEST(an_uncontended_acquire_is_one_plain_set)
{
    nodes_start(2); /* so that every node has answered when the acquire returns */
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redisContext *monitors[] = {monitor_start(0), monitor_start(1)};
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, REDLOCK_FOREVER, 0, &lock));

    for (int node = 0; node < 2; node++) {
        const char *commands = monitor_finish_without_guard(monitors[node], node);
        ck_assert_str_eq(strstr(commands, "] "),
                         format("] \"SET\" \"job\" \"%s\" \"NX\" \"PX\" \"%d\"\n",
                                redlock_value(lock), LONG_MS));
        ck_assert_uint_eq(relay_accepted(links->to[node]), 1);
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

static bool next_cycle_is_one_set_and_one_script(redlock_client *client)
{
    const int64_t calls = node_calls(0, "set") + node_calls(0, "eval");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, REDLOCK_FOREVER, 0, &lock));
    ck_assert_ok(redlock_release(lock));
    return node_calls(0, "set") + node_calls(0, "eval") == calls + 2;
}

START_TEST(acquires_are_plain_again_once_the_contention_is_over)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(""));
    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
    WAIT_UNTIL(next_cycle_is_one_set_and_one_script(client));
    WAIT_UNTIL(next_cycle_is_one_set_and_one_script(waiter.client));
}
END_TEST

START_TEST(a_single_attempt_does_not_queue)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job theirs");
    redisContext *monitor = monitor_start(0);
    redlock_client *client = testbed_client("");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_BUSY);
    client_close(client);
    ck_assert_lacks(monitor_finish(monitor, 0), "\"job:redlock-queue");
}
END_TEST

/* A waiter that is not woken finds the lock free when it next checks in, which is a script. */
static bool hand_over_needs_no_script(redlock_client *holder, redlock_client *next)
{
    WAIT_UNTIL(queue_length() == 0);
    redlock_lock *lock = must_acquire(holder, "job", LONG_MS, 0);
    struct call waiter = {0};
    queue_join(&waiter, next);
    redisContext *monitor = monitor_start(0);
    ck_assert_ok(redlock_release(lock));
    ck_assert_ok(call_finish(&waiter));
    const char *deleted = strstr(monitor_finish_without_guard(monitor, 0), "\"del\" \"job\"");
    ck_assert_ok(redlock_release(waiter.lock));

    ck_assert_ptr_nonnull(deleted);
    const char *script = strstr(deleted, "\"EVAL\"");
    return script == NULL || strstr(deleted, "\"SET\" \"job\"") < script;
}

START_TEST(a_release_wakes_the_waiter_also_after_its_subscription_was_lost)
{
    nodes_start(1);
    redlock_client *holder = testbed_client("");
    redlock_client *next = testbed_client(NO_RETRIES);
    WAIT_UNTIL(hand_over_needs_no_script(holder, next));
    nodes_do(0, 0, "CLIENT KILL USER default");
    WAIT_UNTIL(redlock_count(holder, REDLOCK_COUNT_CONNECTS) > 1);
    WAIT_UNTIL(hand_over_needs_no_script(holder, next));
}
END_TEST

START_TEST(clients_agree_on_the_node_of_the_queue_whatever_the_order_of_their_lists)
{
    nodes_start_patient(3);
    nodes_do(0, 2, "SET job theirs");
    struct call waiters[3] = {0};
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        const char *nodes =
            format("%s,%s,%s", cluster_address(cluster, i), cluster_address(cluster, (i + 1) % 3),
                   cluster_address(cluster, (i + 2) % 3));
        queue_join(&waiters[i], client_open(nodes, ""));
    }
    clients_close();
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        ck_assert_status(call_finish(&waiters[i]), REDLOCK_CANCELLED);
    }
}
END_TEST

START_TEST(processes_are_served_in_order_of_arrival)
{
    nodes_start_patient(1);
    nodes_do(0, 0, "SET job theirs");
    pid_t children[5];
    for (int i = 0; i < COUNT_OF(children); i++) {
        children[i] = child_fork();
        if (children[i] == 0) {
            redlock_lock *lock = NULL;
            ck_assert_ok(
                redlock_acquire(testbed_client(""), "job", LONG_MS, REDLOCK_FOREVER, 0, &lock));
            nodes_do(0, 0, "APPEND served %d", i);
            ck_assert_ok(redlock_release(lock));
            clients_close();
            _exit(0);
        }
        queue_await(i + 1);
    }
    nodes_do(0, 0, "DEL job");
    for (int i = 0; i < COUNT_OF(children); i++) {
        ck_assert_int_eq(child_finish(children[i]), 0);
    }
    ck_assert_str_eq(node_says(0, "GET served"), "01234");
}
END_TEST

START_TEST(threads_of_one_client_queue_locally_and_in_order)
{
    nodes_start_patient(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    redlock_client *client = testbed_client(NO_RETRIES);
    struct call waiters[8] = {0};
    queue_join(&waiters[0], client);
    for (int i = 1; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct call){.client = client, .name = "job"};
        call_wait_for_lock(&waiters[i]);
    }
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_ATTEMPTS), 1);
    ck_assert_int_eq(queue_length(), 1);

    ck_assert_ok(redlock_release(lock));
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        assert_served(&waiters[i]);
    }
}
END_TEST

static uint64_t attempts_of(const struct call *waiters, int count)
{
    uint64_t attempts = 0;
    for (int i = 0; i < count; i++) {
        attempts += redlock_count(waiters[i].client, REDLOCK_COUNT_ATTEMPTS);
    }
    return attempts;
}

START_TEST(a_release_wakes_no_herd)
{
    enum { BEHIND = 6 };
    nodes_start_patient(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    struct call waiters[1 + BEHIND] = {0};
    for (int i = 0; i < COUNT_OF(waiters); i++) {
        queue_join(&waiters[i], testbed_client(""));
    }
    const uint64_t attempts = attempts_of(waiters + 1, BEHIND);
    ck_assert_ok(redlock_release(lock));
    ck_assert_ok(call_finish(&waiters[0]));
    WAIT_UNTIL(queue_length() == BEHIND);

    /* One or two may have grown impatient just now. */
    ck_assert_uint_lt(attempts_of(waiters + 1, BEHIND) - attempts, BEHIND / 2);
    ck_assert_ok(redlock_release(waiters[0].lock));
    for (int i = 1; i < COUNT_OF(waiters); i++) {
        assert_served(&waiters[i]);
    }
}
END_TEST

static redlock_status release_and_come_back(struct call *call)
{
    ck_assert_ok(redlock_release(call->lock));
    return redlock_acquire(call->client, "job", LONG_MS, REDLOCK_FOREVER, 0, &call->lock);
}

enum rival { SAME_CLIENT, OTHER_CLIENT, RIVALS };

START_TEST(the_releaser_does_not_barge_back_in)
{
    nodes_start_patient(3);
    struct call releaser = {.client = testbed_client("")};
    releaser.lock = testbed_lock(releaser.client, "job", LONG_MS, 0);
    struct call waiter = {.client = releaser.client, .name = "job"};
    if (_i == SAME_CLIENT) {
        call_wait_for_lock(&waiter);
    } else {
        /* So far away that it would lose any race. */
        const struct links *links = links_start();
        queue_join(&waiter, testbed_client_via(links, ""));
        for (int node = 0; node < 3; node++) {
            relay_delay(links->to[node], RELAY_REQUESTS, 30000);
        }
    }

    call_start(&releaser, release_and_come_back);
    WAIT_UNTIL(waiter.done || releaser.done);
    ck_assert(!releaser.done);
    assert_served(&waiter);
    assert_served(&releaser);
}
END_TEST

START_TEST(a_wait_ends_busy_and_gives_up_its_place)
{
    nodes_start(3);
    redlock_client *client = testbed_client(NO_RETRIES);
    redlock_lock *held =
        testbed_lock(_i == SAME_CLIENT ? client : testbed_client(""), "job", LONG_MS, 0);

    const int64_t began_ms = now_ms();
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 300, 0, &lock), REDLOCK_BUSY);
    ck_assert_int_ge(now_ms() - began_ms, 299);
    ck_assert_error_says("job");
    WAIT_UNTIL(nodes_with_key("job:redlock-queue") == 0);
    ck_assert_str_eq(log_line("error: "), "");
    ck_assert_ok(redlock_release(held));
}
END_TEST

static const redlock_status reasons[] = {REDLOCK_BUSY, REDLOCK_NO_QUORUM};

START_TEST(a_thread_that_gives_up_behind_another_is_told_the_real_reason)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job theirs");
    struct call head = {.client = testbed_client(""), .name = "job"};
    if (reasons[_i] == REDLOCK_NO_QUORUM) {
        nodes_each(cluster_kill, 0, 0);
    }
    call_wait_for_lock(&head);

    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(head.client, "job", LONG_MS, 200, 0, &lock), reasons[_i]);
    client_close(head.client);
    ck_assert_status(call_finish(&head), REDLOCK_CANCELLED);
}
END_TEST

START_TEST(a_canceller_ends_its_own_waiters_and_the_next_moves_up)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    redlock_canceller *canceller = NULL;
    ck_assert_ok(redlock_canceller_new(&canceller));
    redlock_client *client = testbed_client(NO_RETRIES);
    struct call head = {.options.canceller = canceller};
    struct call local = {.client = client, .name = "job", .options.canceller = canceller};
    struct call remote = {.options.canceller = canceller};
    struct call spared = {.client = client, .name = "job"};
    queue_join(&head, client);
    call_wait_for_lock(&local);
    queue_join(&remote, testbed_client(NO_RETRIES));
    call_wait_for_lock(&spared);

    redlock_cancel(canceller);
    ck_assert_status(call_finish(&head), REDLOCK_CANCELLED);
    ck_assert_status(call_finish(&local), REDLOCK_CANCELLED);
    ck_assert_status(call_finish(&remote), REDLOCK_CANCELLED);
    redlock_canceller_free(canceller);
    ck_assert(!spared.done);
    ck_assert_ok(redlock_release(lock));
    assert_served(&spared);
}
END_TEST

START_TEST(a_cancel_spares_a_granted_lock_and_refuses_later_acquires)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS};
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    redlock_lock *granted = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &granted));

    redlock_cancel(options.canceller);
    redlock_lock *later = NULL;
    ck_assert_status(redlock_acquire_with(client, "later", &options, &later), REDLOCK_CANCELLED);
    redlock_canceller_free(options.canceller);
    ck_assert_ok(redlock_extend(granted, LONG_MS));
    ck_assert_ok(redlock_release(granted));
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

/* Connecting may take two minutes here, which is longer than the test may. */
START_TEST(a_wait_runs_out_although_the_first_connection_is_still_being_made)
{
    nodes_start(3);
    nodes_each(cluster_freeze, 0, 2);
    redlock_client *client = client_open(cluster_nodes(cluster), "timeout=100ms");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 100, 0, &lock), REDLOCK_NO_QUORUM);
    ck_assert_error_says("still connecting");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("waiting");
    suite_add(suite, an_uncontended_acquire_is_one_plain_set);
    suite_add(suite, acquires_are_plain_again_once_the_contention_is_over);
    suite_add(suite, a_single_attempt_does_not_queue);
    suite_add(suite, a_release_wakes_the_waiter_also_after_its_subscription_was_lost);
    suite_add(suite, clients_agree_on_the_node_of_the_queue_whatever_the_order_of_their_lists);
    suite_add(suite, processes_are_served_in_order_of_arrival);
    suite_add(suite, threads_of_one_client_queue_locally_and_in_order);
    suite_add(suite, a_release_wakes_no_herd);
    suite_add_loop(suite, the_releaser_does_not_barge_back_in, 0, RIVALS);
    suite_add_loop(suite, a_wait_ends_busy_and_gives_up_its_place, 0, RIVALS);
    suite_add_loop(suite, a_thread_that_gives_up_behind_another_is_told_the_real_reason, 0,
                   COUNT_OF(reasons));
    suite_add(suite, a_canceller_ends_its_own_waiters_and_the_next_moves_up);
    suite_add(suite, a_cancel_spares_a_granted_lock_and_refuses_later_acquires);
    suite_add(suite, a_wait_runs_out_although_the_first_connection_is_still_being_made);
    return suite;
}
