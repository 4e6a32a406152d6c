/* svg.c: a judged run as a timeline, with a lane for each worker and node. */

#include "report.h"

#include "testbed/cluster.h"

#include <inttypes.h>
#include <string.h>

enum {
    WIDTH = 960,
    LEFT = 76,
    RIGHT = 944,
    TOP = 58,
    LANE = 32,
    BAR = 14,
    GROUP_GAP = 10,
    FOOTER = 62,
    LETTER = 6 /* about the width of one in a label */
};

static const char style[] =
    "text{font:12px sans-serif;fill:#24292f}.title{font-size:14px;font-weight:bold}"
    ".label{font-size:10px;fill:#57606a}.middle{text-anchor:middle}.end{text-anchor:end}"
    ".lane{fill:#f0f2f5}.grid{stroke:#d8dee4}.hold{fill:#0969da}.node{fill:#d9730d}"
    ".young{fill:#f8dcb4}.link{fill:#8250df}.worker{fill:#57606a}"
    ".stale{fill:#1a7f37;stroke:#fff}.violation{fill:#cf222e;fill-opacity:.4}"
    ".PASS{fill:#1a7f37}.FAIL,.INCONCLUSIVE{fill:#cf222e}";

struct canvas {
    FILE *out;
    const struct plan *plan;
    int64_t from_us;
    int64_t span_us;
    double label_ends[MAX_WORKERS + CLUSTER_MAX_NODES];
};

static double x_of(const struct canvas *canvas, int64_t at_us)
{
    const double part = (double)(at_us - canvas->from_us) / (double)canvas->span_us;
    return LEFT + (RIGHT - LEFT) * (part < 1 ? part : 1);
}

/* The top of a lane's bar. The workers' lanes come first. */
static int y_of(const struct canvas *canvas, int lane)
{
    return TOP + lane * LANE + (lane >= canvas->plan->workers ? GROUP_GAP : 0);
}

static int bottom_of(const struct canvas *canvas)
{
    return y_of(canvas, canvas->plan->workers + canvas->plan->nodes - 1) + BAR + 8;
}

struct box {
    const char *class;
    int64_t at_us;
    int64_t until_us;
    int y;
    int height;
    double min_width;
    const char *tip; /* or NULL */
};

/* A violation's text can quote a program's words, which are printable ASCII by then. */
static void print_escaped(const char *text, FILE *out)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&", *text) != NULL) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc(*text, out);
        }
    }
}

static void draw_box(const struct canvas *canvas, struct box box)
{
    const double x = x_of(canvas, box.at_us);
    const double width = x_of(canvas, box.until_us) - x;
    fprintf(canvas->out, "<rect class='%s' x='%.1f' y='%d' width='%.1f' height='%d'", box.class, x,
            box.y, width > box.min_width ? width : box.min_width, box.height);
    if (box.tip != NULL) {
        fputs("><title>", canvas->out);
        print_escaped(box.tip, canvas->out);
        fputs("</title></rect>\n", canvas->out);
    } else {
        fputs("/>\n", canvas->out);
    }
}

/* A label that has no room is left out; its bar still has a tip. */
static void draw_label(struct canvas *canvas, int lane, int64_t at_us, const char *text)
{
    const double width = (double)strlen(text) * LETTER;
    double x = x_of(canvas, at_us);
    x = x + width > WIDTH ? WIDTH - width : x;
    if (x >= canvas->label_ends[lane]) {
        fprintf(canvas->out, "<text class='label' x='%.1f' y='%d'>%s</text>\n", x,
                y_of(canvas, lane) - 3, text);
        canvas->label_ends[lane] = x + width;
    }
}

static void draw_frame(const struct canvas *canvas)
{
    static const int64_t steps_ms[] = {10,   20,    50,    100,   200,    500,    1000,   2000,
                                       5000, 10000, 30000, 60000, 300000, 600000, 3600000};
    const int64_t *step_ms = steps_ms;
    while (canvas->span_us / 1000 / *step_ms > 12 && *step_ms < 3600000) {
        step_ms++;
    }
    const int64_t step_us = *step_ms * 1000;
    const int64_t end_us = canvas->from_us + canvas->span_us;
    for (int64_t at_us = (canvas->from_us + step_us - 1) / step_us * step_us; at_us <= end_us;
         at_us += step_us) {
        fprintf(canvas->out,
                "<path class='grid' d='M%.1f %dV%d'/>"
                "<text class='label middle' x='%.1f' y='%d'>%gs</text>\n",
                x_of(canvas, at_us), TOP - 14, bottom_of(canvas), x_of(canvas, at_us),
                bottom_of(canvas) + 12, (double)at_us / 1e6);
    }
    const int workers = canvas->plan->workers;
    for (int lane = 0; lane < workers + canvas->plan->nodes; lane++) {
        const int y = y_of(canvas, lane);
        fprintf(canvas->out, "<text class='end' x='%d' y='%d'>%s %d</text>", LEFT - 8, y + 11,
                lane < workers ? "worker" : "node", (lane < workers ? lane : lane - workers) + 1);
        draw_box(canvas, (struct box){"lane", canvas->from_us, end_us, y, BAR, 0, NULL});
    }
}

static void draw_fault(struct canvas *canvas, const struct event *event)
{
    const struct fault fault = history_fault(event);
    const struct fault_traits *traits = &fault_traits[fault.kind];
    const struct fault_text tip = fault_describe(&fault);
    struct box box = {"worker", event->at_us, event->until_us, 0, BAR, 2.5, tip.text};
    if (traits->target == TARGET_WORKER) {
        static const char *const labels[FAULT_KINDS] = {[FAULT_PAUSE_WORKER] = "paused",
                                                        [FAULT_KILL_WORKER] = "killed",
                                                        [FAULT_SILENCE] = "silenced"};
        /* Below the bar, where it does not hide the lease that runs on. */
        box.y = y_of(canvas, fault.worker) + BAR;
        box.height = 4;
        draw_box(canvas, box);
        draw_label(canvas, fault.worker, event->at_us, labels[fault.kind]);
        return;
    }
    char label[48];
    snprintf(label, sizeof label, fault.worker >= 0 ? "%s w%d" : "%s", traits->name,
             fault.worker + 1);
    box.class = traits->target == TARGET_LINK ? "link" : "node";
    for (int node = 0; node < canvas->plan->nodes; node++) {
        if (!has_bit(fault.nodes, node)) {
            continue;
        }
        const int lane = canvas->plan->workers + node;
        box.y = y_of(canvas, lane);
        if (fault_makes_young(fault.kind)) {
            const int64_t trusted_us = event->until_us + canvas->plan->youth_ms * 1000;
            draw_box(canvas,
                     (struct box){"young", event->until_us, trusted_us, box.y, BAR, 0, NULL});
        }
        draw_box(canvas, box);
        draw_label(canvas, lane, event->at_us, label);
    }
}

static void draw_diamond(FILE *out, double x, int y)
{
    fprintf(out, "<path class='stale' d='M%.1f %dl7 7-7 7-7-7z'/>\n", x, y);
}

static void draw_events(struct canvas *canvas, const struct report *report)
{
    const struct history *history = report->history;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT) {
            const int64_t until_us = report->findings->leases[event->hold].until_us;
            draw_box(canvas, (struct box){"hold", event->at_us, until_us,
                                          y_of(canvas, event->worker), BAR, 0.5, NULL});
        } else if (event->type == EVENT_FAULT) {
            draw_fault(canvas, event);
        }
    }
    for (size_t i = 0; i < report->findings->violation_count; i++) {
        const struct violation *violation = &report->findings->violations[i];
        draw_box(canvas, (struct box){"violation", violation->at_us, violation->until_us, TOP - 14,
                                      bottom_of(canvas) - TOP + 14, 3, violation->text});
    }
    for (size_t i = 0; i < report->findings->lease_count; i++) {
        const struct lease *lease = &report->findings->leases[i];
        if (lease->rejected_at_us != 0) {
            draw_diamond(canvas->out, x_of(canvas, lease->rejected_at_us),
                         y_of(canvas, lease->grant->worker));
        }
    }
}

static void draw_legend(const struct canvas *canvas)
{
    static const struct {
        const char *class;
        const char *text;
        int x;
    } entries[] = {{"hold", "holds the lock", 0},
                   {"worker", "worker fault", 122},
                   {"stale", "stale write rejected", 236},
                   {"node", "node fault", 394},
                   {"young", "young", 494},
                   {"link", "link fault", 614},
                   {"violation", "violation", 706}};
    const int y = bottom_of(canvas) + 30;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        const int x = LEFT + entries[i].x;
        if (strcmp(entries[i].class, "stale") == 0) {
            draw_diamond(canvas->out, x + BAR / 2.0, y);
        } else {
            fprintf(canvas->out, "<rect class='%s' x='%d' y='%d' width='%d' height='%d'/>",
                    entries[i].class, x, y, BAR, BAR);
        }
        fprintf(canvas->out, "<text x='%d' y='%d'>%s</text>\n", x + BAR + 5, y + 11,
                entries[i].text);
    }
}

/* From the start, or in a scenario from its first fault, to the last thing that is drawn. */
static void fit(struct canvas *canvas, const struct report *report)
{
    const struct history *history = report->history;
    int64_t end_us = 0;
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type != EVENT_KEY || event->detail == KEY_LEFT_OVER) {
            end_us = event->at_us;
        }
    }
    if (report->plan->scenario != NULL && history->count > 0) {
        canvas->from_us = history->events[0].at_us;
    }
    canvas->span_us = (end_us - canvas->from_us) * 101 / 100 + 1;
}

void report_svg(const struct report *report, FILE *out)
{
    struct canvas canvas = {.out = out, .plan = report->plan};
    fit(&canvas, report);
    const int height = bottom_of(&canvas) + FOOTER;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d'>\n"
            "<style>%s</style>\n<rect width='100%%' height='100%%' fill='#fff'/>\n"
            "<text class='title' x='16' y='24'>",
            WIDTH, height, WIDTH, height, style);
    report_plan(report->plan, out);
    fprintf(out,
            "</text>\n<text class='title end %s' x='%d' y='24'>%s: grants %" PRId64
            ", faults %" PRId64 ", violations %" PRId64 "</text>\n",
            report_outcome(report), RIGHT, report_outcome(report),
            report->findings->events[EVENT_GRANT], report->findings->events[EVENT_FAULT],
            report_violations(report));
    draw_frame(&canvas);
    draw_events(&canvas, report);
    draw_legend(&canvas);
    fputs("</svg>\n", out);
}
