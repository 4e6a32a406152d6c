/* script.c: which Lua carries out each command for each kind of lock, and what it is passed. */

#include "redis/script.h"

#include "redis/scripts.h"

static const struct script exclusive_scripts[] = {
    [VERB_SET] = {LUA_EXCLUSIVE, "set", .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL}},
    [VERB_FENCED_SET] = {LUA_FENCE, "set",
                         .arguments = {ARGUMENT_VALUE, ARGUMENT_NUMBER, ARGUMENT_FENCE_TTL,
                                       ARGUMENT_TTL, ARGUMENT_SPARE, ARGUMENT_PLAIN_SET},
                         .helpers = {HELPER_FENCE}, .needed_helpers = 1, .fetches = true},
    [VERB_RAISE] = {LUA_FENCE, "raise",
                    .arguments = {ARGUMENT_VALUE, ARGUMENT_NUMBER, ARGUMENT_FENCE_TTL},
                    .helpers = {HELPER_FENCE}, .needed_helpers = 1, .fetches = true},
    [VERB_EXTEND] = {LUA_EXCLUSIVE, "extend",
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_REFILLS},
                     .helpers = {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {LUA_EXCLUSIVE, "time_left", .arguments = {ARGUMENT_VALUE}},
    [VERB_UNDO] = {LUA_EXCLUSIVE, "undo", .arguments = {ARGUMENT_VALUE}},
    [VERB_RELEASE] = {LUA_RELEASE, "release", .arguments = {ARGUMENT_VALUE},
                      .helpers = {HELPER_QUEUE}, .fetches = true},
    [VERB_FIND_SLOT] = {LUA_FIND_SLOT, "find_slot", .arguments = {ARGUMENT_VALUE}},
    [VERB_READ_COOLDOWN] = {LUA_COOLDOWN, "read", .helpers = {HELPER_COOLDOWN, HELPER_WITHDRAWN},
                            .needed_helpers = 1},
    [VERB_SET_COOLDOWN] = {LUA_COOLDOWN, "set", .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                           .helpers = {HELPER_COOLDOWN, HELPER_WITHDRAWN}, .needed_helpers = 1},
    [VERB_WITHDRAW] = {LUA_COOLDOWN, "withdraw", .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL},
                       .helpers = {HELPER_COOLDOWN, HELPER_WITHDRAWN}, .needed_helpers = 1},
    [VERB_RECORD] = {LUA_HISTORY, "record",
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_NOTE, ARGUMENT_TTL, ARGUMENT_NUMBER},
                     .helpers = {HELPER_HOLDER, HELPER_HISTORY}},
    [VERB_HISTORY] = {LUA_HISTORY, "read",
                      .arguments = {ARGUMENT_VALUE, ARGUMENT_NOTE, ARGUMENT_NUMBER},
                      .never_batched = true},
    [VERB_CAUSE] = {LUA_BREAK, "cause", .arguments = {ARGUMENT_VALUE},
                    .helpers = {HELPER_BROKEN, HELPER_BREAKER}},
    [VERB_QUEUE] = {LUA_QUEUE, "check_in",
                    .arguments = {ARGUMENT_ID, ARGUMENT_NUMBER, ARGUMENT_TTL, ARGUMENT_SPARE},
                    .helpers = {HELPER_QUEUE, HELPER_ALIVE, HELPER_FRONT, HELPER_BAR, HELPER_AHEAD},
                    .needed_helpers = 1, .never_batched = true},
    [VERB_INSPECT] = {LUA_INSPECT, "inspect", .arguments = {ARGUMENT_TTL, ARGUMENT_NUMBER},
                      .helpers = {HELPER_QUEUE, HELPER_COOLDOWN, HELPER_WITHDRAWN, HELPER_HOLDER}},
    [VERB_READERS] = {LUA_BREAK, "readers", .never_batched = true},
    [VERB_BREAK] = {LUA_BREAK, "break_hold", .arguments = {ARGUMENT_VALUE, ARGUMENT_NOTE},
                    .helpers = {HELPER_BROKEN, HELPER_BREAKER}},
    [VERB_CHECK_RECORD] = {LUA_CHECK_RECORD, "check", .arguments = {ARGUMENT_TTL, ARGUMENT_NUMBER},
                           .never_batched = true},
    [VERB_READ_EVICTIONS] = {LUA_READ_EVICTIONS, "read", .arguments = {ARGUMENT_NUMBER},
                             .never_batched = true},
    [VERB_SCAN] = {LUA_SCAN, "scan", .arguments = {ARGUMENT_VALUE, ARGUMENT_PATTERN},
                   .never_batched = true},
};

static const struct script shared_scripts[] = {
    [VERB_SET] = {LUA_SHARED_ADD, "set",
                  .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_NUMBER},
                  .helpers = {HELPER_BAR}, .fetches = true},
    [VERB_EXTEND] = {LUA_SHARED_ADD, "extend",
                     .arguments = {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_REFILLS},
                     .helpers = {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {LUA_SHARED_ADD, "time_left", .arguments = {ARGUMENT_VALUE}},
    [VERB_UNDO] = {LUA_SHARED_REMOVE, "undo", .arguments = {ARGUMENT_VALUE},
                   .helpers = {HELPER_BAR}},
    [VERB_RELEASE] = {LUA_SHARED_REMOVE, "release", .arguments = {ARGUMENT_VALUE},
                      .helpers = {HELPER_QUEUE}, .fetches = true},
};

const struct script *redlock__script_for(const struct command *command, bool plain_set)
{
    const struct target *target = &command->target;
    const enum verb verb = command->verb == VERB_REFILL ? VERB_EXTEND : command->verb;
    if (verb > VERB_SCAN) {
        return NULL;
    }
    if (target->shared && verb <= VERB_RELEASE) {
        return &shared_scripts[verb];
    }
    const bool is_plain = plain_set && verb == VERB_SET && target->key_count == 1;
    return is_plain ? NULL : &exclusive_scripts[verb];
}
