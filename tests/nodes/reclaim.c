/* reclaim.c: a holder that is alive takes back the nodes that have lost its key. */

#include "support/losses.h"

static void wait_for_key(const redlock_lock *lock, int count)
{
    WAIT_UNTIL(nodes_with_value("job", redlock_value(lock)) == count);
}

static bool has_reader(int node, const char *name, const redlock_lock *lock)
{
    return strcmp(node_says(node, "ZSCORE %s %s", name, redlock_value(lock)), "(nil)") != 0;
}

static void assert_still_held(redlock_lock *lock)
{
    ck_assert(!loss_is_announced(lock, 0));
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_ok(redlock_release(lock));
}

START_TEST(a_holder_survives_a_loss_on_every_node)
{
    const struct data_loss *loss = &data_losses[_i];
    loss_prepare(loss, 3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, REDLOCK_RENEW);
    loss_strike(loss, 0, 2);
    WAIT_UNTIL(count_in(log_text(), format("may have lost data (%s)", loss->reported_as)) >= 3);
    wait_for_key(lock, 3);
    assert_still_held(lock);
}
END_TEST

static const struct {
    const char *name;
    size_t names;
    unsigned flags;
    uint64_t slots;
} kinds[] = {
    {"plain", 1, REDLOCK_RENEW, 0},
    {"not renewed", 1, 0, 0},
    {"several names", 2, 0, 0},
    {"shared", 1, REDLOCK_SHARED, 0},
    {"shared names", 2, REDLOCK_SHARED, 0},
    {"a slot", 1, 0, 2},
    {"fenced", 1, REDLOCK_FENCE, 0},
};

/* Readers and slots are held twice, by clients in different zones. */
START_TEST(every_kind_of_lock_is_reclaimed_from_unequal_distances)
{
    static const char *const names[] = {"job", "other"};
    nodes_start_aged(3, HOUR_S);
    const redlock_options options = {.size = sizeof options,
                                     .ttl_ms = LONG_MS,
                                     .flags = kinds[_i].flags,
                                     .slots = kinds[_i].slots};
    const size_t count = kinds[_i].names;
    ck_assert_uint_le(count, COUNT_OF(names));
    const bool is_shared = (options.flags & REDLOCK_SHARED) != 0;
    const int holders = is_shared || options.slots > 0 ? 2 : 1;
    redlock_lock *locks[2] = {0};
    for (int i = 0; i < holders; i++) {
        redlock_client *client = testbed_client_via(links_start_in_zone(i, 40), "");
        ck_assert_ok(redlock_acquire_all(client, names, count, &options, &locks[i]));
    }
    nodes_do(0, 2, "FLUSHALL");

    for (int node = 0; node < 3; node++) {
        for (size_t name = 0; name < count; name++) {
            WAIT_UNTIL(node_pttl(node, names[name]) > LONG_MS / 2);
            WAIT_UNTIL(!is_shared || (has_reader(node, names[name], locks[0]) &&
                                      has_reader(node, names[name], locks[1])));
        }
        WAIT_UNTIL(options.slots == 0 || node_pttl(node, "job:redlock-slot1") > LONG_MS / 2);
    }
    for (int i = 0; i < holders; i++) {
        assert_still_held(locks[i]);
    }
    WAIT_UNTIL(nodes_with_key("job") + nodes_with_key("other") == 0);
}
END_TEST

START_TEST(reclaiming_adds_nothing_to_a_lease_that_is_not_renewed)
{
    nodes_start_aged(1, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    const int64_t end_ms = redlock_validity_ms(lock) + now_ms();
    nodes_do(0, 0, "FLUSHALL");
    wait_for_key(lock, 1);
    ck_assert_int_le(now_ms(), end_ms - redlock_validity_ms(lock) + 500);
    ck_assert_int_ge(node_pttl(0, "job"), redlock_validity_ms(lock) - 100);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_leader_goes_on_renewing_beside_a_standby)
{
    nodes_start_aged(3, HOUR_S);
    redlock_client *leader = testbed_client_via(links_start_in_zone(0, 40), "timeout=1s");
    redlock_lock *lock = testbed_lock(leader, "job", 4000, REDLOCK_RENEW);
    struct call standby = {.client = testbed_client("retry_delay=5ms"), .name = "job"};
    call_wait_for_lock(&standby);
    nodes_do(0, 2, "FLUSHALL");
    wait_for_key(lock, 3);
    const uint64_t renewals = redlock_count(leader, REDLOCK_COUNT_EXTENDED);
    WAIT_UNTIL(redlock_count(leader, REDLOCK_COUNT_EXTENDED) > renewals);

    ck_assert(!standby.done);
    ck_assert_ok(redlock_release(lock));
    client_close(standby.client);
    ck_assert_status(call_finish(&standby), REDLOCK_CANCELLED);
}
END_TEST

START_TEST(a_rivals_key_that_landed_first_is_outwaited)
{
    nodes_start_aged(3, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 2, "EVAL %s 0", "redis.call('flushall') redis.call('set', 'job', 'a standby')");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_int_eq(nodes_with_value("job", "a standby"), 3);
    nodes_do(0, 2, "DEL job");
    wait_for_key(lock, 3);
    assert_still_held(lock);
}
END_TEST

START_TEST(a_key_that_a_snapshot_brings_back_gets_the_whole_lease)
{
    nodes_start_aged(1, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", 60000, 0);
    nodes_do(0, 0, "SAVE");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    nodes_each(cluster_start_with_data, 0, 0);
    WAIT_UNTIL(node_pttl(0, "job") > LONG_MS / 2);
    assert_still_held(lock);
}
END_TEST

static const unsigned sharing[] = {0, REDLOCK_SHARED};

START_TEST(a_full_node_is_reclaimed)
{
    nodes_start_aged(1, HOUR_S);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", LONG_MS, sharing[_i]);
    nodes_do(0, 0, "CONFIG SET maxmemory 1");
    nodes_do(0, 0, "FLUSHALL");
    WAIT_UNTIL(nodes_with_key("job") == 1);
    assert_still_held(lock);
}
END_TEST

static const struct {
    const char *name;
    unsigned flags;
} renewals[] = {{"renewed", REDLOCK_RENEW}, {"not renewed", 0}};

START_TEST(a_lock_is_reclaimed_across_a_change_of_the_list)
{
    nodes_start_aged(4, HOUR_S);
    const char *three = format("%s,%s,%s", cluster_address(cluster, 0), cluster_address(cluster, 1),
                               cluster_address(cluster, 2));
    redlock_client *client = client_connect(three, "", 3);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, renewals[_i].flags);
    wait_for_key(lock, 3);
    nodes_do(0, 2, "FLUSHALL");
    ck_assert_ok(redlock_reconfigure(client, cluster_nodes(cluster), NULL));
    for (int node = 0; node < 3; node++) {
        WAIT_UNTIL(node_holds(node, "job", redlock_value(lock)));
    }
    assert_still_held(lock);
}
END_TEST

START_TEST(a_release_after_a_flush_that_was_not_noticed_succeeds)
{
    nodes_start_aged(3, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    nodes_do(0, 2, "FLUSHALL");
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ASSERT_STAYS(nodes_with_key("job") == 0, 100);
}
END_TEST

/* ---- What is not reclaimed ---- */

START_TEST(a_break_marker_in_a_snapshot_stops_the_reclaim)
{
    nodes_start_aged(3, HOUR_S);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, REDLOCK_RENEW);
    links_each(links, relay_cut, 0, 2);
    ck_assert_ok(redlock_break(testbed_client(""), "job", redlock_value(lock)));
    nodes_do(0, 2, "SAVE");
    nodes_each(cluster_start_with_data, 0, 2);
    links_each(links, relay_heal, 0, 2);
    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    ck_assert_int_eq(nodes_with_key("job"), 0);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

START_TEST(a_break_just_ahead_of_the_reclaim_stops_it)
{
    nodes_start_aged(1, HOUR_S);
    const struct links *links = links_start();
    struct call call = {.lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0),
                        .options.ttl_ms = LONG_MS};
    relay_hold(links->to[0], RELAY_REPLIES);
    nodes_do(0, 0, "FLUSHALL");
    call_extend(&call);
    WAIT_UNTIL(relay_pending(links->to[0], RELAY_REPLIES) > 0);

    /* A break leaves its marker only where it finds the key. */
    nodes_do(0, 0, "SET job %s PX %d", redlock_value(call.lock), LONG_MS);
    ck_assert_ok(redlock_break(testbed_client(""), "job", NULL));
    relay_heal(links->to[0]);
    ck_assert_status(call_finish(&call), REDLOCK_LOST);
    ck_assert_int_eq(nodes_with_key("job"), 0);
    redlock_detach(call.lock);
}
END_TEST

START_TEST(a_loss_within_a_timeout_of_the_end_of_the_lease_ends_it)
{
    nodes_start_aged(1, HOUR_S);
    redlock_lock *lock = testbed_lock(testbed_client("timeout=8s"), "job", 5000, 0);
    nodes_do(0, 0, "FLUSHALL");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("may have granted a rival");
    ck_assert_int_le(redlock_validity_ms(lock), 5000);
    redlock_detach(lock);
}
END_TEST

/* Each lock is on one node of its own, so that the two share the wait. */
START_TEST(a_holder_that_was_cut_off_past_the_horizon_loses_only_what_was_flushed)
{
    enum { FLUSHED, INTACT, HORIZON_MS = 10000 };
    nodes_start_aged(2, HOUR_S);
    const struct links *links = links_start();
    redlock_lock *locks[2];
    for (int node = 0; node < 2; node++) {
        redlock_client *client = client_open(relay_address(links->to[node]), "");
        locks[node] = must_acquire(client, "job", LONG_MS, 0);
    }
    links_hold(links, RELAY_REQUESTS, 0, 1);
    nodes_do(FLUSHED, FLUSHED, "FLUSHALL");
    sleep_ms(HORIZON_MS);
    links_each(links, relay_heal, 0, 1);

    ck_assert(loss_is_announced(locks[FLUSHED], PATIENCE_MS));
    ck_assert_status(redlock_extend(locks[FLUSHED], LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(locks[FLUSHED]), REDLOCK_LOST);
    assert_still_held(locks[INTACT]);
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

/* It may be this machine that was paused, while a rival came and went. */
START_TEST(nodes_whose_clocks_all_stepped_are_not_refilled)
{
    nodes_start_aged(3, HOUR_S);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0);
    links_hold(links, RELAY_REQUESTS, 0, 2); /* so that no check finds only the first step */
    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 2 * HOUR_S);
    }
    links_each(links, relay_heal, 0, 2);
    ck_assert_int_ne(redlock_extend(lock, LONG_MS), REDLOCK_OK);
    ASSERT_STAYS(nodes_with_key("job") == 0, 200);
    redlock_detach(lock);
}
END_TEST

START_TEST(with_the_guard_off_a_flush_ends_the_lock)
{
    nodes_start_untrusted(3);
    redlock_lock *lock = testbed_lock(testbed_client("restart_guard=off"), "job", LONG_MS, 0);
    nodes_do(0, 2, "FLUSHALL");
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_int_eq(nodes_with_key("job"), 0);
    redlock_detach(lock);
}
END_TEST

START_TEST(a_lock_that_is_taken_between_two_checks_of_an_idle_client_is_reclaimed)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    sleep_ms(500);
    ck_assert_ok(redlock_trust(client, 0)); /* puts the next check off, beyond the first timer */
    sleep_ms(750);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    nodes_do(0, 0, "FLUSHALL");
    wait_for_key(lock, 1);
    assert_still_held(lock);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("reclaim");
    suite_add_loop(suite, a_holder_survives_a_loss_on_every_node, 0, DATA_LOSSES);
    suite_add_loop(suite, every_kind_of_lock_is_reclaimed_from_unequal_distances, 0,
                   COUNT_OF(kinds));
    suite_add(suite, reclaiming_adds_nothing_to_a_lease_that_is_not_renewed);
    suite_add(suite, a_leader_goes_on_renewing_beside_a_standby);
    suite_add(suite, a_rivals_key_that_landed_first_is_outwaited);
    suite_add(suite, a_key_that_a_snapshot_brings_back_gets_the_whole_lease);
    suite_add_loop(suite, a_full_node_is_reclaimed, 0, COUNT_OF(sharing));
    suite_add_loop(suite, a_lock_is_reclaimed_across_a_change_of_the_list, 0, COUNT_OF(renewals));
    suite_add(suite, a_release_after_a_flush_that_was_not_noticed_succeeds);
    suite_add(suite, a_break_marker_in_a_snapshot_stops_the_reclaim);
    suite_add(suite, a_break_just_ahead_of_the_reclaim_stops_it);
    suite_add(suite, a_loss_within_a_timeout_of_the_end_of_the_lease_ends_it);
    suite_add(suite, a_holder_that_was_cut_off_past_the_horizon_loses_only_what_was_flushed);
    suite_add(suite, nodes_whose_clocks_all_stepped_are_not_refilled);
    suite_add(suite, with_the_guard_off_a_flush_ends_the_lock);
    suite_add(suite, a_lock_that_is_taken_between_two_checks_of_an_idle_client_is_reclaimed);
    return suite;
}
