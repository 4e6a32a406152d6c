/* history.h: the request for the events in every node's history. */

#ifndef REDLOCK_ENGINE_INSPECT_HISTORY_H
#define REDLOCK_ENGINE_INSPECT_HISTORY_H

#include "engine/request.h"

struct history_read {
    struct request request;

    /* The results. `events`, which the submitter frees, has four strings for each: see
     * scripts/history.lua. */
    char *events;
    size_t size;
    size_t quorum;
    size_t nodes_read;
    char missing[ERROR_SIZE];

    const char *name;
    size_t capacity;
    size_t pending;
    struct history_cursor {
        struct history_read *read;
        struct listener listener;
        unsigned pages;
    } cursors[NODES_MAX];
};

/* `name` is as for redlock_history_read, and must last until the request has completed. */
void redlock__history_read_init(struct history_read *read, const char *name);

#endif
