/* chaos.c: seeded chaos runs. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "lab/lab.h"

START_TEST(a_seed_repeats_its_schedule)
{
    const struct outcome drawn = program_run(LAB("chaos", "--dry-run"));
    ck_assert_exit(drawn, 0);
    ck_assert_contains(drawn.out, "pause-worker");
    const long seed = strtol(drawn.out + strlen("seed "), NULL, 10);
    const char *same = program_run(LAB("chaos", "--dry-run", "--seed", format("%ld", seed))).out;
    const char *next =
        program_run(LAB("chaos", "--dry-run", "--seed", format("%ld", seed + 1))).out;
    ck_assert(strcmp(same, drawn.out) == 0);
    ck_assert_contains(next, "\n");
    ck_assert(strcmp(strchr(next, '\n'), strchr(drawn.out, '\n')) != 0);
}
END_TEST

/* The run did each fault of the dry run, in its order and on its nodes, and no other. */
static void assert_follows(const json_t *history, const char *schedule)
{
    const char *line = strchr(schedule, '\n') + 1;
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *event = json_array_get(history, i);
        const char *fault = json_string_value(json_object_get(event, "fault"));
        if (fault != NULL) {
            const int length = (int)strcspn(line, "\n");
            const char *planned = format("%.*s", length, line);
            const json_t *node = json_array_get(json_object_get(event, "nodes"), 0);
            ck_assert_contains(planned, format("s  %s ", fault));
            if (node != NULL) {
                ck_assert_contains(planned, format(" %d", (int)json_integer_value(node)));
            }
            line += length + 1;
        }
    }
    ck_assert_str_eq(line, "");
}

static const char all_but_losses[] =
    "kill,restart-empty,restart-data,freeze,flush-scripts,cut,blackhole,"
    "delay,reset,outage,pause-worker,kill-worker,silence,change-list";

#define SHORT_RUN                                                                                  \
    "chaos", "--seed", "1", "--duration", "10s", "--ttl", "400ms", "--at-once", "1", "--faults",   \
        all_but_losses

START_TEST(a_short_run_with_every_fault_passes)
{
    const char *lines = scratch_path("history.jsonl");
    const char *picture = scratch_path("timeline.svg");
    const struct outcome outcome =
        program_run(LAB(SHORT_RUN, "--history", lines, "--svg", picture));
    ck_assert_msg(outcome.status == 0, "%.3000s\n%.500s", outcome.out, outcome.err);
    ck_assert_contains(outcome.out, "never killed:");

    json_t *history = history_read(lines);
    assert_follows(history, program_run(LAB(SHORT_RUN, "--dry-run")).out);
    for (const char *const *fault = ARGV("kill", "restart-empty", "restart-data", "freeze",
                                         "flush-scripts", "cut", "blackhole", "delay", "reset",
                                         "outage", "pause-worker", "kill-worker", "silence");
         *fault != NULL; fault++) {
        ck_assert_msg(history_count(history, format("{'fault':'%s'}", *fault)) > 0, "%s", *fault);
    }
    for (const char *const *event = ARGV("refusal", "extend", "release", "write", "key", "usage");
         *event != NULL; event++) {
        ck_assert_msg(history_count(history, format("{'event':'%s'}", *event)) > 0, "%s", *event);
    }
    const int grants = history_count(history, "{'event':'grant'}");
    ck_assert_contains(outcome.out, format("PASS: grants %d, ", grants));
    ck_assert_int_eq(history_count(history, format("{'verdict':'PASS','grants':%d}", grants)), 1);
    json_decref(history);

    const char *svg = file_text(picture);
    int holds = -1; /* one is in the legend */
    for (const char *rest = svg; (rest = strstr(rest, "<rect class='hold'")) != NULL; rest++) {
        holds++;
    }
    ck_assert_int_eq(holds, grants);
    ck_assert_contains(svg, ">worker 4<");
    ck_assert_contains(svg, ">node 5<");
    ck_assert_contains(svg, "<title>freeze node ");
    ck_assert_contains(svg, "</svg>\n");
}
END_TEST

START_TEST(a_run_in_which_all_nodes_lose_data_passes_under_a_prefix)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "--seed", "1", "--duration", "7s", "--faults", "forget,swap,evict",
                        "--set", "prefix=app:"));
    ck_assert_msg(outcome.status == 0, "%.3000s\n%.500s", outcome.out, outcome.err);
    ck_assert_contains(outcome.out, "max_ttl 500ms");
    ck_assert_contains(outcome.out, "nodes 1,2,3,4,5");
}
END_TEST

/* Returns the family of a run once it has paused a worker, which is then `*paused`. */
static struct family await_pause(pid_t lab, pid_t *paused)
{
    struct family family;
    const char *stopped = NULL;
    WAIT_UNTIL((family = family_of(lab), stopped = strchr(family.states, 'T')) != NULL);
    *paused = family.pids[stopped - family.states];
    return family;
}

START_TEST(nothing_is_left_when_a_run_is_killed_with_a_worker_paused)
{
    const struct program lab = program_start(LAB("chaos", "--faults", "pause-worker"), NULL);
    pid_t paused = 0;
    const struct family family = await_pause(lab.pid, &paused);
    ck_assert_int_eq(family.count, 12); /* links, monitor, 4 workers, supervisor, 5 servers */
    char *data = realpath(format("/proc/%d/cwd", (int)family.pids[family.count - 1]), NULL);
    ck_assert_ptr_nonnull(data);
    ck_assert_contains(data, "/redlock-lab.");
    kill(lab.pid, SIGKILL);
    program_finish(lab);
    for (int i = 0; i < family.count; i++) {
        WAIT_UNTIL(process_is_gone(family.pids[i]));
    }
    *strrchr(data, '/') = '\0';
    ck_assert(!file_exists(data));
    free(data);
}
END_TEST

START_TEST(a_worker_that_dies_unplanned_fails_an_interrupted_run)
{
    const struct program lab = program_start(LAB("chaos", "--faults", "pause-worker"), NULL);
    pid_t paused = 0;
    await_pause(lab.pid, &paused);
    kill(paused, SIGKILL);
    kill(lab.pid, SIGINT);
    const struct outcome outcome = program_finish(lab);
    ck_assert_exit(outcome, 1);
    ck_assert_contains(outcome.out, "Interrupted");
    ck_assert_contains(outcome.out, "ended with status 137");
}
END_TEST

START_TEST(in_zones_every_grant_takes_a_round_trip)
{
    const char *lines = scratch_path("history.jsonl");
    const struct outcome outcome =
        program_run(LAB("chaos", "--duration", "2s", "--rtt", "80ms", "--faults", "flush-scripts",
                        "--history", lines));
    ck_assert_contains(outcome.out, "ttl 800ms, max_ttl 800ms");
    ck_assert_contains(outcome.out, "needless refusals ");
    json_t *history = history_read(lines);
    ck_assert_int_gt(history_count(history, "{'event':'grant'}"), 0);
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *event = json_array_get(history, i);
        if (strcmp(json_string_value(json_object_get(event, "event")), "grant") == 0) {
            ck_assert_int_ge(json_integer_value(json_object_get(event, "at_us")) -
                                 json_integer_value(json_object_get(event, "since_us")),
                             80000);
        }
    }
    json_decref(history);
}
END_TEST

static const char *const kinds[] = {"names", "shared", "slots", "reentry"};

/* The mutants of each kind rely on this run. */
START_TEST(each_kind_of_lock_passes_while_the_list_changes)
{
    const struct outcome outcome =
        program_run(LAB("chaos", "--kind", kinds[_i], "--seed", "1", "--duration", "4s", "--ttl",
                        "400ms", "--faults", "change-list,reset,flush-scripts"));
    ck_assert_msg(outcome.status == 0, "%.3000s\n%.500s", outcome.out, outcome.err);
    ck_assert_contains(outcome.out, format("kind %s", kinds[_i]));
    ck_assert_contains(outcome.out, "lists   changed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chaos runs");
    suite_add(suite, a_seed_repeats_its_schedule);
    suite_add(suite, a_short_run_with_every_fault_passes);
    suite_add(suite, a_run_in_which_all_nodes_lose_data_passes_under_a_prefix);
    suite_add(suite, nothing_is_left_when_a_run_is_killed_with_a_worker_paused);
    suite_add(suite, a_worker_that_dies_unplanned_fails_an_interrupted_run);
    suite_add(suite, in_zones_every_grant_takes_a_round_trip);
    suite_add_loop(suite, each_kind_of_lock_passes_while_the_list_changes, 0, COUNT_OF(kinds));
    return suite;
}
