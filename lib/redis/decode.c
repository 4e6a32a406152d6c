/* decode.c: turns a node's reply into the result of its command. A reply of another shape than
 * the command's is a failure, and never a vote. */

#include "redis/decode.h"

#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/text.h"

/* From here on, adding 1 to a Lua number changes nothing, and tokens would repeat. */
#define COUNTER_LIMIT (INT64_C(1) << 53)

static const struct fault corrupt_counter = {REDLOCK_NODE_UNFIT,
                                             "has a corrupt fencing counter for this name; DEL it"};

static struct result nonsense(void)
{
    return result_of_fault(&redlock__fault_not_redis);
}

static struct result vote(bool yes, int64_t number)
{
    return (struct result){.answer = yes ? ANSWER_YES : ANSWER_NO, .numbers = {number}};
}

static struct result text_of(const redisReply *reply)
{
    if (reply == NULL || reply->type != REDIS_REPLY_STRING) {
        return nonsense();
    }
    return (struct result){.answer = ANSWER_YES, .text = reply->str, .text_size = reply->len};
}

static struct result decode_integer(enum verb verb, int64_t integer)
{
    switch (verb) {
    case VERB_FENCED_SET:
    case VERB_RAISE:
        /* A Lua number of 2^63 or more comes out negative. */
        if (integer >= COUNTER_LIMIT || integer < 0) {
            return result_of_fault(&corrupt_counter);
        }
        return integer > 0 ? vote(true, integer) : nonsense();
    case VERB_EXTEND:
    case VERB_REFILL:
    case VERB_TIME_LEFT:
        /* With -1 the lock was broken, or its key is taken or has no expiry. */
        return integer >= KEY_BROKEN ? vote(integer >= 0, integer) : nonsense();
    case VERB_RELEASE:
        return integer >= 0 && integer <= 3 ? vote((integer & 1) != 0, integer >> 1) : nonsense();
    case VERB_BREAK:
        return integer >= BREAK_OTHER_TYPE && integer <= BREAK_DELETED ? vote(true, integer)
                                                                       : nonsense();
    default:
        return integer == 0 || integer == 1 ? vote(integer == 1, 0) : nonsense();
    }
}

static struct result decode_vote(const struct command *command, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_NIL && command->verb != VERB_BREAK) {
        return vote(false, 0);
    }
    if (command->verb == VERB_SET) {
        /* Kvrocks gives a script's status as a string. */
        const bool is_text = reply->type == REDIS_REPLY_STATUS || reply->type == REDIS_REPLY_STRING;
        return is_text && strcmp(reply->str, "OK") == 0 ? vote(true, 0) : nonsense();
    }
    if (reply->type == REDIS_REPLY_STRING && command->verb == VERB_UNDO) {
        return vote(false, (int64_t)(redlock__text_hash(reply->str, reply->len) >> 1 | 1));
    }
    return reply->type == REDIS_REPLY_INTEGER ? decode_integer(command->verb, reply->integer)
                                              : nonsense();
}

static int64_t bounded(int64_t integer)
{
    return max(min(integer, DURATION_MAX_MS), KEY_ABSENT);
}

/* An array of `count` integers and a string. */
static struct result decode_fields(const redisReply *reply, size_t count)
{
    struct result result = text_of(redlock__reply_element(reply, count, REDIS_REPLY_STRING));
    for (size_t i = 0; i < count; i++) {
        const redisReply *field = redlock__reply_element(reply, i, REDIS_REPLY_INTEGER);
        if (field == NULL) {
            return nonsense();
        }
        result.numbers[i] = bounded(field->integer);
    }
    return result;
}

static struct result decode_time(const redisReply *reply)
{
    const redisReply *s = redlock__reply_element(reply, 0, REDIS_REPLY_STRING);
    const redisReply *us = redlock__reply_element(reply, 1, REDIS_REPLY_STRING);
    if (s == NULL || us == NULL) {
        return nonsense();
    }
    return vote(true, max(min(strtoll(s->str, NULL, 10), NEVER / SECOND), 0) * SECOND +
                          strtoll(us->str, NULL, 10) % 1000000 * MICROSECOND);
}

static struct result decode_info(const redisReply *reply, struct info *info)
{
    struct result result = text_of(reply);
    if (result.answer == ANSWER_YES) {
        redlock__info_parse(info, reply->str, reply->len);
        result.info = info;
    }
    return result;
}

static struct result decode_printable(const redisReply *reply, struct fault *storage)
{
    struct result result = text_of(reply);
    if (result.answer == ANSWER_YES) {
        result.text = redlock__text_escape(storage->text, FAULT_SIZE, reply->str, reply->len);
        result.text_size = strlen(result.text);
    }
    return result;
}

static struct result decode_reply(const struct command *command, const redisReply *reply,
                                  union result_storage *storage)
{
    if (reply->type == REDIS_REPLY_ERROR) {
        /* As in the handshake, a PING that is denied or renamed has still been answered. */
        const bool is_known = redlock__fault_from_reply(&storage->fault, reply->str);
        return is_known || command->verb != VERB_PING ? result_of_fault(&storage->fault)
                                                      : vote(true, 0);
    }
    if (command->verb <= VERB_RELEASE || command->verb == VERB_BREAK) {
        return decode_vote(command, reply);
    }
    switch (command->verb) {
    case VERB_FIND_SLOT:
        return reply->len == command->target.slots ? text_of(reply) : nonsense();
    case VERB_SET_COOLDOWN:
    case VERB_WITHDRAW:
        return decode_vote(command, reply);
    case VERB_CAUSE:
        return decode_printable(reply, &storage->fault);
    case VERB_READ_COOLDOWN:
    case VERB_HISTORY:
    case VERB_READERS:
    case VERB_SCAN:
        return text_of(reply);
    case VERB_QUEUE:
        return decode_fields(reply, QUEUE_FIELDS);
    case VERB_INSPECT:
        return decode_fields(reply, KEY_FIELDS);
    case VERB_CHECK_RECORD:
        return decode_fields(reply, RECORD_FIELDS);
    case VERB_READ_RECORD:
    case VERB_READ_EVICTIONS:
        return reply->type == REDIS_REPLY_INTEGER ? vote(true, bounded(reply->integer))
                                                  : nonsense();
    case VERB_INFO:
        return decode_info(reply, &storage->info);
    case VERB_TIME:
        return decode_time(reply);
    case VERB_CONFIG_GET:
        return text_of(redlock__reply_element(reply, 1, REDIS_REPLY_STRING));
    default:
        return vote(true, 0);
    }
}

struct result redlock__decode(const struct delivery *delivery, union result_storage *storage)
{
    if (delivery->reply == NULL) {
        return result_of_fault(delivery->fault);
    }
    struct result result = decode_reply(delivery->outcome.entry->command, delivery->reply, storage);
    result.is_reply = true;
    return result;
}
