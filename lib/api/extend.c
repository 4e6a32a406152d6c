/* extend.c: the calls on a handle that leave it in the caller's hands. */

#include <stdlib.h>

#include "api/arguments.h"
#include "api/handle.h"
#include "api/wait.h"
#include "engine/lock/extend.h"
#include "runtime/client.h"
#include "runtime/log.h"

static redlock_status check_extension(const redlock_lock *lock, int64_t ttl_ms)
{
    const redlock_status status = redlock__check_lock(lock);
    return status == REDLOCK_OK ? redlock__check_ttl(lock->client, ttl_ms) : status;
}

redlock_status redlock_extend(redlock_lock *lock, int64_t ttl_ms)
{
    const redlock_status status = check_extension(lock, ttl_ms);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct extend extend;
    redlock__extend_init(&extend, lock->hold, ttl_ms * MILLISECOND);
    const redlock_status extended = redlock__wait_for(lock->client, &extend.request);
    return extended == REDLOCK_LOST ? redlock_check(lock) : extended; /* which knows the cause */
}

void redlock_report(redlock_lock *lock, int exit_status, const char *cause)
{
    if (lock != NULL && redlock__check_lock(lock) == REDLOCK_OK) {
        const struct history_event end = {cause != NULL ? HISTORY_LOST : HISTORY_RELEASED,
                                          .exit_status = exit_status, .cause = cause};
        redlock__client_lock(lock->client);
        redlock__client_step(lock->client,
                             &(struct event){EVENT_REPORT, .report = {lock->hold, &end}});
        redlock__client_unlock(lock->client);
    }
}

redlock_status redlock_check(redlock_lock *lock)
{
    const redlock_status status = redlock__check_lock(lock);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct loss_wait check;
    redlock__check_init(&check, lock->hold);
    return redlock__wait_for(lock->client, &check.request);
}

/* ---- Without blocking ---- */

struct async_call {
    struct callback callback;
    struct handle_request on_handle;
    redlock_lock *lock;
    redlock_done_fn *done;
    void *context;
    union {
        struct extend extend;
        struct loss_wait loss_wait;
    };
};

static void run_callback(redlock_client *client, struct callback *callback)
{
    struct async_call *call = CONTAINER_OF(callback, struct async_call, callback);
    const struct request *request = callback->request;
    redlock_lock *lock = call->lock->has_ended ? NULL : call->lock;
    list_remove(&call->on_handle.link);
    redlock__handle_unreference(call->lock);
    redlock__client_unlock(client);
    redlock_status status = redlock__log_failure(request->status, request->failure);
    if (lock == NULL) {
        status = FAIL(REDLOCK_CANCELLED, "cancelled: the handle has been ended");
    }
    if (call->done != NULL) {
        call->done(call->context, status, lock);
    }
    free(call);
}

/* An extension if `ttl_ms` is not 0, else a wait for the loss. */
static redlock_status submit(redlock_dispatcher *dispatcher, redlock_lock *lock, int64_t ttl_ms,
                             redlock_done_fn *done, void *context)
{
    const redlock_status status = redlock__check_dispatcher_of(lock, dispatcher);
    if (status != REDLOCK_OK) {
        return status;
    }
    struct async_call *call = malloc(sizeof *call);
    if (call == NULL) {
        return FAIL_NO_MEMORY();
    }
    *call = (struct async_call){.lock = lock, .done = done, .context = context};
    if (ttl_ms != 0) {
        redlock__extend_init(&call->extend, lock->hold, ttl_ms * MILLISECOND);
        call->on_handle.request = &call->extend.request;
    } else {
        redlock__loss_wait_init(&call->loss_wait, lock->hold);
        call->on_handle.request = &call->loss_wait.request;
    }
    /* Once the mutex is let go, the callback may end the handle and free the dispatcher. */
    redlock_client *client = lock->client;
    redlock__client_reference(client);
    redlock__client_lock(client);
    const bool is_too_late = redlock__dispatcher_is_ending(dispatcher);
    if (!is_too_late) {
        struct request *request = call->on_handle.request;
        lock->references++;
        list_append(&lock->requests, &call->on_handle.link);
        redlock__dispatcher_expect(dispatcher, &call->callback, request, run_callback);
        redlock__client_step(client, &(struct event){EVENT_SUBMIT, .request = request});
    }
    redlock__client_unlock(client);
    redlock__client_unreference(client);
    if (is_too_late) {
        free(call);
        return redlock__dispatcher_refuse();
    }
    return REDLOCK_OK;
}

redlock_status redlock_extend_async(redlock_dispatcher *dispatcher, redlock_lock *lock,
                                    int64_t ttl_ms, redlock_done_fn *done, void *context)
{
    const redlock_status status = check_extension(lock, ttl_ms);
    return status == REDLOCK_OK ? submit(dispatcher, lock, ttl_ms, done, context) : status;
}

redlock_status redlock_on_loss(redlock_dispatcher *dispatcher, redlock_lock *lock,
                               redlock_done_fn *done, void *context)
{
    const redlock_status status =
        done != NULL ? redlock__check_lock(lock) : FAIL(REDLOCK_INVALID, "the callback is NULL");
    return status == REDLOCK_OK ? submit(dispatcher, lock, 0, done, context) : status;
}
