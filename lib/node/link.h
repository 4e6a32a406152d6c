/* link.h: a non-blocking byte stream to one node: resolve, connect, TLS. */

#ifndef REDLOCK_NODE_LINK_H
#define REDLOCK_NODE_LINK_H

#include "node/endpoint.h"
#include "node/lookup.h"
#include "node/status.h"

enum link_state { LINK_CLOSED, LINK_RESOLVING, LINK_CONNECTING, LINK_SECURING, LINK_OPEN };

/* Its node's thread owns it. */
struct link {
    struct endpoint *endpoint; /* not owned; refreshed for each connection */
    int poller;

    enum link_state state;
    int fd;
    struct tls_session *session;
    int64_t deadline_ns;   /* of the whole attempt */
    int64_t wake_ns;       /* call redlock__link_advance by then */
    bool readable;         /* a read might not block */
    bool hung_up;          /* read on to the end, even after a short read */
    char host[HOST_SIZE];  /* the numeric address being used */
    struct lookup *lookup; /* outlives an attempt that it is too slow for */
    size_t candidate;      /* which of the host's addresses is being tried */
    size_t untried;
};

void redlock__link_init(struct link *link, struct endpoint *endpoint, int poller);

/* Begins an attempt; redlock__link_advance takes it on, after each wake of the poller. */
void redlock__link_open(struct link *link, int64_t deadline_ns);
enum progress redlock__link_advance(struct link *link, int64_t now_ns, struct fault *fault);

/* Takes the poller's SOCKET_* flags. */
void redlock__link_mark_ready(struct link *link, unsigned flags);

/* Both return the bytes moved, 0 if they would block, or -1. A write that blocked must be
 * repeated with the same bytes. */
ssize_t redlock__link_read(struct link *link, char *bytes, size_t size, struct fault *fault);
ssize_t redlock__link_write(struct link *link, const char *bytes, size_t size, struct fault *fault);

/* Closes with a reset, and discards what the kernel has not sent, so that no old command
 * arrives after those of the next connection. With `next_address` that one starts with the
 * host's next address. */
void redlock__link_reset(struct link *link, bool next_address);

/* Closes for good; the kernel goes on sending what it has. */
void redlock__link_destroy(struct link *link);

#endif
