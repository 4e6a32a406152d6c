/* acquire.c: what the votes on an attempt decide, and when. */

#include "unit/story.h"

START_TEST(the_vote_that_makes_a_majority_wins_the_lock)
{
    static const char *const short_by_one[] = {"", "1", "1", "12", "12", "123", "123"};
    story_begin((unsigned)_i + 1, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, short_by_one[_i]);
    ck_assert_open(alice);
    deliver(&alice, format("%d", _i + 1));
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(the_largest_list_needs_sixteen_votes)
{
    story_begin(NODES_MAX, GUARD_AUTO, 0);
    ck_assert_uint_eq(nodeset_count(story.rules.all), 31);
    ck_assert(is_quorum(&story.rules, 0x7fff8000));
    ck_assert(!is_quorum(&story.rules, 0x7fff0000));
}
END_TEST

START_TEST(validity_counts_from_the_send_less_drift)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    pass(300);
    deliver(&alice, "12");
    ck_assert_int_eq(validity_ms(&alice), 10000 - 300 - 100 - 2);
}
END_TEST

START_TEST(a_quorum_with_no_validity_left_is_undone)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 4);
    pass(1);
    deliver(&alice, "12");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert(alice.tally->too_slow);
    ck_assert_str_eq(awaiting(&alice, VERB_UNDO), "123");
}
END_TEST

START_TEST(a_vote_after_the_deadline_does_not_count)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "1");
    pass(500);
    deliver(&alice, "2");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_round_lasts_half_the_ttl_at_most)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 200);
    ck_assert_int_eq(alice.tally->wake_ns, story.now_ns + 100 * MILLISECOND);
}
END_TEST

START_TEST(a_tie_is_busy_at_once)
{
    story_begin(4, GUARD_AUTO, 0);
    give_to_a_stranger("12");
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "123");
    ck_assert_decided(alice, REDLOCK_BUSY);
}
END_TEST

START_TEST(a_failed_attempt_is_undone_on_a_silent_node_too)
{
    story_begin(3, GUARD_AUTO, 0);
    give_to_a_stranger("12");
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "12");
    ck_assert_decided(alice, REDLOCK_BUSY);
    deliver(&alice, "3");
    ck_assert_str_eq(keys_of(&alice), "3");
    deliver(&alice, "3");
    ck_assert_str_eq(keys_of(&alice), "");
}
END_TEST

START_TEST(a_lost_attempt_is_undone_before_its_status_is_known)
{
    story_begin(3, GUARD_AUTO, 0);
    give_to_a_stranger("1");
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "1");
    answer_with(&alice, "2", ANSWER_FAILED);
    ck_assert_str_eq(awaiting(&alice, VERB_UNDO), "123");
    ck_assert_open(alice);
    deliver(&alice, "3");
    ck_assert_decided(alice, REDLOCK_BUSY);
}
END_TEST

START_TEST(held_by_a_lone_reachable_node_is_not_busy)
{
    story_begin(3, GUARD_AUTO, 0);
    give_to_a_stranger("1");
    play(&alice, ROUND_ACQUIRE, 10000, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(an_attempt_waits_to_learn_whether_its_credentials_can_ever_win)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    answer_with(&alice, "1", ANSWER_FAILED);
    answer_with(&alice, "2", ANSWER_DENIED);
    ck_assert_open(alice);
    answer_with(&alice, "3", ANSWER_DENIED);
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert(is_veto(&story.rules, alice.tally->denied));
}
END_TEST

START_TEST(an_aborted_attempt_is_undone_and_cannot_win)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    const struct command undo = redlock__tally_abort(alice.tally, REDLOCK_CANCELLED);
    ck_assert_int_eq(undo.verb, VERB_UNDO);
    ck_assert_uint_eq(undo.nodes, story.rules.all);
    deliver(&alice, "123");
    ck_assert_decided(alice, REDLOCK_CANCELLED);
    ck_assert(!holds(&alice));
}
END_TEST

void add_acquire_tests(Suite *suite)
{
    suite_add_loop(suite, the_vote_that_makes_a_majority_wins_the_lock, 0, STORY_NODES);
    suite_add(suite, the_largest_list_needs_sixteen_votes);
    suite_add(suite, validity_counts_from_the_send_less_drift);
    suite_add(suite, a_quorum_with_no_validity_left_is_undone);
    suite_add(suite, a_vote_after_the_deadline_does_not_count);
    suite_add(suite, a_round_lasts_half_the_ttl_at_most);
    suite_add(suite, a_tie_is_busy_at_once);
    suite_add(suite, a_failed_attempt_is_undone_on_a_silent_node_too);
    suite_add(suite, a_lost_attempt_is_undone_before_its_status_is_known);
    suite_add(suite, held_by_a_lone_reachable_node_is_not_busy);
    suite_add(suite, an_attempt_waits_to_learn_whether_its_credentials_can_ever_win);
    suite_add(suite, an_aborted_attempt_is_undone_and_cannot_win);
}
