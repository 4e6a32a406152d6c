/* reconfigure.c: changing a live client's node list and credentials. */

#include "support/queue.h"

/* The list of the nodes from `first` to `last`: through links, or with NULL directly. */
static const char *list_of(const struct links *links, int first, int last)
{
    const char *list = "";
    for (int node = first; node <= last; node++) {
        list =
            format("%s%s%s", list, node == first ? "" : ",",
                   links != NULL ? relay_address(links->to[node]) : cluster_address(cluster, node));
    }
    return list;
}

static redlock_client *client_of(int first, int last, const char *settings)
{
    return client_connect(list_of(NULL, first, last), settings, last - first + 1);
}

static redlock_status reconfigure_with(redlock_client *client, const char *nodes,
                                       const char *settings)
{
    redlock_config *config = config_with(settings);
    const redlock_status status = redlock_reconfigure(client, nodes, config);
    redlock_config_free(config);
    return status;
}

static void change_list(redlock_client *client, const char *nodes)
{
    redlock_status status;
    WAIT_UNTIL((status = redlock_reconfigure(client, nodes, NULL)) != REDLOCK_BUSY);
    ck_assert_ok(status);
}

/* ---- A fleet ---- */

static struct {
    atomic_bool stops;
    atomic_int holders;
    atomic_int grants;
    _Atomic uint64_t token;
} traffic;

static redlock_status work(struct call *call)
{
    while (!traffic.stops) {
        redlock_lock *lock = NULL;
        ck_assert_ok(redlock_acquire(call->client, "ledger", LONG_MS, REDLOCK_FOREVER,
                                     REDLOCK_FENCE, &lock));
        ck_assert_int_eq(traffic.holders++, 0);
        ck_assert_uint_gt(redlock_fence(lock), traffic.token);
        traffic.token = redlock_fence(lock);
        sleep_ms(2);
        traffic.holders--;
        ck_assert_ok(redlock_release(lock));
        traffic.grants++;
    }
    return REDLOCK_OK;
}

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 10}};

/* Each node's clock is behind the last one's, so only the counters can keep the tokens rising. */
START_TEST(three_nodes_become_five_and_then_three_others_under_traffic)
{
    enum { HOLDER, WAITER, FIRST_WORKER, HOSTS = FIRST_WORKER + 2, NODES = 6 };
    static const int lists[][2] = {{0, 3}, {0, 4}, {1, 4}, {2, 4}, {2, 5}, {3, 5}};
    nodes_start_aged(NODES, 0);
    for (int node = 0; node < NODES; node++) {
        node_set_clock(node, (NODES - node) * HOUR_S);
    }
    const struct links *links[HOSTS];
    struct call hosts[HOSTS] = {0};
    for (int host = 0; host < HOSTS; host++) {
        links[host] = links_start_in_zone(host + 1, networks[_i].round_trip_ms);
        hosts[host].client = client_connect(list_of(links[host], 0, 2), "", 3);
    }
    redlock_lock *lock = must_acquire(hosts[HOLDER].client, "job", LONG_MS, REDLOCK_RENEW);
    hosts[WAITER].name = "job";
    call_wait_for_lock(&hosts[WAITER]);
    WAIT_UNTIL(nodes_channels() > 0);
    for (int host = FIRST_WORKER; host < HOSTS; host++) {
        call_start(&hosts[host], work);
    }

    for (int step = 0; step < COUNT_OF(lists); step++) {
        for (int turn = 0; turn < HOSTS; turn++) {
            const int host = (turn + step) % HOSTS;
            change_list(hosts[host].client, list_of(links[host], lists[step][0], lists[step][1]));
            const int grants = traffic.grants;
            WAIT_UNTIL(traffic.grants > grants + 1);
        }
        WAIT_UNTIL(node_holds(lists[step][1], "job", redlock_value(lock)));
        ck_assert(!hosts[WAITER].done);
    }
    nodes_each(cluster_kill, 0, 1);
    traffic.stops = true;
    for (int host = FIRST_WORKER; host < HOSTS; host++) {
        ck_assert_ok(call_finish(&hosts[host]));
    }
    ck_assert_ok(redlock_release(lock));
    assert_served(&hosts[WAITER]);
}
END_TEST

/* ---- Holds and their lists ---- */

/* Two of three are a quorum; two of four, with the new node's "no", would be a loss. */
START_TEST(a_hold_on_a_bare_quorum_survives_the_new_nodes_no)
{
    nodes_start(4);
    nodes_do(2, 2, "SET job stray PX %d", LONG_MS);
    redlock_client *client = client_of(0, 2, "restart_guard=off");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);

    ck_assert_ok(redlock_reconfigure(client, list_of(NULL, 0, 3), NULL));
    WAIT_UNTIL(node_holds(3, "job", redlock_value(lock)));
    change_list(client, list_of(NULL, 1, 3));
    WAIT_UNTIL(node_info(0, "connected_clients") == 1);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_further_change_is_busy_until_an_extension_covers_the_whole_validity)
{
    nodes_start(5);
    redlock_client *client = client_of(0, 2, "");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, 0);
    ck_assert_ok(redlock_reconfigure(client, list_of(NULL, 0, 3), NULL));
    ck_assert_status(redlock_reconfigure(client, list_of(NULL, 0, 4), NULL), REDLOCK_BUSY);
    ck_assert_error_says("not complete");

    ck_assert_ok(redlock_reconfigure(client, list_of(NULL, 0, 3), NULL));

    /* However short the extension, the new node's key lasts as long as the lease. */
    ck_assert_ok(redlock_extend(lock, LONG_MS / 10));
    WAIT_UNTIL(node_holds(3, "job", redlock_value(lock)));
    const int64_t left_ms = node_pttl(3, "job");
    ck_assert_int_ge(left_ms, redlock_validity_ms(lock));
    change_list(client, list_of(NULL, 0, 4));
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
}
END_TEST

START_TEST(a_further_change_is_busy_while_an_acquire_is_in_flight)
{
    nodes_start_aged(5, HOUR_S);
    const struct links *links = links_start();
    struct call call = {.client = client_connect(list_of(links, 0, 2), "", 3),
                        .name = "job",
                        .options = {.ttl_ms = LONG_MS, .flags = REDLOCK_RENEW}};
    /* The nodes are under a day old, so the acquire needs to hear from all three. */
    links_hold(links, RELAY_REPLIES, 0, 0);
    call_acquire(&call);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    ck_assert_ok(redlock_reconfigure(call.client, list_of(links, 0, 3), NULL));
    ck_assert_status(redlock_reconfigure(call.client, list_of(links, 0, 4), NULL), REDLOCK_BUSY);

    links_each(links, relay_heal, 0, 0);
    ck_assert_ok(call_finish(&call));
    change_list(call.client, list_of(links, 0, 4));
    WAIT_UNTIL(nodes_with_value("job", redlock_value(call.lock)) == 5);
    ck_assert_ok(redlock_release(call.lock));
}
END_TEST

START_TEST(a_hold_that_is_left_behind_is_released_on_the_node_that_was_removed)
{
    nodes_start(4);
    redlock_client *client = testbed_client("");
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, 0);
    ck_assert_ok(redlock_reconfigure(client, list_of(NULL, 0, 2), NULL));
    ck_assert_ok(redlock_release(lock));
    WAIT_UNTIL(nodes_with_key("job") == 0);
    WAIT_UNTIL(node_info(3, "connected_clients") == 1);
}
END_TEST

START_TEST(a_dead_node_is_replaced_under_a_holder)
{
    nodes_start(4);
    redlock_client *client = client_of(0, 2, "restart_guard=off");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    nodes_each(cluster_kill, 0, 0);
    change_list(client, list_of(NULL, 0, 3));
    change_list(client, list_of(NULL, 1, 3));
    WAIT_UNTIL(nodes_with_value("job", redlock_value(lock)) == 3);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_waiter_follows_the_queue_when_its_node_is_removed)
{
    nodes_start(4);
    redlock_client *holder = testbed_client("");
    redlock_lock *lock = testbed_lock(holder, "job", LONG_MS, 0);
    struct call waiter = {0};
    queue_join(&waiter, testbed_client(NO_RETRIES));
    const int removed = queue_node();
    ck_assert_ok(redlock_reconfigure(
        waiter.client,
        format("%s %s", list_of(NULL, 0, removed - 1), list_of(NULL, removed + 1, 3)), NULL));
    WAIT_UNTIL(!has_subscriber(removed) && nodes_channels() == 1);

    ck_assert_ok(redlock_release(lock));
    assert_served(&waiter);
}
END_TEST

/* ---- Refusals ---- */

/* The client has the nodes 0 to 2. */
static const struct {
    const char *name;
    int first;
    int last;
    const char *settings;
    redlock_status status;
    const char *message;
} refusals[] = {
    {"two added", 0, 4, "", REDLOCK_INVALID, "one at a time"},
    {"two removed", 0, 0, "", REDLOCK_INVALID, "one at a time"},
    {"one swapped", 1, 3, "", REDLOCK_INVALID, "one at a time"},
    {"a longer timeout", 0, 3, "timeout=3m", REDLOCK_INVALID, "timeout"},
    {"another prefix", 0, 3, "prefix=x:", REDLOCK_INVALID, "prefix"},
    {"another guard", 0, 3, "restart_guard=off", REDLOCK_INVALID, "restart_guard"},
    {"another max_ttl", 0, 3, "max_ttl=1h", REDLOCK_INVALID, "max_ttl"},
    {"another drift_factor", 0, 3, "drift_factor=0.2", REDLOCK_INVALID, "drift_factor"},
    {"another history", 0, 3, "history=on", REDLOCK_INVALID, "history"},
    {"a user without INFO", 0, 3, "username=blind password=secret", REDLOCK_NO_QUORUM, "+info"},
    {"a user without EVAL", 0, 3, "username=mute password=secret", REDLOCK_NO_QUORUM, "EVAL"},
    {"a wrong password", 0, 3, "username=nobody password=secret", REDLOCK_NO_QUORUM, "nobody"},
};

static void assert_unchanged(redlock_client *client)
{
    ck_assert_lacks(redlock_last_error(), "secret");
    redlock_view *view = NULL;
    ck_assert_ok(redlock_inspect(client, "job", &view));
    ck_assert_uint_eq(view->node_count, 3);
    ck_assert_int_eq(view->verdict->state, REDLOCK_KEY_HELD);
    redlock_view_free(view);
}

START_TEST(a_change_that_is_refused_changes_nothing)
{
    nodes_start(5);
    nodes_do(0, 3, "ACL SETUSER blind on >secret ~* +@all -info");
    nodes_do(0, 3, "ACL SETUSER mute on >secret ~* +@all -eval");
    redlock_client *client = client_of(0, 2, "");
    redlock_lock *lock = must_acquire(client, "job", LONG_MS, REDLOCK_RENEW);
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        const char *nodes = list_of(NULL, refusals[i].first, refusals[i].last);
        ck_assert_msg(reconfigure_with(client, nodes, refusals[i].settings) == refusals[i].status,
                      "%s: %s", refusals[i].name, redlock_last_error());
        ck_assert_error_says(refusals[i].message);
        assert_unchanged(client);
    }

    const char *in_another_database =
        format("%s,redis://%s/1", list_of(NULL, 0, 1), cluster_address(cluster, 2));
    ck_assert_status(redlock_reconfigure(client, in_another_database, NULL), REDLOCK_INVALID);
    ck_assert_error_says("database");
    ck_assert_status(redlock_reconfigure(client, "redis://[", NULL), REDLOCK_INVALID);
    ck_assert_status(redlock_reconfigure(NULL, list_of(NULL, 0, 2), NULL), REDLOCK_INVALID);
    assert_unchanged(client);

    nodes_each(cluster_kill, 2, 3);
    ck_assert_status(redlock_reconfigure(client, list_of(NULL, 0, 3), NULL), REDLOCK_NO_QUORUM);
    ck_assert_error_says(cluster_address(cluster, 3));
    assert_unchanged(client);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

/* ---- Credentials ---- */

START_TEST(new_credentials_serve_for_new_connections_and_working_ones_stay)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER locks on >old ~* &* +@all -ping");
    const struct links *links = links_start();
    redlock_client *client = client_connect(links->nodes, "username=locks password=old", 3);
    redlock_lock *lock = testbed_lock(client, "job", LONG_MS, REDLOCK_RENEW);

    nodes_do(0, 2, "ACL SETUSER locks <old >new");
    ck_assert_ok(reconfigure_with(client, links->nodes, "username=locks password=new timeout=1m"));
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    ck_assert_uint_eq(redlock_count(client, REDLOCK_COUNT_CONNECTS), 3);

    /* With no config, the settings are the present ones and not the first. */
    ck_assert_ok(redlock_reconfigure(client, NULL, NULL));
    links_each(links, relay_reset, 0, 2);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 6);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(a_client_that_is_locked_out_is_let_in_by_the_right_password)
{
    nodes_start(3);
    nodes_do(0, 2, "ACL SETUSER locks on >new ~* &* +@all");
    redlock_client *client = client_open(cluster_nodes(cluster), "username=locks password=old");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);

    ck_assert_ok(reconfigure_with(client, cluster_nodes(cluster), "username=locks password=new"));
    redlock_lock *lock = NULL;
    ck_assert_ok(redlock_acquire(client, "job", LONG_MS, PATIENCE_MS, 0, &lock));
    ck_assert_ok(redlock_release(lock));

    /* The new settings had no log hook. */
    nodes_each(cluster_kill, 0, 0);
    WAIT_UNTIL(*log_line("refused") != '\0');
}
END_TEST

START_TEST(a_late_refusal_of_the_old_password_fails_no_request)
{
    nodes_start(1);
    nodes_do(0, 0, "ACL SETUSER locks on >new ~* &* +@all");
    const struct links *links = links_start();
    links_delay(links, 1600, 0, 0);
    redlock_client *client = client_open(links->nodes, "username=locks password=old");
    WAIT_UNTIL(relay_pending(links->to[0], RELAY_REPLIES) > 0 || *log_line("password") != '\0');
    links_delay(links, 0, 0, 0);

    ck_assert_ok(reconfigure_with(client, links->nodes, "username=locks password=new"));
    ck_assert_ok(try_acquire(client, "job", LONG_MS));
}
END_TEST

static redlock_status add_the_fourth_node(struct call *call)
{
    return redlock_reconfigure(call->client, call->name, NULL);
}

START_TEST(a_client_may_be_closed_while_a_change_waits_for_nodes)
{
    nodes_start(4);
    const struct links *links = links_start();
    struct call call = {.client = client_connect(list_of(links, 0, 2), "connect_timeout=1s", 3),
                        .name = links->nodes};
    /* A close waits for replies that are due, such as that to the first check of a record. */
    client_flush(call.client);
    links_hold(links, RELAY_REPLIES, 2, 3);
    call_start(&call, add_the_fourth_node);
    WAIT_UNTIL(relay_accepted(links->to[3]) == 1);
    client_close(call.client);
    ck_assert_status(call_finish(&call), REDLOCK_NO_QUORUM);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("reconfigure");
    suite_add_loop(suite, three_nodes_become_five_and_then_three_others_under_traffic, 0,
                   COUNT_OF(networks));
    suite_add(suite, a_hold_on_a_bare_quorum_survives_the_new_nodes_no);
    suite_add(suite, a_further_change_is_busy_until_an_extension_covers_the_whole_validity);
    suite_add(suite, a_further_change_is_busy_while_an_acquire_is_in_flight);
    suite_add(suite, a_hold_that_is_left_behind_is_released_on_the_node_that_was_removed);
    suite_add(suite, a_dead_node_is_replaced_under_a_holder);
    suite_add(suite, a_waiter_follows_the_queue_when_its_node_is_removed);
    suite_add(suite, a_change_that_is_refused_changes_nothing);
    suite_add(suite, new_credentials_serve_for_new_connections_and_working_ones_stay);
    suite_add(suite, a_client_that_is_locked_out_is_let_in_by_the_right_password);
    suite_add(suite, a_late_refusal_of_the_old_password_fails_no_request);
    suite_add(suite, a_client_may_be_closed_while_a_change_waits_for_nodes);
    return suite;
}
