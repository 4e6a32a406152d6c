/* log.h: puts the engine's reports into words that are safe to print. Call it with no mutex held.
 */

#ifndef REDLOCK_RUNTIME_LOG_H
#define REDLOCK_RUNTIME_LOG_H

#include "config/config.h"
#include "engine/report.h"

enum { SHOWN_NAME_SIZE = 200 };

/* Passes each report to the config's hook, and frees it. */
void redlock__log_write(const redlock_config *config, struct list *reports);

/* Unless `status` is REDLOCK_OK, makes the report this thread's last error. Frees the report, which
 * may be NULL, and returns `status`. */
redlock_status redlock__log_failure(redlock_status status, struct report *report);

#endif
