/* resolver.c: host names with several addresses, with none, and with a resolver that hangs. */

#include <arpa/inet.h>
#include <sys/socket.h>

#include "names.h"
#include "support/testbed.h"
#include "testbed/port.h"

static const char *by_name(int node)
{
    return format("node.test:%d", cluster_port(cluster, node));
}

START_TEST(every_address_of_a_name_is_tried)
{
    enum { REFUSES, DROPS_PACKETS, NEVER_ANSWERS };
    nodes_start(1);
    struct sockaddr_in dud = port_address(cluster_port(cluster, 0));
    inet_pton(AF_INET, "127.0.0.2", &dud.sin_addr);
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&dud, sizeof dud), 0);
    if (_i != REFUSES) {
        ck_assert_int_eq(listen(fd, _i == DROPS_PACKETS ? 0 : 16), 0);
        /* One connection fills a backlog of 0. */
        const int filler = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        ck_assert_int_eq(connect(filler, (struct sockaddr *)&dud, sizeof dud), 0);
    }
    names_answer = "127.0.0.2 127.0.0.1";

    redlock_client *client = client_open(by_name(0), _i == REFUSES ? "" : "connect_timeout=1s");
    if (_i != REFUSES) {
        client_wait_connected(client, 1);
    }
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(a_name_is_resolved_again_at_each_reconnect)
{
    nodes_start(1);
    redlock_client *client = client_connect(by_name(0), "", 1);
    node_start_with(0, ARGV("--bind", "127.0.0.2", "--protected-mode", "no"));
    names_answer = "127.0.0.2";
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 2);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

START_TEST(a_name_that_does_not_resolve_is_named_and_tried_again)
{
    nodes_start(1);
    names_answer = "";
    redlock_client *client = client_open(by_name(0), "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(by_name(0));
    ck_assert_error_says("resolve");
    names_answer = "127.0.0.1";
    client_wait_connected(client, 1);
}
END_TEST

static void let_the_resolver_go(void)
{
    names_hang = false;
    WAIT_UNTIL(names_pending == 0);
}

START_TEST(a_resolver_that_hangs_holds_up_neither_a_call_nor_close)
{
    nodes_start(3);
    names_hang = true;
    const int64_t began_ms = now_ms();
    redlock_client *client = client_open(
        format("%s,%s,%s", by_name(0), cluster_address(cluster, 1), cluster_address(cluster, 2)),
        "");
    WAIT_UNTIL(names_pending == 1);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
    client_close(client);
    ck_assert_int_lt(now_ms() - began_ms, PATIENCE_MS);
    let_the_resolver_go();
}
END_TEST

START_TEST(a_resolver_that_hangs_is_named_and_costs_one_thread)
{
    nodes_start(1);
    names_hang = true;
    redlock_client *client = client_open(by_name(0), "connect_timeout=300ms");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("resolve");
    ASSERT_STAYS(names_pending <= 1, 800);
    let_the_resolver_go();
    client_wait_connected(client, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("resolver");
    suite_add_loop(suite, every_address_of_a_name_is_tried, 0, 3);
    suite_add(suite, a_name_is_resolved_again_at_each_reconnect);
    suite_add(suite, a_name_that_does_not_resolve_is_named_and_tried_again);
    suite_add(suite, a_resolver_that_hangs_holds_up_neither_a_call_nor_close);
    suite_add(suite, a_resolver_that_hangs_is_named_and_costs_one_thread);
    return suite;
}
