/* testbed.c: the usual beginning and end of a test on real nodes. */

#include "support/testbed.h"

static void tear_down(void)
{
    /* Nodes first, so that no client waits for one that is frozen. */
    nodes_stop();
    clients_close();
}

Suite *testbed_suite(const char *name)
{
    suite_use_fixture(NULL, tear_down);
    return suite_create(name);
}

redlock_client *testbed_client(const char *settings)
{
    return client_connect(cluster_nodes(cluster), settings, cluster_size(cluster));
}

redlock_client *testbed_client_via(const struct links *links, const char *settings)
{
    return client_connect(links->nodes, settings, cluster_size(cluster));
}

redlock_lock *testbed_lock(redlock_client *client, const char *name, int64_t ttl_ms, unsigned flags)
{
    redlock_lock *lock = must_acquire(client, name, ttl_ms, flags);
    WAIT_UNTIL(nodes_with_value(name, redlock_value(lock)) == cluster_size(cluster));
    return lock;
}
