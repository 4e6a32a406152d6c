/* servers.c: habits of the servers that the library relies on and no other test would show. */

#include "support/impostor.h"
#include "support/testbed.h"

static const char *run_id(void)
{
    const char *field = strstr(node_says(0, "INFO server"), "run_id:");
    ck_assert_ptr_nonnull(field);
    return format("%.47s", field);
}

START_TEST(only_a_restart_changes_the_run_id)
{
    nodes_start(1);
    const char *first = run_id();
    nodes_do(0, 0, "FLUSHALL");
    nodes_do(0, 0, "REPLICAOF 127.0.0.1 %d", cluster_spare_port(cluster));
    nodes_do(0, 0, "REPLICAOF NO ONE");
    nodes_do(0, 0, "SAVE");
    ck_assert_str_eq(run_id(), first);
    nodes_each(cluster_start_with_data, 0, 0);
    ck_assert_str_ne(run_id(), first);
}
END_TEST

START_TEST(uptime_overstates_by_less_than_a_second)
{
    const int64_t began_ms = now_ms();
    nodes_start(1);
    for (int64_t uptime_s = 0; uptime_s < 2; sleep_ms(20)) {
        uptime_s = node_info(0, "uptime_in_seconds");
        ck_assert_int_le((uptime_s - 1) * 1000, now_ms() - began_ms);
    }
}
END_TEST

/* So a SET that is sent twice would count against its own sender. */
START_TEST(set_nx_refuses_its_own_value_too)
{
    nodes_start(1);
    ck_assert_str_eq(node_says(0, "SET job ours NX PX %d", LONG_MS), "OK");
    ck_assert_str_eq(node_says(0, "SET job ours NX PX %d", LONG_MS), "(nil)");
}
END_TEST

/* So a release stays owed for longer than the ttl, counted from the send. */
START_TEST(a_late_set_gets_its_whole_ttl)
{
    nodes_start(1);
    redisContext *connection = cluster_connect(cluster, 0);
    nodes_each(cluster_freeze, 0, 0);
    redisAppendCommand(connection, "SET job ours NX PX %d", LONG_MS);
    ck_assert_int_eq(redisBufferWrite(connection, NULL), REDIS_OK);
    redisFree(connection);
    sleep_ms(300);

    const int64_t thawed_ms = now_ms();
    nodes_each(cluster_thaw, 0, 0);
    WAIT_UNTIL(nodes_with_key("job") == 1);
    const int64_t left_ms = node_pttl(0, "job");
    ck_assert_int_ge(left_ms, LONG_MS - (now_ms() - thawed_ms) - 100);
}
END_TEST

START_TEST(every_policy_but_noeviction_evicts_a_lock)
{
    static const char *const policies[] = {"noeviction",      "volatile-lru",  "volatile-lfu",
                                           "volatile-random", "volatile-ttl",  "allkeys-lru",
                                           "allkeys-lfu",     "allkeys-random"};
    nodes_start(1);
    for (int i = 0; i < COUNT_OF(policies); i++) {
        nodes_do(0, 0, "CONFIG SET maxmemory 0");
        nodes_do(0, 0, "CONFIG SET maxmemory-policy %s", policies[i]);
        nodes_do(0, 0, "SET job ours PX %d", LONG_MS);
        nodes_do(0, 0, "CONFIG SET maxmemory 1");
        WAIT_UNTIL(nodes_with_key("job") == (i == 0));
    }
}
END_TEST

static const struct {
    const char *field;
    int bare_sets;
} products[] = {{"redis_git_dirty:", 1}, {"kvrocks_version:", 0}};

/* On Kvrocks SET NX overwrites a key of another type, such as that of readers. */
START_TEST(only_redis_and_valkey_are_sent_a_bare_set)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start_disguised(&impostor, products[0].field, products[_i].field);
    redisContext *monitor = monitor_start(0);
    ck_assert_ok(try_acquire(client_open(impostor.address, ""), "job", LONG_MS));
    clients_close();
    impostor_stop(&impostor);
    const char *commands = monitor_finish(monitor, 0);
    ck_assert_int_eq(count_in(commands, "] \"SET\" \"job\""), products[_i].bare_sets);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("servers");
    suite_add(suite, only_a_restart_changes_the_run_id);
    suite_add(suite, uptime_overstates_by_less_than_a_second);
    suite_add(suite, set_nx_refuses_its_own_value_too);
    suite_add(suite, a_late_set_gets_its_whole_ttl);
    suite_add(suite, every_policy_but_noeviction_evicts_a_lock);
    suite_add_loop(suite, only_redis_and_valkey_are_sent_a_bare_set, 0, COUNT_OF(products));
    return suite;
}
