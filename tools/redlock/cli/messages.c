/* messages.c: standard error, written so that a reader who does not read holds nothing up.
 *
 * A thread does the waiting. O_NONBLOCK would not do: the command shares the stream's flags. */

#include "messages.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "platform.h"

#define PREFIX "redlock: "

enum { QUEUE_SIZE = 64 * 1024, MESSAGE_MAX = 16 * 1024, FLUSH_LIMIT_S = 10 };

/* The mutex guards all of these, but the writer reads the first message without it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed; /* valid while there is a writer */
static pthread_t writer;
static bool has_writer;
static bool closing;
static char queue[QUEUE_SIZE]; /* each message ends with a NUL */
static size_t used;
static size_t dropped;

static bool is_writable(int wait_ms)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, wait_ms) > 0;
}

/* A message is one write if it can be, whoever shares the stream. */
static void write_all(const char *bytes, size_t size)
{
    while (size > 0) {
        const ssize_t written = write(STDERR_FILENO, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EAGAIN || !is_writable(-1)) {
            return;
        }
    }
}

static void append(const char *text)
{
    const size_t size = sizeof PREFIX + strlen(text) + 1;
    if (size > sizeof queue - used) {
        dropped++;
        return;
    }
    snprintf(queue + used, size, PREFIX "%s\n", text);
    used += size;
}

static void remove_first(size_t size)
{
    used -= size;
    memmove(queue, queue + size, used);
    if (used == 0 && dropped > 0) {
        char text[96];
        snprintf(text, sizeof text, "standard error was not being read; messages dropped: %zu",
                 dropped);
        dropped = 0;
        append(text);
    }
}

static void *write_queue(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (used > 0 || !closing) {
        if (used == 0) {
            pthread_cond_wait(&changed, &mutex);
            continue;
        }
        const size_t length = strlen(queue);
        pthread_mutex_unlock(&mutex);
        write_all(queue, length);
        pthread_mutex_lock(&mutex);
        remove_first(length + 1);
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void start_writer(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
    closing = false;
    has_writer = platform_start_thread(&writer, write_queue, NULL) == 0;
}

void say(const char *format, ...)
{
    char text[MESSAGE_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    pthread_mutex_lock(&mutex);
    append(text);
    if (has_writer) {
        pthread_cond_broadcast(&changed);
    } else {
        start_writer();
    }
    pthread_mutex_unlock(&mutex);
}

/* For when no writer thread could be started. A writable pipe has room for PIPE_BUF bytes. */
static void write_what_fits(void)
{
    while (used > 0 && is_writable(0)) {
        const size_t length = strlen(queue);
        write_all(queue, length < PIPE_BUF ? length : PIPE_BUF);
        remove_first(length + 1);
    }
}

/* It waits longer than a second only while the stream has room, and so the delay is ours. */
static bool await_writer(void)
{
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    closing = true;
    pthread_cond_broadcast(&changed);
    for (int waited_s = 0;
         used > 0 && waited_s < FLUSH_LIMIT_S && (waited_s == 0 || is_writable(0)); waited_s++) {
        limit.tv_sec++;
        while (used > 0 && pthread_cond_timedwait(&changed, &mutex, &limit) == 0) {
        }
    }
    return used == 0;
}

void messages_flush(void)
{
    bool writer_is_done = false;
    pthread_mutex_lock(&mutex);
    if (!has_writer) {
        write_what_fits();
    } else if (!closing) {
        writer_is_done = await_writer();
        has_writer = !writer_is_done;
    }
    pthread_mutex_unlock(&mutex);
    if (writer_is_done) {
        pthread_join(writer, NULL);
    }
}
