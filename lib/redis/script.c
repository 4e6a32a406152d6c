/* script.c: which Lua carries out each command for each kind of lock, and what it is passed.
 *
 * A kind of lock is a few Lua functions: left_of, prolong and remove. Extending, adopting, undoing
 * and releasing are each written once on top of those. */

#include "redis/script.h"

#include "redis/scripts.h"

#define BASE LUA_START LUA_GET
#define SHARED BASE LUA_SHARED

static const struct script exclusive_scripts[] = {
    [VERB_SET] = {BASE LUA_EXCLUSIVE_LEASE LUA_SET_ALL, {ARGUMENT_VALUE, ARGUMENT_TTL}},
    [VERB_FENCED_SET] = {BASE LUA_COUNTER LUA_FENCED_SET,
                         {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_FENCE_TTL},
                         {HELPER_FENCE},
                         .needed_helpers = 1},
    [VERB_RAISE] = {BASE LUA_COUNTER LUA_RAISE,
                    {ARGUMENT_VALUE, ARGUMENT_NUMBER, ARGUMENT_FENCE_TTL},
                    {HELPER_FENCE},
                    .needed_helpers = 1},
    [VERB_EXTEND] = {BASE LUA_EXCLUSIVE_LEASE LUA_EXTEND,
                     {ARGUMENT_VALUE, ARGUMENT_TTL},
                     {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {BASE LUA_EXCLUSIVE_LEASE LUA_TIME_LEFT, {ARGUMENT_VALUE}},
    [VERB_UNDO] = {BASE LUA_EXCLUSIVE_REMOVE LUA_EXCLUSIVE_OBSTACLE LUA_UNDO, {ARGUMENT_VALUE}},
    [VERB_RELEASE] = {BASE LUA_EXCLUSIVE_REMOVE LUA_WAKE LUA_RELEASE,
                      {ARGUMENT_VALUE},
                      {HELPER_QUEUE}},
    [VERB_FIND_SLOT] = {BASE LUA_FIND_SLOT, {ARGUMENT_VALUE}},
    [VERB_LONGEST] = {LUA_START LUA_LONGEST},
    [VERB_QUEUE] = {BASE LUA_WAKE LUA_QUEUE,
                    {ARGUMENT_ID, ARGUMENT_NUMBER, ARGUMENT_TTL},
                    {HELPER_QUEUE, HELPER_ALIVE, HELPER_FRONT, HELPER_BAR, HELPER_AHEAD},
                    .needed_helpers = 1,
                    .never_batched = true},
    [VERB_INSPECT] = {SHARED LUA_INSPECT, {ARGUMENT_TTL}, {HELPER_QUEUE, HELPER_COOLDOWN}},
    [VERB_READERS] = {SHARED LUA_READERS, .never_batched = true},
    [VERB_BREAK] = {SHARED LUA_SHARED_REMOVE LUA_BREAK, {ARGUMENT_VALUE}, {HELPER_BROKEN}},
    [VERB_SCAN] = {LUA_SCAN, {ARGUMENT_VALUE, ARGUMENT_PATTERN}, .never_batched = true},
};

static const struct script shared_scripts[] = {
    [VERB_SET] = {SHARED LUA_SHARED_PROLONG LUA_SET_SHARED,
                  {ARGUMENT_VALUE, ARGUMENT_TTL, ARGUMENT_NUMBER},
                  {HELPER_BAR}},
    [VERB_EXTEND] = {SHARED LUA_SHARED_PROLONG LUA_EXTEND,
                     {ARGUMENT_VALUE, ARGUMENT_TTL},
                     {HELPER_BROKEN}},
    [VERB_TIME_LEFT] = {SHARED LUA_TIME_LEFT, {ARGUMENT_VALUE}},
    [VERB_UNDO] = {SHARED LUA_SHARED_REMOVE LUA_SHARED_OBSTACLE LUA_UNDO,
                   {ARGUMENT_VALUE},
                   {HELPER_BAR}},
    [VERB_RELEASE] = {SHARED LUA_SHARED_REMOVE LUA_WAKE LUA_RELEASE,
                      {ARGUMENT_VALUE},
                      {HELPER_QUEUE}},
};

const struct script *redlock__script_for(const struct command *command)
{
    const struct target *target = &command->target;
    if (command->verb > VERB_SCAN) {
        return NULL;
    }
    if (target->shared && command->verb <= VERB_RELEASE) {
        return &shared_scripts[command->verb];
    }
    const bool is_plain_set = command->verb == VERB_SET && target->key_count == 1;
    return is_plain_set ? NULL : &exclusive_scripts[command->verb];
}

const char *redlock__script_driver(enum driver driver)
{
    static const char *const drivers[] = {
        [DRIVER_ALONE] = LUA_RUN_ALONE,
        [DRIVER_NARROW] = LUA_RUN_NARROW LUA_RUN_ALONE,
        [DRIVER_BATCH] = LUA_RUN_BATCH,
    };
    return drivers[driver];
}
