/* chaos.c: the `chaos` command: read the flags, run the faults, judge the history, report. */

#include "commands.h"
#include "common/child.h"
#include "judge/checker.h"
#include "options.h"
#include "report/report.h"
#include "run/monitor.h"
#include "run/node_list.h"
#include "run/runner.h"
#include "run/sampler.h"
#include "run/scenario.h"
#include "schedule.h"
#include "workers/builtin.h"
#include "workers/program.h"
#include "workers/workers.h"

#include <err.h>
#include <stdlib.h>
#include <sysexits.h>

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    (void)number;
    interrupted = 1;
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

static int judge(const struct run *run, const struct history *history)
{
    const struct plan *plan = run->plan;
    struct findings *findings = checker_judge(plan, history);
    const struct report report = {plan, history, findings};
    if (run->shared->unusable) {
        program_explain(run->shared);
    }
    /* Two holders stand, whatever the program went on to write. */
    if (run->shared->unusable && findings->broken[RULE_EXCLUSION] == 0) {
        findings->outcome = OUTCOME_INCONCLUSIVE;
        puts("INCONCLUSIVE: the program could not be judged");
    } else {
        report_verdict(&report, stdout);
    }
    bool saved = save(&report, plan->history_path, report_jsonl);
    saved = save(&report, plan->svg_path, report_svg) && saved;
    const enum outcome_kind outcome = findings->outcome;
    free(findings);
    return outcome == OUTCOME_PASS && !saved ? EX_CANTCREAT : (int)outcome;
}

static int run_and_judge(struct run *run)
{
    run->journal = history_create(cluster_directory(run->testbed.cluster));
    run->shared = child_share(sizeof *run->shared);
    run->shared->origin_us = clock_now_us();
    node_list_start(run);
    run->shared->last_exit_status = -1;
    monitor_start(run);
    (run->plan->scenario != NULL ? scenario_run : runner_follow_schedule)(run);
    const bool cut_short = interrupted;
    if (cut_short) {
        puts("Interrupted: the verdict is on the run so far.");
    }
    workers_stop(run);
    monitor_stop(run);
    if (run->plan->program == NULL) {
        sample_leftovers(run);
    }
    const struct history history = history_load(&run->journal);
    const int status = judge(run, &history);
    history_free(&history);
    return cut_short && status != OUTCOME_FAIL ? 128 + SIGINT : status;
}

static int carry_out(const struct plan *plan)
{
    check_writable(plan->history_path);
    check_writable(plan->svg_path);
    check_writable(plan->log_path);
    /* Ctrl-C brings the verdict forward. The children inherit this, and so sit it out. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
              NULL);
    struct run run = {.plan = plan, .interrupted = &interrupted};
    const struct testbed_options options = {plan_servers(plan),
                                            plan->workers,
                                            plan->rtt_ms,
                                            .durable = true,
                                            .evicts = has_bit(plan->faults, FAULT_EVICT),
                                            .replicas = has_bit(plan->faults, FAULT_FAILOVER),
                                            .fake_clocks = has_bit(plan->faults, FAULT_CLOCK_STEP),
                                            .prefix = plan->prefix};
    int status = EX_UNAVAILABLE;
    if (testbed_start(&run.testbed, &options)) {
        status = plan->program != NULL || builtin_accepts_settings(&run) ? run_and_judge(&run)
                                                                         : EX_CONFIG;
    }
    testbed_stop(&run.testbed);
    return status;
}

int chaos_main(int argc, char **argv)
{
    static struct plan plan;
    options_read(&plan, argc, argv);
    report_plan(&plan, stdout);
    putchar('\n');
    int status = EXIT_SUCCESS;
    if (plan.dry_run) {
        print_schedule(&plan);
    } else {
        status = carry_out(&plan);
    }
    redlock_config_free(plan.config);
    return status;
}
