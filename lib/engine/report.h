/* report.h: words for a person: why a request failed, or a line for the log.
 *
 * Making a lock's name safe to print may read files, which is not for the engine to do. So a
 * report keeps the name apart, as it was given, and its text has a mark where that goes. */

#ifndef REDLOCK_ENGINE_REPORT_H
#define REDLOCK_ENGINE_REPORT_H

#include "base/error.h"
#include "base/list.h"
#include "redis/keys.h"

#define NAME_MARK "\x01"
#define QUOTED_NAME "\"" NAME_MARK "\""

struct engine;

/* One allocation: end it with free(). */
struct report {
    struct list link;
    redlock_log_level level;
    const char *name;
    char text[]; /* safe to print, but for the one mark */
};

/* `target` may be NULL if the text has no mark. Returns NULL when out of memory. */
__attribute__((format(printf, 3, 4))) struct report *
redlock__report_new(const struct engine *engine, const struct target *target, const char *format,
                    ...);

/* Takes the report over. Ignores NULL. */
void redlock__report_log(struct engine *engine, redlock_log_level level, struct report *report);

#endif
