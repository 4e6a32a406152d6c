/* acquire.c: the calls that give a handle. */

#include <stdlib.h>

#include "api/arguments.h"
#include "api/handle.h"
#include "api/wait.h"
#include "engine/lock/acquire.h"
#include "runtime/log.h"

/* With the mutex, once the request has completed: makes the handle, unless the grant is no good by
 * now. If so the request has become a failure, and completes a second time. */
static redlock_lock *claim(struct acquire *acquire, const struct cancellation *cancellation)
{
    redlock_lock *lock = redlock__handle_new(cancellation->client);
    const bool gives_up = lock == NULL || redlock__cancellation_has_fired(cancellation);
    redlock__client_step(cancellation->client,
                         &(struct event){EVENT_CLAIM, .claim = {acquire, gives_up}});
    if (lock == NULL) {
        acquire->request.status = REDLOCK_SYSTEM;
    } else if (acquire->request.status == REDLOCK_OK) {
        redlock__handle_attach(lock, acquire->hold);
        return lock;
    }
    free(lock);
    return NULL;
}

/* ---- Blocking ---- */

typedef redlock_status take_fn(redlock_client *client, const struct arguments *arguments,
                               redlock_lock **out);

static redlock_status wait_for_grant(redlock_client *client, const struct arguments *arguments,
                                     redlock_lock **out)
{
    struct acquire acquire;
    struct blocking_call wait;
    redlock__acquire_init(&acquire, &arguments->parameters, arguments->wait_ns);
    redlock__wait_begin(&wait, client, &acquire.request, arguments->canceller);
    redlock__wait_submit(&wait);
    if (acquire.request.status == REDLOCK_OK) {
        *out = claim(&acquire, &wait.cancellation);
        if (*out == NULL) {
            redlock__wait_again(&wait);
        }
    }
    return redlock__wait_end(&wait);
}

static redlock_status wait_for_adoption(redlock_client *client, const struct arguments *arguments,
                                        redlock_lock **out)
{
    redlock_lock *lock = redlock__handle_new(client);
    if (lock == NULL) {
        return FAIL_NO_MEMORY();
    }
    struct adopt adopt;
    struct blocking_call wait;
    redlock__adopt_init(&adopt, &arguments->parameters);
    redlock__wait_begin(&wait, client, &adopt.request, arguments->canceller);
    redlock__wait_submit(&wait);
    if (adopt.request.status == REDLOCK_OK) {
        redlock__handle_attach(lock, adopt.hold);
        *out = lock;
    } else {
        free(lock);
    }
    return redlock__wait_end(&wait);
}

static redlock_status take(redlock_client *client, const char *const *names, size_t count,
                           const redlock_options *options, const char *const *value,
                           take_fn *wait_for_it, redlock_lock **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    struct arguments arguments;
    redlock_status status =
        redlock__read_arguments(client, names, count, options, value, &arguments);
    if (status != REDLOCK_OK) {
        return status;
    }
    char *keys = malloc(arguments.parameters.target.keys_size);
    if (keys == NULL) {
        return FAIL_NO_MEMORY();
    }
    redlock__arguments_write_keys(&arguments, keys);
    status = wait_for_it(client, &arguments, out);
    free(keys);
    return status;
}

redlock_status redlock_acquire_all(redlock_client *client, const char *const *names, size_t count,
                                   const redlock_options *options, redlock_lock **out)
{
    return take(client, names, count, options, NULL, wait_for_grant, out);
}

redlock_status redlock_acquire_with(redlock_client *client, const char *name,
                                    const redlock_options *options, redlock_lock **out)
{
    return redlock_acquire_all(client, &name, 1, options, out);
}

redlock_status redlock_acquire(redlock_client *client, const char *name, int64_t ttl_ms,
                               int64_t wait_ms, unsigned flags, redlock_lock **out)
{
    const redlock_options options = {
        .size = sizeof options, .ttl_ms = ttl_ms, .wait_ms = wait_ms, .flags = flags};
    return redlock_acquire_all(client, &name, 1, &options, out);
}

redlock_status redlock_adopt_all(redlock_client *client, const char *const *names, size_t count,
                                 const char *value, const redlock_options *options,
                                 redlock_lock **out)
{
    static const redlock_options defaults = REDLOCK_OPTIONS_INIT;
    return take(client, names, count, options != NULL ? options : &defaults, &value,
                wait_for_adoption, out);
}

redlock_status redlock_adopt(redlock_client *client, const char *name, const char *value,
                             const redlock_options *options, redlock_lock **out)
{
    return redlock_adopt_all(client, &name, 1, value, options, out);
}

/* ---- Without blocking ---- */

struct async_acquire {
    struct callback callback;
    struct cancellation cancellation;
    redlock_done_fn *done;
    void *context;
    struct acquire acquire;
    char keys[];
};

static void run_callback(redlock_client *client, struct callback *callback)
{
    struct async_acquire *call = CONTAINER_OF(callback, struct async_acquire, callback);
    struct request *request = callback->request;
    redlock_lock *lock = NULL;
    if (request->status == REDLOCK_OK) {
        callback->completion.complete = NULL;
        lock = claim(&call->acquire, &call->cancellation);
    }
    /* A grant that was given up is reported once its release has been written, which takes no round
     * trip. All those of one dispatch wait for that together. */
    if (request->state == REQUEST_ENDED && redlock__dispatcher_is_ending(callback->dispatcher)) {
        redlock__client_step(client, &(struct event){EVENT_ABANDON, .request = request});
    } else if (request->state == REQUEST_ENDED && callback->was_put_off) {
        redlock__wait_for_writes(client, request);
    } else if (request->state == REQUEST_ENDED) {
        redlock__dispatcher_put_off(callback);
        redlock__client_unlock(client);
        return;
    }
    redlock__client_unlock(client);
    redlock__cancellation_end(&call->cancellation);
    call->done(call->context, redlock__log_failure(request->status, request->failure), lock);
    free(call);
}

redlock_status redlock_acquire_async(redlock_dispatcher *dispatcher, const char *const *names,
                                     size_t count, const redlock_options *options,
                                     redlock_done_fn *done, void *context)
{
    if (dispatcher == NULL || done == NULL) {
        return FAIL(REDLOCK_INVALID, "the %s is NULL", done == NULL ? "callback" : "dispatcher");
    }
    redlock_client *client = redlock__dispatcher_client(dispatcher);
    struct arguments arguments;
    redlock_status status =
        redlock__read_arguments(client, names, count, options, NULL, &arguments);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct async_acquire *call = malloc(sizeof *call + arguments.parameters.target.keys_size);
    if (call == NULL) {
        return FAIL_NO_MEMORY();
    }
    call->done = done;
    call->context = context;
    redlock__arguments_write_keys(&arguments, call->keys);
    redlock__acquire_init(&call->acquire, &arguments.parameters, arguments.wait_ns);
    redlock__cancellation_begin(&call->cancellation, arguments.canceller, client,
                                &call->acquire.request);
    status =
        redlock__dispatcher_submit(dispatcher, &call->callback, &call->cancellation, run_callback);
    if (status != REDLOCK_OK) {
        free(call);
    }
    return status;
}
