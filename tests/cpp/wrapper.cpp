// wrapper.cpp: redlock.hpp on the real nodes of a sandbox. Each test has names of its own.

#include "redlock.hpp"

#include <atomic>
#include <check.h>
#include <cstdlib>
#include <cstring>
#include <future>
#include <poll.h>
#include <shared_mutex>
#include <type_traits>

using namespace std::chrono_literals;

static_assert(!std::is_copy_constructible_v<redlock::client>);
static_assert(!std::is_copy_constructible_v<redlock::lock>);
static_assert(std::is_nothrow_move_assignable_v<redlock::client>);
static_assert(std::is_nothrow_move_assignable_v<redlock::lock>);

static redlock::client open_client()
{
    return redlock::client(std::getenv("REDLOCK_NODES"),
                           {{"timeout", "5s"}, {"connect_timeout", "5s"}});
}

template <class Action> static redlock_status status_of(Action action)
{
    try {
        (void)action();
    } catch (const redlock::error &error) {
        ck_assert_str_ne(error.what(), "");
        return error.status();
    }
    return REDLOCK_OK;
}

#define ASSERT_THROWS(expression, status)                                                          \
    ck_assert_int_eq(status_of([&] { return expression; }), status)

template <class Action> static auto on_another_thread(Action action)
{
    return std::async(std::launch::async, action).get();
}

template <class Test> static void dispatch_until(redlock::dispatcher &dispatcher, Test is_done)
{
    while (!is_done()) {
        dispatcher.dispatch(1s);
    }
}

START_TEST(a_lock_is_held_until_its_last_owner_goes_out_of_scope)
{
    redlock::client client = open_client();
    {
        redlock::lock outer;
        {
            redlock::lock inner = client.acquire("scope");
            outer = std::move(inner);
        }
        ck_assert(outer.validity() > 0ms);
        ck_assert(!client.try_acquire("scope"));
    }
    ck_assert(client.try_acquire("scope", 5s));
}
END_TEST

START_TEST(assigning_to_a_lock_releases_the_one_it_held)
{
    redlock::client client = open_client();
    redlock::lock lock = client.acquire("first");
    lock = client.acquire("second");
    ck_assert(client.try_acquire("first", 5s));
    ck_assert(!client.try_acquire("second"));
}
END_TEST

START_TEST(a_lock_that_outlives_its_client_is_lost)
{
    redlock::lock lock = open_client().acquire("orphan");
    ck_assert(lock.validity() == 0ms);
    ASSERT_THROWS(lock.release(), REDLOCK_LOST);
    ASSERT_THROWS(lock.value(), REDLOCK_INVALID);
    ck_assert(open_client().try_acquire("orphan", 5s));
}
END_TEST

START_TEST(a_loss_shows_on_the_descriptor_and_in_release)
{
    redlock::client client = open_client();
    redlock::options options;
    options.max_hold = 0.5s;
    redlock::lock lock = client.acquire("capped", options);
    pollfd loss = {lock.loss_fd(), POLLIN, 0};
    ck_assert_int_eq(poll(&loss, 1, 20000), 1);
    ASSERT_THROWS(lock.extend(1s), REDLOCK_LOST);
    ASSERT_THROWS(lock.release(), REDLOCK_LOST);
}
END_TEST

START_TEST(durations_round_up_and_never_overflow)
{
    ck_assert_int_eq(redlock::duration(1us).ms(), 1);
    ck_assert_int_eq(redlock::duration(1.5s).ms(), 1500);
    ck_assert_int_eq(redlock::duration(-1ms).ms(), 0); // which is not REDLOCK_FOREVER
    ck_assert_int_gt(redlock::duration(std::chrono::hours::max()).ms(), INT64_MAX / 10);

    redlock::client client = open_client();
    redlock::mutex mutex(client, "far");
    ck_assert(mutex.try_lock_until(std::chrono::steady_clock::time_point::max()));
    ck_assert(!on_another_thread(
        [&] { return mutex.try_lock_until(std::chrono::system_clock::time_point::min()); }));
}
END_TEST

START_TEST(options_reach_the_library)
{
    redlock::client client = open_client();
    redlock::options fenced;
    fenced.fence = true;
    fenced.ttl = 1min;
    redlock::lock both = client.acquire({"left", "right"}, fenced);
    ck_assert_uint_gt(both.fence(), 0);
    ck_assert(both.validity() > 30s);
    both.extend(1h);
    ck_assert(both.validity() > 30min);
    ck_assert(!client.try_acquire("right"));

    redlock::options two;
    two.slots = 2;
    const redlock::lock first = client.acquire("pool", two);
    const redlock::lock second = client.acquire("pool", two);
    ck_assert_uint_eq(first.slot() + second.slot(), 1);
    ck_assert(!client.try_acquire("pool", 0s, two));

    redlock::options again;
    again.reentry = 7;
    const redlock::lock outer = client.acquire("nested", again);
    ck_assert(client.acquire("nested", again).value() == outer.value());

    redlock::options hourly;
    hourly.cooldown = 1h;
    client.acquire("hourly", hourly).release();
    ASSERT_THROWS(client.acquire("hourly", hourly), REDLOCK_BUSY);
}
END_TEST

START_TEST(a_detached_lock_stays_held)
{
    open_client().acquire("left-behind").detach();
    ck_assert(!open_client().try_acquire("left-behind"));
}
END_TEST

START_TEST(a_canceller_ends_a_wait)
{
    redlock::client client = open_client();
    const redlock::lock held = client.acquire("cancelled");
    redlock::canceller canceller;
    redlock::options options;
    options.canceller = &canceller;
    auto waiter =
        std::async(std::launch::async, [&] { return client.acquire("cancelled", options); });
    canceller.cancel();
    ASSERT_THROWS(waiter.get(), REDLOCK_CANCELLED);
}
END_TEST

START_TEST(bad_input_throws)
{
    ASSERT_THROWS(redlock::client(""), REDLOCK_INVALID);
    ASSERT_THROWS(redlock::client("127.0.0.1:1", {{"colour", "red"}}), REDLOCK_INVALID);
    ASSERT_THROWS(open_client().acquire(std::string("a\0b", 3)), REDLOCK_INVALID);
    ASSERT_THROWS(open_client().acquire(std::vector<std::string>{}), REDLOCK_INVALID);
}
END_TEST

START_TEST(too_few_nodes_are_not_taken_for_a_holder)
{
    redlock::client client("unix:///nonexistent/redis.sock");
    redlock::mutex mutex(client, "unreachable");
    ASSERT_THROWS(mutex.try_lock(), REDLOCK_NO_QUORUM);
}
END_TEST

// The sandbox trusts its nodes only for the empty prefix.
START_TEST(young_nodes_vote_once_they_are_trusted)
{
    redlock::client client(std::getenv("REDLOCK_NODES"),
                           {{"prefix", "new:"}, {"max_ttl", "1h"}, {"timeout", "5s"}});
    ASSERT_THROWS(client.try_acquire("job"), REDLOCK_NO_QUORUM);
    client.trust();
    const std::optional<redlock::lock> held = client.try_acquire("job");
    ck_assert(held.has_value());
    ASSERT_THROWS(client.trust(), REDLOCK_BUSY);
    client.trust(true);
}
END_TEST

START_TEST(a_single_attempt_may_wait_for_young_nodes)
{
    ck_assert_int_eq(std::system("for n in 1 2 3; do redlock-lab node restart $n; done"), 0);
    redlock::client client(std::getenv("REDLOCK_NODES"), {{"max_ttl", "2s"}, {"timeout", "5s"}});
    redlock::options patient;
    patient.ttl = 2s;
    patient.wait_young = true;
    ck_assert(client.try_acquire("patient", 0s, patient).has_value());
    client.trust(true);
}
END_TEST

START_TEST(readers_share_a_mutex_and_keep_a_writer_out)
{
    redlock::client client = open_client();
    redlock::options options;
    options.fence = true;
    redlock::mutex mutex(client, "table", options);
    const auto can_read = [&] { return std::shared_lock(mutex, std::try_to_lock).owns_lock(); };
    const auto can_write = [&] { return std::unique_lock(mutex, 20ms).owns_lock(); };
    {
        const std::shared_lock reader(mutex);
        ck_assert(on_another_thread(can_read));
        ck_assert(!on_another_thread(can_write));
    }
    const std::unique_lock writer(mutex);
    ck_assert_uint_gt(mutex.held().fence(), 0);
    ck_assert(!on_another_thread(can_read));
    ASSERT_THROWS(mutex.lock(), REDLOCK_INVALID);
}
END_TEST

START_TEST(threads_take_turns_on_two_mutexes)
{
    redlock::client client = open_client();
    redlock::mutex from(client, "from");
    redlock::mutex to(client, "to");
    std::atomic<int> counter = 0;
    const auto add_25 = [&] {
        for (int i = 0; i < 25; i++) {
            const std::scoped_lock guard(from, to);
            const int seen = counter;
            std::this_thread::sleep_for(200us); // room for another holder to spoil the count
            counter = seen + 1;
        }
    };
    std::future<void> threads[] = {std::async(std::launch::async, add_25),
                                   std::async(std::launch::async, add_25),
                                   std::async(std::launch::async, add_25)};
    for (std::future<void> &thread : threads) {
        thread.get();
    }
    ck_assert_int_eq(counter, 75);
}
END_TEST

START_TEST(a_guard_may_end_on_another_thread)
{
    redlock::client client = open_client();
    redlock::mutex mutex(client, "handed-over");
    std::unique_lock guard(mutex);
    on_another_thread([&] {
        const std::unique_lock moved = std::move(guard);
        ck_assert(mutex.held().validity() > 0ms);
        ck_assert(!client.try_acquire("handed-over"));
    });
    ck_assert(client.try_acquire("handed-over", 5s));
    ASSERT_THROWS(mutex.unlock(), REDLOCK_INVALID);
}
END_TEST

START_TEST(a_moved_guard_never_gives_up_the_slot_of_another)
{
    redlock::client client = open_client();
    redlock::options two;
    two.slots = 2;
    redlock::mutex mutex(client, "desks", two);
    std::unique_lock own(mutex);
    const std::string value = mutex.held().value();
    auto other = on_another_thread([&] { return std::unique_lock(mutex); });
    on_another_thread([&] { other.unlock(); });
    ck_assert(mutex.held().value() == value && mutex.held().validity() > 0ms);

    own.unlock();
    const auto first = client.try_acquire("desks", 5s, two);
    ck_assert(first && client.try_acquire("desks", 5s, two));
}
END_TEST

START_TEST(a_new_thread_is_not_taken_for_one_that_has_ended)
{
    redlock::client client = open_client();
    redlock::mutex mutex(client, "inherited");
    const auto guard = on_another_thread([&] { return std::unique_lock(mutex); });
    ck_assert(!on_another_thread([&] { return mutex.try_lock(); }));
}
END_TEST

START_TEST(a_mutex_with_a_cooldown_or_a_reentry_is_refused)
{
    redlock::client client = open_client();
    redlock::options hourly;
    hourly.cooldown = 1h;
    ASSERT_THROWS(redlock::mutex(client, "backed-off", hourly), REDLOCK_INVALID);
    redlock::options reentrant;
    reentrant.reentry = 7;
    ASSERT_THROWS(redlock::mutex(client, "for-all", reentrant), REDLOCK_INVALID);
}
END_TEST

START_TEST(inspecting_and_listing_show_the_holder)
{
    redlock::client client = open_client();
    ck_assert_int_eq(client.inspect("seen/a").verdict.state, REDLOCK_KEY_FREE);
    const redlock::lock lock = client.acquire("seen/a");
    const redlock::lock unlisted = client.acquire("unseen");

    const redlock::view view = client.inspect("seen/a");
    ck_assert_int_eq(view.verdict.state, REDLOCK_KEY_HELD);
    ck_assert(view.verdict.value == lock.value());
    ck_assert(view.verdict.ttl > 0s && view.verdict.ttl <= 10s);
    ck_assert_uint_eq(view.quorum, 2);
    ck_assert_uint_eq(view.nodes.size(), 3);
    ck_assert_ptr_nonnull(std::strstr(std::getenv("REDLOCK_NODES"), view.nodes[2].address.c_str()));

    const auto locks = client.list("seen/");
    ck_assert_uint_eq(locks.size(), 1);
    ck_assert(locks.begin()->first == "seen/a");
    ck_assert(locks.begin()->second.verdict.value == lock.value());
}
END_TEST

START_TEST(a_view_has_the_holders_details_and_a_check_names_who_broke_the_lock)
{
    redlock::client client(std::getenv("REDLOCK_NODES"),
                           {{"timeout", "30s"}, {"history", "on"}, {"owner", "web1"}});
    redlock::options how;
    how.fence = true;
    how.cooldown = 1h;
    how.ttl = 10min;
    redlock::lock lock = client.acquire("detailed", how);
    const redlock::view view = client.inspect("detailed");
    ck_assert(view.verdict.owner == "web1" && view.cooldown_owner == "web1");
    ck_assert(view.verdict.held.has_value());
    ck_assert_uint_eq(view.verdict.fence, lock.fence());
    ck_assert(!client.inspect("never held").verdict.held.has_value());
    lock.check();

    ck_assert_int_eq(redlock_break(client.native_handle(), "detailed", nullptr), REDLOCK_OK);
    ck_assert_int_eq(redlock_extend(lock.native_handle(), 1000), REDLOCK_LOST);
    try {
        lock.check();
        ck_abort_msg("the check passed");
    } catch (const redlock::error &lost) {
        ck_assert_ptr_nonnull(std::strstr(lost.what(), "web1 broke it"));
    }
}
END_TEST

START_TEST(slots_and_the_time_for_which_they_are_held_are_counted)
{
    redlock::client client = open_client();
    redlock::options how;
    how.slots = 3;
    const redlock::lock first = client.acquire("counted", how);
    const redlock::lock second = client.acquire("counted", how);
    std::this_thread::sleep_for(10ms);
    ck_assert_uint_eq(client.inspect("counted").slots_held, 2);
    ck_assert_uint_ge(client.count(REDLOCK_COUNT_HELD_MS), 20);
}
END_TEST

START_TEST(a_watch_follows_the_holder_until_it_is_cancelled)
{
    redlock::client client = open_client();
    redlock::dispatcher dispatcher(client);
    redlock::canceller stop;
    const auto holder = std::make_shared<std::string>("not reported");
    dispatcher.watch(
        "watched", [holder](const redlock::view &view) { *holder = view.verdict.value; }, &stop);
    dispatch_until(dispatcher, [&] { return holder->empty(); });
    const redlock::lock lock = client.acquire("watched");
    dispatch_until(dispatcher, [&] { return *holder == lock.value(); });
    stop.cancel();
    dispatch_until(dispatcher, [&] { return holder.use_count() == 1; });
}
END_TEST

START_TEST(a_loss_is_told_with_its_cause_and_a_release_is_not)
{
    redlock::client client = open_client();
    redlock::dispatcher dispatcher(client);
    redlock::lock released = client.acquire("given-up");
    dispatcher.on_loss(released, [](const redlock::error &) { ck_abort_msg("not a loss"); });
    released.release();
    ASSERT_THROWS(dispatcher.on_loss(released, {}), REDLOCK_INVALID);

    redlock::options brief;
    brief.max_hold = 0.5s;
    const redlock::lock lock = client.acquire("brief", brief);
    dispatcher.on_loss(lock, [](const redlock::error &cause) { throw cause; });
    ASSERT_THROWS(dispatch_until(dispatcher, [] { return false; }), REDLOCK_LOST);
    dispatcher.dispatch(); // which does not throw it again
}
END_TEST

START_TEST(a_dispatcher_that_ends_drops_the_callbacks_that_are_due)
{
    redlock::client client = open_client();
    const auto calls = std::make_shared<int>(0);
    {
        redlock::dispatcher dispatcher(client);
        const redlock::lock lock = client.acquire("dropped");
        dispatcher.on_loss(lock, [calls](const redlock::error &) { ++*calls; });
        redlock_break(client.native_handle(), "dropped", nullptr);
        ck_assert_int_eq(redlock_extend(lock.native_handle(), 1000), REDLOCK_LOST);
        dispatcher = redlock::dispatcher(client);

        dispatcher.watch("dropped", [calls](const redlock::view &) { ++*calls; });
        pollfd due = {dispatcher.fd(), POLLIN, 0};
        ck_assert_int_eq(poll(&due, 1, 20000), 1);
    }
    ck_assert_int_eq(*calls, 0);
    ck_assert_int_eq(calls.use_count(), 1);
}
END_TEST

START_TEST(a_callback_that_ends_its_dispatcher_is_the_last)
{
    redlock::client client = open_client();
    auto dispatcher = std::make_unique<redlock::dispatcher>(client);
    const auto calls = std::make_shared<int>(0);
    const auto end = [&dispatcher, calls](const auto &) {
        dispatcher.reset();
        ++*calls;
    };
    const redlock::lock first = client.acquire("ends-first");
    const redlock::lock second = client.acquire("ends-second");
    for (const redlock::lock *lock : {&first, &second}) {
        dispatcher->on_loss(*lock, end);
        redlock_break(client.native_handle(), lock == &first ? "ends-first" : "ends-second",
                      nullptr);
        ck_assert_int_eq(redlock_extend(lock->native_handle(), 1000), REDLOCK_LOST);
    }
    dispatcher->dispatch(20s);
    ck_assert_int_eq(*calls, 1);

    dispatcher = std::make_unique<redlock::dispatcher>(client);
    dispatcher->watch("ends-first", end);
    dispatcher->dispatch(20s);
    ck_assert_int_eq(*calls, 2);
    ck_assert_int_eq(calls.use_count(), 2);
}
END_TEST

int main()
{
    TCase *tests = tcase_create("wrapper");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, a_lock_is_held_until_its_last_owner_goes_out_of_scope);
    tcase_add_test(tests, assigning_to_a_lock_releases_the_one_it_held);
    tcase_add_test(tests, a_lock_that_outlives_its_client_is_lost);
    tcase_add_test(tests, a_loss_shows_on_the_descriptor_and_in_release);
    tcase_add_test(tests, durations_round_up_and_never_overflow);
    tcase_add_test(tests, options_reach_the_library);
    tcase_add_test(tests, a_detached_lock_stays_held);
    tcase_add_test(tests, a_canceller_ends_a_wait);
    tcase_add_test(tests, bad_input_throws);
    tcase_add_test(tests, too_few_nodes_are_not_taken_for_a_holder);
    tcase_add_test(tests, readers_share_a_mutex_and_keep_a_writer_out);
    tcase_add_test(tests, threads_take_turns_on_two_mutexes);
    tcase_add_test(tests, a_guard_may_end_on_another_thread);
    tcase_add_test(tests, a_moved_guard_never_gives_up_the_slot_of_another);
    tcase_add_test(tests, a_new_thread_is_not_taken_for_one_that_has_ended);
    tcase_add_test(tests, a_mutex_with_a_cooldown_or_a_reentry_is_refused);
    tcase_add_test(tests, inspecting_and_listing_show_the_holder);
    tcase_add_test(tests, a_view_has_the_holders_details_and_a_check_names_who_broke_the_lock);
    tcase_add_test(tests, slots_and_the_time_for_which_they_are_held_are_counted);
    tcase_add_test(tests, a_watch_follows_the_holder_until_it_is_cancelled);
    tcase_add_test(tests, a_loss_is_told_with_its_cause_and_a_release_is_not);
    tcase_add_test(tests, a_dispatcher_that_ends_drops_the_callbacks_that_are_due);
    tcase_add_test(tests, a_callback_that_ends_its_dispatcher_is_the_last);
    tcase_add_test(tests, young_nodes_vote_once_they_are_trusted);
    tcase_add_test(tests, a_single_attempt_may_wait_for_young_nodes);

    Suite *suite = suite_create("cpp");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
