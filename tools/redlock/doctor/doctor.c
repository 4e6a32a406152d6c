/* doctor.c: `redlock doctor`: the nodes' health and the findings, as a table or as JSON. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cli/json.h"
#include "../cli/output.h"
#include "../cli/subcommands.h"
#include "../inspect/view.h"
#include "findings.h"
#include "metrics.h"

static const char *const states[] = {[REDLOCK_NODE_READY] = "ready",
                                     [REDLOCK_NODE_UNREACHABLE] = "unreachable",
                                     [REDLOCK_NODE_UNAVAILABLE] = "unavailable",
                                     [REDLOCK_NODE_DENIED] = "denied",
                                     [REDLOCK_NODE_UNFIT] = "unfit"};

/* ---- For people ---- */

enum column {
    NODE,
    STATE,
    RTT,
    SERVER,
    ROLE,
    UPTIME,
    AGE,
    PERSISTENCE,
    EVICTION,
    CLOCK,
    CAN,
    COLUMNS
};

struct row {
    const char *cells[COLUMNS];
    struct phrase round_trip, server, uptime, age, clock, abilities;
};

static void fill_row(struct row *row, const redlock_node_health *node)
{
    *row =
        (struct row){.cells = {node->address, node->barred_ms > 0 ? "young" : states[node->state],
                               row->round_trip.text, row->server.text, node->role, row->uptime.text,
                               row->age.text, node->persistence, node->eviction, row->clock.text,
                               row->abilities.text}};
    row->age = age_text(node->age_ms, node->last_loss);
    if (node->round_trip_us != REDLOCK_UNKNOWN) {
        row->round_trip = phrase("%.2fms", (double)node->round_trip_us / 1000);
    }
    if (node->server[0] != '\0') {
        row->server = phrase("%s %s", node->server, node->version);
    }
    if (node->uptime_s != REDLOCK_UNKNOWN) {
        row->uptime = node->uptime_s > 0 && node->uptime_s < INT32_MAX
                          ? duration_text(node->uptime_s * 1000)
                          : phrase("%" PRId64 "s", node->uptime_s);
    }
    if (node->clock_offset_ms != REDLOCK_UNKNOWN) {
        row->clock = phrase("%c%s", node->clock_offset_ms < 0 ? '-' : '+',
                            duration_text(llabs(node->clock_offset_ms)).text);
    }
    if (node->abilities & REDLOCK_CAN_ACQUIRE) {
        row->abilities =
            phrase("acquire%s%s", node->abilities & REDLOCK_CAN_EXTEND ? " extend" : "",
                   node->abilities & REDLOCK_CAN_RELEASE ? " release" : "");
    }
}

static void print_table(const redlock_health *health)
{
    struct row rows[1 + NODES_MAX] = {
        {.cells = {"NODE", "STATE", "RTT", "SERVER", "ROLE", "UPTIME", "AGE", "PERSISTENCE",
                   "EVICTION", "CLOCK", "CAN"}}};
    int widths[COLUMNS] = {0};
    for (size_t i = 0; i <= health->node_count; i++) {
        if (i > 0) {
            fill_row(&rows[i], health->nodes[i - 1]);
        }
        for (enum column column = 0; column < CAN; column++) {
            const int length = (int)strlen(rows[i].cells[column]);
            widths[column] = length > widths[column] ? length : widths[column];
        }
    }
    for (size_t i = 0; i <= health->node_count; i++) {
        for (enum column column = 0; column < COLUMNS; column++) {
            const char *cell = rows[i].cells[column];
            printf("%-*s%s", widths[column], cell[0] != '\0' ? cell : "-",
                   column == CAN ? "\n" : "  ");
        }
    }
}

static void print_finding(const redlock_health *health, const struct finding *finding)
{
    printf("\n%s: ", finding->fatal ? "problem" : "warning");
    if (health->node_count > 1 && finding->nodes == (1U << health->node_count) - 1) {
        printf("all nodes: ");
    } else {
        for (size_t i = 0; i < health->node_count; i++) {
            if (finding->nodes >> i & 1) {
                printf("%s%s ", health->nodes[i]->address, finding->nodes >> i == 1 ? ":" : ",");
            }
        }
    }
    printf("%s\n  %s\n", finding->message, finding->remedy);
}

static int print_text(const struct doctor *doctor)
{
    const redlock_health *health = doctor->health;
    print_table(health);
    printf("\n%zu of %zu nodes can vote, and a lock needs %zu", doctor->voters, health->node_count,
           health->quorum);
    if (doctor->spare > 0) {
        printf(": locking survives %zu more failure%s", doctor->spare,
               doctor->spare == 1 ? "" : "s");
    } else if (health->quorum == health->node_count) {
        printf(": no failure can be survived");
    } else if (doctor->voters == health->quorum && doctor->fit) {
        printf(": the next failure stops all locking");
    }
    puts(".");
    for (size_t i = 0; i < doctor->finding_count; i++) {
        print_finding(health, &doctor->findings[i]);
    }
    printf("\n%s for locks.\n", doctor->fit ? "Fit" : "NOT fit");
    return flush_output();
}

/* ---- For programs ---- */

static json_t *node_to_json(const redlock_node_health *node)
{
    const int can = (int)node->abilities;
    // clang-format off
    return json_pack("{so so ss sb so so so so so so so so so so so so s{sb sb sb sb sb}}",
        "address", text_to_json(node->address),
        "host", text_to_json(node->host),
        "state", states[node->state],
        "votes", node_votes(node),
        "problem", text_to_json(node->problem),
        "round_trip_us", number_to_json(node->round_trip_us),
        "server", text_to_json(node->server),
        "version", text_to_json(node->version),
        "role", text_to_json(node->role),
        "uptime_s", number_to_json(node->uptime_s),
        "persistence", text_to_json(node->persistence),
        "eviction", text_to_json(node->eviction),
        "clock_offset_ms", number_to_json(node->clock_offset_ms),
        "barred_ms", number_to_json(node->barred_ms),
        "age_ms", number_to_json(node->age_ms),
        "last_loss", text_to_json(node->last_loss),
        "can",
            "acquire", can & REDLOCK_CAN_ACQUIRE,
            "extend", can & REDLOCK_CAN_EXTEND,
            "release", can & REDLOCK_CAN_RELEASE,
            "fence", can & REDLOCK_CAN_FENCE,
            "wake", can & REDLOCK_CAN_WAKE);
    // clang-format on
}

static json_t *findings_to_json(const struct doctor *doctor, bool fatal)
{
    const redlock_health *health = doctor->health;
    json_t *list = json_array();
    for (size_t i = 0; i < doctor->finding_count; i++) {
        const struct finding *finding = &doctor->findings[i];
        if (finding->fatal != fatal) {
            continue;
        }
        json_t *nodes = json_array();
        for (size_t node = 0; node < health->node_count; node++) {
            if (finding->nodes >> node & 1) {
                nodes = append_json(nodes, text_to_json(health->nodes[node]->address));
            }
        }
        list = append_json(list, json_pack("{ss so so ss}", "code", finding->code, "nodes", nodes,
                                           "message", text_to_json(finding->message), "remedy",
                                           finding->remedy));
    }
    return list;
}

static json_t *report_to_json(const struct doctor *doctor)
{
    const redlock_health *health = doctor->health;
    json_t *nodes = json_array();
    for (size_t i = 0; i < health->node_count; i++) {
        nodes = append_json(nodes, node_to_json(health->nodes[i]));
    }
    return json_pack("{sb si si si so so so}", "fit", doctor->fit, "quorum", (int)health->quorum,
                     "voters", (int)doctor->voters, "spare", (int)doctor->spare, "problems",
                     findings_to_json(doctor, true), "warnings", findings_to_json(doctor, false),
                     "nodes", nodes);
}

static int print_report(const struct arguments *arguments, const struct doctor *doctor)
{
    if (arguments->prometheus) {
        return print_metrics(doctor); /* a collector drops a failure's samples */
    }
    const int status = arguments->json ? print_json(report_to_json(doctor)) : print_text(doctor);
    return status == 0 && !doctor->fit ? STATUS_NO : status;
}

int subcommand_doctor(redlock_client *client, const struct arguments *arguments)
{
    static struct doctor doctor; /* large for a stack */
    int status = findings_gather(&doctor, client, arguments);
    if (status == 0) {
        status = print_report(arguments, &doctor);
    }
    redlock_health_free(doctor.health);
    redlock_history_free(doctor.history);
    redlock_view_free(doctor.view);
    return status;
}
