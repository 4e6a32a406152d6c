/* control.c: one request and its reply, over a Unix socket in a cluster's private directory. */

#include "control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(const char *directory, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", directory, name);
    return address;
}

int control_listen(const char *directory, const char *name)
{
    const struct sockaddr_un address = address_of(directory, name);
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener >= 0 && (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
                          listen(listener, SOMAXCONN) < 0)) {
        close(listener);
        return -1;
    }
    return listener;
}

int control_accept(int listener, void *request, size_t size)
{
    const int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) {
        return -1;
    }
    /* A caller that is stopped halfway must not hold up the others. */
    const struct timeval limit = {.tv_sec = 5};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    if (recv(connection, request, size, 0) != (ssize_t)size) {
        close(connection);
        return -1;
    }
    return connection;
}

void control_reply(int connection, const void *reply, size_t size)
{
    send(connection, reply, size, MSG_NOSIGNAL);
    close(connection);
}

int control_ask(const char *directory, const char *name, const void *request, size_t request_size,
                void *reply, size_t reply_size)
{
    const struct sockaddr_un address = address_of(directory, name);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return errno;
    }
    /* Only the wait for the reply is long enough for a signal to interrupt. */
    ssize_t size = -1;
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        send(fd, request, request_size, MSG_NOSIGNAL) >= 0) {
        while ((size = recv(fd, reply, reply_size, 0)) < 0 && errno == EINTR) {
        }
    }
    const int error = size < 0 ? errno : ECONNRESET;
    close(fd);
    return size == (ssize_t)reply_size ? 0 : error;
}
