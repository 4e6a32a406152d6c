/* keys.c: what a lock is called on the nodes. */

#include "core/keys.h"

#include <stdio.h>
#include <string.h>

struct target redlock__target_of(const char *key)
{
    return (struct target){
        .keys = key, .value = "", .keys_size = (uint32_t)strlen(key) + 1, .key_count = 1};
}

static size_t text_size(const struct target *target)
{
    return (size_t)target->value_size + (target->note_size > 0 ? 1U + target->note_size : 0);
}

size_t redlock__target_size(const struct target *target)
{
    return target->keys_size + text_size(target) + 1;
}

struct target redlock__target_copy(const struct target *target, char *storage)
{
    struct target copy = *target;
    char *value = storage + target->keys_size;
    copy.keys = memcpy(storage, target->keys, target->keys_size);
    copy.value = memcpy(value, target->value, text_size(target));
    value[text_size(target)] = '\0';
    return copy;
}

struct target redlock__target_with_note(const struct target *target, const char *note,
                                        char storage[NOTED_VALUE_SIZE])
{
    struct target noted = *target;
    noted.value = memcpy(storage, target->value, target->value_size);
    noted.note_size = (uint16_t)strnlen(note, NOTE_SIZE_MAX);
    storage[target->value_size] = '\0';
    memcpy(storage + target->value_size + 1, note, noted.note_size);
    return noted;
}

const char *redlock__value_owner(const char *value)
{
    const size_t digits = (size_t)2 * VALUE_RANDOM_BYTES;
    const bool is_ours = strspn(value, "0123456789abcdef") == digits && value[digits] == '@';
    return is_ours ? value + digits + 1 : "";
}

bool redlock__value_is_withdrawn(const char *value, const char *withdrawn)
{
    char line[2 * VALUE_RANDOM_BYTES + 3];
    snprintf(line, sizeof line, "\n%.*s\n", 2 * VALUE_RANDOM_BYTES, value);
    return strstr(withdrawn, line) != NULL;
}

bool redlock__target_has_key(const struct target *target, const char *key)
{
    KEYS_EACH (own, target) {
        if (strcmp(own, key) == 0) {
            return true;
        }
    }
    return false;
}

bool redlock__targets_have_same_keys(const struct target *a, const struct target *b)
{
    return a->keys_size == b->keys_size && memcmp(a->keys, b->keys, a->keys_size) == 0;
}

unsigned redlock__key_slot(const char *key, size_t *size)
{
    const size_t suffix_size = strlen(SLOT_SUFFIX);
    unsigned slot = 0;
    size_t at = *size;
    for (unsigned scale = 1; at > 0 && scale <= 1000 && key[at - 1] >= '0' && key[at - 1] <= '9';
         scale *= 10) {
        slot += scale * (unsigned)(key[--at] - '0');
    }
    if (slot == 0 || slot >= SLOTS_MAX || key[at] == '0' || at < suffix_size ||
        memcmp(key + at - suffix_size, SLOT_SUFFIX, suffix_size) != 0) {
        return 0;
    }
    *size = at - suffix_size;
    return slot;
}
