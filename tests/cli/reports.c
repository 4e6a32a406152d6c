/* reports.c: what status and doctor say, to people and to programs. */

#include <stdlib.h>

#include "cli.h"
#include "json.h"
#include "support/impostor.h"

/* Runs doctor in both forms, and returns the one for people. */
static const char *assert_diagnosis(const char *problems, const char *warnings)
{
    const bool fit = problems[0] == '\0';
    read_json(REDLOCK("doctor", "--json"), fit ? 0 : 1);
    const struct outcome outcome = REDLOCK("doctor");
    ck_assert_msg(strcmp(codes("problems"), problems) == 0 &&
                      strcmp(codes("warnings"), warnings) == 0,
                  "%s; %s\n%s", codes("problems"), codes("warnings"), outcome.out);
    ck_assert_str_eq(field("fit"), fit ? "true" : "false");
    ck_assert_exit(outcome, fit ? 0 : 1);
    ck_assert_contains(outcome.out, fit ? "\nFit for locks" : "\nNOT fit for locks");
    return outcome.out;
}

START_TEST(status_tells_held_from_free_and_from_not_knowing)
{
    cli_nodes(3);
    ck_assert_contains(REDLOCK("status", "job").out, "\"job\" is free");
    read_json(REDLOCK("status", "--json", "job"), 1);
    ck_assert_str_eq(field("state"), "free");
    ck_assert_str_eq(field("value"), "null");

    read_json(REDLOCK("acquire", "--json", "--ttl", "1h", "--set", "owner=web1", "job"), 0);
    const char *value = field("value");
    ck_assert_str_eq(field("fence"), "null");
    ck_assert_int_gt(strtol(field("validity_ms"), NULL, 10), 3000000);
    cluster_kill(cluster, 2);
    const struct outcome held = REDLOCK("status", "job");
    ck_assert_exit(held, 0);
    ck_assert_contains(held.out, "is held by web1, with 59m");
    ck_assert_contains(held.out, value);
    ck_assert_contains(held.out, "connection refused");
    read_json(REDLOCK("status", "--json", "job"), 0);
    ck_assert_str_eq(field("owner"), "web1");
    ck_assert_str_eq(field("value"), value);
    ck_assert_int_gt(strtol(field("ttl_ms"), NULL, 10), 3000000);
    ck_assert_str_eq(field("nodes.2.address"), cluster_address(cluster, 2));
    ck_assert_str_eq(field("nodes.2.state"), "unknown");

    nodes_do(1, 1, "DEL job");
    ck_assert_exit(REDLOCK("status", "job"), 75);
    cluster_kill(cluster, 0);
    ck_assert_exit(REDLOCK("status", "job"), 69);
}
END_TEST

START_TEST(a_key_of_another_type_counts_as_held)
{
    cli_nodes(1);
    nodes_do(0, 0, "RPUSH job item");
    ck_assert_contains(REDLOCK("status", "job").out, "not a string, with no expiry");
    read_json(REDLOCK("status", "--json", "job"), 0);
    ck_assert_str_eq(field("state"), "other_type");
    ck_assert_str_eq(field("ttl_ms"), "-1");

    nodes_do(0, 0, "ACL SETUSER default -zscore");
    ck_assert_contains(REDLOCK("status", "job").out, "not a string, with no expiry");
}
END_TEST

START_TEST(binary_values_and_odd_names_stay_text)
{
    const char *name = "caf\xc3\xa9 \x1b[2J\n\"%s\xc2\x9b";
    const char *shown = "caf\xc3\xa9 \\x1b[2J\\x0a\"%s\\xc2\\x9b";
    cli_nodes(1);
    nodes_do(0, 0, "SET %s %b", name, "\0\xff\x1b]0;x\a", (size_t)8);

    const struct outcome outcome = REDLOCK("status", name);
    assert_printable(outcome.out, false);
    ck_assert_contains(outcome.out, shown);
    ck_assert_contains(outcome.out, "\\x00\\xff\\x1b]0;x\\x07");
    read_json(REDLOCK("status", "--json", name), 0);
    ck_assert_str_eq(field("name"), name);
    ck_assert_str_eq(field("owner"), "null");
    ck_assert_str_eq(field("value_hex"), "00ff1b5d303b7807");

    ck_assert_contains(REDLOCK("run", "-nv", name, "true").err, shown);
    assert_printable(REDLOCK("run", "-nv", name, "true").err, false);
    assert_printable(REDLOCK("run", "-v", format("%s2", name), name).err, false);
    assert_printable(REDLOCK(name).err, false);
    read_json(REDLOCK("acquire", "--json", "--fence", "\xff"), 0);
    ck_assert_str_eq(field("name"), "\\xff");
    ck_assert_int_gt(strtoll(field("fence"), NULL, 10), 0);
}
END_TEST

START_TEST(doctor_describes_each_node_and_counts_the_failures_to_spare)
{
    cli_nodes(5);
    const char *text = assert_diagnosis("", "same_host");
    ck_assert_contains(text, "survives 2 more failures");
    ck_assert_contains(text, "acquire extend release");
    ck_assert_str_eq(field("spare"), "2");
    ck_assert_str_eq(field("nodes.4.role"), "primary");
    ck_assert_str_eq(field("nodes.4.persistence"), "none");
    ck_assert_str_eq(field("nodes.4.can.wake"), "true");
    ck_assert_contains(node_says(4, "INFO server"), format(":%s\r", field("nodes.4.version")));

    nodes_each(cluster_kill, 0, 1);
    ck_assert_contains(assert_diagnosis("", "unreachable same_host"), "the next failure");
    ck_assert_str_eq(field("warnings.0.nodes.1"), cluster_address(cluster, 1));
    ck_assert_str_eq(field("nodes.0.uptime_s"), "null");
    cluster_kill(cluster, 2);
    assert_diagnosis("no_quorum", "unreachable same_host");
}
END_TEST

START_TEST(doctor_warns_of_an_even_count_and_of_a_single_node)
{
    cli_nodes(2);
    ck_assert_contains(assert_diagnosis("", "same_host even_count"),
                       "needs 2: no failure can be survived");
    setenv("REDLOCK_NODES",
           format("%s,%s", cluster_socket(cluster, 0), cluster_address(cluster, 1)), 1);
    assert_diagnosis("", "same_host even_count");
    setenv("REDLOCK_NODES", cluster_address(cluster, 0), 1);
    ck_assert_contains(assert_diagnosis("", "single_node"), "needs 1: no failure can be survived");
}
END_TEST

static const struct {
    const char *commands; /* for one node of three, with semicolons between */
    const char *problems;
    const char *warnings;
    const char *says;
} faults[] = {
    {"CONFIG SET requirepass other", "denied", "same_host", "password"},
    {"CONFIG SET maxmemory 1gb;CONFIG SET maxmemory-policy volatile-lru", "", "evicts same_host",
     "noeviction"},
    {"CONFIG SET maxmemory-policy allkeys-lru", "", "same_host", "Fit"},
    {"CONFIG SET maxmemory 1", "", "unavailable same_host", "memory"},
    {"ACL SETUSER default -del", "cannot_release", "same_host", "not released"},
    {"ACL SETUSER default -set", "denied", "same_host", "ACL"},
    {"ACL SETUSER default -pexpire", "", "cannot_extend same_host", "+pexpire"},
    {"ACL SETUSER default -time", "", "cannot_fence same_host", "+time"},
    {"ACL SETUSER default resetchannels", "", "cannot_wake same_host", "channel"},
    {"ACL SETUSER default -info", "denied", "same_host", "+info"},
};

START_TEST(doctor_finds_each_fault_of_one_node)
{
    cli_nodes(3);
    for (char *commands = format("%s", faults[_i].commands); commands != NULL;) {
        nodes_do(1, 1, strsep(&commands, ";"));
    }
    ck_assert_contains(assert_diagnosis(faults[_i].problems, faults[_i].warnings), faults[_i].says);
}
END_TEST

START_TEST(a_replica_or_a_duplicate_makes_the_deployment_unfit)
{
    cli_nodes(3);
    nodes_do(2, 2, "REPLICAOF 127.0.0.1 %d", cluster_spare_port(cluster));
    ck_assert_contains(assert_diagnosis("unfit", "same_host"), "replica");
    ck_assert_str_eq(field("voters"), "2");
    setenv("REDLOCK_NODES",
           format("%s,%s,%s", cluster_address(cluster, 0), cluster_address(cluster, 1),
                  cluster_socket(cluster, 1)),
           1);
    assert_diagnosis("unfit", "same_host");
    ck_assert_str_eq(field("voters"), "2");
}
END_TEST

START_TEST(nodes_that_cannot_renew_or_are_barred_as_young_are_not_fit)
{
    nodes_start_untrusted(1);
    cli_use_nodes();
    assert_diagnosis("no_quorum", "young single_node");
    ck_assert_exit(REDLOCK("trust"), 0);
    nodes_do(0, 0, "ACL SETUSER default -pexpire");
    assert_diagnosis("cannot_renew", "cannot_extend single_node");
}
END_TEST

START_TEST(doctor_tries_its_keys_beside_a_name_that_the_acl_allows)
{
    cli_nodes(1);
    const char *value = cli_acquire("jobs:nightly", "1m");
    nodes_do(0, 0, "ACL SETUSER default resetkeys ~jobs:* ~" RECORD_KEY);
    ck_assert_contains(assert_diagnosis("no_quorum denied", "single_node"), "doctor NAME");
    ck_assert_exit(REDLOCK("doctor", "jobs:nightly"), 0);
    ck_assert(node_holds(0, "jobs:nightly", value));
}
END_TEST

static const struct {
    const char *name;
    int offset_s;
} clocks[] = {
    {"ahead of", HOUR_S},
    {"behind", -HOUR_S},
};

START_TEST(doctor_warns_of_a_clock_that_is_ahead_or_behind)
{
    nodes_start_aged(3, 0);
    cli_use_nodes();
    nodes_trust(cluster_nodes(cluster), "");
    assert_diagnosis("", "same_host");
    node_set_clock(1, clocks[_i].offset_s);
    ck_assert_contains(assert_diagnosis("", "clock_offset same_host"),
                       format("%s this machine's", clocks[_i].name));
    ck_assert_str_eq(field("warnings.0.nodes.0"), cluster_address(cluster, 1));
    const long long offset_s = strtoll(field("nodes.1.clock_offset_ms"), NULL, 10) / 1000;
    ck_assert_int_lt(llabs(offset_s - clocks[_i].offset_s), 30);
}
END_TEST

static const char *warnings_without_the_guard(void)
{
    read_json(REDLOCK("doctor", "--json", "--set", "restart_guard=off"), 0);
    return codes("warnings");
}

START_TEST(doctor_warns_of_a_primary_that_has_replicas_or_was_one)
{
    cli_nodes(2);
    nodes_do(0, 0, "CONFIG SET repl-diskless-sync-delay 0");
    nodes_do(1, 1, "REPLICAOF 127.0.0.1 %d", cluster_port(cluster, 0));
    WAIT_UNTIL(strstr(node_says(1, "INFO replication"), "master_link_status:up") != NULL);
    setenv("REDLOCK_NODES", cluster_address(cluster, 0), 1);
    assert_diagnosis("", "single_node");
    ck_assert_str_eq(warnings_without_the_guard(), "has_replicas not_durable single_node");

    nodes_do(1, 1, "REPLICAOF NO ONE");
    setenv("REDLOCK_NODES", cluster_address(cluster, 1), 1);
    assert_diagnosis("no_quorum", "young single_node");
    ck_assert_str_eq(field("nodes.0.last_loss"), "failover");
    ck_assert_str_eq(warnings_without_the_guard(), "promoted not_durable single_node");
}
END_TEST

START_TEST(without_the_guard_doctor_warns_unless_every_write_is_synced)
{
    cli_nodes(1);
    ck_assert_str_eq(warnings_without_the_guard(), "not_durable single_node");
    node_start_with(0, ARGV("--appendonly", "yes", "--appendfsync", "always"));
    ck_assert_str_eq(warnings_without_the_guard(), "single_node");
    nodes_do(0, 0, "CONFIG SET no-appendfsync-on-rewrite yes");
    ck_assert_str_eq(warnings_without_the_guard(), "not_durable single_node");
    nodes_do(0, 0, "CONFIG SET maxmemory 1gb");
    nodes_do(0, 0, "CONFIG SET maxmemory-policy volatile-lru");
    read_json(REDLOCK("doctor", "--json", "--set", "restart_guard=off"), 1);
    ck_assert_str_eq(codes("problems"), "evicts");
}
END_TEST

static const struct {
    const char *field;
    const char *renamed;
    const char *warnings;
    const char *eviction;
} omissions[] = {
    {"\nmaxmemory:", "\nunheardof:", "cannot_wake single_node", "null"},
    {"\nrun_id:", "\nno_one:", "cannot_wake no_run_id single_node", "none"},
    {"\nuptime_in_seconds:", "\nuptime_in_moments:", "cannot_wake single_node", "none"},
};

START_TEST(doctor_warns_of_what_a_server_does_not_tell)
{
    cli_nodes(1);
    nodes_do(0, 0, "CONFIG SET maxmemory-policy volatile-lru");
    nodes_do(0, 0, "ACL SETUSER default -publish"); /* the impostor takes no second connection */
    struct impostor impostor;
    impostor_start_disguised(&impostor, omissions[_i].field, omissions[_i].renamed);
    setenv("REDLOCK_NODES", impostor.address, 1);
    assert_diagnosis("", omissions[_i].warnings);
    ck_assert_str_eq(field("nodes.0.eviction"), omissions[_i].eviction);
    impostor_stop(&impostor);
}
END_TEST

/* ---- doctor, status and run agree ---- */

START_TEST(doctor_is_unfit_when_a_dead_node_and_a_young_one_refuse_a_free_name)
{
    nodes_start_aged(3, HOUR_S);
    cli_use_nodes();
    cluster_start_empty(cluster, 1);
    read_json(REDLOCK("doctor", "--json", "--ttl", "10m"), 0);
    ck_assert_contains(codes("warnings"), "young");
    ck_assert_exit(REDLOCK("run", "-n", "--ttl", "10m", "job", "true"), 0);

    cluster_kill(cluster, 0);
    read_json(REDLOCK("doctor", "--json", "--ttl", "10m"), 1);
    ck_assert_str_eq(codes("problems"), "no_quorum");
    ck_assert_str_eq(field("nodes.1.votes"), "false");
    node_set_clock(1, HOUR_S + 60);
    read_json(REDLOCK("doctor", "--json", "--ttl", "10m"), 1);
    ck_assert_str_eq(codes("problems"), "cannot_acquire");
    ck_assert_contains(field("problems.0.message"), cluster_address(cluster, 1));
    ck_assert_exit(REDLOCK("doctor", "--set", "max_ttl=10m"), 1);
    ck_assert_exit(REDLOCK("run", "-n", "--ttl", "10m", "job", "true"), 69);
}
END_TEST

static void assert_names_the_guard(const char *text)
{
    ck_assert_contains(text, "are young and may have forgotten");
    ck_assert_contains(text, cluster_address(cluster, 0));
    ck_assert_contains(text, "release --force");
}

START_TEST(a_key_from_a_snapshot_is_explained_alike_by_run_status_and_doctor)
{
    nodes_start_aged(3, 2 * HOUR_S);
    cli_use_nodes();
    nodes_do(0, 0, "SET job released PX %d", LONG_MS);
    nodes_each(cluster_start_empty, 1, 2);
    node_set_clock(1, 4 * HOUR_S);
    node_set_clock(2, 4 * HOUR_S);
    WAIT_UNTIL(node_info(1, "uptime_in_seconds") > HOUR_S &&
               node_info(2, "uptime_in_seconds") > HOUR_S);

    const struct outcome run = REDLOCK("run", "-n", "--ttl=1h", "--set=timeout=3s", "job", ":");
    ck_assert_exit(run, 75);
    assert_names_the_guard(run.err);
    const struct outcome status = REDLOCK("status", "job");
    ck_assert_exit(status, 75);
    assert_names_the_guard(status.out);
    read_json(REDLOCK("doctor", "--json", "job"), 1);
    ck_assert_str_eq(codes("problems"), "guarded");
    assert_names_the_guard(field("problems.0.message"));

    ck_assert_exit(REDLOCK("release", "--force", "job"), 0);
    ck_assert_exit(REDLOCK("run", "-n", "--ttl=1h", "job", "true"), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("reports");
    suite_add(suite, status_tells_held_from_free_and_from_not_knowing);
    suite_add(suite, a_key_of_another_type_counts_as_held);
    suite_add(suite, binary_values_and_odd_names_stay_text);
    suite_add(suite, doctor_describes_each_node_and_counts_the_failures_to_spare);
    suite_add(suite, doctor_warns_of_an_even_count_and_of_a_single_node);
    suite_add_loop(suite, doctor_finds_each_fault_of_one_node, 0, COUNT_OF(faults));
    suite_add(suite, a_replica_or_a_duplicate_makes_the_deployment_unfit);
    suite_add(suite, nodes_that_cannot_renew_or_are_barred_as_young_are_not_fit);
    suite_add(suite, doctor_tries_its_keys_beside_a_name_that_the_acl_allows);
    suite_add_loop(suite, doctor_warns_of_a_clock_that_is_ahead_or_behind, 0, COUNT_OF(clocks));
    suite_add(suite, doctor_warns_of_a_primary_that_has_replicas_or_was_one);
    suite_add(suite, without_the_guard_doctor_warns_unless_every_write_is_synced);
    suite_add_loop(suite, doctor_warns_of_what_a_server_does_not_tell, 0, COUNT_OF(omissions));
    suite_add(suite, doctor_is_unfit_when_a_dead_node_and_a_young_one_refuse_a_free_name);
    suite_add(suite, a_key_from_a_snapshot_is_explained_alike_by_run_status_and_doctor);
    return suite;
}
