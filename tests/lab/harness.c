/* harness.c: the cluster and the relay, which every other test trusts. */

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/testbed.h"
#include "testbed/port.h"

static redisContext *dial(const struct relay *relay)
{
    signal(SIGPIPE, SIG_IGN);
    return redisConnect("127.0.0.1", relay_port(relay));
}

static bool answers(redisContext *connection)
{
    redisReply *reply = connection->err == 0 ? redisCommand(connection, "PING") : NULL;
    const bool answered = reply != NULL;
    freeReplyObject(reply);
    return answered;
}

static bool answers_anew(const struct relay *relay)
{
    redisContext *connection = dial(relay);
    const bool answered = answers(connection);
    redisFree(connection);
    return answered;
}

static void send_only(redisContext *connection, const char *command)
{
    int done = 0;
    redisAppendCommand(connection, command);
    ck_assert_int_eq(redisBufferWrite(connection, &done), REDIS_OK);
    ck_assert(done);
}

static struct relay *start_link(void)
{
    nodes_start(1);
    return links_start()->to[0];
}

START_TEST(a_node_restarts_with_its_data_or_without)
{
    nodes_start(1);
    node_start_with(0, ARGV("--appendonly", "yes", "--appendfsync", "no", "--requirepass", "a b"));
    ck_assert(cluster_run(cluster, 0, "SET key 1"));
    const pid_t first = cluster_pid(cluster, 0);
    ck_assert(cluster_start_with_data(cluster, 0));
    ck_assert_int_ne(cluster_pid(cluster, 0), first);
    ck_assert_str_eq(node_says(0, "GET key"), "1");
    ck_assert(cluster_start_empty(cluster, 0));
    ck_assert_str_eq(node_says(0, "GET key"), "(nil)");
}
END_TEST

START_TEST(a_dead_node_keeps_its_port)
{
    nodes_start(1);
    ck_assert(cluster_kill(cluster, 0));
    ck_assert_int_eq(cluster_pid(cluster, 0), 0);
    ck_assert(!cluster_run(cluster, 0, "PING"));
    const struct sockaddr_in address = port_address(cluster_port(cluster, 0));
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 &&
              errno == EADDRINUSE);
    close(fd);
}
END_TEST

START_TEST(nothing_is_left_when_the_owners_whole_group_is_killed)
{
    const char *note = scratch_path("note");
    const pid_t owner = fork();
    if (owner == 0) {
        setpgid(0, 0);
        nodes_start(1);
        cluster_freeze(cluster, 0);
        scratch_file("note",
                     format("%d%s", (int)cluster_pid(cluster, 0), cluster_directory(cluster)));
        kill(0, SIGKILL);
    }
    ck_assert_int_eq(child_finish(owner), 128 + SIGKILL);
    char *directory = NULL;
    const long server = strtol(file_text(note), &directory, 10);
    ck_assert_contains(directory, "/redlock-lab.");
    WAIT_UNTIL(!file_exists(directory));
    ck_assert(!file_exists(format("/proc/%ld", server)));
}
END_TEST

START_TEST(a_relay_follows_a_restart)
{
    struct relay *relay = start_link();
    redisContext *before = dial(relay);
    ck_assert(answers(before));
    ck_assert(cluster_kill(cluster, 0));
    ck_assert(!answers(before));
    ck_assert(!answers_anew(relay));
    ck_assert(cluster_start_empty(cluster, 0));
    ck_assert(answers_anew(relay));
    ck_assert_uint_eq(relay_accepted(relay), 3);
    redisFree(before);
}
END_TEST

static const struct {
    const char *name;
    void (*fault)(struct relay *relay);
    bool takes_new_connections;
} breaks[] = {{"reset", relay_reset, true}, {"cut", relay_cut, false}};

START_TEST(a_reset_ends_connections_and_a_cut_refuses_new_ones_too)
{
    struct relay *relay = start_link();
    redisContext *connection = dial(relay);
    ck_assert(answers(connection));
    breaks[_i].fault(relay);
    ck_assert(!answers(connection));
    ck_assert_msg(answers_anew(relay) == breaks[_i].takes_new_connections, "%s", breaks[_i].name);
    relay_heal(relay);
    ck_assert(answers_anew(relay));
    redisFree(connection);
}
END_TEST

START_TEST(one_heal_ends_any_number_of_cuts)
{
    struct relay *relay = start_link();
    relay_cut(relay);
    relay_cut(relay);
    relay_heal(relay);
    ck_assert(answers_anew(relay));
}
END_TEST

START_TEST(held_requests_arrive_after_their_sender_has_gone)
{
    struct relay *relay = start_link();
    relay_hold(relay, RELAY_REQUESTS);
    redisContext *connection = dial(relay);
    send_only(connection, "SET key 1");
    redisFree(connection);
    WAIT_UNTIL(relay_pending(relay, RELAY_REQUESTS) > 0);
    ASSERT_STAYS(nodes_with_key("key") == 0, 50);
    relay_heal(relay);
    WAIT_UNTIL(nodes_with_key("key") == 1);
}
END_TEST

START_TEST(held_replies_do_not_hold_requests)
{
    struct relay *relay = start_link();
    relay_hold(relay, RELAY_REPLIES);
    redisContext *connection = dial(relay);
    send_only(connection, "SET key 1");
    WAIT_UNTIL(relay_pending(relay, RELAY_REPLIES) == strlen("+OK\r\n"));
    ck_assert_int_eq(nodes_with_key("key"), 1);
    redisFree(connection);
}
END_TEST

START_TEST(a_delay_applies_each_way_and_keeps_a_large_pipeline_in_order)
{
    enum { COUNT = 300, SIZE = 50000, DELAY_MS = 30 };
    static const char filler[SIZE];
    struct relay *relay = start_link();
    relay_delay(relay, RELAY_BOTH, DELAY_MS * 1000L);
    redisContext *connection = dial(relay);
    const int64_t began_ms = now_ms();
    ck_assert(answers(connection));
    ck_assert_int_ge(now_ms() - began_ms, 2L * DELAY_MS);

    for (size_t i = 0; i < COUNT; i++) {
        redisAppendCommand(connection, "ECHO %b", filler, SIZE - i);
    }
    for (size_t i = 0; i < COUNT; i++) {
        void *reply = NULL;
        ck_assert_int_eq(redisGetReply(connection, &reply), REDIS_OK);
        ck_assert_uint_eq(((redisReply *)reply)->len, SIZE - i);
        freeReplyObject(reply);
    }
    redisFree(connection);
}
END_TEST

static bool is_readable(const redisContext *connection)
{
    return poll(&(struct pollfd){.fd = connection->fd, .events = POLLIN}, 1, 0) == 1;
}

START_TEST(a_silenced_connection_carries_nothing_while_new_ones_work)
{
    struct relay *relay = start_link();
    redisContext *old = dial(relay);
    ck_assert(answers(old));
    relay_silence(relay);
    send_only(old, "SET key 1");
    redisContext *fresh = dial(relay);
    ck_assert(answers(fresh));
    ASSERT_STAYS(nodes_with_key("key") == 0 && !is_readable(old), 50);

    relay_heal(relay);
    ck_assert(!answers(old));
    ck_assert(answers(fresh));
    ck_assert_int_eq(nodes_with_key("key"), 0);
    redisFree(old);
    redisFree(fresh);
}
END_TEST

/* As much as 100,000 renewals that each carry their script. */
START_TEST(a_relay_takes_a_whole_burst_before_it_delivers_any)
{
    enum { COUNT = 64, SIZE = 1 << 20 };
    static const char filler[SIZE];
    struct relay *relay = start_link();
    relay_delay(relay, RELAY_REQUESTS, HOUR_S * 1000000L);
    redisContext *connection = dial(relay);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_int_eq(send(connection->fd, filler, SIZE, 0), SIZE);
    }
    WAIT_UNTIL(relay_pending(relay, RELAY_REQUESTS) == (size_t)COUNT * SIZE);
    redisFree(connection);
}
END_TEST

START_TEST(a_host_in_a_zone_is_beside_one_node_and_far_from_the_others)
{
    nodes_start(2);
    const struct links *links = links_start_in_zone(3, HOUR_S * 1000L);
    redisContext *far = dial(links->to[0]);
    send_only(far, "PING");
    ck_assert(answers_anew(links->to[1]));
    ASSERT_STAYS(!is_readable(far), 50);
    redisFree(far);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("harness");
    suite_add(suite, a_node_restarts_with_its_data_or_without);
    suite_add(suite, a_dead_node_keeps_its_port);
    suite_add(suite, nothing_is_left_when_the_owners_whole_group_is_killed);
    suite_add(suite, a_relay_follows_a_restart);
    suite_add_loop(suite, a_reset_ends_connections_and_a_cut_refuses_new_ones_too, 0,
                   COUNT_OF(breaks));
    suite_add(suite, one_heal_ends_any_number_of_cuts);
    suite_add(suite, held_requests_arrive_after_their_sender_has_gone);
    suite_add(suite, held_replies_do_not_hold_requests);
    suite_add(suite, a_delay_applies_each_way_and_keeps_a_large_pipeline_in_order);
    suite_add(suite, a_silenced_connection_carries_nothing_while_new_ones_work);
    suite_add(suite, a_relay_takes_a_whole_burst_before_it_delivers_any);
    suite_add(suite, a_host_in_a_zone_is_beside_one_node_and_far_from_the_others);
    return suite;
}
