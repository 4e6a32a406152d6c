/* requests.c: submitting requests, and what their callbacks are told. */

#include <dirent.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loop.h"
#include "support/many.h"

#define ONCE ((redlock_options){0})
#define FOR_EVER ((redlock_options){.wait_ms = REDLOCK_FOREVER})

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 20}};

START_TEST(a_lock_is_acquired_extended_and_released_by_callbacks)
{
    nodes_start(3);
    loop_start(testbed_client_via(links_start_in_zone(0, networks[_i].round_trip_ms), ""));
    struct result acquired = {0}, extended = {0}, released = {0};
    ck_assert(!is_due(0));
    ck_assert_ok(submit("job", (redlock_options){.ttl_ms = LONG_MS / 2}, &acquired));
    ck_assert(is_due(PATIENCE_MS));
    ck_assert_int_eq(acquired.calls, 0);
    ck_assert_uint_eq(redlock_dispatch(loop, 0), 1);
    ck_assert(!is_due(0));
    ck_assert_ok(acquired.status);

    ck_assert_ok(redlock_extend_async(loop, acquired.lock, LONG_MS, record, &extended));
    ck_assert_ok(await(&extended));
    ck_assert_ptr_eq(extended.lock, acquired.lock);
    ck_assert_int_gt(redlock_validity_ms(acquired.lock), LONG_MS / 2);

    ck_assert_ok(redlock_release_async(loop, acquired.lock, record, &released));
    ck_assert_ok(await(&released));
    ck_assert_ptr_null(released.lock);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_submission_copies_what_it_is_given_and_does_not_wait_for_frozen_nodes)
{
    nodes_start(3);
    nodes_each(cluster_freeze, 0, 2);
    loop_start(client_open(cluster_nodes(cluster), ""));
    struct result result = {0};
    redlock_options options = ONCE;
    char name[] = "job";
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    ck_assert_ok(submit(name, options, &result));
    name[0] = 'x';
    redlock_canceller_free(options.canceller);
    ck_assert_uint_eq(redlock_dispatch(loop, 10), 0);

    nodes_each(cluster_thaw, 0, 2);
    ck_assert_ok(await(&result));
    ck_assert_int_ge(nodes_with_key("job"), 2);
    ck_assert_ok(redlock_release(result.lock));
}
END_TEST

START_TEST(each_callback_finds_its_own_requests_reasons)
{
    nodes_start(1);
    nodes_do(0, 0, "SET held theirs");
    nodes_do(0, 0, "ACL SETUSER default resetkeys ~held* ~" RECORD_KEY);
    loop_start(testbed_client(""));
    struct result held = {0}, denied = {0}, invalid = {0};
    ck_assert_ok(submit("denied", ONCE, &denied));
    ck_assert_ok(submit("held", ONCE, &held));
    ck_assert_status(submit("", ONCE, &invalid), REDLOCK_INVALID);
    WAIT_UNTIL(redlock_count(loop_client, REDLOCK_COUNT_ATTEMPTS) == 2);
    cluster_kill(cluster, 0);
    client_wait_connected(loop_client, 0);

    ck_assert_status(await(&held), REDLOCK_BUSY);
    ck_assert_contains(held.error, "\"held\" is busy");
    ck_assert_status(await(&denied), REDLOCK_NO_QUORUM);
    ck_assert_contains(denied.error, "permission");
    ck_assert_lacks(denied.error, "refused");
    ck_assert_ptr_null(denied.lock);
    loop_free();
    ck_assert_int_eq(invalid.calls, 0);
}
END_TEST

static struct result follower;

static void submit_and_dispatch_inside(struct result *result)
{
    ck_assert_ok(redlock_release_async(loop, result->lock, record, &follower));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_uint_eq(redlock_dispatch(loop, 50), 0);
}

START_TEST(one_dispatch_runs_only_what_was_due_and_a_nested_one_nothing)
{
    nodes_start(1);
    loop_start(testbed_client(""));
    struct result result = {.then = submit_and_dispatch_inside};
    ck_assert_ok(submit("job", ONCE, &result));
    ck_assert_uint_eq(redlock_dispatch(loop, REDLOCK_FOREVER), 1);
    ck_assert_int_eq(follower.calls, 0);
    ck_assert_ok(await(&follower));
}
END_TEST

static void use_blocking_calls(struct result *result)
{
    ck_assert_ok(redlock_extend(result->lock, LONG_MS));
    ck_assert_ok(redlock_release(result->lock));
}

START_TEST(the_two_styles_mix)
{
    nodes_start(3);
    loop_start(testbed_client(""));
    redlock_lock *lock = must_acquire(loop_client, "job", LONG_MS, 0);
    struct result waiter = {.then = use_blocking_calls};
    ck_assert_ok(submit("job", FOR_EVER, &waiter));
    ck_assert_ok(redlock_release_async(NULL, lock, NULL, NULL));
    ck_assert_ok(await(&waiter));
}
END_TEST

START_TEST(a_loss_is_reported_when_it_comes_and_also_afterwards)
{
    nodes_start(3);
    loop_start(testbed_client(""));
    redlock_lock *lock = testbed_lock(loop_client, "job", LONG_MS, 0);
    struct result before = {0}, after = {0}, extension = {0};
    ck_assert_ok(redlock_on_loss(loop, lock, record, &before));
    ck_assert(!is_due(20));

    nodes_do(0, 2, "DEL job");
    ck_assert_ok(redlock_extend_async(loop, lock, LONG_MS, record, &extension));
    ck_assert_status(await(&extension), REDLOCK_LOST);
    ck_assert_status(await(&before), REDLOCK_LOST);
    ck_assert_contains(before.error, "\"job\" is lost");
    ck_assert_ptr_eq(before.lock, lock);
    ck_assert_ok(redlock_on_loss(loop, lock, record, &after));
    ck_assert_status(await(&after), REDLOCK_LOST);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

/* ---- Many at once ---- */

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    while (readdir(tasks) != NULL) {
        count++;
    }
    closedir(tasks);
    return count;
}

/* The held replies keep the window full, for longer than the ttl of those that wait behind it. */
START_TEST(requests_beyond_the_window_wait_and_their_validity_starts_when_they_are_sent)
{
    enum { COUNT = 3000 };
    nodes_start(3);
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, ""));
    const int threads = count_threads();
    links_hold(links, RELAY_REPLIES, 0, 2);
    struct batch batch;
    batch_start(&batch, loop_client, "job", COUNT, (redlock_options){.ttl_ms = LONG_MS});
    struct result last = {0};
    ck_assert_ok(submit("last", (redlock_options){.ttl_ms = INT64_C(2) * SHORT_MS}, &last));
    ASSERT_STAYS(node_calls(0, "set") < COUNT, INT64_C(2) * SHORT_MS);
    ck_assert_int_eq(count_threads(), threads);

    links_each(links, relay_heal, 0, 2);
    ck_assert_ok(await(&last));
    redlock_release(last.lock);
    batch_await(&batch);
    batch_end(&batch);
}
END_TEST

enum { NAMES = 10, WAITERS_EACH = 30 };

static struct name {
    int served;
} names[NAMES];

static void released(void *context, redlock_status status, redlock_lock *lock)
{
    (void)lock;
    ck_assert_ok(status);
    ((struct name *)context)->served++;
}

static void take_turn(void *context, redlock_status status, redlock_lock *lock)
{
    struct name *name = context;
    ck_assert_ok(status);
    ck_assert_int_ge(nodes_with_value(format("job%d", (int)(name - names)), redlock_value(lock)),
                     2);
    ck_assert_ok(redlock_release_async(loop, lock, released, name));
}

START_TEST(hundreds_of_waiters_are_served_from_one_thread)
{
    nodes_start(3);
    loop_start(testbed_client_via(links_start_in_zone(0, networks[_i].round_trip_ms / 4), ""));
    const redlock_options options = {sizeof options, LONG_MS, .wait_ms = REDLOCK_FOREVER};
    for (int i = 0; i < NAMES * WAITERS_EACH; i++) {
        ck_assert_ok(redlock_acquire_async(loop, ARGV(format("job%d", i % NAMES)), 1, &options,
                                           take_turn, &names[i % NAMES]));
    }
    for (int i = 0; i < NAMES; i++) {
        while (names[i].served < WAITERS_EACH) {
            ck_assert_uint_gt(redlock_dispatch(loop, PATIENCE_MS), 0);
        }
    }
}
END_TEST

START_TEST(a_forked_child_can_neither_submit_nor_dispatch)
{
    nodes_start(1);
    loop_start(testbed_client(""));
    struct result result = {0};
    ck_assert_ok(submit("job", ONCE, &result));
    ck_assert(is_due(PATIENCE_MS));
    const pid_t child = child_fork();
    if (child == 0) {
        ck_assert_status(submit("other", ONCE, &result), REDLOCK_INVALID);
        ck_assert_uint_eq(redlock_dispatch(loop, 0), 0);
        redlock_dispatcher_free(loop);
        _exit(result.calls);
    }
    ck_assert_int_eq(child_finish(child), 0);
    ck_assert_ok(await(&result));
    ck_assert_ok(redlock_release(result.lock));
}
END_TEST

enum { BY_DISPATCHING, BY_FREEING, WAYS_TO_RUN };

static pid_t forked = -1;

static void fork_here(struct result *result)
{
    (void)result;
    forked = forked < 0 ? child_fork() : forked;
}

START_TEST(a_child_that_a_callback_forks_runs_no_further_callback)
{
    nodes_start(1);
    loop_start(testbed_client(""));
    struct result results[2] = {{.then = fork_here}, {.then = fork_here}};
    ck_assert_ok(submit("a", ONCE, &results[0]));
    ck_assert_ok(submit("b", ONCE, &results[1]));
    WAIT_UNTIL(redlock_count(loop_client, REDLOCK_COUNT_ACQUIRED) == 2);
    if (_i == BY_DISPATCHING) {
        redlock_dispatch(loop, 0);
    } else {
        loop_free();
    }
    if (forked == 0) {
        _exit(results[0].calls + results[1].calls);
    }
    ck_assert_int_eq(child_finish(forked), 1);
    ck_assert_ok(redlock_release(results[0].lock));
    ck_assert_ok(redlock_release(results[1].lock));
}
END_TEST

/* The parent's request lies on a stack that the child is free to use again. */
START_TEST(an_inherited_canceller_forgets_the_parents_requests)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job theirs");
    struct call waiter = {.client = testbed_client(""), .name = "job", .options = FOR_EVER};
    waiter.options.ttl_ms = LONG_MS;
    ck_assert_ok(redlock_canceller_new(&waiter.options.canceller));
    call_acquire(&waiter);
    WAIT_UNTIL(redlock_count(waiter.client, REDLOCK_COUNT_BUSY) > 0);
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t size = 0;
    ck_assert_int_eq(pthread_getattr_np(waiter.thread, &attributes), 0);
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);

    const pid_t child = child_fork();
    if (child == 0) {
        ck_assert_int_eq(mprotect(stack, size, PROT_NONE), 0);
        redlock_cancel(waiter.options.canceller);
        _exit(0);
    }
    ck_assert_int_eq(child_finish(child), 0);
    ck_assert(!waiter.done);
    redlock_cancel(waiter.options.canceller);
    ck_assert_status(call_finish(&waiter), REDLOCK_CANCELLED);
    redlock_canceller_free(waiter.options.canceller);
}
END_TEST

static void exit_here(struct result *result)
{
    _exit(result->status == REDLOCK_CANCELLED ? 0 : 1);
}

START_TEST(a_process_may_exit_in_the_callback_of_a_grant_that_it_cancelled)
{
    nodes_start(3);
    const pid_t child = child_fork();
    if (child == 0) {
        loop_start(testbed_client(""));
        redlock_options options = ONCE;
        ck_assert_ok(redlock_canceller_new(&options.canceller));
        struct result result = {.then = exit_here};
        ck_assert_ok(submit("job", options, &result));
        ck_assert(is_due(PATIENCE_MS));
        redlock_cancel(options.canceller);
        await(&result);
    }
    ck_assert_int_eq(child_finish(child), 0);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = loop_suite("requests");
    suite_add_loop(suite, a_lock_is_acquired_extended_and_released_by_callbacks, 0,
                   COUNT_OF(networks));
    suite_add(suite, a_submission_copies_what_it_is_given_and_does_not_wait_for_frozen_nodes);
    suite_add(suite, each_callback_finds_its_own_requests_reasons);
    suite_add(suite, one_dispatch_runs_only_what_was_due_and_a_nested_one_nothing);
    suite_add(suite, the_two_styles_mix);
    suite_add(suite, a_loss_is_reported_when_it_comes_and_also_afterwards);
    suite_add(suite, requests_beyond_the_window_wait_and_their_validity_starts_when_they_are_sent);
    suite_add_loop(suite, hundreds_of_waiters_are_served_from_one_thread, 0, COUNT_OF(networks));
    suite_add(suite, a_forked_child_can_neither_submit_nor_dispatch);
    suite_add_loop(suite, a_child_that_a_callback_forks_runs_no_further_callback, 0, WAYS_TO_RUN);
    suite_add(suite, an_inherited_canceller_forgets_the_parents_requests);
    suite_add(suite, a_process_may_exit_in_the_callback_of_a_grant_that_it_cancelled);
    return suite;
}
