/* fallback.c: a waiter gets the lock, and only a free one, when no release wakes it. */

#include <signal.h>
#include <unistd.h>

#include "async/loop.h"
#include "support/queue.h"

START_TEST(a_waiter_follows_a_holder_that_crashed)
{
    nodes_start(3);
    redlock_detach(testbed_lock(testbed_client(""), "job", LONG_MS, 0));
    struct call waiter = {.client = testbed_client(NO_RETRIES), .name = "job"};
    call_wait_for_lock(&waiter);
    nodes_do(0, 2, "PEXPIRE job 400");
    assert_served(&waiter);
}
END_TEST

enum ending { EXPIRES, IS_DETACHED, IS_BROKEN, ENDINGS };

START_TEST(a_waiter_follows_a_holder_of_its_own_client_that_never_releases)
{
    nodes_start(3);
    struct call waiter = {.client = testbed_client(""), .name = "job"};
    redlock_lock *lock =
        testbed_lock(waiter.client, "job", _i == IS_BROKEN ? LONG_MS : SHORT_MS, 0);
    call_wait_for_lock(&waiter);
    if (_i == IS_DETACHED) {
        redlock_detach(lock);
        lock = NULL;
    } else if (_i == IS_BROKEN) {
        ck_assert_ok(redlock_break(waiter.client, "job", redlock_value(lock)));
    }
    assert_served(&waiter);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_waiter_follows_another_redlock_client)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs PX %d", LONG_MS);
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(""));
    nodes_do(0, 2, "DEL job");
    assert_served(&waiter);
}
END_TEST

START_TEST(a_stray_key_on_the_node_of_the_queue_does_not_keep_a_waiter_waiting)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs PX %d", LONG_MS);
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(""));
    const int stray = queue_node();
    nodes_do((stray + 1) % 3, (stray + 1) % 3, "DEL job");
    nodes_do((stray + 2) % 3, (stray + 2) % 3, "DEL job");
    assert_served(&waiter);
}
END_TEST

static bool lose_subscriptions(struct cluster *nodes, int node)
{
    return cluster_run(nodes, node, "CLIENT KILL TYPE pubsub");
}

static bool deny_channels(struct cluster *nodes, int node)
{
    return cluster_run(nodes, node, "ACL SETUSER default resetchannels");
}

static bool forget_the_queue(struct cluster *nodes, int node)
{
    return cluster_run(nodes, node, "DEL job:redlock-queue");
}

static bool garble_the_queue(struct cluster *nodes, int node)
{
    return cluster_run(nodes, node, "SET job:redlock-queue %s", "not a list of ids");
}

static bool give_the_queue_another_type(struct cluster *nodes, int node)
{
    return cluster_run(nodes, node, "EVAL %s 1 job:redlock-queue",
                       "redis.call('del', KEYS[1]) redis.call('hset', KEYS[1], 'a', 'b')");
}

static bool (*const mishaps[])(struct cluster *, int) = {
    lose_subscriptions,          deny_channels, forget_the_queue,    garble_the_queue,
    give_the_queue_another_type, cluster_kill,  cluster_start_empty, cluster_freeze,
};

START_TEST(waiters_are_served_whatever_happens_to_the_queue)
{
    const char *settings = mishaps[_i] == cluster_freeze ? "timeout=1s" : "";
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(settings), "job", LONG_MS, 0);
    struct call waiters[2] = {0};
    queue_join(&waiters[0], testbed_client(settings));
    queue_join(&waiters[1], testbed_client(settings));
    const int node = queue_node();
    nodes_each(mishaps[_i], node, node);

    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(waiters[0].done || waiters[1].done);
    const int first = waiters[0].done ? 0 : 1;
    ck_assert(!waiters[1 - first].done);
    assert_served(&waiters[first]);
    assert_served(&waiters[1 - first]);
}
END_TEST

START_TEST(a_name_whose_helper_keys_are_denied_does_not_cost_other_names_their_queue)
{
    nodes_start(1);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 0, "ACL SETUSER default resetkeys ~job* ~bare ~" RECORD_KEY);
    redlock_client *client = testbed_client(NO_RETRIES);
    ck_assert_ok(redlock_release(testbed_lock(client, "bare", LONG_MS, 0)));
    struct call waiter = {0};
    queue_join(&waiter, client);
    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
}
END_TEST

START_TEST(a_false_wake_up_grants_nothing)
{
    nodes_start_patient(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(NO_RETRIES));
    const int node = queue_node();
    const char *id = node_says(node, "GET job:redlock-queue");
    WAIT_UNTIL(strcmp(node_says(node, "PUBLISH job:redlock-queue%s anything", id), "1") == 0);

    WAIT_UNTIL(redlock_count(waiter.client, REDLOCK_COUNT_BUSY) == 2);
    ck_assert(!waiter.done);
    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
}
END_TEST

static pid_t wait_in_a_child(void)
{
    const int ahead = queue_length();
    const pid_t child = child_fork();
    if (child == 0) {
        redlock_lock *lock = NULL;
        ck_assert_ok(
            redlock_acquire(testbed_client(""), "job", LONG_MS, REDLOCK_FOREVER, 0, &lock));
        ck_assert_ok(redlock_release(lock));
        clients_close();
        _exit(0);
    }
    queue_await(ahead + 1);
    return child;
}

/* A waiter drops the dead only from the queue that it goes by, and keeps the other nodes' alive. */
static bool another_waits_alone(const char *first_id)
{
    for (int node = 0; node < 3; node++) {
        const char *ids = node_says(node, "GET job:redlock-queue");
        if (strlen(ids) == 16 && strcmp(ids, first_id) != 0) {
            return true;
        }
    }
    return false;
}

static const int fates[] = {SIGKILL, SIGSTOP};

START_TEST(dead_or_frozen_waiters_lose_their_places_within_a_second)
{
    const int fate = fates[_i];
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs");
    pid_t children[2] = {wait_in_a_child()};
    const int node = queue_node();
    const char *first_id = NULL;
    WAIT_UNTIL(strlen(first_id = node_says(node, "GET job:redlock-queue")) == 16);
    children[1] = wait_in_a_child();
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(NO_RETRIES));
    kill(children[0], fate);
    kill(children[1], fate);

    /* The rest of the second is for the next waiter to notice. */
    ck_assert_int_le(node_pttl(node, format("job:redlock-queue%s", first_id)), 750);
    WAIT_UNTIL(another_waits_alone(first_id));
    nodes_do(0, 2, "DEL job");
    assert_served(&waiter);

    for (int i = 0; i < COUNT_OF(children); i++) {
        kill(children[i], SIGCONT);
        ck_assert_int_eq(child_finish(children[i]), fate == SIGKILL ? 128 + SIGKILL : 0);
    }
}
END_TEST

START_TEST(a_place_outlives_its_waiter_by_600_ms_more_for_each_thousand_locks_awaited)
{
    static struct result results[1000];
    nodes_start(1);
    nodes_do(0, 0, "EVAL %s 0", "for i = 0, 999 do redis.call('set', 'job' .. i, 1) end");
    loop_start(testbed_client(""));
    for (int i = 0; i < COUNT_OF(results); i++) {
        const redlock_options options = {.wait_ms = REDLOCK_FOREVER};
        ck_assert_ok(submit(format("job%d", i), options, &results[i]));
    }
    int64_t kept_ms = 0;
    WAIT_UNTIL((kept_ms = node_pttl(0, "job999:redlock-queue")) > 600);
    ck_assert_int_le(kept_ms, 1200);
    loop_free();
}
END_TEST

START_TEST(every_helper_key_expires)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs PX %d", LONG_MS);
    const pid_t child = wait_in_a_child();
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
    kill(child, SIGKILL);
    child_finish(child);
    WAIT_UNTIL(strcmp(nodes_keys(), "job\njob\njob\n") == 0);
}
END_TEST

START_TEST(a_waiter_that_cannot_reach_a_quorum_does_not_hold_up_the_next)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    const struct links *links = links_start();
    struct call cut_off = {0};
    struct call next = {0};
    queue_join(&cut_off, testbed_client_via(links, ""));
    queue_join(&next, testbed_client(""));
    const int node = queue_node();
    relay_cut(links->to[(node + 1) % 3]);
    relay_cut(links->to[(node + 2) % 3]);

    ck_assert_ok(redlock_release(lock));
    assert_served(&next);
    links_each(links, relay_heal, 0, 2);
    assert_served(&cut_off);
}
END_TEST

/* At the pace of the back-off alone, that many connections would outlast the test's patience. */
START_TEST(a_waiter_that_lacks_a_quorum_hurries_the_nodes_that_are_down)
{
    nodes_start(1);
    nodes_do(0, 0, "REPLICAOF 127.0.0.1 %d", cluster_spare_port(cluster));
    const struct links *links = links_start();
    struct call waiter = {.client = client_open(links->nodes, "retry_delay=10ms"), .name = "job"};
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(relay_accepted(links->to[0]) >= 60);
    nodes_do(0, 0, "REPLICAOF NO ONE");
    nodes_trust(cluster_nodes(cluster), "");
    assert_served(&waiter);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("fallback");
    suite_add(suite, a_waiter_follows_a_holder_that_crashed);
    suite_add_loop(suite, a_waiter_follows_a_holder_of_its_own_client_that_never_releases, 0,
                   ENDINGS);
    suite_add(suite, a_waiter_follows_another_redlock_client);
    suite_add(suite, a_stray_key_on_the_node_of_the_queue_does_not_keep_a_waiter_waiting);
    suite_add_loop(suite, waiters_are_served_whatever_happens_to_the_queue, 0, COUNT_OF(mishaps));
    suite_add(suite, a_name_whose_helper_keys_are_denied_does_not_cost_other_names_their_queue);
    suite_add(suite, a_false_wake_up_grants_nothing);
    suite_add_loop(suite, dead_or_frozen_waiters_lose_their_places_within_a_second, 0,
                   COUNT_OF(fates));
    suite_add(suite, a_place_outlives_its_waiter_by_600_ms_more_for_each_thousand_locks_awaited);
    suite_add(suite, every_helper_key_expires);
    suite_add(suite, a_waiter_that_cannot_reach_a_quorum_does_not_hold_up_the_next);
    suite_add(suite, a_waiter_that_lacks_a_quorum_hurries_the_nodes_that_are_down);
    return suite;
}
