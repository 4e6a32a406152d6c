/* scarcity.c: makes the Nth allocation, thread or descriptor fail. */

#include "scarcity.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>

static atomic_int requests;
static atomic_int first_failure;
static atomic_bool failures_last;
static atomic_int blocks;

void scarcity_begin(int nth, bool lasting)
{
    requests = 0;
    failures_last = lasting;
    first_failure = nth;
}

bool scarcity_end(void)
{
    const int nth = atomic_exchange(&first_failure, 0);
    return requests >= nth;
}

int scarcity_blocks(void)
{
    return blocks;
}

static bool fails_with(int error)
{
    const int nth = first_failure;
    if (nth == 0) {
        return false;
    }
    const int request = ++requests;
    if (request < nth || (request > nth && !failures_last)) {
        return false;
    }
    errno = error;
    return true;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names. */

/* Declares the real function, and begins the one that takes its place. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return fails_with(ENOMEM) ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails_with(ENOMEM) ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (block == NULL) {
        return __wrap_malloc(size);
    }
    return fails_with(ENOMEM) ? NULL : __real_realloc(block, size);
}

WRAP(char *, strdup, const char *text)
{
    return fails_with(ENOMEM) ? NULL : counted(__real_strdup(text));
}

WRAP(char *, strndup, const char *text, size_t size)
{
    return fails_with(ENOMEM) ? NULL : counted(__real_strndup(text, size));
}

WRAP(void, free, void *block)
{
    blocks -= block != NULL;
    __real_free(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    return fails_with(EAGAIN) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    return fails_with(EMFILE) ? NULL : __real_fopen(path, mode);
}

WRAP(int, socket, int family, int type, int protocol)
{
    return fails_with(EMFILE) ? -1 : __real_socket(family, type, protocol);
}

WRAP(int, eventfd, unsigned count, int flags)
{
    return fails_with(EMFILE) ? -1 : __real_eventfd(count, flags);
}

WRAP(int, timerfd_create, int clock, int flags)
{
    return fails_with(EMFILE) ? -1 : __real_timerfd_create(clock, flags);
}

WRAP(int, epoll_create1, int flags)
{
    return fails_with(EMFILE) ? -1 : __real_epoll_create1(flags);
}

WRAP(int, epoll_ctl, int poller, int operation, int fd, struct epoll_event *event)
{
    return operation == EPOLL_CTL_ADD && fails_with(ENOMEM)
               ? -1
               : __real_epoll_ctl(poller, operation, fd, event);
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
