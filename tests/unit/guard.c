/* guard.c: nodes that restart and forget, and what each restart_guard makes of them. */

#include "core/guard.h"
#include "unit/story.h"

static const enum guard_mode guarded[] = {GUARD_STRICT, GUARD_AUTO};

/* Alice holds nodes 1 and 2, and 2 forgets her. */
static void forget_alice(enum guard_mode guard)
{
    story_begin(3, guard, 10000);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    restart_empty("2");
}

/* Bob, with a long ttl, gets node 3, which restarts. His SET to node 2 is slow. */
static void forget_bob(enum guard_mode guard)
{
    story_begin(3, guard, 10000);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "3");
    restart_empty("3");
}

/* Alice's short lease moves on without node 2, where her key expires and Bob's SET lands. */
static void outlast_alice(void)
{
    pass(150);
    play(&alice, ROUND_EXTEND, 200, "13");
    pass(60);
    deliver(&bob, "2");
    ck_assert(holds(&bob));
}

START_TEST(with_the_guard_off_a_restart_makes_two_holders)
{
    forget_alice(GUARD_OFF);
    play(&bob, ROUND_ACQUIRE, 10000, "123");
    ck_assert(holds(&alice) && holds(&bob));
}
END_TEST

START_TEST(a_young_nodes_vote_does_not_make_a_second_holder)
{
    forget_alice(guarded[_i]);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "231");
    pass(500);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_BUSY);
}
END_TEST

START_TEST(a_node_is_young_until_up_for_longer_than_max_ttl)
{
    story_begin(1, GUARD_STRICT, 10000);
    restart_empty("1");
    pass(10000);
    play(&alice, ROUND_ACQUIRE, 1000, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert_int_eq(alice.round->shortfall, SHORT_OF_AGE);
    pass(1);
    play(&alice, ROUND_ACQUIRE, 1000, "1");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(uptime_is_taken_for_a_second_less_and_never_below_nothing)
{
    const int64_t heard_ns = 100 * SECOND;
    ck_assert_int_eq(redlock__guard_started(11, heard_ns), 90 * SECOND);
    ck_assert_int_eq(redlock__guard_started(1, heard_ns), heard_ns);
    ck_assert_int_eq(redlock__guard_started(0, heard_ns), heard_ns);
    ck_assert_int_eq(redlock__guard_started(-3599, heard_ns), heard_ns);
    ck_assert_int_eq(redlock__guard_started(INT64_MIN, heard_ns), heard_ns);
    ck_assert_int_lt(redlock__guard_started(INT64_MAX, heard_ns), 0);
}
END_TEST

START_TEST(without_info_auto_trusts_a_node_and_strict_counts_from_the_connect)
{
    story_begin(1, GUARD_STRICT, 10000);
    ck_assert_int_eq(redlock__guard_started_unknown(&story.rules, story.now_ns), story.now_ns);
    story_begin(1, GUARD_AUTO, 10000);
    ck_assert_int_le(redlock__guard_started_unknown(&story.rules, story.now_ns),
                     redlock__guard_old_by(&story.rules, SECOND, story.now_ns));
}
END_TEST

START_TEST(auto_grants_on_fresh_nodes_once_all_have_answered_or_failed)
{
    story_begin(3, GUARD_AUTO, 60000);
    restart_empty("123");
    start(&alice, ROUND_ACQUIRE, 100);
    deliver(&alice, "12");
    ck_assert_open(alice);
    answer_with(&alice, "3", ANSWER_FAILED);
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(auto_needs_every_node_when_they_started_apart)
{
    story_begin(3, GUARD_AUTO, 0);
    restart_empty("1");
    pass(5001);
    restart_empty("2");
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    ck_assert_decided(alice, REDLOCK_OK);
}
END_TEST

START_TEST(of_two_who_race_on_fresh_nodes_one_wins)
{
    story_begin(3, GUARD_AUTO, 0);
    restart_empty("123");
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

START_TEST(a_node_that_said_held_and_then_fails_still_objects)
{
    forget_alice(GUARD_AUTO);
    restart_empty("3");
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "123");
    pass(1);
    tick(&bob);
    answer_with(&bob, "1", ANSWER_FAILED);
    pass(499);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_BUSY);
}
END_TEST

START_TEST(auto_alone_admits_a_second_holder_when_a_majority_is_young_or_silent)
{
    forget_alice(guarded[_i]);
    restart_empty("3");
    play(&bob, ROUND_ACQUIRE, 10000, "23");
    ck_assert(holds(&alice));
    ck_assert(holds(&bob) == (guarded[_i] == GUARD_AUTO));
}
END_TEST

START_TEST(a_young_nodes_refill_is_not_a_vote)
{
    story_begin(3, guarded[_i], 10000);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    pass(9800);
    start(&bob, ROUND_ACQUIRE, 10000);
    deliver(&bob, "3");
    restart_empty("3");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "13");
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
    pass(201);
    deliver(&bob, "2");
    ck_assert(holds(&bob));
    ck_assert(!holds(&alice));
}
END_TEST

START_TEST(a_refill_is_withheld_from_a_node_that_restarted_since_its_reply)
{
    story_begin(3, GUARD_STRICT, 10000);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "13");
    restart_empty("3");
    deliver(&alice, "3");
    ck_assert_str_eq(keys_of(&alice), "12");
    ck_assert_open(alice);
}
END_TEST

/* This and the next run with redlock__guard_storable_by heeded, and then without. */
START_TEST(a_short_lease_set_on_a_young_node_would_make_two_holders)
{
    forget_bob(GUARD_STRICT);
    story.heedless = _i;
    play(&alice, ROUND_ACQUIRE, 200, "123");
    ck_assert(holds(&alice));
    outlast_alice();
    ck_assert(holds(&alice) == story.heedless);
}
END_TEST

START_TEST(a_short_lease_refilled_on_a_young_node_would_make_two_holders)
{
    forget_bob(guarded[_i / 2]);
    story.heedless = _i % 2;
    play(&alice, ROUND_ACQUIRE, 200, "12");
    play(&alice, ROUND_EXTEND, 200, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    outlast_alice();
    ck_assert(holds(&alice) == story.heedless);
}
END_TEST

START_TEST(auto_sets_a_short_lease_on_a_young_node_and_can_pay_for_it)
{
    forget_bob(GUARD_AUTO);
    play(&alice, ROUND_ACQUIRE, 200, "123");
    outlast_alice();
    ck_assert(holds(&alice));
}
END_TEST

START_TEST(a_rivals_round_is_taken_to_run_on_a_slow_clock)
{
    story_begin(3, GUARD_STRICT, 10000);
    ck_assert_int_eq(redlock__guard_storable_by(&story.rules, SECOND, 0, false),
                     -505 * MILLISECOND);
}
END_TEST

void add_guard_tests(Suite *suite)
{
    suite_add(suite, with_the_guard_off_a_restart_makes_two_holders);
    suite_add_loop(suite, a_young_nodes_vote_does_not_make_a_second_holder, 0, COUNT_OF(guarded));
    suite_add(suite, a_node_is_young_until_up_for_longer_than_max_ttl);
    suite_add(suite, uptime_is_taken_for_a_second_less_and_never_below_nothing);
    suite_add(suite, without_info_auto_trusts_a_node_and_strict_counts_from_the_connect);
    suite_add(suite, auto_grants_on_fresh_nodes_once_all_have_answered_or_failed);
    suite_add(suite, auto_needs_every_node_when_they_started_apart);
    suite_add(suite, of_two_who_race_on_fresh_nodes_one_wins);
    suite_add(suite, a_node_that_said_held_and_then_fails_still_objects);
    suite_add_loop(suite, auto_alone_admits_a_second_holder_when_a_majority_is_young_or_silent, 0,
                   COUNT_OF(guarded));
    suite_add_loop(suite, a_young_nodes_refill_is_not_a_vote, 0, COUNT_OF(guarded));
    suite_add(suite, a_refill_is_withheld_from_a_node_that_restarted_since_its_reply);
    suite_add_loop(suite, a_short_lease_set_on_a_young_node_would_make_two_holders, 0, 2);
    suite_add_loop(suite, a_short_lease_refilled_on_a_young_node_would_make_two_holders, 0,
                   2 * COUNT_OF(guarded));
    suite_add(suite, auto_sets_a_short_lease_on_a_young_node_and_can_pay_for_it);
    suite_add(suite, a_rivals_round_is_taken_to_run_on_a_slow_clock);
}
