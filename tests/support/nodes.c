/* nodes.c: the test's real nodes, and what is on them. */

#include "support/nodes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/clients.h"
#include "support/support.h"

struct cluster *cluster;

static struct links all_links[64];
static int links_count;

void nodes_reserve(int count)
{
    cluster = cluster_new(count);
    ck_assert_ptr_nonnull(cluster);
}

void nodes_start_untrusted(int count)
{
    nodes_reserve(count);
    ck_assert(cluster_start_all(cluster));
}

/* Resets the statistics too, so that a test counts only its own commands. */
static bool trust_new_node(struct cluster *nodes, int node)
{
    return cluster_trust(nodes, node, "") && cluster_run(nodes, node, "CONFIG RESETSTAT");
}

void nodes_start(int count)
{
    nodes_start_untrusted(count);
    nodes_each(trust_new_node, 0, count - 1);
}

void nodes_trust(const char *nodes, const char *settings)
{
    redlock_config *config = config_with(settings);
    redlock_client *client = NULL;
    ck_assert_ok(redlock_open(nodes, config, &client));
    ck_assert_ok(redlock_trust(client, 1));
    redlock_close(client);
    redlock_config_free(config);
}

void nodes_stop(void)
{
    for (; links_count > 0; links_count--) {
        links_each(&all_links[links_count - 1], relay_stop, 0, cluster_size(cluster) - 1);
    }
    cluster_stop(cluster);
    cluster = NULL;
}

void node_start_untrusted(int node, const char *const *arguments)
{
    ck_assert(cluster_configure(cluster, node, arguments, NULL));
    ck_assert(cluster_start_empty(cluster, node));
}

void node_start_with(int node, const char *const *arguments)
{
    node_start_untrusted(node, arguments);
    /* Some tests start a node that is unfit to vote, and that one cannot be trusted. */
    (void)trust_new_node(cluster, node);
}

void nodes_replace(int first, int last)
{
    nodes_each(cluster_start_empty, first, last);
    nodes_each(trust_new_node, first, last);
}

void nodes_each(bool (*action)(struct cluster *, int), int first, int last)
{
    for (int node = first; node <= last; node++) {
        ck_assert_msg(action(cluster, node), "failed on node %d", node);
    }
}

static bool is_running(int node)
{
    const pid_t pid = cluster_pid(cluster, node);
    return pid != 0 && strstr(file_text(format("/proc/%d/stat", (int)pid)), ") T ") == NULL;
}

static void set_faketime(int node, const char *setting)
{
    const char *draft = scratch_file("clock", setting);
    ck_assert_int_eq(rename(draft, scratch_path(format("clock%d", node))), 0);
}

void node_set_clock(int node, int offset_s)
{
    set_faketime(node, format("%+d\n", offset_s));
}

static void start_with_faketime(int count, const char *setting)
{
    nodes_reserve(count);
    for (int node = 0; node < count; node++) {
        set_faketime(node, setting);
        const char *const *environment = ARGV(
            /* Without the C library's malloc ahead of its own, Redis 7 deadlocks. */
            "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1 /usr/$LIB/libc.so.6",
            format("FAKETIME_TIMESTAMP_FILE=%s", scratch_path(format("clock%d", node))),
            "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1");
        ck_assert(cluster_configure(cluster, node, NULL, environment));
    }
    ck_assert(cluster_start_all(cluster));
}

void nodes_start_patient(int count)
{
    start_with_faketime(count, "+0 x0.1\n");
    nodes_each(trust_new_node, 0, count - 1);
}

void nodes_start_aged(int count, int age_s)
{
    start_with_faketime(count, "+0\n");
    for (int node = 0; node < count; node++) {
        node_set_clock(node, age_s);
        WAIT_UNTIL(node_info(node, "uptime_in_seconds") >= age_s && "faketime is installed");
    }
}

static const char *scalar_text(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_INTEGER) {
        return format("%lld", reply->integer);
    }
    return reply->str == NULL ? "(nil)" : format("%s", reply->str);
}

static redisReply *ask(int node, const char *command, va_list arguments)
{
    redisContext *connection = cluster_connect(cluster, node);
    ck_assert_msg(connection != NULL, "node %d is dead", node);
    redisReply *reply = redisvCommand(connection, command, arguments);
    ck_assert_msg(reply != NULL, "node %d: %s: %s", node, command, connection->errstr);
    redisFree(connection);
    return reply;
}

const char *node_says(int node, const char *command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    redisReply *reply = ask(node, command, arguments);
    va_end(arguments);

    const char *text = reply->type == REDIS_REPLY_ARRAY ? "" : scalar_text(reply);
    for (size_t i = 0; i < reply->elements; i++) {
        text = format("%s%s\n", text, scalar_text(reply->element[i]));
    }
    freeReplyObject(reply);
    return text;
}

void nodes_do(int first, int last, const char *command, ...)
{
    for (int node = first; node <= last; node++) {
        va_list arguments;
        va_start(arguments, command);
        redisReply *reply = ask(node, command, arguments);
        va_end(arguments);
        ck_assert_msg(reply->type != REDIS_REPLY_ERROR, "%s: %s", command, reply->str);
        freeReplyObject(reply);
    }
}

static int64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found == NULL ? 0 : strtoll(found + strlen(label), NULL, 10);
}

int64_t node_info(int node, const char *field)
{
    return number_after(node_says(node, "INFO"), format("\n%s:", field));
}

int64_t node_calls(int node, const char *command)
{
    return number_after(node_says(node, "INFO commandstats"), format("cmdstat_%s:calls=", command));
}

int64_t node_pttl(int node, const char *key)
{
    return strtoll(node_says(node, "PTTL %s", key), NULL, 10);
}

bool node_holds(int node, const char *key, const char *value)
{
    return strcmp(node_says(node, "GET %s", key), value) == 0;
}

int nodes_with_value(const char *key, const char *value)
{
    int count = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        count += is_running(node) && node_holds(node, key, value);
    }
    return count;
}

int nodes_with_key(const char *key)
{
    int count = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        count += is_running(node) && strcmp(node_says(node, "EXISTS %s", key), "1") == 0;
    }
    return count;
}

int64_t nodes_calls(const char *command)
{
    int64_t calls = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        calls += is_running(node) ? node_calls(node, command) : 0;
    }
    return calls;
}

int64_t nodes_channels(void)
{
    int64_t channels = 0;
    for (int node = 0; node < cluster_size(cluster); node++) {
        channels += is_running(node) ? node_info(node, "pubsub_channels") : 0;
    }
    return channels;
}

static const char *listed_by(const char *script)
{
    const char *keys = "";
    for (int node = 0; node < cluster_size(cluster); node++) {
        const char *listed = is_running(node) ? node_says(node, "EVAL_RO %s 0", script) : "";
        if (strstr(listed, "ERR unknown command") == listed) { /* Redis 6 */
            listed = node_says(node, "EVAL %s 0", script);
        }
        keys = format("%s%s", keys, listed);
    }
    return keys;
}

const char *nodes_keys(void)
{
    return listed_by(
        "local found = {} "
        "for _, key in ipairs(redis.call('keys', '*')) do "
        "    if not key:find(':redlock%-node$') and not key:find(':redlock%-history$') "
        "    then table.insert(found, key) end "
        "end "
        "return found");
}

const char *nodes_keys_without_expiry(void)
{
    return listed_by("local found = {} "
                     "for _, key in ipairs(redis.call('keys', '*')) do "
                     "    if redis.call('pttl', key) == -1 then table.insert(found, key) end "
                     "end "
                     "return found");
}

const struct links *links_start(void)
{
    ck_assert_int_lt(links_count, COUNT_OF(all_links));
    struct links *links = &all_links[links_count++];
    for (int node = 0; node < cluster_size(cluster); node++) {
        links->to[node] = relay_start(cluster_port(cluster, node));
        ck_assert_ptr_nonnull(links->to[node]);
        const char *address = relay_address(links->to[node]);
        links->nodes = node == 0 ? address : format("%s,%s", links->nodes, address);
    }
    return links;
}

const struct links *links_start_in_zone(int zone, int64_t round_trip_ms)
{
    const struct links *links = links_start();
    const int beside = zone % cluster_size(cluster);
    links_delay(links, round_trip_ms, 0, cluster_size(cluster) - 1);
    links_delay(links, 0, beside, beside);
    return links;
}

void links_delay(const struct links *links, int64_t round_trip_ms, int first, int last)
{
    for (int node = first; node <= last; node++) {
        relay_delay(links->to[node], RELAY_BOTH, round_trip_ms * 1000 / 2);
    }
}

void links_each(const struct links *links, void (*action)(struct relay *), int first, int last)
{
    for (int node = first; node <= last; node++) {
        action(links->to[node]);
    }
}

void links_hold(const struct links *links, enum relay_direction direction, int first, int last)
{
    for (int node = first; node <= last; node++) {
        relay_hold(links->to[node], direction);
    }
}

const char *node_alias(const char *alias, int node)
{
    const char *draft = scratch_path("alias");
    ck_assert_int_eq(symlink(cluster_socket(cluster, node), draft), 0);
    ck_assert_int_eq(rename(draft, scratch_path(alias)), 0);
    return scratch_path(alias);
}

redisContext *monitor_start(int node)
{
    redisContext *monitor = cluster_connect(cluster, node);
    ck_assert_ptr_nonnull(monitor);
    redisReply *reply = redisCommand(monitor, "MONITOR");
    ck_assert(reply != NULL && reply->type == REDIS_REPLY_STATUS);
    freeReplyObject(reply);
    return monitor;
}

static bool is_from_the_guard(const char *line)
{
    return strstr(line, RECORD_KEY "\"") != NULL || strstr(line, "lua] \"info\"") != NULL;
}

static const char *finish_recording(redisContext *monitor, int node, bool with_guard)
{
    nodes_do(node, node, "ECHO end-of-recording");
    const char *path = scratch_path("recording");
    FILE *recording = fopen(path, "we");
    ck_assert_ptr_nonnull(recording);
    for (bool ended = false; !ended;) {
        void *reply = NULL;
        ck_assert_int_eq(redisGetReply(monitor, &reply), REDIS_OK);
        const char *line = scalar_text(reply);
        freeReplyObject(reply);
        ended = strstr(line, "end-of-recording") != NULL;
        if (!ended && (with_guard || !is_from_the_guard(line))) {
            fprintf(recording, "%s\n", line);
        }
    }
    fclose(recording);
    redisFree(monitor);
    return file_text(path);
}

const char *monitor_finish(redisContext *monitor, int node)
{
    return finish_recording(monitor, node, true);
}

const char *monitor_finish_without_guard(redisContext *monitor, int node)
{
    return finish_recording(monitor, node, false);
}

int monitor_count_scripts(redisContext *monitor, int node)
{
    return count_in(monitor_finish_without_guard(monitor, node), "] \"EVAL\" ");
}
