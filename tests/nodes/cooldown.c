/* cooldown.c: a lock that is granted once in each period, whoever asks. */

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/many.h"

#define RECORD "job:redlock-last"

enum { HOUR_MS = HOUR_S * 1000 };

static const redlock_options hourly = {
    .size = sizeof hourly, .ttl_ms = LONG_MS, .cooldown_ms = HOUR_MS};

/* Takes the lock and gives it back, as a job would. */
static redlock_status run_job(redlock_client *client, redlock_options options)
{
    redlock_lock *lock = NULL;
    const redlock_status status = redlock_acquire_with(client, "job", &options, &lock);
    if (status == REDLOCK_OK) {
        ck_assert_int_gt(nodes_with_key(RECORD), cluster_size(cluster) / 2);
        ck_assert_ok(redlock_release(lock));
    }
    WAIT_UNTIL(nodes_with_key("job") == 0);
    return status;
}

static void assert_cooling_down(redlock_client *client, redlock_options options)
{
    ck_assert_status(run_job(client, options), REDLOCK_BUSY);
    ck_assert_error_says("its cooldown runs for another");
}

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 20}};

/* The period passes by stepping the nodes' clocks, which are days apart. */
START_TEST(ten_hosts_run_the_job_once_in_each_period_together_or_apart)
{
    enum { SKEW_S = 30 * HOUR_S };
    nodes_start_aged(3, 0);
    redlock_client *hosts[CONTENDERS_MAX];
    for (int host = 0; host < CONTENDERS_MAX; host++) {
        hosts[host] = testbed_client_via(links_start_in_zone(host, networks[_i].round_trip_ms), "");
    }
    for (int period = 0; period < 2; period++) {
        for (int node = 0; node < 3; node++) {
            node_set_clock(node, (node - 1) * SKEW_S + period * (HOUR_S + 1));
        }
        /* The step is time that passes, and no loss. */
        nodes_do(0, 2, "DEL " RECORD_KEY);
        nodes_trust(cluster_nodes(cluster), "");
        ck_assert_ok(redlock_release(contend(hosts, CONTENDERS_MAX, hourly)));
        WAIT_UNTIL(nodes_with_key("job") == 0);
        for (int host = period; host < CONTENDERS_MAX; host += 2) {
            assert_cooling_down(hosts[host], hourly);
        }
    }
}
END_TEST

START_TEST(a_cooldown_is_not_waited_out_and_bars_only_those_who_ask_for_one)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    ck_assert_ok(run_job(client, hourly));

    redlock_options patient = hourly;
    patient.wait_ms = REDLOCK_FOREVER;
    assert_cooling_down(client, patient);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client, "job", &view));
    ck_assert_int_gt(view->cooldown_ms, HOUR_MS - LONG_MS);
    ck_assert_int_le(view->cooldown_ms, HOUR_MS);
    redlock_view_free(view);
}
END_TEST

START_TEST(a_cooldown_outlasts_a_holder_that_is_killed)
{
    nodes_start(3);
    redlock_options options = hourly;
    const pid_t child = child_fork();
    if (child == 0) {
        redlock_lock *lock = NULL;
        ck_assert_ok(redlock_acquire_with(testbed_client(""), "job", &options, &lock));
        kill(getpid(), SIGKILL);
    }
    ck_assert_int_eq(child_finish(child), 128 + SIGKILL);
    nodes_do(0, 2, "PEXPIRE job 100");

    options.wait_ms = REDLOCK_FOREVER;
    assert_cooling_down(testbed_client(""), options);
}
END_TEST

/* In the end only copies are left. A record on one node is enough, and that one is the slowest. */
START_TEST(any_record_counts_and_is_copied_to_the_nodes_that_restarted)
{
    nodes_start(3);
    const struct links *links = links_start();
    links_delay(links, networks[_i].round_trip_ms, 2, 2);
    redlock_client *client = testbed_client_via(links, "");
    ck_assert_ok(run_job(client, hourly));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);

    static const int restarts[][2] = {{0, 1}, {2, 2}};
    for (int i = 0; i < COUNT_OF(restarts); i++) {
        const int64_t left_ms = node_pttl((restarts[i][1] + 1) % 3, RECORD);
        nodes_replace(restarts[i][0], restarts[i][1]);
        assert_cooling_down(testbed_client_via(links, ""), hourly);
        WAIT_UNTIL(nodes_with_key(RECORD) == 3);
        ck_assert_int_le(node_pttl(restarts[i][0], RECORD), left_ms);
        ck_assert_int_gt(node_pttl(restarts[i][0], RECORD), HOUR_MS - LONG_MS);
    }
}
END_TEST

static const int64_t waits_ms[] = {0, 1, LONG_MS};

START_TEST(a_new_client_finds_a_record_on_the_node_that_connects_last)
{
    nodes_start(3);
    nodes_do(2, 2, "SET " RECORD " theirs PX %d", HOUR_MS);
    const struct links *links = links_start();
    links_hold(links, RELAY_REPLIES, 2, 2);
    struct call call = {
        .client = client_connect(links->nodes, "", 2), .name = "job", .options = hourly};
    call.options.wait_ms = waits_ms[_i];
    call_acquire(&call);
    ASSERT_STAYS(node_calls(0, "set") == 0, 200); /* no time-out has begun to run */
    links_each(links, relay_heal, 2, 2);
    ck_assert_status(call_finish(&call), REDLOCK_BUSY);
}
END_TEST

START_TEST(the_record_of_each_name_is_copied_with_its_own_time)
{
    nodes_start(3);
    nodes_do(0, 0, "SET a:redlock-last theirs PX %d", HOUR_MS);
    nodes_do(1, 1, "SET b:redlock-last theirs PX %d", LONG_MS);
    redlock_lock *lock = NULL;
    ck_assert_status(
        redlock_acquire_all(testbed_client(""), ARGV("a", "b", "c"), 3, &hourly, &lock),
        REDLOCK_BUSY);
    WAIT_UNTIL(nodes_with_value("a:redlock-last", "theirs") == 3 &&
               nodes_with_key("b:redlock-last") == 3);
    ck_assert_int_gt(node_pttl(2, "a:redlock-last"), LONG_MS);
    ck_assert_int_le(node_pttl(2, "b:redlock-last"), LONG_MS);
    ck_assert_int_eq(nodes_with_key("c:redlock-last"), 0);
}
END_TEST

START_TEST(a_cooldown_is_not_passed_by_entering_a_lock_that_has_none)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_options options = {.size = sizeof options, .ttl_ms = LONG_MS, .reentry = 1};
    redlock_lock *outer = NULL;
    redlock_lock *inner = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &outer));
    options.cooldown_ms = HOUR_MS;
    ck_assert_status(redlock_acquire_with(client, "job", &options, &inner), REDLOCK_INVALID);
    ck_assert_error_says("cooldown");
    ck_assert_ok(redlock_release(outer));

    ck_assert_ok(redlock_acquire_with(client, "job", &options, &outer));
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &inner));
    ck_assert_ok(redlock_release(inner));
    ck_assert_ok(redlock_release(outer));
}
END_TEST

START_TEST(a_cooldown_works_with_a_minority_dead_and_beyond_max_ttl)
{
    nodes_start(3);
    redlock_client *client = testbed_client("max_ttl=10m");
    nodes_each(cluster_kill, 2, 2);
    ck_assert_ok(run_job(client, hourly));
    ck_assert_int_gt(node_pttl(0, RECORD), LONG_MS);
    assert_cooling_down(client, hourly);
}
END_TEST

/* Two nodes have a record that never expires: it is no cooldown, but is in a new one's way. */
START_TEST(a_record_that_misses_its_quorum_is_undone)
{
    nodes_start(3);
    nodes_do(0, 1, "SET " RECORD " theirs");
    redlock_client *client = testbed_client_via(links_start_in_zone(2, 20), "");

    ck_assert_status(run_job(client, hourly), REDLOCK_NO_QUORUM);
    ck_assert_error_says("cooldown");
    WAIT_UNTIL(nodes_with_key(RECORD) == 2);
    ck_assert_int_eq(nodes_with_value(RECORD, "theirs"), 2);
}
END_TEST

START_TEST(a_waiter_waits_on_while_no_quorum_can_take_its_record)
{
    nodes_start(3);
    nodes_do(0, 1, "SET " RECORD " theirs");
    struct call waiter = {.client = testbed_client(""), .name = "job", .options = hourly};
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(*log_line("cooldown") != '\0' || waiter.done);

    nodes_do(0, 1, "DEL " RECORD);
    ck_assert_ok(call_finish(&waiter));
    ck_assert_ok(redlock_release(waiter.lock));
}
END_TEST

static void expect_cancelled(void *context, redlock_status status, redlock_lock *lock)
{
    ck_assert_status(status, REDLOCK_CANCELLED);
    ck_assert_ptr_null(lock);
    *(bool *)context = true;
}

enum abandonment { CANCELLED, CLIENT_CLOSED };

START_TEST(the_record_of_a_grant_that_nobody_claims_is_undone)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_dispatcher *dispatcher = NULL;
    redlock_options options = hourly;
    ck_assert_ok(redlock_dispatcher_new(client, &dispatcher));
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    bool called = false;
    ck_assert_ok(
        redlock_acquire_async(dispatcher, ARGV("job"), 1, &options, expect_cancelled, &called));
    struct pollfd due = {.fd = redlock_dispatcher_fd(dispatcher), .events = POLLIN};
    ck_assert_int_eq(poll(&due, 1, PATIENCE_MS), 1);
    ck_assert_int_ge(nodes_with_key(RECORD), 2);

    if (_i == CANCELLED) {
        redlock_cancel(options.canceller);
        redlock_dispatch(dispatcher, 0);
    } else {
        client_close(client);
    }
    redlock_dispatcher_free(dispatcher);
    ck_assert(called);
    WAIT_UNTIL(nodes_with_key(RECORD) == 0 && nodes_with_key("job") == 0);
    redlock_canceller_free(options.canceller);
}
END_TEST

enum { FAR_BY_100_MS, FAR_UNTIL_THE_RIVAL_HAS_WON };

/* The far node still has the record when the rival reads, and the rival's when the withdrawal
 * comes. */
START_TEST(a_record_that_is_being_withdrawn_is_neither_obeyed_nor_copied)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *rival = testbed_client("");
    redlock_client *client = testbed_client_via(links, "");
    redlock_dispatcher *dispatcher = NULL;
    redlock_options options = hourly;
    ck_assert_ok(redlock_dispatcher_new(client, &dispatcher));
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    bool called = false;
    ck_assert_ok(
        redlock_acquire_async(dispatcher, ARGV("job"), 1, &options, expect_cancelled, &called));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    if (_i == FAR_BY_100_MS) {
        links_delay(links, 200, 2, 2);
    } else {
        links_hold(links, RELAY_REQUESTS, 2, 2);
    }
    redlock_cancel(options.canceller);
    WAIT_UNTIL(redlock_dispatch(dispatcher, 0) > 0 && called);
    WAIT_UNTIL(nodes_with_key(RECORD) <= 1 && nodes_with_key("job") <= 1);

    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(rival, "job", &hourly, &lock));
    WAIT_UNTIL(nodes_with_value(RECORD, redlock_value(lock)) == 3);
    links_each(links, relay_heal, 2, 2);
    client_flush(client);
    ck_assert_int_eq(nodes_with_value(RECORD, redlock_value(lock)), 3);
    ck_assert_ok(redlock_release(lock));
    redlock_dispatcher_free(dispatcher);
    redlock_canceller_free(options.canceller);
}
END_TEST

/* The rival has read the record, and sends its copy once it has heard the slow node too. */
START_TEST(a_copy_that_comes_before_the_original_does_not_refuse_it)
{
    nodes_start(3);
    const struct links *links = links_start();
    struct call winner = {
        .client = testbed_client_via(links, ""), .name = "job", .options = hourly};
    links_delay(links, 300, 1, 2);
    call_acquire(&winner);
    WAIT_UNTIL(node_pttl(0, RECORD) > 0);
    nodes_do(1, 2, "SET " RECORD " %s NX PX %d", node_says(0, "GET " RECORD), HOUR_MS / 2);
    ck_assert_ok(call_finish(&winner));
    WAIT_UNTIL(node_pttl(1, RECORD) > HOUR_MS / 2);
    ck_assert_ok(redlock_release(winner.lock));
}
END_TEST

START_TEST(a_copy_that_comes_after_the_withdrawal_is_refused)
{
    nodes_start(3);
    const struct links *links = links_start();
    struct call rival = {
        .client = testbed_client_via(links, "restart_guard=off"), .name = "job", .options = hourly};
    nodes_do(0, 1, "SET " RECORD " theirs PX %d", HOUR_MS);
    links_hold(links, RELAY_REPLIES, 0, 0);
    const int64_t reads[] = {node_calls(0, "pttl"), node_calls(1, "pttl"), node_calls(2, "pttl")};
    call_acquire(&rival);
    for (int node = 0; node < 3; node++) {
        WAIT_UNTIL(node_calls(node, "pttl") > reads[node]);
    }
    ck_assert_ok(redlock_clear_cooldown(testbed_client(""), "job", "theirs"));
    WAIT_UNTIL(nodes_with_key("job:redlock-withdrawn") == 3);

    links_each(links, relay_heal, 0, 0);
    ck_assert_status(call_finish(&rival), REDLOCK_BUSY);
    client_flush(rival.client);
    ck_assert_int_eq(nodes_with_value(RECORD, "theirs"), 0);
}
END_TEST

/* Release 1.1 gives each copy the value of the client that makes it. */
START_TEST(clearing_takes_one_value_or_all_and_a_node_that_missed_it_brings_nothing_back)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    nodes_do(0, 0, "SET " RECORD " first PX %d", HOUR_MS);
    nodes_do(1, 2, "SET " RECORD " copier PX %d", HOUR_MS);
    ck_assert_ok(redlock_clear_cooldown(client, "job", "other"));
    ck_assert_int_eq(nodes_with_key(RECORD), 3);
    ck_assert_ok(redlock_clear_cooldown(client, "job", NULL));
    WAIT_UNTIL(nodes_with_key(RECORD) == 0);

    nodes_replace(2, 2);
    nodes_do(2, 2, "SET " RECORD " copier PX %d", LONG_MS);
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(testbed_client(""), "job", &view));
    ck_assert_int_eq(view->cooldown_ms, 0);
    redlock_view_free(view);
    ck_assert_ok(run_job(testbed_client(""), hourly));
    nodes_each(cluster_kill, 0, 1);
    ck_assert_status(redlock_clear_cooldown(client, "job", NULL), REDLOCK_NO_QUORUM);
}
END_TEST

START_TEST(each_of_several_names_has_its_own_cooldown)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_all(client, ARGV("job", "b"), 2, &hourly, &lock));
    ck_assert_ok(redlock_release(lock));
    assert_cooling_down(client, hourly);
    ck_assert_status(redlock_acquire_all(client, ARGV("a", "b"), 2, &hourly, &lock), REDLOCK_BUSY);
    ck_assert_ok(redlock_acquire_with(client, "a", &hourly, &lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

static const struct {
    const char *name;
    redlock_options options;
} invalid[] = {
    {"shared", {.flags = REDLOCK_SHARED, .cooldown_ms = HOUR_MS}},
    {"slots", {.slots = 2, .cooldown_ms = HOUR_MS}},
    {"negative", {.cooldown_ms = -1}},
    {"too long", {.cooldown_ms = INT64_MAX}},
};

START_TEST(a_cooldown_that_makes_no_sense_is_refused)
{
    nodes_start(1);
    redlock_options options = invalid[_i].options;
    options.size = sizeof options;
    options.ttl_ms = LONG_MS;
    ck_assert_status(run_job(testbed_client(""), options), REDLOCK_INVALID);
    ck_assert_error_says("cooldown");
}
END_TEST

START_TEST(a_holder_puts_its_cooldown_back_with_its_key)
{
    nodes_start(3);
    const struct links *links = links_start_in_zone(0, networks[_i].round_trip_ms);
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(testbed_client_via(links, ""), "job", &hourly, &lock));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    nodes_do(0, 0, "CONFIG SET maxmemory 1");
    nodes_do(0, 2, "FLUSHALL");
    WAIT_UNTIL(nodes_with_value(RECORD, redlock_value(lock)) == 3);
    ck_assert_int_le(node_pttl(0, RECORD), HOUR_MS);
    ck_assert_int_gt(node_pttl(0, RECORD), HOUR_MS - LONG_MS);
    redlock_detach(lock);
}
END_TEST

START_TEST(full_nodes_that_lack_a_cooldown_still_confirm_its_end)
{
    nodes_start(3);
    nodes_do(2, 2, "SET " RECORD " theirs PX %d", HOUR_MS);
    nodes_do(0, 1, "CONFIG SET maxmemory 1");
    ck_assert_ok(redlock_clear_cooldown(testbed_client(""), "job", NULL));
    WAIT_UNTIL(nodes_with_key("job:redlock-withdrawn") == 3 && nodes_with_key(RECORD) == 0);
}
END_TEST

/* The client finds the loss, and has no quorum with which to reclaim. */
static void flush_the_only_node_left(redlock_client *client)
{
    cluster_kill(cluster, 1);
    cluster_kill(cluster, 2);
    client_wait_connected(client, 1);
    nodes_do(0, 0, "FLUSHALL");
    WAIT_UNTIL(*log_line("flush") != '\0');
}

START_TEST(a_holder_that_ends_before_it_could_reclaim_still_puts_its_cooldown_back)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &hourly, &lock));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    flush_the_only_node_left(client);
    redlock_detach(lock);
    WAIT_UNTIL(node_pttl(0, RECORD) > 0);
}
END_TEST

enum link_at_the_loss { UP, CUT };

START_TEST(a_lost_lock_puts_its_cooldown_back_at_once_or_else_at_its_release)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_options options = hourly;
    options.ttl_ms = 5000;
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &lock));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    flush_the_only_node_left(client);
    if (_i == CUT) {
        links_each(links, relay_cut, 0, 0);
    }
    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    if (_i == CUT) {
        links_each(links, relay_heal, 0, 0);
        client_wait_connected(client, 1);
        ck_assert_int_eq(nodes_with_key(RECORD), 0);
    } else {
        WAIT_UNTIL(nodes_with_key(RECORD) == 1);
    }
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    WAIT_UNTIL(nodes_with_key(RECORD) == 1);
}
END_TEST

START_TEST(a_cooldown_that_is_cleared_while_the_nodes_lack_it_is_not_put_back)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_all(client, ARGV("job", "b"), 2, &hourly, &lock));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    nodes_do(0, 2, "DEL b:redlock-last " RECORD); /* the loss, which the holder has yet to find */
    ck_assert_ok(redlock_clear_cooldown(client, "job", redlock_value(lock)));
    WAIT_UNTIL(nodes_with_key("job:redlock-withdrawn") == 3);
    nodes_do(0, 2, "DEL job b " RECORD_KEY);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    WAIT_UNTIL(nodes_with_key("b:redlock-last") == 3);
    ck_assert_ok(redlock_release(lock));
    ck_assert_int_eq(nodes_with_key(RECORD), 0);
}
END_TEST

START_TEST(a_lost_lock_puts_no_cooldown_back_when_it_is_released)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &hourly, &lock));
    WAIT_UNTIL(nodes_with_key(RECORD) == 3);
    nodes_do(2, 2, "SET job theirs");
    nodes_do(2, 2, "DEL " RECORD_KEY); /* it stays to be reclaimed */
    WAIT_UNTIL(*log_line("may have lost data") != '\0');
    nodes_do(0, 1, "SET job theirs");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    client_flush(client);
    nodes_do(0, 2, "DEL " RECORD);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
    client_flush(client);
    ck_assert_int_eq(nodes_with_key(RECORD), 0);
}
END_TEST

START_TEST(thousands_of_holders_all_put_their_cooldowns_back)
{
    enum { HOLDS = 3000 };
    nodes_start(1);
    struct batch batch;
    batch_start(&batch, testbed_client(""), "job", HOLDS, hourly);
    batch_await(&batch);
    nodes_do(0, 0, "FLUSHALL");
    WAIT_UNTIL(strtoll(node_says(0, "DBSIZE"), NULL, 10) > 2 * (int64_t)HOLDS);
    batch_end(&batch);
}
END_TEST

START_TEST(thousands_of_holders_that_close_in_an_outage_all_put_their_cooldowns_back)
{
    enum { HOLDS = 3000 };
    nodes_start(3);
    redlock_client *client = testbed_client("");
    struct batch batch;
    batch_start(&batch, client, "job", HOLDS, hourly);
    batch_await(&batch);
    flush_the_only_node_left(client);
    client_close(client);
    WAIT_UNTIL(strtoll(node_says(0, "DBSIZE"), NULL, 10) > HOLDS);
    batch_end(&batch);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("cooldown");
    suite_add_loop(suite, ten_hosts_run_the_job_once_in_each_period_together_or_apart, 0,
                   COUNT_OF(networks));
    suite_add(suite, a_cooldown_is_not_waited_out_and_bars_only_those_who_ask_for_one);
    suite_add(suite, a_cooldown_outlasts_a_holder_that_is_killed);
    suite_add_loop(suite, any_record_counts_and_is_copied_to_the_nodes_that_restarted, 0,
                   COUNT_OF(networks));
    suite_add_loop(suite, a_new_client_finds_a_record_on_the_node_that_connects_last, 0,
                   COUNT_OF(waits_ms));
    suite_add(suite, the_record_of_each_name_is_copied_with_its_own_time);
    suite_add(suite, a_cooldown_is_not_passed_by_entering_a_lock_that_has_none);
    suite_add(suite, a_cooldown_works_with_a_minority_dead_and_beyond_max_ttl);
    suite_add(suite, a_record_that_misses_its_quorum_is_undone);
    suite_add(suite, a_waiter_waits_on_while_no_quorum_can_take_its_record);
    suite_add_loop(suite, the_record_of_a_grant_that_nobody_claims_is_undone, CANCELLED,
                   CLIENT_CLOSED + 1);
    suite_add_loop(suite, a_record_that_is_being_withdrawn_is_neither_obeyed_nor_copied,
                   FAR_BY_100_MS, FAR_UNTIL_THE_RIVAL_HAS_WON + 1);
    suite_add(suite, a_copy_that_comes_before_the_original_does_not_refuse_it);
    suite_add(suite, a_copy_that_comes_after_the_withdrawal_is_refused);
    suite_add(suite, clearing_takes_one_value_or_all_and_a_node_that_missed_it_brings_nothing_back);
    suite_add(suite, each_of_several_names_has_its_own_cooldown);
    suite_add_loop(suite, a_cooldown_that_makes_no_sense_is_refused, 0, COUNT_OF(invalid));
    suite_add_loop(suite, a_holder_puts_its_cooldown_back_with_its_key, 0, COUNT_OF(networks));
    suite_add(suite, full_nodes_that_lack_a_cooldown_still_confirm_its_end);
    suite_add(suite, a_holder_that_ends_before_it_could_reclaim_still_puts_its_cooldown_back);
    suite_add_loop(suite, a_lost_lock_puts_its_cooldown_back_at_once_or_else_at_its_release, UP,
                   CUT + 1);
    suite_add(suite, a_cooldown_that_is_cleared_while_the_nodes_lack_it_is_not_put_back);
    suite_add(suite, a_lost_lock_puts_no_cooldown_back_when_it_is_released);
    suite_add(suite, thousands_of_holders_all_put_their_cooldowns_back);
    suite_add(suite, thousands_of_holders_that_close_in_an_outage_all_put_their_cooldowns_back);
    return suite;
}
