/* fence.c: tokens that rise. */

#include "unit/story.h"

/* The clock of `node` is a minute ahead of the others. */
static void begin_with_a_fast_clock(unsigned node)
{
    story_begin(3, GUARD_OFF, 0);
    story.skew_us[node] = 60 * SECOND / MICROSECOND;
}

START_TEST(a_token_stands_only_once_a_majority_has_it)
{
    begin_with_a_fast_clock(1);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "121");
    ck_assert_open(alice);
    deliver(&alice, "2");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_eq((int64_t)alice.lease.fence, story.stores[1].counter);
    pass(10000);
    play(&bob, ROUND_FENCED_ACQUIRE, 10000, "23");
    ck_assert_uint_gt(bob.lease.fence, alice.lease.fence);
}
END_TEST

START_TEST(tokens_rise_after_a_majority_goes_back_to_a_snapshot)
{
    story_begin(3, GUARD_OFF, 0);
    const struct store snapshot = story.stores[1];
    play(&alice, ROUND_FENCED_ACQUIRE, 10000, "123");
    story.stores[1] = story.stores[2] = snapshot;
    pass(1);
    play(&bob, ROUND_FENCED_ACQUIRE, 10000, "12");
    ck_assert_uint_gt(bob.lease.fence, alice.lease.fence);
}
END_TEST

START_TEST(a_node_that_lost_the_key_does_not_confirm)
{
    story_begin(3, GUARD_OFF, 0);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "12");
    answer_with(&alice, "33", ANSWER_FAILED);
    delete_key("2");
    deliver(&alice, "2");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert_str_eq(awaiting(&alice, VERB_UNDO), "123");
}
END_TEST

START_TEST(a_counter_above_the_token_does_not_confirm)
{
    begin_with_a_fast_clock(3);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "12");
    delete_key("2");
    play(&bob, ROUND_FENCED_ACQUIRE, 10000, "23");
    ck_assert_decided(bob, REDLOCK_OK);
    play(&bob, ROUND_RELEASE, 0, "23");
    deliver(&alice, "133");
    ck_assert_open(alice);

    deliver(&alice, "213");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_uint_gt(alice.lease.fence, bob.lease.fence);
}
END_TEST

START_TEST(a_token_is_above_a_counter_that_someone_else_has_raised)
{
    story_begin(1, GUARD_OFF, 0);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "1");
    const int64_t theirs = story.stores[1].counter += 1000;
    deliver(&alice, "11");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_gt((int64_t)alice.lease.fence, theirs);
}
END_TEST

START_TEST(a_node_that_freezes_after_its_grant_is_replaced)
{
    begin_with_a_fast_clock(3);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "12133");
    ck_assert_int_eq(alice.tally->wake_ns, story.now_ns + 250 * MILLISECOND);
    pass(250);
    tick(&alice);
    deliver(&alice, "13");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_eq((int64_t)alice.lease.fence, story.stores[3].counter);
}
END_TEST

START_TEST(a_reply_to_an_earlier_raise_is_not_taken_for_the_latest)
{
    begin_with_a_fast_clock(3);
    start(&alice, ROUND_FENCED_ACQUIRE, 10000);
    deliver(&alice, "12133");
    pass(250);
    tick(&alice);
    answer_with(&alice, "2", ANSWER_FAILED);
    answer_with(&alice, "1", ANSWER_FAILED);
    ck_assert_open(alice);
    deliver(&alice, "23");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

void add_fence_tests(Suite *suite)
{
    suite_add(suite, a_token_stands_only_once_a_majority_has_it);
    suite_add(suite, tokens_rise_after_a_majority_goes_back_to_a_snapshot);
    suite_add(suite, a_node_that_lost_the_key_does_not_confirm);
    suite_add(suite, a_counter_above_the_token_does_not_confirm);
    suite_add(suite, a_token_is_above_a_counter_that_someone_else_has_raised);
    suite_add(suite, a_node_that_freezes_after_its_grant_is_replaced);
    suite_add(suite, a_reply_to_an_earlier_raise_is_not_taken_for_the_latest);
}
