/* reentry.c: more handles on a lock that the client holds under the same id. */

#include "async/loop.h"
#include "crowd.h"
#include "support/queue.h"

#define JOB ARGV("job")
#define ID(id) ((redlock_options){.reentry = (id)})

static const redlock_options kinds[] = {
    {.reentry = 7, .flags = REDLOCK_FENCE},
    {.reentry = 7, .flags = REDLOCK_SHARED},
    {.reentry = 7, .slots = 1},
    {.reentry = 7, .cooldown_ms = LONG_MS},
};

START_TEST(a_lock_is_entered_to_any_depth_without_the_nodes_and_ends_with_its_last_handle)
{
    static redlock_lock *handles[1000];
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    handles[0] = must_take(client, JOB, kinds[_i]);
    links_hold(links, RELAY_BOTH, 0, 2);
    for (int i = 1; i < COUNT_OF(handles); i++) {
        handles[i] = must_take(client, JOB, kinds[_i]);
        ck_assert_str_eq(redlock_value(handles[i]), redlock_value(handles[i - 1]));
        ck_assert_uint_eq(redlock_fence(handles[i]), redlock_fence(handles[i - 1]));
    }
    redlock_detach(handles[0]);
    for (int i = 2; i < COUNT_OF(handles); i++) {
        ck_assert_ok(redlock_release(handles[i]));
    }
    links_each(links, relay_heal, 0, 2);
    ck_assert_status(try_take(client, JOB, ID(8)), REDLOCK_BUSY);
    ck_assert_ok(redlock_release(handles[1]));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(only_the_same_id_names_and_client_enter)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_take(client, ARGV("job", "b"), ID(7));
    ck_assert_ok(try_take(client, ARGV("b", "job", "b"), ID(7)));
    ck_assert_status(try_take(client, ARGV("job", "b"), ID(0)), REDLOCK_BUSY);
    ck_assert_ok(try_take(client, JOB, ID(7)));
    ck_assert_status(try_take(client, ARGV("job", "c"), ID(7)), REDLOCK_INVALID);
    ck_assert_error_says("only some of these names");
    ck_assert_ok(try_take(client, ARGV("c"), ID(7)));
    ck_assert_status(try_take(testbed_client(""), ARGV("job", "b"), ID(7)), REDLOCK_BUSY);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(threads_that_wait_under_one_id_enter_together)
{
    nodes_start(3);
    redlock_lock *theirs = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    redlock_client *client = host_in(0, _i, "");
    struct call calls[4] = {0};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i].client = client;
        calls[i].name = "job";
        calls[i].options.reentry = 7;
        call_wait_for_lock(&calls[i]);
    }
    ck_assert_ok(redlock_release(theirs));
    for (int i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_ok(call_finish(&calls[i]));
    }
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_HELD_NOW), 1);
    for (int i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_ok(redlock_release(calls[i].lock));
    }
}
END_TEST

START_TEST(entering_never_shortens_the_lease_and_a_loss_reaches_every_handle)
{
    nodes_start(3);
    redlock_client *client = host_in(0, _i, "");
    redlock_lock *outer = must_take(client, JOB, ID(7));
    redlock_lock *inner = must_take(client, JOB, (redlock_options){.ttl_ms = 100, .reentry = 7});
    ck_assert_int_gt(redlock_validity_ms(inner), LONG_MS / 2);
    ck_assert(!loss_is_announced(outer, 0));

    ck_assert_ok(redlock_break(client, "job", NULL));
    ck_assert_status(redlock_extend(inner, LONG_MS), REDLOCK_LOST);
    ck_assert(loss_is_announced(outer, 0));
    ck_assert_status(try_take(client, JOB, ID(7)), REDLOCK_LOST);
    ck_assert_status(redlock_release(inner), REDLOCK_LOST);
    ck_assert_status(redlock_release(outer), REDLOCK_LOST);
    ck_assert_ok(try_take(client, JOB, ID(7)));
}
END_TEST

static const struct {
    unsigned held;
    unsigned wanted;
    const char *says;
} excesses[] = {
    {REDLOCK_SHARED, 0, "it is held shared"},
    {0, REDLOCK_FENCE, "without a token"},
    {0, REDLOCK_RENEW, "without renewal"},
};

START_TEST(asking_for_more_than_is_held_is_invalid_at_once)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *lock =
        must_take(client, JOB, (redlock_options){.flags = excesses[_i].held, .reentry = 7});
    const redlock_options more = {
        .wait_ms = REDLOCK_FOREVER, .flags = excesses[_i].wanted, .reentry = 7};
    ck_assert_status(try_take(client, JOB, more), REDLOCK_INVALID);
    ck_assert_error_says(excesses[_i].says);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

/* Another client holds `taken`. The hold is on "job": that lock adopted, or else a new one. */
static const struct latecomer {
    const char *name;
    const char *taken;
    const char *wanted_names[3];
    redlock_options wanted;
    bool is_adopted;
    unsigned held_slots;
    const char *refusal;
} latecomers[] = {
    {"more names", "b", {"job", "b"}, .refusal = "only some of these names"},
    {"no slots", "job", {"job"}, .held_slots = 2, .refusal = "another number of slots"},
    {"a reader", "job", {"job"}, {.flags = REDLOCK_SHARED}, .is_adopted = true},
    {"the same", "job", {"job"}, .is_adopted = true},
};

/* The first in line has no id and never wins, so the second is never asked to try. */
START_TEST(one_that_is_waiting_when_its_id_gets_a_hold_joins_or_is_refused_at_once)
{
    const struct latecomer *row = &latecomers[_i];
    nodes_start(1);
    nodes_do(0, 0, "SET %s theirs PX %d", row->taken, LONG_MS);
    loop_start(testbed_client(""));
    redlock_options options = row->wanted;
    options.size = sizeof options;
    options.ttl_ms = LONG_MS;
    options.wait_ms = REDLOCK_FOREVER;
    const size_t count = row->wanted_names[1] != NULL ? 2 : 1;
    struct result first = {0};
    struct result second = {0};
    ck_assert_ok(redlock_acquire_async(loop, row->wanted_names, count, &options, record, &first));
    options.reentry = 7;
    ck_assert_ok(redlock_acquire_async(loop, row->wanted_names, count, &options, record, &second));
    WAIT_UNTIL(queue_length() == 1);

    const redlock_options held = {sizeof held, LONG_MS, .slots = row->held_slots, .reentry = 7};
    redlock_lock *lock = NULL;
    ck_assert_ok(row->is_adopted ? redlock_adopt(loop_client, "job", "theirs", &held, &lock)
                                 : take(loop_client, JOB, held, &lock));
    ck_assert_msg(await(&second) == (row->refusal != NULL ? REDLOCK_INVALID : REDLOCK_OK), "%s: %s",
                  row->name, second.error);
    if (row->refusal != NULL) {
        ck_assert_contains(second.error, row->refusal);
    } else {
        ck_assert_str_eq(redlock_value(second.lock), "theirs");
    }
    loop_free();
    ck_assert_status(first.status, REDLOCK_CANCELLED);
    ck_assert_ok(redlock_release(second.lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("reentry");
    suite_add_loop(suite,
                   a_lock_is_entered_to_any_depth_without_the_nodes_and_ends_with_its_last_handle,
                   0, COUNT_OF(kinds));
    suite_add(suite, only_the_same_id_names_and_client_enter);
    suite_add_loop(suite, threads_that_wait_under_one_id_enter_together, 0, COUNT_OF(networks));
    suite_add_loop(suite, entering_never_shortens_the_lease_and_a_loss_reaches_every_handle, 0,
                   COUNT_OF(networks));
    suite_add_loop(suite, asking_for_more_than_is_held_is_invalid_at_once, 0, COUNT_OF(excesses));
    suite_add_loop(suite, one_that_is_waiting_when_its_id_gets_a_hold_joins_or_is_refused_at_once,
                   0, COUNT_OF(latecomers));
    return suite;
}
