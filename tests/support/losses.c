/* losses.c: the ways in which a node loses data, for the tests of the restart guard. */

#include "losses.h"

static void restart_empty(int node)
{
    nodes_each(cluster_start_empty, node, node);
}

static void restart_with_data(int node)
{
    nodes_each(cluster_start_with_data, node, node);
    WAIT_UNTIL(node_info(node, "loading") == 0);
    ck_assert_str_eq(node_says(node, "EXISTS " RECORD_KEY), "1");
}

static void save(int node)
{
    nodes_do(node, node, "SAVE");
}

/* The next start reads a log that lacks all that is written from now on. */
static void cut_log(int node)
{
    nodes_do(node, node, "CONFIG SET appendonly yes");
    nodes_do(node, node, "CONFIG REWRITE");
    WAIT_UNTIL(node_info(node, "aof_rewrite_in_progress") == 0);
    nodes_do(node, node, "CONFIG SET appendonly no");
}

static void flush_all(int node)
{
    nodes_do(node, node, "FLUSHALL");
}

static void flush_database(int node)
{
    nodes_do(node, node, "FLUSHDB");
}

static void swap(int node)
{
    nodes_do(node, node, "SWAPDB 0 1");
}

/* In one step, so that no client sees the other database. */
static void swap_twice(int node)
{
    nodes_do(node, node, "EVAL %s 0", "redis.call('swapdb', 0, 1) redis.call('swapdb', 0, 1)");
}

static void allow_eviction(int node)
{
    nodes_do(node, node, "CONFIG SET maxmemory-policy volatile-ttl");
    nodes_do(node, node, "CONFIG SET maxmemory-samples 64");
    nodes_do(node, node, "CONFIG SET maxmemory 1gb");
}

/* The ballast expires after any lock and before the record, so eviction stops with it. */
static void evict_locks(int node)
{
    enum { BALLAST_BYTES = 4 << 20 };
    nodes_do(node, node, "SETRANGE ballast %d x", BALLAST_BYTES);
    nodes_do(node, node, "EXPIRE ballast %d", 24 * HOUR_S);
    nodes_do(node, node, "CONFIG SET maxmemory %lld",
             (long long)node_info(node, "used_memory") - BALLAST_BYTES / 2);
    WAIT_UNTIL(node_info(node, "evicted_keys") >= 2);
    ck_assert_str_eq(node_says(node, "EXISTS " RECORD_KEY), "1");
}

/* In one step, so that no client sees a replica. */
static void demote_and_promote(int node)
{
    redisContext *connection = cluster_connect(cluster, node);
    redisAppendCommand(connection, "REPLICAOF 127.0.0.1 %d", cluster_spare_port(cluster));
    redisAppendCommand(connection, "REPLICAOF NO ONE");
    for (int i = 0; i < 2; i++) {
        void *reply = NULL;
        ck_assert_int_eq(redisGetReply(connection, &reply), REDIS_OK);
        ck_assert_int_eq(((redisReply *)reply)->type, REDIS_REPLY_STATUS);
        freeReplyObject(reply);
    }
    redisFree(connection);
}

const struct data_loss data_losses[DATA_LOSSES] = {
    {"an empty restart", "start", NULL, restart_empty, false},
    {"a restart from a snapshot", "start", save, restart_with_data, false},
    {"a restart from a log", "start", cut_log, restart_with_data, false},
    {"FLUSHALL", "flush", NULL, flush_all, false},
    {"FLUSHDB", "flush", NULL, flush_database, false},
    {"SWAPDB", "swap", NULL, swap, false},
    {"SWAPDB twice", "swap", NULL, swap_twice, true},
    {"eviction", "eviction", allow_eviction, evict_locks, false},
    {"a failover and back", "failover", NULL, demote_and_promote, true},
};

void loss_prepare(const struct data_loss *loss, int count)
{
    nodes_start_aged(count, HOUR_S);
    redlock_client *client = testbed_client("");
    WAIT_UNTIL(nodes_with_key(RECORD_KEY) == count);
    client_close(client);
    for (int node = 0; node < count && loss->prepare != NULL; node++) {
        loss->prepare(node);
    }
}

void loss_strike(const struct data_loss *loss, int first, int last)
{
    for (int node = first; node <= last; node++) {
        loss->strike(node);
    }
}

const char *leave_lock(int64_t ttl_ms)
{
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", ttl_ms, 0);
    const char *value = format("%s", redlock_value(lock));
    redlock_detach(lock);
    client_close(client);
    return value;
}

static const char *refusal(redlock_client *client)
{
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 0, 0, &lock), REDLOCK_NO_QUORUM);
    return redlock_last_error();
}

void assert_too_young(redlock_client *client, const char *reported_as)
{
    const char *words = format("is young (%s ", reported_as);
    const int64_t began_ms = now_ms();
    for (; strstr(refusal(client), words) == NULL; wait_pause(began_ms)) {
        ck_assert_msg(now_ms() - began_ms < PATIENCE_MS, "no \"%s\" in: %s", words,
                      redlock_last_error());
    }
}
