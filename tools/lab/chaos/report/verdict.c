/* verdict.c: a judged run in a few lines of text. */

#include "report.h"

#include <inttypes.h>

enum { SHOWN_PER_RULE = 3, KINDS_PER_LINE = 6 };

void report_plan(const struct plan *plan, FILE *out)
{
    if (plan->scenario != NULL) {
        fprintf(out, "scenario %s", plan->scenario);
    } else {
        fprintf(out, "seed %" PRIu32 ", %gs", plan->seed, (double)plan->duration_ms / 1000);
    }
    fprintf(out, ", %d node%s, %d workers, ttl %" PRId64 "ms", plan->nodes,
            plan->nodes == 1 ? "" : "s", plan->workers, plan->ttl_ms);
    if (plan->max_ttl_ms > 0) {
        fprintf(out, ", max_ttl %" PRId64 "ms", plan->max_ttl_ms);
    }
    if (plan->kind != KIND_PLAIN) {
        fprintf(out, ", kind %s", lock_kind_names[plan->kind]);
    }
    if (plan->at_once > 1) {
        fprintf(out, ", losses on up to %d", plan->at_once);
    }
    if (plan->rtt_ms > 0) {
        fprintf(out, ", rtt %" PRId64 "ms", plan->rtt_ms);
    }
}

const char *report_outcome(const struct report *report)
{
    static const char *const names[] = {"PASS", "FAIL", "INCONCLUSIVE"};
    return names[report->findings->outcome];
}

int64_t report_violations(const struct report *report)
{
    int64_t total = 0;
    for (int rule = 0; rule < RULES; rule++) {
        total += report->findings->broken[rule];
    }
    return total;
}

static void print_lock_counts(const struct report *report, FILE *out)
{
    const struct findings *findings = report->findings;
    const int64_t *events = findings->events;
    fprintf(out,
            "locks   granted %" PRId64 ", refused %" PRId64 ", extended %" PRId64 ", lost %" PRId64
            "\n"
            "        needless refusals %" PRId64 ", needless losses %" PRId64 "\n",
            events[EVENT_GRANT], events[EVENT_REFUSAL], events[EVENT_EXTEND], events[EVENT_LOSS],
            findings->needless_refusals, findings->needless_losses);
    if (report->plan->min_overlaps > 0) {
        fprintf(out, "        granted beside another holder %" PRId64 "\n", findings->overlaps);
    }
    if (events[EVENT_LIST] > 0) {
        fprintf(out, "lists   changed by a worker %" PRId64 "\n", events[EVENT_LIST]);
    }
}

static void print_program_counts(const struct report *report, FILE *out)
{
    const struct findings *findings = report->findings;
    fprintf(out,
            "program holds %" PRId64 ", lines %" PRId64 ", late lines that a token rejects %" PRId64
            "\n",
            findings->events[EVENT_GRANT], findings->events[EVENT_LINE], findings->rejected_writes);
    int64_t exits[256] = {0};
    const struct history *history = report->history;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_EXIT) {
            exits[(unsigned char)event->detail]++;
        }
    }
    const char *gap = "exits   ";
    for (int status = 0; status < 256; status++) {
        if (exits[status] > 0) {
            fprintf(out, "%s%" PRId64 " with status %d", gap, exits[status], status);
            gap = ", ";
        }
    }
    fputs(findings->events[EVENT_EXIT] > 0 ? "\n" : "", out);
}

static void print_faults(const struct findings *findings, FILE *out)
{
    fputs("faults  ", out);
    int shown = 0;
    for (int kind = 0; kind < FAULT_KINDS; kind++) {
        if (findings->faults[kind] > 0) {
            const char *gap = shown % KINDS_PER_LINE == 0 ? ",\n        " : ", ";
            fprintf(out, "%s%s %" PRId64, shown > 0 ? gap : "", fault_traits[kind].name,
                    findings->faults[kind]);
            shown++;
        }
    }
    fputs(shown > 0 ? "\n" : "none\n", out);
}

struct usage_peak {
    int64_t kb;
    int descriptors;
};

/* The peak among the first `workers` workers, in that fifth of the run. */
static struct usage_peak peak_usage(const struct history *history, int workers, int fifth)
{
    int64_t last_us = 0;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        last_us = event->type == EVENT_USAGE ? event->at_us : last_us;
    }
    struct usage_peak peak = {0};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_USAGE && event->worker < workers &&
            5 * event->at_us / (last_us + 1) == fifth) {
            peak.kb = event->amount > peak.kb ? event->amount : peak.kb;
            peak.descriptors = event->detail > peak.descriptors ? event->detail : peak.descriptors;
        }
    }
    return peak;
}

static void print_usage(const struct history *history, const char *title, int workers, FILE *out)
{
    const struct usage_peak early = peak_usage(history, workers, 0);
    const struct usage_peak late = peak_usage(history, workers, 4);
    if (early.kb > 0 && late.kb > 0) {
        fprintf(out, "%s %" PRId64 " kB and %d descriptors early, %" PRId64 " kB and %d late\n",
                title, early.kb, early.descriptors, late.kb, late.descriptors);
    }
}

static void print_evidence(const struct report *report, enum rule rule, FILE *out)
{
    const struct findings *findings = report->findings;
    switch (rule) {
    case RULE_EXCLUSION:
        fprintf(out, "%s compared: %" PRId64, report->plan->program != NULL ? "holds" : "leases",
                findings->events[EVENT_GRANT]);
        break;
    case RULE_TOKENS:
        fprintf(out, "tokens compared: %" PRId64, findings->tokens);
        break;
    case RULE_STORE:
        fprintf(out, "writes: %" PRId64 ", rejected as stale: %" PRId64,
                findings->events[EVENT_WRITE], findings->rejected_writes);
        break;
    case RULE_PROGRESS:
        fprintf(out, "longest time without a grant from a healthy majority: %.2fs (bound %gs)",
                (double)findings->longest_wait_us / 1e6, (double)report->plan->bound_ms / 1000);
        break;
    case RULE_EXPIRY:
        fprintf(out, "keys sampled: %" PRId64, findings->events[EVENT_KEY]);
        break;
    default:
        fprintf(out, "crashed or hung: %" PRId64, findings->broken[RULE_WORKERS]);
    }
}

static void print_rule(const struct report *report, enum rule rule, FILE *out)
{
    const struct findings *findings = report->findings;
    fprintf(out, "%-7s %-10s ", findings->broken[rule] > 0 ? "BROKEN" : "ok", rule_names[rule]);
    print_evidence(report, rule, out);
    fputc('\n', out);
    int shown = 0;
    for (size_t i = 0; i < findings->violation_count && shown < SHOWN_PER_RULE; i++) {
        const struct violation *violation = &findings->violations[i];
        if (violation->rule != rule) {
            continue;
        }
        if (shown++ == 0) {
            report_story(report, violation, out);
        } else {
            fprintf(out, "%19salso at %.3fs, %s\n", "", (double)violation->at_us / 1e6,
                    violation->text);
        }
    }
}

static void print_program_advice(const struct report *report, FILE *out)
{
    const struct findings *findings = report->findings;
    if (findings->stalled_holds > 0) {
        fprintf(out,
                "The machine stood still, and %" PRId64
                " overlaps just afterwards are not held against the program.\n",
                findings->stalled_holds);
    }
    if (findings->outcome == OUTCOME_INCONCLUSIVE &&
        findings->events[EVENT_GRANT] < report->plan->min_grants) {
        fputs("A grant is a new word in $REDLOCK_LAB_EVENTS. The program must end each hold soon, "
              "and give\n"
              "the next one a word of its own; or the run needs a longer --duration.\n",
              out);
    }
    if (findings->outcome != OUTCOME_PASS && findings->longest_key_ttl_ms > report->plan->ttl_ms) {
        fprintf(out,
                "A key had %" PRId64
                " ms left. If that is the lock, give it $REDLOCK_LAB_TTL_MS as its ttl, or\n"
                "match it with --ttl: the faults and the bound are scaled to that.\n",
                findings->longest_key_ttl_ms);
    }
}

void report_verdict(const struct report *report, FILE *out)
{
    const struct findings *findings = report->findings;
    fputc('\n', out);
    (report->plan->program != NULL ? print_program_counts : print_lock_counts)(report, out);
    print_faults(findings, out);
    print_usage(report->history, "usage   worker 1, never killed:", 1, out);
    print_usage(report->history, "        the largest worker:    ", MAX_WORKERS, out);
    fputc('\n', out);
    for (int rule = 0; rule < RULES; rule++) {
        /* A program has no store of ours to write to, and may end as it likes. */
        if (report->plan->program == NULL || (rule != RULE_STORE && rule != RULE_WORKERS) ||
            findings->broken[rule] > 0) {
            print_rule(report, (enum rule)rule, out);
        }
    }
    fprintf(out, "\n%s: grants %" PRId64 ", faults %" PRId64 ", violations %" PRId64 " (",
            report_outcome(report), findings->events[EVENT_GRANT], findings->events[EVENT_FAULT],
            report_violations(report));
    report_plan(report->plan, out);
    fputs(")\n", out);
    if (findings->outcome == OUTCOME_INCONCLUSIVE) {
        fprintf(out,
                "Too little happened to mean anything: it takes %" PRId64 " grants and %" PRId64
                " faults%s.\n",
                report->plan->min_grants, report->plan->min_faults,
                report->plan->min_overlaps > 0 ? ", and two holders side by side" : "");
    }
    if (report->plan->program != NULL) {
        print_program_advice(report, out);
    }
}
