/* store.c: what a Redis node keeps for one lock, and what the scripts do to it. */

#include "unit/store.h"

int64_t store_left_ms(const struct store *store, int64_t now_ms)
{
    return store->value != 0 && now_ms < store->expires_ms ? store->expires_ms - now_ms
                                                           : KEY_ABSENT;
}

void store_break(struct store *store)
{
    store->broken = store->value;
    store->broken_until_ms = store->expires_ms;
    store->value = 0;
}

struct result store_run(struct store *store, const struct command *command, int value,
                        int64_t now_ms, int64_t time_us)
{
    const int64_t left_ms = store_left_ms(store, now_ms);
    const int64_t expires_ms = now_ms + command->ttl_ms;
    const bool vacant = left_ms == KEY_ABSENT;
    const bool is_ours = !vacant && store->value == value;
    const bool broken = store->broken == value && now_ms < store->broken_until_ms;
    const bool prolongs = command->verb == VERB_EXTEND || command->verb == VERB_REFILL;
    const bool yes = command->verb == VERB_REFILL     ? (vacant || is_ours) && !broken
                     : verb_places_key(command->verb) ? vacant
                                                      : is_ours;
    struct result result = {.answer = yes ? ANSWER_YES : ANSWER_NO};
    if (command->verb == VERB_RAISE) {
        store->counter = max(store->counter, command->number);
    }
    if (!yes) {
        const bool is_taken = command->verb == VERB_TIME_LEFT && !vacant;
        result.numbers[0] = broken && prolongs ? KEY_BROKEN : is_taken ? KEY_TAKEN : 0;
        return result;
    }
    switch (command->verb) {
    case VERB_FENCED_SET:
        store->counter = max(store->counter + 1, time_us);
        result.numbers[0] = store->counter;
        __attribute__((fallthrough));
    case VERB_SET:
    case VERB_REFILL:
    case VERB_EXTEND:
        store->value = value;
        store->expires_ms = vacant ? expires_ms : max(store->expires_ms, expires_ms);
        break;
    case VERB_RAISE:
        result.numbers[0] = store->counter;
        break;
    case VERB_TIME_LEFT:
        result.numbers[0] = left_ms;
        break;
    default: /* an undo or a release */
        store->value = 0;
        break;
    }
    return result;
}
