/* retry.c: when a waiter tries again. A random number of 0 gives the shortest pause. */

#include "core/retry.h"
#include "unit/story.h"

static struct retry retry;

static int64_t attempt_in_ms(void)
{
    return (retry.attempt_at_ns - story.now_ns) / MILLISECOND;
}

static void fail_with(redlock_status status)
{
    redlock__retry_attempting(&retry, story.now_ns);
    redlock__retry_failed(&retry, status, story.now_ns, 0);
}

static void check_in(int64_t place, int64_t key_left_ms)
{
    redlock__retry_checking_in(&retry, story.now_ns, CHECK_IN_NS);
    redlock__retry_placed(&retry, place, key_left_ms, story.now_ns, 0);
}

static void meet_a_holder(void)
{
    story_begin(3, GUARD_AUTO, 0);
    redlock__retry_begin(&retry, &story.rules, false, story.now_ns);
    ck_assert_int_eq(attempt_in_ms(), 0);
    fail_with(REDLOCK_BUSY);
    ck_assert_int_eq(retry.check_in_at_ns, story.now_ns);
}

START_TEST(a_waiter_with_no_queue_retries_on_a_timer)
{
    meet_a_holder();
    redlock__retry_unplaced(&retry, story.now_ns, 0);
    ck_assert_int_eq(attempt_in_ms(), 50);
    ck_assert_int_eq(retry.check_in_at_ns, NEVER);
}
END_TEST

START_TEST(the_head_tries_as_the_key_expires)
{
    meet_a_holder();
    check_in(0, 300);
    ck_assert_int_eq(attempt_in_ms(), 301);
}
END_TEST

START_TEST(the_head_tries_although_a_stray_key_stays)
{
    meet_a_holder();
    check_in(0, KEY_ENDLESS);
    pass(500);
    check_in(0, 60000);
    ck_assert_int_eq(attempt_in_ms(), 300);
}
END_TEST

START_TEST(the_head_backs_off_from_a_lock_that_only_looks_free)
{
    meet_a_holder();
    check_in(0, KEY_ABSENT);
    ck_assert_int_eq(attempt_in_ms(), 0);
    for (int i = 0; i < 100; i++) {
        fail_with(REDLOCK_BUSY);
        check_in(0, KEY_ABSENT);
    }
    ck_assert_int_eq(attempt_in_ms(), 50);
}
END_TEST

START_TEST(a_waiter_passes_a_head_that_does_not_move)
{
    meet_a_holder();
    check_in(1, KEY_ABSENT);
    pass(1500);
    check_in(1, KEY_ABSENT);
    ck_assert_int_eq(attempt_in_ms(), 500);
}
END_TEST

START_TEST(a_call_is_not_lost_behind_an_attempt_or_an_old_answer)
{
    meet_a_holder();
    redlock__retry_attempting(&retry, story.now_ns);
    redlock__retry_called(&retry, story.now_ns, 0);
    redlock__retry_failed(&retry, REDLOCK_BUSY, story.now_ns, 0);
    check_in(0, 10000);
    ck_assert_int_eq(attempt_in_ms(), 0);
}
END_TEST

START_TEST(a_waiter_without_a_quorum_gives_up_its_place)
{
    meet_a_holder();
    check_in(0, KEY_ABSENT);
    fail_with(REDLOCK_NO_QUORUM);
    redlock__retry_placed(&retry, 0, KEY_ABSENT, story.now_ns, 0);
    ck_assert_int_eq(retry.check_in_at_ns, NEVER);
    ck_assert_int_eq(attempt_in_ms(), 50);
}
END_TEST

START_TEST(a_newcomer_to_a_contended_lock_asks_the_queue_first)
{
    story_begin(3, GUARD_AUTO, 0);
    redlock__retry_begin(&retry, &story.rules, true, story.now_ns);
    ck_assert_int_eq(retry.check_in_at_ns, story.now_ns);
    ck_assert_int_eq(attempt_in_ms(), 500);
    check_in(0, KEY_ABSENT);
    ck_assert_int_le(attempt_in_ms(), 0);
    ck_assert(!retry.waited);
}
END_TEST

static const struct {
    uint64_t random;
    int64_t gap_ms;
} draws[] = {{.random = 0, .gap_ms = 20}, {.random = 1}, {.random = 2}, {.random = 3}};

START_TEST(one_in_four_of_a_succession_leaves_a_gap_for_other_clients)
{
    meet_a_holder();
    check_in(1, 10000);
    pass(100);
    redlock__retry_called(&retry, story.now_ns, draws[_i].random);
    ck_assert_int_eq(attempt_in_ms(), draws[_i].gap_ms);
}
END_TEST

void add_turn_tests(Suite *suite)
{
    suite_add(suite, a_waiter_with_no_queue_retries_on_a_timer);
    suite_add(suite, the_head_tries_as_the_key_expires);
    suite_add(suite, the_head_tries_although_a_stray_key_stays);
    suite_add(suite, the_head_backs_off_from_a_lock_that_only_looks_free);
    suite_add(suite, a_waiter_passes_a_head_that_does_not_move);
    suite_add(suite, a_call_is_not_lost_behind_an_attempt_or_an_old_answer);
    suite_add(suite, a_waiter_without_a_quorum_gives_up_its_place);
    suite_add(suite, a_newcomer_to_a_contended_lock_asks_the_queue_first);
    suite_add_loop(suite, one_in_four_of_a_succession_leaves_a_gap_for_other_clients, 0,
                   COUNT_OF(draws));
}
