/* api.c: keys and values as other clients see them, arguments, counters and the log. */

#include <stdlib.h>
#include <unistd.h>

#include "support/testbed.h"

static char *name_of_length(size_t length)
{
    return format("%0*d", (int)length, 0);
}

enum { DEFAULT_OWNER, NAMED_OWNER };

START_TEST(a_value_is_forty_hex_digits_and_the_owner)
{
    char host[256] = "";
    ck_assert_int_eq(gethostname(host, sizeof host - 1), 0);
    nodes_start(1);
    redlock_lock *lock =
        must_acquire(testbed_client(_i == NAMED_OWNER ? "owner=worker-7" : ""), "job", LONG_MS, 0);

    const char *value = redlock_value(lock);
    ck_assert_uint_eq(strspn(value, "0123456789abcdef"), 40);
    ck_assert_str_eq(value + 40,
                     _i == NAMED_OWNER ? "@worker-7" : format("@%s:%d", host, (int)getpid()));
    ck_assert_uint_eq(redlock_fence(lock), 0);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(every_attempt_has_a_fresh_value)
{
    nodes_start(2);
    nodes_do(1, 1, "SET job theirs");
    redlock_client *client = testbed_client("retry_delay=2ms");
    redisContext *monitor = monitor_start(0);
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 100, 0, &lock), REDLOCK_BUSY);
    client_close(client);

    static const char set[] = "\"SET\" \"job\" \"";
    int attempts = 0;
    for (const char *at = monitor_finish(monitor, 0); (at = strstr(at, set)) != NULL; attempts++) {
        const char *command = format("%.*s", (int)strlen(set) + 40, at);
        ck_assert_lacks(++at, command);
    }
    ck_assert_int_gt(attempts, 1);
}
END_TEST

START_TEST(the_key_is_the_prefix_and_the_name_as_they_are)
{
    const char *names[] = {
        "a b\r\nFLUSHALL\r\n", "%s%n", "\xff\xfe\x1b[2J", "'\"]]--", "*", "redlock-x",
        name_of_length(1024)};
    nodes_start(1);
    nodes_trust(cluster_nodes(cluster), "prefix=app:");
    redlock_client *client = testbed_client("prefix=app:");
    for (int i = 0; i < COUNT_OF(names); i++) {
        redlock_lock *lock = must_acquire(client, names[i], LONG_MS, 0);
        ck_assert_str_eq(nodes_keys(), format("app:%s\n", names[i]));
        ck_assert_ok(redlock_extend(lock, LONG_MS));
        ck_assert_ok(redlock_release(lock));
    }
}
END_TEST

START_TEST(a_binary_value_or_another_type_means_held)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    nodes_do(0, 0, "SET binary %b", "\0\xff\r\n", (size_t)4);
    nodes_do(0, 0, "HSET hash field value");

    for (unsigned flags = 0; flags <= REDLOCK_FENCE; flags += REDLOCK_FENCE) {
        redlock_lock *lock = NULL;
        ck_assert_status(redlock_acquire(client, "binary", LONG_MS, 50, flags, &lock),
                         REDLOCK_BUSY);
        ck_assert_status(redlock_acquire(client, "hash", LONG_MS, 50, flags, &lock), REDLOCK_BUSY);
    }
    ck_assert_str_eq(node_says(0, "STRLEN binary"), "4");
    ck_assert_str_eq(node_says(0, "HGET hash field"), "value");
}
END_TEST

START_TEST(a_message_shows_an_odd_name_safely)
{
    nodes_start(1);
    nodes_do(0, 0, "SET %s theirs", "job\x1b[2J\r\a");
    ck_assert_status(try_acquire(testbed_client(""), "job\x1b[2J\r\a", LONG_MS), REDLOCK_BUSY);
    ck_assert_error_says("job");
    ck_assert_ptr_null(strpbrk(redlock_last_error(), "\x1b\r\a"));
}
END_TEST

START_TEST(a_bad_argument_is_invalid_before_anything_is_sent)
{
    const struct {
        const char *name;
        redlock_options options;
        const char *cause;
    } cases[] = {
        {NULL, {.ttl_ms = 1000}, "name"},
        {"", {.ttl_ms = 1000}, "name"},
        {name_of_length(1025), {.ttl_ms = 1000}, "1024"},
        {"job:redlock-fence", {.ttl_ms = 1000}, ":redlock-"},
        {"job", {.ttl_ms = 0}, "ttl"},
        {"job", {.ttl_ms = -1}, "ttl"},
        {"job", {.ttl_ms = INT64_MIN}, "ttl"},
        {"job", {.ttl_ms = 2}, "ttl"},
        {"job", {.ttl_ms = INT64_MAX}, "ttl"},
        {"job", {.ttl_ms = 60001}, "max_ttl"},
        {"job", {.ttl_ms = 1000, .wait_ms = -2}, "wait"},
        {"job", {.ttl_ms = 1000, .flags = 16}, "flag"},
        {"job", {.ttl_ms = 1000, .max_hold_ms = -1}, "max_hold"},
    };
    nodes_start(1);
    redlock_client *client = testbed_client("max_ttl=1m");
    redisContext *monitor = monitor_start(0);

    for (int i = 0; i < COUNT_OF(cases); i++) {
        redlock_options options = cases[i].options;
        options.size = sizeof options;
        redlock_lock *lock = (redlock_lock *)&options;
        ck_assert_status(redlock_acquire_with(client, cases[i].name, &options, &lock),
                         REDLOCK_INVALID);
        ck_assert_error_says(cases[i].cause);
        ck_assert_ptr_null(lock);
    }
    client_close(client);
    ck_assert_str_eq(monitor_finish_without_guard(monitor, 0), "");
}
END_TEST

/* PEXPIRE would take such a ttl as an order to delete the key, and report success. */
START_TEST(a_bad_ttl_does_not_extend_or_end_a_lock)
{
    static const int64_t ttls_ms[] = {0, -1, 2, LONG_MS + 1, INT64_MAX};
    nodes_start(1);
    redlock_lock *lock = must_acquire(testbed_client("max_ttl=10m"), "job", LONG_MS, 0);
    redisContext *monitor = monitor_start(0);
    for (int i = 0; i < COUNT_OF(ttls_ms); i++) {
        ck_assert_status(redlock_extend(lock, ttls_ms[i]), REDLOCK_INVALID);
        ck_assert_error_says("ttl");
    }
    ck_assert_int_eq(monitor_count_scripts(monitor, 0), 0);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_bad_node_list_is_invalid_before_any_connection)
{
    nodes_start(1);
    const struct links *links = links_start();
    const char *lists[] = {NULL, "", format("%s,127.0.0.1:99999", links->nodes),
                           format("%s,%s", links->nodes, links->nodes)};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        redlock_client *client = (redlock_client *)lists;
        ck_assert_status(redlock_open(lists[i], NULL, &client), REDLOCK_INVALID);
        ck_assert_ptr_null(client);
        ck_assert_str_ne(redlock_last_error(), "");
    }
    ck_assert_uint_eq(relay_accepted(links->to[0]), 0);
}
END_TEST

START_TEST(null_is_refused_or_ignored)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    redlock_view *view = NULL;
    redlock_health *health = NULL;
    int fd = 0;
    const redlock_status refusals[] = {
        redlock_open(cluster_nodes(cluster), NULL, NULL),
        redlock_acquire(NULL, "job", LONG_MS, 0, 0, &lock),
        redlock_acquire(client, "job", LONG_MS, 0, 0, NULL),
        redlock_acquire_with(client, "job", NULL, &lock),
        redlock_adopt(NULL, "job", "value", NULL, &lock),
        redlock_adopt(client, NULL, "value", NULL, &lock),
        redlock_adopt(client, "job", NULL, NULL, &lock),
        redlock_adopt(client, "job", "value", NULL, NULL),
        redlock_canceller_new(NULL),
        redlock_extend(NULL, LONG_MS),
        redlock_loss_fd(NULL, &fd),
        redlock_loss_fd(NULL, NULL),
        redlock_inspect(NULL, "job", &view),
        redlock_inspect(client, NULL, &view),
        redlock_inspect(client, "job", NULL),
        redlock_break(NULL, "job", NULL),
        redlock_break(client, NULL, NULL),
        redlock_probe(NULL, NULL, &health),
        redlock_probe(client, NULL, NULL),
    };
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        ck_assert_msg(refusals[i] == REDLOCK_INVALID, "call %d gave %d", i, refusals[i]);
    }
    ck_assert_int_eq(fd, -1);
    ck_assert_int_eq(redlock_validity_ms(NULL), 0);
    ck_assert_uint_eq(redlock_count(NULL, REDLOCK_COUNT_ATTEMPTS), 0);
    ck_assert_ok(redlock_release(NULL));
    redlock_detach(NULL);
    redlock_cancel(NULL);
    redlock_canceller_free(NULL);
    redlock_view_free(NULL);
    redlock_health_free(NULL);
    redlock_close(NULL);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(options_from_a_later_release_work_unless_they_ask_for_something_new)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    struct {
        redlock_options known;
        int64_t added;
    } later = {.known = {.size = sizeof later, .ttl_ms = LONG_MS}};
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &later.known, &lock));
    ck_assert_ok(redlock_release(lock));

    later.added = 1;
    ck_assert_status(redlock_acquire_with(client, "job", &later.known, &lock), REDLOCK_INVALID);
    later.known.size = 0;
    ck_assert_status(redlock_acquire_with(client, "job", &later.known, &lock), REDLOCK_INVALID);
    ck_assert_error_says("size");
}
END_TEST

START_TEST(the_longest_wait_does_not_overflow)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    nodes_do(0, 0, "SET job theirs PX 200");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, INT64_MAX, 0, &lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(the_nodes_given_to_open_replace_those_of_the_config)
{
    nodes_start(2);
    const char *settings = format("nodes=%s", cluster_address(cluster, 0));
    redlock_detach(must_acquire(client_open(NULL, settings), "first", LONG_MS, 0));
    redlock_detach(
        must_acquire(client_open(cluster_address(cluster, 1), settings), "second", LONG_MS, 0));
    ck_assert_str_eq(nodes_keys(), "first\nsecond\n");
    ck_assert_int_gt(node_pttl(0, "first"), 0);
    ck_assert_int_gt(node_pttl(1, "second"), 0);
}
END_TEST

START_TEST(each_thread_has_its_own_last_error)
{
    nodes_start(1);
    struct call call = {.client = testbed_client(""), .name = "job", .options.ttl_ms = -1};
    call_acquire(&call);
    ck_assert_status(call_finish(&call), REDLOCK_INVALID);
    ck_assert_contains(call.error, "ttl");
    ck_assert_str_eq(redlock_last_error(), "");
}
END_TEST

START_TEST(every_status_has_its_own_words)
{
    for (int status = REDLOCK_OK; status <= REDLOCK_SYSTEM; status++) {
        for (int other = status + 1; other <= REDLOCK_SYSTEM + 1; other++) {
            ck_assert_str_ne(redlock_strerror((redlock_status)status),
                             redlock_strerror((redlock_status)other));
        }
    }
    ck_assert_str_eq(redlock_version(), PACKAGE_VERSION);
}
END_TEST

START_TEST(the_counters_tell_what_happened)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *kept = testbed_lock(client, "kept", LONG_MS, 0);
    redlock_lock *lost = testbed_lock(client, "lost", LONG_MS, 0);
    ck_assert_status(try_acquire(client, "kept", LONG_MS), REDLOCK_BUSY);
    ck_assert_ok(try_acquire(client, "brief", LONG_MS));
    nodes_do(0, 0, "DEL kept");
    ck_assert_ok(redlock_extend(kept, LONG_MS));
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_REFILLED) == 1);
    nodes_do(0, 2, "DEL lost");
    ck_assert_status(redlock_extend(lost, LONG_MS), REDLOCK_LOST);
    nodes_each(cluster_kill, 0, 1);
    client_wait_connected(client, 1);
    ck_assert_status(try_acquire(client, "late", LONG_MS), REDLOCK_NO_QUORUM);

    static const uint64_t expected[] = {
        [REDLOCK_COUNT_ATTEMPTS] = 5, [REDLOCK_COUNT_ACQUIRED] = 3,
        [REDLOCK_COUNT_BUSY] = 1,     [REDLOCK_COUNT_NO_QUORUM] = 1,
        [REDLOCK_COUNT_EXTENDED] = 1, [REDLOCK_COUNT_REFILLED] = 1,
        [REDLOCK_COUNT_LOST] = 1,     [REDLOCK_COUNT_CONNECTS] = 3,
        [REDLOCK_COUNT_HELD_NOW] = 1, [REDLOCK_COUNT_CONNECTED_NOW] = 1,
    };
    for (int counter = 0; counter < COUNT_OF(expected); counter++) {
        const uint64_t count = redlock_count(client, (redlock_counter)counter);
        ck_assert_msg(count == expected[counter], "counter %d is %d", counter, (int)count);
    }
    ck_assert_uint_eq(redlock_count(client, (redlock_counter)1000), 0);
    redlock_detach(kept);
    redlock_detach(lost);
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_HELD_NOW), 0);
}
END_TEST

START_TEST(the_time_of_waits_and_holds_is_counted_while_they_last_and_no_longer)
{
    enum { SPAN_MS = 100 };
    nodes_start(3);
    redlock_client *holder = testbed_client("");
    struct call waiter = {.client = testbed_client(""), .name = "job"};
    const int64_t began_ms = now_ms();
    redlock_lock *job = testbed_lock(holder, "job", LONG_MS, 0);
    redlock_lock *other = testbed_lock(holder, "other", LONG_MS, 0);
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(redlock_count(waiter.client, REDLOCK_COUNT_WAITING_NOW) == 1);
    sleep_ms(SPAN_MS);
    ck_assert_uint_ge(redlock_count(waiter.client, REDLOCK_COUNT_WAITED_MS), SPAN_MS);
    ck_assert_uint_eq(redlock_count(waiter.client, REDLOCK_COUNT_HELD_MS), 0);
    ck_assert_uint_ge(redlock_count(holder, REDLOCK_COUNT_HELD_MS), SPAN_MS + SPAN_MS);

    ck_assert_ok(redlock_release(job));
    redlock_detach(other);
    ck_assert_ok(call_finish(&waiter));
    const uint64_t waited_ms = redlock_count(waiter.client, REDLOCK_COUNT_WAITED_MS);
    const uint64_t held_ms = redlock_count(holder, REDLOCK_COUNT_HELD_MS);
    const uint64_t passed_ms = (uint64_t)(now_ms() - began_ms + 1);
    ck_assert_uint_le(waited_ms, passed_ms);
    ck_assert_uint_le(held_ms, 2 * passed_ms);
    ASSERT_STAYS(redlock_count(waiter.client, REDLOCK_COUNT_WAITED_MS) == waited_ms &&
                     redlock_count(holder, REDLOCK_COUNT_HELD_MS) == held_ms,
                 SPAN_MS);
    ck_assert_ok(redlock_release(waiter.lock));
}
END_TEST

START_TEST(the_log_tells_of_a_connection_an_outage_once_and_a_loss)
{
    nodes_start(1);
    const char *address = cluster_address(cluster, 0);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", SHORT_MS, REDLOCK_RENEW);
    nodes_each(cluster_kill, 0, 0);
    WAIT_UNTIL(strstr(log_text(), "error: ") != NULL && strstr(log_text(), "warning: ") != NULL);

    ck_assert_contains(log_line("info: "), address);
    ck_assert_contains(log_line("warning: "), address);
    ck_assert_contains(log_line("error: "), "job");
    ck_assert_int_le(count_in(log_text(), "warning: "), 3);
    redlock_detach(lock);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("api");
    suite_add_loop(suite, a_value_is_forty_hex_digits_and_the_owner, DEFAULT_OWNER,
                   NAMED_OWNER + 1);
    suite_add(suite, every_attempt_has_a_fresh_value);
    suite_add(suite, the_key_is_the_prefix_and_the_name_as_they_are);
    suite_add(suite, a_binary_value_or_another_type_means_held);
    suite_add(suite, a_message_shows_an_odd_name_safely);
    suite_add(suite, a_bad_argument_is_invalid_before_anything_is_sent);
    suite_add(suite, a_bad_ttl_does_not_extend_or_end_a_lock);
    suite_add(suite, a_bad_node_list_is_invalid_before_any_connection);
    suite_add(suite, null_is_refused_or_ignored);
    suite_add(suite, options_from_a_later_release_work_unless_they_ask_for_something_new);
    suite_add(suite, the_longest_wait_does_not_overflow);
    suite_add(suite, the_nodes_given_to_open_replace_those_of_the_config);
    suite_add(suite, each_thread_has_its_own_last_error);
    suite_add(suite, every_status_has_its_own_words);
    suite_add(suite, the_counters_tell_what_happened);
    suite_add(suite, the_time_of_waits_and_holds_is_counted_while_they_last_and_no_longer);
    suite_add(suite, the_log_tells_of_a_connection_an_outage_once_and_a_loss);
    return suite;
}
