/* inspect.c: the model of inspect.lua and scan.lua. */

#include <stdio.h>
#include <string.h>

#include "simulation/store.h"

static bool exists(const struct lock_key *key, int64_t now_ms)
{
    return entries_left_ms(&key->holds, now_ms) != KEY_ABSENT;
}

struct result inspect_run(struct name_keys *keys, const struct command *command, struct run *run)
{
    const int64_t now_ms = run->now_ms;
    const struct lock_key *key = &keys->slots[command->target.slot];
    struct result result = {.answer = ANSWER_YES, .text = run->text};
    const struct expiring *last = NULL;
    for (const struct expiring *hold = key->holds.items; hold < key->holds.items + key->holds.count;
         hold++) {
        if (hold->expires_ms >= now_ms) {
            last = last == NULL || hold->expires_ms >= last->expires_ms ? hold : last;
            result.numbers[KEY_READERS] += key->shared;
        }
    }
    result.numbers[KEY_STATE] = last == NULL  ? REDLOCK_KEY_FREE
                                : key->shared ? REDLOCK_KEY_SHARED
                                              : REDLOCK_KEY_HELD;
    result.numbers[KEY_LEFT] = entries_left_ms(&key->holds, now_ms);
    result.numbers[KEY_COOLDOWN] = cooldown_left_ms(&keys->cooldown, now_ms);
    if (queue_has_waiters(keys, now_ms)) {
        result.numbers[KEY_WAITERS] = keys->queue.count;
    } else if (command->ttl_ms > 0) {
        keys->queue.count = 0;
        keys->queue.expires_ms = now_ms + command->ttl_ms;
    }

    unsigned slots = 0;
    for (unsigned slot = 1; command->number != 0 && slot < SLOT_COUNT; slot++) {
        slots += exists(&keys->slots[slot], now_ms);
    }
    char *out = cooldown_write(&keys->cooldown, now_ms, run->text);
    out += sprintf(out, "%u -1 0", slots) + 1;
    result.text_size = (size_t)((last != NULL ? value_write(last->value, out) : out) - run->text);
    return result;
}

/* One name to a page, so that things can happen between two pages. */
struct result scan_run(const struct store *store, const struct command *command, struct run *run)
{
    const unsigned name = (unsigned)(command->target.value[0] - '0');
    char *out = run->text + sprintf(run->text, "%u", (name + 1) % NAME_COUNT) + 1;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (exists(&store->names[name].slots[slot], run->now_ms)) {
            out += sprintf(out, slot > 0 ? "%c" SLOT_SUFFIX "%u" : "%c", 'a' + name, slot) + 1;
        }
    }
    return (struct result){
        .answer = ANSWER_YES, .text = run->text, .text_size = (size_t)(out - run->text)};
}
