/* cause.h: why a lease has ended, or is in danger, in words. */

#ifndef REDLOCK_ENGINE_LOCK_CAUSE_H
#define REDLOCK_ENGINE_LOCK_CAUSE_H

#include "core/lease.h"
#include "engine/report.h"

enum { CAUSE_SIZE = 1024 };

/* Says what this client knows by itself, with a line for each node at fault. The engine should have
 * seen to the lease at `due_ns`. */
void redlock__cause_describe(const struct engine *engine, const struct lease *lease, bool renews,
                             int64_t due_ns, char text[CAUSE_SIZE]);

/* Replaces the text if a node's answer to VERB_CAUSE says more. */
void redlock__cause_refine(const struct lease *lease, const char *answer, char text[CAUSE_SIZE]);

#endif
