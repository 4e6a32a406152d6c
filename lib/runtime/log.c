/* log.c: puts the engine's reports into words that are safe to print. */

#include "runtime/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const char *render(const struct report *report, char out[ERROR_SIZE])
{
    const char *mark = strstr(report->text, NAME_MARK);
    if (mark == NULL) {
        return report->text;
    }
    char name[SHOWN_NAME_SIZE];
    snprintf(out, ERROR_SIZE, "%.*s%s%s", (int)(mark - report->text), report->text,
             redlock__text_escape(name, sizeof name, report->name, strlen(report->name)), mark + 1);
    return out;
}

void redlock__log_write(const redlock_config *config, struct list *reports)
{
    for (struct list *link; (link = list_pop(reports)) != NULL;) {
        struct report *report = CONTAINER_OF(link, struct report, link);
        char message[ERROR_SIZE];
        config->log(config->log_context, report->level, render(report, message));
        free(report);
    }
}

redlock_status redlock__log_failure(redlock_status status, struct report *report)
{
    if (status != REDLOCK_OK && report != NULL) {
        char message[ERROR_SIZE];
        redlock__error_set("%s", render(report, message));
    } else if (status != REDLOCK_OK) {
        redlock__error_set("%s",
                           status == REDLOCK_SYSTEM ? "out of memory" : redlock_strerror(status));
    }
    free(report);
    return status;
}
