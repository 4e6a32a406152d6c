/* quorum.c: who gets a lock, and what the others are told, as nodes fail. */

#include <stdlib.h>

#include "support/many.h"

START_TEST(a_lock_excludes_others_until_it_is_released)
{
    nodes_start(_i);
    redlock_client *first = client_connect(cluster_nodes(cluster), "", _i);
    redlock_client *second = client_connect(cluster_nodes(cluster), "", _i);

    redlock_lock *lock = testbed_lock(first, "job", LONG_MS, 0);
    ck_assert_status(try_acquire(second, "job", LONG_MS), REDLOCK_BUSY);
    ck_assert_error_says("job");
    ck_assert_status(try_acquire(first, "job", LONG_MS), REDLOCK_BUSY);
    ck_assert_ok(try_acquire(second, "another job", LONG_MS));
    ck_assert_int_eq(nodes_with_value("job", redlock_value(lock)), _i);

    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_ok(try_acquire(second, "job", LONG_MS));
}
END_TEST

START_TEST(the_first_call_on_a_new_client_waits_for_its_connections)
{
    nodes_start(3);
    const struct links *links = links_start();
    for (int node = 0; node < 3; node++) {
        relay_delay(links->to[node], RELAY_BOTH, 20000);
    }
    ck_assert_ok(try_acquire(client_open(links->nodes, ""), "job", LONG_MS));
}
END_TEST

/* On another thread, so that waiting for a silent node is a failure and not just slow. */
static redlock_status acquire_extend_and_release(struct call *call)
{
    redlock_lock *lock = must_acquire(call->client, "job", LONG_MS, 0);
    ck_assert_int_eq(nodes_with_value("job", redlock_value(lock)), cluster_size(cluster) / 2 + 1);
    ck_assert_status(try_acquire(call->client, "job", LONG_MS), REDLOCK_BUSY);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    return redlock_release(lock);
}

static const struct {
    bool (*fault)(struct cluster *, int);
    int nodes;
    enum { BEFORE_OPENING, WHILE_OPEN } when;
} minorities[] = {
    {cluster_kill, 3, BEFORE_OPENING},   {cluster_kill, 3, WHILE_OPEN},
    {cluster_freeze, 3, BEFORE_OPENING}, {cluster_freeze, 3, WHILE_OPEN},
    {cluster_kill, 4, BEFORE_OPENING},   {cluster_kill, 4, WHILE_OPEN},
    {cluster_freeze, 4, BEFORE_OPENING}, {cluster_freeze, 4, WHILE_OPEN},
    {cluster_kill, 5, BEFORE_OPENING},   {cluster_kill, 5, WHILE_OPEN},
    {cluster_freeze, 5, BEFORE_OPENING}, {cluster_freeze, 5, WHILE_OPEN},
};

START_TEST(a_failed_minority_changes_nothing)
{
    const int count = minorities[_i].nodes;
    const int failed = (count - 1) / 2;
    const bool before_opening = minorities[_i].when == BEFORE_OPENING;
    nodes_start(count);
    struct call call = {.client = before_opening ? NULL : testbed_client("")};
    nodes_each(minorities[_i].fault, 0, failed - 1);
    if (before_opening) {
        call.client = client_open(cluster_nodes(cluster), "");
    }

    call_start(&call, acquire_extend_and_release);
    ck_assert_ok(call_finish(&call));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_dead_majority_is_no_quorum_at_once)
{
    const int count = _i;
    const int dead = (count + 1) / 2;
    nodes_start(count);
    nodes_each(cluster_kill, 0, dead - 1);
    redlock_client *client = client_open(cluster_nodes(cluster), "");

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    for (int node = 0; node < dead; node++) {
        ck_assert_error_says(cluster_address(cluster, node));
    }
    ck_assert_error_says("refused");
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_frozen_majority_is_no_quorum_after_the_timeout)
{
    nodes_start(5);
    redlock_client *client = testbed_client("timeout=300ms");
    client_flush(client); /* or the silence would count from an earlier command */
    client_wait_connected(client, 5);
    nodes_each(cluster_freeze, 0, 2);

    const int64_t began_ms = now_ms();
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_int_ge(now_ms() - began_ms, 299);
    ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
    for (int node = 0; node <= 2; node++) {
        ck_assert_error_says(cluster_address(cluster, node));
    }
}
END_TEST

START_TEST(nodes_frozen_before_the_client_opens_do_not_hang_it)
{
    nodes_start(3);
    nodes_each(cluster_freeze, 0, 1);
    redlock_client *client = client_open(cluster_nodes(cluster), "connect_timeout=300ms");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 0));
    ck_assert_error_says(cluster_address(cluster, 1));
}
END_TEST

START_TEST(a_client_that_reaches_two_of_five_never_wins)
{
    nodes_start(5);
    const struct links *links = links_start();
    links_each(links, relay_cut, 2, 4);
    redlock_client *client = client_connect(links->nodes, "retry_delay=10ms", 2);

    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 50, 0, &lock), REDLOCK_NO_QUORUM);

    const uint64_t attempts = redlock_count(client, REDLOCK_COUNT_ATTEMPTS);
    struct call waiter = {.client = client, .name = "job"};
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(waiter.done || redlock_count(client, REDLOCK_COUNT_ATTEMPTS) > attempts + 5);
    client_close(client);
    ck_assert_status(call_finish(&waiter), REDLOCK_CANCELLED);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

enum { ALL_ANSWER, ONE_IS_FROZEN };

START_TEST(a_tie_is_busy_at_once)
{
    /* Two of four are held. The last node does not matter, so it may as well be frozen. */
    nodes_start(4);
    struct call call = {.client = testbed_client(""), .name = "job", .options.ttl_ms = LONG_MS};
    nodes_do(0, 1, "SET job theirs");
    if (_i == ONE_IS_FROZEN) {
        nodes_each(cluster_freeze, 3, 3);
    }
    call_acquire(&call);
    ck_assert_status(call_finish(&call), REDLOCK_BUSY);
    WAIT_UNTIL(nodes_with_key("job") == 2);
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 2);
}
END_TEST

START_TEST(held_is_not_busy_when_too_few_nodes_answer)
{
    nodes_start(5);
    redlock_client *client = testbed_client("");
    nodes_do(0, 4, "SET job theirs");
    nodes_each(cluster_kill, 0, 2);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_stray_key_on_a_minority_is_outvoted_and_left_alone)
{
    nodes_start(5);
    nodes_do(0, 1, "SET job stray");
    ck_assert_ok(try_acquire(testbed_client(""), "job", LONG_MS));
    WAIT_UNTIL(nodes_with_key("job") == 2);
    ck_assert_int_eq(nodes_with_value("job", "stray"), 2);
}
END_TEST

START_TEST(sixteen_of_thirty_one_nodes_are_a_quorum_and_fifteen_are_not)
{
    nodes_reserve(31);
    nodes_replace(15, 30);
    redlock_client *client = client_connect(cluster_nodes(cluster), "", 16);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    nodes_each(cluster_kill, 30, 30);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_waiting_acquire_outlasts_an_outage_and_says_why_it_waits)
{
    nodes_start(3);
    nodes_each(cluster_kill, 0, 2);
    struct call call = {.client = client_open(cluster_nodes(cluster), ""),
                        .name = "job",
                        .options = {.ttl_ms = LONG_MS, .wait_ms = REDLOCK_FOREVER}};
    call_acquire(&call);
    WAIT_UNTIL(strstr(log_text(), "error: ") != NULL);
    ck_assert_contains(log_text(), "job");

    nodes_replace(0, 2);
    ck_assert_ok(call_finish(&call));
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(release_says_how_the_lock_ended)
{
    static const struct {
        int deleted;
        int killed;
        redlock_status status;
    } cases[] = {
        {2, 0, REDLOCK_OK},        {3, 0, REDLOCK_LOST}, {2, 2, REDLOCK_OK},
        {0, 3, REDLOCK_NO_QUORUM}, {3, 2, REDLOCK_LOST},
    };
    nodes_start(5);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, cases[_i].deleted - 1, "DEL job");
    nodes_each(cluster_kill, 5 - cases[_i].killed, 4);

    ck_assert_status(redlock_release(lock), cases[_i].status);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(reconnects_back_off_and_never_give_up)
{
    nodes_start(1);
    nodes_each(cluster_kill, 0, 0);
    const struct links *links = links_start();
    const int64_t began_ms = now_ms();
    redlock_client *client = client_open(links->nodes, "");
    WAIT_UNTIL(relay_accepted(links->to[0]) >= 7);
    ck_assert_int_ge(now_ms() - began_ms, 300);

    nodes_each(cluster_start_empty, 0, 0);
    client_wait_connected(client, 1);
}
END_TEST

START_TEST(a_node_with_a_full_backlog_gets_no_more_and_is_named)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_each(cluster_freeze, 0, 0);
    /* Over 10,000 commands. One at a time, they would take a loaded machine a minute. */
    for (int i = 0; i < 80; i++) {
        struct batch batch;
        batch_start(&batch, client, format("job%d.", i), 64, (redlock_options){.ttl_ms = LONG_MS});
        batch_await(&batch);
        batch_end(&batch);
    }
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    nodes_each(cluster_kill, 1, 1);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("is too slow: ");
    /* What is in flight or owed, and reads of the record, go beyond the limit of 8192. */
    const long backlog =
        strtol(strstr(redlock_last_error(), "slow: ") + strlen("slow: "), NULL, 10);
    ck_assert_int_ge(backlog, 8192);
    ck_assert_int_lt(backlog, 9000);

    nodes_each(cluster_thaw, 0, 0);
    WAIT_UNTIL(try_acquire(client, "job", LONG_MS) == REDLOCK_OK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("quorum");
    suite_add_loop(suite, a_lock_excludes_others_until_it_is_released, 1, 6);
    suite_add(suite, the_first_call_on_a_new_client_waits_for_its_connections);
    suite_add_loop(suite, a_failed_minority_changes_nothing, 0, COUNT_OF(minorities));
    suite_add_loop(suite, a_dead_majority_is_no_quorum_at_once, 1, 6);
    suite_add(suite, a_frozen_majority_is_no_quorum_after_the_timeout);
    suite_add(suite, nodes_frozen_before_the_client_opens_do_not_hang_it);
    suite_add(suite, a_client_that_reaches_two_of_five_never_wins);
    suite_add_loop(suite, a_tie_is_busy_at_once, ALL_ANSWER, ONE_IS_FROZEN + 1);
    suite_add(suite, held_is_not_busy_when_too_few_nodes_answer);
    suite_add(suite, a_stray_key_on_a_minority_is_outvoted_and_left_alone);
    suite_add(suite, sixteen_of_thirty_one_nodes_are_a_quorum_and_fifteen_are_not);
    suite_add(suite, a_waiting_acquire_outlasts_an_outage_and_says_why_it_waits);
    suite_add_loop(suite, release_says_how_the_lock_ended, 0, 5);
    suite_add(suite, reconnects_back_off_and_never_give_up);
    suite_add(suite, a_node_with_a_full_backlog_gets_no_more_and_is_named);
    return suite;
}
