/* ages.c: a node's record, the age that it gives, and what a client does while nodes are young. */

#include <regex.h>
#include <stdlib.h>

#include "support/impostor.h"
#include "support/losses.h"
#include "support/many.h"

#define YEAR_MS (INT64_C(365) * 24 * HOUR_S * 1000)

/* ---- The record ---- */

/* Every later release has to read this. */
START_TEST(a_record_has_the_documented_format_and_a_lifetime_of_its_own)
{
    nodes_start_aged(2, HOUR_S);
    testbed_client("prefix=app:");
    WAIT_UNTIL(nodes_with_key("app:" RECORD_KEY) == 2);
    int64_t lifetimes_ms[2];
    for (int node = 0; node < 2; node++) {
        const char *run_id = strstr(node_says(node, "INFO server"), "run_id:") + strlen("run_id:");
        const char *record = node_says(node, "GET app:" RECORD_KEY);
        const char *pattern =
            format("^[0-9]{12} 3[56][0-9]{2}000 1 [0-9]{12} %.40s - 0 0 0$", run_id);
        regex_t expected;
        ck_assert_int_eq(regcomp(&expected, pattern, REG_EXTENDED | REG_NOSUB), 0);
        ck_assert_msg(regexec(&expected, record, 0, NULL, 0) == 0, "the record is %s", record);
        regfree(&expected);

        lifetimes_ms[node] = strtoll(record, NULL, 10);
        ck_assert_int_ge(lifetimes_ms[node], 5 * YEAR_MS);
        ck_assert_int_le(lifetimes_ms[node], 10 * YEAR_MS);
        ck_assert_int_le(node_pttl(node, "app:" RECORD_KEY), lifetimes_ms[node]);
        ck_assert_int_gt(node_pttl(node, "app:" RECORD_KEY), lifetimes_ms[node] - LONG_MS);
        ck_assert_str_eq(node_says(node, "DBSIZE"), "1");
    }
    ck_assert_int_ne(lifetimes_ms[0], lifetimes_ms[1]);
}
END_TEST

START_TEST(clients_accept_each_others_new_record)
{
    nodes_start_aged(1, HOUR_S);
    redlock_client *first = testbed_client("");
    redlock_client *second = testbed_client("");
    ck_assert_ok(try_acquire(first, "job", LONG_MS));
    ck_assert_ok(try_acquire(second, "job", LONG_MS));
    nodes_do(0, 0, "FLUSHALL");
    assert_too_young(first, "flush");
    const char *record = node_says(0, "GET " RECORD_KEY);
    assert_too_young(second, "flush");
    assert_too_young(testbed_client(""), "flush");
    ck_assert(node_holds(0, RECORD_KEY, record));
}
END_TEST

static const char *const damage[] = {"SET " RECORD_KEY " nonsense KEEPTTL", "PERSIST " RECORD_KEY,
                                     "SUNIONSTORE " RECORD_KEY " a-set"};

START_TEST(a_damaged_record_is_replaced)
{
    nodes_start_aged(1, HOUR_S);
    ck_assert_ok(try_acquire(testbed_client(""), "job", LONG_MS));
    const char *record = node_says(0, "GET " RECORD_KEY);
    nodes_do(0, 0, "SADD a-set member");
    nodes_do(0, 0, damage[_i]);
    ck_assert_ok(try_acquire(testbed_client(""), "job", LONG_MS));
    ck_assert(!node_holds(0, RECORD_KEY, record));
    ck_assert_int_gt(node_pttl(0, RECORD_KEY), 4 * YEAR_MS);
}
END_TEST

START_TEST(with_the_guard_off_there_is_no_record)
{
    nodes_start_untrusted(1);
    ck_assert_ok(try_acquire(testbed_client("restart_guard=off"), "job", LONG_MS));
    ck_assert_str_eq(node_says(0, "DBSIZE"), "0");
}
END_TEST

START_TEST(the_record_is_read_in_the_round_trip_of_the_set)
{
    nodes_start_aged(1, HOUR_S);
    const struct links *links = links_start();
    struct call call = {
        .client = testbed_client_via(links, ""), .name = "job", .options.ttl_ms = LONG_MS};
    ck_assert_ok(try_acquire(call.client, "another job", LONG_MS));
    const int64_t reads = node_calls(0, "pttl");
    relay_hold(links->to[0], RELAY_REPLIES);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 1 && node_calls(0, "pttl") > reads);

    /* The replies that are on their way are the last. */
    nodes_each(cluster_freeze, 0, 0);
    relay_end_hold(links->to[0]);
    ck_assert_ok(call_finish(&call));
    redlock_detach(call.lock);
}
END_TEST

/* The first check is still on its way when the writes go out, one by one. */
START_TEST(writes_that_wait_for_a_check_do_not_each_send_one)
{
    enum { WRITES = 50, INFOS_IN_A_CHECK = 5 };
    nodes_start(1);
    const struct links *links = links_start();
    links_delay(links, 300, 0, 0);
    redlock_client *client = testbed_client_via(links, "");
    relay_hold(links->to[0], RELAY_REPLIES);
    const int64_t infos = node_calls(0, "info");
    struct batch batch;
    batch_start(&batch, client, "job", WRITES, (redlock_options){.ttl_ms = LONG_MS});
    WAIT_UNTIL(nodes_with_key(format("job%d", WRITES - 1)) == 1);
    ck_assert_int_le(node_calls(0, "info") - infos, 5 * (int64_t)INFOS_IN_A_CHECK);

    relay_heal(links->to[0]);
    batch_await(&batch);
    batch_end(&batch);
}
END_TEST

/* ---- Age ---- */

START_TEST(a_node_is_young_for_max_ttl_or_else_for_the_ttl)
{
    nodes_start_aged(3, 100);
    node_set_clock(0, HOUR_S);
    nodes_each(cluster_kill, 2, 2);
    redlock_client *unset = client_connect(cluster_nodes(cluster), "", 2);
    ck_assert_ok(try_acquire(unset, "job", 60000));
    ck_assert_status(try_acquire(unset, "job", 200000), REDLOCK_NO_QUORUM);

    redlock_client *set = client_connect(cluster_nodes(cluster), "max_ttl=200s", 2);
    ck_assert_status(try_acquire(set, "another job", 60000), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 1));
}
END_TEST

START_TEST(a_short_ttl_still_needs_an_age_of_ten_seconds)
{
    nodes_start_aged(2, 3);
    node_set_clock(1, 12);
    ck_assert_status(try_acquire(client_open(cluster_address(cluster, 0), ""), "job", SHORT_MS),
                     REDLOCK_NO_QUORUM);
    ck_assert_ok(try_acquire(client_open(cluster_address(cluster, 1), ""), "job", 10000));
}
END_TEST

START_TEST(a_first_record_gets_no_credit_for_the_time_before_a_loss)
{
    const struct data_loss *loss = &data_losses[_i];
    loss_prepare(loss, 1);
    leave_lock(LONG_MS);
    loss_strike(loss, 0, 0);
    assert_too_young(testbed_client("prefix=never-used:"), loss->reported_as);
}
END_TEST

static void assert_a_grant_takes_a_second_from(int64_t since_ms, int64_t wait_ms, unsigned flags)
{
    /* No retry on a timer would come in time. */
    redlock_client *client = testbed_client("max_ttl=1s retry_delay=1m");
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", SHORT_MS, wait_ms, flags, &lock));
    ck_assert_int_ge(now_ms() - since_ms, 1000);
    ck_assert_int_lt(now_ms() - since_ms, PATIENCE_MS);
    redlock_detach(lock);
}

START_TEST(the_last_second_of_uptime_is_not_believed)
{
    const int64_t started_ms = now_ms();
    nodes_start_untrusted(1);
    WAIT_UNTIL(node_info(0, "uptime_in_seconds") >= 1);
    assert_a_grant_takes_a_second_from(started_ms, PATIENCE_MS, 0);
}
END_TEST

START_TEST(a_negative_uptime_gets_no_credit)
{
    nodes_start_aged(1, 0);
    node_set_clock(0, -HOUR_S);
    WAIT_UNTIL(node_info(0, "uptime_in_seconds") < 0);
    assert_a_grant_takes_a_second_from(now_ms(), PATIENCE_MS, 0);
}
END_TEST

START_TEST(without_a_run_id_the_uptime_shows_a_restart)
{
    nodes_start_aged(1, HOUR_S);
    nodes_do(0, 0, "SAVE");
    struct impostor impostor;
    impostor_start_misquoting(&impostor, "'run_id:'", "'run_no:'");
    redlock_client *client = client_open(impostor.address, "");
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    ck_assert_contains(node_says(0, "GET " RECORD_KEY), " - - ");
    client_close(client);
    nodes_do(0, 0, "SAVE");
    nodes_each(cluster_start_with_data, 0, 0);
    assert_too_young(client_open(impostor.address, ""), "start");
    clients_close();
    impostor_stop(&impostor);
}
END_TEST

/* ---- While the nodes are young ---- */

START_TEST(young_nodes_give_no_quorum_even_if_they_have_a_key)
{
    nodes_start_untrusted(3);
    nodes_do(0, 2, "SET job theirs");
    redlock_client *client = client_open(cluster_nodes(cluster), "");
    assert_too_young(client, "start");
    ck_assert_error_says("votes in ");
    ck_assert_error_says("redlock trust");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 50, 0, &lock), REDLOCK_NO_QUORUM);
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_BUSY), 0);
}
END_TEST

START_TEST(a_client_that_knows_the_nodes_to_be_young_sets_no_key)
{
    nodes_start_untrusted(1);
    redlock_client *client = testbed_client("retry_delay=10ms");
    assert_too_young(client, "start");
    const int64_t sets = node_calls(0, "set");
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 0, 0, &lock), REDLOCK_NO_QUORUM);
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 200, 0, &lock), REDLOCK_NO_QUORUM);
    ck_assert_int_eq(node_calls(0, "set"), sets);
}
END_TEST

static const struct {
    const char *name;
    int64_t wait_ms;
    unsigned flags;
} waits[] = {{"a waiter", PATIENCE_MS, 0}, {"one attempt", 0, REDLOCK_WAIT_YOUNG}};

START_TEST(a_wait_ends_as_soon_as_the_nodes_are_old)
{
    nodes_start_untrusted(3);
    nodes_do(0, 2, "FLUSHALL");
    assert_a_grant_takes_a_second_from(now_ms(), waits[_i].wait_ms, waits[_i].flags);
}
END_TEST

START_TEST(wait_young_waits_neither_for_a_holder_nor_for_over_a_minute)
{
    nodes_start_aged(1, 100);
    nodes_do(0, 0, "SET job theirs");
    redlock_client *client = testbed_client("");
    redlock_lock *lock = NULL;
    const int64_t began_ms = now_ms();
    ck_assert_status(redlock_acquire(client, "job", 60000, 0, REDLOCK_WAIT_YOUNG, &lock),
                     REDLOCK_BUSY);
    ck_assert_status(redlock_acquire(client, "other", LONG_MS, 0, REDLOCK_WAIT_YOUNG, &lock),
                     REDLOCK_NO_QUORUM);
    ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
}
END_TEST

START_TEST(an_adoption_does_not_believe_a_key_that_a_snapshot_brought_back)
{
    nodes_start_aged(1, HOUR_S);
    const char *value = leave_lock(LONG_MS);
    nodes_do(0, 0, "SAVE");
    nodes_do(0, 0, "DEL job");
    nodes_each(cluster_start_with_data, 0, 0);
    redlock_client *client = testbed_client("");
    ck_assert(node_holds(0, "job", value));
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_adopt(client, "job", value, NULL, &lock), REDLOCK_NO_QUORUM);
    ck_assert_error_says("is young");
}
END_TEST

static const struct {
    const char *name;
    unsigned flags;
} adoptions[] = {{"exclusive", 0}, {"shared", REDLOCK_SHARED}};

/* As an hour after two nodes came back from a snapshot. The successor's key is the farthest. */
START_TEST(an_adoption_does_not_outvote_a_successor_with_nodes_younger_than_a_day)
{
    nodes_start_aged(3, HOUR_S);
    const char *const names[] = {"first", "job"};
    const redlock_options options = {
        .size = sizeof options, .ttl_ms = LONG_MS, .flags = adoptions[_i].flags};
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_all(testbed_client(""), names, 2, &options, &lock));
    WAIT_UNTIL(nodes_with_key("job") == 3);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);
    nodes_do(2, 2, "DEL first");
    nodes_do(2, 2, "SET job successor PX %d", LONG_MS);
    const struct links *links = links_start();
    links_delay(links, 50, 2, 2);
    redlock_client *client = testbed_client_via(links, "timeout=6s"); /* it asks for half of that */
    ck_assert_status(redlock_adopt_all(client, names, 2, value, &options, &lock),
                     REDLOCK_NO_QUORUM);
    ck_assert_error_says("has another key");

    nodes_do(2, 2, "DEL job");
    ck_assert_ok(redlock_adopt_all(client, names, 2, value, &options, &lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_break_that_finds_no_key_on_young_nodes_claims_nothing)
{
    nodes_start(3);
    redlock_client *client = testbed_client("max_ttl=10m");
    ck_assert_ok(redlock_break(client, "job", NULL));
    nodes_do(0, 2, "FLUSHALL");
    ck_assert_status(redlock_break(client, "job", NULL), REDLOCK_NO_QUORUM);
    ck_assert_error_says("may not be broken");
    nodes_do(2, 2, "SET job theirs");
    ck_assert_ok(redlock_break(client, "job", NULL));
}
END_TEST

START_TEST(an_adoption_reclaims_nothing)
{
    nodes_start_aged(3, HOUR_S);
    const char *value = leave_lock(LONG_MS);
    nodes_do(0, 2, "FLUSHALL");
    redlock_lock *lock = NULL;
    ck_assert_int_ne(redlock_adopt(testbed_client(""), "job", value, NULL, &lock), REDLOCK_OK);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(an_adoption_needs_only_the_shortest_horizon)
{
    nodes_start_aged(1, 13);
    nodes_do(0, 0, "SET job ours PX %d", LONG_MS);
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_adopt(testbed_client(""), "job", "ours", NULL, &lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_probe_gives_each_nodes_age_and_last_loss)
{
    nodes_start_aged(2, HOUR_S);
    nodes_do(1, 1, "FLUSHALL");
    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(testbed_client(""), NULL, &health));
    ck_assert_str_eq(health->nodes[0]->last_loss, "start");
    ck_assert_int_ge(health->nodes[0]->age_ms, (HOUR_S - 1) * INT64_C(1000));
    ck_assert_int_eq(health->nodes[0]->barred_ms, 0);
    ck_assert_str_eq(health->nodes[1]->last_loss, "flush");
    ck_assert_int_lt(health->nodes[1]->age_ms, PATIENCE_MS);
    ck_assert_int_gt(health->nodes[1]->barred_ms, 0);
    redlock_health_free(health);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("ages");
    suite_add(suite, a_record_has_the_documented_format_and_a_lifetime_of_its_own);
    suite_add(suite, clients_accept_each_others_new_record);
    suite_add_loop(suite, a_damaged_record_is_replaced, 0, COUNT_OF(damage));
    suite_add(suite, with_the_guard_off_there_is_no_record);
    suite_add(suite, the_record_is_read_in_the_round_trip_of_the_set);
    suite_add(suite, writes_that_wait_for_a_check_do_not_each_send_one);
    suite_add(suite, a_node_is_young_for_max_ttl_or_else_for_the_ttl);
    suite_add(suite, a_short_ttl_still_needs_an_age_of_ten_seconds);
    suite_add_loop(suite, a_first_record_gets_no_credit_for_the_time_before_a_loss, 0, DATA_LOSSES);
    suite_add(suite, the_last_second_of_uptime_is_not_believed);
    suite_add(suite, a_negative_uptime_gets_no_credit);
    suite_add(suite, without_a_run_id_the_uptime_shows_a_restart);
    suite_add(suite, young_nodes_give_no_quorum_even_if_they_have_a_key);
    suite_add(suite, a_client_that_knows_the_nodes_to_be_young_sets_no_key);
    suite_add_loop(suite, a_wait_ends_as_soon_as_the_nodes_are_old, 0, COUNT_OF(waits));
    suite_add(suite, wait_young_waits_neither_for_a_holder_nor_for_over_a_minute);
    suite_add(suite, an_adoption_does_not_believe_a_key_that_a_snapshot_brought_back);
    suite_add_loop(suite, an_adoption_does_not_outvote_a_successor_with_nodes_younger_than_a_day, 0,
                   COUNT_OF(adoptions));
    suite_add(suite, a_break_that_finds_no_key_on_young_nodes_claims_nothing);
    suite_add(suite, an_adoption_reclaims_nothing);
    suite_add(suite, an_adoption_needs_only_the_shortest_horizon);
    suite_add(suite, a_probe_gives_each_nodes_age_and_last_loss);
    return suite;
}
