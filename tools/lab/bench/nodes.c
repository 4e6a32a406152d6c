/* nodes.c: the nodes under the benchmark, and all that it does to them besides locking. */

#include "nodes.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/numbers.h"
#include "common/random.h"
#include "direct.h"

enum { NODES = 5, DELAY_MS = 5, TTL_MS = 10000, SCALE_TTL_MS = 60000 };

static bool are_own(const struct nodes *nodes)
{
    return nodes->plan->nodes == NULL;
}

/* Returns the list that the job's addresses make. */
static const char *list_nodes(struct nodes *nodes, const struct addresses *addresses)
{
    char *end = nodes->list;
    for (int i = 0; i < addresses->count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), addresses->items[i]);
    }
    return nodes->list;
}

static const char *usual_list(struct nodes *nodes)
{
    return are_own(nodes) ? list_nodes(nodes, &nodes->addresses) : nodes->plan->nodes;
}

/* The client is closed again at once: workers must be forked from a process without threads. */
static redlock_health *probe(struct nodes *nodes)
{
    redlock_client *client;
    redlock_health *health = NULL;
    if (redlock_open(usual_list(nodes), nodes->plan->config, &client) != REDLOCK_OK ||
        redlock_probe(client, nodes->scratch, &health) != REDLOCK_OK) {
        warnx("%s", redlock_last_error());
    }
    redlock_close(client);
    return health;
}

static bool read_health(struct nodes *nodes, const redlock_health *health)
{
    nodes->addresses.count = (int)health->node_count;
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        snprintf(nodes->addresses.items[i], ADDRESS_SIZE, "%s", node->address);
        if (node->state == REDLOCK_NODE_READY) {
            nodes->usable_nodes++;
            snprintf(nodes->server, sizeof nodes->server, "%s %s", node->server, node->version);
        } else {
            warnx("%s: %s", node->address, node->problem);
        }
    }
    if ((size_t)nodes->usable_nodes < health->quorum) {
        warnx("%d of %zu nodes can vote, %zu are needed", nodes->usable_nodes, health->node_count,
              health->quorum);
        return false;
    }
    return true;
}

/* A slash means a URL or a socket, whose address alone may not say how to reach its database. */
static bool is_direct(struct nodes *nodes)
{
    bool direct =
        nodes->usable_nodes == nodes->addresses.count && strchr(usual_list(nodes), '/') == NULL;
    for (int i = 0; direct && i < nodes->addresses.count; i++) {
        redisContext *node = direct_connect(nodes->addresses.items[i]);
        direct = node != NULL;
        redisFree(node);
    }
    return direct;
}

static void place(struct addresses *addresses, int index, const char *address)
{
    snprintf(addresses->items[index], ADDRESS_SIZE, "%s", address);
}

bool nodes_open(struct nodes *nodes, const struct plan *plan)
{
    *nodes = (struct nodes){.plan = plan};
    snprintf(nodes->scratch, sizeof nodes->scratch, "libredlock-bench:%016" PRIx64, random_bits());

    if (plan->nodes == NULL) {
        const struct testbed_options options = {NODES, NODES, .rtt_ms = plan->rtt_ms,
                                                .prefix = plan->prefix};
        if (!testbed_start(&nodes->testbed, &options)) {
            return false;
        }
        nodes->addresses.count = NODES;
        for (int i = 0; i < NODES; i++) {
            place(&nodes->addresses, i, cluster_address(nodes->testbed.cluster, i));
        }
    }
    redlock_health *health = probe(nodes);
    bool usable = health != NULL && read_health(nodes, health);
    redlock_health_free(health);
    nodes->direct = usable && is_direct(nodes);
    return usable;
}

void nodes_close(struct nodes *nodes)
{
    testbed_stop(&nodes->testbed);
}

const char *nodes_skip_reason(const struct nodes *nodes, const struct trial *trial)
{
    if (trial->condition != HEALTHY && !are_own(nodes)) {
        return "it disturbs nodes, which the benchmark does only to its own";
    }
    if (trial->workload == WORKLOAD_NPM && nodes->plan->npm_directory == NULL) {
        return "it needs --npm";
    }
    if (trial->is_baseline && nodes->plan->baseline == NULL) {
        return "it needs --baseline";
    }
    if ((trial->workload == WORKLOAD_NPM || trial->workload == WORKLOAD_FLOOR) && !nodes->direct) {
        return "it needs every node up, listed as HOST:PORT, and without a password";
    }
    return NULL;
}

/* The user's nodes may have other clients, so the benchmark never trusts them. */
static bool await_age(struct nodes *nodes, int64_t ttl_ms)
{
    redlock_health *health = probe(nodes);
    if (health == NULL) {
        return false;
    }
    int64_t wait_ms = 0;
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        if (node->age_ms >= 0 && strcmp(node->last_loss, "trust") != 0) {
            wait_ms = max64(wait_ms, ttl_ms + ttl_ms / 20 - node->age_ms); /* 5% for drift */
        }
        wait_ms = max64(wait_ms, node->barred_ms);
    }
    redlock_health_free(health);
    if (wait_ms > 0) {
        warnx("waiting %.0f s for the nodes to be past the restart guard", (double)wait_ms / 1000);
        clock_sleep_ms(wait_ms);
    }
    return true;
}

bool nodes_prepare(struct nodes *nodes, const struct trial *trial, struct job *job)
{
    const bool holds_many =
        trial->workload == WORKLOAD_SCALE || trial->workload == WORKLOAD_RENEWAL;
    int64_t usual_ttl_ms = holds_many ? SCALE_TTL_MS : TTL_MS;
    *job = (struct job){.plan = nodes->plan,
                        .trial = trial,
                        .addresses = nodes->addresses,
                        .usable_nodes = nodes->usable_nodes,
                        .ttl_ms = nodes->plan->ttl_ms > 0 ? nodes->plan->ttl_ms : usual_ttl_ms};
    snprintf(job->name, sizeof job->name, "%s:%u", nodes->scratch, ++nodes->jobs);
    if (!are_own(nodes) && !await_age(nodes, job->ttl_ms)) {
        return false;
    }
    if (trial->condition == DELAYED) {
        network_change(nodes->testbed.cluster,
                       &(struct link_change){EVERY_HOST, UINT32_MAX, .begin = LINK_DELAY,
                                             .delay_ms = DELAY_MS});
    }
    return true;
}

/* A relay costs more CPU than the client does, so only delayed trials go through the links. */
void nodes_address_job(struct nodes *nodes, struct job *job, int worker)
{
    if (!are_own(nodes)) {
        job->nodes = nodes->plan->nodes;
        return;
    }
    const enum condition condition = job->trial->condition;
    for (int i = 0; i < NODES; i++) {
        if (condition == DELAYED || nodes->plan->rtt_ms > 0) {
            place(&job->addresses, i, testbed_address(&nodes->testbed, worker % NODES, i).text);
        } else {
            place(&job->addresses, i, cluster_address(nodes->testbed.cluster, i));
        }
    }
    job->nodes = list_nodes(nodes, &job->addresses);
}

bool nodes_begin_condition(struct nodes *nodes, enum condition condition)
{
    const struct testbed *testbed = &nodes->testbed;
    switch (condition) {
    case ONE_FROZEN:
        return cluster_freeze(testbed->cluster, 0);
    case TWO_DEAD:
        return testbed_kill(testbed, NODES - 2) && testbed_kill(testbed, NODES - 1);
    case ONE_RESTARTED:
        return testbed_start_empty(testbed, 0);
    default:
        return true;
    }
}

static bool renew_node(const struct nodes *nodes, int node)
{
    return testbed_start_empty(&nodes->testbed, node) &&
           testbed_trust(&nodes->testbed, node, nodes->plan->prefix);
}

bool nodes_end_condition(struct nodes *nodes, enum condition condition)
{
    const struct testbed *testbed = &nodes->testbed;
    switch (condition) {
    case ONE_FROZEN:
        return cluster_thaw(testbed->cluster, 0);
    case TWO_DEAD:
        return renew_node(nodes, NODES - 2) && renew_node(nodes, NODES - 1);
    case ONE_RESTARTED:
        return testbed_trust(testbed, 0, nodes->plan->prefix);
    case DELAYED:
        network_change(testbed->cluster,
                       &(struct link_change){EVERY_HOST, UINT32_MAX, .end = LINK_DELAY});
        return true;
    default:
        return true;
    }
}

double nodes_cpu_s(const struct nodes *nodes)
{
    if (!are_own(nodes)) {
        return NAN;
    }
    double seconds = 0;
    for (int i = 0; i < NODES; i++) {
        pid_t pid = cluster_pid(nodes->testbed.cluster, i);
        clockid_t clock;
        struct timespec used;
        if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
            return NAN;
        }
        seconds += (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    }
    return seconds;
}
