/* canceller.c: lets one thread end the requests of others. */

#include "api/canceller.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/client.h"
#include "runtime/step.h"

struct redlock_canceller {
    atomic_uint references; /* its maker's, and each request's */
    atomic_bool fired;
    _Atomic pid_t pid;     /* whose mutex and list these are; negative while it makes them */
    pthread_mutex_t mutex; /* for the list */
    struct list cancellations;
};

redlock_status redlock_canceller_new(redlock_canceller **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    redlock_canceller *canceller = malloc(sizeof *canceller);
    *out = canceller;
    if (canceller == NULL) {
        return FAIL_NO_MEMORY();
    }
    atomic_init(&canceller->references, 1);
    atomic_init(&canceller->fired, false);
    atomic_init(&canceller->pid, getpid());
    pthread_mutex_init(&canceller->mutex, NULL);
    list_init(&canceller->cancellations);
    return REDLOCK_OK;
}

/* A forked child starts afresh. The parent's threads are gone, and with them whoever held the mutex
 * and the stacks that the list led through. */
static void lock(redlock_canceller *canceller)
{
    const pid_t ours = getpid();
    for (pid_t pid; (pid = atomic_load(&canceller->pid)) != ours; sched_yield()) {
        if (pid != -ours && atomic_compare_exchange_strong(&canceller->pid, &pid, -ours)) {
            pthread_mutex_init(&canceller->mutex, NULL);
            list_init(&canceller->cancellations);
            atomic_store(&canceller->pid, ours);
        }
    }
    pthread_mutex_lock(&canceller->mutex);
}

void redlock_canceller_free(redlock_canceller *canceller)
{
    if (canceller != NULL && atomic_fetch_sub(&canceller->references, 1) == 1) {
        pthread_mutex_destroy(&canceller->mutex);
        free(canceller);
    }
}

void redlock_cancel(redlock_canceller *canceller)
{
    if (canceller == NULL) {
        return;
    }
    lock(canceller);
    atomic_store(&canceller->fired, true);
    LIST_EACH (link, &canceller->cancellations) {
        const struct cancellation *cancellation = CONTAINER_OF(link, struct cancellation, link);
        const struct event event = {.type = EVENT_CANCEL, .request = cancellation->request};
        redlock__client_lock(cancellation->client);
        redlock__client_step(cancellation->client, &event);
        redlock__client_unlock(cancellation->client);
    }
    pthread_mutex_unlock(&canceller->mutex);
}

void redlock__cancellation_begin(struct cancellation *cancellation, redlock_canceller *canceller,
                                 redlock_client *client, struct request *request)
{
    *cancellation =
        (struct cancellation){.canceller = canceller, .client = client, .request = request};
    if (canceller != NULL) {
        atomic_fetch_add(&canceller->references, 1);
        lock(canceller);
        list_append(&canceller->cancellations, &cancellation->link);
        pthread_mutex_unlock(&canceller->mutex);
    }
}

void redlock__cancellation_end(struct cancellation *cancellation)
{
    redlock_canceller *canceller = cancellation->canceller;
    if (canceller != NULL) {
        pthread_mutex_lock(&canceller->mutex);
        list_remove(&cancellation->link);
        pthread_mutex_unlock(&canceller->mutex);
        redlock_canceller_free(canceller);
    }
}

bool redlock__cancellation_has_fired(const struct cancellation *cancellation)
{
    return cancellation->canceller != NULL && atomic_load(&cancellation->canceller->fired);
}

void redlock__cancellation_submit(const struct cancellation *cancellation)
{
    struct request *request = cancellation->request;
    if (redlock__cancellation_has_fired(cancellation)) {
        request->status = REDLOCK_CANCELLED;
        request->completion->complete(cancellation->client, request->completion);
    } else {
        redlock__client_step(cancellation->client,
                             &(struct event){.type = EVENT_SUBMIT, .request = request});
    }
}
