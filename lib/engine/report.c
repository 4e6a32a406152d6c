/* report.c: words for a person: why a request failed, or a line for the log. */

#include "engine/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* More than a message shows, so that a name that was cut is seen to be. */
enum { NAMES_SIZE = 256 };

/* Several names come out as: a", "b */
static void join_names(const struct engine *engine, const struct target *target,
                       char names[NAMES_SIZE])
{
    KEYS_EACH (key, target) {
        redlock__text_append(names, NAMES_SIZE, "%s%s", key == target->keys ? "" : "\", \"",
                             key + engine->settings.prefix_size);
    }
}

struct report *redlock__report_new(const struct engine *engine, const struct target *target,
                                   const char *format, ...)
{
    char names[NAMES_SIZE] = "";
    if (target != NULL) {
        join_names(engine, target, names);
    }
    va_list arguments;
    va_start(arguments, format);
    const size_t text_size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    struct report *report = malloc(sizeof *report + text_size + strlen(names) + 1);
    if (report != NULL) {
        va_start(arguments, format);
        vsnprintf(report->text, text_size, format, arguments);
        va_end(arguments);
        report->name = memcpy(report->text + text_size, names, strlen(names) + 1);
    }
    return report;
}

void redlock__report_log(struct engine *engine, redlock_log_level level, struct report *report)
{
    if (report != NULL && engine->settings.logs) {
        report->level = level;
        list_append(&engine->effects.log, &report->link);
    } else {
        free(report);
    }
}

/* ---- Parts of a message ---- */

void redlock__explain_node(const struct engine *engine, unsigned node, const char *reason,
                           char lines[ERROR_SIZE])
{
    redlock__text_append(lines, ERROR_SIZE, "\n  %s  %s", engine->nodes.entries[node]->label,
                         reason);
}

void redlock__explain_absent(const struct engine *engine, nodeset nodes, char lines[ERROR_SIZE])
{
    NODES_EACH (node, nodes & ~engine->nodes.in_phase[NODE_UP]) {
        const struct node_status *status = node_status(engine, node);
        const bool is_connecting = status->phase == NODE_CONNECTING;
        redlock__explain_node(engine, node,
                              is_connecting ? "it is still connecting" : status->fault.text, lines);
    }
}

void redlock__explain_duration(int64_t duration_ms, char *out, size_t capacity)
{
    const int64_t tenths = (max(duration_ms, 1) + 99) / 100;
    const int64_t minutes = (tenths + 599) / 600;
    if (minutes > 180) {
        redlock__text_append(out, capacity, "%" PRId64 " h", (minutes + 30) / 60);
    } else if (minutes > 20) {
        redlock__text_append(out, capacity, "%" PRId64 " min", minutes);
    } else {
        redlock__text_append(out, capacity, "%" PRId64 ".%" PRId64 " s", tenths / 10, tenths % 10);
    }
}

void redlock__explain_age(const struct engine *engine, unsigned node, char reason[REASON_SIZE])
{
    const struct age *age = &engine->nodes.ages.of[node];
    redlock__text_append(reason, REASON_SIZE, "is young (%s ", redlock__guard_loss_name(age->loss));
    redlock__explain_duration((engine->now_ns - age->since_ns) / MILLISECOND, reason, REASON_SIZE);
    redlock__text_append(reason, REASON_SIZE, " ago)");
}

void redlock__explain_young(const struct engine *engine, const struct rules *rules, nodeset nodes,
                            int64_t ttl_ns, char lines[ERROR_SIZE])
{
    NODES_EACH (node, nodes) {
        const int64_t left_ns = redlock__guard_old_at(rules, node, ttl_ns) - engine->now_ns;
        char reason[REASON_SIZE] = "";
        redlock__explain_age(engine, node, reason);
        redlock__text_append(reason, sizeof reason, ", and votes in ");
        redlock__explain_duration(left_ns / MILLISECOND + 1, reason, sizeof reason);
        redlock__explain_node(engine, node, reason, lines);
    }
}
