/* events.h: what the library's own threads tell the engine. */

#ifndef REDLOCK_RUNTIME_EVENTS_H
#define REDLOCK_RUNTIME_EVENTS_H

#include "runtime/state.h"

extern const struct node_hooks redlock__node_hooks[CONNECTION_KINDS];

/* Call the first with the mutex; it returns 0 or an errno. Call the second without. */
int redlock__timer_thread_start(redlock_client *client);
void redlock__timer_thread_stop(redlock_client *client);

#endif
