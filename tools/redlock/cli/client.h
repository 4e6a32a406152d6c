/* client.h: a client with the settings from the flags, the environment and the file. */

#ifndef REDLOCK_TOOL_CLIENT_H
#define REDLOCK_TOOL_CLIENT_H

#include "arguments.h"
#include "redlock.h"

/* These are NULL unless a flag or a variable gives them. The list replaces the file's. */
const char *client_settings_path(const struct arguments *arguments);
const char *client_node_list(const struct arguments *arguments);

/* These return 0, or say what is wrong, leave NULL and return the exit status. */
int client_read_settings(const struct arguments *arguments, redlock_config **config);
int client_open(const struct arguments *arguments, redlock_client **client);

#endif
