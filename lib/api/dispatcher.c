/* dispatcher.c: keeps the callbacks of one event loop until that loop runs them. */

#include "api/dispatcher.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/arguments.h"
#include "base/os.h"
#include "base/text.h"
#include "runtime/client.h"

/* The first two are constant; the client's mutex guards the rest. */
struct redlock_dispatcher {
    redlock_client *client;
    int wake_fd;

    struct list waiting; /* for their requests */
    struct list due;
    struct list running; /* those that were due when this dispatch began */
    bool is_readable;    /* or about to be: the wake follows the release of the mutex */
    bool is_dispatching;
    bool is_ending;
};

redlock_status redlock_dispatcher_new(redlock_client *client, redlock_dispatcher **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    const redlock_status status = redlock__check_client(client);
    if (status != REDLOCK_OK) {
        return status;
    }
    redlock_dispatcher *dispatcher = malloc(sizeof *dispatcher);
    if (dispatcher == NULL) {
        return FAIL_NO_MEMORY();
    }
    *dispatcher = (redlock_dispatcher){.client = client, .wake_fd = redlock__os_wake_fd_new()};
    if (dispatcher->wake_fd < 0) {
        char reason[128];
        redlock__text_errno(reason, sizeof reason, errno);
        free(dispatcher);
        return FAIL(REDLOCK_SYSTEM, "cannot make a descriptor: %s", reason);
    }
    list_init(&dispatcher->waiting);
    list_init(&dispatcher->due);
    list_init(&dispatcher->running);
    redlock__client_reference(client);
    *out = dispatcher;
    return REDLOCK_OK;
}

int redlock_dispatcher_fd(const redlock_dispatcher *dispatcher)
{
    return dispatcher != NULL ? dispatcher->wake_fd : -1;
}

/* ---- Submitting ---- */

redlock_client *redlock__dispatcher_client(const redlock_dispatcher *dispatcher)
{
    return dispatcher->client;
}

bool redlock__dispatcher_is_ending(const redlock_dispatcher *dispatcher)
{
    return dispatcher->is_ending ||
           redlock__engine_is_closing(redlock__client_engine(dispatcher->client));
}

redlock_status redlock__dispatcher_refuse(void)
{
    return FAIL(REDLOCK_CANCELLED,
                "cancelled: the client is closed, or the dispatcher is being freed");
}

static void complete(redlock_client *client, struct completion *completion)
{
    struct callback *callback = CONTAINER_OF(completion, struct callback, completion);
    redlock_dispatcher *dispatcher = callback->dispatcher;
    list_remove(&callback->link);
    list_append(&dispatcher->due, &callback->link);
    if (!dispatcher->is_readable) {
        dispatcher->is_readable = true;
        redlock__client_wake_fd(client, dispatcher->wake_fd);
    }
}

void redlock__dispatcher_expect(redlock_dispatcher *dispatcher, struct callback *callback,
                                struct request *request, callback_fn *run)
{
    *callback = (struct callback){
        .completion.complete = complete, .run = run, .request = request, .dispatcher = dispatcher};
    list_append(&dispatcher->waiting, &callback->link);
    if (request != NULL) {
        request->completion = &callback->completion;
    } else {
        complete(dispatcher->client, &callback->completion);
    }
}

void redlock__dispatcher_put_off(struct callback *callback)
{
    callback->was_put_off = true;
    list_append(&callback->dispatcher->running, &callback->link);
}

redlock_status redlock__dispatcher_submit(redlock_dispatcher *dispatcher, struct callback *callback,
                                          struct cancellation *cancellation, callback_fn *run)
{
    /* Once the mutex is let go, the callback may close the client and free the dispatcher. */
    redlock_client *client = dispatcher->client;
    redlock__client_reference(client);
    redlock__client_lock(client);
    const bool is_too_late = redlock__dispatcher_is_ending(dispatcher);
    if (!is_too_late) {
        redlock__dispatcher_expect(dispatcher, callback, cancellation->request, run);
        redlock__cancellation_submit(cancellation);
    }
    redlock__client_unlock(client);
    if (is_too_late) {
        redlock__cancellation_end(cancellation);
    }
    redlock__client_unreference(client);
    return is_too_late ? redlock__dispatcher_refuse() : REDLOCK_OK;
}

/* ---- Dispatching ---- */

static struct callback *next_callback(const redlock_dispatcher *dispatcher)
{
    return CONTAINER_OF(dispatcher->running.next, struct callback, link);
}

/* Runs the first of `running`, and takes the mutex again. Returns false, without the mutex, in a
 * child that the callback has forked: the other callbacks and the descriptor are the parent's. */
static bool run_next(redlock_dispatcher *dispatcher)
{
    struct callback *callback = next_callback(dispatcher);
    list_remove(&callback->link);
    callback->run(dispatcher->client, callback);
    if (!redlock__client_is_ours(dispatcher->client)) {
        return false;
    }
    redlock__client_lock(dispatcher->client);
    return true;
}

static void destroy(redlock_dispatcher *dispatcher)
{
    while (dispatcher->is_readable && !redlock__os_wake_clear(dispatcher->wake_fd)) {
        redlock__os_wake_fd_wait(dispatcher->wake_fd, NEVER);
    }
    close(dispatcher->wake_fd);
    redlock__client_unreference(dispatcher->client);
    free(dispatcher);
}

static void await_wake(redlock_dispatcher *dispatcher, int64_t wait_ns)
{
    redlock__client_unlock(dispatcher->client);
    redlock__os_wake_fd_wait(dispatcher->wake_fd, wait_ns);
    redlock__client_lock(dispatcher->client);
}

static void clear_wake(redlock_dispatcher *dispatcher)
{
    if (list_is_empty(&dispatcher->due) && dispatcher->is_readable) {
        dispatcher->is_readable = !redlock__os_wake_clear(dispatcher->wake_fd);
    }
}

static void await_due(redlock_dispatcher *dispatcher, int64_t wait_ms)
{
    /* A wake for callbacks that have already run is on its way, and would end the wait early. */
    while (list_is_empty(&dispatcher->due) && dispatcher->is_readable) {
        await_wake(dispatcher, NEVER);
        clear_wake(dispatcher);
    }
    if (list_is_empty(&dispatcher->due)) {
        const bool is_endless = wait_ms == REDLOCK_FOREVER || wait_ms > DURATION_MAX_MS;
        await_wake(dispatcher, is_endless ? NEVER : max(wait_ms, 0) * MILLISECOND);
    }
}

size_t redlock_dispatch(redlock_dispatcher *dispatcher, int64_t wait_ms)
{
    if (dispatcher == NULL || !redlock__client_is_ours(dispatcher->client)) {
        return 0;
    }
    redlock_client *client = dispatcher->client;
    redlock__client_lock(client);
    if (dispatcher->is_dispatching || dispatcher->is_ending) {
        redlock__client_unlock(client);
        return 0;
    }
    dispatcher->is_dispatching = true;
    if (wait_ms != 0) {
        await_due(dispatcher, wait_ms);
    }

    /* What the callbacks submit goes out together, after the last. */
    size_t count = 0;
    list_splice(&dispatcher->running, &dispatcher->due);
    redlock__client_cork(client);
    while (!list_is_empty(&dispatcher->running)) {
        count += !next_callback(dispatcher)->was_put_off;
        if (!run_next(dispatcher)) {
            return count;
        }
    }
    redlock__client_uncork(client);

    dispatcher->is_dispatching = false;
    clear_wake(dispatcher);
    const bool was_freed = dispatcher->is_ending;
    redlock__client_unlock(client);
    if (was_freed) {
        destroy(dispatcher);
    }
    return count;
}

static void abandon_requests(redlock_dispatcher *dispatcher)
{
    while (!list_is_empty(&dispatcher->waiting)) {
        const struct callback *callback =
            CONTAINER_OF(dispatcher->waiting.next, struct callback, link);
        redlock__client_step(dispatcher->client,
                             &(struct event){EVENT_ABANDON, .request = callback->request});
    }
    list_splice(&dispatcher->running, &dispatcher->due);
}

void redlock_dispatcher_free(redlock_dispatcher *dispatcher)
{
    if (dispatcher == NULL || !redlock__client_is_ours(dispatcher->client)) {
        return;
    }
    redlock_client *client = dispatcher->client;
    redlock__client_lock(client);
    if (dispatcher->is_ending) {
        redlock__client_unlock(client); /* a callback that this very function is running */
        return;
    }
    dispatcher->is_ending = true;
    for (abandon_requests(dispatcher); !list_is_empty(&dispatcher->running);
         abandon_requests(dispatcher)) {
        if (!run_next(dispatcher)) {
            return;
        }
    }
    const bool is_in_dispatch = dispatcher->is_dispatching;
    redlock__client_unlock(client);
    if (!is_in_dispatch) {
        destroy(dispatcher);
    }
}
