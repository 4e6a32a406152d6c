/* endpoint.c: all that a connection to one node needs: its address and current credentials. */

#include "node/endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/error.h"
#include "base/text.h"
#include "config/ascii.h"
#include "config/copy.h"
#include "config/password.h"

/* Tells one state of a file from another. Parsing a bundle of authorities takes tens of
 * milliseconds, so a TLS file is loaded again only when this has changed. */
struct file_version {
    ino_t inode;
    off_t size;
    int64_t changed_ns;
};

struct endpoint {
    struct address address;
    struct tls_context *tls;
    struct file_version ca, cert, key; /* of the files that `tls` was loaded from */
    char refresh_error[FAULT_SIZE];    /* empty if the last refresh went well */
};

static struct file_version version_of(const char *path)
{
    struct stat file;
    if (path == NULL || stat(path, &file) != 0) {
        return (struct file_version){0};
    }
    return (struct file_version){file.st_ino, file.st_size,
                                 file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec};
}

static bool is_same_version(struct file_version a, struct file_version b)
{
    return a.inode == b.inode && a.size == b.size && a.changed_ns == b.changed_ns;
}

/* A pipe would block or be empty, and a descriptor's number may stand for another file by now. */
static bool can_read_again(const char *path)
{
    struct stat file;
    if (path == NULL || starts_with(path, "/dev/fd/") || starts_with(path, "/proc/self/fd/") ||
        strcmp(path, "/dev/stdin") == 0) {
        return false;
    }
    return stat(path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode);
}

/* Here and below, the version is taken first: a change during the load then shows next time. */
static redlock_status load_trust(struct endpoint *endpoint)
{
    const struct file_version ca = version_of(endpoint->address.tls_ca);
    const redlock_status status = redlock__tls_load_trust(endpoint->tls, endpoint->address.tls_ca);
    if (status == REDLOCK_OK) {
        endpoint->ca = ca;
    }
    return status;
}

static redlock_status load_certificate(struct endpoint *endpoint)
{
    const struct address *address = &endpoint->address;
    const struct file_version cert = version_of(address->tls_cert);
    const struct file_version key = version_of(address->tls_key);
    const redlock_status status =
        redlock__tls_load_certificate(endpoint->tls, address->tls_cert, address->tls_key);
    if (status == REDLOCK_OK) {
        endpoint->cert = cert;
        endpoint->key = key;
    }
    return status;
}

static redlock_status load_tls(struct endpoint *endpoint)
{
    redlock_status status = redlock__tls_context_new(&endpoint->address, &endpoint->tls);
    if (status == REDLOCK_OK) {
        status = load_trust(endpoint);
    }
    return status == REDLOCK_OK ? load_certificate(endpoint) : status;
}

/* An endpoint for `address`, with the TLS files as `model` has loaded them, if there is one. */
static struct endpoint *endpoint_new(const struct address *address, const struct endpoint *model)
{
    struct endpoint *endpoint = malloc(sizeof *endpoint);
    if (endpoint == NULL) {
        return NULL;
    }
    const bool shares_tls = model != NULL && model->tls != NULL;
    *endpoint = shares_tls ? *model : (struct endpoint){0};
    endpoint->tls = shares_tls ? redlock__tls_context_copy(model->tls) : NULL;
    if (!redlock__address_copy(&endpoint->address, address) ||
        (shares_tls && endpoint->tls == NULL)) {
        redlock__endpoint_free(endpoint);
        return NULL;
    }
    return endpoint;
}

static bool is_same_path(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static bool use_same_tls_files(const struct address *a, const struct address *b)
{
    return a->transport == b->transport && is_same_path(a->tls_ca, b->tls_ca) &&
           is_same_path(a->tls_cert, b->tls_cert) && is_same_path(a->tls_key, b->tls_key);
}

/* Nodes with the same files share one reading of them, which is all that a pipe allows. */
static const struct endpoint *find_model(struct endpoint *const *endpoints, size_t count,
                                         const struct address *address)
{
    for (size_t i = 0; i < count; i++) {
        if (use_same_tls_files(&endpoints[i]->address, address)) {
            return endpoints[i];
        }
    }
    return NULL;
}

redlock_status redlock__endpoints_new(const redlock_config *config, struct endpoint *out[NODES_MAX])
{
    redlock_status status = REDLOCK_OK;
    size_t count = 0;
    for (; count < config->nodes.count && status == REDLOCK_OK; count++) {
        const struct address *address = &config->nodes.items[count];
        struct endpoint *endpoint = endpoint_new(address, find_model(out, count, address));
        if (endpoint == NULL) {
            status = FAIL_NO_MEMORY();
        } else if (address->transport == TRANSPORT_TLS && endpoint->tls == NULL) {
            status = load_tls(endpoint);
        }
        out[count] = endpoint;
    }
    while (count > 0 && status != REDLOCK_OK) {
        redlock__endpoint_free(out[--count]);
        out[count] = NULL;
    }
    return status;
}

struct endpoint *redlock__endpoint_copy(const struct endpoint *endpoint)
{
    return endpoint_new(&endpoint->address, endpoint);
}

void redlock__endpoint_free(struct endpoint *endpoint)
{
    if (endpoint != NULL) {
        redlock__tls_context_free(endpoint->tls);
        redlock__address_clear(&endpoint->address);
        free(endpoint);
    }
}

static void note_failure(struct endpoint *endpoint, redlock_status status)
{
    if (status != REDLOCK_OK) {
        snprintf(endpoint->refresh_error, sizeof endpoint->refresh_error, "%s",
                 redlock_last_error());
    }
}

void redlock__endpoint_refresh(struct endpoint *endpoint)
{
    struct address *address = &endpoint->address;
    endpoint->refresh_error[0] = '\0';
    if (can_read_again(address->password_file)) {
        note_failure(endpoint, redlock__password_read(address->password_file, &address->password));
    }
    if (endpoint->tls == NULL) {
        return;
    }
    if (can_read_again(address->tls_ca) &&
        !is_same_version(endpoint->ca, version_of(address->tls_ca))) {
        note_failure(endpoint, load_trust(endpoint));
    }
    if (can_read_again(address->tls_cert) && can_read_again(address->tls_key) &&
        !(is_same_version(endpoint->cert, version_of(address->tls_cert)) &&
          is_same_version(endpoint->key, version_of(address->tls_key)))) {
        note_failure(endpoint, load_certificate(endpoint));
    }
}

void redlock__endpoint_explain(const struct endpoint *endpoint, struct fault *fault)
{
    if (endpoint->refresh_error[0] != '\0' && fault->state != REDLOCK_NODE_UNREACHABLE) {
        redlock__text_append(fault->text, sizeof fault->text, "; %s", endpoint->refresh_error);
    }
}

const struct address *redlock__endpoint_address(const struct endpoint *endpoint)
{
    return &endpoint->address;
}

const struct tls_context *redlock__endpoint_tls(const struct endpoint *endpoint)
{
    return endpoint->tls;
}
