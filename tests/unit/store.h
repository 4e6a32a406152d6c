/* store.h: what a Redis node keeps for one lock, and what the scripts do to it. */

#ifndef REDLOCK_TESTS_STORE_H
#define REDLOCK_TESTS_STORE_H

#include "core/vote.h"

struct store {
    int value; /* of the key; 0 for none */
    int64_t expires_ms;
    int64_t counter;
    int broken; /* the value of the latest marker that break.lua left */
    int64_t broken_until_ms;
};

/* The key's PTTL. */
int64_t store_left_ms(const struct store *store, int64_t now_ms);

void store_break(struct store *store);

/* Runs a command for `value`. Keys expire by `now_ms`; `time_us` is what TIME says. */
struct result store_run(struct store *store, const struct command *command, int value,
                        int64_t now_ms, int64_t time_us);

#endif
