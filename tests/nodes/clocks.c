/* clocks.c: steps of the client's wall clock, a suspend, and steps of the nodes' clocks. */

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/testbed.h"

static atomic_int wall_step_s;
static atomic_int suspended_s;

/* Takes the C library's place, for the library too.
 * NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) {
        now->tv_sec += wall_step_s;
    } else if (clock == CLOCK_BOOTTIME) {
        now->tv_sec += suspended_s;
    }
    return result;
}

enum { FORWARD, BACKWARD };

START_TEST(stepping_the_wall_clock_of_the_client_changes_nothing)
{
    nodes_start(3);
    redlock_client *client = testbed_client("");
    redlock_lock *lasting = must_acquire(client, "lasting", LONG_MS, 0);
    redlock_lock *renewing = must_acquire(client, "renewing", RENEWED_MS, REDLOCK_RENEW);
    redlock_lock *brief = must_acquire(client, "brief", RENEWED_MS, 0);
    wall_step_s = _i == FORWARD ? HOUR_S : -HOUR_S;

    redlock_health *health = NULL;
    ck_assert_ok(redlock_probe(client, NULL, &health));
    ck_assert_msg(health->nodes[0]->clock_offset_ms / 1000 * wall_step_s < -HOUR_S,
                  "the library does not see the step");
    redlock_health_free(health);

    const int64_t began_ms = now_ms();
    redlock_lock *none = NULL;
    ck_assert_status(redlock_acquire(client, "lasting", LONG_MS, 200, 0, &none), REDLOCK_BUSY);
    ck_assert_int_ge(now_ms() - began_ms, 199);
    ck_assert(loss_is_announced(brief, PATIENCE_MS));
    ck_assert_int_gt(redlock_validity_ms(lasting), LONG_MS / 2);
    ck_assert_int_lt(redlock_validity_ms(lasting), LONG_MS);
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_EXTENDED) >= 4);
    ck_assert_ok(redlock_release(renewing));
    ck_assert_ok(redlock_release(lasting));
    redlock_detach(brief);
}
END_TEST

START_TEST(time_spent_suspended_counts_against_the_validity)
{
    nodes_start(1);
    redlock_lock *lock = must_acquire(testbed_client(""), "job", LONG_MS, REDLOCK_RENEW);
    suspended_s = HOUR_S;
    ck_assert_int_eq(redlock_validity_ms(lock), 0);
    ck_assert_status(redlock_extend(lock, LONG_MS), REDLOCK_LOST);
    ck_assert_status(redlock_release(lock), REDLOCK_LOST);
}
END_TEST

START_TEST(a_minority_whose_clocks_jump_ahead_drops_the_key_and_is_refilled)
{
    nodes_start_aged(3, HOUR_S);
    const struct links *links = links_start();
    redlock_lock *lock = testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, 0);
    relay_hold(links->to[0],
               RELAY_REQUESTS); /* or the holder's next check would bring the refill */
    node_set_clock(0, 2 * HOUR_S);
    WAIT_UNTIL(nodes_with_key("job") == 2);
    redlock_client *rival = testbed_client("");
    ck_assert_status(try_acquire(rival, "job", LONG_MS), REDLOCK_BUSY);
    client_close(rival);
    ck_assert_int_eq(nodes_with_key("job"), 2);

    relay_heal(links->to[0]);
    ck_assert_ok(redlock_extend(lock, LONG_MS));
    WAIT_UNTIL(nodes_with_value("job", redlock_value(lock)) == 3);
    ck_assert_ok(redlock_release(lock));
}
END_TEST

START_TEST(tokens_rise_when_the_clocks_of_the_nodes_jump_either_way)
{
    nodes_start_aged(3, HOUR_S);
    const struct links *links = links_start();
    redlock_lock *first =
        testbed_lock(testbed_client_via(links, ""), "job", LONG_MS, REDLOCK_FENCE);
    links_hold(links, RELAY_REQUESTS, 0, 2);
    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 2 * HOUR_S);
    }
    WAIT_UNTIL(nodes_with_key("job") == 0);

    /* A new client has not seen the step. Two believe that they hold it: this is what tokens are
     * for. */
    redlock_lock *second = must_acquire(testbed_client(""), "job", LONG_MS, REDLOCK_FENCE);
    ck_assert_int_gt(redlock_validity_ms(first), 0);
    const uint64_t token = redlock_fence(second);
    ck_assert_uint_gt(token, redlock_fence(first));
    links_each(links, relay_heal, 0, 2);
    ck_assert_status(redlock_release(first), REDLOCK_LOST);
    ck_assert_ok(redlock_release(second));

    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 0);
    }
    nodes_trust(cluster_nodes(cluster), "");
    redlock_lock *third = must_acquire(testbed_client(""), "job", LONG_MS, REDLOCK_FENCE);
    ck_assert_uint_gt(redlock_fence(third), token);
    ck_assert_ok(redlock_release(third));
}
END_TEST

START_TEST(a_step_does_not_age_a_node_that_the_client_knows)
{
    nodes_start_aged(1, 0);
    redlock_client *client = testbed_client("restart_guard=strict max_ttl=10m");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    node_set_clock(0, HOUR_S);
    nodes_do(0, 0, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(redlock_count(client, REDLOCK_COUNT_CONNECTS) == 2);
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("clocks");
    suite_add_loop(suite, stepping_the_wall_clock_of_the_client_changes_nothing, FORWARD,
                   BACKWARD + 1);
    suite_add(suite, time_spent_suspended_counts_against_the_validity);
    suite_add(suite, a_minority_whose_clocks_jump_ahead_drops_the_key_and_is_refilled);
    suite_add(suite, tokens_rise_when_the_clocks_of_the_nodes_jump_either_way);
    suite_add(suite, a_step_does_not_age_a_node_that_the_client_knows);
    return suite;
}
