/* reload.h: `run --reload`: a thread that gives the client its settings file when that changes. */

#ifndef REDLOCK_TOOL_RELOAD_H
#define REDLOCK_TOOL_RELOAD_H

#include <pthread.h>
#include <sys/stat.h>

#include "../cli/arguments.h"
#include "redlock.h"

/* What tells one version of the file from the next. */
struct file_version {
    int error; /* from opening it, or 0 */
    struct stat status;
};

/* Once it is started, the thread owns all of these but `done`. */
struct reload {
    const struct arguments *arguments;
    const char *path;
    redlock_client *client;
    struct file_version seen; /* at the last poll */
    int64_t load_ns; /* when that will have stood for long enough; NEVER once it is loaded */
    redlock_config *pending; /* from it, while the client does not accept it */
    redlock_status refusal;  /* the last that was reported for `pending` */
    int64_t retry_ns;
    pthread_t thread;
    bool has_thread;
    int done[2];
};

/* These do nothing without --reload. They return 0, or say what is wrong and return the exit
 * status. Call the first before the client reads the file, so that no change is missed. */
int reload_prepare(struct reload *reload, const struct arguments *arguments);
int reload_start(struct reload *reload, redlock_client *client);

/* Ends the thread. Call it before the client is closed. */
void reload_stop(struct reload *reload);

#endif
