/* fence.c: every grant's token is larger than those before it. */

#include <inttypes.h>
#include <stdlib.h>

#include "support/testbed.h"

/* Ahead of any clock in microseconds, and with more digits than Lua prints. */
#define FAR_AHEAD UINT64_C(4000000000000001)

static uint64_t counter_on(int node)
{
    return strtoull(node_says(node, "GET job:redlock-fence"), NULL, 10);
}

static void set_counters(int first, int last, uint64_t counter)
{
    nodes_do(first, last, "SET job:redlock-fence %s", format("%" PRIu64, counter));
}

/* Takes and releases the lock, and returns its token. */
static uint64_t token_above(redlock_client *client, uint64_t last)
{
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, PATIENCE_MS, REDLOCK_FENCE, &lock));
    const uint64_t token = redlock_fence(lock);
    ck_assert_uint_gt(token, last);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_uint_eq(redlock_fence(lock), token);
    ck_assert_ok(redlock_release(lock));
    return token;
}

START_TEST(tokens_rise_from_grant_to_grant)
{
    nodes_start(_i);
    redlock_client *clients[] = {testbed_client(""), testbed_client("")};
    uint64_t token = 0;
    for (int i = 0; i < 10; i++) {
        token = token_above(clients[i % 2], token);
    }
}
END_TEST

START_TEST(the_token_is_the_largest_counter_to_the_last_digit)
{
    nodes_start(2);
    set_counters(1, 1, FAR_AHEAD);
    ck_assert_uint_eq(token_above(testbed_client(""), 0), FAR_AHEAD + 1);
    ck_assert_uint_eq(counter_on(0), FAR_AHEAD + 1);
    ck_assert_uint_eq(counter_on(1), FAR_AHEAD + 1);
}
END_TEST

START_TEST(a_counter_too_large_to_rise_costs_its_node_the_vote)
{
    nodes_start(3);
    set_counters(0, 0, UINT64_C(1) << 53);
    redlock_client *client = testbed_client("");
    uint64_t token = 0;
    for (int i = 0; i < 5; i++) {
        token = token_above(client, token);
    }

    nodes_each(cluster_kill, 1, 1);
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 0, REDLOCK_FENCE, &lock),
                     REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 0));
    ck_assert_error_says("counter");
}
END_TEST

/* Without the raise, the quorum that leaves out the fast node would give a smaller token. */
START_TEST(tokens_rise_over_changing_quorums_when_one_clock_runs_ahead)
{
    nodes_start_aged(3, 0);
    node_set_clock(0, HOUR_S);
    redlock_client *clients[3];
    for (int left_out = 0; left_out < 3; left_out++) {
        const struct links *links = links_start();
        relay_cut(links->to[left_out]);
        clients[left_out] = client_connect(links->nodes, "restart_guard=off", 2);
    }
    uint64_t token = 0;
    for (int i = 0; i < 9; i++) {
        token = token_above(clients[(i + 2) % 3], token);
    }
}
END_TEST

enum { EMPTY, FROM_A_SNAPSHOT };

START_TEST(tokens_rise_after_every_node_restarts_empty_or_from_an_old_snapshot)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    uint64_t token = token_above(client, 0);
    WAIT_UNTIL(nodes_with_key("job") == 0 && nodes_with_key("job:redlock-fence") == 3);
    nodes_do(0, 2, "SAVE");
    for (int i = 0; i < 5; i++) {
        token = token_above(client, token);
    }

    client_close(client);
    nodes_each(_i == EMPTY ? cluster_start_empty : cluster_start_with_data, 0, 2);
    ck_assert_int_eq(nodes_with_key("job:redlock-fence"), _i == EMPTY ? 0 : 3);
    ck_assert_uint_lt(counter_on(0), token);
    nodes_trust(cluster_nodes(cluster), "");
    token_above(testbed_client(""), token);
}
END_TEST

/* The ways in which a client can come to its first fenced acquire. */
static const struct {
    const char *name;
    int ahead_s; /* of the nodes' clocks */
    const char *settings;
    int raises_at_first, raises_later;
} proposals[] = {
    {"clocks that agree", 0, "", 0, 0},
    {"nodes that are ahead", 100, "", 1, 0},
    {"nodes that are behind", -100, "", 1, 0},
    {"no guard, and so no horizon", 0, "restart_guard=off", 1, 1},
};

static int raises_for_a_token(redlock_client *client, uint64_t *token)
{
    redisContext *monitor = monitor_start(0);
    *token = token_above(client, *token);
    return strstr(monitor_finish(monitor, 0), "return raise(") != NULL;
}

START_TEST(a_token_takes_one_round_once_the_client_knows_the_clocks)
{
    nodes_start_aged(1, 0);
    node_set_clock(0, proposals[_i].ahead_s);
    nodes_trust(cluster_nodes(cluster), "");
    const int64_t began_ms = now_ms();
    redlock_client *client = client_open(cluster_nodes(cluster), proposals[_i].settings);
    uint64_t token = 0;
    const int raised = raises_for_a_token(client, &token);
    /* A node takes no proposal that is 250 ms old, as a pause of the machine can make it. */
    const bool was_paused = now_ms() - began_ms > 240;
    ck_assert_msg(raised == proposals[_i].raises_at_first || (raised && was_paused), "%s",
                  proposals[_i].name);
    int raises = 0;
    for (int i = 0; i < 10; i++) {
        raises += raises_for_a_token(client, &token);
    }
    ck_assert_msg(proposals[_i].raises_later ? raises == 10 : raises < 3, "%s", proposals[_i].name);
}
END_TEST

/* Starts a fenced acquire, and stops it between its grants and its raise. */
static const struct links *pause_before_the_raise(struct call *call)
{
    nodes_start(3);
    set_counters(0, 2, FAR_AHEAD / 2); /* so that no node takes the proposal */
    const struct links *links = links_start();
    *call = (struct call){.client = testbed_client_via(links, ""),
                          .name = "job",
                          .options = {.ttl_ms = LONG_MS, .flags = REDLOCK_FENCE}};
    links_hold(links, RELAY_REPLIES, 0, 2);
    call_acquire(call);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    return links;
}

enum { KEY_DELETED, KEY_REPLACED };

START_TEST(a_node_that_no_longer_holds_our_value_does_not_confirm)
{
    struct call call;
    const struct links *links = pause_before_the_raise(&call);
    nodes_do(0, 1, _i == KEY_DELETED ? "DEL job" : "SET job theirs");
    links_each(links, relay_heal, 0, 2);

    const redlock_status status = call_finish(&call);
    ck_assert(status == REDLOCK_NO_QUORUM || status == REDLOCK_BUSY);
    WAIT_UNTIL(node_pttl(2, "job") == -2);
}
END_TEST

START_TEST(a_node_whose_counter_is_above_the_token_does_not_confirm)
{
    struct call call;
    const struct links *links = pause_before_the_raise(&call);
    set_counters(0, 1, FAR_AHEAD);
    links_each(links, relay_heal, 0, 2);

    ck_assert(call_finish(&call) != REDLOCK_OK || redlock_fence(call.lock) >= FAR_AHEAD);
    ck_assert_uint_ge(counter_on(0), FAR_AHEAD);
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(a_minority_that_fails_before_the_raise_changes_nothing)
{
    struct call call;
    const struct links *links = pause_before_the_raise(&call);
    nodes_each(cluster_kill, _i, _i);
    links_each(links, relay_heal, 0, 2);
    ck_assert_ok(call_finish(&call));
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(a_refused_attempt_leaves_the_counter_alone)
{
    nodes_start(1);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_FENCE);
    redlock_lock *second = NULL;
    ck_assert_status(redlock_acquire(client, "job", LONG_MS, 0, REDLOCK_FENCE, &second),
                     REDLOCK_BUSY);
    ck_assert_uint_eq(counter_on(0), redlock_fence(lock));
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_counter_expires_after_fence_ttl)
{
    static const struct {
        const char *settings;
        int64_t least_ms;
        int64_t most_ms;
    } cases[] = {{"", 86000000, 86400000},
                 {"fence_ttl=1h", 3200000, 3600000},
                 {"fence_ttl=0", -1, -1},
                 {"fence_ttl=50ms", 51, 10000}};
    nodes_start(2);
    set_counters(0, 0, FAR_AHEAD);
    nodes_do(0, 0, "PEXPIRE job:redlock-fence %d", LONG_MS);
    token_above(testbed_client(cases[_i].settings), 0);
    for (int node = 0; node < 2; node++) {
        ck_assert_int_ge(node_pttl(node, "job:redlock-fence"), cases[_i].least_ms);
        ck_assert_int_le(node_pttl(node, "job:redlock-fence"), cases[_i].most_ms);
    }
}
END_TEST

/* A script does not roll back, so its SET stands when a later command fails. */
START_TEST(a_script_that_fails_half_way_leaves_no_lock_behind)
{
    nodes_start(1);
    if (strcmp(node_says(0, "ACL SETUSER default -set %s", "(+set ~job)"), "OK") != 0) {
        nodes_do(0, 0, "ACL SETUSER default -set +set|job"); /* Redis 6 has no selectors */
    }
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(testbed_client(""), "job", LONG_MS, 0, REDLOCK_FENCE, &lock),
                     REDLOCK_NO_QUORUM);
    WAIT_UNTIL(node_calls(0, "del") == 1);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

START_TEST(the_largest_integer_is_a_corrupt_counter)
{
    nodes_start(1);
    set_counters(0, 0, INT64_MAX);
    redlock_lock *lock = NULL;
    ck_assert_status(redlock_acquire(testbed_client(""), "job", LONG_MS, 0, REDLOCK_FENCE, &lock),
                     REDLOCK_NO_QUORUM);
    ck_assert_error_says("corrupt fencing counter");
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("fence");
    suite_add_loop(suite, tokens_rise_from_grant_to_grant, 1, 6);
    suite_add(suite, the_token_is_the_largest_counter_to_the_last_digit);
    suite_add(suite, a_counter_too_large_to_rise_costs_its_node_the_vote);
    suite_add(suite, tokens_rise_over_changing_quorums_when_one_clock_runs_ahead);
    suite_add_loop(suite, tokens_rise_after_every_node_restarts_empty_or_from_an_old_snapshot,
                   EMPTY, FROM_A_SNAPSHOT + 1);
    suite_add_loop(suite, a_node_that_no_longer_holds_our_value_does_not_confirm, KEY_DELETED,
                   KEY_REPLACED + 1);
    suite_add(suite, a_node_whose_counter_is_above_the_token_does_not_confirm);
    suite_add_loop(suite, a_minority_that_fails_before_the_raise_changes_nothing, 0, 3);
    suite_add(suite, a_refused_attempt_leaves_the_counter_alone);
    suite_add_loop(suite, a_counter_expires_after_fence_ttl, 0, 4);
    suite_add(suite, a_script_that_fails_half_way_leaves_no_lock_behind);
    suite_add(suite, the_largest_integer_is_a_corrupt_counter);
    suite_add_loop(suite, a_token_takes_one_round_once_the_client_knows_the_clocks, 0,
                   COUNT_OF(proposals));
    return suite;
}
