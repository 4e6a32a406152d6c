/* usage.c: the command line, the sources of settings, and the manual's agreement with them. */

#include <stdlib.h>

#include "cli.h"

static const struct {
    const char *line;
    int status;
    const char *says;
} mistakes[] = {
    {"", 64, "a subcommand is needed"},
    {"lock job", 64, "unknown subcommand \"lock\""},
    {"run", 64, "NAME is missing"},
    {"run job", 64, "a command is needed"},
    {"run job --", 64, "a command is needed"},
    {"run job -c echo hello", 64, "put it in quotes"},
    {"run --tll 5s job true", 64, "unknown flag \"--tll\""},
    {"run -z job true", 64, "unknown flag \"-z\""},
    {"run --m 5s job true", 64, "ambiguous flag \"--m\""},
    {"run --s 5s job true", 64, "ambiguous flag \"--s\""},
    {"run --gr", 64, "--grace needs its DURATION"},
    {"run -s --fence job true", 64, "cannot have a token"},
    {"run --slots 2 -s job true", 64, "--slots combines with neither"},
    {"run --slots 2 --also b job true", 64, "--slots combines with neither"},
    {"run --slots 0 job true", 64, "from 1 to 1024"},
    {"run --slots 1025 job true", 64, "from 1 to 1024"},
    {"run --cooldown 1h -s job true", 64, "one holder"},
    {"run --cooldown 60 job true", 64, "unit"},
    {"run $(seq -f --also=%g 64) job true", 64, "too many names: the limit is 64"},
    {"run --reload job true", 64, "--reload needs a settings file"},
    {"status --owner '' job", 64, "--owner is empty"},
    {"doctor --json --prometheus", 64, "give only one"},
    {"run -nu job true", 64, "flock's -u (--unlock) is not supported: use 'redlock release"},
    {"run --no-fork job true", 64, "flock's -F (--no-fork) is not supported"},
    {"run --fcntl --start 0 job true", 64, "flock's --start is not supported"},
    {"run --length=1 job true", 64, "flock's --length is not supported"},
    {"run -n 9", 64, "flock's form with a descriptor"},
    {"run --json job true", 64, "run has no flag --json"},
    {"--ttl 5s run job true", 64, "--ttl goes after a subcommand"},
    {"run --fence=1 job true", 64, "--fence takes no value"},
    {"acquire job --ttl", 64, "--ttl needs its DURATION"},
    {"run --ttl 30000 job true", 64, "unit"},
    {"run --ttl -1s job true", 64, "--ttl"},
    {"run --ttl 99999999999999999999h job true", 64, "--ttl"},
    {"run --ttl 0 job true", 64, "ttl"},
    {"run --ttl 2ms job true", 64, "ttl"},
    {"run --set max_ttl=5s --ttl 6s job true", 64, "max_ttl"},
    {"run -w soon job true", 64, "--wait \"soon\""},
    {"run -n -w 1 job true", 64, "only one"},
    {"run -E 256 job true", 64, "0 to 255"},
    {"run -E -1 job true", 64, "0 to 255"},
    {"run --ttl 1s --grace 501ms job true", 64, "at most half"},
    {"run --min-hold 2s --max-hold 1s job true", 64, "longer than --max-hold"},
    {"run --linger 2 job true", 64, "unit"},
    {"run --check ' ' job true", 64, "--check is empty"},
    {"run --check true --check false job true", 64, "--check is given twice"},
    {"run --check-every 1s job true", 64, "--check-every needs --check"},
    {"run --check true --check-every 0 job true", 64, "more than 0"},
    {"acquire --reentrant job", 64, "acquire has no flag --reentrant"},
    {"run '' true", 64, "name"},
    {"status a:redlock-fence", 64, ":redlock-"},
    {"acquire one two", 64, "too many arguments"},
    {"extend job", 64, "VALUE"},
    {"release job ''", 64, "VALUE"},
    {"release job 'value\n17'", 64, "only the first line"},
    {"release --force job value", 64, "takes no VALUE"},
    {"doctor --set timeout", 64, "KEY=VALUE"},
    {"--nodes 127.0.0.1:1 doctor --nodes 127.0.0.1:2", 64, "given twice"},
    {"doctor --nodes 127.0.0.1:1 --set nodes=127.0.0.1:2", 64, "given twice"},
    {"doctor --set colour=red", 78, "colour"},
    {"doctor --set timeout=500", 78, "unit"},
    {"doctor --set restart_guard=strict", 78, "max_ttl"},
    {"doctor --nodes title", 78, "--nodes"},
    {"doctor --nodes ''", 78, "node"},
    {"run --config missing.conf job true", 78, "missing.conf"},
};

START_TEST(each_mistake_is_refused_with_its_cause)
{
    setenv("REDLOCK_NODES", scratch_path("no.sock"), 1);
    const struct outcome outcome = shell(format("redlock %s", mistakes[_i].line));
    ck_assert_exit(outcome, mistakes[_i].status);
    ck_assert_contains(outcome.err, mistakes[_i].says);
    ck_assert_str_eq(outcome.out, "");
}
END_TEST

static const struct {
    const char *flags;
    int status_if_busy;
} flock_forms[] = {
    {"-xn", 75},     {"-e --nb", 75},     {"--exclusive --nonblocking", 75},
    {"-o -w 0", 75}, {"--close -nE1", 1}, {"--excl --fcntl --timeout=0.01", 75},
};

START_TEST(flocks_harmless_flags_are_accepted)
{
    cli_nodes(1);
    cli_acquire("held", "1m");
    for (int i = 0; i < COUNT_OF(flock_forms); i++) {
        ck_assert_exit(
            shell(format("redlock run %s /var/lock/job -c 'exit 7'", flock_forms[i].flags)), 7);
        ck_assert_exit(shell(format("redlock run %s held true", flock_forms[i].flags)),
                       flock_forms[i].status_if_busy);
    }
}
END_TEST

START_TEST(there_is_no_default_node_list)
{
    setenv("REDLOCK_NODES", "", 1);
    const struct outcome outcome = REDLOCK("run", "job", "touch", "ran");
    ck_assert_exit(outcome, 78);
    ck_assert_contains(outcome.err, "REDLOCK_NODES");
    ck_assert(!file_exists("ran"));
}
END_TEST

START_TEST(flags_beat_the_environment_which_beats_the_file)
{
    cli_nodes(3);
    for (int node = 0; node < 3; node++) {
        ck_assert(cluster_trust(cluster, node, format("%c:", 'a' + node)));
    }
    setenv("REDLOCK_CONFIG",
           scratch_file("a", format("%s\nprefix = a:\ntimeout = 9s", cluster_address(cluster, 0))),
           1);
    scratch_file("b", "prefix = b:\ntimeout = 9s");
    setenv("REDLOCK_NODES", cluster_address(cluster, 1), 1);
    const char *third = cluster_address(cluster, 2);

    ck_assert_exit(shell("unset REDLOCK_NODES; redlock acquire --ttl 1h --set history=off file"),
                   0);
    ck_assert_exit(shell("redlock acquire --ttl 1h --config b --set history=off variable"), 0);
    setenv("REDLOCK_NODES", "not even a list", 1);
    ck_assert_exit(REDLOCK("--nodes", third, "acquire", "--ttl=1h", "--set", "prefix=c:", "--set",
                           "history=off", "flag"),
                   0);
    ck_assert_str_eq(node_says(0, "KEYS ?:[^:]*"), "a:file\n");
    ck_assert_str_eq(node_says(1, "KEYS ?:[^:]*"), "b:variable\n");
    ck_assert_str_eq(node_says(2, "KEYS ?:[^:]*"), "c:flag\n");
}
END_TEST

/* $url is a node that rejects the password. */
static const char *const leaks[] = {
    "$url",
    "doctor $url",
    "--node=$url doctor",
    "--nodes$url doctor",
    "-$url",
    "--fence=$url",
    "--config $url doctor",
    "--set $url doctor",
    "--set $url?db=1 doctor",
    "--set hunter2 doctor",
    "--set pasword=hunter2 doctor",
    "--set timeout=$url doctor",
    "run --ttl $url job true",
    "run -E $url job true",
    "run --nodes $url $url job true",
    "run job $url",
    "status job $url",
    "--nodes $url/x doctor",
    "--nodes redis://:hunter2 doctor",
    "--nodes $url,$url doctor",
    "-v --nodes $url doctor",
    "-v --nodes $url doctor --json",
    "-v --nodes $url status job",
    "-v --nodes $url status --json job",
    "-v --nodes $url run job true",
    "-v --set password=hunter2 release --force job",
};

START_TEST(no_output_holds_a_password)
{
    cli_nodes(1);
    node_start_with(0, ARGV("--requirepass", "other"));
    setenv("url", format("redis://:hunter2@%s", cluster_address(cluster, 0)), 1);
    for (int i = 0; i < COUNT_OF(leaks); i++) {
        const struct outcome outcome = shell(format("set -f; redlock %s 2>&1", leaks[i]));
        ck_assert_msg(outcome.status != 0 && outcome.out[0] != '\0', "%s", leaks[i]);
        ck_assert_msg(strstr(outcome.out, "hunter2") == NULL, "%s: %s", leaks[i], outcome.out);
    }
}
END_TEST

START_TEST(the_version_is_the_librarys)
{
    const struct outcome outcome = REDLOCK("--version");
    ck_assert_exit(outcome, 0);
    ck_assert_str_eq(outcome.out, format("redlock %s\n", redlock_version()));
    ck_assert_str_eq(REDLOCK("-V").out, outcome.out);
}
END_TEST

/* The completions of the last word, sorted. */
static const char *complete(const char *words)
{
    return program_run(ARGV("bash", "-c",
                            format("source \"$0\"; COMP_WORDS=(redlock %s); "
                                   "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                                   "_redlock redlock \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; "
                                   "printf '%%s\\n' \"${COMPREPLY[@]}\" | sort -u",
                                   words),
                            source_path("tools/redlock/completion/redlock")))
        .out;
}

#define LONG_FLAGS " | grep -o -e '--[a-z-]*' | sort -u"
#define ALL_FLAGS " | grep -oE -e '-[-a-zA-Z]+' | sort -u"

static const char *const subcommands[] = {"acquire", "doctor", "extend", "hold", "list",
                                          "release", "run",    "status", "watch"};

START_TEST(help_manual_and_completion_list_the_same_flags)
{
    const char *name = subcommands[_i];
    const struct outcome help = REDLOCK(name, "--help");
    ck_assert_exit(help, 0);
    ck_assert_contains(help.out, format("Usage: redlock %s ", name));
    setenv("manual", source_path("docs/man/redlock.1"), 1);
    const char *in_help = format("redlock %s -h | sed -n '/^Flags:/,/^$/p' | cut -c-32", name);
    const char *in_manual = format("awk '/^.SH/ { on = 0 } /^.SS/ { on = /Any sub|[\" ]%s[\",]/ } "
                                   "on && item { print } { item = /^.TP/ }' \"$manual\" | "
                                   "sed 's/\\\\f.//g; s/\\\\//g'",
                                   name);
    const char *listed = shell(format("%s" ALL_FLAGS, in_help)).out;
    ck_assert_contains(listed, "--nodes\n");
    ck_assert_str_eq(shell(format("%s" ALL_FLAGS, in_manual)).out, listed);
    ck_assert_str_eq(complete(format("%s --", name)), shell(format("%s" LONG_FLAGS, in_help)).out);
}
END_TEST

START_TEST(completion_knows_subcommands_settings_and_where_the_command_starts)
{
    const char *known =
        shell("redlock --help | sed -n '/^Flags/q; s/^  \\([a-z]*\\) .*/\\1/p' | sort").out;
    ck_assert_str_eq(complete("''"), known);
    ck_assert_str_eq(complete("--nodes db1 : 6379 ru"), "run\n");
    ck_assert_str_eq(complete("run --ttl 5s --fe"), "--fence\n");
    ck_assert_str_eq(complete("run --ttl = 5s job -- redloc"), complete("run job redloc"));
    ck_assert_contains(complete("run job redloc"), "redlock\n");
    ck_assert_str_eq(complete("run job ls --fe"), "\n");
    ck_assert_str_eq(complete("doctor --set ''"),
                     shell("redlock doctor --nodes /none --set x=y 2>&1 | sed 's/.* are //' | "
                           "tr -d ' ' | tr , '\\n' | sed 's/$/=/' | sort")
                         .out);
}
END_TEST

/* What follows --nodes. */
static const struct {
    const char *words;
    bool refused;
} lists[] = {
    {"127.0.0.1:1 127.0.0.2:2", true},
    {"127.0.0.1:1 [::1]:2", true},
    {"127.0.0.1:1 localhost:1", true},
    {"127.0.0.1:1, localhost:2", true},
    {"127.0.0.1 localhost:6379", true},
    {"localhost:1 localhost:2", true},
    {"redis://:pw@127.0.0.1:1/3 localhost:1", true},
    {"127.0.0.1:1 redis://localhost", true},
    {"127.0.0.1:1 unix:///none", true},
    {"127.0.0.1:1 user:hunter2@localhost", true},
    {"/none/a.sock /none/b.sock", true},
    {"127.0.0.1:1 job:42", false},
    {"127.0.0.1:1,127.0.0.1:2 user:1234", false},
    {"127.0.0.1:1 someone@example.org", false},
    {"127.0.0.1:1 https://example.org/page", false},
    {"127.0.0.1:1 192.0.2.7", false},
    {"/none/a.sock /var/lock/job", false},
    {"127.0.0.1:1 -- job:1", false},
    {"127.0.0.1:1 --ttl 5s job:1", false},
};

START_TEST(an_unquoted_node_list_is_refused_but_a_name_with_a_colon_is_not)
{
    /* The bad setting stops it once the command line is accepted, before it connects. */
    const struct outcome outcome =
        shell(format("set -f; redlock run --set colour=red --nodes %s true", lists[_i].words));
    ck_assert_exit(outcome, lists[_i].refused ? 64 : 78);
    ck_assert_contains(outcome.err, lists[_i].refused ? "quote the list or use commas" : "colour");
    ck_assert_lacks(outcome.err, "hunter2");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = cli_suite("usage");
    suite_add_loop(suite, each_mistake_is_refused_with_its_cause, 0, COUNT_OF(mistakes));
    suite_add(suite, flocks_harmless_flags_are_accepted);
    suite_add(suite, there_is_no_default_node_list);
    suite_add(suite, flags_beat_the_environment_which_beats_the_file);
    suite_add(suite, no_output_holds_a_password);
    suite_add(suite, the_version_is_the_librarys);
    suite_add_loop(suite, help_manual_and_completion_list_the_same_flags, 0, COUNT_OF(subcommands));
    suite_add(suite, completion_knows_subcommands_settings_and_where_the_command_starts);
    suite_add_loop(suite, an_unquoted_node_list_is_refused_but_a_name_with_a_colon_is_not, 0,
                   COUNT_OF(lists));
    return suite;
}
