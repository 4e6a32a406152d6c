/* jsonl.c: a judged run as JSON Lines. redlock-lab(1) describes the format. */

#include "report.h"

#include <err.h>
#include <jansson.h>
#include <redlock.h>
#include <sysexits.h>

/* Takes over `line`. */
static void print_line(json_t *line, FILE *out)
{
    if (line == NULL) {
        errx(EX_OSERR, "out of memory for the history");
    }
    json_dumpf(line, out, JSON_COMPACT | JSON_PRESERVE_ORDER);
    fputc('\n', out);
    json_decref(line);
}

static void set_number(json_t *line, const char *key, int64_t number)
{
    json_object_set_new(line, key, json_integer(number));
}

static void set_text(json_t *line, const char *key, const char *text)
{
    json_object_set_new(line, key, json_string(text));
}

/* Lists the numbers of the bits, from 1. */
static void set_bits(json_t *line, const char *key, uint32_t bits)
{
    json_t *numbers = json_array();
    for (int bit = 0; bit < 32; bit++) {
        if (has_bit(bits, bit)) {
            json_array_append_new(numbers, json_integer(bit + 1));
        }
    }
    json_object_set_new(line, key, numbers);
}

static void add_fault(json_t *line, const struct event *event)
{
    set_text(line, "fault", fault_traits[event->detail].name);
    set_bits(line, "nodes", event->nodes);
    if (event->detail == FAULT_DELAY) {
        set_number(line, "delay_ms", event->amount);
    }
}

static void add_details(json_t *line, const struct history *history, const struct event *event)
{
    static const char *const key_kinds[] = {"lock", "helper", "left-over"};
    switch (event->type) {
    case EVENT_GRANT:
        json_object_set_new(line, "shared", json_boolean(event->detail & GRANT_SHARED));
        break;
    case EVENT_LIST:
        set_bits(line, "nodes", event->nodes);
        break;
    case EVENT_REFUSAL:
        set_text(line, "status", event->detail == REDLOCK_BUSY ? "busy" : "no-quorum");
        break;
    case EVENT_WRITE:
        json_object_set_new(line, "accepted", json_boolean(event->detail));
        break;
    case EVENT_FAULT:
        add_fault(line, event);
        break;
    case EVENT_KEY:
        set_number(line, "node", __builtin_ffs((int)event->nodes));
        set_text(line, "key", key_kinds[event->detail]);
        set_number(line, "ttl_ms", event->amount);
        break;
    case EVENT_USAGE:
        set_number(line, "resident_kb", event->amount);
        set_number(line, "descriptors", event->detail);
        break;
    case EVENT_LINE:
        set_number(line, "line", event->amount);
        set_text(line, "word", history->words[event->hold].text);
        break;
    case EVENT_EXIT:
    case EVENT_FAILURE:
        set_number(line, "exit_status", event->detail);
        break;
    default:
        break;
    }
}

static json_t *event_line(const struct history *history, const struct event *event)
{
    enum { WORKER = 1, HOLD = 2, SINCE = 4, UNTIL = 8 };
    static const struct {
        const char *name;
        unsigned fields;
    } forms[EVENT_TYPES] = {
        [EVENT_GRANT] = {"grant", WORKER | HOLD | SINCE | UNTIL},
        [EVENT_REFUSAL] = {"refusal", WORKER | SINCE},
        [EVENT_EXTEND] = {"extend", WORKER | HOLD | UNTIL},
        [EVENT_LOSS] = {"loss", WORKER | HOLD},
        [EVENT_RELEASE] = {"release", WORKER | HOLD},
        [EVENT_RELEASED] = {"released", WORKER | HOLD},
        [EVENT_LINE] = {"line", WORKER | HOLD},
        [EVENT_EXIT] = {"exit", WORKER | SINCE},
        [EVENT_WRITE] = {"write", WORKER | HOLD | SINCE},
        [EVENT_LIST] = {"list", WORKER},
        [EVENT_FAULT] = {"fault", WORKER | UNTIL},
        [EVENT_KEY] = {"key", 0},
        [EVENT_USAGE] = {"usage", WORKER},
        [EVENT_FAILURE] = {"failure", WORKER},
        [EVENT_LAG] = {"lag", UNTIL},
        [EVENT_END] = {"end", 0},
    };
    const unsigned fields = forms[event->type].fields;
    json_t *line =
        json_pack("{ss sI}", "event", forms[event->type].name, "at_us", (json_int_t)event->at_us);
    if ((fields & SINCE) != 0) {
        set_number(line, "since_us", event->since_us);
    }
    if ((fields & UNTIL) != 0) {
        set_number(line, "until_us", event->until_us);
    }
    if ((fields & WORKER) != 0 && event->worker >= 0) {
        set_number(line, "worker", event->worker + 1);
    }
    if ((fields & HOLD) != 0) {
        set_number(line, "hold", (int64_t)event->hold + 1);
    }
    if (event->token != 0) {
        set_number(line, "token", (int64_t)event->token);
    }
    if (event->resources != 0) {
        set_bits(line, "resources", event->resources);
    }
    add_details(line, history, event);
    return line;
}

void report_jsonl(const struct report *report, FILE *out)
{
    const struct plan *plan = report->plan;
    const struct history *history = report->history;
    const struct findings *findings = report->findings;
    print_line(json_pack("{ss sI ss? si si sI sI sI sb ss}", "event", "run", "seed",
                         (json_int_t)plan->seed, "scenario", plan->scenario, "node_count",
                         plan->nodes, "workers", plan->workers, "ttl_ms", (json_int_t)plan->ttl_ms,
                         "bound_ms", (json_int_t)plan->bound_ms, "rtt_ms", (json_int_t)plan->rtt_ms,
                         "program", plan->program != NULL, "kind", lock_kind_names[plan->kind]),
               out);
    for (const struct event *event = history->events; event < history_end(history); event++) {
        print_line(event_line(history, event), out);
    }
    for (size_t i = 0; i < findings->violation_count; i++) {
        const struct violation *violation = &findings->violations[i];
        print_line(json_pack("{ss sI sI ss ss}", "event", "violation", "at_us",
                             (json_int_t)violation->at_us, "until_us",
                             (json_int_t)violation->until_us, "rule", rule_names[violation->rule],
                             "text", violation->text),
                   out);
    }
    json_t *verdict =
        json_pack("{ss ss sI sI sI}", "event", "verdict", "verdict", report_outcome(report),
                  "grants", (json_int_t)findings->events[EVENT_GRANT], "faults",
                  (json_int_t)findings->events[EVENT_FAULT], "violations",
                  (json_int_t)report_violations(report));
    if (plan->program == NULL) {
        set_number(verdict, "needless_refusals", findings->needless_refusals);
        set_number(verdict, "needless_losses", findings->needless_losses);
    }
    print_line(verdict, out);
}
