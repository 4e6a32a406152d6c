/* metrics.c: `doctor --prometheus`: the findings in Prometheus's text format. */

#include "metrics.h"

#include <stdio.h>

#include "../inspect/view.h"

/* The labels of a sample: a name and a value in turn, and then NULL. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void begin_gauge(const char *name, const char *help)
{
    printf("# HELP redlock_%s %s\n# TYPE redlock_%s gauge\n", name, help, name);
}

/* As on a terminal, which leaves UTF-8 with no newline; and then as the format asks. */
static void print_label_value(const char *value)
{
    const struct escaped shown = escape_text(value);
    for (const char *byte = shown.text; *byte != '\0'; byte++) {
        printf("%s%c", *byte == '\\' || *byte == '"' ? "\\" : "", *byte);
    }
}

static void print_sample(const char *name, const char *const *labels, double value)
{
    printf("redlock_%s", name);
    for (const char *const *label = labels; *label != NULL; label += 2) {
        printf("%c%s=\"", label == labels ? '{' : ',', label[0]);
        print_label_value(label[1]);
        putchar('"');
    }
    printf("%s %.15g\n", *labels != NULL ? "}" : "", value);
}

static void print_gauge(const char *name, const char *help, const char *const *labels, double value)
{
    begin_gauge(name, help);
    print_sample(name, labels, value);
}

static void print_verdict(const struct doctor *doctor)
{
    const redlock_health *health = doctor->health;
    static const char *const none[] = {NULL};
    print_gauge("fit", "Whether the nodes are fit for locks.", none, doctor->fit);
    print_gauge("nodes", "How many nodes are listed.", none, (double)health->node_count);
    print_gauge("quorum", "How many nodes a lock needs.", none, (double)health->quorum);
    print_gauge("voters", "How many nodes can vote.", none, (double)doctor->voters);
    print_gauge("spare", "How many more nodes may fail.", none, (double)doctor->spare);
}

static void print_findings(const struct doctor *doctor)
{
    const redlock_health *health = doctor->health;
    begin_gauge("finding", "A problem or a warning, by its code in redlock(1).");
    for (size_t i = 0; i < doctor->finding_count; i++) {
        const struct finding *finding = &doctor->findings[i];
        const char *severity = finding->fatal ? "problem" : "warning";
        if (finding->nodes == 0) {
            print_sample("finding", LABELS("code", finding->code, "severity", severity), 1);
        }
        for (size_t node = 0; node < health->node_count; node++) {
            if (finding->nodes >> node & 1) {
                print_sample("finding",
                             LABELS("code", finding->code, "severity", severity, "node",
                                    health->nodes[node]->address),
                             1);
            }
        }
    }
}

enum node_gauge { VOTES, ROUND_TRIP, UPTIME, CLOCK_OFFSET, BARRED, AGE, NODE_GAUGES };

static const struct {
    const char *name;
    const char *help;
    double divisor; /* from the library's unit to the gauge's */
} node_gauges[NODE_GAUGES] = {
    [VOTES] = {"node_votes", "Whether the node can vote.", 1},
    [ROUND_TRIP] = {"node_round_trip_seconds", "The time that a command took.", 1e6},
    [UPTIME] = {"node_uptime_seconds", "The time since the server started.", 1},
    [CLOCK_OFFSET] = {"node_clock_offset_seconds", "The node's clock less this machine's.", 1e3},
    [BARRED] = {"node_barred_seconds", "How much longer it is too young to vote.", 1e3},
    [AGE] = {"node_age_seconds", "For how long it has certainly lost no data.", 1e3},
};

static void print_nodes(const redlock_health *health)
{
    begin_gauge("node_info", "What the node is, in the labels.");
    for (size_t i = 0; i < health->node_count; i++) {
        const redlock_node_health *node = health->nodes[i];
        print_sample("node_info",
                     LABELS("node", node->address, "server", node->server, "version", node->version,
                            "role", node->role, "persistence", node->persistence, "last_loss",
                            node->last_loss),
                     1);
    }
    for (enum node_gauge gauge = 0; gauge < NODE_GAUGES; gauge++) {
        begin_gauge(node_gauges[gauge].name, node_gauges[gauge].help);
        for (size_t i = 0; i < health->node_count; i++) {
            const redlock_node_health *node = health->nodes[i];
            const int64_t values[NODE_GAUGES] = {
                [VOTES] = node_votes(node), [ROUND_TRIP] = node->round_trip_us,
                [UPTIME] = node->uptime_s,  [CLOCK_OFFSET] = node->clock_offset_ms,
                [BARRED] = node->barred_ms, [AGE] = node->age_ms};
            if (values[gauge] != REDLOCK_UNKNOWN) {
                print_sample(node_gauges[gauge].name, LABELS("node", node->address),
                             (double)values[gauge] / node_gauges[gauge].divisor);
            }
        }
    }
}

static void print_lock(const char *name, const redlock_view *view)
{
    print_gauge("lock_held", "Whether the lock is held, and by whom.",
                LABELS("name", name, "owner", owner_text(view->verdict).text),
                key_exists(view->verdict) || view->slots_held > 0);
    print_gauge("lock_readers", "How many share the lock.", LABELS("name", name),
                (double)view->readers);
    print_gauge("lock_waiters", "How many clients wait for the lock.", LABELS("name", name),
                (double)view->waiters);
    print_gauge("lock_cooldown_seconds", "What is left of the lock's cooldown.",
                LABELS("name", name), (double)view->cooldown_ms / 1e3);
}

int print_metrics(const struct doctor *doctor)
{
    print_verdict(doctor);
    print_findings(doctor);
    print_nodes(doctor->health);
    if (doctor->view != NULL && doctor->view->verdict->state != REDLOCK_KEY_UNKNOWN) {
        print_lock(doctor->name, doctor->view);
    }
    return flush_output();
}
