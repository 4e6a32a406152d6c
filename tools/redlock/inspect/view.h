/* view.h: a view of a lock, put into words or JSON. */

#ifndef REDLOCK_TOOL_VIEW_H
#define REDLOCK_TOOL_VIEW_H

#include "../cli/json.h"
#include "../cli/output.h"
#include "redlock.h"

enum { VALUE_MAX = 512 }; /* the most that a view has of a value, and more than ours need */

/* Whether a quorum of the nodes answered. */
bool view_has_quorum(const redlock_view *view);

/* Whether a quorum has no key, and yet the restart guard would refuse the lock. */
bool view_is_guarded(const redlock_view *view);

/* Whether it is a lock, exclusive or shared. */
bool key_is_held(const redlock_key *key);

/* How many nodes show this value. Of several readers, a node shows only one. */
size_t view_count_value(const redlock_view *view, const char *value);

/* Whether the key exists, and so keeps others out. */
bool key_exists(const redlock_key *key);

/* Its owner, escaped; "" for another client's value. */
struct escaped owner_text(const redlock_key *key);

/* When it was granted, in Unix milliseconds, or REDLOCK_UNKNOWN. */
int64_t key_since_ms(const redlock_key *key);

/* "9.5s left", or "no expiry". */
struct phrase time_left(const redlock_key *key);

/* A node's age and what it counts from: "12s (flush)"; "" if that is not known. */
struct phrase age_text(int64_t age_ms, const char *last_loss);

/* What follows the lock's name in a sentence: "is held by web1:4710, with 9.5s left". */
struct escaped describe_verdict(const redlock_view *view);

/* The same, with its slots, its waiters and its cooldown, if it has any. */
struct escaped describe_view(const redlock_view *view);

/* The object of `list` and `watch`, which has the verdict. */
json_t *view_to_json(const char *name, const redlock_view *view);

/* The object of `status`, which also has what each node says. */
json_t *view_and_nodes_to_json(const char *name, const redlock_view *view);

#endif
