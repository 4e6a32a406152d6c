/* cooldown.c: the model of cooldown.lua. */

#include <stdio.h>
#include <string.h>

#include "simulation/store.h"

static bool is_withdrawn(const struct cooldown_keys *keys, unsigned value, int64_t now_ms)
{
    for (unsigned i = 0; keys->withdrawn_expires_ms >= now_ms && i < keys->withdrawn_count; i++) {
        if (keys->withdrawn[i] == value) {
            return true;
        }
    }
    return false;
}

int64_t cooldown_left_ms(const struct cooldown_keys *keys, int64_t now_ms)
{
    return keys->expires_ms >= now_ms ? keys->expires_ms - now_ms : KEY_ABSENT;
}

char *cooldown_write(const struct cooldown_keys *keys, int64_t now_ms, char *out)
{
    out = keys->expires_ms >= now_ms ? value_write(keys->value, out) : out;
    *out++ = '\0';
    if (keys->withdrawn_expires_ms >= now_ms) {
        *out++ = '\n';
        for (unsigned i = 0; i < keys->withdrawn_count; i++) {
            out = value_write(keys->withdrawn[i], out) - strlen("@" OWNER);
            *out++ = '\n';
        }
    }
    *out++ = '\0';
    return out;
}

static void withdraw(struct cooldown_keys *keys, const struct command *command, int64_t now_ms)
{
    const unsigned value = value_of(&command->target);
    int64_t expires_ms = max(now_ms + command->ttl_ms, keys->withdrawn_expires_ms);
    if (keys->value == value) {
        expires_ms = max(expires_ms, keys->expires_ms);
        keys->expires_ms = 0;
    }
    if (!is_withdrawn(keys, value, now_ms)) {
        keys->withdrawn_count = keys->withdrawn_expires_ms >= now_ms ? keys->withdrawn_count : 0;
        if (keys->withdrawn_count == WITHDRAWN_MAX) {
            memmove(keys->withdrawn, keys->withdrawn + 1,
                    --keys->withdrawn_count * sizeof *keys->withdrawn);
        }
        keys->withdrawn[keys->withdrawn_count++] = value;
    }
    keys->withdrawn_expires_ms = expires_ms;
}

struct result cooldown_run(struct store *store, const struct command *command, struct run *run)
{
    const unsigned value = value_of(&command->target);
    char *out = run->text;
    KEYS_EACH (name, &command->target) {
        struct cooldown_keys *keys = &store->names[name_of(name)].cooldown;
        if (command->verb == VERB_READ_COOLDOWN) {
            out += sprintf(out, "%lld", (long long)cooldown_left_ms(keys, run->now_ms)) + 1;
            out = cooldown_write(keys, run->now_ms, out);
        } else if (command->verb == VERB_WITHDRAW) {
            withdraw(keys, command, run->now_ms);
        } else if (keys->expires_ms >= run->now_ms && keys->value != value) {
            return (struct result){.answer = ANSWER_NO};
        }
    }
    enum answer answer = ANSWER_YES;
    if (command->verb == VERB_SET_COOLDOWN) {
        KEYS_EACH (name, &command->target) {
            struct cooldown_keys *keys = &store->names[name_of(name)].cooldown;
            if (is_withdrawn(keys, value, run->now_ms)) {
                answer = ANSWER_NO;
                continue;
            }
            keys->value = value;
            keys->expires_ms = max(keys->expires_ms, run->now_ms + command->ttl_ms);
        }
    }
    return (struct result){.answer = answer,
                           .text = out > run->text ? run->text : NULL,
                           .text_size = (size_t)(out - run->text)};
}
