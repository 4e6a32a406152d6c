/* extend.c: extensions, refills and the end of a lease. */

#include "unit/story.h"

START_TEST(an_extension_never_shortens_a_lease)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    play(&alice, ROUND_EXTEND, 1000, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_eq(validity_ms(&alice), 9898);
    pass(9897);
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_short_extension_does_not_put_off_a_renewal)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 3000, "123");
    const int64_t renew_at_ns = alice.lease.renew_at_ns;
    pass(900);
    play(&alice, ROUND_EXTEND, 400, "123");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_int_eq(alice.lease.renew_at_ns, renew_at_ns);
}
END_TEST

START_TEST(an_extension_after_the_validity_is_not_sent)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    pass(9898);
    start(&alice, ROUND_EXTEND, 10000);
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert_str_eq(awaiting(&alice, VERB_EXTEND), "");
}
END_TEST

START_TEST(votes_after_the_validity_do_not_revive_a_lease)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    pass(9890);
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "1");
    pass(8);
    deliver(&alice, "23");
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert(!holds(&alice));
}
END_TEST

START_TEST(a_failed_extension_leaves_the_validity_and_is_retried_soon)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    ck_assert_int_eq(alice.lease.renew_at_ns, story.now_ns + 3290 * MILLISECOND);
    pass(3300);
    play(&alice, ROUND_EXTEND, 10000, "1");
    ck_assert_decided(alice, REDLOCK_NO_QUORUM);
    ck_assert_int_eq(validity_ms(&alice), 9898 - 3300);
    redlock__lease_retry(&alice.lease, &story.rules, story.now_ns, 0);
    ck_assert_int_eq(alice.lease.renew_at_ns, story.now_ns + 50 * MILLISECOND);
}
END_TEST

START_TEST(no_extension_passes_the_cap_on_a_hold)
{
    story_begin(3, GUARD_AUTO, 0);
    alice.lease.max_hold_ns = 12 * SECOND;
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    pass(5000);
    play(&alice, ROUND_EXTEND, 10000, "123");
    ck_assert_int_eq(validity_ms(&alice), 7000);
    ck_assert_int_eq(alice.lease.renew_at_ns, NEVER);
}
END_TEST

START_TEST(a_lease_that_a_majority_lacks_is_lost_for_good)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    delete_key("12");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
    play(&alice, ROUND_EXTEND, 10000, "123");
    ck_assert_decided(alice, REDLOCK_LOST);
}
END_TEST

enum { AT_ONCE, AFTER_THE_ROUND };

START_TEST(one_node_where_the_lock_was_broken_ends_the_lease_however_late_it_says_so)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "1");
    store_break(&story.stores[1]);
    store_break(&story.stores[2]);
    pass(_i == AT_ONCE ? 0 : 500);
    deliver(&alice, "2");
    ck_assert_decided(alice, REDLOCK_LOST);
    ck_assert_int_eq(alice.lease.state, LEASE_BROKEN);
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
}
END_TEST

START_TEST(an_old_nodes_refill_is_a_vote)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    play(&alice, ROUND_EXTEND, 10000, "13");
    ck_assert_decided(alice, REDLOCK_OK);
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_broken_lock_does_not_come_back_when_a_refill_outruns_a_reply)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    delete_key("23");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "133");
    ck_assert_decided(alice, REDLOCK_OK);
    deliver(&alice, "2");
    ck_assert(!holds(&alice));
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
}
END_TEST

START_TEST(nothing_is_refilled_until_some_node_confirms_the_key)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "3");
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
    deliver(&alice, "1");
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "3");
}
END_TEST

START_TEST(a_late_reply_brings_a_refill)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "12");
    pass(2000);
    deliver(&alice, "33");
    ck_assert_str_eq(keys_of(&alice), "123");
}
END_TEST

START_TEST(a_late_reply_does_not_revive_a_released_lock)
{
    story_begin(3, GUARD_AUTO, 0);
    play(&alice, ROUND_ACQUIRE, 10000, "12");
    start(&alice, ROUND_EXTEND, 10000);
    deliver(&alice, "12");
    play(&alice, ROUND_RELEASE, 0, "123");
    ck_assert_str_eq(awaiting(&alice, VERB_REFILL), "");
    ck_assert_str_eq(keys_of(&alice), "");
}
END_TEST

START_TEST(a_lock_survives_a_restart_of_each_node_in_turn)
{
    story_begin(3, GUARD_STRICT, 10000);
    play(&alice, ROUND_ACQUIRE, 10000, "123");
    for (int node = 1; node <= 3; node++) {
        pass(1000);
        restart_empty(format("%d", node));
        play(&alice, ROUND_EXTEND, 10000, "123");
        ck_assert_decided(alice, REDLOCK_OK);
        ck_assert_str_eq(keys_of(&alice), "123");
    }
}
END_TEST

void add_extend_tests(Suite *suite)
{
    suite_add(suite, an_extension_never_shortens_a_lease);
    suite_add(suite, a_short_extension_does_not_put_off_a_renewal);
    suite_add(suite, an_extension_after_the_validity_is_not_sent);
    suite_add(suite, votes_after_the_validity_do_not_revive_a_lease);
    suite_add(suite, a_failed_extension_leaves_the_validity_and_is_retried_soon);
    suite_add(suite, no_extension_passes_the_cap_on_a_hold);
    suite_add(suite, a_lease_that_a_majority_lacks_is_lost_for_good);
    suite_add_loop(suite, one_node_where_the_lock_was_broken_ends_the_lease_however_late_it_says_so,
                   AT_ONCE, AFTER_THE_ROUND + 1);
    suite_add(suite, an_old_nodes_refill_is_a_vote);
    suite_add(suite, a_broken_lock_does_not_come_back_when_a_refill_outruns_a_reply);
    suite_add(suite, nothing_is_refilled_until_some_node_confirms_the_key);
    suite_add(suite, a_late_reply_brings_a_refill);
    suite_add(suite, a_late_reply_does_not_revive_a_released_lock);
    suite_add(suite, a_lock_survives_a_restart_of_each_node_in_turn);
}
