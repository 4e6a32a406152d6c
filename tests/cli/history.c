/* history.c: who holds a lock and since when, who held it, and why it was lost. */

#include <stdlib.h>

#include "cli.h"
#include "json.h"
#include "support/many.h"

#define HISTORY ":redlock-history"

static const struct {
    const char *name;
    int64_t round_trip_ms;
} networks[] = {{"no delay", 0}, {"zones", 40}};

static const struct links *start_nodes(int64_t round_trip_ms)
{
    cli_nodes(3);
    const struct links *links = links_start_in_zone(0, round_trip_ms);
    setenv("REDLOCK_NODES", links->nodes, 1);
    return links;
}

static struct program start_job(const char *ttl)
{
    const struct program run =
        START_REDLOCK("run", "--fence", "--ttl", ttl, "--set", "owner=web1", "job", "-c",
                      (WATCHED "echo $REDLOCK_FENCE >token; " READY UNTIL_GO "exit 3"));
    command_await();
    return run;
}

static int64_t number(const char *path)
{
    return strtoll(field(path), NULL, 10);
}

START_TEST(a_hold_is_shown_with_its_owner_start_token_and_exit_status)
{
    start_nodes(networks[_i].round_trip_ms);
    const struct program run = start_job("10m");
    WAIT_UNTIL(nodes_with_key(HISTORY) == 3);
    const int64_t token = strtoll(file_text("token"), NULL, 10);
    read_json(REDLOCK("status", "--json", "job"), 0);
    ck_assert_str_eq(field("owner"), "web1");
    ck_assert_int_eq(number("fence"), token);
    const int64_t since_ms = number("since");
    ck_assert_int_lt(llabs(since_ms - token / 1000), PATIENCE_MS);
    ck_assert_contains(REDLOCK("list").out, file_text("token"));
    ck_assert_contains(REDLOCK("status", "job").out, ", since 2");
    ck_assert_contains(REDLOCK("history").out, "still held\n");

    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 3);
    nodes_replace(0, 1);
    read_json(REDLOCK("history", "--json", "job"), 0);
    ck_assert_str_eq(field("outcome"), "released");
    ck_assert_str_eq(field("exit_status"), "3");
    ck_assert_str_eq(field("owner"), "web1");
    ck_assert_int_eq(number("fence"), token);
    ck_assert_int_lt(llabs(number("start") - since_ms), PATIENCE_MS);
    ck_assert_int_gt(number("end"), number("start"));
    const struct outcome none = REDLOCK("history", "jo");
    ck_assert_str_eq(none.out, "");
    ck_assert_contains(none.err, "no such hold is recorded");
    ck_assert_int_gt(node_pttl(2, HISTORY), 0);

    nodes_each(cluster_kill, 0, 1);
    const struct outcome partial = REDLOCK("history");
    ck_assert_exit(partial, 69);
    ck_assert_contains(partial.out, "released, exit status 3\n");
    ck_assert_contains(partial.err, "may be incomplete");
}
END_TEST

static void add_event(const char *time_s, char digit, const char *owner, const char *event)
{
    nodes_do(0, 0, "XADD " HISTORY " %s000 name job value %s event %s", time_s,
             format("%040d@%s", digit - '0', owner), event);
}

static const struct {
    const char *flag;
    const char *owners;
} questions[] = {
    {"--at=2020-03-01 02:00", "early\n"},
    {"--at=2020-03-01T01:00:45Z", ""},
    {"--at=2020-03-01T04:30+02:00", "crashed\n"},
    {"--at=2020-03-01 04:00:00", "crashed\nlate\n"},
    {"--at=2020-03-01 05:00", ""},
    {"--since=1h", ""},
};

/* The zone is an hour ahead of UTC, where 1583024400 is one o'clock. */
START_TEST(at_picks_the_holds_of_one_minute_or_second)
{
    cli_nodes(1);
    setenv("TZ", "CET-1", 1);
    add_event("1583024430", '1', "early", "r 20000 0 0 0 0 ");
    add_event("1583028000", '2', "crashed", "s 0 0 0 0 -1 ");
    add_event("1583031660", '3', "late", "r 60000 0 0 0 0 ");
    for (int i = 0; i < COUNT_OF(questions); i++) {
        const char *script =
            format("redlock history '%s' | grep -oE 'early|crashed|late'", questions[i].flag);
        ck_assert_str_eq(shell(script).out, questions[i].owners);
    }
    ck_assert_contains(REDLOCK("history").out, "no word from its holder\n");
    ck_assert_exit(REDLOCK("run", "other", "true"), 0);
    ck_assert_contains(REDLOCK("history", "--since", "1h").out, "other");
    ck_assert_contains(shell("before=$(date +%H:%M); redlock run now true; "
                             "redlock history --at $before; redlock history --at $(date +%H:%M)")
                           .out,
                       "now");
    ck_assert_exit(REDLOCK("history", "--at", "2020-02-30 02:00"), 64);
    ck_assert_exit(REDLOCK("history", "--at", "2:00pm"), 64);
}
END_TEST

static const char *owners_at(const char *time)
{
    return shell(format("redlock history --at '2020-10-25 %s' | grep -oE 'summer|between|winter'",
                        time))
        .out;
}

/* On that night the clocks showed 02:30 at 1603585800, and again an hour later. */
START_TEST(at_means_both_of_a_repeated_time_and_refuses_a_skipped_one)
{
    cli_nodes(1);
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    add_event("1603585830", '1', "summer", "r 20000 0 0 0 0 ");
    add_event("1603587600", '2', "between", "r 20000 0 0 0 0 ");
    add_event("1603589430", '3', "winter", "r 20000 0 0 0 0 ");
    ck_assert_str_eq(owners_at("02:30"), "summer\nwinter\n");
    ck_assert_str_eq(owners_at("02:30+01:00"), "winter\n");
    ck_assert_str_eq(owners_at("01:30"), "");
    ck_assert_str_eq(owners_at("03:30"), "");
    const struct outcome skipped = REDLOCK("history", "--at", "2020-03-29 02:30");
    ck_assert_exit(skipped, 64);
    ck_assert_contains(skipped.err, "the clocks skipped");
}
END_TEST

/* A setting cannot have such an owner, but any client can write one. */
START_TEST(names_owners_and_causes_stay_text)
{
    static const char name[] = "a\033[2J\n\"%s";
    cli_nodes(1);
    const char *value = format("%040d@%s", 0, name);
    nodes_do(0, 0, "SET %s %s PX 600000", name, value);
    nodes_do(0, 0, "SET %s:redlock-last %s PX 600000", name, value);
    add_event("1", '1', name, format("l 0 0 0 0 -1 %s", name));
    add_event("2", '2', name, format("b 0 0 0 0 -1 %s", name));
    read_json(REDLOCK("list", "--json"), 0);
    ck_assert_str_eq(field("name"), name);
    ck_assert_str_eq(field("owner"), name);
    ck_assert_str_eq(field("cooldown_owner"), name);

    const struct outcome told[] = {REDLOCK("list"), REDLOCK("status", name),
                                   REDLOCK("run", "-n", "--cooldown", "1s", name, "true"),
                                   REDLOCK("release", "--force", "--cooldown", name),
                                   REDLOCK("history")};
    for (int i = 0; i < COUNT_OF(told); i++) {
        const char *text = format("%s%s", told[i].out, told[i].err);
        assert_printable(text, true);
        ck_assert_int_ge(count_in(text, "a\\x1b[2J\\x0a\"%s"), 2);
        ck_assert_int_eq(count_in(text, "\n\""), 0);
    }
    read_json(REDLOCK("history", "--json", name), 0);
    ck_assert_str_eq(field("name"), name);
    ck_assert_str_eq(field("owner"), name);
}
END_TEST

/* ---- Causes ---- */

enum mishap { BROKEN, TAKEN, DELETED, NO_QUORUM, PAUSED, DATA_LOST };

static const struct {
    enum mishap mishap;
    const char *ttl;
    const char *said;
    const char *recorded;
} losses[] = {
    {BROKEN, "4s", "admin broke it", "broken by admin"},
    {BROKEN, "10m", "admin broke it", "broken by admin"},
    {TAKEN, "4s", "it was taken by web2", "lost: it was taken by web2"},
    {DELETED, "10m", "its key was deleted", "lost: its key was deleted"},
    {NO_QUORUM, "4s",
     "no quorum could renew it\n  127.0.0.1:", "lost: no quorum could renew it; 127"},
    {PAUSED, "2s", "this process was paused for ", "lost: this process was paused for "},
    {DATA_LOST, "4s", "the nodes lost data", "lost: the nodes lost data"},
};

/* With the long ttl it is the release that finds the loss. */
START_TEST(a_loss_is_told_and_recorded_by_its_cause)
{
    const struct links *links = start_nodes(20);
    const struct program run = start_job(losses[_i].ttl);
    WAIT_UNTIL(nodes_with_key("job") == 3);
    switch (losses[_i].mishap) {
    case BROKEN:
        ck_assert_exit(REDLOCK("release", "--force", "--set", "owner=admin", "job"), 0);
        break;
    case TAKEN:
        nodes_do(0, 2, "SET job %s PX 60000", format("%040d@web2", 0));
        break;
    case DELETED:
        nodes_do(0, 2, "DEL job");
        break;
    case NO_QUORUM:
        links_each(links, relay_silence, 1, 2);
        break;
    case PAUSED:
        kill(run.pid, SIGSTOP);
        WAIT_UNTIL(nodes_with_key("job") == 0);
        kill(run.pid, SIGCONT);
        break;
    case DATA_LOST:
        nodes_do(0, 2, "FLUSHALL"); /* the time-out is too long for a reclaim */
        break;
    }
    if (strcmp(losses[_i].ttl, "10m") == 0) {
        scratch_file("go", "");
    }
    await_message(run, losses[_i].said);
    links_each(links, relay_heal, 1, 2);
    cli_use_nodes();
    WAIT_UNTIL(strstr(REDLOCK("history").out, losses[_i].recorded) != NULL);
    ck_assert_int_eq(count_in(REDLOCK("history").out, "web1  "), 1);
    kill(run.pid, SIGKILL);
    program_finish(run);
}
END_TEST

/* ---- Where none is kept ---- */

START_TEST(locks_work_without_a_history_and_the_reports_say_why_there_is_none)
{
    cli_nodes(3);
    ck_assert_exit(shell("redlock acquire --set history=off job && redlock doctor && "
                         "redlock release --force --set history=off job"),
                   0);
    ck_assert_int_eq(nodes_with_key(HISTORY), 0);

    nodes_do(0, 0, "ACL SETUSER default -xadd -xrange");
    nodes_do(1, 1, "SETRANGE ballast 20000000 x"); /* to outweigh buffers that come and go */
    nodes_do(1, 1, "CONFIG SET maxmemory %s",
             format("%lld", (long long)node_info(1, "used_memory") * 11 / 10));
    const struct program run = START_REDLOCK("run", "job", "-c", UNTIL_GO);
    WAIT_UNTIL(nodes_with_key(HISTORY) == 1);
    scratch_file("go", "");
    ck_assert_exit(program_finish(run), 0);
    ck_assert_int_eq(nodes_with_key(HISTORY), 1);
    const struct outcome history = REDLOCK("history");
    ck_assert_exit(history, 0);
    ck_assert_contains(history.out, "released, exit status 0");
    ck_assert_contains(history.err, "xrange");
    ck_assert_contains(history.err, "maxmemory");
    read_json(REDLOCK("doctor", "--json"), 0);
    ck_assert_contains(codes("warnings"), "no_history");
}
END_TEST

/* ---- Its size ---- */

static const struct {
    int name_size;
    size_t holds; /* that are more than it keeps */
} floods[] = {{150, 10000}, {1024, 3000}};

/* With the first of these names an entry is nearly as long as it can be without an empty one. */
START_TEST(the_history_keeps_the_newest_holds_in_a_few_megabytes)
{
    cli_nodes(1);
    redlock_client *client = testbed_client("history=on owner=an-owner-with-a-longish-name");
    enum { AT_ONCE = 500, DIGITS = 3 };
    for (size_t hold = 0; hold < floods[_i].holds; hold += AT_ONCE) {
        struct batch batch;
        batch_start(&batch, client, format("%0*zu", floods[_i].name_size - DIGITS, hold), AT_ONCE,
                    (redlock_options){.ttl_ms = LONG_MS});
        batch_await(&batch);
        batch_end(&batch);
    }
    WAIT_UNTIL(strcmp(node_says(0, "DBSIZE"), "2") == 0); /* the record and the history */
    const char *name = format("%*s", floods[_i].name_size, "the newest");
    ck_assert_ok(try_acquire(client, name, LONG_MS));
    ck_assert_int_lt(strtoll(node_says(0, "MEMORY USAGE " HISTORY " SAMPLES 0"), NULL, 10),
                     5500000);
    ck_assert_str_eq(nodes_keys(), "");

    redlock_history *history = NULL;
    ck_assert_ok(redlock_history_read(client, NULL, &history));
    ck_assert_str_eq(history->missing, "");
    ck_assert_uint_gt(history->row_count, 1000);
    ck_assert_uint_lt(history->row_count, floods[_i].holds);
    redlock_history_free(history);
    read_json(REDLOCK("history", "--json", name), 0);
    ck_assert_str_eq(field("outcome"), "released");
}
END_TEST

/* ---- Slots ---- */

START_TEST(a_semaphore_whose_first_slot_is_free_is_not_free)
{
    start_nodes(networks[_i].round_trip_ms);
    const struct program watch = START_REDLOCK("watch", "pool");
    WAIT_UNTIL(strstr(file_text(watch.out_path), "is free") != NULL);
    ck_assert_exit(shell("for i in 1 2 3; do redlock acquire --ttl 10m --slots 3 pool; done; "
                         "redlock release --force pool"),
                   0);
    read_json(REDLOCK("status", "--json", "pool"), 0);
    ck_assert_str_eq(field("state"), "held");
    ck_assert_str_eq(field("slots_held"), "2");
    WAIT_UNTIL(strstr(file_text(watch.out_path), "has 2 slots held; slot 0 is free") != NULL);
    ck_assert_contains(REDLOCK("status", "--slots", "3", "pool").out, "slot 0 is free\n");
    ck_assert_contains(REDLOCK("history", "pool").out, "pool (slot 2)");
    ck_assert_int_eq(count_in(REDLOCK("history", "pool:redlock-slot2").out, "pool"), 1);
    kill(watch.pid, SIGTERM);
    program_finish(watch);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("history");
    suite_add_loop(suite, a_hold_is_shown_with_its_owner_start_token_and_exit_status, 0,
                   COUNT_OF(networks));
    suite_add(suite, at_picks_the_holds_of_one_minute_or_second);
    suite_add(suite, at_means_both_of_a_repeated_time_and_refuses_a_skipped_one);
    suite_add(suite, names_owners_and_causes_stay_text);
    suite_add_loop(suite, a_loss_is_told_and_recorded_by_its_cause, 0, COUNT_OF(losses));
    suite_add(suite, locks_work_without_a_history_and_the_reports_say_why_there_is_none);
    suite_add_loop(suite, the_history_keeps_the_newest_holds_in_a_few_megabytes, 0,
                   COUNT_OF(floods));
    suite_add_loop(suite, a_semaphore_whose_first_slot_is_free_is_not_free, 0, COUNT_OF(networks));
    return suite;
}
