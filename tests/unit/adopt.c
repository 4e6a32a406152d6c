/* adopt.c: taking up a lease from its value. */

#include "unit/story.h"

START_TEST(an_adopted_lease_is_what_a_majority_has_left)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    story.stores[1].expires_ms -= 6000;
    story.stores[2].expires_ms -= 5000;
    start(&bob, ROUND_ADOPT, 0);
    deliver(&bob, "13");
    ck_assert_open(bob);
    pass(100);
    deliver(&bob, "2");
    ck_assert_decided(bob, REDLOCK_OK);
    ck_assert_int_eq(validity_ms(&bob), 4900 - 49 - 2 - 100);
}
END_TEST

START_TEST(adoption_does_not_revive_a_released_lock)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    play(&alice, ROUND_RELEASE, 0, "23");
    play(&bob, ROUND_ADOPT, 0, "12");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
    play(&bob, ROUND_ADOPT, 0, "123");
    ck_assert_decided(bob, REDLOCK_LOST);
    ck_assert_str_eq(keys_of(&bob), "1");
}
END_TEST

START_TEST(adoption_does_not_wait_for_a_silent_node_until_the_lease_is_gone)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    story.stores[1].expires_ms -= 9700;
    start(&bob, ROUND_ADOPT, 0);
    deliver(&bob, "12");
    ck_assert_int_eq(bob.tally->wake_ns, story.now_ns + 150 * MILLISECOND);
    pass(150);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_OK);
}
END_TEST

START_TEST(adoption_waits_when_the_first_majority_has_a_dying_key)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 40, "123");
    bob.value = alice.value;
    story.stores[1].expires_ms -= 38;
    play(&bob, ROUND_ADOPT, 0, "123");
    ck_assert_decided(bob, REDLOCK_OK);
    ck_assert_int_eq(validity_ms(&bob), 37);
}
END_TEST

START_TEST(a_released_lock_that_a_snapshot_brought_back_is_not_adopted)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    restart_with_data("12");
    play(&bob, ROUND_ADOPT, 0, "123");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(an_adoption_that_a_loss_robs_of_its_quorum_waits_for_the_rest)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    story.stores[1].expires_ms -= 9700;
    start(&bob, ROUND_ADOPT, 0);
    deliver(&bob, "12");
    restart_empty("1");
    check(&bob, "1");
    pass(150);
    tick(&bob);
    ck_assert_open(bob);
    ck_assert_int_gt(bob.tally->wake_ns, story.now_ns);
}
END_TEST

static void adopt_on_young_nodes_beside_a_stranger(void)
{
    story_begin(3, GUARD_AUTO, 0);
    restart_empty("123");
    pass(60000);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    give_to_a_stranger("3");
    start(&bob, ROUND_ADOPT, 0);
}

static const struct {
    const char *name;
    const char *undone_on;
    redlock_status status;
} strangers[] = {{"a contender undoes its key", "3", REDLOCK_OK},
                 {"a successor keeps its key", "", REDLOCK_NO_QUORUM}};

START_TEST(an_adoption_on_young_nodes_yields_only_to_a_key_that_stays)
{
    adopt_on_young_nodes_beside_a_stranger();
    deliver(&bob, "123");
    ck_assert_open(bob);
    delete_key(strangers[_i].undone_on);
    pass(1);
    tick(&bob);
    deliver(&bob, "3");
    ck_assert(bob.tally->decided == (strangers[_i].status == REDLOCK_OK));
    pass(bob.rules.timeout_ns / MILLISECOND / 2);
    tick(&bob);
    ck_assert_decided(bob, strangers[_i].status);
}
END_TEST

START_TEST(an_adoption_does_not_win_after_a_pause_beyond_the_round)
{
    adopt_on_young_nodes_beside_a_stranger();
    deliver(&bob, "12");
    pass(bob.rules.timeout_ns / MILLISECOND);
    deliver(&bob, "3");
    ck_assert_decided(bob, REDLOCK_NO_QUORUM);
    ck_assert(bob.tally->too_slow);
}
END_TEST

START_TEST(an_adoption_waits_for_a_silent_node_for_half_a_round)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    bob.value = alice.value;
    story.stores[1].expires_ms -= 1000;
    start(&bob, ROUND_ADOPT, 0);
    deliver(&bob, "12");
    ck_assert_int_eq(bob.tally->wake_ns, story.now_ns + bob.rules.timeout_ns / 2);
    pass(bob.rules.timeout_ns / MILLISECOND / 2);
    tick(&bob);
    ck_assert_decided(bob, REDLOCK_OK);
}
END_TEST

void add_adopt_tests(Suite *suite)
{
    suite_add(suite, an_adopted_lease_is_what_a_majority_has_left);
    suite_add(suite, adoption_does_not_revive_a_released_lock);
    suite_add(suite, adoption_does_not_wait_for_a_silent_node_until_the_lease_is_gone);
    suite_add(suite, adoption_waits_when_the_first_majority_has_a_dying_key);
    suite_add(suite, a_released_lock_that_a_snapshot_brought_back_is_not_adopted);
    suite_add(suite, an_adoption_that_a_loss_robs_of_its_quorum_waits_for_the_rest);
    suite_add_loop(suite, an_adoption_on_young_nodes_yields_only_to_a_key_that_stays, 0,
                   COUNT_OF(strangers));
    suite_add(suite, an_adoption_does_not_win_after_a_pause_beyond_the_round);
    suite_add(suite, an_adoption_waits_for_a_silent_node_for_half_a_round);
}
