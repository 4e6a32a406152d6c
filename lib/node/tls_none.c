/* tls_none.c: stands in for tls.c in a build without TLS. No context can be made, so no
 * session ever is. */

#include "base/error.h"
#include "node/tls.h"

redlock_status redlock__tls_context_new(const struct address *node, struct tls_context **out)
{
    (void)out;
    return FAIL(REDLOCK_INVALID,
                "node %s needs TLS, and this libredlock was built without it (--without-tls)",
                node->label);
}

struct tls_context *redlock__tls_context_copy(const struct tls_context *context)
{
    (void)context;
    return NULL;
}

redlock_status redlock__tls_load_trust(struct tls_context *context, const char *ca)
{
    (void)context;
    (void)ca;
    return REDLOCK_INVALID;
}

redlock_status redlock__tls_load_certificate(struct tls_context *context, const char *cert,
                                             const char *key)
{
    (void)key;
    return redlock__tls_load_trust(context, cert);
}

void redlock__tls_context_free(struct tls_context *context)
{
    (void)context;
}

struct tls_session *redlock__tls_session_new(const struct tls_context *context, int fd,
                                             const struct address *node)
{
    (void)context;
    (void)fd;
    (void)node;
    return NULL;
}

void redlock__tls_session_free(struct tls_session *session)
{
    (void)session;
}

enum progress redlock__tls_handshake(struct tls_session *session, struct fault *fault)
{
    (void)session;
    (void)fault;
    return PROGRESS_FAILED;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the real one writes there. */
ssize_t redlock__tls_read(struct tls_session *session, char *bytes, size_t size,
                          struct fault *fault)
{
    return redlock__tls_write(session, bytes, size, fault);
}

ssize_t redlock__tls_write(struct tls_session *session, const char *bytes, size_t size,
                           struct fault *fault)
{
    (void)bytes;
    (void)size;
    return redlock__tls_handshake(session, fault);
}
