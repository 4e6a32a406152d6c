/* view_json.h: a view of a lock as the JSON object of `status`, `list` and `watch`. */

#ifndef REDLOCK_TOOL_VIEW_JSON_H
#define REDLOCK_TOOL_VIEW_JSON_H

#include "json.h"
#include "redlock.h"

/* The verdict. */
json_t *view_to_json(const char *name, const redlock_view *view);

/* The verdict, and what each node says. */
json_t *view_and_nodes_to_json(const char *name, const redlock_view *view);

#endif
