/* dispatcher.h: how a non-blocking call runs a request: it submits it, and its callback runs in a
 * later redlock_dispatch. The functions need the client's mutex, unless a comment says otherwise.
 */

#ifndef REDLOCK_API_DISPATCHER_H
#define REDLOCK_API_DISPATCHER_H

#include "api/canceller.h"
#include "runtime/step.h"

struct callback;

/* Called with the mutex once the request has completed. It lets go of the mutex, calls the user's
 * function, and frees the callback or submits it again. */
typedef void callback_fn(redlock_client *client, struct callback *callback);

/* Embedded in each non-blocking call. */
struct callback {
    struct completion completion;
    callback_fn *run;
    struct request *request;
    redlock_dispatcher *dispatcher;
    struct list link;
    bool was_put_off;
};

/* Needs no mutex. */
redlock_client *redlock__dispatcher_client(const redlock_dispatcher *dispatcher);

/* Is its client closed, or is it being freed? */
bool redlock__dispatcher_is_ending(const redlock_dispatcher *dispatcher);

/* Without the mutex: returns REDLOCK_CANCELLED, with the message for a submission that came too
 * late. */
redlock_status redlock__dispatcher_refuse(void);

/* Has `run` called once the request, which the caller submits next, has completed; with
 * NULL, in the next dispatch. */
void redlock__dispatcher_expect(redlock_dispatcher *dispatcher, struct callback *callback,
                                struct request *request, callback_fn *run);

/* A callback_fn may call this once, and not the user. It then runs again, last in this dispatch. */
void redlock__dispatcher_put_off(struct callback *callback);

/* Without the mutex: expects and submits a request whose cancellation has begun. A failure ends the
 * cancellation. */
redlock_status redlock__dispatcher_submit(redlock_dispatcher *dispatcher, struct callback *callback,
                                          struct cancellation *cancellation, callback_fn *run);

#endif
