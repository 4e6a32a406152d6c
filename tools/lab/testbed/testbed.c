/* testbed.c: throwaway nodes and the links to them, on which every command of the lab runs. */

#include "testbed.h"

#include "certificate.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/numbers.h"
#include "redlock.h"

#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAXMEMORY "16000000"

enum { AWAIT_MS = 30000, STEP_MS = 3 };

struct arguments {
    int count;
    const char *words[32];
};

static void add_setting(struct arguments *arguments, const char *name, const char *value)
{
    arguments->words[arguments->count++] = name;
    arguments->words[arguments->count++] = value;
}

#define CLOCK_FILE "%s/clock%d"

/* libfaketime reads the file whenever the server asks the time, so it is replaced whole. */
static bool set_clock(const struct cluster *cluster, int node, int64_t ahead_s)
{
    char path[PATH_MAX];
    char draft[PATH_MAX];
    snprintf(path, sizeof path, CLOCK_FILE, cluster_directory(cluster), node);
    snprintf(draft, sizeof draft, CLOCK_FILE ".new", cluster_directory(cluster), node);
    FILE *file = fopen(draft, "we");
    if (file != NULL) {
        fprintf(file, "+%" PRId64 "\n", ahead_s);
    }
    if (file == NULL || fclose(file) != 0 || rename(draft, path) != 0) {
        warn("cannot write %s", path);
        return false;
    }
    return true;
}

static bool configure(struct cluster *cluster, int node, const struct testbed_options *options)
{
    const struct certificate certificate = certificate_paths(cluster_directory(cluster));
    struct arguments arguments = {0};
    if (options->durable) {
        /* The page cache outlives a killed server, so it loses nothing even without fsync. */
        add_setting(&arguments, "--appendonly", "yes");
        add_setting(&arguments, "--appendfsync", "no");
    }
    if (options->evicts) {
        add_setting(&arguments, "--maxmemory", MAXMEMORY);
        add_setting(&arguments, "--maxmemory-policy", "volatile-ttl");
        add_setting(&arguments, "--maxmemory-samples", "64");
    }
    if (options->replicas) {
        add_setting(&arguments, "--repl-diskless-sync", "no"); /* which would wait for 5 s */
    }
    if (options->tls) {
        add_setting(&arguments, "--port", "0");
        add_setting(&arguments, "--tls-port", strchr(cluster_address(cluster, node), ':') + 1);
        add_setting(&arguments, "--tls-cert-file", certificate.path);
        add_setting(&arguments, "--tls-ca-cert-file", certificate.path);
        add_setting(&arguments, "--tls-key-file", certificate.key_path);
        add_setting(&arguments, "--tls-auth-clients", "no");
    }
    if (options->password != NULL) {
        add_setting(&arguments, "--requirepass", options->password);
    }
    if (!options->fake_clocks) {
        return cluster_configure(cluster, node, arguments.words, NULL);
    }
    char clock[PATH_MAX];
    snprintf(clock, sizeof clock, "FAKETIME_TIMESTAMP_FILE=" CLOCK_FILE, cluster_directory(cluster),
             node);
    const char *const environment[] = {
        /* Without the C library's malloc ahead of its own, Redis 7 deadlocks. */
        "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1 /usr/$LIB/libc.so.6", clock,
        "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", NULL};
    return set_clock(cluster, node, 0) &&
           cluster_configure(cluster, node, arguments.words, environment);
}

static bool start_servers(struct cluster **out, const struct testbed_options *options)
{
    struct cluster *cluster = cluster_new(options->nodes);
    *out = cluster;
    bool ok = cluster != NULL && (!options->tls || certificate_make(cluster_directory(cluster)));
    for (int node = 0; ok && node < options->nodes; node++) {
        ok = configure(cluster, node, options);
    }
    return ok && cluster_start_all(cluster);
}

bool testbed_start(struct testbed *testbed, const struct testbed_options *options)
{
    *testbed = (struct testbed){0};
    if (!start_servers(&testbed->cluster, options) ||
        (options->replicas && !start_servers(&testbed->replicas, options))) {
        return false;
    }
    for (int node = 0; node < options->nodes; node++) {
        if (!testbed_trust(testbed, node, options->prefix != NULL ? options->prefix : "")) {
            return false;
        }
    }
    testbed->network = network_start(testbed->cluster, options->hosts, options->rtt_ms);
    return true;
}

bool testbed_trust(const struct testbed *testbed, int node, const char *prefix)
{
    const bool trusted = cluster_trust(testbed->cluster, node, prefix);
    if (!trusted) {
        warnx("%s", redlock_last_error());
    }
    return trusted;
}

bool testbed_attach(struct testbed *testbed, const char *directory)
{
    *testbed = (struct testbed){.cluster = cluster_attach(directory)};
    return testbed->cluster != NULL;
}

void testbed_stop(struct testbed *testbed)
{
    if (testbed->network != 0) {
        child_kill(testbed->network);
    }
    cluster_stop(testbed->replicas);
    cluster_stop(testbed->cluster);
}

struct cluster *testbed_serving(const struct testbed *testbed, int node)
{
    return has_bit(testbed->failed_over, node) ? testbed->replicas : testbed->cluster;
}

bool testbed_kill(const struct testbed *testbed, int node)
{
    network_change(testbed->cluster,
                   &(struct link_change){EVERY_HOST, 1U << node, .begin = LINK_NODE_DEAD});
    return cluster_kill(testbed_serving(testbed, node), node);
}

static bool restart(const struct testbed *testbed, int node,
                    bool (*start)(struct cluster *cluster, int node))
{
    if (!testbed_kill(testbed, node) || !start(testbed_serving(testbed, node), node)) {
        return false;
    }
    network_change(testbed->cluster,
                   &(struct link_change){EVERY_HOST, 1U << node, .end = LINK_NODE_DEAD});
    return true;
}

bool testbed_start_empty(const struct testbed *testbed, int node)
{
    return restart(testbed, node, cluster_start_empty);
}

bool testbed_start_with_data(const struct testbed *testbed, int node)
{
    return restart(testbed, node, cluster_start_with_data);
}

bool testbed_start_from_snapshot(const struct testbed *testbed, int node)
{
    return restart(testbed, node, cluster_start_from_snapshot);
}

/* Repeats a command until its reply is a text that has `part`. */
static bool await_reply(const struct cluster *cluster, int node, const char *command,
                        const char *part)
{
    for (int waited_ms = 0; waited_ms < AWAIT_MS; waited_ms += STEP_MS) {
        redisReply *reply = cluster_command(cluster, node, command);
        const bool found = reply != NULL && reply->str != NULL && strstr(reply->str, part) != NULL;
        freeReplyObject(reply);
        if (found) {
            return true;
        }
        clock_sleep_ms(STEP_MS);
    }
    warnx("node %d never answers %s with %s", node + 1, command, part);
    return false;
}

/* Keys go in the order of their time left, until the ballast has gone. So longer-lived keys stay,
 * and the loss does not look like a flush. */
bool testbed_evict(const struct testbed *testbed, int node)
{
    const struct cluster *cluster = testbed_serving(testbed, node);
    return cluster_run(cluster, node, "EVAL %s 1 redlock-lab-ballast",
                       "redis.call('SETRANGE', KEYS[1], " MAXMEMORY ", 'x') "
                       "redis.call('EXPIRE', KEYS[1], 3600)") &&
           await_reply(cluster, node, "TYPE redlock-lab-ballast", "none");
}

bool testbed_step_clock(struct testbed *testbed, int node, int64_t seconds)
{
    testbed->clock_ahead_s[node] += seconds;
    const int64_t ahead_s = testbed->clock_ahead_s[node];
    const int64_t least_s = time(NULL) + ahead_s;
    if (!set_clock(testbed->cluster, node, ahead_s) ||
        (testbed->replicas != NULL && !set_clock(testbed->replicas, node, ahead_s))) {
        return false;
    }
    redisReply *reply = cluster_command(testbed_serving(testbed, node), node, "TIME");
    const bool stepped = reply != NULL && reply->elements == 2 &&
                         strtoll(reply->element[0]->str, NULL, 10) >= least_s;
    freeReplyObject(reply);
    if (!stepped) {
        warnx("the clock of node %d did not step: that needs the package libfaketime", node + 1);
    }
    return stepped;
}

static struct cluster *standing_by(const struct testbed *testbed, int node)
{
    return has_bit(testbed->failed_over, node) ? testbed->cluster : testbed->replicas;
}

/* A password that the primary does not have keeps the replica from connecting again. */
bool testbed_leave_replica_behind(const struct testbed *testbed, int node)
{
    const struct cluster *replica = standing_by(testbed, node);
    const int port = cluster_port(testbed_serving(testbed, node), node);
    return cluster_run(replica, node, "CONFIG SET masterauth %s", "") &&
           cluster_run(replica, node, "REPLICAOF 127.0.0.1 %d", port) &&
           await_reply(replica, node, "INFO replication", "master_link_status:up") &&
           cluster_run(replica, node, "CONFIG SET masterauth wrong") &&
           cluster_run(replica, node, "CLIENT KILL TYPE master");
}

bool testbed_fail_over(struct testbed *testbed, int node)
{
    const struct cluster *replica = standing_by(testbed, node);
    if (!cluster_run(replica, node, "REPLICAOF NO ONE")) {
        return false;
    }
    network_change(
        testbed->cluster,
        &(struct link_change){EVERY_HOST, 1U << node, .node_port = cluster_port(replica, node)});
    testbed->failed_over ^= 1U << node;
    return true;
}

struct address testbed_address(const struct testbed *testbed, int host, int node)
{
    struct address address;
    snprintf(address.text, sizeof address.text, "127.0.0.1:%d",
             network_link(testbed->cluster, host, node).port);
    return address;
}

struct node_list testbed_some_nodes(const struct testbed *testbed, int host, uint32_t nodes)
{
    struct node_list list = {""};
    char *end = list.text;
    for (int node = 0; node < cluster_size(testbed->cluster); node++) {
        if (has_bit(nodes, node)) {
            end = stpcpy(end, end > list.text ? "," : "");
            end = stpcpy(end, testbed_address(testbed, host, node).text);
        }
    }
    return list;
}

struct node_list testbed_nodes(const struct testbed *testbed, int host)
{
    return testbed_some_nodes(testbed, host, UINT32_MAX);
}
