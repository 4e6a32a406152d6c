/* script.c: which Lua carries out each command for each kind of lock, and what it is passed.
 *
 * A kind of lock is a few Lua functions: left_of, extend and remove. Extending, adopting, undoing
 * and releasing are each written once on top of those. */

#include "redis/script.h"

#include "redis/scripts.h"

#define BASE LUA_START LUA_GET
#define SHARED BASE LUA_SHARED

static const struct script exclusive_scripts[] = {
    [VERB_SET] = {.body = BASE LUA_SET_ALL, .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL}},
    [VERB_FENCED_SET] = {.body = BASE LUA_COUNTER LUA_FENCED_SET,
                         .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_FENCE_TTL,
                                       ARGUMENT_NUMBER, ARGUMENT_SPARE},
                         .helpers = {HELPER_FENCE},
                         .needed_helpers = 1,
                         .fetches = true},
    [VERB_RAISE] = {.body = BASE LUA_COUNTER LUA_RAISE,
                    .arguments = {ARGUMENT_VALUE, ARGUMENT_NUMBER, ARGUMENT_FENCE_TTL},
                    .helpers = {HELPER_FENCE},
                    .needed_helpers = 1,
                    .fetches = true},
    [VERB_EXTEND] = {.body = BASE LUA_EXCLUSIVE_EXTEND LUA_EXTEND,
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                     .helpers = {HELPER_BROKEN}},
    [VERB_REFILL] = {.body = BASE LUA_EXCLUSIVE_EXTEND LUA_EXCLUSIVE_CREATE LUA_REFILL,
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                     .helpers = {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {.body = BASE LUA_EXCLUSIVE_LEFT LUA_TIME_LEFT,
                        .arguments = {ARGUMENT_VALUE}},
    [VERB_UNDO] = {.body = BASE LUA_EXCLUSIVE_REMOVE LUA_EXCLUSIVE_OBSTACLE LUA_UNDO,
                   .arguments = {ARGUMENT_VALUE}},
    [VERB_RELEASE] = {.body = BASE LUA_EXCLUSIVE_REMOVE LUA_WAKE LUA_RELEASE,
                      .for_one_lock = LUA_WAKE LUA_RELEASE_ONE,
                      .arguments = {ARGUMENT_VALUE},
                      .helpers = {HELPER_QUEUE},
                      .fetches = true},
    [VERB_FIND_SLOT] = {.body = BASE LUA_FIND_SLOT, .arguments = {ARGUMENT_VALUE}},
    [VERB_PTTLS] = {.body = LUA_START LUA_PTTLS},
    [VERB_QUEUE] = {.body = BASE LUA_WAKE LUA_QUEUE,
                    .arguments = {ARGUMENT_ID, ARGUMENT_NUMBER, ARGUMENT_TTL, ARGUMENT_SPARE},
                    .helpers = {HELPER_QUEUE, HELPER_ALIVE, HELPER_FRONT, HELPER_BAR, HELPER_AHEAD},
                    .needed_helpers = 1,
                    .never_batched = true},
    [VERB_INSPECT] = {.body = SHARED LUA_INSPECT,
                      .arguments = {ARGUMENT_TTL},
                      .helpers = {HELPER_QUEUE, HELPER_COOLDOWN}},
    [VERB_READERS] = {.body = SHARED LUA_READERS, .never_batched = true},
    [VERB_BREAK] = {.body = SHARED LUA_SHARED_REMOVE LUA_BREAK,
                    .arguments = {ARGUMENT_VALUE},
                    .helpers = {HELPER_BROKEN}},
    [VERB_CHECK_RECORD] = {.body = LUA_CHECK_RECORD,
                           .arguments = {ARGUMENT_TTL, ARGUMENT_NUMBER},
                           .never_batched = true},
    [VERB_READ_EVICTIONS] = {.body = LUA_READ_EVICTIONS,
                             .arguments = {ARGUMENT_NUMBER},
                             .never_batched = true},
    [VERB_SCAN] = {.body = LUA_SCAN,
                   .arguments = {ARGUMENT_VALUE, ARGUMENT_PATTERN},
                   .never_batched = true},
};

static const struct script shared_scripts[] = {
    [VERB_SET] = {.body = SHARED LUA_SHARED_PROLONG LUA_SET_SHARED,
                  .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_NUMBER},
                  .helpers = {HELPER_BAR}},
    [VERB_EXTEND] = {.body = SHARED LUA_SHARED_PROLONG LUA_SHARED_EXTEND LUA_EXTEND,
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                     .helpers = {HELPER_BROKEN}},
    [VERB_REFILL] = {.body =
                         SHARED LUA_SHARED_PROLONG LUA_SHARED_EXTEND LUA_SHARED_CREATE LUA_REFILL,
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                     .helpers = {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {.body = SHARED LUA_TIME_LEFT, .arguments = {ARGUMENT_VALUE}},
    [VERB_UNDO] = {.body = SHARED LUA_SHARED_REMOVE LUA_SHARED_OBSTACLE LUA_UNDO,
                   .arguments = {ARGUMENT_VALUE},
                   .helpers = {HELPER_BAR}},
    [VERB_RELEASE] = {.body = SHARED LUA_SHARED_REMOVE LUA_WAKE LUA_RELEASE,
                      .arguments = {ARGUMENT_VALUE},
                      .helpers = {HELPER_QUEUE}},
};

const struct script *redlock__script_for(const struct command *command, bool plain_set)
{
    const struct target *target = &command->target;
    if (command->verb > VERB_SCAN) {
        return NULL;
    }
    if (target->shared && command->verb <= VERB_RELEASE) {
        return &shared_scripts[command->verb];
    }
    const bool is_plain_set = plain_set && command->verb == VERB_SET && target->key_count == 1;
    return is_plain_set ? NULL : &exclusive_scripts[command->verb];
}

const char *redlock__script_driver(enum driver driver)
{
    static const char *const drivers[] = {
        [DRIVER_ALONE] = LUA_RUN_ALONE,
        [DRIVER_NARROW] = LUA_RUN_NARROW LUA_RUN_ALONE,
        [DRIVER_BATCH] = LUA_RUN_BATCH "return run_batch()",
        [DRIVER_FETCHED] = LUA_RUN_BATCH LUA_RUN_FETCHED,
    };
    return drivers[driver];
}
