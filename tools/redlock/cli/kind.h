/* kind.h: the kind of lock that --also, --shared and --slots ask for, as options and keys. */

#ifndef REDLOCK_TOOL_KIND_H
#define REDLOCK_TOOL_KIND_H

#include "arguments.h"
#include "output.h"
#include "redlock.h"

/* Options with the kind set, and nothing else. */
redlock_options kind_options(struct kind kind);

/* A lock has a key for each of its names, or for each of its slots. */
size_t key_count(const struct arguments *arguments);

/* The lock's name that the key at `index` belongs to. */
const char *key_lock_name(const struct arguments *arguments, size_t index);

/* What redlock_inspect, redlock_watch and redlock_break call that key. */
struct key_name {
    char text[NAME_SIZE_MAX + sizeof ":redlock-slot1023"];
};
struct key_name key_name(const struct arguments *arguments, size_t index);
struct key_name slot_key_name(const char *lock_name, size_t slot);

/* That key as the subject of a sentence: `"job"`, or `"job" slot 2`. */
struct escaped key_subject(const struct arguments *arguments, size_t index);

#endif
