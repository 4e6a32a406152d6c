/* story.c: one violation, told with the faults and the holds that led up to it. */

#include "report.h"

#include <inttypes.h>

enum { SHOWN_FAULTS = 5 };

static void begin_line(int64_t at_us, FILE *out)
{
    fprintf(out, "%17s%8.3fs  ", "", (double)at_us / 1e6);
}

/* A fault can show for as long as a lease lasts, and a restart for as long as the node is young.
 * A wait for the lock begins at the last grant, which is just before the fault that causes it. */
static bool is_recent(const struct plan *plan, const struct event *event,
                      const struct violation *violation)
{
    const int64_t latest_us =
        violation->at_us + (violation->rule == RULE_PROGRESS ? plan->ttl_ms * 1000 : 0);
    return (event->type == EVENT_FAULT || event->type == EVENT_LAG) && event->at_us <= latest_us &&
           event->until_us + plan->youth_ms * 1000 >= violation->at_us;
}

static void print_fault(const struct event *event, FILE *out)
{
    begin_line(event->at_us, out);
    const struct fault fault = history_fault(event);
    fputs(event->type == EVENT_LAG ? "the machine stands still" : fault_describe(&fault).text, out);
    if (event->type == EVENT_LAG || fault_traits[fault.kind].lasts) {
        fprintf(out, ", until %.3fs", (double)event->until_us / 1e6);
    }
    fputc('\n', out);
}

static void print_grant(const struct report *report, const struct event *grant, FILE *out)
{
    begin_line(grant->at_us, out);
    if (report->plan->program != NULL) {
        fprintf(out, "worker %d begins hold \"%s\"", grant->worker + 1,
                report->history->words[grant->hold].text);
    } else {
        fprintf(out, "worker %d is granted the lock", grant->worker + 1);
    }
    if (grant->token != 0) {
        fprintf(out, ", with token %" PRIu64, grant->token);
    }
    fputc('\n', out);
}

void report_story(const struct report *report, const struct violation *violation, FILE *out)
{
    const struct history *history = report->history;
    int faults_left = 0;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        faults_left += is_recent(report->plan, event, violation);
    }
    if (faults_left == 0) {
        fprintf(out, "%19swith no fault just before:\n", "");
    }
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (is_recent(report->plan, event, violation) && faults_left-- <= SHOWN_FAULTS) {
            print_fault(event, out);
        } else if (event == violation->grants[0] || event == violation->grants[1]) {
            print_grant(report, event, out);
        }
    }
    begin_line(violation->rule == RULE_PROGRESS ? violation->until_us : violation->at_us, out);
    fprintf(out, "%s\n", violation->text);
}
