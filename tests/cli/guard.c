/* guard.c: the command on nodes that are new, or have lost data. */

#include <stdlib.h>

#include "cli.h"
#include "json.h"

/* With time-outs that a loaded machine meets, and that still leave time to reclaim a lock. */
static void use_nodes(void)
{
    cli_use_nodes();
    scratch_file("timeouts.conf", "timeout = 2s\nconnect_timeout = 2s\n");
}

static void restart_all(void)
{
    nodes_each(cluster_kill, 0, cluster_size(cluster) - 1);
    nodes_each(cluster_start_empty, 0, cluster_size(cluster) - 1);
}

static void flush_all(void)
{
    nodes_do(0, cluster_size(cluster) - 1, "FLUSHALL");
}

/* ---- New nodes ---- */

START_TEST(trust_lets_new_nodes_vote_at_once)
{
    nodes_start_untrusted(3);
    cli_use_nodes();
    ck_assert_exit(REDLOCK("run", "-w0", "job", "true"), 69);
    ck_assert_exit(REDLOCK("trust", "job"), 64);
    const struct outcome trust = REDLOCK("trust");
    ck_assert_exit(trust, 0);
    ck_assert_str_eq(trust.err, "");
    ck_assert_exit(REDLOCK("run", "-w0", "--ttl=1h", "job", "true"), 0);
}
END_TEST

static void assert_trust_refuses(int status)
{
    const struct outcome outcome = REDLOCK("trust");
    ck_assert_exit(outcome, status);
    ck_assert_contains(outcome.err, "--force");
}

START_TEST(trust_needs_force_where_a_lock_may_be_held)
{
    cli_nodes(3);
    const char *value = cli_acquire("job", "1m");
    assert_trust_refuses(75);
    ck_assert_exit(REDLOCK("release", "job", value), 0);
    cluster_start_empty(cluster, 0);
    assert_trust_refuses(75);
    ck_assert_exit(REDLOCK("trust", "--force"), 0);
    read_json(REDLOCK("doctor", "--json"), 0);
    ck_assert_str_eq(field("nodes.0.last_loss"), "trust");
    nodes_do(2, 2, "CONFIG SET requirepass other");
    assert_trust_refuses(69);
}
END_TEST

static const struct {
    const char *name;
    const char *line;
} first_tries[] = {
    {"run", "redlock run -n --set max_ttl=2s --ttl 2s job echo granted"},
    {"acquire", "redlock acquire -n --set max_ttl=2s --ttl 2s job"},
    {"hold", "redlock hold -n --set max_ttl=2s --ttl 2s job </dev/null"},
};

START_TEST(nonblock_waits_out_a_short_youth_and_says_so_once)
{
    nodes_start_untrusted(1);
    cli_use_nodes();
    flush_all();
    const struct outcome outcome = shell(first_tries[_i].line);
    ck_assert_exit(outcome, 0);
    ck_assert_str_ne(outcome.out, "");
    ck_assert_int_eq(count_in(outcome.err, "redlock: "), 1);
    ck_assert_contains(outcome.err, "votes in");
    ck_assert_contains(outcome.err, "redlock trust");
}
END_TEST

START_TEST(a_bounded_wait_or_a_long_youth_is_no_quorum_and_never_busy)
{
    nodes_start_untrusted(1);
    cli_use_nodes();
    ck_assert_exit(REDLOCK("run", "-E0", "-w0", "job", "true"), 69);
    ck_assert_exit(REDLOCK("run", "-E0", "-w0", "-n", "job", "true"), 69);
    ck_assert_exit(REDLOCK("run", "-E0", "-w100ms", "job", "true"), 69);
    ck_assert_exit(REDLOCK("run", "-E0", "-n", "--ttl=1h", "job", "true"), 69);
}
END_TEST

START_TEST(doctor_and_status_give_each_node_its_age_and_last_loss)
{
    nodes_start_aged(3, HOUR_S);
    cli_use_nodes();
    ck_assert_exit(REDLOCK("doctor"), 0);
    nodes_do(1, 2, "FLUSHALL");

    read_json(REDLOCK("doctor", "--json"), 1);
    ck_assert_str_eq(codes("problems"), "no_quorum");
    ck_assert_contains(codes("warnings"), "young");
    ck_assert_contains(field("warnings"), "redlock trust");
    ck_assert_str_eq(field("nodes.0.last_loss"), "start");
    ck_assert_int_gt(strtol(field("nodes.0.age_ms"), NULL, 10), 3500000);
    ck_assert_str_eq(field("nodes.1.last_loss"), "flush");
    ck_assert_int_gt(strtol(field("nodes.1.barred_ms"), NULL, 10), 0);
    ck_assert_int_eq(count_in(REDLOCK("doctor").out, "s (flush)"), 2);
    const char *metrics = REDLOCK("doctor", "--prometheus").out;
    ck_assert_int_eq(count_in(metrics, "\nredlock_node_age_seconds{"), 3);
    ck_assert_int_eq(count_in(metrics, "last_loss=\"flush\""), 2);

    ck_assert_int_eq(count_in(REDLOCK("status", "job").out, "s (flush)"), 2);
    read_json(REDLOCK("status", "--json", "job"), 75);
    ck_assert_int_gt(strtol(field("nodes.0.age_ms"), NULL, 10), 3500000);
    ck_assert_str_eq(field("nodes.2.last_loss"), "flush");
}
END_TEST

/* ---- A release by value ---- */

static const struct {
    const char *name;
    const char *flags;
    int keys;
} kinds[] = {
    {"plain", "", 1},
    {"two names", "--also other", 2},
    {"slot", "--slots 3", 1},
    {"shared", "--shared", 1},
};

START_TEST(release_deletes_the_keys_on_young_nodes)
{
    cli_nodes(3);
    const char *flags = kinds[_i].flags;
    ck_assert_exit(shell(format("redlock acquire --ttl 1m %s job >value", flags)), 0);
    WAIT_UNTIL(count_in(nodes_keys(), "\n") ==
               3 * 2 * kinds[_i].keys); /* with the holder's notes */
    nodes_do(0, 2, "SAVE");
    nodes_each(cluster_start_with_data, 0, 2);

    const char *release = format("redlock release %s job \"$(cat value)\"", flags);
    const struct outcome outcome = shell(release);
    ck_assert_exit(outcome, 0);
    ck_assert_contains(outcome.err, "released \"job\"");
    ck_assert_str_eq(REDLOCK("list", "--json").out, "");
    ck_assert_exit(shell(release), 76);
}
END_TEST

/* ---- A leader and a standby ---- */

static const struct {
    const char *name;
    int nodes;
    const char *ttl;
    void (*strike)(void);
} losses[] = {
    {"all nodes restart", 3, "10s", restart_all},
    {"the only node restarts", 1, "10s", restart_all},
    {"all nodes are flushed", 3, "10s", flush_all},
    {"a flush, with a grace that is longer than the horizon", 3, "1h", flush_all},
};

static struct program start_standby(const char *ttl)
{
    const struct program standby = START_REDLOCK("run", "-v", "--ttl", ttl, "job", "touch", "ran");
    await_message(standby, "; waiting");
    return standby;
}

START_TEST(the_leader_works_on_through_a_loss_of_data)
{
    nodes_start(losses[_i].nodes);
    use_nodes();
    const char *ttl = losses[_i].ttl;
    const struct program leader =
        START_REDLOCK("run", "--ttl", ttl, "job", "-c",
                      (WATCHED READY UNTIL_GO "redlock run -n --reentrant job true"));
    command_await();
    WAIT_UNTIL(nodes_with_key("job") == losses[_i].nodes);
    const char *value = node_says(0, "GET job");
    const struct program standby = start_standby(ttl);

    losses[_i].strike();
    WAIT_UNTIL(nodes_with_value("job", value) == losses[_i].nodes);
    await_message(standby, "may have lost data");
    ck_assert(command_lives());
    ck_assert(!file_exists("ran"));

    scratch_file("go", "");
    const struct outcome outcome = program_finish(leader);
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.err, "");
    ck_assert_exit(REDLOCK("trust", "--force"), 0);
    ck_assert_exit(program_finish(standby), 0);
}
END_TEST

START_TEST(a_step_of_every_clock_never_runs_both_jobs)
{
    nodes_start_aged(3, HOUR_S);
    use_nodes();
    const struct program leader = START_REDLOCK("run", "--set=max_ttl=2s", "--ttl=2s", "--grace=0",
                                                "job", "-c", (WATCHED READY "exec sleep 60"));
    const pid_t job = command_await();
    const struct program standby = START_REDLOCK("run", "-v", "--set=max_ttl=2s", "--ttl=2s", "job",
                                                 "-c", format("! kill -0 %d", (int)job));
    await_message(standby, "; waiting");
    for (int node = 0; node < 3; node++) {
        node_set_clock(node, 2 * HOUR_S);
    }
    ck_assert_exit(program_finish(standby), 0);
    ck_assert_exit(program_finish(leader), 76);
}
END_TEST

/* ---- A validity that drops ---- */

/* Two of three nodes lose the key, and refuse to take it back. */
static void block_reclaim(void)
{
    WAIT_UNTIL(nodes_with_key("job") == 3);
    nodes_do(1, 2, "EVAL %s 0", "redis.call('flushall') redis.call('set', 'job', 'rival')");
}

static int64_t last_valid_until(struct program hold)
{
    const char *text = file_text(hold.out_path);
    const char *colon = strrchr(text, ':');
    return colon != NULL && strchr(colon, '\n') != NULL ? strtoll(colon + 1, NULL, 10) : 0;
}

START_TEST(hold_tells_of_a_drop_and_of_the_recovery)
{
    nodes_start(3);
    use_nodes();
    const struct program hold =
        program_start(ARGV("sh", "-c", "{ " UNTIL_GO "} | redlock hold --ttl 1h job"), NULL);
    WAIT_UNTIL(last_valid_until(hold) > 0);
    const int64_t half_ms = last_valid_until(hold) - HOUR_S * 1000 / 2;
    block_reclaim();
    WAIT_UNTIL(last_valid_until(hold) < half_ms);
    nodes_do(1, 2, "DEL job");
    WAIT_UNTIL(last_valid_until(hold) > half_ms);
    scratch_file("go", "");
    ck_assert_exit(program_finish(hold), 0);
}
END_TEST

START_TEST(the_watchdog_keeps_a_deadline_that_has_dropped)
{
    nodes_start(3);
    use_nodes();
    /* The drift puts 1.5 s between the KILL and the rival's grant. */
    const struct program run =
        START_REDLOCK("run", "--ttl=1h", "--set=drift_factor=0.1", "job", "-c",
                      (WATCHED "trap 'touch warned' TERM; " READY UNTIL_GO));
    command_await();
    block_reclaim();
    WAIT_UNTIL(file_exists("warned"));
    kill(run.pid, SIGSTOP);
    struct outcome rival;
    do { /* a refill that was on its way can land after a deletion */
        nodes_do(0, 2, "DEL job");
        rival = REDLOCK("acquire", "-n", "job");
    } while (rival.status == 75);
    ck_assert_exit(rival, 0);
    ck_assert_msg(!command_lives(), "a rival has the lock and the command lives");
    kill(run.pid, SIGCONT);
    ck_assert_exit(program_finish(run), 76);
}
END_TEST

START_TEST(a_lost_lock_does_not_get_the_grace_of_a_long_ttl)
{
    cli_nodes(1);
    const struct program run =
        START_REDLOCK("run", "--ttl=1h", "job", "-c", (WATCHED "trap '' TERM; " READY UNTIL_GO));
    command_await();
    ck_assert_exit(REDLOCK("release", "--force", "job"), 0);
    nodes_do(0, 0, "SAVE");
    cluster_start_with_data(cluster, 0);
    ck_assert_exit(program_finish(run), 76);
    ck_assert(!command_lives());
}
END_TEST

START_TEST(young_nodes_without_a_key_confirm_neither_a_list_nor_a_break)
{
    cli_nodes(3);
    nodes_do(0, 2, "FLUSHALL");
    struct outcome outcome = REDLOCK("list", "--set", "max_ttl=10m");
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, "is young (flush");
    outcome = REDLOCK("release", "--force", "--set", "max_ttl=10m", "job");
    ck_assert_exit(outcome, 69);
    ck_assert_contains(outcome.err, "may not be broken");
    ck_assert_lacks(outcome.err, "broke \"job\"");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("guard");
    suite_add(suite, trust_lets_new_nodes_vote_at_once);
    suite_add(suite, trust_needs_force_where_a_lock_may_be_held);
    suite_add_loop(suite, nonblock_waits_out_a_short_youth_and_says_so_once, 0,
                   COUNT_OF(first_tries));
    suite_add(suite, a_bounded_wait_or_a_long_youth_is_no_quorum_and_never_busy);
    suite_add(suite, doctor_and_status_give_each_node_its_age_and_last_loss);
    suite_add_loop(suite, release_deletes_the_keys_on_young_nodes, 0, COUNT_OF(kinds));
    suite_add_loop(suite, the_leader_works_on_through_a_loss_of_data, 0, COUNT_OF(losses));
    suite_add(suite, a_step_of_every_clock_never_runs_both_jobs);
    suite_add(suite, hold_tells_of_a_drop_and_of_the_recovery);
    suite_add(suite, the_watchdog_keeps_a_deadline_that_has_dropped);
    suite_add(suite, a_lost_lock_does_not_get_the_grace_of_a_long_ttl);
    suite_add(suite, young_nodes_without_a_key_confirm_neither_a_list_nor_a_break);
    return suite;
}
