/* names.c: one lock on several names. */

#include "async/loop.h"
#include "crowd.h"
#include "support/queue.h"

#define PLAIN ((redlock_options){0})
#define FENCED ((redlock_options){.flags = REDLOCK_FENCE})

START_TEST(all_names_get_one_value_whatever_their_order_and_repeats)
{
    nodes_start(3);
    redisContext *monitor = monitor_start(0);
    redlock_lock *lock = must_take(host_in(0, _i, ""), ARGV("b", "a", "b", "c"), PLAIN);
    for (const char *const *name = ARGV("a", "b", "c"); *name != NULL; name++) {
        WAIT_UNTIL(nodes_with_value(*name, redlock_value(lock)) == 3);
    }
    ck_assert_int_eq(monitor_count_scripts(monitor, 0), 1);
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(*nodes_keys() == '\0');
}
END_TEST

START_TEST(opposite_orders_neither_deadlock_nor_overlap_and_each_names_tokens_rise)
{
    nodes_start(3);
    struct member members[] = {{host_in(0, _i, ""), ARGV("x", "y"), FENCED, .hold_ms = 2},
                               {host_in(1, _i, ""), ARGV("y", "x"), FENCED, .hold_ms = 2},
                               {host_in(2, _i, ""), ARGV("z", "y"), FENCED, .hold_ms = 2}};
    crowd_start(members, COUNT_OF(members));
    crowd_await_turns(members, COUNT_OF(members), 5);
    crowd_stop(members, COUNT_OF(members));
}
END_TEST

/* Each name is always wanted by two others, so the two are never free at once by chance. */
START_TEST(users_of_single_names_do_not_starve_it_nor_it_them)
{
    nodes_start(3);
    struct member members[] = {{host_in(0, _i, ""), ARGV("x", "y"), FENCED, .hold_ms = 5},
                               {host_in(1, _i, ""), ARGV("x"), FENCED, .hold_ms = 23},
                               {host_in(2, _i, ""), ARGV("x"), FENCED, .hold_ms = 23},
                               {host_in(0, _i, ""), ARGV("y"), FENCED, .hold_ms = 37},
                               {host_in(1, _i, ""), ARGV("y"), FENCED, .hold_ms = 37}};
    crowd_start(members, COUNT_OF(members));
    crowd_await_turns(members, COUNT_OF(members), 5);
    crowd_stop(members, COUNT_OF(members));
}
END_TEST

static redlock_status wait_for_both(struct call *call)
{
    return take(call->client, ARGV("x", "y"), (redlock_options){.wait_ms = REDLOCK_FOREVER},
                &call->lock);
}

START_TEST(its_place_in_a_queue_lapses_so_that_the_holder_of_its_other_name_goes_on)
{
    nodes_start(3);
    redlock_client *client = host_in(0, _i, "");
    redlock_lock *x = must_take(client, ARGV("x"), PLAIN);
    redlock_lock *y = must_take(client, ARGV("y"), PLAIN);
    struct call both = {.client = host_in(1, _i, "")};
    call_start(&both, wait_for_both);
    WAIT_UNTIL(nodes_with_key("x:redlock-queue") == 3);
    ck_assert_ok(redlock_release(x));

    x = must_take(client, ARGV("x"), (redlock_options){.wait_ms = REDLOCK_FOREVER});
    ck_assert(!both.done);
    ck_assert_ok(redlock_release(x));
    ck_assert_ok(redlock_release(y));
    ck_assert_ok(call_finish(&both));
    ck_assert_ok(redlock_release(both.lock));
}
END_TEST

static const redlock_options kinds[] = {
    {0}, {.flags = REDLOCK_FENCE}, {.flags = REDLOCK_SHARED}, {.wait_ms = 100}};

START_TEST(a_failed_attempt_leaves_nothing)
{
    nodes_start(3);
    nodes_do(0, 0, "SET b theirs");
    nodes_do(1, 1, "RPUSH c theirs");
    ck_assert_status(try_take(host_in(2, 1, ""), ARGV("a", "b", "c"), kinds[_i]), REDLOCK_BUSY);
    ck_assert_error_says("\"a\", \"b\", \"c\" is busy");
    WAIT_UNTIL(nodes_with_key("a") + nodes_with_key("b") + nodes_with_key("c") == 2);
    ck_assert(node_holds(0, "b", "theirs"));
}
END_TEST

START_TEST(its_token_is_above_each_names_last_and_below_each_names_next)
{
    nodes_start(3);
    nodes_do(0, 2, "SET b:redlock-fence 8000000000000000");
    redlock_client *client = testbed_client("");
    redlock_lock *both = must_take(client, ARGV("a", "b"), FENCED);
    const uint64_t token = redlock_fence(both);
    ck_assert_uint_gt(token, 8000000000000000);
    ck_assert_ok(redlock_release(both));

    redlock_lock *one = must_take(client, ARGV("a"), FENCED);
    ck_assert_uint_gt(redlock_fence(one), token);
    ck_assert_ok(redlock_release(one));
}
END_TEST

enum loss { EXPIRED, BROKEN };

START_TEST(one_name_lost_is_the_lock_lost_and_the_release_tries_every_key)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_take(client, ARGV("a", "b"), PLAIN);
    WAIT_UNTIL(nodes_with_key("b") == 3);
    if (_i == BROKEN) {
        ck_assert_ok(redlock_break(client, "b", NULL));
    } else {
        nodes_do(0, 2, "DEL b");
    }
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("a") + nodes_with_key("b") == 0);
}
END_TEST

START_TEST(an_adopted_lock_refills_a_node_that_has_only_some_of_its_keys)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_take(client, ARGV("a", "b"), PLAIN);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);
    WAIT_UNTIL(nodes_with_key("b") == 3);
    nodes_do(2, 2, "DEL b");

    const redlock_options renewing = {sizeof renewing, LONG_MS, .flags = REDLOCK_RENEW};
    ck_assert_status(redlock_adopt_all(client, ARGV("a", "c"), 2, value, NULL, &lock),
                     REDLOCK_LOST);
    ck_assert_ok(redlock_adopt_all(client, ARGV("b", "a"), 2, value, &renewing, &lock));
    WAIT_UNTIL(nodes_with_value("b", value) == 3);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

/* Such a command is over 128 KB, and has 128 keys. */
START_TEST(the_most_and_longest_names_work_and_one_more_is_refused)
{
    nodes_start(1);
    const char *settings = format("prefix=%01024d", 0);
    nodes_trust(cluster_nodes(cluster), settings);
    redlock_client *client = testbed_client(settings);
    const char *names[66] = {0};
    for (int i = 0; i < 64; i++) {
        names[i] = format("%01024d", i);
    }
    redlock_lock *lock = must_take(client, names, FENCED);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_ok(redlock_release(lock));

    names[64] = "one more";
    ck_assert_status(try_take(client, names, PLAIN), REDLOCK_INVALID);
    ck_assert_error_says("the limit is 64");
}
END_TEST

static const struct {
    redlock_options options;
    const char *second_name;
    const char *says;
} conflicts[] = {
    {{.flags = REDLOCK_SHARED | REDLOCK_FENCE}, NULL, "cannot have a fencing token"},
    {{.flags = REDLOCK_SHARED, .slots = 2}, NULL, "cannot be shared"},
    {{.slots = 2}, "b", "cannot have several names"},
    {{.slots = 1025}, NULL, "the limit is 1024"},
    {{0}, "", "name is empty"},
};

START_TEST(what_no_kind_allows_is_invalid_before_anything_is_sent)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redisContext *monitor = monitor_start(0);
    for (int i = 0; i < COUNT_OF(conflicts); i++) {
        ck_assert_status(
            try_take(client, ARGV("a", conflicts[i].second_name), conflicts[i].options),
            REDLOCK_INVALID);
        ck_assert_error_says(conflicts[i].says);
    }
    ck_assert_str_eq(monitor_finish_without_guard(monitor, 0), "");
}
END_TEST

static void wait_for_job_and(const char *name, struct result *result)
{
    const redlock_options options = {sizeof options, LONG_MS, .wait_ms = REDLOCK_FOREVER};
    const uint64_t refusals = redlock_count(loop_client, REDLOCK_COUNT_BUSY);
    ck_assert_ok(redlock_acquire_async(loop, ARGV("job", name), 2, &options, record, result));
    WAIT_UNTIL(redlock_count(loop_client, REDLOCK_COUNT_BUSY) > refusals);
}

static int served;

static void count_and_release(struct result *result)
{
    ck_assert_int_le(queue_length(), 1);
    ck_assert_ok(redlock_release(result->lock));
    served++;
}

/* With a place each, their check-ins would grow as the square of their number. */
START_TEST(a_clients_waiters_with_a_name_in_common_have_one_place_in_its_queue)
{
    static struct result results[40];
    nodes_start(1);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", LONG_MS, 0);
    loop_start(testbed_client(""));
    for (int i = 0; i < COUNT_OF(results); i++) {
        results[i].then = count_and_release;
        wait_for_job_and(format("own%d", i), &results[i]);
        ck_assert_int_le(queue_length(), 1);
    }
    ck_assert_ok(redlock_release(lock));
    for (int i = 0; i < COUNT_OF(results); i++) {
        ck_assert_ok(await(&results[i]));
    }
    ck_assert_int_eq(served, COUNT_OF(results));
    loop_free();
}
END_TEST

START_TEST(one_of_them_that_waits_for_its_other_name_lets_the_next_pass)
{
    nodes_start(1);
    nodes_do(0, 0, "MSET job theirs taken theirs");
    loop_start(testbed_client(""));
    struct result first = {0};
    struct result second = {0};
    wait_for_job_and("taken", &first);
    WAIT_UNTIL(queue_length() == 1);
    wait_for_job_and("free", &second);
    nodes_do(0, 0, "DEL job");
    ck_assert_ok(await(&second));
    ck_assert_ok(redlock_release(second.lock));
    nodes_do(0, 0, "DEL taken");
    ck_assert_ok(await(&first));
    ck_assert_ok(redlock_release(first.lock));
    loop_free();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("names");
    const int each = COUNT_OF(networks);
    suite_add_loop(suite, all_names_get_one_value_whatever_their_order_and_repeats, 0, each);
    suite_add_loop(suite, opposite_orders_neither_deadlock_nor_overlap_and_each_names_tokens_rise,
                   0, each);
    suite_add_loop(suite, users_of_single_names_do_not_starve_it_nor_it_them, 0, each);
    suite_add_loop(suite, its_place_in_a_queue_lapses_so_that_the_holder_of_its_other_name_goes_on,
                   0, each);
    suite_add_loop(suite, a_failed_attempt_leaves_nothing, 0, COUNT_OF(kinds));
    suite_add(suite, its_token_is_above_each_names_last_and_below_each_names_next);
    suite_add_loop(suite, one_name_lost_is_the_lock_lost_and_the_release_tries_every_key, EXPIRED,
                   BROKEN + 1);
    suite_add(suite, an_adopted_lock_refills_a_node_that_has_only_some_of_its_keys);
    suite_add(suite, the_most_and_longest_names_work_and_one_more_is_refused);
    suite_add(suite, what_no_kind_allows_is_invalid_before_anything_is_sent);
    suite_add(suite, a_clients_waiters_with_a_name_in_common_have_one_place_in_its_queue);
    suite_add(suite, one_of_them_that_waits_for_its_other_name_lets_the_next_pass);
    return suite;
}
