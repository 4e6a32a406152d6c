/* no_tls.c: a library that was built without TLS says so. */

#include "support/testbed.h"

START_TEST(a_tls_node_is_invalid)
{
    nodes_reserve(1);
    redlock_client *client = NULL;
    ck_assert_status(redlock_open(format("rediss://%s", cluster_nodes(cluster)), NULL, &client),
                     REDLOCK_INVALID);
    ck_assert_error_says("--without-tls");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("no_tls");
    suite_add(suite, a_tls_node_is_invalid);
    return suite;
}
