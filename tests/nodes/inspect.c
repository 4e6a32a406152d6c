/* inspect.c: seeing who holds a lock, and breaking it. */

#include "support/testbed.h"

static redlock_view *inspect(redlock_client *client)
{
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client, "job", &view));
    return view;
}

static redlock_key_state verdict(redlock_client *client)
{
    redlock_view *view = inspect(client);
    const redlock_key_state state = view->verdict->state;
    redlock_view_free(view);
    return state;
}

START_TEST(inspect_shows_the_holder_and_what_each_node_has)
{
    nodes_start(7);
    nodes_trust(cluster_nodes(cluster), "prefix=app:");
    nodes_each(cluster_kill, 6, 6);
    for (int node = 0; node < 4; node++) {
        nodes_do(node, node, "SET app:job holder PX %d", (node + 1) * 100000);
    }
    nodes_do(4, 4, "HSET app:job field value");
    const int64_t changes = node_info(0, "rdb_changes_since_last_save");
    redlock_client *client = client_open(cluster_nodes(cluster), "prefix=app:");
    redlock_view *view = inspect(client);
    client_close(client);

    ck_assert_uint_eq(view->node_count, 7);
    ck_assert_uint_eq(view->quorum, 4);
    ck_assert_int_eq(view->verdict->state, REDLOCK_KEY_HELD);
    ck_assert_str_eq(view->verdict->value, "holder");
    ck_assert_int_gt(view->verdict->ttl_ms, 0);
    ck_assert_int_le(view->verdict->ttl_ms, 100000);
    ck_assert_int_eq(view->nodes[3]->state, REDLOCK_KEY_HELD);
    ck_assert_int_gt(view->nodes[3]->ttl_ms, 300000);
    ck_assert_int_eq(view->nodes[4]->state, REDLOCK_KEY_OTHER_TYPE);
    ck_assert_int_eq(view->nodes[4]->ttl_ms, -1);
    ck_assert_int_eq(view->nodes[5]->state, REDLOCK_KEY_FREE);
    ck_assert_str_eq(view->nodes[5]->value, "");
    ck_assert_str_eq(view->nodes[5]->problem, "");
    ck_assert_int_eq(view->nodes[6]->state, REDLOCK_KEY_UNKNOWN);
    ck_assert_contains(view->nodes[6]->problem, "refused");
    ck_assert_str_eq(view->nodes[6]->address, cluster_address(cluster, 6));
    ck_assert_int_eq(node_info(0, "rdb_changes_since_last_save"), changes);
    redlock_view_free(view);
}
END_TEST

START_TEST(the_verdict_needs_a_quorum_that_agrees)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_FREE);
    nodes_do(0, 0, "SET job %b", "a\0b", (size_t)3);
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_FREE);
    nodes_do(1, 1, "SET job %b", "a\0c", (size_t)3);
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_UNKNOWN);
    nodes_do(2, 2, "SET job %b", "a\0c", (size_t)3);
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_HELD);
    nodes_do(0, 1, "DEL job");
    nodes_do(0, 1, "LPUSH job item");
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_OTHER_TYPE);
    nodes_each(cluster_kill, 0, 1);
    ck_assert_int_eq(verdict(client), REDLOCK_KEY_UNKNOWN);
}
END_TEST

START_TEST(inspect_does_not_hang_on_a_frozen_node)
{
    nodes_start(3);
    redlock_client *client = testbed_client("timeout=1s");
    nodes_each(cluster_freeze, 0, 0);
    redlock_view *view = inspect(client);
    ck_assert_int_eq(view->verdict->state, REDLOCK_KEY_FREE);
    ck_assert_int_eq(view->nodes[0]->state, REDLOCK_KEY_UNKNOWN);
    ck_assert_str_ne(view->nodes[0]->problem, "");
    redlock_view_free(view);
}
END_TEST

START_TEST(a_huge_binary_value_is_shown_in_part_and_can_be_broken)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job %b", "\xff\0\r\n", (size_t)4);
    nodes_do(0, 0, "SETRANGE job 3000000 end");
    redlock_client *client = testbed_client("");
    redlock_view *view = inspect(client);
    ck_assert_uint_eq(view->verdict->value_size, 512);
    ck_assert_mem_eq(view->verdict->value, "\xff\0\r\n", 4);
    ck_assert_int_eq(view->verdict->value[512], '\0');
    ck_assert_int_eq(view->verdict->ttl_ms, -1);
    redlock_view_free(view);

    ck_assert_ok(redlock_break(client, "job", NULL));
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

enum { WHOEVER_HOLDS_IT, BY_ITS_VALUE };

START_TEST(a_broken_lock_is_lost_and_never_comes_back)
{
    nodes_start(3);
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", RENEWED_MS, REDLOCK_RENEW);
    ck_assert_ok(redlock_break(testbed_client(""), "job",
                               _i == WHOEVER_HOLDS_IT ? NULL : redlock_value(lock)));
    ck_assert(loss_is_announced(lock, PATIENCE_MS));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

/* Node 0 confirms before the break, node 1 lacks the key after it, and node 2 never says. To the
 * holder that looks just like a restart of node 1. */
START_TEST(an_extension_that_straddles_a_break_does_not_refill)
{
    nodes_start(3);
    const struct links *links = links_start();
    struct call call = {.lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0),
                        .options.ttl_ms = (int64_t)2 * LONG_MS};
    relay_hold(links->to[1], RELAY_REQUESTS);
    relay_cut(links->to[2]);
    call_extend(&call);
    WAIT_UNTIL(node_calls(0, "pexpire") == 1);
    ck_assert_ok(redlock_break(testbed_client(""), "job", NULL));

    relay_heal(links->to[1]);
    ck_assert_status(call_finish(&call), REDLOCK_LOST);
    ck_assert_int_eq(nodes_with_key("job"), 0);
    ck_assert_contains(nodes_keys(), "job:redlock-broken");
    ck_assert_str_eq(nodes_keys_without_expiry(), "");
    redlock_detach(call.lock);
}
END_TEST

START_TEST(break_with_a_value_spares_any_other)
{
    nodes_start(3);
    nodes_do(0, 1, "SET job theirs-and-more");
    nodes_do(2, 2, "SET job theirs");
    redlock_client *client = testbed_client("");
    ck_assert_ok(redlock_break(client, "job", "their"));
    ck_assert_int_eq(nodes_with_key("job"), 3);
    ck_assert_ok(redlock_break(client, "job", "theirs"));
    ck_assert_int_eq(nodes_with_key("job"), 2);
    ck_assert_ok(redlock_break(client, "job", NULL));
    ck_assert_int_eq(nodes_with_key("job"), 0);
    ck_assert_ok(redlock_break(client, "job", NULL));
}
END_TEST

static redlock_status break_value(struct call *call)
{
    return redlock_break(call->client, "job", call->name);
}

START_TEST(break_goes_on_until_a_pass_finds_nothing)
{
    nodes_start(3);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client(""), "job", LONG_MS, 0);
    struct call call = {.client = testbed_client_via(links, ""), .name = redlock_value(lock)};
    relay_hold(links->to[2], RELAY_REPLIES);
    call_start(&call, break_value);

    /* A refill lands on a node that the first pass has cleared. */
    WAIT_UNTIL(node_pttl(0, "job") == -2);
    nodes_do(0, 0, "SET job %s PX %d", redlock_value(lock), LONG_MS);
    relay_heal(links->to[2]);

    ck_assert_ok(call_finish(&call));
    ck_assert_int_eq(nodes_with_key("job"), 0);
    redlock_detach(lock);
}
END_TEST

START_TEST(break_is_no_quorum_unless_every_node_answers)
{
    nodes_start(3);
    nodes_do(0, 2, "SET job theirs");
    nodes_each(cluster_kill, 0, 0);
    redlock_client *client = client_open(cluster_nodes(cluster), "");
    ck_assert_status(redlock_break(client, "job", NULL), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 0));
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

START_TEST(break_leaves_a_key_of_another_type_alone)
{
    nodes_start(1);
    nodes_do(0, 0, "HSET job field value");
    ck_assert_status(redlock_break(testbed_client(""), "job", NULL), REDLOCK_BUSY);
    ck_assert_status(redlock_break(testbed_client(""), "job", "value"), REDLOCK_BUSY);
    ck_assert_str_eq(node_says(0, "HGET job field"), "value");
}
END_TEST

START_TEST(break_spares_the_waiter_who_takes_the_lock_next)
{
    nodes_start(1);
    nodes_do(0, 0, "SET job theirs");
    const struct links *links = links_start();
    struct call call = {.client = testbed_client_via(links, "")};
    relay_delay(links->to[0], RELAY_REPLIES, 200000);
    call_start(&call, break_value);
    WAIT_UNTIL(nodes_with_key("job") == 0);
    nodes_do(0, 0, "SET job successor");

    ck_assert_ok(call_finish(&call));
    ck_assert(node_holds(0, "job", "successor"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("inspect");
    suite_add(suite, inspect_shows_the_holder_and_what_each_node_has);
    suite_add(suite, the_verdict_needs_a_quorum_that_agrees);
    suite_add(suite, inspect_does_not_hang_on_a_frozen_node);
    suite_add(suite, a_huge_binary_value_is_shown_in_part_and_can_be_broken);
    suite_add_loop(suite, a_broken_lock_is_lost_and_never_comes_back, WHOEVER_HOLDS_IT,
                   BY_ITS_VALUE + 1);
    suite_add(suite, an_extension_that_straddles_a_break_does_not_refill);
    suite_add(suite, break_with_a_value_spares_any_other);
    suite_add(suite, break_goes_on_until_a_pass_finds_nothing);
    suite_add(suite, break_is_no_quorum_unless_every_node_answers);
    suite_add(suite, break_leaves_a_key_of_another_type_alone);
    suite_add(suite, break_spares_the_waiter_who_takes_the_lock_next);
    return suite;
}
