/* release.c: the calls that end a handle. */

#include <stdlib.h>

#include "api/handle.h"
#include "api/wait.h"
#include "runtime/client.h"
#include "runtime/log.h"

static redlock_status end_and_wait(redlock_lock *lock, struct request *request)
{
    struct blocking_call wait;
    redlock__wait_begin(&wait, lock->client, request, NULL);
    redlock__handle_end(lock);
    redlock__wait_submit(&wait);
    redlock__handle_unreference(lock);
    return redlock__wait_end(&wait);
}

redlock_status redlock_release(redlock_lock *lock)
{
    const redlock_status status = lock != NULL ? redlock__check_lock(lock) : REDLOCK_OK;
    if (lock == NULL || status != REDLOCK_OK) {
        return status;
    }
    struct release release;
    redlock__release_init(&release, lock->hold);
    return end_and_wait(lock, &release.request);
}

void redlock_detach(redlock_lock *lock)
{
    if (lock != NULL && redlock__check_lock(lock) == REDLOCK_OK) {
        struct detach detach;
        redlock__detach_init(&detach, lock->hold);
        end_and_wait(lock, &detach.request);
    }
}

/* ---- Without blocking ---- */

/* The request is NULL if there was no memory for it. The release has then gone out unheard. */
static void run_callback(redlock_client *client, struct callback *callback)
{
    redlock_lock *lock = CONTAINER_OF(callback, redlock_lock, callback);
    struct request *request = callback->request;
    redlock_done_fn *done = lock->done;
    void *context = lock->context;
    redlock__handle_unreference(lock);
    redlock__client_unlock(client);
    const redlock_status status = request != NULL
                                      ? redlock__log_failure(request->status, request->failure)
                                      : FAIL_NO_MEMORY();
    free(request);
    done(context, status, NULL);
}

redlock_status redlock_release_async(redlock_dispatcher *dispatcher, redlock_lock *lock,
                                     redlock_done_fn *done, void *context)
{
    if (lock == NULL) {
        return done != NULL ? redlock__check_lock(lock) : REDLOCK_OK;
    }
    redlock_status status = redlock__check_lock(lock);
    if (status != REDLOCK_OK) {
        return status;
    }
    status = done != NULL ? redlock__check_dispatcher_of(lock, dispatcher) : REDLOCK_OK;
    redlock_client *client = lock->client;
    const bool is_heard = done != NULL && status == REDLOCK_OK;
    struct release *release = is_heard ? malloc(sizeof *release) : NULL;
    struct request *request = release != NULL ? &release->request : NULL;
    redlock__client_reference(client);
    redlock__client_lock(client);
    redlock__handle_end(lock);
    if (release != NULL) {
        redlock__release_init(release, lock->hold);
    } else {
        redlock__client_step(client, &(struct event){EVENT_RELEASE, .hold = lock->hold});
    }
    if (is_heard) {
        lock->done = done;
        lock->context = context;
        redlock__dispatcher_expect(dispatcher, &lock->callback, request, run_callback);
    } else {
        redlock__handle_unreference(lock);
    }
    if (request != NULL) {
        redlock__client_step(client, &(struct event){EVENT_SUBMIT, .request = request});
    }
    redlock__client_unlock(client);
    redlock__client_unreference(client);
    return status;
}
