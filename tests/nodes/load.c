/* load.c: long links, bursts and crowds. These count what reaches the nodes while their replies are
 * held back, and so need no fast machine. */

#include "support/many.h"
#include "support/queue.h"

START_TEST(a_long_link_carries_a_thousand_renewals_at_once)
{
    enum { LOCKS = 1000 };
    nodes_start(3);
    const struct links *links = links_start();
    links_delay(links, 200, 0, 2);
    struct batch batch;
    batch_start(&batch, testbed_client_via(links, "restart_guard=off"), "job", LOCKS,
                (redlock_options){.ttl_ms = LONG_MS, .flags = REDLOCK_RENEW});
    batch_await(&batch);

    /* Without the guard a new connection has every lock renewed, and none of those rounds can end.
     */
    links_hold(links, RELAY_REPLIES, 0, 1);
    links_each(links, relay_reset, 2, 2);
    WAIT_UNTIL(node_calls(0, "pexpire") >= LOCKS);
    links_each(links, relay_heal, 0, 1);
    batch_end(&batch);
}
END_TEST

enum link_history { ALWAYS_LONG, SUDDENLY_LONG };

START_TEST(a_burst_of_acquires_succeeds_while_the_round_trip_is_under_the_timeout)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = NULL;
    if (_i == SUDDENLY_LONG) {
        client = testbed_client_via(links, "timeout=1500ms");
        ck_assert_ok(try_acquire(client, "job", LONG_MS));
    }
    links_delay(links, 420, 0, 2);
    if (_i == ALWAYS_LONG) {
        client = client_open(links->nodes, "timeout=1500ms");
    }

    static struct call calls[100];
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i].client = client;
        calls[i].name = format("job%d", i);
        calls[i].options.ttl_ms = LONG_MS;
        call_acquire(&calls[i]);
    }
    for (int i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_msg(call_finish(&calls[i]) == REDLOCK_OK, "%s", calls[i].error);
        redlock_detach(calls[i].lock);
    }
}
END_TEST

START_TEST(a_hand_over_does_not_go_through_the_one_far_node)
{
    nodes_start(5);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    const int far = queue_node();
    const struct links *links = links_start();
    links_delay(links, 400, far, far);
    struct call waiter = {.client = testbed_client_via(links, NO_RETRIES), .name = "job"};
    call_wait_for_lock(&waiter);
    WAIT_UNTIL(nodes_channels() == 1 && !has_subscriber(far));
    links_hold(links, RELAY_BOTH, far, far);
    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
}
END_TEST

START_TEST(check_ins_cost_neither_a_renewal_nor_a_free_name_its_turn)
{
    enum { NAMES = 400, TTL_MS = 4500 };
    nodes_start(3);
    nodes_do(0, 2, "EVAL %s 0 %d",
             "for i = 0, ARGV[1] - 1 do redis.call('set', 'busy' .. i, 'theirs') end", NAMES);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    struct batch waits;
    batch_start(&waits, client, "busy", NAMES,
                (redlock_options){.ttl_ms = LONG_MS, .wait_ms = REDLOCK_FOREVER});
    WAIT_UNTIL(nodes_channels() >= NAMES);
    redlock_lock *lock = testbed_lock(client, "job", TTL_MS, REDLOCK_RENEW);

    /* Every check-in falls due, and none of them can end, before the renewal does. */
    links_hold(links, RELAY_REPLIES, 0, 2);
    int64_t before_ms = TTL_MS;
    for (int64_t left_ms; (left_ms = node_pttl(0, "job")) <= before_ms; sleep_ms(10)) {
        ck_assert_int_gt(left_ms, 0);
        before_ms = left_ms;
    }
    struct batch free_name;
    batch_start(&free_name, client, "free", 1, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(nodes_with_key("free0") == 3);

    links_each(links, relay_heal, 0, 2);
    batch_await(&free_name);
    ck_assert_ok(redlock_release(lock));
    batch_end(&free_name);
    batch_end(&waits);
}
END_TEST

START_TEST(thousands_of_waiters_who_leave_at_once_do_not_flood_the_nodes)
{
    enum { NAMES = 3000, PORTION = 100 };
    nodes_start(1);
    nodes_do(0, 0, "EVAL %s 0 %d %d",
             "for i = 0, ARGV[1] - 1 do "
             "redis.call('set', 'busy' .. math.floor(i / ARGV[2]) .. '.' .. i % ARGV[2], 1) end",
             NAMES, PORTION);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, NO_RETRIES);
    redlock_options options = {.ttl_ms = LONG_MS, .wait_ms = REDLOCK_FOREVER};
    ck_assert_ok(redlock_canceller_new(&options.canceller));
    /* One burst would widen the window, and the limit is on top of what is in flight. */
    struct batch waits[NAMES / PORTION];
    for (int i = 0; i < COUNT_OF(waits); i++) {
        batch_start(&waits[i], client, format("busy%d.", i), PORTION, options);
        WAIT_UNTIL((int)redlock_count(client, REDLOCK_COUNT_BUSY) >= (i + 1) * PORTION);
    }
    WAIT_UNTIL(nodes_channels() >= NAMES);

    links_hold(links, RELAY_REPLIES, 0, 0);
    redlock_cancel(options.canceller);
    struct batch free_name;
    batch_start(&free_name, client, "free", 1, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(nodes_with_key("free0") == 1);
    ck_assert_int_lt(node_calls(0, "publish"), NAMES * 3 / 4); /* each leave has one */
    links_each(links, relay_heal, 0, 0);
    batch_end(&free_name);
    for (int i = 0; i < COUNT_OF(waits); i++) {
        batch_end(&waits[i]);
    }
    redlock_canceller_free(options.canceller);
}
END_TEST

static void ignore_end(void *context, redlock_status status, redlock_lock *lock)
{
    (void)context, (void)status, (void)lock;
}

START_TEST(a_burst_of_releases_sends_each_event_of_the_history_behind_its_release)
{
    enum { LOCKS = 4000 };
    nodes_start(1);
    const struct links *links = links_start();
    struct batch batch;
    batch_start(&batch, testbed_client_via(links, "history=on"), "job", LOCKS,
                (redlock_options){.ttl_ms = LONG_MS});
    batch_await(&batch);
    ck_assert_ok(redlock_extend(batch.locks[0], LONG_MS)); /* behind the events so far */
    const int64_t events = node_calls(0, "xadd");
    links_hold(links, RELAY_REPLIES, 0, 0);
    while (batch.granted > 0) {
        ck_assert_ok(redlock_release_async(batch.dispatcher, batch.locks[--batch.granted],
                                           ignore_end, NULL));
    }
    links_each(links, relay_heal, 0, 0);
    WAIT_UNTIL(node_calls(0, "xadd") == events + LOCKS);
    batch_end(&batch);
}
END_TEST

static redlock_status take_turn(struct call *call)
{
    redlock_lock *lock = NULL;
    const redlock_status status =
        redlock_acquire(call->client, "job", LONG_MS, REDLOCK_FOREVER, 0, &lock);
    return status == REDLOCK_OK ? redlock_release(lock) : status;
}

START_TEST(the_back_of_a_long_queue_seldom_reads_it_and_is_served)
{
    static struct call crowd[48];
    nodes_start_patient(1);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    for (int i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i].client = client_open(cluster_nodes(cluster), "");
        call_start(&crowd[i], take_turn);
    }
    queue_await(COUNT_OF(crowd));

    redisContext *monitor = monitor_start(0);
    const int64_t check_ins = node_calls(0, "pttl") + (int64_t)4 * COUNT_OF(crowd);
    WAIT_UNTIL(node_calls(0, "pttl") >= check_ins);
    const char *commands = monitor_finish(monitor, 0);
    ck_assert_int_lt(count_in(commands, "\"get\" \"job:redlock-queue\"\n"),
                     count_in(commands, "\"pttl\" \"job\"\n") * 3 / 4);

    ck_assert_ok(redlock_release(lock));
    for (int i = 0; i < COUNT_OF(crowd); i++) {
        ck_assert_ok(call_finish(&crowd[i]));
    }
}
END_TEST

START_TEST(work_is_admitted_by_its_weight)
{
    enum { ATTEMPTS = 200, NAMES = 64 };
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    links_hold(links, RELAY_REPLIES, 0, 2);
    const int64_t sets_before = node_calls(0, "set");
    struct batch batch;
    batch_start_wide(&batch, client, "job", ATTEMPTS, NAMES, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(node_calls(0, "set") - sets_before >= NAMES);
    ASSERT_STAYS(node_calls(0, "set") - sets_before < ATTEMPTS * NAMES / 4, 300);
    links_each(links, relay_heal, 0, 2);
    batch_await(&batch);
    batch_end(&batch);
}
END_TEST

static redlock_status acquire_many_names(struct call *call)
{
    char names[64][32];
    const char *pointers[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "%s-%d", call->name, i);
        pointers[i] = names[i];
    }
    return redlock_acquire_all(call->client, pointers, COUNT_OF(names), &call->options,
                               &call->lock);
}

START_TEST(blocked_callers_who_fill_the_window_cost_no_other_work_its_turn)
{
    enum { TTL_MS = 6000 };
    static struct call calls[16];
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *lock = testbed_lock(client, "job", TTL_MS, REDLOCK_RENEW);
    links_hold(links, RELAY_REPLIES, 0, 2);
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = (struct call){.client = client,
                                 .name = format("wide%d", i),
                                 .options = {.size = sizeof(redlock_options), .ttl_ms = LONG_MS}};
        call_start(&calls[i], acquire_many_names);
    }
    WAIT_UNTIL(node_calls(0, "set") >= (int64_t)COUNT_OF(calls) * 64);

    struct batch from_a_loop;
    batch_start(&from_a_loop, client, "free", 1, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(nodes_with_key("free0") == 3 && node_calls(0, "pexpire") > 0);
    links_each(links, relay_heal, 0, 2);
    batch_end(&from_a_loop);
    for (int i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_ok(call_finish(&calls[i]));
        redlock_detach(calls[i].lock);
    }
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_node_that_comes_back_has_only_the_locks_repaired_that_it_may_lack)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_lock *everywhere = testbed_lock(client, "early", LONG_MS, REDLOCK_RENEW);
    ck_assert_ok(redlock_extend(everywhere, LONG_MS));
    client_flush(client);
    const uint64_t extended = redlock_count(client, REDLOCK_COUNT_EXTENDED);

    links_each(links, relay_cut, 2, 2);
    client_wait_connected(client, 2);
    redlock_lock *missed = must_acquire(client, "late", LONG_MS, REDLOCK_RENEW);
    links_each(links, relay_heal, 2, 2);
    WAIT_UNTIL(nodes_with_key("late") == 3);
    ASSERT_STAYS(redlock_count(client, REDLOCK_COUNT_EXTENDED) <= extended + 1, 100);
    ck_assert_ok(redlock_release(missed));
    ck_assert_ok(redlock_release(everywhere));
}
END_TEST

static void count_view(void *context, redlock_status status, const redlock_view *view)
{
    int *counts = context;
    counts[status == REDLOCK_OK ? view->verdict->state : REDLOCK_KEY_OTHER_TYPE]++;
}

START_TEST(idle_watches_leave_room_for_a_lock)
{
    enum { WATCHES = 3000 };
    nodes_start(3);
    const struct links *links = links_start();
    redlock_client *client = testbed_client_via(links, "");
    redlock_dispatcher *dispatcher = NULL;
    ck_assert_ok(redlock_dispatcher_new(client, &dispatcher));
    int counts[REDLOCK_KEY_SHARED + 1] = {0};
    links_hold(links, RELAY_REPLIES, 0, 2);
    for (int i = 0; i < WATCHES; i++) {
        ck_assert_ok(redlock_watch(dispatcher, format("idle%d", i), NULL, count_view, counts));
    }
    struct batch batch;
    batch_start(&batch, client, "job", 1, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(nodes_with_key("job0") == 3);
    ck_assert_int_lt(node_calls(0, "pttl"), WATCHES / 2);

    links_each(links, relay_heal, 0, 2);
    batch_await(&batch);
    WAIT_UNTIL((redlock_dispatch(dispatcher, 10), counts[REDLOCK_KEY_FREE] == WATCHES));
    ck_assert_int_eq(counts[REDLOCK_KEY_UNKNOWN], 0);
    ck_assert_contains(log_line("watches"), "warning: ");
    batch_end(&batch);
    redlock_dispatcher_free(dispatcher);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("load");
    suite_add(suite, a_long_link_carries_a_thousand_renewals_at_once);
    suite_add_loop(suite, a_burst_of_acquires_succeeds_while_the_round_trip_is_under_the_timeout,
                   ALWAYS_LONG, SUDDENLY_LONG + 1);
    suite_add(suite, a_hand_over_does_not_go_through_the_one_far_node);
    suite_add(suite, check_ins_cost_neither_a_renewal_nor_a_free_name_its_turn);
    suite_add(suite, thousands_of_waiters_who_leave_at_once_do_not_flood_the_nodes);
    suite_add(suite, a_burst_of_releases_sends_each_event_of_the_history_behind_its_release);
    suite_add(suite, the_back_of_a_long_queue_seldom_reads_it_and_is_served);
    suite_add(suite, work_is_admitted_by_its_weight);
    suite_add(suite, blocked_callers_who_fill_the_window_cost_no_other_work_its_turn);
    suite_add(suite, a_node_that_comes_back_has_only_the_locks_repaired_that_it_may_lack);
    suite_add(suite, idle_watches_leave_room_for_a_lock);
    return suite;
}
