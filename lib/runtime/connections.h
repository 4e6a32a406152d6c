/* connections.h: starts the nodes' threads, and carries out the effects that are meant for them.
 * The caller holds the client's mutex, unless a comment says otherwise. */

#ifndef REDLOCK_RUNTIME_CONNECTIONS_H
#define REDLOCK_RUNTIME_CONNECTIONS_H

#include "runtime/state.h"

/* Gives each node of the plan its endpoint, in the plan's order, and starts those that are new.
 * Returns 0 or an errno; if only one node is new, a failure changes nothing. */
int redlock__connections_take_plan(redlock_client *client, const struct node_plan *plan,
                                   struct endpoint *const endpoints[NODES_MAX]);

/* Hands the commands to the threads. Adds to *kinds a bit for each wake_fd that must be woken. */
void redlock__connections_send(redlock_client *client, unsigned *kinds);

/* The same for hurrying and retiring. */
void redlock__connections_control(redlock_client *client, unsigned *kinds);

/* Tells the engine how far each thread has written. */
void redlock__connections_report_writes(redlock_client *client);

/* Without the mutex: waits for the threads that have been retired, and frees them. */
void redlock__connections_join(redlock_client *client, nodeset stopping);

#endif
