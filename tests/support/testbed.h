/* testbed.h: all that a test on real nodes needs. */

#ifndef REDLOCK_TESTS_TESTBED_H
#define REDLOCK_TESTS_TESTBED_H

#include "support/clients.h"
#include "support/nodes.h"
#include "support/support.h"

/* Makes a suite whose tests leave their nodes, links and clients for it to end. */
Suite *testbed_suite(const char *name);

/* Opens a client, and waits until it has connected to every node: directly, or through links. */
redlock_client *testbed_client(const char *settings);
redlock_client *testbed_client_via(const struct links *links, const char *settings);

/* As must_acquire, and waits until every node has the key. */
redlock_lock *testbed_lock(redlock_client *client, const char *name, int64_t ttl_ms,
                           unsigned flags);

#endif
