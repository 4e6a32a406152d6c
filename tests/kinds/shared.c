/* shared.c: any number of readers, or one writer. */

#include <stdlib.h>

#include "crowd.h"
#include "support/queue.h"

#define JOB ARGV("job")
#define WRITER ((redlock_options){0})
#define READER ((redlock_options){.flags = REDLOCK_SHARED})

static bool has_reader(int node, const redlock_lock *lock)
{
    return strtod(node_says(node, "ZSCORE job %s", redlock_value(lock)), NULL) > 0;
}

START_TEST(readers_overlap_and_never_with_a_writer)
{
    nodes_start(3);
    redlock_client *here = host_in(0, _i, "");
    redlock_client *there = host_in(1, _i, "");
    redlock_lock *first = must_take(here, JOB, READER);
    redlock_lock *second = must_take(there, JOB, READER);
    ck_assert_ok(redlock_release(first));
    ck_assert_status(try_take(here, JOB, WRITER), REDLOCK_BUSY);
    ck_assert_ok(redlock_release(second));
    WAIT_UNTIL(*nodes_keys() == '\0');

    redlock_lock *writer = must_take(here, JOB, WRITER);
    ck_assert_status(try_take(there, JOB, READER), REDLOCK_BUSY);
    ck_assert_ok(redlock_release(writer));
}
END_TEST

/* The readers' holds overlap, so the lock is never free by chance. */
START_TEST(a_stream_of_readers_does_not_starve_writers_nor_the_reverse)
{
    nodes_start(3);
    struct member members[] = {{host_in(0, _i, ""), ARGV("x"), READER, .hold_ms = 31},
                               {host_in(1, _i, ""), ARGV("x"), READER, .hold_ms = 43},
                               {host_in(2, _i, ""), ARGV("x", "y"), READER, .hold_ms = 53},
                               {host_in(0, _i, ""), ARGV("x"), WRITER, .hold_ms = 5},
                               {host_in(1, _i, ""), ARGV("x"), WRITER, .hold_ms = 5}};
    crowd_start(members, 3);
    WAIT_UNTIL(crowd_max_holders('x') == 3);
    crowd_start(members + 3, 2);
    crowd_await_turns(members, COUNT_OF(members), 5);
    crowd_stop(members, COUNT_OF(members));
}
END_TEST

START_TEST(a_reader_is_refilled_through_a_rolling_restart_although_a_writer_waits)
{
    nodes_start(3);
    redlock_lock *reader = must_take(host_in(0, _i, ""), JOB,
                                     (redlock_options){.flags = REDLOCK_SHARED | REDLOCK_RENEW});
    struct call writer = {0};
    queue_join(&writer, host_in(1, _i, "timeout=1s"));
    for (int node = 0; node < 3; node++) {
        WAIT_UNTIL(has_reader(0, reader) && has_reader(1, reader) && has_reader(2, reader));
        nodes_each(cluster_start_empty, node, node);
        WAIT_UNTIL(has_reader(node, reader));
        ck_assert(!writer.done);
    }
    ck_assert_ok(redlock_release(reader));
    nodes_trust(cluster_nodes(cluster), "");
    assert_served(&writer);
}
END_TEST

START_TEST(a_dead_reader_is_not_kept_alive_and_its_short_lease_cuts_no_long_one)
{
    nodes_start(3);
    redlock_client *client = host_in(0, _i, "");
    redlock_lock *live = must_take(client, JOB, READER);
    redlock_lock *dead =
        must_take(client, JOB, (redlock_options){.ttl_ms = SHORT_MS, .flags = REDLOCK_SHARED});
    const char *value = format("%s", redlock_value(dead));
    redlock_detach(dead);
    ck_assert_ok(redlock_extend(live, LONG_MS));
    sleep_ms(SHORT_MS + 50);

    const redlock_options shared = {sizeof shared, .flags = REDLOCK_SHARED};
    ck_assert_status(redlock_adopt(client, "job", value, &shared, &dead), REDLOCK_LOST);
    ck_assert_int_gt(node_pttl(0, "job"), LONG_MS / 2);
    ck_assert_ok(redlock_release(live));
    WAIT_UNTIL(*nodes_keys() == '\0');
}
END_TEST

START_TEST(the_set_expires_with_the_last_reader_that_is_left)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *longer = must_take(client, JOB, READER);
    redlock_lock *shorter =
        must_take(client, JOB, (redlock_options){.ttl_ms = LONG_MS / 10, .flags = REDLOCK_SHARED});
    ck_assert_ok(redlock_release(longer));
    ck_assert_int_le(node_pttl(0, "job"), LONG_MS / 10 + 1);
    ck_assert_int_ge(node_pttl(0, "job"), redlock_validity_ms(shorter));
    ck_assert_ok(redlock_release(shorter));
}
END_TEST

START_TEST(a_waiting_writer_bars_new_readers_and_a_dead_one_for_under_a_second)
{
    nodes_start(3);
    redlock_client *client = host_in(0, _i, "");
    redlock_lock *reader = must_take(client, JOB, READER);
    const struct links *links = links_start();
    struct call writer = {0};
    queue_join(&writer, testbed_client_via(links, ""));
    WAIT_UNTIL(try_take(client, JOB, READER) == REDLOCK_BUSY);
    ck_assert_error_says("a writer waits for it");
    ck_assert_ok(redlock_extend(reader, LONG_MS));

    links_each(links, relay_silence, 0, 2);
    for (int node = 0; node < 3; node++) {
        ck_assert_int_lt(node_pttl(node, "job:redlock-bar"), 1000);
    }
    WAIT_UNTIL(try_take(client, JOB, READER) == REDLOCK_OK);
    links_each(links, relay_heal, 0, 2);
    ck_assert_ok(redlock_release(reader));
    assert_served(&writer);
}
END_TEST

START_TEST(a_waiter_for_a_slot_bars_new_readers_too)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job:redlock-slot1 theirs");
    redlock_client *client = testbed_client("");
    redlock_lock *reader = must_take(client, JOB, READER);
    struct call waiter = {.options.slots = 2};
    queue_join(&waiter, testbed_client(""));
    WAIT_UNTIL(try_take(client, JOB, READER) == REDLOCK_BUSY);
    ck_assert_ok(redlock_release(reader));
    assert_served(&waiter);
}
END_TEST

START_TEST(the_readers_at_the_head_of_the_queue_are_woken_together_and_pass_the_bar)
{
    nodes_start_patient(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    struct call readers[3] = {0};
    struct call writer = {0};
    for (int i = 0; i < COUNT_OF(readers); i++) {
        readers[i].options.flags = REDLOCK_SHARED;
        queue_join(&readers[i], host_in(i, _i, NO_RETRIES));
    }
    queue_join(&writer, host_in(0, _i, ""));
    ck_assert_ok(redlock_release(lock));
    for (int i = 0; i < COUNT_OF(readers); i++) {
        ck_assert_ok(call_finish(&readers[i]));
    }
    for (int i = 0; i < COUNT_OF(readers); i++) {
        ck_assert(!writer.done);
        ck_assert_ok(redlock_release(readers[i].lock));
    }
    assert_served(&writer);
}
END_TEST

START_TEST(a_renewal_never_puts_a_reader_back_and_a_break_removes_one_or_all)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *readers[3];
    for (int i = 0; i < COUNT_OF(readers); i++) {
        readers[i] = must_take(client, JOB, READER);
    }
    WAIT_UNTIL(nodes_calls("zadd") == 9);
    nodes_do(0, 2, "ZREM job %s", redlock_value(readers[0]));
    ck_assert_status(redlock_extend(readers[0], LONG_MS), REDLOCK_LOST);
    ck_assert(!has_reader(0, readers[0]));

    ck_assert_ok(redlock_break(client, "job", redlock_value(readers[1])));
    ck_assert_status(redlock_extend(readers[1], LONG_MS), REDLOCK_LOST);
    ck_assert_ok(redlock_extend(readers[2], LONG_MS));
    ck_assert_ok(redlock_break(client, "job", NULL));
    ck_assert_int_eq(nodes_with_key("job"), 0);
    for (int i = 0; i < COUNT_OF(readers); i++) {
        ck_assert_status(redlock_release(readers[i]), REDLOCK_LOST);
    }
}
END_TEST

START_TEST(a_users_sorted_set_keeps_readers_out_and_is_left_alone)
{
    nodes_start(1);
    nodes_do(0, 0, "ZADD job 1 alice");
    redlock_client *client = testbed_client("");
    ck_assert_status(try_take(client, JOB, READER), REDLOCK_BUSY);
    ck_assert_status(redlock_break(client, "job", NULL), REDLOCK_BUSY);
    ck_assert_status(redlock_break(client, "job", "alice"), REDLOCK_BUSY);
    ck_assert_str_eq(node_says(0, "ZRANGE job 0 -1"), "alice\n");
    ck_assert_int_eq(node_pttl(0, "job"), -1);
}
END_TEST

static const char *const commands[] = {"zadd", "pexpire", "pttl",
                                       "time", "zscore",  "zremrangebyscore"};
enum { FIRST_READER_NEEDS = 4 };
enum arrival { FIRST_READER, SECOND_READER, ARRIVALS };

START_TEST(a_script_that_an_acl_stops_half_way_leaves_no_set_without_an_expiry)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    const bool has_reader = _i == SECOND_READER;
    const redlock_options shorter = {.flags = REDLOCK_SHARED, .ttl_ms = LONG_MS / 2};
    redlock_lock *reader = has_reader ? must_take(client, JOB, shorter) : NULL;
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const bool needed = has_reader || i < FIRST_READER_NEEDS;
        nodes_do(0, 0, "ACL SETUSER default +@all -%s", commands[i]);
        ck_assert_status(try_take(client, JOB, READER), needed ? REDLOCK_NO_QUORUM : REDLOCK_OK);
        if (needed) {
            ck_assert_error_says("permission");
        }
        nodes_do(0, 0, "ACL SETUSER default +@all");
        ck_assert_str_eq(nodes_keys_without_expiry(), "");
    }
    if (reader != NULL) {
        ck_assert_ok(redlock_release(reader));
    }
}
END_TEST

START_TEST(a_reader_that_may_not_read_the_set_is_told_so_and_not_that_it_lost_the_lock)
{
    nodes_start(1);
    redlock_lock *reader = must_take(testbed_client(""), JOB, READER);
    nodes_do(0, 0, "ACL SETUSER default -zscore");
    ck_assert_status(redlock_extend(reader, LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("permission");
    nodes_do(0, 0, "ACL SETUSER default +@all");
    ck_assert_ok(redlock_extend(reader, LONG_MS));
    ck_assert_ok(redlock_release(reader));
}
END_TEST

START_TEST(a_reader_renews_on_a_full_node_beside_a_longer_reader)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *longer = must_acquire(client, "job", LONG_MS, REDLOCK_SHARED);
    redlock_lock *reader = must_acquire(client, "job", RENEWED_MS, REDLOCK_SHARED | REDLOCK_RENEW);
    nodes_do(0, 0, "CONFIG SET maxmemory 1");
    ck_assert_contains(node_says(0, "SET some data"), "OOM");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) >= 4);
    ck_assert(has_reader(0, reader));
    ck_assert_ok(redlock_release(reader));
    ck_assert_ok(redlock_release(longer));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("shared");
    const int each = COUNT_OF(networks);
    suite_add_loop(suite, readers_overlap_and_never_with_a_writer, 0, each);
    suite_add_loop(suite, a_stream_of_readers_does_not_starve_writers_nor_the_reverse, 0, each);
    suite_add_loop(suite, a_reader_is_refilled_through_a_rolling_restart_although_a_writer_waits, 0,
                   each);
    suite_add_loop(suite, a_dead_reader_is_not_kept_alive_and_its_short_lease_cuts_no_long_one, 0,
                   each);
    suite_add(suite, the_set_expires_with_the_last_reader_that_is_left);
    suite_add_loop(suite, a_waiting_writer_bars_new_readers_and_a_dead_one_for_under_a_second, 0,
                   each);
    suite_add_loop(suite, the_readers_at_the_head_of_the_queue_are_woken_together_and_pass_the_bar,
                   0, each);
    suite_add(suite, a_renewal_never_puts_a_reader_back_and_a_break_removes_one_or_all);
    suite_add(suite, a_users_sorted_set_keeps_readers_out_and_is_left_alone);
    suite_add_loop(suite, a_script_that_an_acl_stops_half_way_leaves_no_set_without_an_expiry, 0,
                   ARRIVALS);
    suite_add(suite, a_reader_that_may_not_read_the_set_is_told_so_and_not_that_it_lost_the_lock);
    suite_add(suite, a_reader_renews_on_a_full_node_beside_a_longer_reader);
    suite_add(suite, a_waiter_for_a_slot_bars_new_readers_too);
    return suite;
}
