/* watch.c: the call that follows a lock. Its request is submitted again after each callback. */

#include <stdlib.h>

#include "api/arguments.h"
#include "api/dispatcher.h"
#include "engine/inspect/watch.h"
#include "runtime/log.h"

struct async_watch {
    struct callback callback;
    struct cancellation cancellation;
    redlock_watch_fn *changed;
    void *context;
    struct watch watch;
    struct target target;
    char key[];
};

static void finish(struct async_watch *call, struct report *failure)
{
    redlock__cancellation_end(&call->cancellation);
    call->changed(call->context, redlock__log_failure(REDLOCK_CANCELLED, failure), NULL);
    free(call);
}

/* The user's function may free the dispatcher, which then runs the last callback. So the next
 * request is submitted first, and the view that the function is reading stays apart from the call.
 */
static void run_callback(redlock_client *client, struct callback *callback)
{
    struct async_watch *call = CONTAINER_OF(callback, struct async_watch, callback);
    redlock_view *view = call->watch.view;
    if (view == NULL || redlock__cancellation_has_fired(&call->cancellation) ||
        redlock__dispatcher_is_ending(callback->dispatcher)) {
        redlock__client_unlock(client);
        free(view);
        finish(call, call->watch.request.failure);
        return;
    }
    redlock_watch_fn *changed = call->changed;
    void *context = call->context;
    redlock__watch_init(&call->watch, &call->target, view);
    redlock__dispatcher_expect(callback->dispatcher, callback, &call->watch.request, run_callback);
    redlock__cancellation_submit(&call->cancellation);
    redlock__client_unlock(client);
    changed(context, REDLOCK_OK, view);
    free(view);
}

redlock_status redlock_watch(redlock_dispatcher *dispatcher, const char *name,
                             redlock_canceller *canceller, redlock_watch_fn *changed, void *context)
{
    if (dispatcher == NULL || changed == NULL) {
        return FAIL(REDLOCK_INVALID, "the %s is NULL", changed == NULL ? "callback" : "dispatcher");
    }
    redlock_client *client = redlock__dispatcher_client(dispatcher);
    char key[KEY_CAPACITY];
    struct target target;
    redlock_status status = redlock__read_name(client, name, NULL, key, &target);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct async_watch *call = malloc(sizeof *call + redlock__target_size(&target));
    if (call == NULL) {
        return FAIL_NO_MEMORY();
    }
    *call = (struct async_watch){.changed = changed, .context = context};
    call->target = redlock__target_copy(&target, call->key);
    redlock__watch_init(&call->watch, &call->target, NULL);
    redlock__cancellation_begin(&call->cancellation, canceller, client, &call->watch.request);
    status =
        redlock__dispatcher_submit(dispatcher, &call->callback, &call->cancellation, run_callback);
    if (status != REDLOCK_OK) {
        free(call);
    }
    return status;
}
