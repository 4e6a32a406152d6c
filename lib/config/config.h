/* config.h: the settings, as the layers above read them. */

#ifndef REDLOCK_CONFIG_CONFIG_H
#define REDLOCK_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "redlock.h"

enum {
    NODES_MAX = 31,
    OWNER_MAX = 255,
    HOST_MAX = 253,
    PREFIX_MAX = 1024,
    LABEL_SIZE = 320,
};

/* Ten years: in nanoseconds, sums of a few such durations cannot overflow. */
#define DURATION_MAX_MS (INT64_C(3650) * 24 * 3600 * 1000)

enum transport { TRANSPORT_TCP, TRANSPORT_TLS, TRANSPORT_UNIX };

enum guard_mode { GUARD_AUTO, GUARD_STRICT, GUARD_OFF };

/* Unless it is set, only breaks are recorded. */
enum history_mode { HISTORY_UNSET, HISTORY_ON, HISTORY_OFF };

enum tls_verify { VERIFY_UNSET, VERIFY_FULL, VERIFY_CA };

/* One node. In a settled config, the settings have filled in what its entry left out, and paths
 * of files are absolute. */
struct address {
    enum transport transport;
    bool plain_by_default; /* written host:port, which does not say whether TLS is meant */
    char *host;            /* a name, a numeric address without brackets, or a socket's path */
    uint16_t port;
    int database;
    char *username;      /* NULL for the default user */
    char *password;      /* NULL for no AUTH */
    char *password_file; /* where the password came from, or NULL */
    char *tls_ca;        /* NULL for the system's authorities */
    char *tls_cert;      /* NULL, like the key, for no client certificate */
    char *tls_key;
    char *tls_server_name; /* NULL for the host */
    enum tls_verify tls_verify;
    char label[LABEL_SIZE]; /* for messages: safe to print, and without credentials */
};

struct node_list {
    struct address *items;
    size_t count;
};

/* A string that is not set is NULL. */
struct redlock_config {
    struct node_list nodes;
    int64_t timeout_ms;
    int64_t connect_timeout_ms;
    int64_t retry_delay_ms;
    double drift_factor; /* 0 to below 0.5 */
    enum guard_mode restart_guard;
    int64_t max_ttl_ms;   /* 0 when not set */
    int64_t fence_ttl_ms; /* 0 for ever */
    enum history_mode history;
    char *prefix;
    char *owner;
    char *username;
    char *password;
    char *password_file;
    char *tls_ca;
    char *tls_cert;
    char *tls_key;
    char *tls_server_name;
    enum tls_verify tls_verify;
    redlock_log_fn *log;
    void *log_context;
};

#endif
