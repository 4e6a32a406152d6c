/* list.c: finding every lock among the nodes' other keys. */

#include <stdlib.h>

#include "support/many.h"

#define OUR_VALUE "0123456789abcdef0123456789abcdef01234567@host"

/* A line for each lock, after a first newline. */
struct listing {
    const char *text;
    int count;
    int stop_at;
};

static int describe(void *context, const char *name, const redlock_view *view)
{
    static const char *const states[] = {"unknown", "free", "held", "other", "shared"};
    struct listing *listing = context;
    listing->text = format("%s%s %s slot=%u readers=%zu waiters=%zu\n", listing->text, name,
                           states[view->verdict->state], view->slot, view->readers, view->waiters);
    return ++listing->count == listing->stop_at;
}

static struct listing must_list(redlock_client *client, const char *prefix)
{
    struct listing listing = {.text = "\n"};
    ck_assert_ok(redlock_list(client, prefix, describe, &listing));
    return listing;
}

static void hold(redlock_client *client, const char *const *names, size_t count,
                 redlock_options options)
{
    redlock_lock *lock = NULL;
    options.size = sizeof options;
    options.ttl_ms = LONG_MS;
    ck_assert_ok(redlock_acquire_all(client, names, count, &options, &lock));
    redlock_detach(lock);
}

static const struct {
    const char *name;
    int64_t round_trip_ms;
    const char *prefix;
} setups[] = {{"no delay", 0, ""},
              {"zones, and a key prefix that looks like a pattern", 20, "[a]*:"}};

START_TEST(every_kind_of_lock_is_listed_once)
{
    nodes_start(3);
    const char *settings = format("prefix=%s", setups[_i].prefix);
    nodes_trust(cluster_nodes(cluster), settings);
    redlock_client *client =
        testbed_client_via(links_start_in_zone(0, setups[_i].round_trip_ms), settings);
    hold(client, ARGV("plain"), 1, (redlock_options){0});
    hold(client, ARGV("fenced"), 1, (redlock_options){.flags = REDLOCK_FENCE});
    hold(client, ARGV("hourly"), 1, (redlock_options){.cooldown_ms = LONG_MS});
    hold(client, ARGV("x", "y"), 2, (redlock_options){0});
    for (int i = 0; i < 2; i++) {
        hold(client, ARGV("read"), 1, (redlock_options){.flags = REDLOCK_SHARED});
        hold(client, ARGV("pool"), 1, (redlock_options){.slots = 2});
    }
    struct call waiter = {.client = testbed_client(settings), .name = "plain"};
    call_wait_for_lock(&waiter);

    struct listing listing;
    WAIT_UNTIL(strstr((listing = must_list(client, NULL)).text, "waiters=1") != NULL);
    ck_assert_contains(listing.text, "\nplain held slot=0 readers=0 waiters=1\n");
    ck_assert_contains(listing.text, "\nfenced held slot=0 readers=0 waiters=0\n");
    ck_assert_contains(listing.text, "\nhourly held ");
    ck_assert_contains(listing.text, "\nx held ");
    ck_assert_contains(listing.text, "\ny held ");
    ck_assert_contains(listing.text, "\nread shared slot=0 readers=2 ");
    ck_assert_contains(listing.text, "\npool held slot=0 ");
    ck_assert_contains(listing.text, "\npool held slot=1 ");
    ck_assert_int_eq(listing.count, 8);
    ck_assert_int_eq(must_list(client, "pool").count, 2);
    ck_assert_int_eq(must_list(client, "pool:").count, 0);
    client_close(waiter.client);
    ck_assert_status(call_finish(&waiter), REDLOCK_CANCELLED);
}
END_TEST

static int count_lock(void *context, const char *name, const redlock_view *view)
{
    int *seen = context;
    ck_assert_msg(strncmp(name, "job", 3) == 0, "%s is no lock", name);
    ck_assert_contains(view->verdict->value, "@lister");
    ck_assert_int_gt(view->verdict->ttl_ms, 0);
    seen[strtol(name + 3, NULL, 10)]++;
    return 0;
}

START_TEST(locks_are_found_among_many_keys_that_are_not_ours)
{
    enum { LOCKS = 300 };
    nodes_start(3);
    nodes_do(0, 2, "EVAL %s 0",
             "for i = 1, 5000 do redis.call('set', 'cache' .. i, i, 'PX', 600000) end "
             "redis.call('zadd', 'scores', 1, 'a') redis.call('pexpire', 'scores', 600000) "
             "redis.call('rpush', 'queue', 'a') redis.call('pexpire', 'queue', 600000)");
    nodes_do(0, 2, "SET forever " OUR_VALUE);
    nodes_do(0, 2, "SET theirs 0123456789abcdef0123456789abcdef PX %d", LONG_MS);
    nodes_do(0, 2, "SET %b " OUR_VALUE " PX %d", "nul\0byte", (size_t)8, LONG_MS);
    redlock_client *client = testbed_client("owner=lister");
    struct batch batch;
    batch_start(&batch, client, "job", LOCKS, (redlock_options){.ttl_ms = LONG_MS});
    batch_await(&batch);

    int seen[LOCKS] = {0};
    ck_assert_ok(redlock_list(client, "", count_lock, seen));
    for (int i = 0; i < LOCKS; i++) {
        ck_assert_int_eq(seen[i], 1);
    }
    ck_assert_int_eq(nodes_calls("keys"), 0);
    batch_end(&batch);
}
END_TEST

START_TEST(a_lock_is_judged_by_quorum_whichever_node_lacks_it)
{
    nodes_start(3);
    for (int node = 0; node < 3; node++) {
        nodes_do(0, 2, "SET held%d " OUR_VALUE " PX %d", node, LONG_MS);
        nodes_do(node, node, "DEL held%d", node);
        nodes_do(node, node, "SET stray%d " OUR_VALUE " PX %d", node, LONG_MS);
    }
    const struct listing listing = must_list(testbed_client(""), NULL);
    ck_assert_int_eq(listing.count, 3);
    ck_assert_int_eq(count_in(listing.text, "\nheld"), 3);
}
END_TEST

static const struct {
    const char *name;
    bool (*fault)(struct cluster *, int);
    int nodes;
    int failed;
    int locks;
    redlock_status status;
} outages[] = {
    {"one of three dead", cluster_kill, 3, 1, 1, REDLOCK_OK},
    {"two of five dead", cluster_kill, 5, 2, 1, REDLOCK_OK},
    {"one of three frozen", cluster_freeze, 3, 1, 1, REDLOCK_OK},
    {"two of three dead", cluster_kill, 3, 2, 1, REDLOCK_NO_QUORUM},
    {"two of three dead, and no key on the third", cluster_kill, 3, 2, 0, REDLOCK_NO_QUORUM},
    {"two of four dead, and no key on the others", cluster_kill, 4, 2, 0, REDLOCK_NO_QUORUM},
    {"two of four frozen, and no key on the others", cluster_freeze, 4, 2, 0, REDLOCK_NO_QUORUM},
};

/* The nodes that fail are the farthest, which a scan might never ask. */
START_TEST(a_list_needs_a_quorum_and_no_more)
{
    nodes_start(outages[_i].nodes);
    const int last_failed = outages[_i].failed - 1;
    const struct links *links = links_start();
    links_delay(links, 20, 0, last_failed);
    redlock_client *client =
        testbed_client_via(links, outages[_i].fault == cluster_freeze ? "timeout=1s" : "");
    if (outages[_i].locks > 0) {
        redlock_detach(testbed_lock(client, "job", LONG_MS, 0));
    }
    nodes_each(outages[_i].fault, 0, last_failed);

    struct listing listing = {.text = ""};
    ck_assert_status(redlock_list(client, NULL, describe, &listing), outages[_i].status);
    if (outages[_i].status == REDLOCK_OK) {
        ck_assert_str_eq(listing.text, "job held slot=0 readers=0 waiters=0\n");
    } else {
        ck_assert_int_eq(listing.count, 0);
        ck_assert_error_says("no quorum");
        ck_assert_error_says(relay_address(links->to[0]));
    }
}
END_TEST

START_TEST(a_prefix_is_text_and_no_pattern)
{
    static const char *const names[] = {"a*1", "a[b]2", "a?3", "a\\4", "ab5", "a[6"};
    static const char *const prefixes[] = {"a*", "a[b]", "a?", "a\\", "ab", "a[6"};
    nodes_start(3);
    redlock_client *client = testbed_client("");
    hold(client, names, COUNT_OF(names), (redlock_options){0});
    for (int i = 0; i < COUNT_OF(names); i++) {
        const struct listing listing = must_list(client, prefixes[i]);
        ck_assert_int_eq(listing.count, 1);
        ck_assert_contains(listing.text, format("\n%s held", names[i]));
    }
    ck_assert_int_eq(must_list(client, "*").count, 0);
}
END_TEST

static int close_client(void *context, const char *name, const redlock_view *view)
{
    (void)name, (void)view;
    redlock_client **client = context;
    client_close(*client);
    *client = NULL;
    return 0;
}

START_TEST(the_callback_may_stop_the_list_or_close_the_client)
{
    nodes_start(3);
    nodes_do(0, 2, "EVAL %s 0 " OUR_VALUE,
             "for i = 1, 1000 do redis.call('set', 'job' .. i, ARGV[1], 'PX', 600000) end");
    redlock_client *client = testbed_client("");
    struct listing listing = {.text = "", .stop_at = 2};
    ck_assert_ok(redlock_list(client, NULL, describe, &listing));
    ck_assert_int_eq(listing.count, 2);
    ck_assert_int_eq(nodes_calls("scan"), 1);

    ck_assert_status(redlock_list(client, NULL, NULL, NULL), REDLOCK_INVALID);
    ck_assert_status(redlock_list(client, format("%2000s", ""), describe, &listing),
                     REDLOCK_INVALID);
    ck_assert_status(redlock_list(client, NULL, close_client, &client), REDLOCK_CANCELLED);
}
END_TEST

START_TEST(a_user_who_may_not_scan_is_told_so)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER default -scan");
    struct listing listing = {.text = ""};
    ck_assert_status(redlock_list(testbed_client(""), NULL, describe, &listing), REDLOCK_NO_QUORUM);
    ck_assert_error_says("SCAN");
}
END_TEST

static int flush_at_first(void *context, const char *name, const redlock_view *view)
{
    (void)name;
    (void)view;
    int *count = context;
    if (++*count == 1) {
        nodes_do(0, 0, "FLUSHALL");
    }
    return 0;
}

START_TEST(a_list_during_which_the_node_loses_data_is_not_called_complete)
{
    nodes_start(1);
    nodes_do(0, 0, "EVAL %s 0 %s",
             "for i = 1, 3000 do redis.call('setex', 'job' .. i, 600, ARGV[1]) end", OUR_VALUE);
    int count = 0;
    ck_assert_status(redlock_list(testbed_client("max_ttl=10m"), "", flush_at_first, &count),
                     REDLOCK_NO_QUORUM);
    ck_assert_error_says("is young (flush");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("list");
    suite_add_loop(suite, every_kind_of_lock_is_listed_once, 0, COUNT_OF(setups));
    suite_add(suite, locks_are_found_among_many_keys_that_are_not_ours);
    suite_add(suite, a_lock_is_judged_by_quorum_whichever_node_lacks_it);
    suite_add_loop(suite, a_list_needs_a_quorum_and_no_more, 0, COUNT_OF(outages));
    suite_add(suite, a_prefix_is_text_and_no_pattern);
    suite_add(suite, the_callback_may_stop_the_list_or_close_the_client);
    suite_add(suite, a_user_who_may_not_scan_is_told_so);
    suite_add(suite, a_list_during_which_the_node_loses_data_is_not_called_complete);
    return suite;
}
