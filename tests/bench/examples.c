/* examples.c: the programs in docs/examples do what they say. */

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/testbed.h"

static void start_nodes(void)
{
    nodes_start(3);
    setenv("REDLOCK_NODES", cluster_nodes(cluster), 1);
}

struct worker {
    struct program program;
    int input;
};

static struct worker worker_start(const char *name)
{
    const char *fifo = scratch_path(name);
    ck_assert_int_eq(mkfifo(fifo, 0600), 0);
    struct program program = program_start(
        ARGV("sh", "-c", "exec \"$0\" <\"$1\"", built_path("docs/examples/worker"), fifo), NULL);
    int input = open(fifo, O_WRONLY | O_CLOEXEC);
    ck_assert_int_eq(write(input, "work", 4), 4);
    return (struct worker){program, input};
}

static bool has_worked(struct worker worker)
{
    return strcmp(file_text(worker.program.out_path), "handled 4 bytes\n") == 0;
}

START_TEST(a_worker_stands_by_for_longer_than_a_lease_and_then_takes_over)
{
    start_nodes();
    struct worker first = worker_start("first");
    WAIT_UNTIL(has_worked(first));
    struct worker second = worker_start("second");
    ASSERT_STAYS(!has_worked(second), 3500);

    close(first.input);
    ck_assert_exit(program_finish(first.program), 0);
    WAIT_UNTIL(has_worked(second));
    close(second.input);
    ck_assert_exit(program_finish(second.program), 0);
    WAIT_UNTIL(nodes_with_key("worker") == 0);
}
END_TEST

START_TEST(a_worker_stops_when_it_loses_the_lock)
{
    start_nodes();
    struct worker worker = worker_start("only");
    WAIT_UNTIL(has_worked(worker));
    nodes_each(cluster_kill, 0, 1);

    struct outcome outcome = program_finish(worker.program);
    ck_assert_exit(outcome, 1);
    ck_assert_contains(outcome.err, "lost the lock");
    close(worker.input);
}
END_TEST

#ifdef HAVE_SQLITE
/* The late write comes after the next holder's read, and before that holder's write. */
START_TEST(a_paused_holder_makes_sqlite_lose_no_update)
{
    start_nodes();
    const char *database = scratch_path("bank.db");
    struct outcome outcome = program_run(ARGV(built_path("docs/examples/fencing"), database));
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, "first reads 100\n"
                                  "second reads 100\n"
                                  "first adds 10: rejected\n"
                                  "first may not read: a later holder has the row\n"
                                  "second adds 5: accepted\n"
                                  "first reads 105\n"
                                  "first adds 10: accepted\n"
                                  "first reads 115\n");
}
END_TEST
#endif

START_TEST(a_hundred_jobs_take_their_turns_from_one_poll_loop)
{
    start_nodes();
    const struct outcome outcome = program_run(ARGV(built_path("docs/examples/poll")));
    ck_assert_exit(outcome, 0);
    ck_assert_int_eq(count_in(outcome.out, "updating account-"), 100);
}
END_TEST

#ifdef HAVE_LIBUV
static bool has_said(struct program program, const char *part)
{
    return strstr(file_text(program.err_path), part) != NULL;
}

START_TEST(a_leader_on_libuv_stands_by_after_a_loss_and_hands_over_when_it_ends)
{
    start_nodes();
    const struct program first = program_start(ARGV(built_path("docs/examples/libuv")), NULL);
    WAIT_UNTIL(has_said(first, "leading"));
    const struct program second = program_start(ARGV(built_path("docs/examples/libuv")), NULL);
    WAIT_UNTIL(nodes_channels() > 0);
    ck_assert(!has_said(second, "leading"));

    ck_assert_ok(redlock_break(testbed_client(""), "leader", NULL));
    WAIT_UNTIL(has_said(second, "leading") && has_said(first, "leading\nstanding by"));
    kill(second.pid, SIGTERM);
    ck_assert_exit(program_finish(second), 0);
    WAIT_UNTIL(has_said(first, "leading\nstanding by\nleading"));
    kill(first.pid, SIGTERM);
    ck_assert_exit(program_finish(first), 0);
}
END_TEST
#endif

Suite *test_suite(void)
{
    Suite *suite = testbed_suite("examples");
    suite_add(suite, a_worker_stands_by_for_longer_than_a_lease_and_then_takes_over);
    suite_add(suite, a_worker_stops_when_it_loses_the_lock);
#ifdef HAVE_SQLITE
    suite_add(suite, a_paused_holder_makes_sqlite_lose_no_update);
#endif
    suite_add(suite, a_hundred_jobs_take_their_turns_from_one_poll_loop);
#ifdef HAVE_LIBUV
    suite_add(suite, a_leader_on_libuv_stands_by_after_a_loss_and_hands_over_when_it_ends);
#endif
    return suite;
}
