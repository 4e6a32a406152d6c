/* programs.c: chaos on a user's program: right ones pass, wrong ones fail, and unusable ones are
 * told why. */

#include <signal.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "lab/lab.h"

#define APPEND " >>\"$REDLOCK_LAB_EVENTS\""

static const char *example(const char *name)
{
    return source_path(format("docs/examples/chaos/%s", name));
}

static void assert_verdict(struct outcome outcome, int status)
{
    ck_assert_msg(outcome.status == status, "status %d, not %d:\n%.2500s\n%.1000s", outcome.status,
                  status, outcome.out, outcome.err);
}

START_TEST(a_job_under_redlock_run_passes)
{
    const char *lines = scratch_path("history.jsonl");
    const char *picture = scratch_path("timeline.svg");
    const struct outcome outcome =
        program_run(LAB("chaos", "--seed", "1", "--duration", "10s", "--history", lines, "--svg",
                        picture, "--", example("redlock-run.sh")));
    assert_verdict(outcome, 0);
    json_t *history = history_read(lines);
    const int holds = history_count(history, "{'event':'grant'}");
    ck_assert_contains(outcome.out, format("tokens compared: %d\n", holds));
    ck_assert_int_gt(history_count(history, "{'event':'line'}"), holds);
    ck_assert_int_gt(history_count(history, "{'event':'exit','exit_status':0}"), 4);
    ck_assert_int_gt(history_count(history, "{'fault':'kill-worker'}"), 0);
    ck_assert_int_eq(history_count(history, "{'fault':'pause-worker'}"), 0);
    json_decref(history);
    ck_assert_int_eq(count_in(file_text(picture), "<rect class='hold'"), holds + 1);
}
END_TEST

/* A stall of a quarter of the ttl excuses the overlaps of the next second, which is a whole run. */
#define ONE_SECOND_WITH_NO_EXCUSE "--duration", "1s", "--ttl", "1m"

START_TEST(the_same_job_with_no_lock_fails)
{
    const struct outcome outcome =
        program_run(LAB("chaos", ONE_SECOND_WITH_NO_EXCUSE, "--", example("job.sh")));
    assert_verdict(outcome, 1);
    ck_assert_contains(outcome.out, "BROKEN  exclusion");
}
END_TEST

static const struct {
    const char *name;
    const char *flags;
    const char *story[3];
} mistakes[] = {
    {"setnx-expire", "--rtt 20ms --faults flush-scripts", {"BROKEN  expiry", "has no expiry"}},
    {"blind-del", "--faults flush-scripts", {"BROKEN  exclusion", "two holders"}},
    {"one-node",
     "--ttl 20s --faults restart-empty --seed 5",
     {"begins hold", "restart-empty node 1\n", "two holders"}},
};

static struct program start_homemade(const char *flags, const char *mistake)
{
    return program_start(
        ARGV("sh", "-c", format("exec \"$0\" chaos --duration 4s --workers 2 %s -- \"$@\"", flags),
             built_path("redlock-lab"), source_path("tests/lab/homemade.sh"), mistake),
        NULL);
}

START_TEST(a_classic_mistake_fails_where_the_program_without_it_does_not)
{
    const struct program wrong = start_homemade(mistakes[_i].flags, mistakes[_i].name);
    const struct outcome right = program_finish(start_homemade(mistakes[_i].flags, "none"));
    ck_assert_contains(right.out, "ok      exclusion");
    ck_assert_lacks(right.out, "BROKEN");

    const struct outcome outcome = program_finish(wrong);
    assert_verdict(outcome, 1);
    const char *rest = strstr(outcome.out, "BROKEN");
    for (int i = 0; i < 3 && mistakes[_i].story[i] != NULL; i++) {
        ck_assert_contains(rest, mistakes[_i].story[i]);
        rest = strstr(rest, mistakes[_i].story[i]);
    }
}
END_TEST

START_TEST(the_restart_scenario_tells_a_restart_guard_from_none)
{
    const char *endless_job = "trap '' TERM; while echo $$" APPEND "; do sleep 0.05; done";
    const struct program unguarded =
        program_start(LAB("chaos", "--scenario", "restart", "--", "redlock", "run", "--set",
                          "restart_guard=off", "job", "sh", "-c", endless_job),
                      NULL);
    /* A hold of a fixed length could be over before the lab has paused it. */
    const char *job_until_resumed = "over=false; trap over=true CONT; "
                                    "while echo $$" APPEND " && ! $over; do sleep 0.05; done";
    const struct outcome guarded =
        program_run(LAB("chaos", "--scenario", "restart", "--", "redlock", "run", "job", "sh", "-c",
                        job_until_resumed));
    assert_verdict(guarded, 0);
    ck_assert_contains(guarded.out, "worker 2 is refused");
    const struct outcome outcome = program_finish(unguarded);
    assert_verdict(outcome, 1);
    ck_assert_contains(outcome.out, "of worker 1 writes again");
}
END_TEST

/* The path of a worker's events file ends in its number, so here a word can name its writer. */
START_TEST(each_line_is_put_down_to_the_worker_that_wrote_it)
{
    const char *lines = scratch_path("history.jsonl");
    const char *script =
        format("flock '%s' sh -c 'for i in 1 2 3; do echo ${0##*/}-$$-$i >>$0; done' "
               "\"$REDLOCK_LAB_EVENTS\"",
               scratch_path("lock"));
    program_run(LAB("chaos", "--duration", "1s", "--history", lines, "--", "sh", "-c", script));
    json_t *history = history_read(lines);
    ck_assert_int_ge(history_count(history, "{'event':'line'}"), 12);
    ck_assert_int_eq(history_count(history, "{'event':'violation'}"), 0);
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *event = json_array_get(history, i);
        const char *word = json_string_value(json_object_get(event, "word"));
        if (word != NULL) {
            ck_assert_int_eq(json_integer_value(json_object_get(event, "worker")), word[0] - '0');
        }
    }
    json_decref(history);
}
END_TEST

START_TEST(a_programs_words_stay_text_in_every_report)
{
    const char *script =
        "printf '<a>&\"\\233\\r\\nb\\n\\n <a>&\"\\233 \\n'" APPEND "; exec sleep 50";
    const char *lines = scratch_path("history.jsonl");
    const char *picture = scratch_path("timeline.svg");
    const struct outcome outcome =
        program_run(LAB("chaos", ONE_SECOND_WITH_NO_EXCUSE, "--history", lines, "--svg", picture,
                        "--", "sh", "-c", script));
    assert_verdict(outcome, 1);
    ck_assert_contains(outcome.out, "<a>&\"\\x9b");
    ck_assert_contains(file_text(picture), "&#60;a&#62;&#38;\"\\x9b");
    ck_assert_lacks(file_text(picture), "<a>");
    json_decref(history_read(lines));
}
END_TEST

static const struct {
    const char *name;
    const char *script;
    const char *message;
    const char *bound; /* short only where the lab has to wait it out */
} unusable[] = {
    {"it is missing", "exec /no/such/program", "keeps ending with status 127", "20s"},
    {"it crashes", "ulimit -c 0; kill -ABRT $$", "status 134: Abort", "20s"},
    {"it fails", "echo no module named redis >&2; exit 1", "\n  no module named redis\n", "20s"},
    {"it prints an escape", "printf '\\033[2J\\n'; exit 127", "  \\x1b[2J\n", "20s"},
    {"it writes nothing", "true", "wrote no line", "1s"},
    {"it hangs", "trap '' TERM; sleep 50", "never ended", "1s"},
    {"it floods its output", "yes | head -c 20000000; sleep 50", "never ended", "1s"},
    {"it holds for ever", "while echo a" APPEND "; do sleep 0.1; done", "must end each hold",
     "20s"},
    {"it writes a sentence", "echo got the lock" APPEND, "more than two fields: \"got the lock\"",
     "20s"},
    {"it writes a bad token", "echo a -1" APPEND, "not a whole number", "20s"},
    {"it writes binary", "printf 'a\\0b\\n'" APPEND, "control character: \"a\\x00b\"", "20s"},
    {"it ends no line", "printf %2000s a" APPEND, "does not end", "20s"},
    {"it reuses a word", "echo a $$" APPEND, "but not its token", "20s"},
    {"it overwrites", "echo $$ >\"$REDLOCK_LAB_EVENTS\"; sleep 0.1", "must append", "20s"},
};

START_TEST(a_program_that_cannot_be_judged_is_told_why)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "-N1", "--workers", "2", "--duration", "1s", "--ttl", "100ms",
                        "--bound", unusable[_i].bound, "--", "sh", "-c", unusable[_i].script));
    assert_verdict(outcome, 2);
    ck_assert_contains(outcome.out, "INCONCLUSIVE");
    ck_assert_msg(strstr(format("%s%s", outcome.out, outcome.err), unusable[_i].message) != NULL,
                  "%s: %.2000s%.1000s", unusable[_i].name, outcome.out, outcome.err);
}
END_TEST

static const struct {
    const char *name;
    int signal;
    int status;
} endings[] = {{"Ctrl-C", SIGINT, 130}, {"killed", SIGKILL, 137}};

/* Each worker leaves a daemon: an orphan in a session of its own, which ignores TERM. */
START_TEST(a_programs_daemons_are_paused_with_it_and_end_with_the_run)
{
    const char *script =
        "trap '' TERM; (setsid sleep 50 & echo $!); echo $$" APPEND "; exec sleep 50";
    const char *log = scratch_path("log");
    const struct program lab =
        program_start(LAB("chaos", "-N1", "--workers", "2", "--faults", "pause-worker", "--log",
                          log, "--", "sh", "-c", script),
                      NULL);
    WAIT_UNTIL(count_in(file_text(log), "\n") == 2);
    char *rest = file_text(log);
    const pid_t first = (pid_t)strtol(rest, &rest, 10);
    const pid_t second = (pid_t)strtol(rest, NULL, 10);
    WAIT_UNTIL(process_state(first) == 'T' || process_state(second) == 'T');
    const struct family family = family_of(lab.pid);
    kill(lab.pid, endings[_i].signal);
    assert_verdict(program_finish(lab), endings[_i].status);
    WAIT_UNTIL(process_is_gone(first) && process_is_gone(second));
    for (int i = 0; i < family.count; i++) {
        WAIT_UNTIL(process_is_gone(family.pids[i]));
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chaos on programs");
    suite_add(suite, a_job_under_redlock_run_passes);
    suite_add(suite, the_same_job_with_no_lock_fails);
    suite_add_loop(suite, a_classic_mistake_fails_where_the_program_without_it_does_not, 0,
                   COUNT_OF(mistakes));
    suite_add(suite, the_restart_scenario_tells_a_restart_guard_from_none);
    suite_add(suite, each_line_is_put_down_to_the_worker_that_wrote_it);
    suite_add(suite, a_programs_words_stay_text_in_every_report);
    suite_add_loop(suite, a_program_that_cannot_be_judged_is_told_why, 0, COUNT_OF(unusable));
    suite_add_loop(suite, a_programs_daemons_are_paused_with_it_and_end_with_the_run, 0,
                   COUNT_OF(endings));
    return suite;
}
