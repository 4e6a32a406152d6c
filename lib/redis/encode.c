/* encode.c: turns commands into the bytes that a node is sent.
 *
 * Scripts go whole, with EVAL. A digest would fail on a cold or flushed cache, and by the time
 * we heard so the process might have exited, with its lock left behind. */

#include "redis/encode.h"

#include <stdio.h>
#include <string.h>

#include "base/sha1.h"
#include "base/text.h"
#include "node/words.h"
#include "redis/script.h"
#include "redis/scripts.h"

/* In a smaller batch, fetching saves less than its longer script costs. */
enum { FETCHED_MIN = 4 };

/* ---- Which commands share a script ---- */

/* The keys that a command locks or looks at, without helpers. */
static unsigned lock_count(const struct command *command)
{
    return command->verb == VERB_FIND_SLOT ? command->target.slots : command->target.key_count;
}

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

static void note_keys(struct key_set *set, const struct target *target)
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

/* `batch` has one command, which `script` carries out. Moves to it those of `ready` that can run
 * with it, and returns how many it has then. Order matters only within one key, so a command may
 * move ahead to join a batch, past any that are about other keys. */
static size_t fill_batch(struct entry_queue *batch, const struct script *script,
                         struct entry_queue *ready)
{
    const unsigned locks_each = lock_count(batch->first->command);
    size_t count = 1;
    if (script->never_batched || ready->first == NULL) {
        return count;
    }
    struct key_set passed_keys = {.is_empty = true};
    struct entry_queue passed = {0};
    while (ready->first != NULL && (count + 1) * locks_each <= BATCH_LOCKS_MAX) {
        struct entry *entry = queue_pop(ready);
        const struct command *command = entry->command;
        if (redlock__script_for(command, true) == script && lock_count(command) == locks_each &&
            (passed_keys.is_empty || !has_any_key(&passed_keys, &command->target))) {
            queue_push(batch, entry);
            count++;
        } else {
            note_keys(&passed_keys, &command->target);
            queue_push(&passed, entry);
        }
    }
    queue_splice(&passed, ready);
    *ready = passed;
    return count;
}

/* ---- Keys and arguments ---- */

struct suffix {
    size_t size;
    char text[96];
};

static void extend_suffix(struct suffix *suffix, const char *bytes, size_t size)
{
    memcpy(suffix->text + suffix->size, bytes, size);
    suffix->size += size;
}

static struct suffix suffix_of(unsigned slot, const char *text)
{
    struct suffix suffix;
    suffix.size = 0;
    if (slot > 0) {
        suffix.size = (size_t)snprintf(suffix.text, sizeof suffix.text, SLOT_SUFFIX "%u", slot);
    }
    extend_suffix(&suffix, text, strlen(text));
    return suffix;
}

/* Adds each of the target's keys, with the suffix. */
static void add_keys(struct words *words, const struct target *target, struct suffix suffix)
{
    KEYS_EACH (key, target) {
        redlock__words_add_joined(words, key, suffix.text, suffix.size);
    }
}

static struct suffix waiter_suffix(const char *id, size_t size)
{
    struct suffix suffix = suffix_of(0, QUEUE_SUFFIX);
    extend_suffix(&suffix, id, size);
    return suffix;
}

static struct suffix digest_suffix(const struct command *command, const char *text)
{
    unsigned char digest[SHA1_SIZE];
    if (command->digest == NULL) {
        redlock__sha1(command->target.value, command->target.value_size, digest);
    }
    struct suffix suffix = suffix_of(command->target.slot, text);
    redlock__text_hex(suffix.text + suffix.size, command->digest != NULL ? command->digest : digest,
                      SHA1_SIZE);
    suffix.size += (size_t)2 * SHA1_SIZE;
    return suffix;
}

/* Each slot has a counter, a holder and break markers of its own; the other helpers are the name's.
 */
static void add_helper(struct words *words, const struct command *command, enum helper helper)
{
    static const char *const suffixes[] = {[HELPER_BAR] = BAR_SUFFIX,
                                           [HELPER_COOLDOWN] = COOLDOWN_SUFFIX,
                                           [HELPER_FRONT] = FRONT_SUFFIX,
                                           [HELPER_QUEUE] = QUEUE_SUFFIX,
                                           [HELPER_WITHDRAWN] = WITHDRAWN_SUFFIX};
    const struct target *target = &command->target;
    if (helper == HELPER_FENCE || helper == HELPER_HOLDER) {
        add_keys(words, target,
                 suffix_of(target->slot, helper == HELPER_FENCE ? FENCE_SUFFIX : HOLDER_SUFFIX));
    } else if (helper == HELPER_BROKEN || helper == HELPER_BREAKER) {
        add_keys(words, target,
                 digest_suffix(command, helper == HELPER_BROKEN ? BROKEN_SUFFIX : BREAKER_SUFFIX));
    } else if (helper == HELPER_HISTORY) {
        char history[KEY_CAPACITY];
        snprintf(history, sizeof history, "%.*s" HISTORY_SUFFIX, (int)command->number,
                 target->keys);
        for (unsigned i = 0; i < target->key_count; i++) {
            redlock__words_add(words, history);
        }
    } else if (helper == HELPER_ALIVE) {
        add_keys(words, target, waiter_suffix(target->value, WAITER_ID_SIZE));
    } else if (helper == HELPER_AHEAD) {
        for (size_t at = WAITER_ID_SIZE; at < target->value_size; at += WAITER_ID_SIZE) {
            add_keys(words, target, waiter_suffix(target->value + at, WAITER_ID_SIZE));
        }
    } else {
        add_keys(words, target, suffix_of(0, suffixes[helper]));
    }
}

/* How many keys the helpers from the `first` on come to. */
static size_t count_helpers(const struct command *command, const struct script *script,
                            unsigned first)
{
    size_t count = 0;
    for (const enum helper *helper = script->helpers + first; *helper != HELPER_NONE; helper++) {
        count += *helper == HELPER_AHEAD ? (size_t)command->target.value_size / WAITER_ID_SIZE - 1
                                         : command->target.key_count;
    }
    return count;
}

static void add_helpers(struct words *words, const struct command *command,
                        const struct script *script, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end && script->helpers[i] != HELPER_NONE; i++) {
        add_helper(words, command, script->helpers[i]);
    }
}

static void add_locks(struct words *words, const struct command *command)
{
    const struct target *target = &command->target;
    if (command->verb == VERB_FIND_SLOT) {
        for (unsigned slot = 0; slot < target->slots; slot++) {
            add_keys(words, target, suffix_of(slot, ""));
        }
    } else if (target->key_count > 0) {
        add_keys(words, target, suffix_of(target->slot, ""));
    }
}

static void add_arguments(struct words *words, const struct command *command,
                          const struct script *script, struct dialect dialect)
{
    const struct target *target = &command->target;
    const int64_t numbers[] = {[ARGUMENT_FENCE_TTL] = command->fence_ttl_ms,
                               [ARGUMENT_NUMBER] = command->number,
                               [ARGUMENT_PLAIN_SET] = dialect.plain_set,
                               [ARGUMENT_REFILLS] = command->verb == VERB_REFILL,
                               [ARGUMENT_SPARE] = command->spare,
                               [ARGUMENT_TTL] = command->ttl_ms};
    for (const enum argument *argument = script->arguments; *argument != ARGUMENT_NONE;
         argument++) {
        if (*argument == ARGUMENT_VALUE || *argument == ARGUMENT_ID) {
            redlock__words_add_bytes(words, target->value,
                                     *argument == ARGUMENT_ID ? WAITER_ID_SIZE
                                                              : target->value_size);
        } else if (*argument == ARGUMENT_NOTE) {
            redlock__words_add_bytes(words, target->value + target->value_size + 1,
                                     target->note_size);
        } else if (*argument == ARGUMENT_PATTERN) {
            redlock__words_add(words, target->keys);
        } else {
            redlock__words_add_number(words, numbers[*argument]);
        }
    }
}

/* ---- Whole commands ---- */

/* Some servers refuse a script whose helper keys are declared: under an ACL that has only the
 * lock's key, or with keys in different shards. There, those that the script can do without follow
 * the arguments instead, and the last argument says how many. */
#define LUA_UNDECLARED "for i = #ARGV - ARGV[#ARGV], #ARGV - 1 do KEYS[#KEYS + 1] = ARGV[i] end "

static void add_lua(struct words *words, const struct script *script, size_t count,
                    size_t undeclared)
{
    char ending[sizeof LUA_BATCH + 64];
    char *end = ending;
    if (count > 1) {
        const bool fetches = script->fetches && count >= FETCHED_MIN;
        end = stpcpy(stpcpy(end, "local run, fetches = "), script->function);
        end = stpcpy(stpcpy(end, fetches ? ", true " : ", false "), LUA_BATCH);
    } else {
        end = stpcpy(end, undeclared > 0 ? LUA_UNDECLARED "return " : "return ");
        end = stpcpy(stpcpy(end, script->function), "(0, 1)");
    }
    redlock__words_add_joined(words, script->lua, ending, (size_t)(end - ending));
}

/* Returns whether the script is wide. */
static bool add_script(struct words *words, const struct script *script,
                       const struct entry_queue *batch, size_t count, struct dialect dialect)
{
    const struct command *first = batch->first->command;
    const size_t optional = count_helpers(first, script, script->needed_helpers);
    const size_t undeclared = dialect.narrow ? optional : 0;
    const unsigned all_helpers = sizeof script->helpers / sizeof *script->helpers;
    const unsigned declared_helpers = dialect.narrow ? script->needed_helpers : all_helpers;
    const size_t keys_each = lock_count(first) + count_helpers(first, script, 0) - undeclared;

    redlock__words_add(words, "EVAL");
    add_lua(words, script, count, undeclared);
    redlock__words_add_number(words, (int64_t)(count * keys_each));
    for (const struct entry *entry = batch->first; entry != NULL; entry = entry->next) {
        add_locks(words, entry->command);
        add_helpers(words, entry->command, script, 0, declared_helpers);
    }
    redlock__words_add_number(words, lock_count(first));
    for (const struct entry *entry = batch->first; entry != NULL; entry = entry->next) {
        add_arguments(words, entry->command, script, dialect);
    }
    add_helpers(words, first, script, declared_helpers, all_helpers);
    if (count > 1 || undeclared > 0) {
        redlock__words_add_number(words, (int64_t)(count > 1 ? count : undeclared));
    }
    return count > 1 || optional > undeclared;
}

static void add_plain(struct words *words, const struct command *command)
{
    static const char *const names[] = {
        [VERB_SET] = "SET",
        [VERB_SUBSCRIBE] = "SUBSCRIBE",
        [VERB_UNSUBSCRIBE] = "UNSUBSCRIBE",
        [VERB_PUBLISH] = "PUBLISH",
        [VERB_READ_RECORD] = "PTTL",
        [VERB_PING] = "PING",
        [VERB_INFO] = "INFO",
        [VERB_TIME] = "TIME",
        [VERB_CONFIG_GET] = "CONFIG",
        [VERB_DELETE] = "DEL",
    };
    const struct target *target = &command->target;
    const enum verb verb = command->verb;
    redlock__words_add(words, names[verb]);
    if (verb == VERB_SET) {
        add_locks(words, command);
        redlock__words_add_bytes(words, target->value, target->value_size);
        redlock__words_add(words, "NX");
        redlock__words_add(words, "PX");
        redlock__words_add_number(words, command->ttl_ms);
    } else if (verb == VERB_READ_RECORD) {
        add_locks(words, command);
    } else if (verb == VERB_DELETE) {
        add_locks(words, command);
        add_helper(words, command, HELPER_FENCE);
    } else if (verb == VERB_CONFIG_GET) {
        redlock__words_add(words, "GET");
        redlock__words_add_bytes(words, target->value, target->value_size);
    } else if (verb_is_pubsub(verb) || verb == VERB_PUBLISH) {
        add_keys(words, target, waiter_suffix(target->value, target->value_size));
    }
    if (verb == VERB_PUBLISH) {
        redlock__words_add(words, "");
    }
}

bool redlock__encode(struct entry_queue *ready, struct entry_queue *batch, struct dialect dialect,
                     struct words *words)
{
    struct entry *first = queue_pop(ready);
    const struct script *script = redlock__script_for(first->command, dialect.plain_set);
    queue_push(batch, first);
    if (script != NULL) {
        const size_t count = dialect.narrow ? 1 : fill_batch(batch, script, ready);
        first->wide = add_script(words, script, batch, count, dialect);
    } else {
        first->wide = false;
        add_plain(words, first->command);
    }
    return redlock__words_end(words);
}
