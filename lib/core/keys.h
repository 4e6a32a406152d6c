/* keys.h: what a lock is called on the nodes. docs/keys.md describes every key. */

#ifndef REDLOCK_CORE_KEYS_H
#define REDLOCK_CORE_KEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "config/config.h"

#define HELPER_MARK ":redlock-"
#define BAR_SUFFIX HELPER_MARK "bar"
#define BREAKER_SUFFIX HELPER_MARK "breaker"
#define BROKEN_SUFFIX HELPER_MARK "broken"
#define COOLDOWN_SUFFIX HELPER_MARK "last"
#define FENCE_SUFFIX HELPER_MARK "fence"
#define FRONT_SUFFIX HELPER_MARK "front"
#define HISTORY_SUFFIX HELPER_MARK "history"
#define HOLDER_SUFFIX HELPER_MARK "holder"
#define PROBE_SUFFIX HELPER_MARK "probe"
#define QUEUE_SUFFIX HELPER_MARK "queue"
#define RECORD_SUFFIX HELPER_MARK "node"
#define SLOT_SUFFIX HELPER_MARK "slot"
#define WITHDRAWN_SUFFIX HELPER_MARK "withdrawn"

enum {
    NAME_SIZE_MAX = 1024,
    NAMES_MAX = 64,
    SLOTS_MAX = 1024,
    VALUE_SIZE_MAX = 512,
    VALUE_RANDOM_BYTES = 20,
    NOTE_SIZE_MAX = NAME_SIZE_MAX,
    NOTED_VALUE_SIZE = VALUE_SIZE_MAX + NOTE_SIZE_MAX + 2,
    WAITER_ID_SIZE = 16,
    KEY_CAPACITY = PREFIX_MAX + NAME_SIZE_MAX + 128, /* with any suffixes */
};

/* A waiter's id is hex digits. A reader's, and that of one who wants a slot, begin with these. */
enum { READER_ID_MARK = 'r', SLOT_ID_MARK = 's' };

/* The lock that a command is about, and whose it is. It does not own its strings. */
struct target {
    const char *keys;  /* the prefix and a name, for each name: sorted, each ending in a NUL */
    const char *value; /* may be binary */
    uint32_t keys_size;
    uint16_t key_count;
    uint16_t value_size;
    uint16_t note_size; /* of more text for a script, which follows the value and a NUL */
    uint16_t slots;     /* how many the name has; 0 for a lock without */
    uint16_t slot;
    bool shared;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `key` is being declared */
#define KEYS_EACH(key, target)                                                                     \
    for (const char *key = (target)->keys; key < (target)->keys + (target)->keys_size;             \
         key += strlen(key) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An exclusive lock on one key, with an empty value. */
struct target redlock__target_of(const char *key);

/* How many bytes the next function needs for the strings. */
size_t redlock__target_size(const struct target *target);
struct target redlock__target_copy(const struct target *target, char *storage);

/* Returns the target with as much of the note as fits. Its value is then in `storage`. */
struct target redlock__target_with_note(const struct target *target, const char *note,
                                        char storage[NOTED_VALUE_SIZE]);

/* The owner in a value of ours, and "" for any other. */
const char *redlock__value_owner(const char *value);

/* Does a node's list of withdrawn cooldowns name this value? See scripts/cooldown.lua. */
bool redlock__value_is_withdrawn(const char *value, const char *withdrawn);

bool redlock__target_has_key(const struct target *target, const char *key);
bool redlock__targets_have_same_keys(const struct target *a, const struct target *b);

/* If the key is that of a slot above 0, returns the slot and cuts *size to the name's key. */
unsigned redlock__key_slot(const char *key, size_t *size);

#endif
