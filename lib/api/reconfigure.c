/* reconfigure.c: the call that changes a live client's credentials and node list. */

#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "api/arguments.h"
#include "api/client.h"
#include "api/wait.h"
#include "config/settings.h"
#include "engine/engine.h"
#include "runtime/client.h"
#include "runtime/log.h"

/* Returns the setting that differs although the safety of held locks rests on it, or NULL. */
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
        status = redlock__open_settled(config, setup->endpoints, &trial);
    }
    if (status == REDLOCK_OK) {
        struct request request;
        redlock__reach_init(&request);
        status = redlock__wait_for(trial, &request);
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
    struct node_plan next = {.config = setup->config};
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
    status = redlock__setup_read(nodes, config != NULL ? config : present->config, &setup);
    if (status == REDLOCK_OK) {
        status = change(client, present, &setup);
    }
    redlock__setup_clear(&setup);
    redlock__client_end_change(client);
    redlock__client_unreference(client);
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}
