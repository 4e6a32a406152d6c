/* batches.c: commands that are ready together share a script, and stay as safe as they are alone.
 */

#include <stdlib.h>

#include "loop.h"

enum { COUNT = 200 };

static struct result grants[COUNT];
static struct result releases[COUNT];

static void acquire_all(unsigned flags)
{
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(submit(format("job%d", i), (redlock_options){.flags = flags}, &grants[i]));
    }
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(await(&grants[i]));
    }
}

/* What waits for a connection is ready all at once when that is made. */
static void release_together(const struct links *links)
{
    links_hold(links, RELAY_BOTH, 0, 0);
    links_each(links, relay_reset, 0, 0);
    client_wait_connected(loop_client, 0);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(redlock_release_async(loop, grants[i].lock, record, &releases[i]));
    }
    links_each(links, relay_heal, 0, 0);
    for (int i = 0; i < COUNT; i++) {
        await(&releases[i]);
    }
}

static const struct links *start(const char *settings)
{
    const struct links *links = links_start();
    loop_start(testbed_client_via(links, settings));
    return links;
}

static const unsigned kinds[] = {0, REDLOCK_SHARED};

START_TEST(releases_that_are_ready_together_share_a_few_bounded_scripts_on_a_cold_cache)
{
    nodes_start(1);
    const struct links *links = start("");
    acquire_all(kinds[_i]);
    nodes_do(0, 0, "SCRIPT FLUSH");
    redisContext *monitor = monitor_start(0);
    release_together(links);
    const int scripts = monitor_count_scripts(monitor, 0);
    ck_assert_int_ge(scripts, 2);
    ck_assert_int_le(scripts, 4);
    ck_assert_int_eq(node_calls(0, "evalsha"), 0);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

enum { MAY_MGET, MAY_NOT_MGET };

START_TEST(a_batch_reads_and_deletes_at_once_or_one_by_one_for_a_user_without_mget)
{
    const bool may = _i == MAY_MGET;
    nodes_start(1);
    nodes_do(0, 0, "ACL SETUSER default %s", may ? "+mget" : "-mget");
    const struct links *links = start("");
    acquire_all(0);
    release_together(links);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ok(releases[i].status);
    }
    ck_assert_str_eq(nodes_keys(), "");
    ck_assert_int_eq(node_calls(0, "mget") > 0, may);
    ck_assert_int_eq(node_calls(0, "del") == COUNT, !may);
}
END_TEST

START_TEST(of_two_releases_of_one_lock_in_a_batch_only_the_first_finds_it)
{
    nodes_start(1);
    const struct links *links = start("");
    acquire_all(0);
    redlock_detach(grants[1].lock);
    ck_assert_ok(
        redlock_adopt(loop_client, "job0", redlock_value(grants[0].lock), NULL, &grants[1].lock));
    release_together(links);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_status(releases[i].status, i == 1 ? REDLOCK_LOST : REDLOCK_OK);
    }
    ck_assert_str_eq(nodes_keys(), "job1\n");
}
END_TEST

START_TEST(renewals_share_scripts_too)
{
    nodes_start(1);
    const struct links *links = start("restart_guard=off"); /* so that a reset has all renewed */
    acquire_all(REDLOCK_RENEW);
    redisContext *monitor = monitor_start(0);
    links_each(links, relay_reset, 0, 0);
    WAIT_UNTIL(redlock_count(loop_client, REDLOCK_COUNT_EXTENDED) == COUNT);
    ck_assert_int_le(monitor_count_scripts(monitor, 0), 4);
    release_together(links);
}
END_TEST

static const struct {
    const char *name;
    const char *trouble;
    redlock_status status;
} troubles[] = {
    {"it has expired", "DEL job7", REDLOCK_LOST},
    {"it is someone else's", "SET job7 theirs", REDLOCK_LOST},
    {"it is of another type", "EVAL redis.call('del','job7');redis.call('rpush','job7',1) 0",
     REDLOCK_LOST},
    {"an ACL denies it", "ACL SETUSER default resetkeys ~job[^7]* ~job7[0-9]*", REDLOCK_NO_QUORUM},
};

START_TEST(one_keys_trouble_in_a_batch_is_that_keys_alone)
{
    nodes_start(1);
    const struct links *links = start("");
    acquire_all(0);
    nodes_do(0, 0, troubles[_i].trouble);
    release_together(links);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_status(releases[i].status, i == 7 ? troubles[_i].status : REDLOCK_OK);
    }
    ck_assert_int_le(count_in(nodes_keys(), "\n"), 1);
}
END_TEST

/* Were the second release to join the first in its script, it would run before its own SET. */
START_TEST(a_command_never_passes_another_on_its_own_key)
{
    nodes_start(3);
    const struct links *links = start("");
    redlock_lock *first = testbed_lock(loop_client, "first", LONG_MS, 0);
    links_hold(links, RELAY_BOTH, 0, 0);
    links_each(links, relay_reset, 0, 0);
    client_wait_connected(loop_client, 2);
    ck_assert_ok(redlock_release(first));
    ck_assert_ok(try_acquire(loop_client, "second", LONG_MS));

    links_each(links, relay_heal, 0, 0);
    WAIT_UNTIL(node_calls(0, "del") == 2);
    ck_assert_str_eq(nodes_keys(), "");
}
END_TEST

/* The quoted words of one of MONITOR's lines, from the `skipped`th on. */
static const char *words_after(const char *line, int skipped)
{
    const char *words = strstr(line, "] \"") + 2;
    while (skipped-- > 0 && strstr(words, "\" \"") != NULL) {
        words = strstr(words, "\" \"") + 2;
    }
    return words;
}

/* Except when a view counts slots, which would send 1,023 keys for each look. A server that refuses
 * that MGET shows slot 0 alone. */
START_TEST(a_script_declares_every_key_that_it_touches)
{
    nodes_start(1);
    start("");
    redisContext *monitor = monitor_start(0);
    static const redlock_options each[] = {
        {.flags = REDLOCK_FENCE}, {.flags = REDLOCK_SHARED}, {.slots = 3}, {.cooldown_ms = 1}};
    for (int i = 0; i < COUNT_OF(each); i++) {
        struct result holder = {0}, waiter = {0};
        redlock_view *view = NULL;
        ck_assert_ok(submit("job", each[i], &holder));
        ck_assert_ok(await(&holder));
        ck_assert_ok(submit("job", (redlock_options){.wait_ms = REDLOCK_FOREVER}, &waiter));
        WAIT_UNTIL(is_due(0) || nodes_with_key("job:redlock-queue") == 1);
        ck_assert_ok(redlock_extend(holder.lock, LONG_MS));
        ck_assert_ok(redlock_inspect(loop_client, "job", &view));
        redlock_view_free(view);
        ck_assert_ok(redlock_release(holder.lock));
        ck_assert_ok(await(&waiter));
        ck_assert_ok(redlock_break(loop_client, "job", NULL));
        redlock_release(waiter.lock);
    }

    const char *script = "";
    int checked = 0;
    char *rest = format("%s", monitor_finish(monitor, 0));
    for (const char *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0';) {
        const char *key = words_after(line, 1);
        if (strstr(line, " lua] ") == NULL) {
            script = line;
        } else if (strstr(line, "] \"publish\"") == NULL &&
                   strstr(line, "] \"mget\" \"job:redlock-slot1\" \"job:redlock-slot2\" "
                                "\"job:redlock-slot3\"") == NULL &&
                   strncmp(key, "\"job", 4) == 0) {
            ck_assert_contains(script, format("%.*s", (int)strcspn(key + 1, "\"") + 2, key));
            checked++;
        }
    }
    ck_assert_int_gt(checked, 100);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = loop_suite("batches");
    suite_add_loop(suite,
                   releases_that_are_ready_together_share_a_few_bounded_scripts_on_a_cold_cache, 0,
                   COUNT_OF(kinds));
    suite_add_loop(suite, a_batch_reads_and_deletes_at_once_or_one_by_one_for_a_user_without_mget,
                   MAY_MGET, MAY_NOT_MGET + 1);
    suite_add(suite, of_two_releases_of_one_lock_in_a_batch_only_the_first_finds_it);
    suite_add(suite, renewals_share_scripts_too);
    suite_add_loop(suite, one_keys_trouble_in_a_batch_is_that_keys_alone, 0, COUNT_OF(troubles));
    suite_add(suite, a_command_never_passes_another_on_its_own_key);
    suite_add(suite, a_script_declares_every_key_that_it_touches);
    return suite;
}
