/* tls.c: nodes behind TLS. Every host name resolves to loopback: see names.h. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/impostor.h"
#include "support/queue.h"

static const char *pem(const char *name)
{
    return scratch_path(format("%s.pem", name));
}

static const char *key(const char *name)
{
    return scratch_path(format("%s.key", name));
}

#define NEW_CERTIFICATE(name)                                                                      \
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",   \
        "-days", "2", "-subj", format("/CN=%s", name), "-keyout", key(name), "-out", pem(name)

static void make_authority(const char *name)
{
    ck_assert_exit(program_run(ARGV(NEW_CERTIFICATE(name))), 0);
}

static void make_certificate(const char *name, const char *authority, const char *hosts)
{
    ck_assert_exit(program_run(ARGV(NEW_CERTIFICATE(name), "-CA", pem(authority), "-CAkey",
                                    key(authority), "-addext", format("subjectAltName=%s", hosts))),
                   0);
}

/* Starts one node that speaks only TLS, with a certificate for `hosts`. */
static void start_node(const char *hosts, const char *wants_client_certificate)
{
    make_authority("ca");
    make_certificate("node", "ca", hosts);
    nodes_reserve(1);
    node_start_with(0, ARGV("--port", "0", "--tls-port", format("%d", cluster_port(cluster, 0)),
                            "--tls-cert-file", pem("node"), "--tls-key-file", key("node"),
                            "--tls-ca-cert-file", pem("ca"), "--tls-auth-clients",
                            wants_client_certificate));
}

static redlock_client *open_to(const char *host, const char *settings)
{
    return client_open(format("rediss://%s:%d", host, cluster_port(cluster, 0)), settings);
}

static const char *trusting(const char *authority)
{
    return format("tls_ca=%s", pem(authority));
}

static const char *presenting(const char *name)
{
    return format("%s tls_cert=%s tls_key=%s", trusting("ca"), pem(name), key(name));
}

static void assert_refused(redlock_client *client, const char *cause)
{
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cause);
    ck_assert_int_eq(node_calls(0, "set"), 0);
}

START_TEST(a_lock_is_taken_waited_for_and_released_by_name_and_by_address)
{
    start_node("DNS:node.test,IP:127.0.0.1", "no");
    redlock_lock *lock = must_acquire(open_to("node.test", trusting("ca")), "job", LONG_MS, 0);
    struct call waiter = {0};
    queue_join(&waiter, open_to("127.0.0.1", trusting("ca")));
    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
}
END_TEST

START_TEST(a_certificate_from_another_authority_is_refused)
{
    start_node("DNS:node.test", "no");
    make_authority("other");
    assert_refused(open_to("node.test", trusting("other")), "not trusted");
    assert_refused(open_to("node.test", ""), "not trusted");
}
END_TEST

START_TEST(a_certificate_for_another_host_is_refused)
{
    start_node("DNS:node.test,IP:127.0.0.2", "no");
    assert_refused(open_to("other.test", trusting("ca")), "another host");
    assert_refused(open_to("127.0.0.1", trusting("ca")), "another host");
}
END_TEST

START_TEST(a_client_certificate_is_presented_and_a_missing_or_foreign_one_is_named)
{
    start_node("DNS:node.test", "yes");
    make_authority("stranger");
    make_certificate("client", "ca", "DNS:client.test");
    assert_refused(open_to("node.test", trusting("ca")), "client certificate");
    assert_refused(open_to("node.test", presenting("stranger")), "client certificate");
    ck_assert_ok(try_acquire(open_to("node.test", presenting("client")), "job", LONG_MS));
}
END_TEST

START_TEST(a_client_certificate_may_have_its_key_in_the_same_file)
{
    start_node("DNS:node.test", "yes");
    make_certificate("client", "ca", "DNS:client.test");
    const char *certificate = file_text(pem("client"));
    const char *secret = file_text(key("client"));
    const char *key_last = scratch_file("key-last", format("%s%s", certificate, secret));
    const char *key_first = scratch_file("key-first", format("%s%s", secret, certificate));
    const char *settings = format("%s tls_cert=%s", trusting("ca"), key_last);
    ck_assert_ok(try_acquire(open_to("node.test", settings), "first", LONG_MS));

    /* A node's own certificate does not take the key of the settings' certificate. */
    const char *node =
        format("rediss://node.test:%d?ssl_certfile=%s", cluster_port(cluster, 0), key_first);
    ck_assert_ok(try_acquire(client_open(node, presenting("ca")), "second", LONG_MS));
}
END_TEST

static const struct {
    const char *trusted;
    const char *host;
    const char *refusal; /* NULL if the lock is granted */
} anchors[] = {
    {.trusted = "root", .host = "node.test"},
    {.trusted = "intermediate", .host = "node.test"},
    {.trusted = "node", .host = "node.test"},
    {.trusted = "intermediate", .host = "other.test", .refusal = "another host"},
    {.trusted = "sibling", .host = "node.test", .refusal = "not trusted"},
};

START_TEST(any_certificate_of_the_nodes_chain_may_be_the_one_that_is_trusted)
{
    make_authority("root");
    make_certificate("intermediate", "root", "DNS:intermediate.test");
    make_certificate("sibling", "root", "DNS:sibling.test");
    start_node("DNS:node.test", "no");
    make_certificate("node", "intermediate", "DNS:node.test");
    const char *chain = format("%s%s", file_text(pem("node")), file_text(pem("intermediate")));
    nodes_do(0, 0, "CONFIG SET tls-cert-file %s", scratch_file("chain", chain));

    redlock_client *client = open_to(anchors[_i].host, trusting(anchors[_i].trusted));
    if (anchors[_i].refusal != NULL) {
        assert_refused(client, anchors[_i].refusal);
    } else {
        ck_assert_ok(try_acquire(client, "job", LONG_MS));
    }
}
END_TEST

START_TEST(a_file_that_cannot_be_used_is_invalid)
{
    make_authority("ca");
    make_authority("other");
    const char *const cases[][2] = {
        {trusting("missing"), "tls_ca"},
        {format("tls_ca=%s", scratch_file("junk", "junk")), "tls_ca"},
        {format("tls_cert=%s tls_key=%s", key("ca"), key("ca")), "tls_cert"},
        {format("tls_cert=%s tls_key=%s", pem("ca"), key("other")), "tls_key"},
        {format("tls_cert=%s", pem("ca")), "tls_cert as its own tls_key"},
        {format("tls_key=%s", key("ca")), "tls_key needs tls_cert"},
    };
    nodes_reserve(1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        redlock_config *config = config_with(cases[i][0]);
        redlock_client *client = NULL;
        ck_assert_status(
            redlock_open(format("rediss://%s", cluster_nodes(cluster)), config, &client),
            REDLOCK_INVALID);
        ck_assert_error_says(cases[i][1]);
        redlock_config_free(config);
    }
}
END_TEST

START_TEST(tls_to_a_plain_port_is_named)
{
    nodes_start(1);
    assert_refused(open_to("127.0.0.1", "connect_timeout=1s"), "redis://");
}
END_TEST

START_TEST(plain_text_to_a_tls_port_is_named)
{
    start_node("DNS:node.test", "no");
    assert_refused(client_open(cluster_nodes(cluster), ""), "rediss://");
}
END_TEST

START_TEST(the_host_name_is_sent_in_the_handshake)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start(&impostor, (struct lie){"node.test", "no TLS here\r\n", NULL});
    redlock_client *client = client_open(format("rediss://node.test:%d", impostor.port), "");
    WAIT_UNTIL(impostor.hang_ups > 0);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

/* Many replies arrive in few records, and poll does not see those that OpenSSL has read. */
START_TEST(a_backlog_is_read_to_its_end_and_a_restart_raises_no_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    start_node("DNS:node.test", "no");
    redlock_client *client = open_to("node.test", trusting("ca"));
    redlock_lock *locks[300];
    for (int i = 0; i < COUNT_OF(locks); i++) {
        locks[i] = must_acquire(client, format("%01000d", i), LONG_MS, REDLOCK_RENEW);
    }
    nodes_do(0, 0, "SAVE");
    nodes_each(cluster_start_with_data, 0, 0);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) >= COUNT_OF(locks));

    client_close(client);
    WAIT_UNTIL(*nodes_keys() == '\0');
    for (int i = 0; i < COUNT_OF(locks); i++) {
        redlock_detach(locks[i]);
    }
}
END_TEST

START_TEST(a_certificate_for_another_host_is_accepted_only_as_the_settings_say)
{
    static const struct {
        const char *settings;
        const char *refusal; /* NULL if the lock is granted */
    } cases[] = {
        {"tls_server_name=node.test", NULL},
        {"tls_server_name=127.0.0.2", NULL},
        {"tls_verify=ca", NULL},
        {"tls_verify=ca tls_server_name=other.test", NULL},
        {"tls_server_name=other.test", "another host"},
        {"tls_verify=full", "tls_server_name"},
    };
    start_node("DNS:node.test,IP:127.0.0.2", "no");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        redlock_client *client =
            open_to("127.0.0.1", format("%s %s", trusting("ca"), cases[i].settings));
        const redlock_status status = try_acquire(client, "job", LONG_MS);
        ck_assert_msg(status == (cases[i].refusal != NULL ? REDLOCK_NO_QUORUM : REDLOCK_OK),
                      "%s: %s", cases[i].settings, redlock_last_error());
        ck_assert_error_says(cases[i].refusal != NULL ? cases[i].refusal : "");
        client_close(client);
    }
}
END_TEST

START_TEST(a_node_may_have_tls_options_of_its_own)
{
    start_node("DNS:node.test", "no");
    const char *node = cluster_address(cluster, 0);
    const char *const lists[] = {
        format("rediss://%s?tls_server_name=node.test&tls_ca=%s", node, pem("ca")),
        format("rediss://%s?tls_verify=ca&ssl_ca_certs=%s", node, pem("ca")),
        format("%s,ssl=True,sslHost=node.test,tls_ca=%s", node, pem("ca")),
    };
    for (int i = 0; i < COUNT_OF(lists); i++) {
        ck_assert_ok(
            try_acquire(client_open(lists[i], "tls_server_name=other.test"), "job", LONG_MS));
    }
}
END_TEST

/* As a shell's <(command) gives it. The first node is dead, and must not use it up. */
START_TEST(a_file_that_is_a_pipe_is_read_once_for_all_nodes_and_connections)
{
    start_node("DNS:node.test", "no");
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    ck_assert_int_gt(dprintf(ends[1], "%s", file_text(pem("ca"))), 0);
    close(ends[1]);
    redlock_client *client =
        client_connect(format("rediss://node.test:%d,rediss://node.test:%d",
                              cluster_spare_port(cluster), cluster_port(cluster, 0)),
                       format("tls_ca=/dev/fd/%d", ends[0]), 1);
    nodes_do(0, 0, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 2);
}
END_TEST

START_TEST(the_chain_is_verified_even_where_the_name_is_not)
{
    start_node("DNS:node.test", "no");
    make_authority("other");
    assert_refused(open_to("node.test", format("%s tls_verify=ca", trusting("other"))),
                   "not trusted");
}
END_TEST

START_TEST(new_certificates_are_used_at_the_next_connection_and_broken_ones_are_not)
{
    start_node("DNS:node.test", "yes");
    make_certificate("client", "ca", "DNS:client.test");
    redlock_client *client = open_to("node.test", presenting("client"));
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);

    make_authority("ca");
    make_certificate("node", "ca", "DNS:node.test");
    make_certificate("client", "ca", "DNS:client.test");
    nodes_do(0, 0, "CONFIG SET tls-cert-file %s", pem("node")); /* which reads all three again */
    nodes_do(0, 0, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 2);

    scratch_file("ca.pem", "");
    scratch_file("client.key", file_text(key("node")));
    nodes_do(0, 0, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 3);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

/* In a process of its own, since OpenSSL reads its configuration once. */
START_TEST(a_higher_minimum_version_of_the_system_stands)
{
    start_node("DNS:node.test,IP:127.0.0.1", "no");
    nodes_do(0, 0, "CONFIG SET tls-protocols TLSv1.2");
    const char *const *status = ARGV(
        built_path("redlock"), "--nodes", format("rediss://%s", cluster_nodes(cluster)), "--set",
        trusting("ca"), "--set", "connect_timeout=20s", "--set", "timeout=20s", "status", "job");
    ck_assert_exit(program_run(status), 1);

    setenv("OPENSSL_CONF",
           scratch_file("openssl.cnf", "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\n"
                                       "system_default = tls\n[tls]\nMinProtocol = TLSv1.3\n"),
           1);
    const struct outcome refused = program_run(status);
    ck_assert_exit(refused, 69);
    ck_assert_contains(format("%s%s", refused.out, refused.err), "no TLS version in common");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("tls");
    suite_add(suite, a_lock_is_taken_waited_for_and_released_by_name_and_by_address);
    suite_add(suite, a_certificate_from_another_authority_is_refused);
    suite_add(suite, a_certificate_for_another_host_is_refused);
    suite_add(suite, a_client_certificate_is_presented_and_a_missing_or_foreign_one_is_named);
    suite_add(suite, a_client_certificate_may_have_its_key_in_the_same_file);
    suite_add_loop(suite, any_certificate_of_the_nodes_chain_may_be_the_one_that_is_trusted, 0,
                   COUNT_OF(anchors));
    suite_add(suite, a_file_that_cannot_be_used_is_invalid);
    suite_add(suite, tls_to_a_plain_port_is_named);
    suite_add(suite, plain_text_to_a_tls_port_is_named);
    suite_add(suite, the_host_name_is_sent_in_the_handshake);
    suite_add(suite, a_backlog_is_read_to_its_end_and_a_restart_raises_no_sigpipe);
    suite_add(suite, a_certificate_for_another_host_is_accepted_only_as_the_settings_say);
    suite_add(suite, a_node_may_have_tls_options_of_its_own);
    suite_add(suite, a_file_that_is_a_pipe_is_read_once_for_all_nodes_and_connections);
    suite_add(suite, the_chain_is_verified_even_where_the_name_is_not);
    suite_add(suite, new_certificates_are_used_at_the_next_connection_and_broken_ones_are_not);
    suite_add(suite, a_higher_minimum_version_of_the_system_stands);
    return suite;
}
