/* report.c: words for a person: why a request failed, or a line for the log. */

#include "engine/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/state.h"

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
