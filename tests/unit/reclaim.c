/* reclaim.c: what a holder makes of nodes that have lost data. */

#include "unit/story.h"

static void hold(unsigned node_count, int64_t ttl_ms)
{
    story_begin(node_count, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, ttl_ms, "123");
    ck_assert(holds(&alice));
}

START_TEST(a_holder_reclaims_nodes_that_have_all_lost_its_key)
{
    hold(3, 10000);
    restart_empty("123");
    play(&alice, ROUND_EXTEND, 10000, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_reclaim_alone_covers_the_lease_and_adds_nothing_to_it)
{
    hold(3, 60000);
    restart_empty("12");
    restart_with_data("3");
    story.stores[3].expires_ms -= 59000; /* as from an old snapshot */
    play(&alice, ROUND_EXTEND, 0, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_eq(validity_ms(&alice), 59398);
    pass(59397);
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_standbys_key_on_a_node_that_is_being_reclaimed_is_no_veto)
{
    hold(1, 10000);
    restart_empty("1");
    give_to_a_stranger("1");
    play(&alice, ROUND_EXTEND, 10000, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    delete_key("1");
    play(&alice, ROUND_EXTEND, 10000, "1");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(a_break_between_the_extension_and_the_reclaim_ends_the_lease)
{
    hold(1, 10000);
    restart_empty("1");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "1");
    story.stores[1].broken = alice.value;
    story.stores[1].broken_until_ms = NEVER;
    deliver(&alice, "1");
    ck_assert_decided(alice, REDLOCK_LOST);
}
END_TEST

START_TEST(a_long_lease_ends_unless_it_is_reclaimed_within_the_shortest_horizon)
{
    hold(3, 3600000);
    pass(60000);
    check(&alice, "123");
    pass(1000);
    restart_empty("12");
    check(&alice, "1");
    ck_assert_int_gt(validity_ms(&alice), 3000000);
    check(&alice, "2");
    ck_assert_int_eq(validity_ms(&alice), 9898 - 1000);
    pass(9898 - 1000);
    play(&alice, ROUND_EXTEND, 0, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
}
END_TEST

START_TEST(a_holder_that_was_cut_off_keeps_its_lock_if_a_quorum_lost_nothing)
{
    hold(3, 3600000);
    restart_empty("1");
    pass(60000);
    play(&alice, ROUND_EXTEND, 0, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_node_on_which_a_rival_may_have_come_and_gone_makes_no_quorum)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 3600000, "12");
    restart_empty("2");
    pass(13000);
    play(&bob, ROUND_ACQUIRE, 10000, "23");
    ck_assert(holds(&bob));
    play(&bob, ROUND_RELEASE, 0, "23");
    play(&alice, ROUND_EXTEND, 3600000, "13");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(a_node_that_may_have_granted_a_rival_whose_round_is_open_does_not_count)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    pass(9800);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "3");
    restart_empty("3");
    play(&alice, ROUND_EXTEND, 10000, "13");
    pass(201);
    deliver(&bob, "2");
    ck_assert(holds(&bob));
    ck_assert(!holds(&alice));
}
END_TEST

START_TEST(nor_does_one_that_our_own_set_reached_after_its_loss)
{
    story_begin(3, GUARD_AUTO, 10000);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "3");
    restart_empty("3");
    play(&alice, ROUND_ACQUIRE, 200, "123");
    ck_assert(holds(&alice));
    pass(150);
    play(&alice, ROUND_EXTEND, 200, "13");
    pass(60);
    deliver(&bob, "2");
    ck_assert(holds(&bob));
    ck_assert(!holds(&alice));
}
END_TEST

START_TEST(a_rivals_round_is_taken_to_run_on_a_slow_clock)
{
    hold(1, 10000);
    restart_empty("1");
    check(&alice, "1");
    const int64_t over_ns = story.now_ns + 505 * MILLISECOND;
    ck_assert(redlock__guard_rivals_are_over(&alice.rules, 0, over_ns));
    ck_assert(!redlock__guard_rivals_are_over(&alice.rules, 0, over_ns - 1));
}
END_TEST

START_TEST(nodes_whose_clocks_all_seem_to_have_stepped_are_not_reclaimed)
{
    hold(3, 10000);
    step_clock("123", 3600000); /* or this machine was paused for an hour */
    play(&alice, ROUND_EXTEND, 10000, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert_str_eq(keys_of(&alice), "");
}
END_TEST

START_TEST(one_whose_clock_has_stepped_is_refilled_once_the_others_have_won)
{
    hold(3, 10000);
    step_clock("3", 3600000);
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "31");
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
    deliver(&alice, "23");
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_release_that_finds_the_nodes_flushed_succeeds_unless_a_rival_had_time)
{
    hold(3, 3600000);
    pass(1000);
    start(&alice, ROUND_RELEASE, 0);
    pass(1);
    restart_empty("123");
    deliver(&alice, "123");
    ck_assert_decided(alice, REDLOCK_OK);

    hold(3, 3600000);
    restart_empty("123");
    pass(10000);
    start(&alice, ROUND_RELEASE, 0);
    pass(1);
    deliver(&alice, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
}
END_TEST

START_TEST(a_yes_that_a_loss_follows_before_its_read_is_reclaimed_too)
{
    hold(1, 10000);
    start(&alice, ROUND_EXTEND, 10000);
    pass(1);
    story.strikes_before_read = "1";
    deliver(&alice, "1");
    ck_assert_open(alice);
    pass(1);
    story.strikes_before_read = "1";
    deliver(&alice, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert_uint_eq(alice.lease.doubted, 1);
    play(&alice, ROUND_EXTEND, 10000, "1");
    ck_assert_str_eq(keys_of(&alice), "1");
}
END_TEST

START_TEST(a_node_that_loses_data_during_the_acquire_is_to_be_reclaimed)
{
    story_begin(3, GUARD_AUTO, 0);
    start(&alice, ROUND_ACQUIRE, 10000);
    deliver(&alice, "1");
    restart_empty("1");
    check(&alice, "1");
    deliver(&alice, "23");
    ck_assert(holds(&alice));
    ck_assert_uint_eq(alice.lease.doubted, 1);
}
END_TEST

void add_reclaim_tests(Suite *suite)
{
    suite_add(suite, a_holder_reclaims_nodes_that_have_all_lost_its_key);
    suite_add(suite, a_reclaim_alone_covers_the_lease_and_adds_nothing_to_it);
    suite_add(suite, a_standbys_key_on_a_node_that_is_being_reclaimed_is_no_veto);
    suite_add(suite, a_break_between_the_extension_and_the_reclaim_ends_the_lease);
    suite_add(suite, a_long_lease_ends_unless_it_is_reclaimed_within_the_shortest_horizon);
    suite_add(suite, a_holder_that_was_cut_off_keeps_its_lock_if_a_quorum_lost_nothing);
    suite_add(suite, a_node_on_which_a_rival_may_have_come_and_gone_makes_no_quorum);
    suite_add(suite, a_node_that_may_have_granted_a_rival_whose_round_is_open_does_not_count);
    suite_add(suite, nor_does_one_that_our_own_set_reached_after_its_loss);
    suite_add(suite, a_rivals_round_is_taken_to_run_on_a_slow_clock);
    suite_add(suite, nodes_whose_clocks_all_seem_to_have_stepped_are_not_reclaimed);
    suite_add(suite, one_whose_clock_has_stepped_is_refilled_once_the_others_have_won);
    suite_add(suite, a_release_that_finds_the_nodes_flushed_succeeds_unless_a_rival_had_time);
    suite_add(suite, a_yes_that_a_loss_follows_before_its_read_is_reclaimed_too);
    suite_add(suite, a_node_that_loses_data_during_the_acquire_is_to_be_reclaimed);
}
