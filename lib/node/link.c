/* link.c: a non-blocking byte stream to one node: resolve, connect, TLS. */

#include "node/link.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/os.h"

void redlock__link_init(struct link *link, struct endpoint *endpoint, int poller)
{
    *link = (struct link){.endpoint = endpoint, .poller = poller, .fd = -1};
}

static const struct address *address_of(const struct link *link)
{
    return redlock__endpoint_address(link->endpoint);
}

static void close_socket(struct link *link)
{
    redlock__tls_session_free(link->session);
    link->session = NULL;
    if (link->fd >= 0) {
        redlock__os_poller_remove(link->poller, link->fd);
        close(link->fd);
    }
    link->fd = -1;
    link->readable = false;
    link->hung_up = false;
}

static void drop_lookup(struct link *link)
{
    redlock__lookup_drop(link->lookup, link->poller);
    link->lookup = NULL;
}

void redlock__link_reset(struct link *link, bool next_address)
{
    if (link->fd >= 0) {
        redlock__os_socket_reset(link->fd);
        link->candidate += next_address;
    }
    close_socket(link);
    if (link->state != LINK_RESOLVING) {
        drop_lookup(link);
    }
    link->state = LINK_CLOSED;
}

void redlock__link_destroy(struct link *link)
{
    close_socket(link);
    drop_lookup(link);
}

void redlock__link_open(struct link *link, int64_t deadline_ns)
{
    link->state = address_of(link)->transport == TRANSPORT_UNIX ? LINK_CONNECTING : LINK_RESOLVING;
    link->deadline_ns = deadline_ns;
    link->wake_ns = deadline_ns;
    link->untried = 1;
}

/* Call it again until it is no longer waiting: connect() then reports how the first call ended. */
static enum progress connect_to(struct link *link, const struct sockaddr *peer, socklen_t size,
                                struct fault *fault)
{
    if (link->fd < 0) {
        link->fd = redlock__os_socket_new(peer->sa_family);
        if (link->fd < 0 || !redlock__os_poller_add(link->poller, link->fd, POLL_SOCKET)) {
            redlock__fault_from_errno(fault, errno);
            return PROGRESS_FAILED;
        }
    }
    if (connect(link->fd, peer, size) == 0 || errno == EISCONN) {
        return PROGRESS_DONE;
    }
    if (errno == EINPROGRESS || errno == EALREADY) {
        return PROGRESS_WAITING;
    }
    redlock__fault_from_errno(fault, errno);
    return PROGRESS_FAILED;
}

static enum progress connect_unix(struct link *link, struct fault *fault)
{
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    snprintf(peer.sun_path, sizeof peer.sun_path, "%s", address_of(link)->host);
    snprintf(link->host, sizeof link->host, "localhost");
    return connect_to(link, (const struct sockaddr *)&peer, sizeof peer, fault);
}

/* Tries each address in turn, for an equal share of the time that is left. */
static enum progress connect_tcp(struct link *link, int64_t now_ns, struct fault *fault)
{
    const struct addrinfo *first = redlock__lookup_result(link->lookup, fault);
    for (; first != NULL && link->untried > 0; link->untried--, link->candidate++) {
        const struct addrinfo *peer = first;
        size_t index = 0;
        for (; index < link->candidate && peer->ai_next != NULL; index++) {
            peer = peer->ai_next;
        }
        if (index < link->candidate) {
            link->candidate = 0;
            peer = first;
        }
        if (link->fd < 0) {
            link->wake_ns = now_ns + (link->deadline_ns - now_ns) / (int64_t)link->untried;
        }
        const enum progress progress = connect_to(link, peer->ai_addr, peer->ai_addrlen, fault);
        if (progress == PROGRESS_DONE) {
            getnameinfo(peer->ai_addr, peer->ai_addrlen, link->host, sizeof link->host, NULL, 0,
                        NI_NUMERICHOST);
            return progress;
        }
        if (progress == PROGRESS_WAITING && now_ns < link->wake_ns) {
            return progress;
        }
        if (progress == PROGRESS_WAITING) {
            redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE,
                               "connection timed out; see connect_timeout");
        }
        close_socket(link);
    }
    return PROGRESS_FAILED;
}

static enum progress resolve(struct link *link, int64_t now_ns, struct fault *fault)
{
    if (link->lookup == NULL) {
        link->lookup = redlock__lookup_start(address_of(link), link->poller, fault);
        if (link->lookup == NULL) {
            return PROGRESS_FAILED;
        }
    }
    if (!redlock__lookup_is_done(link->lookup)) {
        redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE,
                           "cannot resolve the host name: timed out; see connect_timeout");
        return now_ns < link->deadline_ns ? PROGRESS_WAITING : PROGRESS_FAILED;
    }
    link->untried = 0;
    for (const struct addrinfo *peer = redlock__lookup_result(link->lookup, fault); peer != NULL;
         peer = peer->ai_next) {
        link->untried++;
    }
    return PROGRESS_DONE;
}

static enum progress secure(struct link *link, int64_t now_ns, struct fault *fault)
{
    link->wake_ns = link->deadline_ns;
    if (link->session == NULL) {
        redlock__endpoint_refresh(link->endpoint);
    }
    if (address_of(link)->transport != TRANSPORT_TLS) {
        return PROGRESS_DONE;
    }
    if (link->session == NULL) {
        link->session = redlock__tls_session_new(redlock__endpoint_tls(link->endpoint), link->fd,
                                                 address_of(link));
        if (link->session == NULL) {
            redlock__fault_from_errno(fault, ENOMEM);
            return PROGRESS_FAILED;
        }
    }
    const enum progress progress = redlock__tls_handshake(link->session, fault);
    if (progress == PROGRESS_WAITING && now_ns >= link->deadline_ns) {
        redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE,
                           "the TLS handshake timed out; raise connect_timeout, or if the port is "
                           "not TLS, use redis://");
        return PROGRESS_FAILED;
    }
    if (progress == PROGRESS_FAILED) {
        redlock__endpoint_explain(link->endpoint, fault);
    }
    return progress;
}

enum progress redlock__link_advance(struct link *link, int64_t now_ns, struct fault *fault)
{
    enum progress progress = PROGRESS_DONE;
    while (progress == PROGRESS_DONE && link->state != LINK_OPEN) {
        if (link->state == LINK_RESOLVING) {
            progress = resolve(link, now_ns, fault);
        } else if (link->state == LINK_SECURING) {
            progress = secure(link, now_ns, fault);
        } else if (address_of(link)->transport == TRANSPORT_UNIX) {
            progress = connect_unix(link, fault);
        } else {
            progress = connect_tcp(link, now_ns, fault);
        }
        if (progress == PROGRESS_DONE) {
            link->state++;
        }
    }
    return progress;
}

void redlock__link_mark_ready(struct link *link, unsigned flags)
{
    link->readable = link->readable || (flags & SOCKET_READY) != 0;
    link->hung_up = link->hung_up || (flags & SOCKET_HUNG_UP) != 0;
}

static ssize_t blocked_or_failed(struct fault *fault)
{
    if (errno == EAGAIN) {
        return 0;
    }
    redlock__fault_from_errno(fault, errno);
    return -1;
}

ssize_t redlock__link_read(struct link *link, char *bytes, size_t size, struct fault *fault)
{
    if (link->session != NULL) {
        /* OpenSSL may hold plain text that the poller knows nothing of. */
        const ssize_t count = redlock__tls_read(link->session, bytes, size, fault);
        link->readable = count > 0;
        if (count < 0) {
            redlock__endpoint_explain(link->endpoint, fault);
        }
        return count;
    }
    const ssize_t count = recv(link->fd, bytes, size, 0);
    link->readable = count > 0 && ((size_t)count == size || link->hung_up);
    if (count == 0) {
        redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE, "connection closed by the server");
        return -1;
    }
    return count > 0 ? count : blocked_or_failed(fault);
}

ssize_t redlock__link_write(struct link *link, const char *bytes, size_t size, struct fault *fault)
{
    if (link->session != NULL) {
        return redlock__tls_write(link->session, bytes, size, fault);
    }
    const ssize_t count = send(link->fd, bytes, size, MSG_NOSIGNAL);
    return count >= 0 ? count : blocked_or_failed(fault);
}
