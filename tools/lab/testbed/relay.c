/* relay.c: a loopback TCP link to one node, which can be cut, held, silenced, delayed and reset. */

#include "relay.h"

#include "common/clock.h"
#include "port.h"
#include "stream.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_LINKS = 4096, WAKE = 0, LISTENER = 1, FIRST_LINK = 2 };

/* Side 0 is the client and side 1 the node. streams[side] carries what that side sends. */
struct link {
    int fds[2];
    struct stream streams[2];
    bool silenced;
};

enum reset { RESET_NONE, RESET_SILENCED, RESET_ALL };

struct relay {
    int port;
    int node_port;
    char address[sizeof "127.0.0.1:65535"];
    int listener;
    int wake;
    pthread_t thread;

    pthread_mutex_t mutex; /* guards the rest; the thread lets go of it only to poll */
    pthread_cond_t was_reset;
    enum reset reset; /* what the thread has been asked to reset */
    bool stopping;
    bool cut;
    bool held[2];
    int64_t delay_us[2];
    size_t accepted;
    size_t link_count;
    struct link links[MAX_LINKS];

    struct pollfd polls[FIRST_LINK + 2 * MAX_LINKS]; /* the thread's own */
};

static bool covers(enum relay_direction direction, int side)
{
    return (direction & (side == 0 ? RELAY_REQUESTS : RELAY_REPLIES)) != 0;
}

static void close_link(struct relay *relay, size_t index)
{
    struct link *link = &relay->links[index];
    for (int side = 0; side < 2; side++) {
        close(link->fds[side]);
        stream_clear(&link->streams[side]);
    }
    *link = relay->links[--relay->link_count];
}

static void reset_links(struct relay *relay, enum reset which)
{
    /* Unlike close, this sends a reset even if a forked child shares the socket. */
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    for (size_t i = relay->link_count; i-- > 0;) {
        if (which == RESET_ALL || relay->links[i].silenced) {
            for (int side = 0; side < 2; side++) {
                (void)connect(relay->links[i].fds[side], &nowhere, sizeof nowhere);
            }
            close_link(relay, i);
        }
    }
}

static void accept_link(struct relay *relay)
{
    const int client = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client < 0) {
        return;
    }
    const int node = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (node < 0) {
        close(client);
        return;
    }
    const int on = 1;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(node, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* A refusal shows at the first read, and reaches the client as a close. */
    const struct sockaddr_in address = port_address(relay->node_port);
    (void)connect(node, (const struct sockaddr *)&address, sizeof address);
    relay->links[relay->link_count++] = (struct link){.fds = {client, node}};
    relay->accepted++;
}

/* Delivers what is due, and closes the links that have ended. */
static void deliver(struct relay *relay)
{
    const int64_t now_us = clock_now_us();
    for (size_t i = relay->link_count; i-- > 0;) {
        struct link *link = &relay->links[i];
        for (int side = 0; side < 2; side++) {
            if (link->silenced) {
                stream_discard(&link->streams[side]);
            } else if (!relay->held[side]) {
                stream_deliver(&link->streams[side], link->fds[!side], now_us);
            }
        }
        if (link->streams[0].finished && link->streams[1].finished) {
            close_link(relay, i);
        }
    }
}

/* Fills in what to poll for, and returns when the next bytes are due. */
static int64_t plan(const struct relay *relay, struct pollfd *polls)
{
    const bool accepting = !relay->cut && relay->link_count < MAX_LINKS;
    polls[WAKE] = (struct pollfd){.fd = relay->wake, .events = POLLIN};
    polls[LISTENER] = (struct pollfd){.fd = accepting ? relay->listener : -1, .events = POLLIN};
    int64_t due_us = INT64_MAX;
    for (size_t i = 0; i < relay->link_count; i++) {
        const struct link *link = &relay->links[i];
        for (int side = 0; side < 2; side++) {
            const struct stream *inbound = &link->streams[!side];
            short events = stream_has_room(&link->streams[side]) ? POLLIN : 0;
            if (!relay->held[!side] && inbound->blocked) {
                events |= POLLOUT;
            } else if (!relay->held[!side] && stream_due_us(inbound) < due_us) {
                due_us = stream_due_us(inbound);
            }
            polls[FIRST_LINK + 2 * i + (size_t)side] =
                (struct pollfd){.fd = events != 0 ? link->fds[side] : -1, .events = events};
        }
    }
    return due_us;
}

static void await_events(struct relay *relay, struct pollfd *polls)
{
    const int64_t due_us = plan(relay, polls);
    const nfds_t count = FIRST_LINK + 2 * relay->link_count;
    pthread_mutex_unlock(&relay->mutex);
    const int64_t now_us = clock_now_us();
    const int64_t left_us = due_us > now_us ? due_us - now_us : 0;
    const struct timespec left = {left_us / 1000000, left_us % 1000000 * 1000};
    ppoll(polls, count, due_us == INT64_MAX ? NULL : &left, NULL);
    pthread_mutex_lock(&relay->mutex);
}

static void take_in(struct relay *relay, const struct pollfd *polls)
{
    for (size_t i = 0; i < 2 * relay->link_count; i++) {
        struct link *link = &relay->links[i / 2];
        const size_t side = i % 2;
        if ((polls[FIRST_LINK + i].revents & ~POLLOUT) != 0) {
            stream_take(&link->streams[side], link->fds[side],
                        clock_now_us() + relay->delay_us[side]);
        }
    }
    if (polls[LISTENER].revents != 0) {
        accept_link(relay);
    }
    if (polls[WAKE].revents != 0) {
        eventfd_t count;
        eventfd_read(relay->wake, &count);
    }
}

static void *run(void *argument)
{
    struct relay *relay = argument;
    prctl(PR_SET_TIMERSLACK, 1UL);
    pthread_mutex_lock(&relay->mutex);
    while (!relay->stopping) {
        deliver(relay);
        await_events(relay, relay->polls);
        take_in(relay, relay->polls);
        if (relay->reset != RESET_NONE) {
            reset_links(relay, relay->reset);
            relay->reset = RESET_NONE;
            pthread_cond_broadcast(&relay->was_reset);
        }
    }
    reset_links(relay, RESET_ALL);
    pthread_mutex_unlock(&relay->mutex);
    return NULL;
}

static void free_relay(struct relay *relay)
{
    if (relay->listener >= 0) {
        shutdown(relay->listener, SHUT_RDWR);
        close(relay->listener);
    }
    if (relay->wake >= 0) {
        close(relay->wake);
    }
    pthread_cond_destroy(&relay->was_reset);
    pthread_mutex_destroy(&relay->mutex);
    free(relay);
}

/* Signals are for the owner's threads. */
static bool start_thread(struct relay *relay)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&relay->thread, NULL, run, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error == 0;
}

struct relay *relay_start(int node_port)
{
    struct relay *relay = calloc(1, sizeof *relay);
    if (relay == NULL) {
        warn("cannot start a relay");
        return NULL;
    }
    pthread_mutex_init(&relay->mutex, NULL);
    pthread_cond_init(&relay->was_reset, NULL);
    relay->node_port = node_port;
    relay->listener = port_reserve(&relay->port);
    snprintf(relay->address, sizeof relay->address, "127.0.0.1:%d", relay->port);
    relay->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (relay->listener < 0 || relay->wake < 0 || listen(relay->listener, SOMAXCONN) < 0 ||
        !start_thread(relay)) {
        warn("cannot start a relay");
        free_relay(relay);
        return NULL;
    }
    return relay;
}

static void unlock_and_wake(struct relay *relay)
{
    pthread_mutex_unlock(&relay->mutex);
    eventfd_write(relay->wake, 1);
}

void relay_stop(struct relay *relay)
{
    if (relay != NULL) {
        pthread_mutex_lock(&relay->mutex);
        relay->stopping = true;
        unlock_and_wake(relay);
        pthread_join(relay->thread, NULL);
        free_relay(relay);
    }
}

int relay_port(const struct relay *relay)
{
    return relay->port;
}

const char *relay_address(const struct relay *relay)
{
    return relay->address;
}

/* Only the thread closes sockets, since it may be polling them. The caller holds the mutex. */
static void await_reset(struct relay *relay, enum reset which)
{
    relay->reset = which > relay->reset ? which : relay->reset;
    eventfd_write(relay->wake, 1);
    while (relay->reset != RESET_NONE) {
        pthread_cond_wait(&relay->was_reset, &relay->mutex);
    }
}

void relay_reset(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    await_reset(relay, RESET_ALL);
    pthread_mutex_unlock(&relay->mutex);
}

void relay_silence(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    for (size_t i = 0; i < relay->link_count; i++) {
        relay->links[i].silenced = true;
    }
    unlock_and_wake(relay);
}

void relay_redirect(struct relay *relay, int node_port)
{
    pthread_mutex_lock(&relay->mutex);
    relay->node_port = node_port;
    await_reset(relay, RESET_ALL);
    pthread_mutex_unlock(&relay->mutex);
}

void relay_cut(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    /* It stops listening, and keeps its port. Done twice, it would shut later connections too. */
    if (!relay->cut) {
        shutdown(relay->listener, SHUT_RDWR);
    }
    relay->cut = true;
    pthread_mutex_unlock(&relay->mutex);
    relay_reset(relay);
}

void relay_hold(struct relay *relay, enum relay_direction direction)
{
    pthread_mutex_lock(&relay->mutex);
    for (int side = 0; side < 2; side++) {
        relay->held[side] = relay->held[side] || covers(direction, side);
    }
    unlock_and_wake(relay);
}

void relay_end_cut(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    if (relay->cut && listen(relay->listener, SOMAXCONN) < 0) {
        warn("cannot listen on %s again", relay->address);
    } else {
        relay->cut = false;
    }
    unlock_and_wake(relay);
}

void relay_end_hold(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    relay->held[0] = relay->held[1] = false;
    unlock_and_wake(relay);
}

void relay_end_silence(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    await_reset(relay, RESET_SILENCED);
    pthread_mutex_unlock(&relay->mutex);
}

void relay_heal(struct relay *relay)
{
    relay_end_cut(relay);
    relay_end_hold(relay);
    relay_end_silence(relay);
}

void relay_delay(struct relay *relay, enum relay_direction direction, int64_t delay_us)
{
    pthread_mutex_lock(&relay->mutex);
    for (int side = 0; side < 2; side++) {
        if (covers(direction, side)) {
            relay->delay_us[side] = delay_us;
        }
    }
    pthread_mutex_unlock(&relay->mutex);
}

size_t relay_pending(struct relay *relay, enum relay_direction direction)
{
    size_t size = 0;
    pthread_mutex_lock(&relay->mutex);
    for (size_t i = 0; i < relay->link_count; i++) {
        for (int side = 0; side < 2; side++) {
            size += covers(direction, side) ? relay->links[i].streams[side].size : 0;
        }
    }
    pthread_mutex_unlock(&relay->mutex);
    return size;
}

size_t relay_accepted(struct relay *relay)
{
    pthread_mutex_lock(&relay->mutex);
    const size_t accepted = relay->accepted;
    pthread_mutex_unlock(&relay->mutex);
    return accepted;
}
