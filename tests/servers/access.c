/* access.c: reaching a node: passwords, ACLs, databases, Unix sockets and IPv6. */

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/queue.h"

#define PASSWORD "p@ss:w/o?r#d%&=+,; [x]\"'\\"
#define ENCODED "p%40ss%3Aw%2Fo%3Fr%23d%25%26%3D%2B%2C%3B%20%5Bx%5D%22%27%5C"

/* Makes the user "locks" on every node, by the rule that the manual gives. */
static void follow_the_manual(void)
{
    char *rule = strstr(file_text(source_path("docs/operating.md")), "ACL SETUSER locks");
    ck_assert_ptr_nonnull(rule);
    rule[strcspn(rule, "\n")] = '\0';
    nodes_do(0, cluster_size(cluster) - 1, rule);
    nodes_trust(cluster_nodes(cluster), "prefix=locks:");
}

#define AS_IN_THE_MANUAL "username=locks password=PASSWORD prefix=locks:"

static void use_every_operation(const char *settings)
{
    redlock_client *client = testbed_client(settings);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS / 2, REDLOCK_FENCE | REDLOCK_RENEW);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    redlock_lock *adopted = NULL;
    ck_assert_ok(redlock_adopt(client, "job", redlock_value(lock), NULL, &adopted));
    redlock_detach(adopted);

    struct call waiter = {.client = testbed_client(settings), .name = "job"};
    call_wait_for_lock(&waiter);
    /* It is listed whether it was allowed or not. */
    WAIT_UNTIL(strstr(node_says(0, "INFO commandstats"), "cmdstat_subscribe") != NULL);
    ck_assert_ok(redlock_release(lock));
    ck_assert_ok(call_finish(&waiter));
    ck_assert_ok(redlock_break(client, "job", NULL));
    ck_assert_status(redlock_release(waiter.lock), REDLOCK_LOST);
}

static int count_lock(void *count, const char *name, const redlock_view *view)
{
    (void)name;
    (void)view;
    ++*(int *)count;
    return 0;
}

START_TEST(the_acl_rule_in_the_manual_is_enough_for_every_kind_of_lock_and_for_a_list)
{
    static const struct {
        const char *names[2];
        redlock_options options;
    } kinds[] = {
        {{"a", "b"}, {.flags = REDLOCK_FENCE}},
        {{"shared", "shared"}, {.flags = REDLOCK_SHARED}},
        {{"slots", "slots"}, {.slots = 3}},
        {{"cooled", "cooled"}, {.cooldown_ms = LONG_MS}},
    };
    nodes_start(1);
    follow_the_manual();
    redlock_client *client = testbed_client(AS_IN_THE_MANUAL);
    redlock_lock *locks[COUNT_OF(kinds)];
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        redlock_options options = kinds[i].options;
        options.size = sizeof options;
        options.ttl_ms = LONG_MS / 2;
        ck_assert_ok(redlock_acquire_all(client, kinds[i].names, 2, &options, &locks[i]));
        ck_assert_ok(redlock_extend(locks[i], LONG_MS));
    }
    int listed = 0;
    ck_assert_ok(redlock_list(client, NULL, count_lock, &listed));
    ck_assert_int_eq(listed, 5);
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        ck_assert_ok(redlock_release(locks[i]));
    }
    ck_assert_str_eq(node_says(0, "ACL LOG"), "");
}
END_TEST

/* Release 1.1 gave the manual's rule without its two commands for streams. */
START_TEST(the_history_needs_the_new_acl_rule_and_nothing_else_does)
{
    const bool is_released_rule = _i == 1;
    nodes_start(1);
    follow_the_manual();
    if (is_released_rule) {
        nodes_do(0, 0, "ACL SETUSER locks -xadd -xrange");
    }
    use_every_operation(AS_IN_THE_MANUAL " history=on");
    redlock_client *client = testbed_client(AS_IN_THE_MANUAL " history=on owner=web1");
    const redlock_options options = {
        .size = sizeof options, .ttl_ms = LONG_MS, .cooldown_ms = LONG_MS};
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire_with(client, "job", &options, &lock));
    ck_assert_ok(redlock_ready(client));
    ck_assert_ok(redlock_clear_cooldown(client, "job", redlock_value(lock)));
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client, "job", &view));
    ck_assert_int_ge(view->verdict->held_ms, 0);
    ck_assert_int_eq(view->cooldown_ms, 0);
    redlock_view_free(view);
    ck_assert_ok(redlock_release(lock));
    ck_assert_str_eq(log_line("warning: "), "");

    redlock_history *history = NULL;
    ck_assert_ok(redlock_history_read(client, "job", &history));
    ck_assert_uint_eq(history->row_count, is_released_rule ? 0 : 3);
    ck_assert_int_eq(strstr(history->missing, "xrange") != NULL, is_released_rule);
    redlock_history_free(history);
}
END_TEST

START_TEST(the_acl_rule_of_the_first_release_is_enough_for_all_that_it_could_do)
{
    nodes_start(1);
    nodes_do(0, 0,
             "ACL SETUSER locks on >PASSWORD ~locks:* resetchannels &locks:* +set +get +del "
             "+pexpire +pttl +eval +time +publish +subscribe +unsubscribe +info +ping +config|get");
    nodes_trust(cluster_nodes(cluster), AS_IN_THE_MANUAL);
    use_every_operation(AS_IN_THE_MANUAL);
    ck_assert_str_eq(log_line("warning: "), "");
    ck_assert_int_gt(node_calls(0, "publish"), 0);
    ck_assert_int_gt(node_calls(0, "subscribe"), 0);

    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(testbed_client(AS_IN_THE_MANUAL), NULL, &health));
    ck_assert_uint_eq(health->nodes[0]->abilities, 2 * REDLOCK_CAN_WAKE - 1);
    ck_assert_str_eq(health->nodes[0]->persistence, "none");
    /* Before Redis 7 a script cannot ask whether it may run MGET, and has to try. */
    if (strcmp(node_says(0, "EVAL %s 0", "return redis.acl_check_cmd and 1"), "1") == 0) {
        ck_assert_str_eq(node_says(0, "ACL LOG"), "");
    }
    redlock_health_free(health);
}
END_TEST

START_TEST(with_the_guard_off_a_user_without_info_or_channels_can_do_everything)
{
    nodes_start(1);
    follow_the_manual();
    nodes_do(0, 0, "ACL SETUSER locks resetchannels -info -ping -publish -subscribe -unsubscribe");
    use_every_operation(AS_IN_THE_MANUAL " restart_guard=off");
}
END_TEST

START_TEST(with_the_guard_off_a_user_needs_only_the_lock_itself_to_lock_wait_and_release)
{
    nodes_start(1);
    nodes_do(0, 0, "ACL SETUSER locks on >secret ~job +set +get +del +eval");
    nodes_do(0, 0, "SET job theirs PX 300");
    struct call waiter = {.client =
                              testbed_client("username=locks password=secret restart_guard=off"),
                          .name = "job"};
    call_wait_for_lock(&waiter);
    assert_served(&waiter);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(a_name_outside_the_acl_is_refused_with_the_cause_and_not_waited_for)
{
    nodes_start(3);
    follow_the_manual();
    struct call call = {.client = testbed_client("username=locks password=PASSWORD"),
                        .name = "job"};
    call_wait_for_lock(&call);
    ck_assert_status(call_finish(&call), REDLOCK_NO_QUORUM);
    ck_assert_contains(call.error, "permission");
}
END_TEST

START_TEST(a_password_of_special_characters_works_wherever_it_is_given)
{
    nodes_reserve(1);
    node_start_with(0, ARGV("--requirepass", "admin"));
    nodes_do(0, 0, "ACL SETUSER default >%s", PASSWORD);
    nodes_do(0, 0, "ACL SETUSER %s on >%s ~* +@all", "us:er@", PASSWORD);
    const char *address = cluster_address(cluster, 0);
    const char *file = scratch_file("password", PASSWORD "\n");
    const char *const ways[][2] = {
        {format("redis://:%s@%s", ENCODED, address), ""},
        {format("valkey://us%%3Aer%%40:%s@%s", ENCODED, address), ""},
        {format("redis://:%s@%s", ENCODED, address), "password=other"},
        {address, format("password_file=%s", file)},
        {cluster_socket(cluster, 0), format("username=us:er@ password_file=%s", file)},
    };
    for (int i = 0; i < COUNT_OF(ways); i++) {
        ck_assert_ok(try_acquire(client_open(ways[i][0], ways[i][1]), "job", LONG_MS));
    }
    ck_assert_lacks(log_text(), "p@ss");
    ck_assert_lacks(log_text(), "p%40ss");
}
END_TEST

START_TEST(a_refused_password_is_named_but_never_shown)
{
    /* The last server quotes the arguments of the command that it does not know. */
    const char *const *const servers[] = {ARGV("--requirepass", "right"), NULL,
                                          ARGV("--rename-command", "AUTH", "")};
    nodes_reserve(1);
    node_start_with(0, servers[_i]);
    redlock_client *client =
        client_open(format("redis://:hunter2@%s", cluster_address(cluster, 0)), "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("password");

    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client, NULL, &health));
    ck_assert_int_eq(health->nodes[0]->state, REDLOCK_NODE_DENIED);
    ck_assert_lacks(format("%s %s %s %s", redlock_last_error(), log_text(),
                           health->nodes[0]->problem, health->nodes[0]->address),
                    "hunter2");
    redlock_health_free(health);
}
END_TEST

START_TEST(a_wait_stops_once_too_many_nodes_reject_the_password)
{
    nodes_start(3);
    nodes_do(1, 2, "ACL SETUSER locks on >secret ~* &* +@all");
    nodes_do(1, 2, "SET job theirs");
    struct call call = {
        .client = client_connect(cluster_nodes(cluster), "username=locks password=secret", 2),
        .name = "job"};
    call_wait_for_lock(&call);
    WAIT_UNTIL(redlock_count(call.client, REDLOCK_COUNT_BUSY) > 0);
    ck_assert(!call.done);

    nodes_do(1, 1, "ACL DELUSER locks");
    ck_assert_status(call_finish(&call), REDLOCK_NO_QUORUM);
    ck_assert_contains(call.error, "wrong password for user \"locks\"");
}
END_TEST

enum { OVER_TCP, OVER_A_SOCKET };

START_TEST(the_password_and_the_database_survive_a_reconnect)
{
    nodes_reserve(1);
    node_start_with(0, ARGV("--requirepass", "secret"));
    redlock_client *client =
        client_open(_i == OVER_TCP ? format("redis://:secret@%s/3", cluster_address(cluster, 0))
                                   : format("unix://%s?db=3", cluster_socket(cluster, 0)),
                    "password=secret");
    for (uint64_t connects = 1; connects <= 2; connects++) {
        WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == connects);
        nodes_trust(format("unix://%s?db=3", cluster_socket(cluster, 0)), "password=secret");
        redlock_detach(must_acquire(client, "job", LONG_MS, 0));
        ck_assert_contains(node_says(0, "INFO keyspace"), "db3:keys=2");
        ck_assert_int_eq(nodes_with_key("job"), 0);
        nodes_each(cluster_start_empty, 0, 0);
    }
}
END_TEST

START_TEST(a_database_that_does_not_exist_is_named_and_no_other_is_used)
{
    nodes_start(1);
    redlock_client *client = client_open(format("redis://%s/99", cluster_address(cluster, 0)), "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("database 99");
    ck_assert_int_eq(node_calls(0, "set"), 0);
}
END_TEST

START_TEST(a_missing_unix_socket_is_named)
{
    const char *path = scratch_path("nothing.sock");
    ck_assert_status(try_acquire(client_open(path, ""), "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(path);
}
END_TEST

START_TEST(a_node_is_reached_over_ipv6)
{
    nodes_reserve(1);
    node_start_with(0, ARGV("--bind", "::1"));
    const int port = cluster_port(cluster, 0);
    ck_assert_ok(try_acquire(client_open(format("[::1]:%d", port), ""), "job", LONG_MS));
    nodes_trust(format("redis://[::1]:%d/1", port), "");
    ck_assert_ok(try_acquire(client_open(format("redis://[::1]:%d/1", port), ""), "job", LONG_MS));
}
END_TEST

static void reconnect(redlock_client *client)
{
    const uint64_t connects = redlock_count(client, REDLOCK_COUNT_CONNECTS);
    nodes_do(0, 0, "CLIENT KILL USER locks");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) > connects);
}

static redlock_client *open_with_password_file(const char *path)
{
    nodes_do(0, 0, "ACL SETUSER locks on >first ~* &* +@all");
    return testbed_client(format("username=locks password_file=%s", path));
}

START_TEST(a_new_password_in_the_file_is_used_at_the_next_connection)
{
    nodes_start(1);
    scratch_file("password", "first\n");
    ck_assert_int_eq(chdir(scratch_path(".")), 0);
    redlock_client *client = open_with_password_file("password");
    ck_assert_int_eq(chdir("/"), 0);
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);

    scratch_file("password", "second\n");
    nodes_do(0, 0, "ACL SETUSER locks resetpass >second");
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_CONNECTS), 1);
    reconnect(client);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(the_last_good_password_serves_while_its_file_is_unusable)
{
    nodes_start(1);
    const char *path = scratch_file("password", "first\n");
    redlock_client *client = open_with_password_file(path);
    scratch_file("password", "");
    reconnect(client);
    ck_assert_int_eq(unlink(path), 0);
    reconnect(client);
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    reconnect(client);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));

    ck_assert_int_eq(unlink(path), 0);
    nodes_do(0, 0, "ACL SETUSER locks resetpass >second");
    nodes_do(0, 0, "CLIENT KILL USER locks");
    WAIT_UNTIL(strstr(log_line("wrong password"), "password_file: cannot read") != NULL);
}
END_TEST

START_TEST(a_descriptor_that_gave_the_password_is_not_read_again)
{
    nodes_start(1);
    const int fd = open(scratch_file("password", "first\n"), O_RDONLY | O_CLOEXEC);
    redlock_client *client = open_with_password_file(format("/dev/fd/%d", fd));
    const int other = open(scratch_file("other", "no password\n"), O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(dup2(other, fd), fd);
    reconnect(client);
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

static bool has_ipv6_loopback(void)
{
    const struct sockaddr_in6 loopback = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    const int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool bound =
        fd >= 0 && bind(fd, (const struct sockaddr *)&loopback, sizeof loopback) == 0;
    close(fd);
    return bound;
}

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("access");
    suite_add(suite, the_acl_rule_in_the_manual_is_enough_for_every_kind_of_lock_and_for_a_list);
    suite_add_loop(suite, the_history_needs_the_new_acl_rule_and_nothing_else_does, 0, 2);
    suite_add(suite, the_acl_rule_of_the_first_release_is_enough_for_all_that_it_could_do);
    suite_add(suite, with_the_guard_off_a_user_without_info_or_channels_can_do_everything);
    suite_add(suite, with_the_guard_off_a_user_needs_only_the_lock_itself_to_lock_wait_and_release);
    suite_add(suite, a_name_outside_the_acl_is_refused_with_the_cause_and_not_waited_for);
    suite_add(suite, a_password_of_special_characters_works_wherever_it_is_given);
    suite_add_loop(suite, a_refused_password_is_named_but_never_shown, 0, 3);
    suite_add(suite, a_wait_stops_once_too_many_nodes_reject_the_password);
    suite_add_loop(suite, the_password_and_the_database_survive_a_reconnect, OVER_TCP,
                   OVER_A_SOCKET + 1);
    suite_add(suite, a_database_that_does_not_exist_is_named_and_no_other_is_used);
    suite_add(suite, a_missing_unix_socket_is_named);
    suite_add(suite, a_new_password_in_the_file_is_used_at_the_next_connection);
    suite_add(suite, the_last_good_password_serves_while_its_file_is_unusable);
    suite_add(suite, a_descriptor_that_gave_the_password_is_not_read_again);
    /* Many containers have no IPv6. */
    if (has_ipv6_loopback()) {
        suite_add(suite, a_node_is_reached_over_ipv6);
    }
    return suite;
}
