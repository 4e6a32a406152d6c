/* plan.c: the benchmark's flags. */

#include "plan.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sysexits.h>
#include <unistd.h>

#include "common/flags.h"

enum { DURATION, REPEATS, TTL, LOCKS, NODES, SET, NPM, JSON, RTT, BASELINE, R };

static const struct flag FLAGS[] = {
    [DURATION] = {"duration", 0, "DURATION", "of each trial (1s)"},
    [REPEATS] = {"repeats", 0, "N", "of each trial, interleaved (3)"},
    [TTL] = {"ttl", 0, "DURATION", "of every lock (10s; 60s in renewal and scale)"},
    [LOCKS] = {"locks", 0, "N", "in burst, renewal and scale (100000)"},
    [NODES] = {"nodes", 0, "LIST",
               "load these nodes, not five throwaway ones; it locks only\n"
               "names of its own, and skips the cases that disturb nodes"},
    [SET] = {"set", 0, "KEY=VALUE", "a setting for libredlock; see redlock.conf(5)"},
    [NPM] = {"npm", 0, "DIRECTORY",
             "also run the npm package redlock, from the directory\n"
             "that `make npm-packages` fills"},
    [JSON] = {"json", 0, NULL, "print JSON, with every repeat's figures"},
    [RTT] = {"rtt", 0, "DURATION",
             "put each process beside one node, and this\nround trip from the others (0)"},
    [BASELINE] = {"baseline", 0, "FILE", "also run this other build of libredlock.so"},
    [R] = {"r", 0, "N", NULL}, /* short for --repeats, although --rtt begins the same */
    {NULL, 0, NULL, NULL},
};

static void list_cases(char *text, size_t size)
{
    size_t used = (size_t)snprintf(text, size, "Cases:");
    for (int i = 0; i < CASE_COUNT && used < size; i++) {
        used += (size_t)snprintf(text + used, size - used, "\n  %-12s%s%s", CASES[i].name,
                                 CASES[i].title, CASES[i].on_request ? " (on request)" : "");
    }
}

static void choose_case(struct plan *plan, const char *name)
{
    for (int i = 0; i < CASE_COUNT; i++) {
        if (strcmp(CASES[i].name, name) == 0) {
            plan->cases[i] = true;
            return;
        }
    }
    errx(EX_USAGE, "bench has no case \"%s\"%s; see redlock-lab bench --help", name,
         name[0] == '-' ? ", and flags go before the cases" : "");
}

static void add_setting(struct plan *plan, const char *assignment)
{
    size_t count = 0;
    while (plan->settings[count] != NULL) {
        count++;
    }
    if (count == SETTINGS_MAX) {
        errx(EX_USAGE, "bench takes --set at most %d times", SETTINGS_MAX - 1);
    }
    flags_setting(plan->config, assignment);
    plan->settings[count] = assignment;
    if (strncasecmp(assignment, "prefix=", strlen("prefix=")) == 0) {
        plan->prefix = assignment + strlen("prefix=");
    } else if (strncasecmp(assignment, "nodes=", strlen("nodes=")) == 0) {
        errx(EX_USAGE, "bench takes its nodes from --nodes, not from --set");
    }
}

static void apply_flag(struct plan *plan, int flag, const char *argument)
{
    char script[PATH_MAX];
    switch (flag) {
    case DURATION:
        plan->duration_ms = flags_duration_ms("--duration", argument, 10, 3600000);
        break;
    case RTT:
        plan->rtt_ms = flags_rtt_ms(argument);
        break;
    case BASELINE:
        if (access(argument, R_OK) != 0) {
            err(EX_USAGE, "--baseline: %s", argument);
        }
        plan->baseline = argument;
        break;
    case REPEATS:
    case R:
        plan->repeats = (int)flags_number("--repeats", argument, 1, REPEATS_MAX);
        break;
    case TTL:
        plan->ttl_ms = flags_duration_ms("--ttl", argument, 100, 3600000);
        break;
    case LOCKS:
        plan->locks = (int)flags_number("--locks", argument, 10, 10000000);
        break;
    case NODES:
        if (redlock_config_set(plan->config, "nodes", argument) != REDLOCK_OK) {
            errx(EX_CONFIG, "--nodes: %s", redlock_last_error());
        }
        plan->nodes = argument;
        break;
    case SET:
        add_setting(plan, argument);
        break;
    case NPM:
        snprintf(script, sizeof script, "%s/" NPM_SCRIPT, argument);
        if (access(script, R_OK) != 0) {
            err(EX_USAGE, "--npm takes the directory that `make npm-packages` fills: %s", script);
        }
        plan->npm_directory = argument;
        break;
    default:
        plan->json = true;
    }
}

void plan_read(struct plan *plan, int argc, char **argv)
{
    *plan = (struct plan){.duration_ms = 1000, .repeats = 3, .locks = 100000, .prefix = ""};
    if (redlock_config_new(&plan->config) != REDLOCK_OK) {
        errx(EX_OSERR, "%s", redlock_last_error());
    }
    /* Else the fencing counters of our scratch names would stay on the nodes for a day. */
    add_setting(plan, "fence_ttl=1m");

    char cases[2048];
    list_cases(cases, sizeof cases);
    const struct usage usage = {
        .command = "bench",
        .operands = "[CASE...]",
        .about = "Measures libredlock beside the least that any Redlock client has to do.\n"
                 "With no CASE it takes about three minutes.",
        .flags = FLAGS,
        .notes = cases};
    for (int flag; (flag = flags_next(&usage, argc, argv)) >= 0;) {
        apply_flag(plan, flag, optarg);
    }
    if (plan->rtt_ms > 0 && plan->nodes != NULL) {
        errx(EX_USAGE, "--rtt delays the links to throwaway nodes, and does not go with --nodes");
    }
    for (int i = optind; i < argc; i++) {
        choose_case(plan, argv[i]);
    }
    for (int i = 0; optind == argc && i < CASE_COUNT; i++) {
        plan->cases[i] = !CASES[i].on_request;
    }
}
