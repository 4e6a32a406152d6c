/* options.c: the options of one node, as other Redis clients name them. */

#include "config/options.h"

#include <limits.h>

#include "base/error.h"
#include "config/address.h"
#include "config/ascii.h"

#define YES "true 1 yes on"
#define NO "false 0 no off"
#define WEAKER                                                                                     \
    "would weaken TLS; for a certificate that lacks the node's name, see tls_server_name and "     \
    "tls_verify"
#define NOT_ONE_NODE "is for a cluster, sentinels or several hosts; list each independent primary"

enum verb { SET_TEXT, SET_DATABASE, SET_TLS, SET_VERIFY, ACCEPT_ONLY, IGNORE };

struct option {
    const char *names; /* with spaces between; case and punctuation do not count */
    enum verb verb;
    bool needs_tls;
    size_t offset;       /* SET_TEXT: of the string in the address */
    const char *values;  /* ACCEPT_ONLY: those that ask for what we do anyway */
    const char *refusal; /* ACCEPT_ONLY: why no other will do */
};

#define FIELD(name) .offset = offsetof(struct address, name)

/* The names are ours, and those of redis-py, ioredis, go-redis, Jedis, Lettuce, Symfony, Celery
 * and StackExchange.Redis. */
static const struct option options[] = {
    {"db database dbindex defaultDatabase virtual_host", .verb = SET_DATABASE},
    {"username user", SET_TEXT, FIELD(username)},
    {"password auth", SET_TEXT, FIELD(password)},
    {"ssl tls", .verb = SET_TLS},
    {"tls_verify", SET_VERIFY, .needs_tls = true},
    {"tls_server_name sslHost ssl[peer_name]", SET_TEXT, .needs_tls = true, FIELD(tls_server_name)},
    {"tls_ca ssl_ca_certs ssl_ca_path ssl[cafile] ssl[capath]", SET_TEXT, .needs_tls = true,
     FIELD(tls_ca)},
    {"tls_cert ssl_certfile ssl[local_cert]", SET_TEXT, .needs_tls = true, FIELD(tls_cert)},
    {"tls_key ssl_keyfile ssl[local_pk]", SET_TEXT, .needs_tls = true, FIELD(tls_key)},

    {"ssl_cert_reqs", ACCEPT_ONLY, .needs_tls = true,
     .values = "required CERT_REQUIRED ssl.CERT_REQUIRED 2", .refusal = WEAKER},
    {"ssl_check_hostname ssl[verify_peer] ssl[verify_peer_name] rejectUnauthorized verifyPeer",
     ACCEPT_ONLY, .needs_tls = true, .values = YES " full", .refusal = WEAKER},
    {"skip_verify insecure ssl[allow_self_signed]", ACCEPT_ONLY, .values = NO, .refusal = WEAKER},
    {"sslProtocols", ACCEPT_ONLY, .values = "tls12 tls12|tls13",
     .refusal = "cannot be honoured; TLS is 1.2 or later, as this system's MinProtocol allows"},
    {"redis_cluster cluster", ACCEPT_ONLY, .values = NO, .refusal = NOT_ONE_NODE},
    {"redis_sentinel sentinel master_name sentinelMasterId serviceName addr host", ACCEPT_ONLY,
     .values = "", .refusal = NOT_ONE_NODE},
    {"keyPrefix prefix", ACCEPT_ONLY, .values = "",
     .refusal = "would change the keys on one node; use the setting prefix"},

    /* Time-outs and retries. A lock's safety rests on ours, which are the same for every node. */
    {"timeout socket_timeout socket_connect_timeout connect_timeout dial_timeout read_timeout "
     "write_timeout command_timeout syncTimeout asyncTimeout responseTimeout retry_on_timeout "
     "retry_interval max_retries maxRetriesPerRequest min_retry_backoff max_retry_backoff "
     "dialer_retries dialer_retry_timeout connectRetry abortConnect",
     .verb = IGNORE},
    /* Pools, and the upkeep of connections. */
    {"max_connections pool_size pool_fifo pool_timeout min_idle_conns max_idle_conns "
     "max_active_conns max_concurrent_dials conn_max_idle_time conn_max_lifetime "
     "conn_max_lifetime_jitter idle_timeout max_conn_age persistent persistent_id lazy lazyConnect "
     "health_check_interval socket_keepalive tcp_keepalive keepAlive noDelay family resolveDns "
     "enableReadyCheck enableOfflineQueue enableAutoPipelining",
     .verb = IGNORE},
    /* How a client presents itself, and hands over replies. */
    {"protocol client_name connectionName name lib_name lib_version class allowAdmin "
     "decode_responses encoding encoding_errors stringNumbers showFriendlyErrorStack",
     .verb = IGNORE},
};

/* Whether `name` differs from the `size` bytes at `known` only in case and punctuation, as
 * clientName does from client_name. */
static bool is_same_name(const char *known, size_t size, const char *name)
{
    for (size_t i = 0; i < size; i++) {
        name += strspn(name, NAME_PUNCTUATION);
        if (!is_one_of(known[i], NAME_PUNCTUATION) &&
            ascii_lower(known[i]) != ascii_lower(*name++)) {
            return false;
        }
    }
    return consists_of(name, NAME_PUNCTUATION);
}

/* Whether `word` is among the `words`, which have spaces between them. */
static bool is_among(const char *word, const char *words)
{
    for (; *words != '\0'; words += strspn(words, " ")) {
        const size_t size = strcspn(words, " ");
        if (is_same_name(words, size, word)) {
            return true;
        }
        words += size;
    }
    return false;
}

static const struct option *find(const char *name)
{
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (consists_of(name, LETTERS NAME_PUNCTUATION) && is_among(name, options[i].names)) {
            return &options[i];
        }
    }
    return NULL;
}

redlock_status redlock__options_read_verify(enum tls_verify *verify, const char *value)
{
    value += strspn(value, BLANKS);
    const size_t size = trimmed_size(value, strlen(value));
    if (!is_word(value, size, "full") && !is_word(value, size, "ca")) {
        return FAIL(REDLOCK_INVALID, "it must be full or ca; verification cannot be switched off");
    }
    *verify = is_word(value, size, "ca") ? VERIFY_CA : VERIFY_FULL;
    return REDLOCK_OK;
}

/* Each of these returns NULL, or what follows the option's name in a message. */

#define CONFLICT "contradicts another part of the node"

static const char *set_text(char **text, char *value)
{
    if (*text != NULL && strcmp(*text, value) != 0) {
        return CONFLICT;
    }
    *text = *value != '\0' ? value : NULL;
    return NULL;
}

static const char *set_database(struct address *node, const char *value)
{
    const int database = number_up_to(value, INT_MAX);
    if (database < 0) {
        return "must be the number of a database";
    }
    if (node->database != DATABASE_UNSET && node->database != database) {
        return CONFLICT;
    }
    node->database = database;
    return NULL;
}

static const char *set_tls(struct address *node, const char *value)
{
    const bool wanted = is_among(value, YES);
    if (!wanted && !is_among(value, NO)) {
        return "must be true or false";
    }
    if (node->transport == (wanted ? TRANSPORT_UNIX : TRANSPORT_TLS)) {
        return CONFLICT;
    }
    node->transport = wanted ? TRANSPORT_TLS : node->transport;
    node->plain_by_default = false;
    return NULL;
}

static const char *set_verify(struct address *node, const char *value)
{
    const enum tls_verify before = node->tls_verify;
    if (redlock__options_read_verify(&node->tls_verify, value) != REDLOCK_OK) {
        return "must be full or ca; verification cannot be switched off";
    }
    return before == VERIFY_UNSET || before == node->tls_verify ? NULL : CONFLICT;
}

static const char *set(struct address *node, const struct option *option, char *value)
{
    switch (option->verb) {
    case SET_TEXT:
        return set_text((char **)((char *)node + option->offset), value);
    case SET_DATABASE:
        return set_database(node, value);
    case SET_TLS:
        return set_tls(node, value);
    case SET_VERIFY:
        return set_verify(node, value);
    case ACCEPT_ONLY:
        return is_among(value, option->values) ? NULL : option->refusal;
    case IGNORE:
        break;
    }
    return NULL;
}

/* What has digits or no value may be the rest of a password that has a separator in it. */
static redlock_status refuse_unknown(const char *name, const char *value, bool may_name)
{
    const bool plain = strlen(name) < 40 && consists_of(name, LETTERS NAME_PUNCTUATION) &&
                       value != NULL && !consists_of(value, "=");
    return may_name && plain
               ? FAIL(REDLOCK_INVALID, "unknown option \"%s\"; see redlock.conf(5)", name)
               : FAIL(REDLOCK_INVALID,
                      "unknown option, which is not shown as it may be part of a password");
}

/* `tls_option` is the name of one that makes sense only with TLS, or NULL. */
static redlock_status check_together(const struct address *node, const char *tls_option)
{
    if (tls_option != NULL && node->transport != TRANSPORT_TLS) {
        return FAIL(REDLOCK_INVALID,
                    "the option %.40s is for TLS, which this node does not use; write rediss://",
                    tls_option);
    }
    if (node->tls_server_name != NULL && !redlock__address_is_host(node->tls_server_name)) {
        return FAIL(REDLOCK_INVALID,
                    "tls_server_name must be a host name or an address, without a port");
    }
    return REDLOCK_OK;
}

redlock_status redlock__options_apply(struct address *node, char *text, enum options_syntax syntax,
                                      bool may_name)
{
    const bool is_query = syntax == OPTIONS_QUERY;
    const char *separators = is_query ? "&" : "," BLANKS;
    const char *tls_option = NULL;
    char *rest = NULL;
    for (char *name = strtok_r(text, separators, &rest); name != NULL;
         name = strtok_r(NULL, separators, &rest)) {
        char *value = cut_at(name, '=');
        if (is_query && (!redlock__address_unescape(name) ||
                         (value != NULL && !redlock__address_unescape(value)))) {
            return FAIL(REDLOCK_INVALID, "%s", BAD_ESCAPE);
        }
        const struct option *option = find(name);
        if (option == NULL) {
            return refuse_unknown(name, value, may_name);
        }
        const char *problem = value != NULL ? set(node, option, value) : "needs a value, after =";
        if (problem != NULL) {
            return FAIL(REDLOCK_INVALID, "the option %.40s %s", name, problem);
        }
        tls_option = option->needs_tls ? name : tls_option;
    }
    return check_together(node, tls_option);
}
