/* probe.c: what the library can tell of each node's health. */

#include <stdlib.h>

#include "support/testbed.h"

enum {
    CAN_LOCK = REDLOCK_CAN_ACQUIRE | REDLOCK_CAN_EXTEND | REDLOCK_CAN_RELEASE,
    CAN_ALL = CAN_LOCK | REDLOCK_CAN_FENCE | REDLOCK_CAN_WAKE,
};

/* Probes through a new client, which the result outlives. */
static redlock_health *probe(const char *settings, const char *name)
{
    redlock_client *client = client_open(cluster_nodes(cluster), settings);
    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client, name, &health));
    client_close(client);
    return health;
}

START_TEST(a_healthy_node_is_described_in_full)
{
    nodes_start_aged(1, HOUR_S);
    redlock_health *health = probe("restart_guard=strict max_ttl=2h", NULL);
    ck_assert_uint_eq(health->node_count, 1);
    ck_assert_uint_eq(health->quorum, 1);

    const redlock_node_health *node = health->nodes[0];
    ck_assert_str_eq(node->address, cluster_address(cluster, 0));
    ck_assert_str_eq(node->host, "127.0.0.1");
    ck_assert_int_eq(node->state, REDLOCK_NODE_READY);
    ck_assert_str_eq(node->problem, "");
    ck_assert_uint_eq(node->abilities, CAN_ALL);
    const char *info = node_says(0, "INFO server");
    ck_assert_str_eq(node->server, strstr(info, "valkey_version") == NULL ? "redis" : "valkey");
    ck_assert_contains(info, format("%s_version:%s\r", node->server, node->version));
    ck_assert_str_eq(node->role, "primary");
    ck_assert_str_eq(node->persistence, "none");
    ck_assert_str_eq(node->eviction, "none");
    ck_assert_int_gt(node->round_trip_us, 0);
    ck_assert_int_lt(llabs(node->uptime_s - HOUR_S), 60);
    ck_assert_int_lt(llabs(node->clock_offset_ms / 1000 - HOUR_S), 60);
    const int64_t drift_s = 2 * HOUR_S / 100;
    ck_assert_int_lt(llabs(node->barred_ms / 1000 - HOUR_S - drift_s), 60);
    redlock_health_free(health);
}
END_TEST

START_TEST(persistence_and_eviction_are_reported)
{
    nodes_reserve(3);
    node_start_with(0, ARGV("--maxmemory-policy", "allkeys-lru"));
    nodes_do(0, 0, "CONFIG SET save %s", "3600 1");
    node_start_with(1, ARGV("--appendonly", "yes", "--maxmemory", "1gb"));
    node_start_with(2, ARGV("--appendonly", "yes", "--appendfsync", "always", "--maxmemory", "1gb",
                            "--maxmemory-policy", "volatile-ttl"));
    redlock_health *health = probe("", NULL);
    static const char *const expected[][2] = {
        {"rdb", "none"}, {"aof", "none"}, {"aof-always", "volatile-ttl"}};
    for (int node = 0; node < 3; node++) {
        ck_assert_str_eq(health->nodes[node]->persistence, expected[node][0]);
        ck_assert_str_eq(health->nodes[node]->eviction, expected[node][1]);
    }
    redlock_health_free(health);
}
END_TEST

START_TEST(dead_and_frozen_nodes_are_unreachable)
{
    nodes_start(2);
    nodes_each(cluster_kill, 0, 0);
    nodes_each(cluster_freeze, 1, 1);
    redlock_health *health = probe("timeout=300ms connect_timeout=300ms", NULL);
    for (int node = 0; node < 2; node++) {
        ck_assert_int_eq(health->nodes[node]->state, REDLOCK_NODE_UNREACHABLE);
        ck_assert_str_ne(health->nodes[node]->problem, "");
        ck_assert_uint_eq(health->nodes[node]->abilities, 0);
        ck_assert_str_eq(health->nodes[node]->version, "");
        ck_assert_int_eq(health->nodes[node]->round_trip_us, REDLOCK_UNKNOWN);
        ck_assert_int_eq(health->nodes[node]->uptime_s, REDLOCK_UNKNOWN);
    }
    redlock_health_free(health);
}
END_TEST

START_TEST(a_missing_permission_costs_just_the_ability_that_needs_it)
{
    static const struct {
        const char *rule;
        unsigned lost;
    } cases[] = {
        {"-del", REDLOCK_CAN_RELEASE},    {"-pexpire", REDLOCK_CAN_EXTEND},
        {"-time", REDLOCK_CAN_FENCE},     {"-publish", REDLOCK_CAN_WAKE},
        {"-subscribe", REDLOCK_CAN_WAKE}, {"resetchannels", REDLOCK_CAN_WAKE},
        {"-@dangerous +info", 0},
    };
    nodes_start(COUNT_OF(cases));
    for (int node = 0; node < COUNT_OF(cases); node++) {
        nodes_do(node, node,
                 format("ACL SETUSER locks on >secret ~* &* +@all %s", cases[node].rule));
    }
    redlock_health *health = probe("username=locks password=secret", NULL);
    for (int node = 0; node < COUNT_OF(cases); node++) {
        const redlock_node_health *seen = health->nodes[node];
        /* The extras are of no use to one who cannot lock. */
        const unsigned judged = (cases[node].lost & CAN_LOCK) != 0 ? CAN_LOCK : CAN_ALL;
        ck_assert_msg((seen->abilities & judged) == (judged & ~cases[node].lost), "%s leaves %#x",
                      cases[node].rule, seen->abilities);
        ck_assert_msg((*seen->problem != '\0') == ((cases[node].lost & CAN_LOCK) != 0),
                      "%s: \"%s\"", cases[node].rule, seen->problem);
    }
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
    redlock_health_free(health);
}
END_TEST

START_TEST(a_probe_tries_keys_beside_the_lock_and_leaves_the_lock_alone)
{
    nodes_start(1);
    nodes_do(0, 0,
             "ACL SETUSER locks on >secret ~app:job* ~app:" RECORD_KEY
             " resetchannels &app:job* +@all");
    nodes_do(0, 0, "SET app:job theirs");
    redlock_health *health = probe("username=locks password=secret prefix=app:", "job");
    ck_assert_uint_eq(health->nodes[0]->abilities, CAN_ALL);
    redlock_health_free(health);
    ck_assert(node_holds(0, "app:job", "theirs"));
    ck_assert_str_eq(nodes_keys_without_expiry(), "app:job\n");

    health = probe("username=locks password=secret prefix=app:", "forbidden");
    ck_assert_int_eq(health->nodes[0]->state, REDLOCK_NODE_DENIED);
    ck_assert_uint_eq(health->nodes[0]->abilities & CAN_LOCK, 0);
    redlock_health_free(health);
}
END_TEST

static redlock_status probe_once(struct call *call)
{
    redlock_health *health = NULL;
    const redlock_status status = redlock_probe(call->client, NULL, &health);
    ck_assert(health == NULL || health->nodes[0]->abilities == CAN_ALL);
    redlock_health_free(health);
    return status;
}

START_TEST(probes_at_the_same_time_do_not_disturb_each_other)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    struct call calls[8];
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i] = (struct call){.client = client};
        call_start(&calls[i], probe_once);
    }
    for (int i = 0; i < COUNT_OF(calls); i++) {
        ck_assert_ok(call_finish(&calls[i]));
    }
}
END_TEST

START_TEST(close_cancels_a_probe)
{
    nodes_start(1);
    const struct links *links = links_start();
    /* The guard's first check could pass for the probe's request. */
    struct call call = {.client = testbed_client_via(links, "timeout=2s restart_guard=off")};
    relay_hold(links->to[0], RELAY_REQUESTS);
    call_start(&call, probe_once);
    WAIT_UNTIL(relay_pending(links->to[0], RELAY_REQUESTS) > 0);
    client_close(call.client);
    ck_assert_status(call_finish(&call), REDLOCK_CANCELLED);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("probe");
    suite_add(suite, a_healthy_node_is_described_in_full);
    suite_add(suite, persistence_and_eviction_are_reported);
    suite_add(suite, dead_and_frozen_nodes_are_unreachable);
    suite_add(suite, a_missing_permission_costs_just_the_ability_that_needs_it);
    suite_add(suite, a_probe_tries_keys_beside_the_lock_and_leaves_the_lock_alone);
    suite_add(suite, probes_at_the_same_time_do_not_disturb_each_other);
    suite_add(suite, close_cancels_a_probe);
    return suite;
}
