/* endings.c: however a request, a handle, a dispatcher or a client ends, each callback runs exactly
 * once, and no lock is left behind. */

#include <stdlib.h>

#include "common/random.h"
#include "loop.h"

#define ONCE ((redlock_options){0})
#define FOR_EVER ((redlock_options){.wait_ms = REDLOCK_FOREVER})

enum moment { BEFORE_SUBMISSION, WHILE_WAITING, IN_FLIGHT, GRANTED };

START_TEST(a_cancelled_acquire_leaves_no_lock_even_if_it_had_been_granted)
{
    nodes_start(3);
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, ""));
    redlock_options options = {.wait_ms = REDLOCK_FOREVER, .flags = REDLOCK_RENEW};
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    if (_i == BEFORE_SUBMISSION) {
        redlock_cancel(options.canceller);
    } else if (_i == WHILE_WAITING) {
        nodes_do(0, 2, "SET job theirs");
    } else if (_i == IN_FLIGHT) {
        links_hold(links, RELAY_REPLIES, 0, 2);
    }
    struct result result = {0};
    ck_assert_ok(submit("job", options, &result));
    WAIT_UNTIL(_i == WHILE_WAITING ? nodes_channels() > 0
               : _i == IN_FLIGHT   ? nodes_with_key("job") == 3
                                   : is_due(0));

    redlock_cancel(options.canceller);
    ck_assert_status(await(&result), REDLOCK_CANCELLED);
    ck_assert_ptr_null(result.lock);
    WAIT_UNTIL(nodes_with_key("job") == nodes_with_value("job", "theirs"));
    ck_assert_uint_eq(redlock_count(loop_client, REDLOCK_COUNT_HELD_NOW), 0);
    ck_assert_uint_eq(redlock_count(loop_client, REDLOCK_COUNT_WAITING_NOW), 0);
    redlock_canceller_free(options.canceller);
}
END_TEST

START_TEST(a_grant_that_lapses_before_it_is_dispatched_is_a_failure)
{
    nodes_start(3);
    loop_start(testbed_client(""));
    struct result result = {0};
    ck_assert_ok(submit("job", (redlock_options){.ttl_ms = SHORT_MS}, &result));
    ck_assert(is_due(PATIENCE_MS));
    sleep_ms(SHORT_MS);
    ck_assert_status(await(&result), REDLOCK_NO_QUORUM);
    ck_assert_contains(result.error, "too slow");
    ck_assert_ptr_null(result.lock);
}
END_TEST

enum stage { PENDING, DUE };

START_TEST(ending_a_handle_cancels_the_requests_on_it)
{
    nodes_start(1);
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, ""));
    redlock_lock *lock = must_acquire(loop_client, "job", LONG_MS, 0);
    if (_i == PENDING) {
        links_hold(links, RELAY_REPLIES, 0, 0);
    }
    struct result extension = {0}, loss = {0};
    ck_assert_ok(redlock_on_loss(loop, lock, record, &loss));
    ck_assert_ok(redlock_extend_async(loop, lock, LONG_MS, record, &extension));
    ck_assert(_i == PENDING || is_due(PATIENCE_MS));

    ck_assert_ok(redlock_release_async(NULL, lock, NULL, NULL));
    ck_assert_status(await(&extension), REDLOCK_CANCELLED);
    ck_assert_status(await(&loss), REDLOCK_CANCELLED);
    ck_assert(extension.lock == NULL && loss.lock == NULL);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

static void close_client(struct result *result)
{
    (void)result;
    client_close(loop_client);
}

static void free_dispatcher(struct result *result)
{
    (void)result;
    loop_free();
}

enum place { OUTSIDE, IN_A_CALLBACK };

/* Runs `end` directly, or from the callback of a busy lock. */
static void end_from(enum place place, void (*end)(struct result *))
{
    struct result busy = {.then = end};
    if (place == IN_A_CALLBACK) {
        ck_assert_ok(submit("theirs", ONCE, &busy));
        ck_assert_uint_ge(redlock_dispatch(loop, PATIENCE_MS), 1);
        ck_assert_status(busy.status, REDLOCK_BUSY);
    } else {
        end(&busy);
    }
}

START_TEST(closing_the_client_cancels_acquires_and_its_dispatcher_lives_on)
{
    nodes_start(3);
    nodes_do(0, 2, "SET theirs value");
    loop_start(testbed_client(""));
    redlock_lock *lock = testbed_lock(loop_client, "job", LONG_MS, REDLOCK_RENEW);
    struct result waiter = {0}, loss = {0}, late = {0}, release = {0};
    ck_assert_ok(submit("theirs", FOR_EVER, &waiter));
    ck_assert_ok(redlock_on_loss(loop, lock, record, &loss));

    end_from((enum place)_i, close_client);
    ck_assert_status(await(&waiter), REDLOCK_CANCELLED);
    ck_assert_status(await(&loss), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_status(submit("job", ONCE, &late), REDLOCK_CANCELLED);
    ck_assert_status(redlock_extend_async(loop, lock, LONG_MS, record, &late), REDLOCK_CANCELLED);
    ck_assert_ok(redlock_release_async(loop, lock, record, &release));
    ck_assert_status(await(&release), REDLOCK_LOST);
    loop_free();
    ck_assert_int_eq(late.calls, 0);
}
END_TEST

static void submit_too_late(struct result *result)
{
    ck_assert_status(submit("late", ONCE, result), REDLOCK_CANCELLED);
}

START_TEST(freeing_the_dispatcher_runs_every_callback_and_leaves_handles_held)
{
    nodes_start(3);
    nodes_do(0, 2, "SET theirs value");
    loop_start(testbed_client(""));
    redlock_lock *lock = testbed_lock(loop_client, "job", LONG_MS, 0);
    struct result waiter = {.then = submit_too_late}, loss = {0};
    ck_assert_ok(submit("theirs", FOR_EVER, &waiter));
    ck_assert_ok(redlock_on_loss(loop, lock, record, &loss));

    end_from((enum place)_i, free_dispatcher);
    ck_assert(waiter.calls == 1 && loss.calls == 1);
    ck_assert_status(waiter.status, REDLOCK_CANCELLED);
    ck_assert_status(loss.status, REDLOCK_CANCELLED);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(freeing_the_dispatcher_does_not_wait_and_its_releases_still_go_out)
{
    nodes_start(3);
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, ""));
    redlock_lock *lock = testbed_lock(loop_client, "job", LONG_MS, 0);
    links_hold(links, RELAY_BOTH, 0, 2);
    struct result release = {0}, acquire = {0};
    ck_assert_ok(redlock_release_async(loop, lock, record, &release));
    ck_assert_ok(submit("other", ONCE, &acquire));
    loop_free();
    ck_assert_status(release.status, REDLOCK_CANCELLED);
    ck_assert_status(acquire.status, REDLOCK_CANCELLED);

    links_each(links, relay_heal, 0, 2);
    WAIT_UNTIL(nodes_calls("del") == 6 && *nodes_keys() == '\0');
}
END_TEST

START_TEST(the_loss_of_a_quorum_fails_every_request_in_flight_and_behind_it)
{
    enum { COUNT = 1000 };
    static struct result results[COUNT];
    nodes_start(3);
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, ""));
    links_hold(links, RELAY_REPLIES, 0, 1);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(submit(format("job%d", i), ONCE, &results[i]));
    }
    nodes_each(cluster_kill, 0, 1);
    links_each(links, relay_cut, 0, 1);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_status(await(&results[i]), REDLOCK_NO_QUORUM);
    }
    WAIT_UNTIL(*nodes_keys() == '\0');
}
END_TEST

/* ---- All of it at once ---- */

enum { SUBMITTERS = 3, SUBMISSIONS = 150 };

static atomic_int outstanding;
static uint32_t seed;
static atomic_int streams;

static void count_down(void *context, redlock_status status, redlock_lock *lock)
{
    (void)status, (void)lock;
    free(context); /* so that a second call is a double free, and none a leak */
    outstanding--;
}

static void expect(redlock_status status, char *context)
{
    outstanding += status == REDLOCK_OK;
    if (status != REDLOCK_OK) {
        ck_assert_status(status, REDLOCK_CANCELLED);
        free(context);
    }
}

static void use_and_release(void *context, redlock_status status, redlock_lock *lock)
{
    ck_assert((lock != NULL) == (status == REDLOCK_OK));
    if (lock != NULL) {
        char *contexts[] = {malloc(1), malloc(1), malloc(1)};
        expect(redlock_on_loss(loop, lock, count_down, contexts[0]), contexts[0]);
        expect(redlock_extend_async(loop, lock, LONG_MS, count_down, contexts[1]), contexts[1]);
        expect(redlock_release_async(loop, lock, count_down, contexts[2]), contexts[2]);
    }
    count_down(context, status, NULL);
}

static redlock_status submit_at_random(struct call *call)
{
    (void)call;
    static const unsigned flags[] = {0, REDLOCK_RENEW, REDLOCK_SHARED, REDLOCK_FENCE};
    struct random random = random_new(seed, streams++);
    for (int i = 0; i < SUBMISSIONS; i++) {
        redlock_options options = {sizeof options, LONG_MS, random_between(&random, -1, 3),
                                   .flags = flags[random_between(&random, 0, 3)]};
        options.reentry = options.flags == 0 ? (uint64_t)random_between(&random, 0, 1) : 0;
        const char *const names[] = {format("job%d", (int)random_between(&random, 0, 4)), "job0"};
        char *context = malloc(1);
        ck_assert_ok(redlock_canceller_new(&options.canceller));
        expect(redlock_acquire_async(loop, names, 1 + (size_t)random_between(&random, 0, 1),
                                     &options, use_and_release, context),
               context);
        sleep_ms(random_between(&random, 0, 1));
        if (random_between(&random, 0, 2) == 0) {
            redlock_cancel(options.canceller);
        }
        redlock_canceller_free(options.canceller);
    }
    return REDLOCK_OK;
}

static const struct {
    int zone_ms;
    size_t closes_after;
} crushes[] = {{0, 1 * SUBMISSIONS / 4}, {4, 2 * SUBMISSIONS / 4}, {0, 3 * SUBMISSIONS / 4},
               {4, 4 * SUBMISSIONS / 4}, {0, 5 * SUBMISSIONS / 4}, {4, 6 * SUBMISSIONS / 4}};

START_TEST(every_callback_runs_once_while_threads_submit_and_cancel_and_the_client_closes)
{
    nodes_start(3);
    const struct links *links = links_start_in_zone(0, crushes[_i].zone_ms);
    loop_start(testbed_client_via(links, ""));
    struct call submitters[SUBMITTERS] = {0};
    seed = (uint32_t)_i;
    for (int i = 0; i < SUBMITTERS; i++) {
        call_start(&submitters[i], submit_at_random);
    }
    for (size_t dispatched = 0; dispatched < crushes[_i].closes_after;) {
        dispatched += redlock_dispatch(loop, PATIENCE_MS);
    }
    client_close(loop_client);
    for (int i = 0; i < SUBMITTERS; i++) {
        call_finish(&submitters[i]);
    }
    loop_free();
    ck_assert_int_eq(outstanding, 0);
    for (int name = 0; name < 5; name++) {
        WAIT_UNTIL(nodes_with_key(format("job%d", name)) == 0);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = loop_suite("endings");
    suite_add_loop(suite, a_cancelled_acquire_leaves_no_lock_even_if_it_had_been_granted,
                   BEFORE_SUBMISSION, GRANTED + 1);
    suite_add(suite, a_grant_that_lapses_before_it_is_dispatched_is_a_failure);
    suite_add_loop(suite, ending_a_handle_cancels_the_requests_on_it, PENDING, DUE + 1);
    suite_add_loop(suite, closing_the_client_cancels_acquires_and_its_dispatcher_lives_on, OUTSIDE,
                   IN_A_CALLBACK + 1);
    suite_add_loop(suite, freeing_the_dispatcher_runs_every_callback_and_leaves_handles_held,
                   OUTSIDE, IN_A_CALLBACK + 1);
    suite_add(suite, freeing_the_dispatcher_does_not_wait_and_its_releases_still_go_out);
    suite_add(suite, the_loss_of_a_quorum_fails_every_request_in_flight_and_behind_it);
    suite_add_loop(suite,
                   every_callback_runs_once_while_threads_submit_and_cancel_and_the_client_closes,
                   0, COUNT_OF(crushes));
    return suite;
}
