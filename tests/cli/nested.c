/* nested.c: a `redlock run` inside another, with and without --reentrant. */

#include <stdlib.h>
#include <unistd.h>

#include "cli.h"

#define REENTER "redlock run -n --reentrant "

static const struct {
    const char *line;
    int status;
    const char *out;
    const char *says; /* NULL for nothing */
} lines[] = {
    {REENTER "job redlock run -n job true", 75, "", NULL},
    {"redlock run job " REENTER "job -c 'echo in; exit 7'", 7, "in\n", NULL},
    {"redlock run job " REENTER "job " REENTER "job " REENTER "job echo in", 0, "in\n", NULL},
    {"redlock run job redlock run b " REENTER "c " REENTER "job printenv REDLOCK_NAME", 0, "job\n",
     NULL},
    {"redlock run job redlock run b redlock run c " REENTER "b " REENTER "c echo in", 0, "in\n",
     NULL},
    {"redlock run job -c '" REENTER "job true; redlock run -n job true'", 75, "", NULL},
    {"redlock run --set 'owner=a b value=c' job " REENTER "job echo in", 0, "in\n", NULL},
    {"redlock run job " REENTER "--set prefix=p: job redlock run -n p:job true", 75, "", NULL},
    {"redlock run --fence job -c 'redlock run b " REENTER
     "--fence job -c \"test \\$REDLOCK_FENCE = $REDLOCK_FENCE\"'",
     0, "", NULL},
    {"redlock run job redlock run --fence b " REENTER "job printenv REDLOCK_FENCE", 1, "", NULL},
    {"redlock run job " REENTER "--fence job echo in", 64, "", "give it --fence too"},
    {"redlock run job " REENTER "job no-such-command", 127, "", "command not found"},
    {"redlock run job setsid -w " REENTER "job echo in", 0, "in\n", NULL},
    {"redlock run job -c 'timeout 20 redlock run b " REENTER "job echo in; exit'", 0, "in\n", NULL},
    {"REDLOCK_HELD_1='pid=1 value=' " REENTER "job echo in", 0, "in\n", NULL},
    {"REDLOCK_HELD_1=nonsense " REENTER "job " REENTER "job echo in", 0, "in\n", NULL},
};

START_TEST(reentrant_shares_an_ancestors_lock_and_otherwise_acquires)
{
    cli_nodes(3);
    nodes_trust(cluster_nodes(cluster), "prefix=p:");
    for (int i = 0; i < COUNT_OF(lines); i++) {
        const struct outcome outcome = shell(lines[i].line);
        ck_assert_msg(outcome.status == lines[i].status && strcmp(outcome.out, lines[i].out) == 0,
                      "%s: %d\n%s%s", lines[i].line, outcome.status, outcome.out, outcome.err);
        ck_assert_msg(lines[i].says != NULL ? strstr(outcome.err, lines[i].says) != NULL
                                            : outcome.err[0] == '\0',
                      "%s: %s", lines[i].line, outcome.err);
        ck_assert_int_eq(nodes_with_key("job"), 0);
    }
}
END_TEST

START_TEST(reentry_works_over_slow_links_with_a_node_dead)
{
    cli_nodes(3);
    const struct links *links = links_start();
    links_delay(links, 40, 0, 2);
    setenv("REDLOCK_NODES", links->nodes, 1);
    cluster_kill(cluster, 0);
    ck_assert_exit(shell("redlock run job redlock run b " REENTER "job -c 'exit 7'"), 7);
}
END_TEST

START_TEST(an_ancestor_that_has_lost_the_lock_gives_no_entry)
{
    cli_nodes(3);
    const struct program run =
        START_REDLOCK("run", "--ttl", "1h", "job", "-c",
                      (WATCHED READY UNTIL_GO REENTER "job touch ran; echo $?"));
    command_await();
    WAIT_UNTIL(nodes_with_key("job") == 3); /* or a late refusal would tell the outer run */
    nodes_do(0, 1, "SET job theirs");
    scratch_file("go", "");
    ck_assert_str_eq(program_finish(run).out, "75\n");
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(reentry_waits_out_an_outage)
{
    cli_nodes(3);
    const struct links *links = links_start();
    setenv("REDLOCK_NODES", links->nodes, 1);
    const struct program run = START_REDLOCK(
        "run", "--ttl", "1h", "job", "-c",
        (WATCHED READY UNTIL_GO REENTER "job true; echo $?; redlock run --reentrant job echo in"));
    command_await();
    WAIT_UNTIL(nodes_with_key("job") == 3);
    links_each(links, relay_cut, 0, 1);
    scratch_file("go", "");
    await_message(run, "waiting for the nodes");
    links_each(links, relay_heal, 0, 1);
    ck_assert_str_eq(program_finish(run).out, "69\nin\n");
}
END_TEST

START_TEST(a_stranger_with_the_holders_environment_gets_no_entry)
{
    cli_nodes(1);
    const struct program run = START_REDLOCK(
        "run", "job", "-c", (WATCHED "printenv REDLOCK_HELD_1 >held; " READY UNTIL_GO));
    command_await();
    const struct outcome outcome = shell("REDLOCK_HELD_1=$(cat held) " REENTER "job touch ran");
    ck_assert_exit(outcome, 75);
    ck_assert_contains(outcome.err, "cannot share \"job\"");
    ck_assert(!file_exists("ran"));
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 0);
}
END_TEST

#define LONG_RUN "redlock run --ttl 1h "

/* In each, the lock "job" lapses while the command is still under locks that have an hour left. */
static const struct {
    const char *name;
    const char *line;
} lapses[] = {
    {"re-entered from another group", "$short -c 'timeout 20 " REENTER "job -c \"$script\"; exit'"},
    {"re-entered through two locks",
     "$short " LONG_RUN "b " LONG_RUN "c " REENTER "job -c \"$script\""},
    {"between the holder and the re-entry", LONG_RUN "a $short " REENTER "a -c \"$script\""},
    {"outside a lock in another session", "$short setsid -w " LONG_RUN "b -c \"$script\""},
    {"outside another lock", "$short " LONG_RUN "b -c \"$script\""},
};

START_TEST(the_command_is_dead_before_any_of_its_locks_is_free)
{
    cli_nodes(3);
    const struct links *links = links_start();
    setenv("short", format("redlock run --nodes %s " LAPSING " job", links->nodes), 1);
    setenv("script", SCATTERS READY "wait", 1);
    const struct program run = program_start(ARGV("sh", "-c", lapses[_i].line), NULL);
    command_await();
    links_each(links, relay_cut, 0, 2);
    assert_dead_before_the_lock_is_free("job");
    ck_assert_exit(program_finish(run), 76);
}
END_TEST

START_TEST(a_run_that_waits_for_its_ancestor_says_so)
{
    cli_nodes(3);
    const struct program run =
        START_REDLOCK("run", "job", "redlock", "run", "b", "redlock", "run", "job", "true");
    await_message(run, "\"job\" is held by the enclosing `redlock run`");
    kill(run.pid, SIGTERM);
    const struct outcome outcome = program_finish(run);
    ck_assert_exit(outcome, 143);
    ck_assert_int_eq(count_in(outcome.err, "--reentrant"), 1);
}
END_TEST

START_TEST(a_nested_run_that_waits_for_someone_else_says_nothing)
{
    cli_nodes(1);
    cli_acquire("job", "1m");
    const struct outcome outcome =
        REDLOCK("run", "a", "redlock", "run", "-w", "0.5", "job", "true");
    ck_assert_exit(outcome, 75);
    ck_assert_str_eq(outcome.err, "");
}
END_TEST

START_TEST(a_reentered_command_inherits_nothing_of_ours)
{
    cli_nodes(3);
    setenv("script", "ls /proc/self/fd; sed -nE 's/^Sig[BI].*(.{7})/\\1/p' /proc/self/status", 1);
    const struct outcome outcome = shell("redlock run job " REENTER "-v job -c \"$script\"");
    ck_assert_contains(outcome.err, "sharing \"job\"");
    ck_assert_str_eq(outcome.out, shell("sh -c \"$script\"").out);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("nested");
    suite_add(suite, reentrant_shares_an_ancestors_lock_and_otherwise_acquires);
    suite_add(suite, reentry_works_over_slow_links_with_a_node_dead);
    suite_add(suite, an_ancestor_that_has_lost_the_lock_gives_no_entry);
    suite_add(suite, reentry_waits_out_an_outage);
    suite_add(suite, a_stranger_with_the_holders_environment_gets_no_entry);
    suite_add_loop(suite, the_command_is_dead_before_any_of_its_locks_is_free, 0, COUNT_OF(lapses));
    suite_add(suite, a_run_that_waits_for_its_ancestor_says_so);
    suite_add(suite, a_nested_run_that_waits_for_someone_else_says_nothing);
    suite_add(suite, a_reentered_command_inherits_nothing_of_ours);
    return suite;
}
