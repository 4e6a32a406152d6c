/* hostile.c: what a peer says can cost it its vote and its connection, and the process nothing. */

#include "support/impostor.h"
#include "support/testbed.h"

static const struct {
    const char *reply;
    const char *refrain;
} outrages[] = {
    {"*2147483647\r\n", NULL},
    {"*9223372036854775807\r\n", NULL},
    {"$2147483647\r\n", "x"},
    {"+", "x"},
    {"", "*1\r\n"},
    {"*1000\r\n", "*1000\r\n"},
    {"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n", NULL},
    {"SSH-2.0-OpenSSH_9.2\r\n", NULL},
    {"\x15\x03\x01\x02\x46", NULL},
};

/* The impostor lies at the first command that has `cue` in it. */
static void assert_hung_up_on_and_named(const char *cue, int outrage)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start(&impostor,
                   (struct lie){cue, outrages[outrage].reply, outrages[outrage].refrain});
    redlock_client *client = client_open(impostor.address, "");

    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(impostor.address);
    ck_assert_error_says("Redis");
    WAIT_UNTIL(impostor.hang_ups > 0);
    client_close(client);
    impostor_stop(&impostor);
}

START_TEST(an_outrageous_reply_in_the_handshake_costs_the_connection_and_is_named)
{
    assert_hung_up_on_and_named("", _i);
}
END_TEST

START_TEST(an_outrageous_reply_to_a_lock_costs_the_connection_and_is_named)
{
    assert_hung_up_on_and_named("job", _i);
}
END_TEST

START_TEST(a_minority_that_never_stops_talking_changes_nothing)
{
    nodes_start(3);
    struct impostor impostor;
    impostor_start(&impostor, (struct lie){"job", "", "+OK\r\n"});
    redlock_client *client =
        client_connect(format("%s,%s,%s", impostor.address, cluster_address(cluster, 1),
                              cluster_address(cluster, 2)),
                       "", 3);
    nodes_do(1, 2, "SET job-of-theirs theirs");
    for (int i = 0; i < 20; i++) {
        ck_assert_ok(try_acquire(client, format("job%d", i), LONG_MS));
        ck_assert_status(try_acquire(client, "job-of-theirs", LONG_MS), REDLOCK_BUSY);
    }
    WAIT_UNTIL(impostor.hang_ups > 0);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

/* Well-formed, but not what any of our commands returns when it succeeds. */
static const char *const nonsense[] = {
    "+QUEUED\r\n",
    "$0\r\n\r\n",
    "*0\r\n",
    "*2\r\n+a\r\n*0\r\n",
    ":-9223372036854775807\r\n",
    "-\r\n",
    "-ERR \x1b[2J\a%s%n\r\n",
};

START_TEST(a_reply_of_the_wrong_kind_is_not_a_vote)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start(&impostor, (struct lie){"job", nonsense[_i], NULL});
    const redlock_options fenced = {
        .size = sizeof fenced, .ttl_ms = LONG_MS, .flags = REDLOCK_FENCE};

    for (int call = 0; call < 4; call++) {
        redlock_client *client = client_connect(impostor.address, "timeout=100ms", 1);
        redlock_lock *lock = NULL;
        if (call == 0) {
            ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
        } else if (call == 1) {
            ck_assert_status(redlock_acquire_with(client, "job", &fenced, &lock),
                             REDLOCK_NO_QUORUM);
        } else if (call == 2) {
            ck_assert_int_ne(redlock_adopt(client, "job", "ours", NULL, &lock), REDLOCK_OK);
        } else {
            ck_assert_status(redlock_break(client, "job", NULL), REDLOCK_NO_QUORUM);
        }
        ck_assert_ptr_null(strpbrk(redlock_last_error(), "\x1b\a"));
        client_close(client);
    }
    ck_assert_ptr_null(strpbrk(log_text(), "\x1b\a"));
    impostor_stop(&impostor);
}
END_TEST

static const struct {
    const char *reply;
    const char *says;
} greetings[] = {
    /* A real server says this only to a client that is not on loopback. */
    {"-DENIED Running in protected mode\r\n", "protected mode"},
    {":1\r\n", "does not answer as Redis does"},
};

START_TEST(protected_mode_or_a_greeting_of_the_wrong_kind_is_named)
{
    nodes_start(1);
    struct impostor impostor;
    impostor_start(&impostor, (struct lie){"", greetings[_i].reply, NULL});
    redlock_client *client = client_open(impostor.address, "");
    ck_assert_status(try_acquire(client, "job", LONG_MS), REDLOCK_NO_QUORUM);
    ck_assert_error_says(greetings[_i].says);
    client_close(client);
    impostor_stop(&impostor);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("hostile");
    suite_add_loop(suite, an_outrageous_reply_in_the_handshake_costs_the_connection_and_is_named, 0,
                   COUNT_OF(outrages));
    suite_add_loop(suite, an_outrageous_reply_to_a_lock_costs_the_connection_and_is_named, 0,
                   COUNT_OF(outrages));
    suite_add(suite, a_minority_that_never_stops_talking_changes_nothing);
    suite_add_loop(suite, a_reply_of_the_wrong_kind_is_not_a_vote, 0, COUNT_OF(nonsense));
    suite_add_loop(suite, protected_mode_or_a_greeting_of_the_wrong_kind_is_named, 0,
                   COUNT_OF(greetings));
    return suite;
}
