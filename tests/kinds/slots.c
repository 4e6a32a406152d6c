/* slots.c: at most K holders at once. */

#include "crowd.h"
#include "support/queue.h"

#define JOB ARGV("job")
#define SLOTS(count) ((redlock_options){.slots = (count)})

START_TEST(there_are_never_more_holders_than_slots_and_as_many_when_they_are_wanted)
{
    enum { HOLD_MS = 150 }; /* several hand-overs long, each of which leaves a slot empty */
    nodes_start(3);
    const char *const *names = ARGV("x");
    struct member members[7];
    for (int i = 0; i < COUNT_OF(members); i++) {
        members[i] = (struct member){host_in(i, _i, ""), names, SLOTS(3), .hold_ms = HOLD_MS};
    }
    crowd_start(members, COUNT_OF(members));
    crowd_await_turns(members, COUNT_OF(members), 4);
    WAIT_UNTIL(crowd_max_holders('x') == 3);
    crowd_stop(members, COUNT_OF(members));
}
END_TEST

static redlock_status try_for_a_slot(struct call *call)
{
    return take(call->client, JOB, call->options, &call->lock);
}

START_TEST(as_many_simultaneous_single_attempts_as_slots_all_win)
{
    enum { COUNT = 4 };
    nodes_start(3);
    struct call calls[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        calls[i].client = host_in(i, _i, "");
        calls[i].options.slots = COUNT;
    }
    for (int i = 0; i < COUNT; i++) {
        call_start(&calls[i], try_for_a_slot);
    }
    unsigned taken = 0;
    for (int i = 0; i < COUNT; i++) {
        ck_assert_msg(call_finish(&calls[i]) == REDLOCK_OK, "%s", calls[i].error);
        taken |= 1U << redlock_slot(calls[i].lock);
    }
    ck_assert_uint_eq(taken, (1U << COUNT) - 1);
    ck_assert_status(try_take(calls[0].client, JOB, SLOTS(COUNT)), REDLOCK_BUSY);
    ck_assert_error_says("all 4 slots are taken");
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(redlock_release(calls[i].lock));
    }
}
END_TEST

/* Counting holders on each node would admit a third: every node has room for one more. */
START_TEST(two_holders_on_different_majorities_fill_two_slots)
{
    nodes_start(3);
    nodes_do(0, 1, "SET job first");
    nodes_do(1, 2, "SET job:redlock-slot1 second");
    ck_assert_status(try_take(testbed_client(""), JOB, SLOTS(2)), REDLOCK_BUSY);
}
END_TEST

START_TEST(each_freed_slot_wakes_the_next_waiter)
{
    nodes_start_patient(3);
    redlock_client *client = testbed_client("");
    redlock_lock *locks[] = {must_take(client, JOB, SLOTS(2)), must_take(client, JOB, SLOTS(2))};
    struct call waiters[2] = {{.options.slots = 2}, {.options.slots = 2}};
    for (int i = 0; i < 2; i++) {
        queue_join(&waiters[i], host_in(i, _i, NO_RETRIES));
    }
    for (int i = 0; i < 2; i++) {
        const unsigned slot = redlock_slot(locks[i]);
        ck_assert_ok(redlock_release(locks[i]));
        ck_assert_ok(call_finish(&waiters[i]));
        ck_assert_uint_eq(redlock_slot(waiters[i].lock), slot);
    }
    ck_assert_ok(redlock_release(waiters[0].lock));
    ck_assert_ok(redlock_release(waiters[1].lock));
}
END_TEST

/* One grant after another, each three round trips long, would never fill many slots. */
START_TEST(a_winner_calls_a_waiter_for_each_slot_that_is_still_free)
{
    nodes_start_patient(1);
    nodes_do(0, 0, "MSET job a job:redlock-slot1 b job:redlock-slot2 c job:redlock-slot3 d");
    struct call head = {.options.slots = 4};
    queue_join(&head, testbed_client(""));
    for (int i = 0; i < 5; i++) {
        nodes_do(0, 0, "APPEND job:redlock-queue %s", format("s%015d", i));
    }
    nodes_do(0, 0, "CONFIG RESETSTAT");
    nodes_do(0, 0, "DEL job job:redlock-slot1 job:redlock-slot2 job:redlock-slot3");
    ck_assert_ok(call_finish(&head));
    WAIT_UNTIL(node_calls(0, "publish") > 0);
    ck_assert_int_eq(node_calls(0, "publish"), 1 + 3); /* the watchers are told too */
    ck_assert_ok(redlock_release(head.lock));
}
END_TEST

START_TEST(the_last_free_slot_of_a_thousand_is_found_in_two_commands)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job theirs");
    nodes_do(0, 0, "EVAL %s 0",
             "for i = 1, 1023 do redis.call('set', 'job:redlock-slot' .. i, 1) end");
    nodes_do(0, 0, "DEL job:redlock-slot777");
    redlock_client *client = testbed_client("");
    nodes_do(0, 0, "CONFIG RESETSTAT");
    redisContext *monitor = monitor_start(0);
    redlock_lock *lock = must_take(client, JOB, SLOTS(1024));
    ck_assert_uint_eq(redlock_slot(lock), 777);
    ck_assert_int_eq(monitor_count_scripts(monitor, 0) + node_calls(0, "set"), 2);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

static const unsigned first_holders[] = {0, REDLOCK_SHARED};

START_TEST(a_plain_lock_or_the_readers_count_as_slot_0_and_the_largest_count_is_the_limit)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *first = must_take(client, JOB, (redlock_options){.flags = first_holders[_i]});
    ck_assert_status(try_take(client, JOB, SLOTS(1)), REDLOCK_BUSY);
    redlock_lock *second = must_take(client, JOB, SLOTS(2));
    ck_assert_uint_eq(redlock_slot(second), 1);
    ck_assert_status(try_take(client, JOB, SLOTS(2)), REDLOCK_BUSY);
    ck_assert_ok(try_take(client, JOB, SLOTS(3)));
    ck_assert_ok(redlock_release(first));
    ck_assert_ok(redlock_release(second));
}
END_TEST

START_TEST(a_slot_has_rising_tokens_and_is_adopted_repaired_and_broken_like_any_lock)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs");
    nodes_do(0, 2, "SET job:redlock-slot1:redlock-fence 8000000000000000");
    redlock_client *client = host_in(0, _i, "");
    redlock_lock *lock =
        must_take(client, JOB, (redlock_options){.flags = REDLOCK_FENCE, .slots = 2});
    ck_assert_uint_gt(redlock_fence(lock), 8000000000000000);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);

    const redlock_options renewing = {sizeof renewing, LONG_MS, .flags = REDLOCK_RENEW, .slots = 2};
    ck_assert_ok(redlock_adopt(client, "job", value, &renewing, &lock));
    ck_assert_uint_eq(redlock_slot(lock), 1);
    WAIT_UNTIL(nodes_with_value("job:redlock-slot1", value) == 3);
    nodes_each(cluster_start_empty, 2, 2);
    WAIT_UNTIL(nodes_with_value("job:redlock-slot1", value) == 3);

    ck_assert_ok(redlock_break(client, "job:redlock-slot1", NULL));
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    ck_assert_int_eq(nodes_with_value("job", "theirs"), 2);
}
END_TEST

static const struct {
    const char *name;
    unsigned flags;
} heads[] = {{"plain", 0}, {"shared", REDLOCK_SHARED}};

/* One that is held up passes the head only after ten check-ins. */
START_TEST(a_head_that_needs_slot_0_holds_up_no_waiter_for_another_slot)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *plain = must_acquire(client, "job", LONG_MS, 0);
    redlock_lock *slot = must_take(client, JOB, SLOTS(2));
    struct call head = {.options.flags = heads[_i].flags};
    struct call behind = {.options.slots = 2};
    queue_join(&head, testbed_client(""));
    queue_join(&behind, testbed_client(""));
    redisContext *monitor = monitor_start(0);
    ck_assert_ok(redlock_release(slot));
    ck_assert_ok(call_finish(&behind));

    const char *freed = strstr(monitor_finish(monitor, 0), "\"del\" \"job:redlock-slot1\"");
    ck_assert_ptr_nonnull(freed);
    const int check_ins = count_in(freed, "\"set\" \"job:redlock-queues");
    ck_assert_msg(check_ins < 5, "%d check-ins behind a %s head", check_ins, heads[_i].name);
    ck_assert_ok(redlock_release(behind.lock));
    ck_assert_ok(redlock_release(plain));
    assert_served(&head);
}
END_TEST

#define PLAIN_ID "0123456789abcdef"
#define DEAD_SLOT_ID "s123456789abcdee"

/* Both slots are taken, and the queue has a plain waiter that lives but never tries. */
static void queue_behind_a_plain_waiter(struct call *call, redlock_client *client, const char *ids)
{
    nodes_do(0, 0, "MSET job a job:redlock-slot1 b job:redlock-queue" PLAIN_ID " 1");
    nodes_do(0, 0, "SET job:redlock-queue %s", ids);
    *call = (struct call){.client = client, .name = "job", .options.slots = 2};
    call_wait_for_lock(call);
    WAIT_UNTIL(has_subscriber(0));
}

START_TEST(a_waiter_that_passes_a_plain_one_leaves_it_slot_0)
{
    nodes_start_patient(1);
    for (int i = 0; i < 8; i++) { /* a free slot is picked at random */
        struct call call;
        queue_behind_a_plain_waiter(&call, testbed_client(""), PLAIN_ID);
        nodes_do(0, 0, "DEL job job:redlock-slot1");
        ck_assert_ok(call_finish(&call));
        ck_assert_uint_eq(redlock_slot(call.lock), 1);
        ck_assert_ok(redlock_release(call.lock));
        client_close(call.client);
        WAIT_UNTIL(!has_subscriber(0));
    }
}
END_TEST

START_TEST(it_drops_the_dead_behind_that_one_and_takes_slot_0_if_that_stays_free)
{
    nodes_start(1);
    struct call call;
    queue_behind_a_plain_waiter(&call, testbed_client(""), PLAIN_ID DEAD_SLOT_ID);
    WAIT_UNTIL(strstr(node_says(0, "GET job:redlock-queue"), DEAD_SLOT_ID) == NULL);
    nodes_do(0, 0, "DEL job");
    assert_served(&call);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("slots");
    const int each = COUNT_OF(networks);
    suite_add_loop(suite, there_are_never_more_holders_than_slots_and_as_many_when_they_are_wanted,
                   0, each);
    suite_add_loop(suite, as_many_simultaneous_single_attempts_as_slots_all_win, 0, each);
    suite_add(suite, two_holders_on_different_majorities_fill_two_slots);
    suite_add_loop(suite, each_freed_slot_wakes_the_next_waiter, 0, each);
    suite_add(suite, a_winner_calls_a_waiter_for_each_slot_that_is_still_free);
    suite_add(suite, the_last_free_slot_of_a_thousand_is_found_in_two_commands);
    suite_add_loop(suite,
                   a_plain_lock_or_the_readers_count_as_slot_0_and_the_largest_count_is_the_limit,
                   0, COUNT_OF(first_holders));
    suite_add_loop(suite, a_slot_has_rising_tokens_and_is_adopted_repaired_and_broken_like_any_lock,
                   0, each);
    suite_add_loop(suite, a_head_that_needs_slot_0_holds_up_no_waiter_for_another_slot, 0,
                   COUNT_OF(heads));
    suite_add(suite, a_waiter_that_passes_a_plain_one_leaves_it_slot_0);
    suite_add(suite, it_drops_the_dead_behind_that_one_and_takes_slot_0_if_that_stays_free);
    return suite;
}
