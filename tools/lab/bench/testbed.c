/* testbed.c: the nodes under the benchmark, and all that it does to them besides locking. */

#include "testbed.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "common/child.h"
#include "common/clock.h"
#include "direct.h"
#include "testbed/cluster.h"
#include "testbed/relay.h"

/* Two spare nodes stand in for the last two when those are to die, so that no later trial has to
 * wait for them to grow old again. */
enum { NODES = 5, SPARES = 2, DELAY_US = 5000, TTL_MS = 10000, SCALE_TTL_MS = 60000 };

/* Returns the list that the job's addresses make. */
static const char *list_nodes(struct testbed *testbed, const struct addresses *addresses)
{
    char *end = testbed->nodes;
    for (int i = 0; i < addresses->count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), addresses->items[i]);
    }
    return testbed->nodes;
}

static const char *standing_nodes(struct testbed *testbed)
{
    return testbed->cluster != NULL ? list_nodes(testbed, &testbed->addresses)
                                    : testbed->plan->nodes;
}

/* The client is closed again at once: workers must be forked from a process without threads. */
static redlock_health *examine(struct testbed *testbed)
{
    redlock_client *client;
    redlock_health *health = NULL;
    if (redlock_open(standing_nodes(testbed), testbed->plan->config, &client) != REDLOCK_OK ||
        redlock_probe(client, testbed->scratch, &health) != REDLOCK_OK) {
        warnx("%s", redlock_last_error());
    }
    redlock_close(client);
    return health;
}

static bool survey(struct testbed *testbed, const redlock_health *health)
{
    testbed->addresses.count = (int)health->node_count;
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        snprintf(testbed->addresses.items[i], ADDRESS_SIZE, "%s", node->address);
        if (node->state == REDLOCK_NODE_READY) {
            testbed->usable_nodes++;
            snprintf(testbed->server, sizeof testbed->server, "%s %s", node->server, node->version);
        } else {
            warnx("%s: %s", node->address, node->problem);
        }
    }
    if ((size_t)testbed->usable_nodes < health->quorum) {
        warnx("%d of %zu nodes can vote, %zu are needed", testbed->usable_nodes, health->node_count,
              health->quorum);
        return false;
    }
    return true;
}

/* A slash means a URL or a socket, whose address alone may not say how to reach its database. */
static bool is_direct(struct testbed *testbed)
{
    bool direct = testbed->usable_nodes == testbed->addresses.count &&
                  strchr(standing_nodes(testbed), '/') == NULL;
    for (int i = 0; direct && i < testbed->addresses.count; i++) {
        redisContext *node = direct_connect(testbed->addresses.items[i]);
        direct = node != NULL;
        redisFree(node);
    }
    return direct;
}

static void place(struct addresses *addresses, int index, const char *address)
{
    snprintf(addresses->items[index], ADDRESS_SIZE, "%s", address);
}

bool testbed_open(struct testbed *testbed, const struct plan *plan)
{
    *testbed = (struct testbed){.plan = plan};
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0) {
        warn("getentropy");
        return false;
    }
    snprintf(testbed->scratch, sizeof testbed->scratch, "libredlock-bench:%016" PRIx64, random);

    if (plan->nodes == NULL) {
        testbed->cluster = cluster_start(NODES + SPARES, NULL);
        if (testbed->cluster == NULL) {
            return false;
        }
        testbed->addresses.count = NODES;
        for (int i = 0; i < NODES; i++) {
            place(&testbed->addresses, i, cluster_address(testbed->cluster, i));
        }
    }
    redlock_health *health = examine(testbed);
    bool usable = health != NULL && survey(testbed, health);
    redlock_health_free(health);
    testbed->direct = usable && is_direct(testbed);
    return usable;
}

void testbed_close(struct testbed *testbed)
{
    cluster_stop(testbed->cluster);
}

const char *testbed_obstacle(const struct testbed *testbed, const struct trial *trial)
{
    if (trial->condition != HEALTHY && testbed->cluster == NULL) {
        return "it disturbs nodes, which the benchmark does only to its own";
    }
    if (trial->workload == WORKLOAD_NPM && testbed->plan->npm_directory == NULL) {
        return "it needs --npm";
    }
    if ((trial->workload == WORKLOAD_NPM || trial->workload == WORKLOAD_FLOOR) &&
        !testbed->direct) {
        return "it needs every node up, listed as HOST:PORT, and without a password";
    }
    return NULL;
}

static bool await_age(struct testbed *testbed, int64_t ttl_ms)
{
    redlock_health *health = examine(testbed);
    if (health == NULL) {
        return false;
    }
    int64_t wait_ms = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        /* An uptime overstates by up to a second, and a client reads it in whole seconds. */
        int64_t young_ms = node->uptime_s >= 0 ? ttl_ms + 2000 - node->uptime_s * 1000 : 0;
        wait_ms = young_ms > wait_ms ? young_ms : wait_ms;
        wait_ms = node->barred_ms > wait_ms ? node->barred_ms : wait_ms;
    }
    redlock_health_free(health);
    if (wait_ms > 0) {
        warnx("waiting %.0f s for the nodes to be past the restart guard", (double)wait_ms / 1000);
        clock_sleep_ms(wait_ms);
    }
    return true;
}

static noreturn void serve_relays(const struct cluster *cluster, int report_fd)
{
    struct addresses addresses = {.count = NODES};
    for (int i = 0; i < NODES; i++) {
        struct relay *relay = relay_start(cluster_port(cluster, i));
        if (relay == NULL) {
            _exit(EXIT_FAILURE);
        }
        relay_delay(relay, RELAY_BOTH, DELAY_US);
        place(&addresses, i, relay_address(relay));
    }
    if (write(report_fd, addresses.items, sizeof addresses.items[0] * NODES) < 0) {
        _exit(EXIT_FAILURE);
    }
    for (;;) {
        pause();
    }
}

/* In a process of their own, so that their threads and CPU time are nobody else's. */
static bool start_relays(struct testbed *testbed, struct addresses *addresses)
{
    int ends[2];
    if (pipe(ends) != 0) {
        warn("pipe");
        return false;
    }
    testbed->relays = child_fork();
    if (testbed->relays == 0) {
        serve_relays(testbed->cluster, ends[1]);
    }
    close(ends[1]);
    size_t size = sizeof addresses->items[0] * NODES;
    bool started = read(ends[0], addresses->items, size) == (ssize_t)size;
    close(ends[0]);
    return started;
}

bool testbed_prepare(struct testbed *testbed, const struct trial *trial, struct job *job)
{
    int64_t usual_ttl_ms = trial->condition == ONE_RESTARTED ? SCALE_TTL_MS : TTL_MS;
    *job = (struct job){.plan = testbed->plan,
                        .trial = trial,
                        .addresses = testbed->addresses,
                        .usable_nodes = testbed->usable_nodes,
                        .ttl_ms = testbed->plan->ttl_ms > 0 ? testbed->plan->ttl_ms : usual_ttl_ms};
    snprintf(job->name, sizeof job->name, "%s:%u", testbed->scratch, ++testbed->jobs);
    if (!await_age(testbed, job->ttl_ms)) {
        return false;
    }
    for (int i = 0; trial->condition == TWO_DEAD && i < SPARES; i++) {
        place(&job->addresses, NODES - SPARES + i, cluster_address(testbed->cluster, NODES + i));
    }
    if (trial->condition == DELAYED && !start_relays(testbed, &job->addresses)) {
        return false;
    }
    job->nodes =
        testbed->cluster != NULL ? list_nodes(testbed, &job->addresses) : testbed->plan->nodes;
    return true;
}

bool testbed_strike(struct testbed *testbed, enum condition condition)
{
    switch (condition) {
    case ONE_FROZEN:
        return cluster_freeze(testbed->cluster, 0);
    case TWO_DEAD:
        return cluster_kill(testbed->cluster, NODES) && cluster_kill(testbed->cluster, NODES + 1);
    case ONE_RESTARTED:
        return cluster_start_empty(testbed->cluster, 0);
    default:
        return true;
    }
}

bool testbed_restore(struct testbed *testbed, enum condition condition)
{
    if (testbed->relays > 0) {
        child_kill(testbed->relays);
        testbed->relays = 0;
    }
    switch (condition) {
    case ONE_FROZEN:
        return cluster_thaw(testbed->cluster, 0);
    case TWO_DEAD:
        return cluster_start_all(testbed->cluster);
    default:
        return true;
    }
}

double testbed_cpu_s(const struct testbed *testbed)
{
    if (testbed->cluster == NULL) {
        return NAN;
    }
    double seconds = 0;
    for (int i = 0; i < NODES; i++) {
        pid_t pid = cluster_pid(testbed->cluster, i);
        clockid_t clock;
        struct timespec used;
        if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
            return NAN;
        }
        seconds += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    }
    return seconds;
}
