/* unfit.c: a server that cannot vote is named, is never taken for a holder, and is outvoted. */

#include <stdio.h>
#include <sys/stat.h>

#include "support/impostor.h"
#include "support/testbed.h"

/* The connection that keeps node 0 in its state, where that takes one. */
static redisContext *culprit;

static void send_without_waiting(const char *command, const char *argument)
{
    culprit = cluster_connect(cluster, 0);
    ck_assert_int_eq(redisAppendCommand(culprit, command, argument), REDIS_OK);
    ck_assert_int_eq(redisBufferWrite(culprit, NULL), REDIS_OK);
}

/* Redis 6 lacks some. */
static bool has_setting(const char *name)
{
    return *node_says(0, "CONFIG GET %s", name) != '\0';
}

static void become_a_replica(void)
{
    nodes_do(0, 0, "REPLICAOF 127.0.0.1 %d", cluster_spare_port(cluster));
}

static void become_a_replica_that_serves_nothing(void)
{
    nodes_do(0, 0, "CONFIG SET replica-serve-stale-data no");
    become_a_replica();
}

static void run_out_of_memory(void)
{
    nodes_do(0, 0, "CONFIG SET maxmemory 1");
}

static void lack_replicas(void)
{
    nodes_do(0, 0, "CONFIG SET min-replicas-to-write 1");
}

static void fail_to_save(void)
{
    const char *directory = node_says(0, "CONFIG GET dir") + strlen("dir\n");
    ck_assert_int_eq(mkdir(format("%.*s/dump.rdb", (int)strlen(directory) - 1, directory), 0700),
                     0);
    nodes_do(0, 0, "CONFIG SET save %s", "3600 1");
    nodes_do(0, 0, "BGSAVE");
    WAIT_UNTIL(strstr(node_says(0, "PING"), "MISCONF") != NULL);
}

static void run_an_endless_script(void)
{
    nodes_do(0, 0, "CONFIG SET lua-time-limit 1");
    send_without_waiting("EVAL %s 0", "while true do end");
    WAIT_UNTIL(strstr(node_says(0, "PING"), "BUSY") != NULL);
}

static void load_slowly(void)
{
    /* A server that is loading answers once for each so many bytes: in Redis 6, always 2 MB. */
    if (has_setting("loading-process-events-interval-bytes")) {
        nodes_do(0, 0, "CONFIG SET loading-process-events-interval-bytes 1024");
        nodes_do(0, 0, "DEBUG POPULATE 20000 key 200");
        nodes_do(0, 0, "CONFIG SET key-load-delay 3000");
    } else {
        nodes_do(0, 0, "DEBUG POPULATE 50 key 2200000");
        nodes_do(0, 0, "CONFIG SET key-load-delay 200000");
    }
    nodes_do(0, 0, "CONFIG SET rdbcompression no");
    send_without_waiting("DEBUG %s", "RELOAD");
    WAIT_UNTIL(strstr(node_says(0, "PING"), "LOADING") != NULL);
}

/* The states from here on show only to a new connection. */

static void fill_up_with_clients(void)
{
    send_without_waiting("CONFIG SET maxclients %s", "1");
    void *reply = NULL;
    ck_assert_int_eq(redisGetReply(culprit, &reply), REDIS_OK);
    freeReplyObject(reply);
}

static void become_a_cluster_that_has_every_slot(void)
{
    if (has_setting("cluster-port")) {
        node_start_with(0, ARGV("--cluster-enabled", "yes", "--cluster-port",
                                format("%d", cluster_spare_port(cluster))));
    } else {
        node_start_with(0, ARGV("--cluster-enabled", "yes"));
    }
    enum { SLOTS = 16384 };
    char *slots = format("%*s", SLOTS * (int)sizeof "16383", "");
    for (int slot = 0, used = 0; slot < SLOTS; slot++) {
        used += sprintf(slots + used, " %d", slot);
    }
    nodes_do(0, 0, format("CLUSTER ADDSLOTS%s", slots));
}

static void become_a_cluster_that_denies_info(void)
{
    become_a_cluster_that_has_every_slot();
    nodes_do(0, 0, "ACL SETUSER default -info");
}

static void become_a_sentinel(void)
{
    node_start_with(0, ARGV("--sentinel"));
}

static void want_a_password(void)
{
    node_start_with(0, ARGV("--requirepass", "secret"));
}

static const struct {
    void (*enter)(void);
    const char *cause;
    redlock_node_state state;
} states[] = {
    {become_a_replica, "replica", REDLOCK_NODE_UNFIT},
    {become_a_replica_that_serves_nothing, "replica", REDLOCK_NODE_UNFIT},
    {run_out_of_memory, "memory", REDLOCK_NODE_UNAVAILABLE},
    {lack_replicas, "NOREPLICAS", REDLOCK_NODE_UNAVAILABLE},
    {fail_to_save, "MISCONF", REDLOCK_NODE_UNAVAILABLE},
    {run_an_endless_script, "script", REDLOCK_NODE_UNAVAILABLE},
    {load_slowly, "LOADING", REDLOCK_NODE_UNAVAILABLE},
    {fill_up_with_clients, "maxclients", REDLOCK_NODE_UNAVAILABLE},
    {become_a_cluster_that_has_every_slot, "cluster", REDLOCK_NODE_UNFIT},
    {become_a_cluster_that_denies_info, "cluster", REDLOCK_NODE_UNFIT},
    {become_a_sentinel, "sentinel", REDLOCK_NODE_UNFIT},
    {want_a_password, "password", REDLOCK_NODE_DENIED},
};

enum { STATES_SEEN_IN_MID_CONNECTION = 7 };

static void start_three_nodes(void)
{
    nodes_start(3);
    if (has_setting("enable-debug-command")) {
        node_start_with(0, ARGV("--enable-debug-command", "yes"));
    }
}

static void assert_outvoted_and_named(redlock_client *client, int state)
{
    ck_assert_ok(try_acquire(client, "job", LONG_MS));

    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client, NULL, &health));
    ck_assert_contains(health->nodes[0]->problem, states[state].cause);
    ck_assert_int_eq(health->nodes[0]->state, states[state].state);
    ck_assert_int_eq(health->nodes[1]->state, REDLOCK_NODE_READY);
    redlock_health_free(health);

    nodes_each(cluster_kill, 1, 1);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 0));
    ck_assert_error_says(states[state].cause);
    redisFree(culprit);
}

START_TEST(a_state_that_the_client_finds)
{
    start_three_nodes();
    states[_i].enter();
    assert_outvoted_and_named(client_open(cluster_nodes(cluster), ""), _i);
}
END_TEST

START_TEST(a_state_that_begins_in_mid_connection)
{
    start_three_nodes();
    redlock_client *client = testbed_client("");
    states[_i].enter();
    assert_outvoted_and_named(client, _i);
}
END_TEST

/* Until the client's next check of the node, it is granted; the release may be the first to fail.
 */
static bool is_refused_by_a_replica(redlock_client *client)
{
    redlock_lock *lock = NULL;
    const bool is_refused = redlock_acquire(client, "job", 200, 0, 0, &lock) == REDLOCK_NO_QUORUM &&
                            strstr(redlock_last_error(), "is a replica") != NULL;
    redlock_release(lock);
    return is_refused;
}

START_TEST(a_connected_client_notices_that_a_node_has_become_a_replica_that_accepts_writes)
{
    nodes_start(1);
    redlock_client *client = testbed_client("max_ttl=200ms");
    nodes_do(0, 0, "CONFIG SET replica-read-only no");
    become_a_replica();
    WAIT_UNTIL(is_refused_by_a_replica(client));
}
END_TEST

START_TEST(a_replica_that_accepts_writes_does_not_vote_until_it_is_promoted)
{
    nodes_start(1);
    nodes_do(0, 0, "CONFIG SET replica-read-only no");
    become_a_replica();
    redlock_client *client = client_open(cluster_nodes(cluster), "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_int_eq(node_calls(0, "set"), 0);

    nodes_do(0, 0, "REPLICAOF NO ONE");
    client_wait_connected(client, 1);
    nodes_trust(cluster_nodes(cluster), "");
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(one_server_under_two_names_has_one_vote)
{
    nodes_start(2);
    nodes_each(cluster_kill, 1, 1);
    nodes_trust(format("unix://%s?db=1", cluster_socket(cluster, 0)), "");
    /* In two databases, both entries would grant. */
    redlock_client *client = client_open(
        format("%s,unix://%s?db=1", cluster_nodes(cluster), cluster_socket(cluster, 0)), "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("same server");
    ck_assert_error_says(cluster_address(cluster, 0));
    ck_assert_error_says(cluster_socket(cluster, 0));

    nodes_replace(1, 1);
    client_wait_connected(client, 2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(a_server_that_is_reached_by_its_second_name_in_mid_round_has_one_vote)
{
    nodes_start(2);
    nodes_do(1, 1, "SET job theirs");
    const struct links *first = links_start();
    const struct links *second = links_start();
    relay_hold(second->to[0], RELAY_BOTH);
    const char *nodes = format("%s,redis://%s/1", first->nodes, relay_address(second->to[0]));
    struct call call = {.client = client_connect(nodes, "restart_guard=off", 2),
                        .name = "job",
                        .options.ttl_ms = LONG_MS};
    relay_hold(first->to[1], RELAY_BOTH);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 2 && relay_pending(first->to[0], RELAY_REPLIES) == 0);

    relay_cut(first->to[0]);
    client_wait_connected(call.client, 1);
    relay_heal(second->to[0]);
    relay_heal(first->to[1]);
    ck_assert_int_ne(call_finish(&call), REDLOCK_OK);
}
END_TEST

START_TEST(two_entries_that_swap_servers_both_vote_again)
{
    nodes_start(2);
    redlock_client *client = client_connect(
        format("%s,%s", node_alias("first", 0), node_alias("second", 1)), "restart_guard=off", 2);
    node_alias("first", 1);
    node_alias("second", 0);
    nodes_do(0, 1, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) >= 4);
    client_wait_connected(client, 2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(a_node_that_can_evict_votes_and_with_the_guard_off_is_warned_of)
{
    nodes_reserve(1);
    node_start_with(0, ARGV("--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"));
    ck_assert_ok(try_acquire(testbed_client(""), "job", LONG_MS));
    ck_assert_str_eq(log_line("warning: "), "");
    ck_assert_ok(try_acquire(testbed_client("restart_guard=off"), "job", LONG_MS));
    WAIT_UNTIL(strstr(log_line("volatile-lru"), "warning: ") != NULL);
}
END_TEST

START_TEST(a_node_that_is_out_of_memory_still_extends_and_releases)
{
    nodes_start(1);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", LONG_MS / 2, 0);
    run_out_of_memory();
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_ok(redlock_release(lock));
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(a_release_that_a_node_refuses_for_now_is_sent_again)
{
    nodes_start(1);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", LONG_MS, 0);
    fail_to_save();
    ck_assert_status(redlock_release(lock), REDLOCK_NO_QUORUM);
    nodes_do(0, 0, "CONFIG SET stop-writes-on-bgsave-error no");
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_server_that_closes_idle_connections_costs_no_vote)
{
    nodes_start(1);
    nodes_do(0, 0, "CONFIG SET timeout 1");
    redlock_client *client = testbed_client("");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) >= 2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

/* The old server keeps the connection, while the address leads to its successor. */
START_TEST(a_failover_behind_one_address_is_followed)
{
    static const struct {
        const char *name;
        void (*begin)(void);
    } failures[] = {
        {"READONLY", become_a_replica},
        {"MASTERDOWN", become_a_replica_that_serves_nothing},
        {"MISCONF", fail_to_save},
        {"BUSY", run_an_endless_script},
    };
    nodes_start(2);
    redlock_client *client = client_connect(node_alias("primary", 0), "restart_guard=off", 1);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    nodes_do(1, 1, "SET job %s PX %d", redlock_value(lock), LONG_MS);
    failures[_i].begin();
    node_alias("primary", 1);

    ck_assert_msg(redlock_release(lock) == REDLOCK_NO_QUORUM, "%s", failures[_i].name);
    WAIT_UNTIL(node_pttl(1, "job") == -2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    redisFree(culprit);
}
END_TEST

START_TEST(a_primary_that_was_cut_off_from_its_replicas_is_left_for_its_successor)
{
    nodes_start(2);
    redlock_client *client = client_connect(node_alias("primary", 0), "restart_guard=off", 1);
    lack_replicas();
    node_alias("primary", 1);
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, PATIENCE_MS, 0, &lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_server_that_refuses_every_write_is_dialled_less_and_less_often)
{
    /* This replica passes each handshake. */
    nodes_reserve(1);
    node_start_with(0, ARGV("--rename-command", "HELLO", ""));
    nodes_do(0, 0, "ACL SETUSER default -info");
    const struct links *links = links_start();
    relay_delay(links->to[0], RELAY_BOTH, 2000);
    redlock_lock *lock =
        must_acquire(testbed_client_via(links, "restart_guard=off"), "job", LONG_MS, 0);
    become_a_replica();
    const int64_t began_ms = now_ms();
    ck_assert_status(redlock_release(lock), REDLOCK_NO_QUORUM);
    WAIT_UNTIL(relay_accepted(links->to[0]) > 6);
    ck_assert_int_gt(now_ms() - began_ms, 400);
}
END_TEST

#define HANDSHAKE_WITH(info)                                                                       \
    format("$%zu\r\n%s\r\n-ERR unknown command\r\n+PONG\r\n", strlen(info), info)

START_TEST(a_server_of_another_kind_is_refused_by_name)
{
    const struct {
        const char *reply;
        const char *cause;
    } servers[] = {
        {HANDSHAKE_WITH("redis_version:4.0.14\r\nrole:master"), "Redis 4.0.14, which is too old"},
        {HANDSHAKE_WITH("redis_version:6.3.4\r\nrole:active-replica"), "is an active-replica"},
        {NULL, "twemproxy"},
        {NULL, "it has just stopped"},
        {"", "connect_timeout"},
    };
    nodes_start(1);
    struct impostor impostor;
    impostor_start(&impostor, (struct lie){"INFO", servers[_i].reply, NULL});
    const bool silent = servers[_i].reply != NULL && *servers[_i].reply == '\0';
    redlock_client *client = client_open(impostor.address, silent ? "connect_timeout=500ms" : "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(servers[_i].cause);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

/* In the words of Redis 6.2. */
START_TEST(an_error_that_a_script_wraps_is_understood)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start(
        &impostor,
        (struct lie){"EVAL",
                     "-ERR Error running script (call to f_0a1b): @user_script:4: "
                     "@user_script: 4: -MISCONF Redis is configured to save RDB snapshots\r\n",
                     NULL});
    redlock_client *client = client_connect(impostor.address, "restart_guard=off", 1);
    ck_assert_status(redlock_release(must_acquire(client, "job", LONG_MS, 0)), REDLOCK_NO_QUORUM);
    ck_assert_error_says("cannot save to disk");
    WAIT_UNTIL(impostor.hang_ups >= 2); /* the release was sent again */
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

/* An ACL for the lock's key alone refuses as a sharding proxy does, but in other words. */
static const char *const refusals_of_several_slots[] = {
    "-CROSSSLOT Keys don't hash", "-ERR CROSSSLOT keys differ", "-ERR not in the same slot."};

START_TEST(a_proxy_that_refuses_keys_of_several_slots_is_sent_one_at_a_time)
{
    nodes_start(1);
    nodes_do(0, 0, "ACL SETUSER narrow on >secret ~job +@all");
    redisContext *narrow = cluster_connect(cluster, 0);
    freeReplyObject(redisCommand(narrow, "AUTH narrow secret"));
    redisReply *refusal = redisCommand(narrow, "EVAL return 2 job job:redlock-queue");
    const char *disguise = refusals_of_several_slots[_i];
    struct impostor impostor;
    impostor_start_disguised(&impostor, format("-%.*s", (int)strlen(disguise) - 1, refusal->str),
                             disguise);
    freeReplyObject(refusal);
    redisFree(narrow);

    redlock_client *client =
        client_connect(impostor.address, "restart_guard=off username=narrow password=secret", 1);
    ck_assert_ok(redlock_release(must_acquire(client, "job", LONG_MS, 0)));
    ck_assert_int_eq(nodes_with_key("job"), 0);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("unfit");
    suite_add_loop(suite, a_state_that_the_client_finds, 0, COUNT_OF(states));
    suite_add_loop(suite, a_state_that_begins_in_mid_connection, 0, STATES_SEEN_IN_MID_CONNECTION);
    suite_add(suite,
              a_connected_client_notices_that_a_node_has_become_a_replica_that_accepts_writes);
    suite_add(suite, a_replica_that_accepts_writes_does_not_vote_until_it_is_promoted);
    suite_add(suite, one_server_under_two_names_has_one_vote);
    suite_add(suite, a_server_that_is_reached_by_its_second_name_in_mid_round_has_one_vote);
    suite_add(suite, two_entries_that_swap_servers_both_vote_again);
    suite_add(suite, a_node_that_can_evict_votes_and_with_the_guard_off_is_warned_of);
    suite_add(suite, a_node_that_is_out_of_memory_still_extends_and_releases);
    suite_add(suite, a_release_that_a_node_refuses_for_now_is_sent_again);
    suite_add(suite, a_server_that_closes_idle_connections_costs_no_vote);
    suite_add_loop(suite, a_failover_behind_one_address_is_followed, 0, 4);
    suite_add(suite, a_primary_that_was_cut_off_from_its_replicas_is_left_for_its_successor);
    suite_add(suite, a_server_that_refuses_every_write_is_dialled_less_and_less_often);
    suite_add_loop(suite, a_server_of_another_kind_is_refused_by_name, 0, 5);
    suite_add(suite, an_error_that_a_script_wraps_is_understood);
    suite_add_loop(suite, a_proxy_that_refuses_keys_of_several_slots_is_sent_one_at_a_time, 0,
                   COUNT_OF(refusals_of_several_slots));
    return suite;
}
