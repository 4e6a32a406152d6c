/* port.c: loopback TCP ports that no other harness will take. */

#include "port.h"

#include "common/random.h"

#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

/* Below the ephemeral range, where a client that redials a dead node can connect to itself. */
enum { FIRST_PORT = 12000, PORT_COUNT = 20000 };

struct sockaddr_in port_address(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int port_reserve(int *port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        warn("cannot reserve a port");
        return -1;
    }
    for (int tries = 0; tries < 1000; tries++) {
        *port = FIRST_PORT + (int)(random_bits() % PORT_COUNT);
        const struct sockaddr_in address = port_address(*port);
        const int on = 1;
        /* SO_REUSEADDR comes second, so that this bind fails on any other reservation. */
        if (bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0) {
            return fd;
        }
        if (errno != EADDRINUSE) {
            break;
        }
    }
    warn("cannot reserve a port on 127.0.0.1");
    close(fd);
    return -1;
}
