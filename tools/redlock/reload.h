/* reload.h: `run --reload`: a thread that gives the client its settings file when that changes. */

#ifndef REDLOCK_TOOL_RELOAD_H
#define REDLOCK_TOOL_RELOAD_H

#include <pthread.h>

#include "arguments.h"
#include "redlock.h"
#include "snapshot.h"

/* Once it is started, the thread owns all of these but `done`. */
struct reload {
    const struct arguments *arguments;
    const char *path;
    redlock_client *client;
    struct snapshot in_force; /* the file whose settings the client has */
    struct snapshot judged;   /* the last that was loaded or refused */
    struct snapshot seen;     /* at the last look */
    redlock_config *pending;  /* from `judged`, while the client does not accept it */
    redlock_status refusal;   /* the last that was reported for `pending` */
    int64_t retry_ns;
    pthread_t thread;
    bool has_thread;
    int done[2];
};

/* These do nothing without --reload. They return 0, or say what is wrong and return the exit
 * status. Call the first before the client reads the file, so that no change is missed. */
int reload_prepare(struct reload *reload, const struct arguments *arguments);
int reload_start(struct reload *reload, redlock_client *client);

/* Ends the thread, and frees what reload_prepare made. Call it before the client is closed. */
void reload_stop(struct reload *reload);

#endif
