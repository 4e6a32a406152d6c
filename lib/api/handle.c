/* handle.c: what a caller has of a hold, and what it can read from that. */

#include "api/handle.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/arguments.h"
#include "base/os.h"
#include "base/text.h"
#include "engine/lock/extend.h"
#include "runtime/client.h"

struct loss_signal {
    struct completion completion;
    struct loss_wait wait;
    struct handle_request on_handle;
    int fd;
};

redlock_lock *redlock__handle_new(redlock_client *client)
{
    redlock_lock *lock = malloc(sizeof *lock);
    if (lock != NULL) {
        *lock = (redlock_lock){.client = client, .references = 1};
        list_init(&lock->requests);
    }
    return lock;
}

void redlock__handle_attach(redlock_lock *lock, struct hold *hold)
{
    lock->hold = hold;
    redlock__client_reference(lock->client);
}

redlock_status redlock__check_lock(const redlock_lock *lock)
{
    return lock != NULL ? redlock__check_client(lock->client)
                        : FAIL(REDLOCK_INVALID, "the lock is NULL");
}

redlock_status redlock__check_dispatcher_of(const redlock_lock *lock,
                                            const redlock_dispatcher *dispatcher)
{
    if (dispatcher == NULL || redlock__dispatcher_client(dispatcher) != lock->client) {
        return FAIL(REDLOCK_INVALID, "the dispatcher is %s",
                    dispatcher == NULL ? "NULL" : "of another client than the lock");
    }
    return REDLOCK_OK;
}

void redlock__handle_end(redlock_lock *lock)
{
    lock->has_ended = true;
    for (struct list *link; (link = list_pop(&lock->requests)) != NULL;) {
        struct request *request = CONTAINER_OF(link, struct handle_request, link)->request;
        redlock__client_step(lock->client, &(struct event){EVENT_ABANDON, .request = request});
    }
    if (lock->loss_signal != NULL) {
        close(lock->loss_signal->fd);
        free(lock->loss_signal);
    }
}

void redlock__handle_unreference(redlock_lock *lock)
{
    if (--lock->references == 0) {
        redlock__client_unreference(lock->client);
        free(lock);
    }
}

/* ---- Reading ---- */

int64_t redlock_validity_ms(const redlock_lock *lock)
{
    if (lock == NULL || !redlock__client_is_ours(lock->client)) {
        return 0;
    }
    /* The time is read under the mutex, so no extension can count after this has said 0. */
    redlock__client_lock(lock->client);
    const int64_t validity_ms = hold_validity_ms(lock->hold, redlock__os_now());
    redlock__client_unlock(lock->client);
    return validity_ms;
}

const char *redlock_value(const redlock_lock *lock)
{
    return lock != NULL ? lock->hold->target.value : "";
}

uint64_t redlock_fence(const redlock_lock *lock)
{
    return lock != NULL ? lock->hold->lease.fence : 0;
}

unsigned redlock_slot(const redlock_lock *lock)
{
    return lock != NULL ? lock->hold->target.slot : 0;
}

/* ---- The loss descriptor ---- */

static void signal_loss(redlock_client *client, struct completion *completion)
{
    (void)client;
    struct loss_signal *signal = CONTAINER_OF(completion, struct loss_signal, completion);
    free(signal->wait.request.failure);
    redlock__os_wake(signal->fd);
}

/* Returns 0 or an errno. */
static int make_loss_signal(redlock_lock *lock)
{
    struct loss_signal *signal = malloc(sizeof *signal);
    const int fd = signal != NULL ? redlock__os_wake_fd_new() : -1;
    if (fd < 0) {
        const int error = signal != NULL ? errno : ENOMEM;
        free(signal);
        return error;
    }
    struct request *request = &signal->wait.request;
    *signal =
        (struct loss_signal){.completion = {signal_loss}, .on_handle.request = request, .fd = fd};
    redlock__loss_wait_init(&signal->wait, lock->hold);
    request->completion = &signal->completion;
    lock->loss_signal = signal;
    list_append(&lock->requests, &signal->on_handle.link);
    redlock__client_step(lock->client, &(struct event){EVENT_SUBMIT, .request = request});
    return 0;
}

redlock_status redlock_loss_fd(redlock_lock *lock, int *fd)
{
    if (fd == NULL) {
        return FAIL(REDLOCK_INVALID, "fd is NULL");
    }
    *fd = -1;
    const redlock_status status = redlock__check_lock(lock);
    if (status != REDLOCK_OK) {
        return status;
    }
    redlock__client_lock(lock->client);
    const int error = lock->loss_signal == NULL ? make_loss_signal(lock) : 0;
    *fd = lock->loss_signal != NULL ? lock->loss_signal->fd : -1;
    redlock__client_unlock(lock->client);
    char reason[128];
    return error == 0 ? REDLOCK_OK
                      : FAIL(REDLOCK_SYSTEM, "cannot make a descriptor: %s",
                             redlock__text_errno(reason, sizeof reason, error));
}
