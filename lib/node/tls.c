/* tls.c: TLS through OpenSSL. The server's chain is always verified. */

#include "node/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

/* Neither changes once it is loaded, so copies on other threads share them. */
struct tls_context {
    SSL_CTX *openssl; /* with the client certificate */
    X509_STORE *trust;
};

struct tls_session {
    SSL *openssl;
    bool wants_certificate; /* the server asked for one, and we have none */
};

static const char *reason_of(unsigned long error)
{
    const char *reason = ERR_reason_error_string(error);
    return reason != NULL ? reason : "unknown error";
}

static redlock_status refuse_file(const char *setting, const char *path)
{
    const unsigned long error = ERR_peek_error();
    char shown[512];
    char reason[128];
    return FAIL(REDLOCK_INVALID, "cannot use %s \"%s\": %s", setting,
                redlock__text_escape(shown, sizeof shown, path, strlen(path)),
                ERR_GET_LIB(error) == ERR_LIB_SYS
                    ? redlock__text_errno(reason, sizeof reason, ERR_GET_REASON(error))
                    : reason_of(error));
}

/* Called only when a server asks for a certificate and none is loaded. */
static int note_certificate_request(SSL *openssl, X509 **certificate, EVP_PKEY **key)
{
    (void)certificate;
    (void)key;
    struct tls_session *session = SSL_get_app_data(openssl);
    session->wants_certificate = true;
    return 0;
}

redlock_status redlock__tls_context_new(const struct address *node, struct tls_context **out)
{
    /* Our threads may still be running when a host that never closed its client exits. */
    if (OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL) != 1) {
        return FAIL(REDLOCK_SYSTEM, "cannot set up TLS for %s", node->label);
    }
    *out = calloc(1, sizeof **out);
    return *out != NULL ? REDLOCK_OK : FAIL_NO_MEMORY();
}

struct tls_context *redlock__tls_context_copy(const struct tls_context *context)
{
    struct tls_context *copy = malloc(sizeof *copy);
    if (copy != NULL) {
        *copy = *context;
        SSL_CTX_up_ref(copy->openssl);
        X509_STORE_up_ref(copy->trust);
    }
    return copy;
}

void redlock__tls_context_free(struct tls_context *context)
{
    if (context != NULL) {
        SSL_CTX_free(context->openssl);
        X509_STORE_free(context->trust);
        free(context);
    }
}

static redlock_status fill_trust(X509_STORE *trust, const char *path)
{
    if (path == NULL) {
        return X509_STORE_set_default_paths(trust) == 1 ? REDLOCK_OK : FAIL_NO_MEMORY();
    }
    struct stat status;
    const bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return X509_STORE_load_locations(trust, is_directory ? NULL : path,
                                     is_directory ? path : NULL) == 1
               ? REDLOCK_OK
               : refuse_file("tls_ca", path);
}

redlock_status redlock__tls_load_trust(struct tls_context *context, const char *ca)
{
    ERR_clear_error();
    X509_STORE *trust = X509_STORE_new();
    const redlock_status status = trust != NULL ? fill_trust(trust, ca) : FAIL_NO_MEMORY();
    X509_STORE_free(status == REDLOCK_OK ? context->trust : trust);
    if (status == REDLOCK_OK) {
        context->trust = trust;
    }
    ERR_clear_error();
    return status;
}

static redlock_status configure(SSL_CTX *openssl, const char *cert, const char *key)
{
    /* Given as the passphrase, so that an encrypted key fails rather than prompts. */
    static char no_passphrase[] = "";
    SSL_CTX_set_default_passwd_cb_userdata(openssl, no_passphrase);
    /* The system's openssl.cnf may ask for more. */
    if (SSL_CTX_get_min_proto_version(openssl) < TLS1_2_VERSION) {
        SSL_CTX_set_min_proto_version(openssl, TLS1_2_VERSION);
    }
    SSL_CTX_set_verify(openssl, SSL_VERIFY_PEER, NULL);
    /* Any certificate in tls_ca ends a chain, not only a root. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(openssl), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_mode(openssl, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_client_cert_cb(openssl, note_certificate_request);
    if (cert == NULL) {
        return REDLOCK_OK;
    }
    if (SSL_CTX_use_certificate_chain_file(openssl, cert) != 1) {
        return refuse_file("tls_cert", cert);
    }
    if (SSL_CTX_use_PrivateKey_file(openssl, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(openssl) != 1) {
        return refuse_file(strcmp(key, cert) != 0 ? "tls_key" : "tls_cert as its own tls_key", key);
    }
    return REDLOCK_OK;
}

redlock_status redlock__tls_load_certificate(struct tls_context *context, const char *cert,
                                             const char *key)
{
    ERR_clear_error();
    SSL_CTX *openssl = SSL_CTX_new(TLS_client_method());
    const redlock_status status = openssl != NULL ? configure(openssl, cert, key)
                                                  : FAIL(REDLOCK_SYSTEM, "cannot set up TLS: %s",
                                                         reason_of(ERR_peek_error()));
    SSL_CTX_free(status == REDLOCK_OK ? context->openssl : openssl);
    if (status == REDLOCK_OK) {
        context->openssl = openssl;
    }
    ERR_clear_error();
    return status;
}

/* Sends the server's name (SNI), and under tls_verify = full demands it of the certificate. */
static bool name_server(SSL *openssl, const struct address *node)
{
    const char *host = node->tls_server_name != NULL ? node->tls_server_name : node->host;
    const bool verifies = node->tls_verify != VERIFY_CA;
    struct in6_addr binary;
    if (inet_pton(AF_INET, host, &binary) == 1 || inet_pton(AF_INET6, host, &binary) == 1) {
        return !verifies || X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(openssl), host) == 1;
    }
    /* A certificate has no final dot, and OpenSSL's SNI call takes no const. */
    char *name = strndup(host, strlen(host) - (host[strlen(host) - 1] == '.'));
    SSL_set_hostflags(openssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const bool set = name != NULL && name[0] != '\0' &&
                     (!verifies || SSL_set1_host(openssl, name) == 1) &&
                     SSL_set_tlsext_host_name(openssl, name) == 1;
    free(name);
    return set;
}

struct tls_session *redlock__tls_session_new(const struct tls_context *context, int fd,
                                             const struct address *node)
{
    struct tls_session *session = calloc(1, sizeof *session);
    if (session == NULL) {
        return NULL;
    }
    SSL *openssl = SSL_new(context->openssl);
    session->openssl = openssl;
    /* The authorities also complete the chain of a client certificate that comes without one. */
    if (openssl == NULL || SSL_set1_verify_cert_store(openssl, context->trust) != 1 ||
        SSL_set1_chain_cert_store(openssl, context->trust) != 1 || SSL_set_fd(openssl, fd) != 1 ||
        SSL_set_app_data(openssl, session) != 1 || !name_server(openssl, node)) {
        redlock__tls_session_free(session);
        return NULL;
    }
    return session;
}

void redlock__tls_session_free(struct tls_session *session)
{
    if (session != NULL) {
        SSL_free(session->openssl);
        free(session);
    }
}

static void explain_certificate(long verdict, struct fault *fault)
{
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "its TLS certificate is for another host (%s); list the node by the "
                           "name in its certificate, or set tls_server_name",
                           X509_verify_cert_error_string(verdict));
    } else {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "its TLS certificate is not trusted (%s); see tls_ca",
                           X509_verify_cert_error_string(verdict));
    }
}

/* Turns the result of a call that did not succeed into 0 (it would block) or -1. */
static int explain(const struct tls_session *session, int result, struct fault *fault)
{
    const int system_error = errno;
    const int kind = SSL_get_error(session->openssl, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return 0;
    }
    const long verdict = SSL_get_verify_result(session->openssl);
    const int reason = ERR_GET_REASON(ERR_peek_error());
    if (verdict != X509_V_OK) {
        explain_certificate(verdict, fault);
    } else if (session->wants_certificate) {
        redlock__fault_set(fault, REDLOCK_NODE_DENIED,
                           "wants a TLS client certificate; set tls_cert and tls_key");
    } else if (kind == SSL_ERROR_SSL && (reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION ||
                                         reason == SSL_R_UNSUPPORTED_PROTOCOL)) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "has no TLS version in common with us: we need 1.2 or later, and at "
                           "least this system's MinProtocol; see its tls-protocols");
    } else if (kind == SSL_ERROR_SSL && reason >= SSL_AD_REASON_OFFSET) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "refuses our TLS handshake or client certificate (%s); see tls_cert",
                           reason_of(ERR_peek_error()));
    } else if (!SSL_is_init_finished(session->openssl) && kind == SSL_ERROR_SSL &&
               reason == SSL_R_WRONG_VERSION_NUMBER) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT, "does not speak TLS; use redis://");
    } else if (kind == SSL_ERROR_SYSCALL && system_error != 0) {
        redlock__fault_from_errno(fault, system_error);
    } else {
        redlock__fault_set(fault, REDLOCK_NODE_UNREACHABLE, "the TLS connection ended (%s)",
                           kind == SSL_ERROR_SSL ? reason_of(ERR_peek_error()) : "closed");
    }
    return -1;
}

static void forget_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

enum progress redlock__tls_handshake(struct tls_session *session, struct fault *fault)
{
    forget_errors();
    const int result = SSL_connect(session->openssl);
    if (result == 1) {
        return PROGRESS_DONE;
    }
    return explain(session, result, fault) == 0 ? PROGRESS_WAITING : PROGRESS_FAILED;
}

ssize_t redlock__tls_read(struct tls_session *session, char *bytes, size_t size,
                          struct fault *fault)
{
    forget_errors();
    const int result = SSL_read(session->openssl, bytes, (int)size);
    if (result <= 0) {
        return explain(session, result, fault);
    }
    /* Under TLS 1.3 only an answer shows that the server can do without. */
    session->wants_certificate = false;
    return result;
}

ssize_t redlock__tls_write(struct tls_session *session, const char *bytes, size_t size,
                           struct fault *fault)
{
    forget_errors();
    const int result = SSL_write(session->openssl, bytes, (int)size);
    return result > 0 ? result : explain(session, result, fault);
}
