/* client.c: the calls that open, change, describe and close a client. */

#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "api/arguments.h"
#include "api/wait.h"
#include "base/os.h"
#include "config/settings.h"
#include "engine/engine.h"
#include "engine/inspect/trust.h"
#include "runtime/client.h"
#include "runtime/log.h"

/* A checked config, with the files that it names read. */
struct setup {
    redlock_config *config;
    struct endpoint *endpoints[NODES_MAX];
};

/* Whatever it returns, clear the setup afterwards. */
static redlock_status read_setup(const char *nodes, const redlock_config *config,
                                 struct setup *setup)
{
    *setup = (struct setup){0};
    const redlock_status status = redlock__config_settle(config, nodes, &setup->config);
    return status == REDLOCK_OK ? redlock__endpoints_new(setup->config, setup->endpoints) : status;
}

static void clear_setup(struct setup *setup)
{
    redlock_config_free(setup->config);
    for (size_t i = 0; i < NODES_MAX; i++) {
        redlock__endpoint_free(setup->endpoints[i]);
    }
}

/* It takes `config` over, also on failure. */
static redlock_status open_settled(redlock_config *config,
                                   struct endpoint *const endpoints[NODES_MAX],
                                   redlock_client **out)
{
    redlock_client *client = NULL;
    const redlock_status status = redlock__client_new(config, endpoints, &client);
    if (status == REDLOCK_OK) {
        *out = client;
    } else {
        redlock_close(client);
    }
    return status;
}

redlock_status redlock_open(const char *nodes, const redlock_config *config, redlock_client **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    struct setup setup;
    redlock_status status = read_setup(nodes, config, &setup);
    if (status == REDLOCK_OK) {
        status = open_settled(setup.config, setup.endpoints, out);
        setup.config = NULL;
    }
    clear_setup(&setup);
    return status;
}

void redlock_close(redlock_client *client)
{
    if (client == NULL || !redlock__client_is_ours(client)) {
        return;
    }
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct request request;
    redlock__close_init(&request);
    redlock__wait_for(client, &request);
    redlock__client_stop(client);
    redlock__client_unreference(client);
    pthread_setcancelstate(cancel_state, NULL);
}

uint64_t redlock_count(redlock_client *client, redlock_counter counter)
{
    if (client == NULL || !redlock__client_is_ours(client)) {
        return 0;
    }
    redlock__client_lock(client);
    const uint64_t count =
        redlock__engine_count(redlock__client_engine(client), counter, redlock__os_now());
    redlock__client_unlock(client);
    return count;
}

const char *redlock_version(void)
{
    return PACKAGE_VERSION;
}

/* ---- Changing its credentials and node list ---- */

/* Returns the setting that differs although the locks that are held rest on it, or NULL. */
static const char *fixed_setting_changed(const redlock_config *before, const redlock_config *after)
{
    if (strcmp(before->prefix, after->prefix) != 0) {
        return "prefix";
    }
    if (before->restart_guard != after->restart_guard) {
        return "restart_guard";
    }
    if (before->max_ttl_ms != after->max_ttl_ms) {
        return "max_ttl";
    }
    if (before->history != after->history) {
        return "history";
    }
    return before->drift_factor != after->drift_factor ? "drift_factor" : NULL;
}

static bool is_same_node(const struct address *a, const struct address *b)
{
    if (a->transport == TRANSPORT_UNIX || b->transport == TRANSPORT_UNIX) {
        return a->transport == b->transport && strcmp(a->host, b->host) == 0;
    }
    return a->port == b->port && strcasecmp(a->host, b->host) == 0;
}

/* Gives each node that stays its index, and a new one NEW_NODE. */
static redlock_status match_nodes(const struct node_plan *present, struct node_plan *next)
{
    const struct node_list *before = &present->config->nodes;
    const struct node_list *after = &next->config->nodes;
    size_t kept = 0;
    for (size_t i = 0; i < after->count; i++) {
        next->indexes[i] = NEW_NODE;
        for (size_t j = 0; j < before->count; j++) {
            if (!is_same_node(&after->items[i], &before->items[j])) {
                continue;
            }
            if (after->items[i].database != before->items[j].database) {
                return FAIL(REDLOCK_INVALID,
                            "the database of %s cannot change while the client is open",
                            before->items[j].label);
            }
            next->indexes[i] = present->indexes[j];
            kept++;
        }
    }
    if (after->count - kept + before->count - kept > 1) {
        return FAIL(
            REDLOCK_INVALID,
            "the new list adds %zu nodes and removes %zu: add or remove one at a time, since "
            "only then does every majority of one list meet every majority of the other",
            after->count - kept, before->count - kept);
    }
    return REDLOCK_OK;
}

static redlock_status check_change(const struct node_plan *present, struct node_plan *next)
{
    const char *setting = fixed_setting_changed(present->config, next->config);
    if (setting != NULL) {
        return FAIL(REDLOCK_INVALID, "%s cannot change while the client is open", setting);
    }
    if (next->config->timeout_ms > present->config->timeout_ms) {
        return FAIL(REDLOCK_INVALID, "timeout cannot grow while the client is open: the restart "
                                     "guard of every client relies on it");
    }
    return match_nodes(present, next);
}

/* On a client of its own, since connections that work say nothing of new credentials. */
static redlock_status try_out(const struct setup *setup)
{
    redlock_config *config = NULL;
    redlock_client *trial = NULL;
    redlock_status status = redlock__settings_copy(setup->config, &config);
    if (status == REDLOCK_OK) {
        redlock_config_set_log(config, NULL, NULL);
        status = open_settled(config, setup->endpoints, &trial);
    }
    if (status == REDLOCK_OK) {
        struct trust trust;
        redlock__trust_init(&trust, TRUST_REACH);
        status = redlock__wait_for(trial, &trust.request);
        redlock_close(trial);
    }
    return status;
}

static redlock_status explain_refusal(redlock_status status)
{
    if (status == REDLOCK_BUSY) {
        return FAIL(REDLOCK_BUSY,
                    "the last change of the node list is not complete: a lock is still "
                    "held, or being taken, by the list before it");
    }
    return redlock__log_failure(status, NULL);
}

static redlock_status change(redlock_client *client, const struct node_plan *present,
                             struct setup *setup)
{
    struct node_plan next = {.config = setup->config, .number = present->number + 1};
    redlock_status status = check_change(present, &next);
    if (status == REDLOCK_OK) {
        status = explain_refusal(redlock__client_prepare_change(client, &next));
    }
    if (status == REDLOCK_OK) {
        status = try_out(setup);
    }
    if (status != REDLOCK_OK) {
        return status;
    }
    status = redlock__client_change(client, &next, setup->config, setup->endpoints);
    if (status == REDLOCK_OK) {
        setup->config = NULL;
    }
    return status == REDLOCK_SYSTEM ? status : explain_refusal(status);
}

redlock_status redlock_reconfigure(redlock_client *client, const char *nodes,
                                   const redlock_config *config)
{
    redlock_status status = redlock__check_client(client);
    if (status != REDLOCK_OK) {
        return status;
    }
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    redlock__client_reference(client);
    const struct node_plan *present = redlock__client_begin_change(client);
    struct setup setup;
    status = read_setup(nodes, config != NULL ? config : present->config, &setup);
    if (status == REDLOCK_OK) {
        status = change(client, present, &setup);
    }
    clear_setup(&setup);
    redlock__client_end_change(client);
    redlock__client_unreference(client);
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}
