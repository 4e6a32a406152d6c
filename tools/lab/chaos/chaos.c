/* chaos.c: the `chaos` command: read the flags, play the faults, judge the history, report. */

#include "commands.h"
#include "common/flags.h"
#include "play.h"
#include "report.h"
#include "survey.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sysexits.h>
#include <unistd.h>

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };

enum {
    FLAG_SEED,
    FLAG_DURATION,
    FLAG_NODES,
    FLAG_WORKERS,
    FLAG_TTL,
    FLAG_FAULTS,
    FLAG_SET,
    FLAG_BOUND,
    FLAG_SCENARIO,
    FLAG_HISTORY,
    FLAG_SVG,
    FLAG_DRY_RUN,
    FLAGS
};

static const struct flag flags[FLAGS + 1] = {
    [FLAG_SEED] = {"seed", 0, "N", "repeat that schedule (random)"},
    [FLAG_DURATION] = {"duration", 0, "DURATION", "how long to run (20s)"},
    [FLAG_NODES] = {"node-count", 'N', "N", "how many nodes (5)"},
    [FLAG_WORKERS] = {"workers", 0, "N", "how many processes want the lock (4)"},
    [FLAG_TTL] = {"ttl", 0, "DURATION", "the lock's ttl (500ms; in a scenario, 3s)"},
    [FLAG_FAULTS] = {"faults", 0, "LIST", "which faults, with commas (all but forget)"},
    [FLAG_SET] = {"set", 0, "KEY=VALUE", "a setting of redlock.conf(5) for the workers"},
    [FLAG_BOUND] = {"bound", 0, "DURATION",
                    "how long a healthy majority may go without\na grant (3s and three ttls)"},
    [FLAG_SCENARIO] = {"scenario", 0, "NAME", "play restart or forget, in place of a schedule"},
    [FLAG_HISTORY] = {"history", 0, "FILE", "write every event as JSON Lines"},
    [FLAG_SVG] = {"svg", 0, "FILE", "draw a timeline"},
    [FLAG_DRY_RUN] = {"dry-run", 0, NULL, "print the schedule, and start nothing"},
};

static const struct usage usage = {
    .command = "chaos",
    .about = "Starts nodes and workers, injects faults, and checks that the lock keeps its\n"
             "promises. Exits with 1 on a violation, and with 2 if too little happened.",
    .flags = flags,
    .notes = "Faults of a node:    kill restart-empty restart-data freeze flush-scripts forget\n"
             "       of links:     cut blackhole delay reset outage\n"
             "       of a worker:  pause-worker kill-worker\n\n"
             "To see it fail:\n"
             "  redlock-lab chaos --scenario restart --set restart_guard=off\n"
             "  redlock-lab chaos --scenario forget",
};

struct request {
    struct plan plan;
    redlock_config *config;
    int64_t max_ttl_ms;
    enum fault_kind amnesia; /* of the scenario */
    const char *history_path;
    const char *svg_path;
    uint32_t given; /* a bit for each flag */
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    (void)number;
    interrupted = 1;
}

static uint32_t read_faults(const char *list)
{
    uint32_t faults = 0;
    do {
        list += strspn(list, ", ");
        const size_t length = strcspn(list, ", ");
        int kind = 0;
        while (kind < FAULT_KINDS && (strncmp(fault_traits[kind].name, list, length) != 0 ||
                                      fault_traits[kind].name[length] != '\0')) {
            kind++;
        }
        if (kind == FAULT_KINDS) {
            errx(EX_USAGE, "--faults: no fault \"%.*s\"; see redlock-lab chaos --help", (int)length,
                 list);
        }
        faults |= 1U << kind;
        list += length;
    } while (list[strspn(list, ", ")] != '\0');
    return faults;
}

static void read_setting(struct request *request, const char *assignment)
{
    static const char max_ttl[] = "max_ttl=";
    if (strncasecmp(assignment, "nodes=", strlen("nodes=")) == 0) {
        errx(EX_USAGE, "--set nodes: chaos works only on nodes that it starts itself");
    }
    flags_setting(request->config, assignment);
    if (strncasecmp(assignment, max_ttl, strlen(max_ttl)) == 0) {
        request->max_ttl_ms =
            flags_duration_ms("max_ttl", assignment + strlen(max_ttl), 0, 24L * HOUR_MS);
    }
}

static void read_scenario(struct request *request, const char *name)
{
    if (strcmp(name, "restart") != 0 && strcmp(name, "forget") != 0) {
        errx(EX_USAGE, "--scenario must be restart or forget, not \"%s\"", name);
    }
    request->plan.scenario = name;
    request->amnesia = strcmp(name, "restart") == 0 ? FAULT_RESTART_EMPTY : FAULT_FORGET;
}

static void read_flag(struct request *request, int flag)
{
    struct plan *plan = &request->plan;
    request->given |= 1U << flag;
    switch (flag) {
    case FLAG_SEED:
        plan->seed = (uint32_t)flags_number("--seed", optarg, 0, UINT32_MAX);
        break;
    case FLAG_DURATION:
        plan->duration_ms = flags_duration_ms("--duration", optarg, SECOND_MS, 6L * HOUR_MS);
        break;
    case FLAG_NODES:
        plan->nodes = (int)flags_number("--node-count", optarg, 1, LAB_MAX_NODES);
        break;
    case FLAG_WORKERS:
        plan->workers = (int)flags_number("--workers", optarg, 2, MAX_WORKERS);
        break;
    case FLAG_TTL:
        plan->ttl_ms = flags_duration_ms("--ttl", optarg, 100, MINUTE_MS);
        break;
    case FLAG_FAULTS:
        plan->faults |= read_faults(optarg);
        break;
    case FLAG_SET:
        read_setting(request, optarg);
        break;
    case FLAG_BOUND:
        plan->bound_ms = flags_duration_ms("--bound", optarg, 1, HOUR_MS);
        break;
    case FLAG_SCENARIO:
        read_scenario(request, optarg);
        break;
    case FLAG_HISTORY:
        request->history_path = optarg;
        break;
    case FLAG_SVG:
        request->svg_path = optarg;
        break;
    default:
        break;
    }
}

static void plan_scenario(struct request *request)
{
    static const int useless[] = {FLAG_SEED, FLAG_DURATION, FLAG_WORKERS, FLAG_FAULTS,
                                  FLAG_DRY_RUN};
    for (size_t i = 0; i < sizeof useless / sizeof *useless; i++) {
        if (has_bit(request->given, useless[i])) {
            errx(EX_USAGE, "--%s is for a schedule, and does not go with --scenario",
                 flags[useless[i]].name);
        }
    }
    struct plan *plan = &request->plan;
    if (plan->nodes < 3) {
        errx(EX_USAGE, "--scenario needs at least 3 nodes");
    }
    plan->ttl_ms = has_bit(request->given, FLAG_TTL) ? plan->ttl_ms : 3L * SECOND_MS;
    plan->workers = 2;
    plan->least_grants = 2;
    plan->least_faults = 2;
}

static void plan_schedule(struct request *request)
{
    struct plan *plan = &request->plan;
    if (!has_bit(request->given, FLAG_SEED)) {
        if (getrandom(&plan->seed, sizeof plan->seed, 0) < 0) {
            err(EX_OSERR, "cannot draw a seed");
        }
        plan->seed %= 1000000; /* short enough to type */
    }
    if (plan->faults == 0) {
        plan->faults = schedule_default_faults(plan->nodes);
    }
    plan->least_grants = 10 + plan->duration_ms / plan->ttl_ms / 2;
    plan->least_faults = 3;
}

static void read_request(struct request *request, int argc, char **argv)
{
    struct plan *plan = &request->plan;
    *plan = (struct plan){.nodes = 5, .workers = 4, .duration_ms = 20L * SECOND_MS, .ttl_ms = 500};
    if (redlock_config_new(&request->config) != REDLOCK_OK) {
        errx(EX_OSERR, "%s", redlock_last_error());
    }
    for (int flag; (flag = flags_next(&usage, argc, argv)) >= 0;) {
        read_flag(request, flag);
    }
    (plan->scenario != NULL ? plan_scenario : plan_schedule)(request);
    /* A server gives its uptime in whole seconds, which can be off by one either way. */
    plan->youth_ms =
        (request->max_ttl_ms > 0 ? request->max_ttl_ms : plan->ttl_ms) + 2L * SECOND_MS;
    if (plan->bound_ms == 0) {
        plan->bound_ms = 3L * SECOND_MS + 3 * plan->ttl_ms;
    }
}

static void print_schedule(const struct plan *plan)
{
    const struct schedule schedule = schedule_make(plan);
    for (const struct fault *fault = schedule.faults; fault < schedule.faults + schedule.count;
         fault++) {
        printf("%9.3fs  %s", (double)fault->at_ms / 1000, fault_describe(fault).text);
        if (fault->duration_ms > 0) {
            printf(", lasting %.3fs", (double)fault->duration_ms / 1000);
        }
        putchar('\n');
    }
    free(schedule.faults);
}

/* A bad path is found before the run, and an old file is kept until there is a new one. */
static void check_writable(const char *path)
{
    FILE *file = path != NULL ? fopen(path, "ae") : NULL;
    if (file != NULL) {
        fclose(file);
    } else if (path != NULL) {
        err(EX_CANTCREAT, "cannot write %s", path);
    }
}

static bool save(const struct report *report, const char *path,
                 void (*print)(const struct report *report, FILE *out))
{
    if (path == NULL) {
        return true;
    }
    FILE *file = fopen(path, "we");
    bool saved = file != NULL;
    if (saved) {
        print(report, file);
        saved = !ferror(file);
        saved = fclose(file) == 0 && saved;
    }
    if (!saved) {
        warn("cannot write %s", path);
    }
    return saved;
}

static int judge(const struct request *request, const struct history *history)
{
    struct findings *findings = checker_judge(&request->plan, history);
    const struct report report = {&request->plan, history, findings};
    report_verdict(&report, stdout);
    bool saved = save(&report, request->history_path, report_jsonl);
    saved = save(&report, request->svg_path, report_svg) && saved;
    const enum outcome_kind outcome = findings->outcome;
    free(findings);
    return outcome == OUTCOME_PASS && !saved ? EX_CANTCREAT : (int)outcome;
}

static int run(struct request *request)
{
    check_writable(request->history_path);
    check_writable(request->svg_path);
    /* Ctrl-C brings the verdict forward. The children inherit this, and so sit it out. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
              NULL);
    struct stage stage;
    int status = stage_open(&stage, &request->plan, request->config);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    if (request->plan.scenario != NULL) {
        play_scenario(&stage, request->amnesia, &interrupted);
    } else {
        const struct schedule schedule = schedule_make(&request->plan);
        play_schedule(&stage, &schedule, &interrupted);
        free(schedule.faults);
    }
    const bool cut_short = interrupted;
    if (cut_short) {
        puts("Interrupted: the verdict is on the run so far.");
    }
    stage_stop_workers(&stage);
    survey_leftovers(&stage);
    const struct history history = stage_close(&stage);
    status = judge(request, &history);
    free(history.events);
    return cut_short && status != OUTCOME_FAIL ? 128 + SIGINT : status;
}

int chaos_main(int argc, char **argv)
{
    static struct request request;
    read_request(&request, argc, argv);
    report_plan(&request.plan, stdout);
    putchar('\n');
    int status = EXIT_SUCCESS;
    if (has_bit(request.given, FLAG_DRY_RUN)) {
        print_schedule(&request.plan);
    } else {
        status = run(&request);
    }
    redlock_config_free(request.config);
    return status;
}
