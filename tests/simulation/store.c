/* store.c: the model of the scripts that set, extend and delete holds. */

#include "simulation/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What an undo finds in its way, where that is no holder's value. */
enum { FOUND_READERS = 1 << 20, FOUND_BAR };

unsigned value_of(const struct target *target)
{
    unsigned value = 0;
    for (size_t i = 0; i < 4 && i < target->value_size; i++) {
        const char digit = target->value[i];
        value = value * 16 + (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return value;
}

char *value_write(unsigned value, char *out)
{
    return out + sprintf(out, "%04x%036d@" OWNER, value, 0);
}

static struct result vote(bool yes, int64_t number)
{
    return (struct result){.answer = yes ? ANSWER_YES : ANSWER_NO, .numbers = {number}};
}

static struct lock_key *key_at(struct store *store, const char *name, const struct target *target)
{
    return &store->names[name_of(name)].slots[target->slot];
}

static bool exists(const struct lock_key *key, int64_t now_ms)
{
    return entries_left_ms(&key->holds, now_ms) != KEY_ABSENT;
}

static struct expiring *hold_on(struct lock_key *key, const struct target *target, int64_t now_ms)
{
    return key->shared == target->shared ? entries_find(&key->holds, value_of(target), now_ms)
                                         : NULL;
}

static bool remove_hold(struct lock_key *key, const struct target *target, int64_t now_ms)
{
    return key->shared == target->shared && entries_remove(&key->holds, value_of(target), now_ms);
}

int64_t store_expiry_ms(struct store *store, const struct target *target, int64_t now_ms)
{
    int64_t expires_ms = NEVER;
    KEYS_EACH (name, target) {
        const struct expiring *hold = hold_on(key_at(store, name, target), target, now_ms);
        expires_ms = min(expires_ms, hold != NULL ? hold->expires_ms : 0);
    }
    return expires_ms;
}

/* ---- Setting ---- */

static bool keeps_out(struct store *store, const char *name, const struct command *command,
                      int64_t now_ms)
{
    const struct target *target = &command->target;
    struct lock_key *key = key_at(store, name, target);
    if (target->shared) {
        return (exists(key, now_ms) && !key->shared) ||
               (command->number == 0 && queue_bars_readers(&store->names[name_of(name)], now_ms));
    }
    return exists(key, now_ms);
}

static struct result set(struct store *store, const struct command *command, const struct run *run)
{
    const struct target *target = &command->target;
    const bool fenced = command->verb == VERB_FENCED_SET;
    int64_t counter = 0;
    KEYS_EACH (name, target) {
        if (keeps_out(store, name, command, run->now_ms)) {
            return vote(false, 0);
        }
        counter = max(counter, key_at(store, name, target)->counter + 1);
    }
    const int64_t proposal = command->number;
    const bool is_near = proposal <= run->time_us && proposal >= run->time_us - command->spare;
    counter = is_near && proposal >= counter ? proposal : max(counter, run->time_us);
    KEYS_EACH (name, target) {
        struct lock_key *key = key_at(store, name, target);
        key->shared = target->shared;
        key->counter = fenced ? counter : key->counter;
        entries_keep(&key->holds, value_of(target), run->now_ms + command->ttl_ms, run->now_ms);
    }
    return vote(true, fenced ? counter : 0);
}

static struct result raise_counter(struct store *store, const struct command *command,
                                   int64_t now_ms)
{
    int64_t largest = 0;
    KEYS_EACH (name, &command->target) {
        struct lock_key *key = key_at(store, name, &command->target);
        key->counter = max(key->counter, command->number);
        largest = max(largest, key->counter);
    }
    const bool ours = store_expiry_ms(store, &command->target, now_ms) > 0;
    return vote(ours, ours ? largest : 0);
}

static struct result extend(struct store *store, const struct command *command, int64_t now_ms)
{
    const struct target *target = &command->target;
    bool ours = true;
    KEYS_EACH (name, target) {
        struct lock_key *key = key_at(store, name, target);
        struct expiring *hold = hold_on(key, target, now_ms);
        const bool has_room = !exists(key, now_ms) || (key->shared && target->shared);
        if (hold == NULL && entries_find(&key->broken, value_of(target), now_ms) != NULL) {
            return vote(false, KEY_BROKEN);
        }
        if (hold != NULL || (has_room && command->verb == VERB_REFILL)) {
            key->shared = target->shared;
            entries_keep(&key->holds, value_of(target), now_ms + command->ttl_ms, now_ms);
        } else {
            ours = false;
        }
    }
    return vote(ours, ours);
}

/* ---- Deleting ---- */

static int64_t obstacle(struct store *store, const char *name, const struct target *target,
                        int64_t now_ms)
{
    const struct lock_key *key = key_at(store, name, target);
    if (exists(key, now_ms) && !key->shared) {
        return key->holds.items[0].value;
    }
    if (target->shared) {
        return queue_bars_readers(&store->names[name_of(name)], now_ms) ? FOUND_BAR : 0;
    }
    return exists(key, now_ms) ? FOUND_READERS : 0;
}

static struct result undo(struct store *store, const struct target *target, int64_t now_ms)
{
    struct result result = vote(false, 0);
    KEYS_EACH (name, target) {
        if (remove_hold(key_at(store, name, target), target, now_ms)) {
            result = vote(true, 0);
        } else if (result.answer == ANSWER_NO && result.numbers[0] == 0) {
            result.numbers[0] = obstacle(store, name, target, now_ms);
        }
    }
    return result;
}

static struct result release(struct store *store, const struct target *target, struct run *run)
{
    bool held = true;
    bool wanted = false;
    KEYS_EACH (name, target) {
        const struct name_keys *keys = &store->names[name_of(name)];
        struct lock_key *key = key_at(store, name, target);
        held = remove_hold(key, target, run->now_ms) && held;
        const bool readers_stay = target->shared && key->shared && exists(key, run->now_ms);
        if (queue_has_waiters(keys, run->now_ms)) {
            wanted = true;
            if (!readers_stay) {
                queue_wake(keys, name_of(name), run);
            }
        }
        if (keys->queue.expires_ms >= run->now_ms) {
            queue_tell_watchers(name_of(name), run);
        }
    }
    return vote(held, wanted);
}

static struct result break_hold(struct store *store, const struct target *target, int64_t now_ms)
{
    struct lock_key *key = key_at(store, target->keys, target);
    const struct expiring *hold = entries_find(&key->holds, value_of(target), now_ms);
    if (hold == NULL) {
        return vote(true, BREAK_NOTHING);
    }
    if (hold->expires_ms > now_ms) {
        entries_keep(&key->broken, hold->value, hold->expires_ms, now_ms);
    }
    entries_remove(&key->holds, hold->value, now_ms);
    return vote(true, BREAK_DELETED);
}

/* ---- Looking ---- */

static struct result find_slot(struct store *store, const struct target *target, struct run *run)
{
    for (unsigned slot = 0; slot < target->slots; slot++) {
        struct lock_key *key = &store->names[name_of(target->keys)].slots[slot];
        const bool matches = target->value_size == 0 ? !exists(key, run->now_ms)
                                                     : hold_on(key, target, run->now_ms) != NULL;
        run->text[slot] = matches ? '1' : '0';
    }
    return (struct result){.answer = ANSWER_YES, .text = run->text, .text_size = target->slots};
}

static struct result time_left(struct store *store, const struct target *target, int64_t now_ms)
{
    KEYS_EACH (name, target) {
        struct lock_key *key = key_at(store, name, target);
        if (exists(key, now_ms) && hold_on(key, target, now_ms) == NULL &&
            !(key->shared && target->shared)) {
            return vote(false, KEY_TAKEN);
        }
    }
    const int64_t expires_ms = store_expiry_ms(store, target, now_ms);
    return vote(expires_ms > 0, max(expires_ms - now_ms, 0));
}

struct result store_run(struct store *store, const struct command *command, struct run *run)
{
    const struct target *target = &command->target;
    switch (command->verb) {
    case VERB_SET:
    case VERB_FENCED_SET:
        return set(store, command, run);
    case VERB_RAISE:
        return raise_counter(store, command, run->now_ms);
    case VERB_EXTEND:
    case VERB_REFILL:
        return extend(store, command, run->now_ms);
    case VERB_TIME_LEFT:
        return time_left(store, target, run->now_ms);
    case VERB_UNDO:
        return undo(store, target, run->now_ms);
    case VERB_RELEASE:
        return release(store, target, run);
    case VERB_FIND_SLOT:
        return find_slot(store, target, run);
    case VERB_QUEUE:
        return queue_run(&store->names[name_of(target->keys)], command, run);
    case VERB_BREAK:
        return break_hold(store, target, run->now_ms);
    case VERB_READ_COOLDOWN:
    case VERB_SET_COOLDOWN:
    case VERB_WITHDRAW:
        return cooldown_run(store, command, run);
    case VERB_INSPECT:
        return inspect_run(&store->names[name_of(target->keys)], command, run);
    case VERB_SCAN:
        return scan_run(store, command, run);
    case VERB_CAUSE: /* only messages rest on it */
        run->text[0] = '\0';
        return (struct result){.answer = ANSWER_YES, .text = run->text, .text_size = 1};
    case VERB_PING:
        return vote(true, 0);
    default:
        abort();
    }
}
