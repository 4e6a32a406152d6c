/* inject.h: doing a fault to the nodes, links or workers of a run, and undoing it.
 *
 * If that fails, the process ends with a message. */

#ifndef CHAOS_INJECT_H
#define CHAOS_INJECT_H

#include "run.h"

/* Returns the record of the fault, for inject_end to complete and append. */
struct event inject_begin(struct run *run, const struct fault *planned);
void inject_end(struct run *run, struct event *event);

#endif
