/* batch.c: finds the commands that can share one script.
 *
 * Order matters only within one key. So a command may move ahead to join a batch, past any that
 * are about other keys. */

#include "redis/batch.h"

#include <string.h>

#include "base/text.h"

/* So that a script holds a node for well under a millisecond. */
enum { BATCH_LOCKS_MAX = 128 };

enum { KEY_SET_WORDS = 128, KEY_SET_BITS = 64 * KEY_SET_WORDS };

/* It may take a key for one that was added, which only keeps a command in its place. */
struct key_set {
    bool is_empty;
    uint64_t words[KEY_SET_WORDS];
};

static size_t bit_of(const char *key)
{
    const uint64_t hash = redlock__text_hash(key, strlen(key));
    return (size_t)((hash ^ hash >> 32) % KEY_SET_BITS);
}

static void add_keys(struct key_set *set, const struct target *target)
{
    set->is_empty = false;
    KEYS_EACH (key, target) {
        const size_t bit = bit_of(key);
        set->words[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static bool has_any_key(const struct key_set *set, const struct target *target)
{
    KEYS_EACH (key, target) {
        const size_t bit = bit_of(key);
        if ((set->words[bit / 64] >> bit % 64 & 1) != 0) {
            return true;
        }
    }
    return false;
}

size_t redlock__batch_fill(struct slot_queue *batch, const struct script *script,
                           struct slot_queue *ready)
{
    const unsigned locks_each = lock_count(batch->first->command);
    size_t count = 1;
    if (script->never_batched || ready->first == NULL) {
        return count;
    }
    struct key_set passed_keys = {.is_empty = true};
    struct slot_queue passed = {0};
    while (ready->first != NULL && (count + 1) * locks_each <= BATCH_LOCKS_MAX) {
        struct slot *slot = queue_pop(ready);
        const struct command *command = slot->command;
        if (redlock__script_for(command, true) == script && lock_count(command) == locks_each &&
            (passed_keys.is_empty || !has_any_key(&passed_keys, &command->target))) {
            queue_push(batch, slot);
            count++;
        } else {
            add_keys(&passed_keys, &command->target);
            queue_push(&passed, slot);
        }
    }
    queue_splice(&passed, ready);
    *ready = passed;
    return count;
}
