/* control.h: one request and its reply, over a Unix socket in a cluster's private directory.
 *
 * This is how any process, `redlock-lab node` too, steers the servers and the links. Nothing here
 * allocates. */

#ifndef LAB_CONTROL_H
#define LAB_CONTROL_H

#include <stddef.h>

/* Returns a listening socket called `name`, or -1 with errno. */
int control_listen(const char *directory, const char *name);

/* Waits for a whole request. Returns the connection for control_reply to close, or -1. */
int control_accept(int listener, void *request, size_t size);
void control_reply(int connection, const void *reply, size_t size);

/* Returns 0, or an errno. */
int control_ask(const char *directory, const char *name, const void *request, size_t request_size,
                void *reply, size_t reply_size);

#endif
