/* fleet.c: list, watch, status --owner and doctor --prometheus. */

#include <stdlib.h>

#include "cli.h"
#include "json.h"

#define ODD "a\"\\\n\x1b[2J*"
#define ODD_AS_SHOWN "a\"\\\\x0a\\x1b[2J*"

static void await_output(struct program program, const char *part)
{
    WAIT_UNTIL(strstr(file_text(program.out_path), part) != NULL);
}

/* ---- list ---- */

START_TEST(list_shows_each_kind_with_its_owner_and_waiters)
{
    cli_nodes(3);
    ck_assert_str_eq(REDLOCK("list").out, "");
    ck_assert_exit(shell("take() { redlock acquire --ttl 1h --set owner=web1 \"$@\"; }; "
                         "take job && take -s db && take -s db && "
                         "take --slots 2 pool && take --slots 2 pool"),
                   0);
    const struct program waiter = START_REDLOCK("run", "job", "true");
    WAIT_UNTIL(strstr(REDLOCK("status", "job").out, "; 1 waiter\n") != NULL);

    ck_assert_str_eq(shell("redlock list | sed 's/  */ /g; s/59m[ 0-9]*s/59m/; s/2[-0-9]* "
                           "[:0-9]\\{8\\}/TIME/' | LC_ALL=C sort")
                         .out,
                     "NAME KIND LEFT WAITERS OWNER SINCE TOKEN\n"
                     "db shared by 2 59m 0 web1 TIME -\n"
                     "job exclusive 59m 1 web1 TIME -\n"
                     "pool exclusive 59m 0 web1 TIME -\n"
                     "pool slot 1 59m 0 web1 TIME -\n");
    read_json(REDLOCK("list", "--json", "j"), 0);
    ck_assert_str_eq(field("name"), "job");
    ck_assert_str_eq(field("waiters"), "1");

    kill(waiter.pid, SIGTERM);
    program_finish(waiter);
    nodes_each(cluster_kill, 0, 1);
    const struct outcome outage = REDLOCK("list");
    ck_assert_exit(outage, 69);
    ck_assert_contains(outage.err, "no quorum");
}
END_TEST

START_TEST(names_and_owners_stay_text_in_tables_json_and_metrics)
{
    cli_nodes(1);
    ck_assert_exit(REDLOCK("acquire", "--ttl=1h", "--set", "owner=o\"\\{}%s", ODD), 0);
    const char *table = REDLOCK("list", "a\"").out;
    assert_printable(table, true);
    ck_assert_contains(table, ODD_AS_SHOWN);

    read_json(REDLOCK("list", "--json"), 0);
    ck_assert_str_eq(field("name"), ODD);
    ck_assert_str_eq(field("owner"), "o\"\\{}%s");

    ck_assert_contains(REDLOCK("doctor", "--prometheus", ODD).out,
                       "\nredlock_lock_held{name=\"a\\\"\\\\\\\\x0a\\\\x1b[2J*\","
                       "owner=\"o\\\"\\\\{}%s\"} 1\n");
}
END_TEST

/* ---- watch ---- */

START_TEST(watch_prints_each_change_and_goes_on_through_an_outage)
{
    cli_nodes(3);
    const struct program watch = START_REDLOCK("watch", "job");
    await_output(watch, "\"job\" is free\n");
    ck_assert_exit(REDLOCK("acquire", "--ttl", "1h", "--set", "owner=web1", "job"), 0);
    await_output(watch, "\"job\" is held by web1");
    nodes_each(cluster_kill, 0, 1);
    await_output(watch, "unknown");
    nodes_each(cluster_start_empty, 0, 2);
    WAIT_UNTIL(count_in(file_text(watch.out_path), "is free") == 2);
    kill(watch.pid, SIGTERM);
    ck_assert_str_eq(program_finish(watch).err, "");
}
END_TEST

START_TEST(watch_ends_cleanly_when_its_reader_leaves)
{
    cli_nodes(3);
    const struct outcome outcome =
        shell("{ redlock watch --json job; echo $? >status; } | head -n 1");
    read_json(outcome, 0);
    ck_assert_str_eq(field("state"), "free");
    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(file_text("status"), "0\n");
}
END_TEST

/* ---- status --owner ---- */

static const struct {
    const char *label;
    int status;
} labels[] = {{"web1:4710", 0}, {"web1", 0}, {"web", 1}, {"web1:47", 1}, {"web10", 1}};

/* With these time-outs, an answer that waited for the frozen node would come too late. */
START_TEST(status_tells_the_owner_without_waiting_for_a_frozen_node)
{
    cli_nodes(3);
    ck_assert_exit(REDLOCK("status", "--owner", "web1", "job"), 1);
    ck_assert_exit(REDLOCK("acquire", "--ttl", "1h", "--set", "owner=web1:4710", "job"), 0);
    cluster_freeze(cluster, 0);
    scratch_file("timeouts.conf", "timeout = 5m\nconnect_timeout = 5m\n");
    for (int i = 0; i < COUNT_OF(labels); i++) {
        ck_assert_exit(REDLOCK("status", "--owner", labels[i].label, "job"), labels[i].status);
    }
    nodes_each(cluster_kill, 0, 1);
    ck_assert_exit(REDLOCK("status", "--owner", "web1", "job"), 69);
}
END_TEST

/* ---- doctor --prometheus ---- */

START_TEST(metrics_are_printed_with_status_0_also_for_unfit_nodes)
{
    cli_nodes(3);
    const char *fit = REDLOCK("doctor", "--prometheus").out;
    ck_assert_contains(fit, "\nredlock_fit 1\n");
    ck_assert_contains(fit, "\nredlock_spare 1\n");

    nodes_each(cluster_kill, 0, 1);
    const struct outcome unfit = REDLOCK("doctor", "--prometheus");
    ck_assert_exit(unfit, 0);
    ck_assert_contains(unfit.out, "\nredlock_fit 0\n");
    ck_assert_contains(unfit.out, "\nredlock_finding{code=\"no_quorum\",severity=\"problem\"} 1\n");
    ck_assert_contains(
        unfit.out, format("\nredlock_node_votes{node=\"%s\"} 0\n", cluster_address(cluster, 0)));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("fleet");
    suite_add(suite, list_shows_each_kind_with_its_owner_and_waiters);
    suite_add(suite, names_and_owners_stay_text_in_tables_json_and_metrics);
    suite_add(suite, watch_prints_each_change_and_goes_on_through_an_outage);
    suite_add(suite, watch_ends_cleanly_when_its_reader_leaves);
    suite_add(suite, status_tells_the_owner_without_waiting_for_a_frozen_node);
    suite_add(suite, metrics_are_printed_with_status_0_also_for_unfit_nodes);
    return suite;
}
