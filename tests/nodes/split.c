/* split.c: hosts that ask at one instant each win the node beside them. One must get the lock. */

#include "support/impostor.h"
#include "support/many.h"

enum { ROUND_TRIP_MS = 40, TRIALS = 2 };

enum last_node { SOUND, DEAD, HAS_STRAY_KEY };

static const struct {
    const char *name;
    int nodes;
    int hosts;
    enum last_node last_node;
    const char *settings;
    redlock_options options;
} races[] = {
    {"a host beside each node", 3, 3, SOUND, "", {0}},
    {"two hosts and four nodes", 4, 2, SOUND, "", {0}},
    {"more hosts than nodes", 5, 10, SOUND, "", {0}},
    {"a node is dead", 3, 3, DEAD, "", {0}},
    {"a dead client's key on one node is no winner", 3, 2, HAS_STRAY_KEY, "", {0}},
    {"the nodes are young", 3, 3, SOUND, "", {0}},
    {"with tokens", 3, 3, SOUND, "", {.flags = REDLOCK_FENCE}},
};

START_TEST(of_simultaneous_single_attempts_exactly_one_wins)
{
    const int last = races[_i].nodes - 1;
    nodes_start(races[_i].nodes);
    redlock_client *hosts[CONTENDERS_MAX];
    for (int host = 0; host < races[_i].hosts; host++) {
        const struct links *links = links_start_in_zone(host, ROUND_TRIP_MS);
        if (races[_i].nodes == 4) {
            links_delay(links, 0, host + 2, host + 2);
        }
        hosts[host] = testbed_client_via(links, races[_i].settings);
    }
    if (races[_i].last_node == DEAD) {
        nodes_each(cluster_kill, last, last);
    } else if (races[_i].last_node == HAS_STRAY_KEY) {
        nodes_do(last, last, "SET job stray PX %d", LONG_MS);
    }

    redlock_options options = races[_i].options;
    options.ttl_ms = LONG_MS;
    for (int trial = 0; trial < TRIALS; trial++) {
        ck_assert_ok(redlock_release(contend(hosts, races[_i].hosts, options)));
        WAIT_UNTIL(nodes_with_key("job") == (races[_i].last_node == HAS_STRAY_KEY));
    }
}
END_TEST

/* Each node's key, or NULL. The attempt is granted the rest. */
static const struct {
    const char *name;
    const char *values[3];
    int rounds;
} obstacles[] = {
    {"one value on every node", {"a", "a", "a"}, 1},
    {"one value on a quorum", {"a", "a", NULL}, 1},
    {"two lasting values that deny a quorum", {"a", "b", NULL}, 2},
};

START_TEST(an_attempt_is_busy_as_soon_as_it_has_seen_what_is_in_its_way)
{
    nodes_start(3);
    for (int node = 0; node < 3 && obstacles[_i].values[node] != NULL; node++) {
        nodes_do(node, node, "SET job %s PX %d", obstacles[_i].values[node], LONG_MS);
    }
    redlock_client *client = testbed_client_via(links_start_in_zone(2, ROUND_TRIP_MS), "");
    const int64_t sets = node_calls(2, "set");

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_BUSY);
    client_flush(client);
    ck_assert_int_eq(node_calls(2, "set") - sets, obstacles[_i].rounds);
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_ATTEMPTS), 1);
    WAIT_UNTIL(nodes_with_key("job") == (obstacles[_i].values[2] != NULL ? 3 : 2));
}
END_TEST

/* Plays contenders who never stop: one of two nodes has a key, and each undo is told another value
 * for it. */
START_TEST(an_attempt_that_is_split_in_every_round_ends_and_says_so)
{
    nodes_start(2);
    nodes_do(0, 0, "SET job theirs PX %d", LONG_MS);
    struct impostor impostor;
    impostor_start_misquoting(&impostor, "tostring(found):sub(1, 64)",
                              "redis.call('time')[2]     ");
    redlock_client *client = client_connect(
        format("%s,%s", impostor.address, cluster_address(cluster, 1)), "timeout=1s", 2);

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says("split between contenders");
    WAIT_UNTIL(nodes_with_key("job") == 1);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("split");
    suite_add_loop(suite, of_simultaneous_single_attempts_exactly_one_wins, 0, COUNT_OF(races));
    suite_add_loop(suite, an_attempt_is_busy_as_soon_as_it_has_seen_what_is_in_its_way, 0,
                   COUNT_OF(obstacles));
    suite_add(suite, an_attempt_that_is_split_in_every_round_ends_and_says_so);
    return suite;
}
