/* container.c: as the first process of a container, every subcommand that waits ends on TERM. */

#include <stdlib.h>

#include "cli.h"

/* Where namespaces are not allowed, redlock is an ordinary process, and must do the same. */
static struct program start_first(const char *line, pid_t *pid)
{
    const char *container = "unshare --map-root-user --pid --kill-child";
    const bool is_allowed = shell(format("%s true", container)).status == 0;
    const struct program program = program_start(
        ARGV("sh", "-c", format("exec %s redlock -v %s", is_allowed ? container : "", line)), NULL);
    WAIT_UNTIL(file_text(program.err_path)[0] != '\0');
    *pid = is_allowed ? process_child(program.pid, "redlock") : program.pid;
    ck_assert_int_gt(*pid, 0);
    return program;
}

/* With one node of two frozen, each of these has to wait. The input of `hold` never ends. */
static const char *const waiting[] = {"watch job",   "status job",         "list",
                                      "doctor",      "run job true",       "hold job <>alive",
                                      "acquire job", "release --force job"};

START_TEST(term_ends_a_subcommand_that_waits)
{
    cli_nodes(2);
    cluster_freeze(cluster, 0);
    pid_t pid = 0;
    const struct program program = start_first(waiting[_i], &pid);
    kill(pid, SIGTERM);
    cluster_thaw(cluster, 0);
    ck_assert_exit(program_finish(program), 143);
}
END_TEST

START_TEST(term_ends_a_job_and_releases_its_lock)
{
    cli_nodes(1);
    pid_t pid = 0;
    const struct program program =
        start_first("run --ttl 1h job -c '" WATCHED "setsid sleep 60 & " READY "wait'", &pid);
    command_await();
    kill(pid, SIGTERM);
    ck_assert_exit(program_finish(program), 143);
    ck_assert_int_eq(nodes_with_key("job"), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("container");
    suite_add_loop(suite, term_ends_a_subcommand_that_waits, 0, COUNT_OF(waiting));
    suite_add(suite, term_ends_a_job_and_releases_its_lock);
    return suite;
}
