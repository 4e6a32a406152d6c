/* testbed.c: throwaway nodes and the links to them, on which every command of the lab runs. */

#include "testbed.h"

#include "certificate.h"
#include "common/child.h"
#include "common/numbers.h"
#include "redlock.h"

#include <stdio.h>
#include <string.h>

struct arguments {
    int count;
    const char *words[24];
};

static void add_setting(struct arguments *arguments, const char *name, const char *value)
{
    arguments->words[arguments->count++] = name;
    arguments->words[arguments->count++] = value;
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
    return cluster_configure(cluster, node, arguments.words, NULL);
}

bool testbed_start(struct testbed *testbed, const struct testbed_options *options)
{
    struct cluster *cluster = cluster_new(options->nodes);
    *testbed = (struct testbed){.cluster = cluster};
    bool ok = cluster != NULL && (!options->tls || certificate_make(cluster_directory(cluster)));
    for (int node = 0; ok && node < options->nodes; node++) {
        ok = configure(cluster, node, options);
    }
    if (!ok || !cluster_start_all(cluster)) {
        return false;
    }
    for (int node = 0; node < options->nodes; node++) {
        if (!cluster_trust(cluster, node, "")) {
            fprintf(stderr, "redlock-lab: %s\n", redlock_last_error());
            return false;
        }
    }
    testbed->network = network_start(cluster, options->hosts, options->rtt_ms);
    return true;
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
    cluster_stop(testbed->cluster);
}

bool testbed_kill(const struct testbed *testbed, int node)
{
    network_change(testbed->cluster,
                   &(struct link_change){EVERY_HOST, 1U << node, .begin = LINK_NODE_DEAD});
    return cluster_kill(testbed->cluster, node);
}

static bool restart(const struct testbed *testbed, int node,
                    bool (*start)(struct cluster *cluster, int node))
{
    if (!testbed_kill(testbed, node) || !start(testbed->cluster, node)) {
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
