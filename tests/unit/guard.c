/* guard.c: what an acquire makes of nodes that have lost data. */

#include "unit/story.h"

/* Alice holds nodes 1 and 2, and 2 forgets her. */
static void forget_alice(enum guard_mode guard, int64_t max_ttl_ms)
{
    story_begin(3, guard, max_ttl_ms);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    restart_empty("2");
}

/* Alice holds for an hour. Nodes 2 and 3 forget her, and grow old enough for a short lease. */
static void forget_long_lease(void)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 3600000, "123");
    restart_empty("23");
    pass(13000);
}

START_TEST(with_the_guard_off_a_restart_makes_two_holders)
{
    forget_alice(GUARD_OFF, 0);
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert(holds(&alice) && holds(&bob));
}
END_TEST

START_TEST(a_young_nodes_vote_does_not_make_a_second_holder)
{
    forget_alice(GUARD_AUTO, 10000);
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert_decided(bob, REDLOCK_BUSY);
    play(&bob, ROUND_ACQUIRE, 10000, "23");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(without_a_quorum_that_is_old_enough_a_held_lock_is_not_busy)
{
    forget_alice(GUARD_AUTO, 0);
    restart_empty("3");
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(the_horizon_is_max_ttl_or_else_the_ttl_and_ten_seconds_at_least)
{
    static const struct {
        int64_t max_ttl_ms, ttl_ms, votes_after_ms;
    } rows[] = {{0, 1000, 10102}, {0, 60000, 60602}, {2000, 1000, 2022}, {60000, 1000, 60602}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        story_begin(1, GUARD_AUTO, rows[i].max_ttl_ms);
        restart_empty("1");
        pass(rows[i].votes_after_ms - 1);
        play(&alice, ROUND_ACQUIRE, rows[i].ttl_ms, "1");
        ck_assert_decided(alice, REDLOCK_NO_QUORUM);
        pass(1);
        play(&alice, ROUND_ACQUIRE, rows[i].ttl_ms, "1");
        ck_assert_decided(alice, REDLOCK_OK);
    }
}
END_TEST

START_TEST(a_nodes_age_is_judged_at_the_start_of_the_round)
{
    story_begin(1, GUARD_AUTO, 0);
    restart_empty("1");
    pass(10000);
    start(&alice, ROUND_ACQUIRE, 10000);
    pass(200);
    deliver(&alice, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_trusted_node_is_older_than_any_horizon)
{
    story_begin(1, GUARD_AUTO, 0);
    check(&alice, "1");
    restart_empty("1");
    story.records[1].loss = LOSS_TRUST;
    play(&alice, ROUND_ACQUIRE, DURATION_MAX_MS, "1");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(a_yes_from_before_a_loss_does_not_count)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "1");
    restart_empty("1");
    check(&alice, "1");
    deliver(&alice, "2");
    answer_with(&alice, "3", ANSWER_FAILED);
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(an_old_record_in_the_place_of_another_is_young)
{
    story_begin(1, GUARD_AUTO, 0);
    check(&alice, "1");
    restart_empty("1");
    story.records[1].since_ns -= 3600 * SECOND;
    play(&alice, ROUND_ACQUIRE, 1000, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_clock_that_steps_forward_makes_the_node_young_for_those_who_saw_it)
{
    story_begin(1, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "1");
    check(&bob, "1");
    step_clock("1", 3600000);
    play(&bob, ROUND_ACQUIRE, 10000, "1");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
    pass(10102);
    play(&bob, ROUND_ACQUIRE, 10000, "1");
    ck_assert_decided(bob, REDLOCK_OK);
}
END_TEST

START_TEST(small_steps_of_a_clock_add_up_and_drift_does_not)
{
    story_begin(1, GUARD_AUTO, 0);
    for (int i = 0; i < 100; i++) {
        check(&alice, "1");
        pass(1000);
        step_clock("1", 10);
    }
    step_clock("1", -3600000);
    for (int i = 0; i < 4; i++) {
        check(&alice, "1");
        ck_assert_int_eq(alice.ages.of[0].loss, LOSS_START);
        step_clock("1", 3);
    }
    check(&alice, "1");
    ck_assert_int_eq(alice.ages.of[0].loss, LOSS_CLOCK);
}
END_TEST

START_TEST(a_key_on_any_node_refuses_a_quorum_that_is_younger_than_a_day)
{
    forget_long_lease();
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "23");
    ck_assert_open(bob);
    deliver(&bob, "1");
    pass(1);
    tick(&bob);
    answer_with(&bob, "1", ANSWER_FAILED); /* it has not taken back what it said */
    pass(249);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_BUSY);
}
END_TEST

START_TEST(such_a_quorum_waits_for_a_silent_node_for_half_a_round)
{
    forget_long_lease();
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "23");
    ck_assert_int_eq(bob.tally->wake_ns, story.now_ns + 250 * MILLISECOND);
    pass(250);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_OK);
}
END_TEST

START_TEST(such_a_quorum_does_not_win_after_a_pause_beyond_the_round)
{
    forget_long_lease();
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "23");
    pass(500);
    deliver(&bob, "1");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
    ck_assert(bob.tally->too_slow);
    ck_assert_str_eq(awaiting(&bob, VERB_UNDO), "123");
}
END_TEST

START_TEST(a_quorum_outvotes_a_key_after_a_day_or_under_max_ttl)
{
    story_begin(3, GUARD_AUTO, 0);
    give_to_a_stranger("1");
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert_decided(bob, REDLOCK_OK);

    story_begin(3, GUARD_AUTO, 10000);
    give_to_a_stranger("1");
    restart_empty("23");
    pass(13000);
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert_decided(bob, REDLOCK_OK);
}
END_TEST

START_TEST(of_two_who_race_on_nodes_younger_than_a_day_one_wins)
{
    story_begin(3, GUARD_AUTO, 0);
    restart_empty("123");
    pass(13000);
    start(&alice, ROUND_ACQUIRE, 10000);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "3");
    deliver(&alice, "123");
    deliver(&bob, "123");
    ck_assert_decided(bob, REDLOCK_BUSY);
    pass(1);
    tick(&alice);
    deliver(&alice, "3");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(no_vote_outlasts_the_horizon_however_long_the_timeout)
{
    story_begin(3, GUARD_AUTO, 0);
    alice.rules.timeout_ns = 60 * SECOND;
    start(&alice, ROUND_ACQUIRE, 3600000);
    deliver(&alice, "1");
    restart_empty("1");
    pass(11000);
    play(&bob, ROUND_ACQUIRE, 10000, "12");
    ck_assert(holds(&bob));
    deliver(&alice, "23");
    pass(1);
    tick(&alice);
    ck_assert(!holds(&alice));
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

void add_guard_tests(Suite *suite)
{
    suite_add(suite, with_the_guard_off_a_restart_makes_two_holders);
    suite_add(suite, a_young_nodes_vote_does_not_make_a_second_holder);
    suite_add(suite, without_a_quorum_that_is_old_enough_a_held_lock_is_not_busy);
    suite_add(suite, the_horizon_is_max_ttl_or_else_the_ttl_and_ten_seconds_at_least);
    suite_add(suite, a_nodes_age_is_judged_at_the_start_of_the_round);
    suite_add(suite, a_trusted_node_is_older_than_any_horizon);
    suite_add(suite, a_yes_from_before_a_loss_does_not_count);
    suite_add(suite, an_old_record_in_the_place_of_another_is_young);
    suite_add(suite, a_clock_that_steps_forward_makes_the_node_young_for_those_who_saw_it);
    suite_add(suite, small_steps_of_a_clock_add_up_and_drift_does_not);
    suite_add(suite, a_key_on_any_node_refuses_a_quorum_that_is_younger_than_a_day);
    suite_add(suite, such_a_quorum_waits_for_a_silent_node_for_half_a_round);
    suite_add(suite, such_a_quorum_does_not_win_after_a_pause_beyond_the_round);
    suite_add(suite, a_quorum_outvotes_a_key_after_a_day_or_under_max_ttl);
    suite_add(suite, of_two_who_race_on_nodes_younger_than_a_day_one_wins);
    suite_add(suite, no_vote_outlasts_the_horizon_however_long_the_timeout);
}
