/* lookup.c: resolves a host name on a thread of its own, since getaddrinfo has no time-out. */

#include "node/lookup.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"

/* The resolving thread owns `addresses` and `error` until it sets `done`. */
struct lookup {
    atomic_uint references;
    atomic_bool done;
    int wake_fd;
    struct addrinfo *addresses;
    int error;
    char port[sizeof "65535"];
    char host[];
};

static void unreference(struct lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->references, 1) > 1) {
        return;
    }
    if (lookup->addresses != NULL) {
        freeaddrinfo(lookup->addresses);
    }
    if (lookup->wake_fd >= 0) {
        close(lookup->wake_fd);
    }
    free(lookup);
}

static void resolve(struct lookup *lookup, int flags)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    lookup->error = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
}

static void *run(void *argument)
{
    struct lookup *lookup = argument;
    resolve(lookup, 0);
    atomic_store(&lookup->done, true);
    redlock__os_wake(lookup->wake_fd);
    unreference(lookup);
    return NULL;
}

/* Returns 0 or an errno. */
static int start_thread(struct lookup *lookup, int poller)
{
    lookup->wake_fd = redlock__os_wake_fd_new();
    if (lookup->wake_fd < 0 || !redlock__os_poller_add(poller, lookup->wake_fd, POLL_WAKE_FD)) {
        return errno;
    }
    pthread_t thread;
    atomic_store(&lookup->references, 2);
    const int error = redlock__os_thread_start(&thread, run, lookup);
    if (error != 0) {
        atomic_store(&lookup->references, 1);
        return error;
    }
    pthread_detach(thread);
    return 0;
}

/* No host name has a colon, or only digits and dots. */
static bool is_numeric(const char *host)
{
    return strchr(host, ':') != NULL || host[strspn(host, "0123456789.")] == '\0';
}

struct lookup *redlock__lookup_start(const struct address *address, int poller, struct fault *fault)
{
    const size_t host_size = strlen(address->host) + 1;
    struct lookup *lookup = calloc(1, sizeof *lookup + host_size);
    if (lookup == NULL) {
        redlock__fault_from_errno(fault, ENOMEM);
        return NULL;
    }
    atomic_init(&lookup->references, 1);
    atomic_init(&lookup->done, is_numeric(address->host));
    lookup->wake_fd = -1;
    memcpy(lookup->host, address->host, host_size);
    snprintf(lookup->port, sizeof lookup->port, "%u", address->port);
    if (redlock__lookup_is_done(lookup)) {
        resolve(lookup, AI_NUMERICHOST);
        return lookup;
    }
    const int error = start_thread(lookup, poller);
    if (error != 0) {
        redlock__fault_from_errno(fault, error);
        redlock__lookup_drop(lookup, poller);
        return NULL;
    }
    return lookup;
}

bool redlock__lookup_is_done(const struct lookup *lookup)
{
    return atomic_load(&lookup->done);
}

const struct addrinfo *redlock__lookup_result(const struct lookup *lookup, struct fault *fault)
{
    if (lookup->error != 0) {
        redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE, "cannot resolve the host name: %s",
                           gai_strerror(lookup->error));
    }
    return lookup->addresses;
}

void redlock__lookup_drop(struct lookup *lookup, int poller)
{
    if (lookup == NULL) {
        return;
    }
    if (lookup->wake_fd >= 0) {
        redlock__os_poller_remove(poller, lookup->wake_fd);
    }
    unreference(lookup);
}
