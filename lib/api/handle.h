/* handle.h: what a caller has of a hold. Several handles may share one. */

#ifndef REDLOCK_API_HANDLE_H
#define REDLOCK_API_HANDLE_H

#include "api/dispatcher.h"
#include "engine/lock/release.h"

/* A request on a handle, which ending the handle cancels. */
struct handle_request {
    struct list link;
    struct request *request;
};

/* For the files in this folder that take handles. The first two fields are constant; the client's
 * mutex guards the rest. */
struct redlock_lock {
    redlock_client *client;
    struct hold *hold; /* not to be used once the handle has ended */

    unsigned references; /* its own, and each callback's */
    bool has_ended;
    union {
        struct {
            struct list requests;
            struct loss_signal *loss_signal;
        };
        /* Once it has ended: for redlock_release_async, which must need no memory. */
        struct {
            struct callback callback;
            redlock_done_fn *done;
            void *context;
        };
    };
};

/* Returns NULL when out of memory. Until it is attached, free() ends it. */
redlock_lock *redlock__handle_new(redlock_client *client);
void redlock__handle_attach(redlock_lock *lock, struct hold *hold);

/* It must not be NULL, nor from before a fork. */
redlock_status redlock__check_lock(const redlock_lock *lock);

/* For a lock that has passed that: the dispatcher must be of the same client. */
redlock_status redlock__check_dispatcher_of(const redlock_lock *lock,
                                            const redlock_dispatcher *dispatcher);

/* The rest need the mutex, and a reference to the client other than the handle's. */

/* Cancels its requests. The caller then submits the release or the detach. */
void redlock__handle_end(redlock_lock *lock);

void redlock__handle_unreference(redlock_lock *lock);

#endif
