/* keys.c: what a lock is called on the nodes. */

#include "core/keys.h"

#include <string.h>

struct target redlock__target_of(const char *key)
{
    return (struct target){
        .keys = key, .value = "", .keys_size = (uint32_t)strlen(key) + 1, .key_count = 1};
}

size_t redlock__target_size(const struct target *target)
{
    return (size_t)target->keys_size + target->value_size + 1;
}

struct target redlock__target_copy(const struct target *target, char *storage)
{
    struct target copy = *target;
    char *value = storage + target->keys_size;
    copy.keys = memcpy(storage, target->keys, target->keys_size);
    copy.value = memcpy(value, target->value, target->value_size);
    value[target->value_size] = '\0';
    return copy;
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
