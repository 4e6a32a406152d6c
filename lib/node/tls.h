/* tls.h: TLS on a non-blocking socket. tls.c does it with OpenSSL; tls_none.c refuses. */

#ifndef REDLOCK_NODE_TLS_H
#define REDLOCK_NODE_TLS_H

#include <sys/types.h>

#include "config/config.h"
#include "node/fault.h"

enum progress { PROGRESS_FAILED = -1, PROGRESS_WAITING, PROGRESS_DONE };

struct tls_context;
struct tls_session;

/* Makes a context for the node, to be used once both of the loads below have succeeded. */
redlock_status redlock__tls_context_new(const struct address *node, struct tls_context **out);

/* Cheap, and a later load changes only one of the two. Returns NULL when out of memory. */
struct tls_context *redlock__tls_context_copy(const struct tls_context *context);
void redlock__tls_context_free(struct tls_context *context);

/* Each replaces what the context had, for new sessions; a failure changes nothing. NULL paths
 * stand for the system's authorities, and for no client certificate. */
redlock_status redlock__tls_load_trust(struct tls_context *context, const char *ca);
redlock_status redlock__tls_load_certificate(struct tls_context *context, const char *cert,
                                             const char *key);

/* A session verifies the server as `node` asks, and does not own `fd`. NULL when out of memory.
 * Use it only on a thread that blocks SIGPIPE. */
struct tls_session *redlock__tls_session_new(const struct tls_context *context, int fd,
                                             const struct address *node);
void redlock__tls_session_free(struct tls_session *session);

enum progress redlock__tls_handshake(struct tls_session *session, struct fault *fault);

/* Both return the bytes moved, 0 if they would block, or -1. */
ssize_t redlock__tls_read(struct tls_session *session, char *bytes, size_t size,
                          struct fault *fault);
ssize_t redlock__tls_write(struct tls_session *session, const char *bytes, size_t size,
                           struct fault *fault);

#endif
