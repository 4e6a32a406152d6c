/* client.h: a client's life: making it, changing its nodes, and ending it. None of these needs the
 * mutex. */

#ifndef REDLOCK_RUNTIME_CLIENT_H
#define REDLOCK_RUNTIME_CLIENT_H

#include "engine/engine.h"
#include "node/endpoint.h"

/* Takes the settled config over, also on failure, and copies the endpoints. If *out is set despite
 * a failure, that client must be closed. */
redlock_status redlock__client_new(redlock_config *config,
                                   struct endpoint *const endpoints[NODES_MAX],
                                   redlock_client **out);

/* Once a close request has completed: waits for the threads, and for any call of the log hook. */
void redlock__client_stop(redlock_client *client);

/* The opener has one; the second may free the client. */
void redlock__client_reference(redlock_client *client);
void redlock__client_unreference(redlock_client *client);

/* False in a forked child, where the client has no threads and its mutex may be locked. */
bool redlock__client_is_ours(const redlock_client *client);

/* As it was opened: good for the settings that cannot change. */
const redlock_config *redlock__client_config(const redlock_client *client);

/* One thread at a time reconfigures, between these two. The first returns the present plan. */
const struct node_plan *redlock__client_begin_change(redlock_client *client);
void redlock__client_end_change(redlock_client *client);

/* Stands in a plan for the index of the node that it adds. */
enum { NEW_NODE = NODES_MAX };

/* Gives the added node its index. Returns as redlock__engine_can_take does, and sets no message. */
redlock_status redlock__client_prepare_change(redlock_client *client, struct node_plan *plan);

/* On success the client has taken `config` over, which must be the plan's. Sets a message only for
 * REDLOCK_SYSTEM. */
redlock_status redlock__client_change(redlock_client *client, const struct node_plan *plan,
                                      redlock_config *config,
                                      struct endpoint *const endpoints[NODES_MAX]);

#endif
