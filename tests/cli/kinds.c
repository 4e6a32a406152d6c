/* kinds.c: several names, shared locks, slots and cooldowns, from the shell. */

#include <stdlib.h>

#include "cli.h"
#include "json.h"

static const char *first_line(struct outcome outcome)
{
    ck_assert_exit(outcome, 0);
    return format("%.*s", (int)strcspn(outcome.out, "\n"), outcome.out);
}

static const struct {
    const char *flags;
    int keys; /* of the lock itself, on one node */
} kinds[] = {{"--also b --also c", 3}, {"--shared", 1}, {"-s --also b", 2}, {"--slots 3", 1}};

START_TEST(each_kind_is_acquired_extended_shown_and_released_by_separate_processes)
{
    cli_nodes(3);
    const char *flags = kinds[_i].flags;
    setenv("value", first_line(shell(format("redlock acquire --ttl 1m %s job", flags))), 1);
    WAIT_UNTIL(count_in(nodes_keys(), "\n") ==
               3 * 2 * kinds[_i].keys); /* with the holder's notes */

    ck_assert_exit(shell(format("redlock extend --ttl 1h %s job \"$value\"", flags)), 0);
    const struct outcome status = shell(format("redlock status %s job", flags));
    ck_assert_exit(status, 0);
    ck_assert_int_eq(count_in(status.out, "with 59m"), kinds[_i].keys);

    ck_assert_exit(shell(format("redlock release %s job \"$value\"", flags)), 0);
    WAIT_UNTIL(*nodes_keys() == '\0');
    ck_assert_exit(shell(format("redlock status %s job", flags)), 1);
    ck_assert_exit(shell(format("redlock extend %s job \"$value\"", flags)), 76);
}
END_TEST

START_TEST(force_breaks_each_kind_and_its_job_is_ended)
{
    cli_nodes(3);
    const struct program run =
        program_start(ARGV("sh", "-c",
                           format("exec redlock run --ttl 3s %s job -c '%s'", kinds[_i].flags,
                                  WATCHED READY "exec sleep 60")),
                      NULL);
    command_await();
    ck_assert_exit(shell(format("redlock release --force %s job", kinds[_i].flags)), 0);
    ck_assert_exit(program_finish(run), 76);
    ck_assert(!command_lives());
}
END_TEST

START_TEST(jobs_that_name_two_locks_in_opposite_orders_take_turns)
{
    cli_nodes(3);
    setenv("job", "mkdir inside && sleep 0.01 && rmdir inside", 1);
    const char *turns = "for i in 1 2 3 4 5; do redlock run --also $1 $2 -c \"$job\" || exit; done";
    const struct program one = program_start(ARGV("sh", "-c", turns, "", "a", "b"), NULL);
    const struct program other = program_start(ARGV("sh", "-c", turns, "", "b", "a"), NULL);
    ck_assert_exit(program_finish(one), 0);
    ck_assert_exit(program_finish(other), 0);
}
END_TEST

START_TEST(readers_run_together_and_keep_a_writer_out)
{
    cli_nodes(3);
    const struct outcome inside = shell("redlock run -s job redlock run -ns job -c "
                                        "'redlock status --json job; redlock run -n job true'");
    read_json(inside, 75);
    ck_assert_str_eq(field("kind"), "shared");
    ck_assert_str_eq(field("readers"), "2");
    ck_assert_exit(shell("redlock run job redlock run -ns job true"), 75);
}
END_TEST

START_TEST(each_job_in_a_slot_learns_its_number_and_one_too_many_is_busy)
{
    cli_nodes(3);
    scratch_file("nest", "echo $REDLOCK_SLOT >>slots; exec redlock run -nv --slots 3 job sh nest");
    const struct outcome outcome = REDLOCK("run", "--slots", "3", "job", "sh", "nest");
    ck_assert_exit(outcome, 75);
    ck_assert_str_eq(shell("sort slots").out, "0\n1\n2\n");
}
END_TEST

static const struct {
    const char *outer;
    const char *inner;
    int status;
    const char *says;
} reentries[] = {
    {"--also b", "--also b", 0, ""},
    {"--also b", "", 0, ""},
    {"", "-s", 0, ""},
    {"-s", "-s", 0, ""},
    {"--slots 4", "--slots 4", 0, ""},
    {"-s", "", 64, "cannot be made exclusive"},
    {"", "--also b", 64, "take them all there"},
    {"", "--cooldown 1h", 64, "give --cooldown to that one"},
    {"--slots 4", "--slots 2", 64, "more --slots than this allows"},
};

START_TEST(a_nested_run_shares_any_kind_that_gives_what_it_asks_for)
{
    cli_nodes(3);
    const struct outcome outcome = shell(format("redlock run %s job redlock run -n --reentrant %s "
                                                "job true",
                                                reentries[_i].outer, reentries[_i].inner));
    ck_assert_exit(outcome, reentries[_i].status);
    ck_assert_contains(outcome.err, reentries[_i].says);
}
END_TEST

START_TEST(a_cooldown_skips_the_command_at_once_and_status_shows_it)
{
    cli_nodes(3);
    ck_assert_exit(REDLOCK("run", "--cooldown", "1h", "job", "-c", "echo >>ran; exit 3"), 3);
    const struct outcome skipped = REDLOCK("run", "-v", "--cooldown=1h", "job", "-c", "echo >>ran");
    ck_assert_exit(skipped, 75);
    ck_assert_contains(skipped.err, "its cooldown runs for another 60 min");
    ck_assert_str_eq(REDLOCK("run", "--cooldown", "1h", "job", "true").err, "");
    ck_assert_str_eq(file_text("ran"), "\n");

    read_json(REDLOCK("status", "--json", "job"), 1);
    ck_assert_int_gt(strtol(field("cooldown_ms"), NULL, 10), 3000000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("kinds");
    suite_add_loop(suite, each_kind_is_acquired_extended_shown_and_released_by_separate_processes,
                   0, COUNT_OF(kinds));
    suite_add_loop(suite, force_breaks_each_kind_and_its_job_is_ended, 0, COUNT_OF(kinds));
    suite_add(suite, jobs_that_name_two_locks_in_opposite_orders_take_turns);
    suite_add(suite, readers_run_together_and_keep_a_writer_out);
    suite_add(suite, each_job_in_a_slot_learns_its_number_and_one_too_many_is_busy);
    suite_add_loop(suite, a_nested_run_shares_any_kind_that_gives_what_it_asks_for, 0,
                   COUNT_OF(reentries));
    suite_add(suite, a_cooldown_skips_the_command_at_once_and_status_shows_it);
    return suite;
}
