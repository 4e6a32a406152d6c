/* list.h: the request for the next page of a list of locks. It is submitted again for each page, so
 * the caller can do what it likes between them. */

#ifndef REDLOCK_ENGINE_INSPECT_LIST_H
#define REDLOCK_ENGINE_INSPECT_LIST_H

#include "engine/inspect/view.h"
#include "engine/request.h"

/* One allocation, and its view another. */
struct scanned_lock {
    struct list link;
    redlock_view *view;
    struct scan *scan;
    struct poll poll;
    char key[]; /* without a slot's suffix */
};

struct scan {
    struct request request;
    struct list page; /* the result, of struct scanned_lock */
    bool is_denied;   /* the user may not scan some node */
    bool is_complete; /* this page is the last */

    const char *pattern;
    bool is_for_cooldowns; /* the submitter may set these two */
    bool is_of_every_node; /* and takes in keys that only a minority has */
    nodeset scanned;       /* to the end */
    nodeset failed;
    unsigned node; /* being scanned, unless the cursor is empty */
    char cursor[32];
    struct timer turn;
    struct listener listener;
    struct table found;
    struct found_key *last_found;
    size_t pending; /* polls */
    char reasons[ERROR_SIZE];
};

/* The pattern is SCAN's, and must last until the last page. */
void redlock__scan_init(struct scan *scan, const char *pattern);

/* Frees the page, after which the request may be submitted again. */
void redlock__scan_turn_page(struct scan *scan);

/* Frees its memory of the keys that it has found. */
void redlock__scan_end(struct scan *scan);

#endif
