/* repair.c: a renewing holder keeps its key on every node that it can reach, and its connections
 * working. Where the ttl is LONG_MS no renewal falls due, so only a repair can bring a key back. */

#include "support/queue.h"

enum { ROUND_TRIP_MS = 30 };

static void wait_until_on_every_node(const redlock_lock *lock)
{
    WAIT_UNTIL(nodes_with_value("job", redlock_value(lock)) == cluster_size(cluster));
}

/* Returns once the node has turned down that many more refills: the holder keeps trying. Each
 * comes after an extension, and both read the key. */
static void wait_for_refills(int node, int count)
{
    redisContext *monitor = monitor_start(node);
    const int64_t began_ms = now_ms();
    for (int reads = 0; reads < 2 * count;) {
        void *line = NULL;
        ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
        ck_assert_int_eq(redisGetReply(monitor, &line), REDIS_OK);
        reads += count_in(((redisReply *)line)->str, "lua] \"get\" \"job\"");
        freeReplyObject(line);
    }
    redisFree(monitor);
}

static const struct {
    const char *name;
    redlock_options options;
    bool adopted;
} grants[] = {
    {"plain", {.flags = REDLOCK_RENEW}, false},
    {"fenced", {.flags = REDLOCK_RENEW | REDLOCK_FENCE}, false},
    {"shared", {.flags = REDLOCK_RENEW | REDLOCK_SHARED}, false},
    {"adopted", {.flags = REDLOCK_RENEW}, true},
};

START_TEST(a_lock_on_a_bare_quorum_takes_the_last_node_once_that_is_free)
{
    nodes_start(3);
    nodes_do(2, 2, "SET job late PX %d", LONG_MS);
    redlock_client *client = testbed_client_via(links_start_in_zone(0, ROUND_TRIP_MS), "");
    redlock_options options = grants[_i].options;
    options.size = sizeof options;
    options.ttl_ms = LONG_MS;
    redlock_lock *lock = NULL;
    if (grants[_i].adopted) {
        nodes_do(0, 1, "SET job ours PX %d", LONG_MS);
        ck_assert_ok(redlock_adopt(client, "job", "ours", &options, &lock));
    } else {
        ck_assert_ok(redlock_acquire_with(client, "job", &options, &lock));
    }
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) >= 3);

    nodes_do(2, 2, "DEL job");
    WAIT_UNTIL(nodes_with_key("job") == 3);
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_lock_handed_to_a_waiter_reaches_the_node_where_the_release_came_late)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0);
    struct call waiter = {.options.flags = REDLOCK_RENEW};
    queue_join(&waiter, testbed_client(""));
    const int late = (queue_node() + 1) % 3;
    links_hold(links, RELAY_REQUESTS, late, late);
    ck_assert_ok(redlock_release(lock));
    ck_assert_ok(call_finish(&waiter));
    wait_for_refills(late, 1);

    links_each(links, relay_heal, late, late);
    wait_until_on_every_node(waiter.lock);
    ck_assert_ok(redlock_release(waiter.lock));
}
END_TEST

/* The stray key stands for a standby's attempt, which got to the empty node first. */
START_TEST(a_rolling_restart_is_survived_although_each_first_refill_finds_the_node_taken)
{
    nodes_start(3);
    const struct links *links = links_start_in_zone(0, ROUND_TRIP_MS);
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, REDLOCK_RENEW);

    for (int node = 0; node < 3; node++) {
        links_each(links, relay_cut, node, node);
        nodes_each(cluster_start_empty, node, node);
        nodes_do(node, node, "SET job standby PX %d", LONG_MS);
        links_each(links, relay_heal, node, node);
        wait_for_refills(node, 1);
        nodes_do(node, node, "DEL job");
        wait_until_on_every_node(lock);
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_stalled_node_is_refilled_as_soon_as_it_answers_again)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "timeout=1s");
    links_hold(links, RELAY_BOTH, 2, 2);
    ck_assert_ok(try_acquire(client, "other", LONG_MS));
    client_wait_connected(client, 2);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);

    links_each(links, relay_heal, 2, 2);
    wait_until_on_every_node(lock);
    ck_assert_uint_eq(relay_accepted(links->to[2]), 1);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(repairs_back_off_and_stop_once_every_node_has_the_key)
{
    nodes_start(3);
    nodes_do(2, 2, "SET job stray PX %d", LONG_MS);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);
    wait_for_refills(2, 2);
    ASSERT_STAYS(redlock_count(client, REDLOCK_COUNT_EXTENDED) < 16, 200);

    nodes_do(2, 2, "DEL job");
    wait_until_on_every_node(lock);
    client_flush(client); /* the last round may refill before it has won */
    const uint64_t rounds = redlock_count(client, REDLOCK_COUNT_EXTENDED);
    ASSERT_STAYS(redlock_count(client, REDLOCK_COUNT_EXTENDED) == rounds, 600);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

enum ending { RELEASED, DETACHED, BROKEN };

/* A bare SET would put a broken lock back: only a whole round sees the break's marker. */
START_TEST(no_repair_follows_a_release_a_detach_or_a_break)
{
    nodes_start(3);
    nodes_do(2, 2, "SET job stray PX %d", LONG_MS);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);
    wait_for_refills(2, 2);

    if (_i == RELEASED) {
        ck_assert_ok(redlock_release(lock));
    } else if (_i == DETACHED) {
        redlock_detach(lock);
    } else {
        ck_assert_ok(redlock_break(testbed_client(""), "job", redlock_value(lock)));
        ck_assert(loss_is_announced(lock, PATIENCE_MS));
    }
    client_flush(client); /* of any refill that was on its way */
    nodes_do(2, 2, "DEL job");
    ASSERT_STAYS(nodes_with_key("job") == (_i == DETACHED ? 2 : 0), 300);
    if (_i == BROKEN) {
        ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    }
}
END_TEST

/* Left alone, a silent connection would be kept for over connect_timeout, which is 2 minutes. */
START_TEST(a_lock_outlives_a_firewall_that_forgets_its_connections)
{
    enum { TTL_MS = 4000 };
    nodes_start(3);
    const struct links *links = links_start_in_zone(0, ROUND_TRIP_MS);
    redlock_client *client = testbed_client_via(links, "timeout=1s");
    redlock_lock *lock = testbed_lock(client, "job", TTL_MS, REDLOCK_RENEW);
    links_each(links, relay_silence, 0, 2);

    WAIT_UNTIL(relay_accepted(links->to[0]) + relay_accepted(links->to[1]) > 2);
    const uint64_t renewals = redlock_count(client, REDLOCK_COUNT_EXTENDED);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) > renewals ||
               loss_is_announced(lock, 0));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("repair");
    suite_add_loop(suite, a_lock_on_a_bare_quorum_takes_the_last_node_once_that_is_free, 0,
                   COUNT_OF(grants));
    suite_add(suite, a_lock_handed_to_a_waiter_reaches_the_node_where_the_release_came_late);
    suite_add(suite, a_rolling_restart_is_survived_although_each_first_refill_finds_the_node_taken);
    suite_add(suite, a_stalled_node_is_refilled_as_soon_as_it_answers_again);
    suite_add(suite, repairs_back_off_and_stop_once_every_node_has_the_key);
    suite_add_loop(suite, no_repair_follows_a_release_a_detach_or_a_break, RELEASED, BROKEN + 1);
    suite_add(suite, a_lock_outlives_a_firewall_that_forgets_its_connections);
    return suite;
}
