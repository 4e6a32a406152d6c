/* options.c: the flags of `chaos`, and the plan that they make. */

#include "options.h"

#include "common/flags.h"
#include "common/random.h"
#include "schedule.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sysexits.h>
#include <unistd.h>

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };

/* The library's defaults. */
enum { HORIZON_MS = 10 * SECOND_MS, TIMEOUT_MS = 500 };

enum {
    FLAG_SEED,
    FLAG_DURATION,
    FLAG_NODES,
    FLAG_WORKERS,
    FLAG_KIND,
    FLAG_TTL,
    FLAG_RTT,
    FLAG_FAULTS,
    FLAG_AT_ONCE,
    FLAG_SET,
    FLAG_BOUND,
    FLAG_SCENARIO,
    FLAG_HISTORY,
    FLAG_SVG,
    FLAG_LOG,
    FLAG_DRY_RUN,
    FLAGS
};

static const struct flag flags[FLAGS + 1] = {
    [FLAG_SEED] = {"seed", 0, "N", "repeat that schedule (random)"},
    [FLAG_DURATION] = {"duration", 0, "DURATION", "how long to run (40s; with a PROGRAM, 20s)"},
    [FLAG_NODES] = {"node-count", 'N', "N", "how many nodes (5)"},
    [FLAG_WORKERS] = {"workers", 0, "N", "how many processes want the lock (4)"},
    [FLAG_KIND] = {"kind", 0, "KIND", "plain, names, shared, slots or reentry (plain)"},
    [FLAG_TTL] = {"ttl", 0, "DURATION", "the lock's ttl (500ms; with a PROGRAM, 1s)"},
    [FLAG_RTT] = {"rtt", 0, "DURATION",
                  "put each worker beside one node, and this\nround trip from the others (0)"},
    [FLAG_FAULTS] = {"faults", 0, "LIST",
                     "which faults, with commas (all but clock-step;\nwith a PROGRAM, nor a loss "
                     "or pause-worker)"},
    [FLAG_AT_ONCE] = {"at-once", 0, "N",
                      "let a loss, or restart-empty, strike up to N nodes\n(all; with a PROGRAM or "
                      "a scenario, 1)"},
    [FLAG_SET] = {"set", 0, "KEY=VALUE",
                  "a setting of redlock.conf(5) for the lab's workers.\n"
                  "A schedule sets max_ttl to the ttl; max_ttl=0 undoes that"},
    [FLAG_BOUND] = {"bound", 0, "DURATION",
                    "how long a healthy majority may go without\na grant (3s and three ttls)"},
    [FLAG_SCENARIO] = {"scenario", 0, "NAME", "run restart or a loss, in place of a schedule"},
    [FLAG_HISTORY] = {"history", 0, "FILE", "write every event as JSON Lines"},
    [FLAG_SVG] = {"svg", 0, "FILE", "draw a timeline"},
    [FLAG_LOG] = {"log", 0, "FILE", "keep what the PROGRAM prints"},
    [FLAG_DRY_RUN] = {"dry-run", 0, NULL, "print the schedule, and start nothing"},
};

static const struct usage usage = {
    .command = "chaos",
    .operands = "[-- PROGRAM [ARG...]]",
    .about = "Starts nodes and workers, injects faults, and checks that the lock keeps its\n"
             "promises. Exits with 1 on a violation, and with 2 if too little happened.",
    .flags = flags,
    .notes = "Each worker is a copy of PROGRAM, if there is one, started again whenever it ends.\n"
             "It takes its lock on $REDLOCK_NODES for $REDLOCK_LAB_TTL_MS. While it holds it, it\n"
             "appends lines to $REDLOCK_LAB_EVENTS: a word that is unique to the hold, and its\n"
             "fencing token if it has one.\n\n"
             "Faults of a node:    kill restart-empty restart-data freeze flush-scripts\n"
             "       of its data:  forget restart-old swap evict failover clock-step (the losses)\n"
             "       of links:     cut blackhole delay reset outage\n"
             "       of a worker:  pause-worker kill-worker silence\n"
             "       of the list:  change-list\n\n"
             "To see it fail:\n"
             "  redlock-lab chaos --scenario restart --set restart_guard=off\n"
             "  redlock-lab chaos --scenario forget --at-once 5 --set restart_guard=off",
};

const char *const lock_kind_names[LOCK_KINDS] = {"plain", "names", "shared", "slots", "reentry"};

struct request {
    struct plan *plan;
    bool sets_max_ttl;
    bool sets_more; /* than prefix and max_ttl */
    uint32_t given; /* a bit for each flag */
};

/* Returns FAULT_KINDS if there is none of that name. */
static int find_fault(const char *name, size_t length)
{
    int kind = 0;
    while (kind < FAULT_KINDS && (strncmp(fault_traits[kind].name, name, length) != 0 ||
                                  fault_traits[kind].name[length] != '\0')) {
        kind++;
    }
    return kind;
}

static uint32_t read_faults(const char *list)
{
    uint32_t faults = 0;
    do {
        list += strspn(list, ", ");
        const size_t length = strcspn(list, ", ");
        const int kind = find_fault(list, length);
        if (kind == FAULT_KINDS) {
            errx(EX_USAGE, "--faults: no fault \"%.*s\"; see redlock-lab chaos --help", (int)length,
                 list);
        }
        faults |= 1U << kind;
        list += length;
    } while (list[strspn(list, ", ")] != '\0');
    return faults;
}

static enum lock_kind read_kind(const char *name)
{
    for (int kind = 0; kind < LOCK_KINDS; kind++) {
        if (strcmp(name, lock_kind_names[kind]) == 0) {
            return (enum lock_kind)kind;
        }
    }
    errx(EX_USAGE, "--kind must be plain, names, shared, slots or reentry, not \"%s\"", name);
}

/* Returns NULL if the assignment is to another key. */
static const char *value_of(const char *key, const char *assignment)
{
    const size_t length = strlen(key);
    return strncasecmp(assignment, key, length) == 0 && assignment[length] == '='
               ? assignment + length + 1
               : NULL;
}

static void read_setting(struct request *request, const char *assignment)
{
    struct plan *plan = request->plan;
    if (value_of("nodes", assignment) != NULL) {
        errx(EX_USAGE, "--set nodes: chaos works only on nodes that it starts itself");
    }
    flags_setting(plan->config, assignment);
    const char *prefix = value_of("prefix", assignment);
    const char *max_ttl = value_of("max_ttl", assignment);
    const char *timeout = value_of("timeout", assignment);
    const char *guard = value_of("restart_guard", assignment);
    request->sets_max_ttl |= max_ttl != NULL;
    request->sets_more |= prefix == NULL && max_ttl == NULL;
    if (prefix != NULL) {
        plan->prefix = prefix;
    } else if (max_ttl != NULL) {
        plan->max_ttl_ms = flags_duration_ms("max_ttl", max_ttl, 0, 24L * HOUR_MS);
    } else if (timeout != NULL) {
        plan->timeout_ms = flags_duration_ms("timeout", timeout, 1, 24L * HOUR_MS);
    } else if (guard != NULL) {
        plan->unguarded = strcasecmp(guard, "off") == 0;
    }
}

static void read_scenario(struct request *request, const char *name)
{
    const int kind =
        strcmp(name, "restart") == 0 ? FAULT_RESTART_EMPTY : find_fault(name, strlen(name));
    if (kind == FAULT_KINDS || !fault_traits[kind].is_loss) {
        errx(
            EX_USAGE,
            "--scenario must be restart, restart-old, forget, swap, evict, failover or clock-step, "
            "not \"%s\"",
            name);
    }
    request->plan->scenario = name;
    request->plan->scenario_fault = (enum fault_kind)kind;
}

static void read_flag(struct request *request, int flag)
{
    struct plan *plan = request->plan;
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
    case FLAG_KIND:
        plan->kind = read_kind(optarg);
        break;
    case FLAG_TTL:
        plan->ttl_ms = flags_duration_ms("--ttl", optarg, 100, MINUTE_MS);
        break;
    case FLAG_FAULTS:
        plan->faults |= read_faults(optarg);
        break;
    case FLAG_AT_ONCE:
        plan->at_once = (int)flags_number("--at-once", optarg, 1, LAB_MAX_NODES);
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
        plan->history_path = optarg;
        break;
    case FLAG_SVG:
        plan->svg_path = optarg;
        break;
    case FLAG_RTT:
        plan->rtt_ms = flags_rtt_ms(optarg);
        break;
    case FLAG_LOG:
        plan->log_path = optarg;
        break;
    default:
        plan->dry_run = true;
    }
}

static void refuse(const struct request *request, int flag, const char *reason)
{
    if (has_bit(request->given, flag)) {
        errx(EX_USAGE, "--%s %s", flags[flag].name, reason);
    }
}

static int64_t default_ttl_ms(const struct plan *plan)
{
    /* A program's lease must also cover the start of an interpreter on a busy machine. */
    const int64_t for_builtin_ms = plan->scenario != NULL ? 3L * SECOND_MS : SECOND_MS / 2;
    const int64_t for_program_ms = plan->scenario != NULL ? 10L * SECOND_MS : SECOND_MS;
    return max64(plan->program != NULL ? for_program_ms : for_builtin_ms, 10 * plan->rtt_ms);
}

static void plan_scenario(const struct request *request)
{
    static const int useless[] = {FLAG_SEED, FLAG_DURATION, FLAG_WORKERS,
                                  FLAG_KIND, FLAG_FAULTS,   FLAG_DRY_RUN};
    for (size_t i = 0; i < sizeof useless / sizeof *useless; i++) {
        refuse(request, useless[i], "is for a schedule, and does not go with --scenario");
    }
    struct plan *plan = request->plan;
    if (plan->nodes < 3) {
        errx(EX_USAGE, "--scenario needs at least 3 nodes");
    }
    plan->faults = 1U << plan->scenario_fault;
    plan->workers = 2;
    plan->min_grants = 2;
    plan->min_faults = 2;
}

static void plan_schedule(const struct request *request)
{
    struct plan *plan = request->plan;
    if (!has_bit(request->given, FLAG_SEED)) {
        plan->seed = (uint32_t)(random_bits() % 1000000); /* short enough to type */
    }
    if (plan->duration_ms == 0) {
        plan->duration_ms = (plan->program == NULL ? 40L : 20L) * SECOND_MS;
    }
    if (plan->faults == 0) {
        plan->faults = schedule_default_faults(plan);
    }
    if (has_bit(plan->faults, FAULT_CHANGE_LIST) && !plan_can_change_list(plan)) {
        errx(EX_USAGE,
             "change-list needs the lab's own workers, and an odd number of nodes from 3 to %d",
             LAB_MAX_NODES - 2);
    }
    if (plan->program == NULL && !has_bit(request->given, FLAG_AT_ONCE)) {
        plan->at_once = plan->nodes;
    }
    plan->min_grants = 10 + schedule_time_with_quorum_ms(plan) / plan->ttl_ms / 2;
    plan->min_faults = 3;
    plan->min_overlaps = plan->kind != KIND_PLAIN && plan->kind != KIND_REENTRY;
}

static void read_program(const struct request *request, int argc, char **argv)
{
    const bool dashes = strcmp(argv[optind - 1], "--") == 0;
    if (optind < argc && !dashes) {
        errx(EX_USAGE, "chaos does not take \"%s\"; a program goes after --", argv[optind]);
    }
    if (optind < argc) {
        request->plan->program = argv + optind;
        if (request->sets_more) {
            errx(EX_USAGE, "--set is for the lab's own workers; with a program, it only tells the "
                           "lab which prefix and max_ttl that uses");
        }
        refuse(request, FLAG_KIND, "is for the lab's own workers");
    } else {
        refuse(request, FLAG_LOG, "keeps the output of a program, which goes after --");
    }
}

/* With the usual horizon, a schedule would spend most of its time waiting for young nodes. */
static void plan_youth(const struct request *request)
{
    struct plan *plan = request->plan;
    if (plan->program == NULL && plan->scenario == NULL && !request->sets_max_ttl) {
        char setting[40];
        snprintf(setting, sizeof setting, "max_ttl=%" PRId64 "ms", plan->ttl_ms);
        flags_setting(plan->config, setting);
        plan->max_ttl_ms = plan->ttl_ms;
    }
    const int64_t horizon_ms =
        plan->max_ttl_ms > 0 ? plan->max_ttl_ms : max64(plan->ttl_ms, HORIZON_MS);
    /* The age counts from when a client finds the loss, and there is an allowance for drift. */
    plan->youth_ms = horizon_ms + horizon_ms / 50 + 2L * SECOND_MS;
}

void options_read(struct plan *plan, int argc, char **argv)
{
    *plan = (struct plan){.nodes = 5, .workers = 4, .at_once = 1, .timeout_ms = TIMEOUT_MS};
    if (redlock_config_new(&plan->config) != REDLOCK_OK) {
        errx(EX_OSERR, "%s", redlock_last_error());
    }
    struct request request = {.plan = plan};
    for (int flag; (flag = flags_next(&usage, argc, argv)) >= 0;) {
        read_flag(&request, flag);
    }
    read_program(&request, argc, argv);
    if (plan->at_once > plan->nodes) {
        errx(EX_USAGE, "--at-once may be at most the number of nodes, %d", plan->nodes);
    }
    if (plan->ttl_ms == 0) {
        plan->ttl_ms = default_ttl_ms(plan);
    }
    plan_youth(&request);
    (plan->scenario != NULL ? plan_scenario : plan_schedule)(&request);
    if (plan->bound_ms == 0) {
        plan->bound_ms = 3L * SECOND_MS + 3 * plan->ttl_ms;
    }
}
