/* watch.c: following who holds a lock. */

#include "support/losses.h"
#include "support/queue.h"

struct watcher {
    redlock_client *client;
    redlock_dispatcher *dispatcher;
    redlock_canceller *canceller;
    const char *last; /* the holder's value, or a word for the state */
    int reports;
};

static void take_report(void *context, redlock_status status, const redlock_view *view)
{
    struct watcher *watcher = context;
    ck_assert_str_ne(watcher->last, "ended");
    ck_assert_status(status, view != NULL ? REDLOCK_OK : REDLOCK_CANCELLED);
    const char *before = watcher->last;
    if (view == NULL) {
        watcher->last = "ended";
    } else if (view->verdict->state == REDLOCK_KEY_HELD) {
        watcher->last = format("%s", view->verdict->value);
    } else if (view->verdict->state == REDLOCK_KEY_SHARED) {
        watcher->last = format("%zu readers", view->readers);
    } else {
        watcher->last = view->verdict->state == REDLOCK_KEY_FREE ? "free" : "unknown";
    }
    ck_assert_str_ne(watcher->last, before);
    watcher->reports++;
}

static void watch(struct watcher *watcher, redlock_client *client)
{
    *watcher = (struct watcher){.client = client, .last = ""};
    ck_assert_ok(redlock_dispatcher_new(client, &watcher->dispatcher));
    ck_assert_ok(redlock_canceller_new(&watcher->canceller));
    ck_assert_ok(
        redlock_watch(watcher->dispatcher, "job", watcher->canceller, take_report, watcher));
}

static void await_report(struct watcher *watcher, const char *expected)
{
    while (strcmp(watcher->last, expected) != 0) {
        ck_assert_msg(redlock_dispatch(watcher->dispatcher, PATIENCE_MS) > 0,
                      "the watch still says %s, not %s", watcher->last, expected);
    }
}

static void unwatch(struct watcher *watcher)
{
    redlock_dispatcher_free(watcher->dispatcher);
    redlock_canceller_free(watcher->canceller);
    ck_assert_str_eq(watcher->last, "ended");
}

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 20}};

static redlock_client *client_in_zone(int zone, int network)
{
    return testbed_client_via(links_start_in_zone(zone, networks[network].round_trip_ms), "");
}

START_TEST(a_watch_follows_a_hand_over_and_a_release)
{
    nodes_start(3);
    struct watcher watcher;
    watch(&watcher, client_in_zone(0, _i));
    await_report(&watcher, "free");
    redlock_lock *lock = testbed_lock(client_in_zone(1, _i), "job", LONG_MS, 0);
    await_report(&watcher, redlock_value(lock));
    struct call waiter = {0};
    queue_join(&waiter, client_in_zone(2, _i));

    ck_assert_ok(redlock_release(lock));
    ck_assert_ok(call_finish(&waiter));
    await_report(&watcher, redlock_value(waiter.lock));
    ck_assert_ok(redlock_release(waiter.lock));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

static const struct {
    const char *name;
    bool is_held;
    const char *rule;
} flushes[] = {{"under a holder", true, "+ping"},
               {"for a user without PING", true, "-ping"},
               {"of a lock that was last seen free", false, "+ping"}};

/* The holder is detached, so nobody puts the key back; and the horizon outlasts the test. */
START_TEST(a_lock_that_the_nodes_forgot_is_not_shown_as_free)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER default %s", flushes[_i].rule);
    const char *value = flushes[_i].is_held ? leave_lock(LONG_MS) : "free";
    struct watcher watcher;
    watch(&watcher, testbed_client("max_ttl=10m"));
    await_report(&watcher, value);

    nodes_do(0, 2, "FLUSHALL");
    WAIT_UNTIL(redlock_dispatch(watcher.dispatcher, 0) > 0);
    ck_assert_str_eq(watcher.last, "unknown");
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(testbed_client("max_ttl=10m"), "job", &view));
    ck_assert_int_eq(view->verdict->state, REDLOCK_KEY_UNKNOWN);
    ck_assert_contains(view->verdict->problem, "the nodes are young");
    redlock_view_free(view);

    ck_assert_ok(redlock_trust(watcher.client, 1));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

START_TEST(nodes_younger_than_a_day_do_not_outvote_a_key_that_is_far_away)
{
    nodes_start_aged(3, HOUR_S);
    nodes_do(2, 2, "SET job theirs");
    const struct links *links = links_start();
    links_delay(links, 50, 2, 2);
    struct watcher watcher;
    watch(&watcher, testbed_client_via(links, ""));
    WAIT_UNTIL(redlock_dispatch(watcher.dispatcher, 0) > 0);
    ck_assert_str_eq(watcher.last, "unknown");
    nodes_do(2, 2, "DEL job");
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

START_TEST(a_release_is_published_to_a_watcher_who_is_no_waiter)
{
    nodes_start_patient(3);
    redlock_client *holder = testbed_client("");
    redlock_lock *lock = testbed_lock(holder, "job", LONG_MS, 0);
    struct watcher watcher;
    watch(&watcher, testbed_client(""));
    await_report(&watcher, redlock_value(lock));
    const int node = queue_node();
    WAIT_UNTIL(strcmp(node_says(node, "PUBSUB CHANNELS"), "job:redlock-queue\n") == 0);
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(holder, "job", &view));
    ck_assert_uint_eq(view->waiters, 0);
    redlock_view_free(view);

    redisContext *monitor = monitor_start(node);
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_contains(monitor_finish(monitor, node), "\"publish\" \"job:redlock-queue\"");
    await_report(&watcher, "free");
    unwatch(&watcher);
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
}
END_TEST

START_TEST(a_watch_notices_what_nobody_publishes)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs PX %d", LONG_MS);
    struct watcher watcher;
    watch(&watcher, client_in_zone(0, _i));
    await_report(&watcher, "theirs");
    nodes_do(0, 2, "DEL job");
    await_report(&watcher, "free");
    nodes_do(0, 2, "SET job expiring PX %d", LONG_MS);
    await_report(&watcher, "expiring");
    nodes_do(0, 2, "PEXPIRE job 50");
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

START_TEST(a_watch_counts_readers)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *first = must_acquire(client, "job", LONG_MS, REDLOCK_SHARED);
    struct watcher watcher;
    watch(&watcher, client);
    await_report(&watcher, "1 readers");
    redlock_lock *second = must_acquire(client, "job", LONG_MS, REDLOCK_SHARED);
    await_report(&watcher, "2 readers");
    ck_assert_ok(redlock_release(first));
    await_report(&watcher, "1 readers");
    ck_assert_ok(redlock_release(second));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

START_TEST(a_watch_goes_on_through_a_restart_of_every_node)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, REDLOCK_RENEW);
    struct watcher watcher;
    watch(&watcher, client_in_zone(0, _i));
    await_report(&watcher, redlock_value(lock));
    for (int node = 0; node < 3; node++) {
        nodes_each(cluster_start_empty, node, node);
        WAIT_UNTIL(node_holds(node, "job", redlock_value(lock)));
        client_wait_connected(watcher.client, 3);
    }
    WAIT_UNTIL(redlock_dispatch(watcher.dispatcher, 0) == 0 && nodes_channels() > 0);

    ck_assert_ok(redlock_release(lock));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

static bool replace(struct cluster *nodes, int node)
{
    (void)nodes;
    nodes_replace(node, node);
    return true;
}

static const struct {
    const char *name;
    bool (*fault)(struct cluster *, int);
    bool (*cure)(struct cluster *, int);
    const char *settings;
    int ttl_ms;
    const char *afterwards;
} outages[] = {
    {"frozen", cluster_freeze, cluster_thaw, "timeout=300ms", LONG_MS, "theirs"},
    {"frozen, and the key ends before the timeout", cluster_freeze, cluster_thaw, "", RENEWED_MS,
     "free"},
    {"dead", cluster_kill, replace, "", LONG_MS, "free"},
};

START_TEST(a_watch_stops_naming_a_holder_that_no_quorum_confirms)
{
    nodes_start(3);
    redlock_client *client = testbed_client(outages[_i].settings);
    nodes_do(0, 2, "SET job theirs PX %d", outages[_i].ttl_ms);
    struct watcher watcher;
    watch(&watcher, client);
    await_report(&watcher, "theirs");

    nodes_each(outages[_i].fault, 0, 1);
    await_report(&watcher, "unknown");
    nodes_each(outages[_i].cure, 0, 1);
    await_report(&watcher, outages[_i].afterwards);
    unwatch(&watcher);
}
END_TEST

START_TEST(a_frozen_minority_does_not_delay_a_watch)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_each(cluster_freeze, 0, 0);
    struct watcher watcher;
    watch(&watcher, client);
    await_report(&watcher, "free");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    await_report(&watcher, redlock_value(lock));
    ck_assert_ok(redlock_release(lock));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

START_TEST(a_user_without_channels_can_watch)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER default -subscribe -publish");
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    struct watcher watcher;
    watch(&watcher, client);
    await_report(&watcher, redlock_value(lock));
    ck_assert_uint_eq(redlock_dispatch(watcher.dispatcher, 100), 0);
    ck_assert_ok(redlock_release(lock));
    await_report(&watcher, "free");
    unwatch(&watcher);
}
END_TEST

enum ending { CANCELLED, CANCELLED_BEFORE_ITS_FIRST_VIEW, CLIENT_CLOSED };

START_TEST(a_watch_ends_with_one_last_call_and_unsubscribes)
{
    nodes_start(3);
    struct watcher watcher;
    watch(&watcher, testbed_client(""));
    if (_i != CANCELLED_BEFORE_ITS_FIRST_VIEW) {
        await_report(&watcher, "free");
        WAIT_UNTIL(nodes_channels() == 1);
    }
    const int reports = watcher.reports;
    if (_i == CLIENT_CLOSED) {
        client_close(watcher.client);
    } else {
        redlock_cancel(watcher.canceller);
    }
    await_report(&watcher, "ended");
    ck_assert_int_eq(watcher.reports, reports + 1);
    WAIT_UNTIL(nodes_channels() == 0);
    unwatch(&watcher);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("watch");
    suite_add_loop(suite, a_watch_follows_a_hand_over_and_a_release, 0, COUNT_OF(networks));
    suite_add(suite, a_release_is_published_to_a_watcher_who_is_no_waiter);
    suite_add_loop(suite, a_watch_notices_what_nobody_publishes, 0, COUNT_OF(networks));
    suite_add_loop(suite, a_lock_that_the_nodes_forgot_is_not_shown_as_free, 0, COUNT_OF(flushes));
    suite_add(suite, nodes_younger_than_a_day_do_not_outvote_a_key_that_is_far_away);
    suite_add(suite, a_watch_counts_readers);
    suite_add_loop(suite, a_watch_goes_on_through_a_restart_of_every_node, 0, COUNT_OF(networks));
    suite_add_loop(suite, a_watch_stops_naming_a_holder_that_no_quorum_confirms, 0,
                   COUNT_OF(outages));
    suite_add(suite, a_frozen_minority_does_not_delay_a_watch);
    suite_add(suite, a_user_without_channels_can_watch);
    suite_add_loop(suite, a_watch_ends_with_one_last_call_and_unsubscribes, CANCELLED,
                   CLIENT_CLOSED + 1);
    return suite;
}
