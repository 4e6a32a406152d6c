/* settle.c: settings checked as a whole, and completed, for one client. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "config/copy.h"
#include "config/nodes.h"
#include "config/password.h"
#include "config/settings.h"

static redlock_status check(const redlock_config *config)
{
    if (config->nodes.count == 0) {
        return FAIL(REDLOCK_INVALID, "no nodes are configured: give a node list such as "
                                     "db1:6379,db2:6379,db3:6379");
    }
    if (config->restart_guard == GUARD_STRICT && config->max_ttl_ms == 0) {
        return FAIL(REDLOCK_INVALID, "restart_guard = strict needs max_ttl: set it to the longest "
                                     "ttl that any client uses");
    }
    return REDLOCK_OK;
}

/* Returns false if memory ran out. */
static bool fill(char **text, const char *fallback)
{
    return *text != NULL || redlock__copy_text(text, fallback);
}

/* The file is read again later, when the working directory may be another. Links are not
 * followed, since pointing one elsewhere is how a mounted secret is replaced. */
static bool make_absolute(char **path)
{
    char directory[PATH_MAX];
    if (*path == NULL || **path == '/' || getcwd(directory, sizeof directory) == NULL) {
        return true;
    }
    const size_t size = strlen(directory) + strlen(*path) + sizeof "/";
    char *absolute = malloc(size);
    if (absolute == NULL) {
        return false;
    }
    snprintf(absolute, size, "%s/%s", directory, *path);
    free(*path);
    *path = absolute;
    return true;
}

static bool fill_login(struct address *node, const redlock_config *config)
{
    /* A user without a password must still log in, or the node would see "default". */
    return fill(&node->password_file, node->password == NULL ? config->password_file : NULL) &&
           make_absolute(&node->password_file) && fill(&node->username, config->username) &&
           fill(&node->password, config->password) &&
           fill(&node->password, node->username != NULL ? "" : NULL);
}

static bool fill_tls(struct address *node, const redlock_config *config)
{
    if (node->tls_verify == VERIFY_UNSET) {
        node->tls_verify = config->tls_verify;
    }
    /* A certificate that comes without a key has it in the same file. */
    return fill(&node->tls_server_name, config->tls_server_name) &&
           fill(&node->tls_ca, config->tls_ca) && make_absolute(&node->tls_ca) &&
           fill(&node->tls_key, node->tls_cert == NULL ? config->tls_key : NULL) &&
           fill(&node->tls_cert, config->tls_cert) && fill(&node->tls_key, node->tls_cert) &&
           make_absolute(&node->tls_cert) && make_absolute(&node->tls_key);
}

static redlock_status fill_defaults(redlock_config *config)
{
    char host[OWNER_MAX - sizeof ":2147483647"] = "";
    char owner[OWNER_MAX + 1];
    gethostname(host, sizeof host - 1);
    snprintf(owner, sizeof owner, "%s:%d", host, (int)getpid());
    bool filled = fill(&config->owner, owner) && fill(&config->prefix, "");
    for (size_t i = 0; i < config->nodes.count && filled; i++) {
        struct address *node = &config->nodes.items[i];
        filled = fill_login(node, config) &&
                 (node->transport != TRANSPORT_TLS || fill_tls(node, config));
    }
    return filled ? REDLOCK_OK : FAIL_NO_MEMORY();
}

static redlock_status check_security(const redlock_config *config)
{
    const struct node_list *nodes = &config->nodes;
    bool any_tls = false;
    const struct address *exposed = NULL;
    for (const struct address *node = nodes->items; node < nodes->items + nodes->count; node++) {
        if (node->tls_verify == VERIFY_CA && node->tls_ca == NULL) {
            return FAIL(REDLOCK_INVALID, "tls_verify = ca needs tls_ca: anyone can get a "
                                         "certificate from the system's authorities");
        }
        if (node->tls_key != NULL && node->tls_cert == NULL) {
            return FAIL(REDLOCK_INVALID, "tls_key needs tls_cert, the certificate that it is for");
        }
        any_tls = any_tls || node->transport == TRANSPORT_TLS;
        if (exposed == NULL && node->plain_by_default && node->password != NULL &&
            *node->password != '\0') {
            exposed = node;
        }
    }
    /* Whoever writes "rediss://a:1,b:2" is likely to mean TLS for both. */
    if (any_tls && exposed != NULL) {
        return FAIL(REDLOCK_INVALID,
                    "node %zu would get the password in clear, though other nodes use TLS: write "
                    "rediss://%s for TLS, or redis://%s if it has none",
                    (size_t)(exposed - nodes->items) + 1, exposed->label, exposed->label);
    }
    return REDLOCK_OK;
}

redlock_status redlock__config_settle(const redlock_config *config, const char *nodes,
                                      redlock_config **out)
{
    *out = NULL;
    redlock_config *own = NULL;
    redlock_status status =
        config != NULL ? redlock__settings_copy(config, &own) : redlock_config_new(&own);
    if (status == REDLOCK_OK && nodes != NULL) {
        status = redlock__nodes_replace(&own->nodes, nodes);
    }
    if (status == REDLOCK_OK) {
        status = check(own);
    }
    if (status == REDLOCK_OK && own->password_file != NULL) {
        status = redlock__password_read(own->password_file, &own->password);
    }
    if (status == REDLOCK_OK) {
        status = fill_defaults(own);
    }
    if (status == REDLOCK_OK) {
        status = check_security(own);
    }
    if (status != REDLOCK_OK) {
        redlock_config_free(own);
        return status;
    }
    *out = own;
    return REDLOCK_OK;
}
