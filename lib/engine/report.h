/* report.h: words for a person: why a request failed, or a line for the log.
 *
 * Making a lock's name safe to print may read files, which is not for the engine to do. So a
 * report keeps the name apart, as it was given, and its text has a mark where that goes. */

#ifndef REDLOCK_ENGINE_REPORT_H
#define REDLOCK_ENGINE_REPORT_H

#include "base/error.h"
#include "engine/state.h"

#define NAME_MARK "\x01"
#define QUOTED_NAME "\"" NAME_MARK "\""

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

/* Adds a line for each of these young nodes: what happened to it, and when it will vote. */
void redlock__explain_young(const struct engine *engine, const struct rules *rules, nodeset nodes,
                            int64_t ttl_ns, char lines[ERROR_SIZE]);

/* Adds a node's line to a message. */
void redlock__explain_node(const struct engine *engine, unsigned node, const char *reason,
                           char lines[ERROR_SIZE]);

/* Adds a line for each of these nodes that is not up. */
void redlock__explain_absent(const struct engine *engine, nodeset nodes, char lines[ERROR_SIZE]);

/* Adds a duration, in the unit that reads best. */
void redlock__explain_duration(int64_t duration_ms, char *out, size_t capacity);

enum { REASON_SIZE = 120 };

/* Adds to a node's reason what its age counts from, and since when. */
void redlock__explain_age(const struct engine *engine, unsigned node, char reason[REASON_SIZE]);

#endif
