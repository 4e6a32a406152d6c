/* release.c: what a release reports. */

#include "unit/story.h"

START_TEST(a_release_returns_on_a_majority_of_deletions)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    start(&alice, ROUND_RELEASE, 0);
    ck_assert(!holds(&alice));
    deliver(&alice, "12");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_str_eq(awaiting(&alice, VERB_RELEASE), "3");
}
END_TEST

START_TEST(a_release_waits_while_it_may_yet_find_the_lock_lost)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    give_to_a_stranger("23");
    start(&alice, ROUND_RELEASE, 0);
    deliver(&alice, "12");
    ck_assert_open(alice);
    deliver(&alice, "3");
    ck_assert_decided(alice, REDLOCK_LOST);
}
END_TEST

START_TEST(a_release_after_the_validity_is_lost_and_still_deletes)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    pass(9950);
    ck_assert_str_eq(keys_of(&alice), "123");
    play(&alice, ROUND_RELEASE, 0, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert_str_eq(keys_of(&alice), "");
}
END_TEST

START_TEST(a_release_that_a_minority_answers_has_no_quorum)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    play(&alice, ROUND_RELEASE, 0, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

void add_release_tests(Suite *suite)
{
    suite_add(suite, a_release_returns_on_a_majority_of_deletions);
    suite_add(suite, a_release_waits_while_it_may_yet_find_the_lock_lost);
    suite_add(suite, a_release_after_the_validity_is_lost_and_still_deletes);
    suite_add(suite, a_release_that_a_minority_answers_has_no_quorum);
}
