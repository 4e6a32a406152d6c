/* handshake.c: the first commands on a connection: log in, and learn whether the server may vote.
 */

#include "node/handshake.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The first step from `step` on that this node needs. */
static enum handshake_step needed_from(const struct address *address, enum handshake_step step)
{
    const bool skipped = (step == STEP_AUTH && address->password == NULL) ||
                         (step == STEP_SELECT && address->database == 0);
    return skipped ? step + 1 : step;
}

static bool add_step(const struct address *address, enum handshake_step step, struct words *words)
{
    static const char *const names[] = {"AUTH", "INFO", "HELLO", "SELECT", "PING"};
    redlock__words_add(words, names[step]);
    if (step == STEP_AUTH) {
        if (address->username != NULL) {
            redlock__words_add(words, address->username);
        }
        redlock__words_add(words, address->password);
    } else if (step == STEP_HELLO) {
        redlock__words_add(words, "2");
    } else if (step == STEP_SELECT) {
        redlock__words_add_number(words, address->database);
    }
    return redlock__words_end(words);
}

bool redlock__handshake_begin(struct handshake *handshake, const struct endpoint *endpoint,
                              struct words *words)
{
    const struct address *address = redlock__endpoint_address(endpoint);
    *handshake = (struct handshake){.endpoint = endpoint, .step = needed_from(address, STEP_AUTH)};
    bool is_whole = true;
    for (enum handshake_step step = handshake->step; step < STEP_DONE && is_whole;
         step = needed_from(address, step + 1)) {
        is_whole = add_step(address, step, words);
    }
    return is_whole;
}

/* The server's own words are never quoted here: they may repeat the password. */
static void explain_auth(const struct address *address, const char *error, struct fault *fault)
{
    const char *name = address->username != NULL ? address->username : "default";
    char user[80];
    redlock__text_escape(user, sizeof user, name, strlen(name));
    if (redlock__error_is(error, "WRONGPASS") || redlock__error_is(error, "ERR invalid password")) {
        redlock__fault_set(fault, REDLOCK_NODE_DENIED, "wrong password for user \"%s\"", user);
    } else if (!redlock__fault_from_reply(fault, error)) {
        redlock__fault_set(fault, REDLOCK_NODE_DENIED,
                           "refuses the password for user \"%s\"; the server may have none", user);
    }
}

static bool survives_error(const struct handshake *handshake, const char *error,
                           struct fault *fault)
{
    if (handshake->step == STEP_AUTH) {
        explain_auth(redlock__endpoint_address(handshake->endpoint), error, fault);
        redlock__endpoint_explain(handshake->endpoint, fault);
        return false;
    }
    if (redlock__fault_from_reply(fault, error)) {
        return false;
    }
    if (handshake->step == STEP_SELECT) {
        if (fault->state != REDLOCK_NODE_DENIED) {
            fault->state = REDLOCK_NODE_UNFIT;
        }
        redlock__text_append(fault->text, sizeof fault->text, " when selecting database %d",
                             redlock__endpoint_address(handshake->endpoint)->database);
        return false;
    }
    /* We can do without INFO, HELLO and PING, whether they are denied or renamed. */
    return true;
}

static void take_hello(struct info *info, const redisReply *reply)
{
    for (size_t i = 0; i + 1 < reply->elements; i += 2) {
        const redisReply *key = redlock__reply_element(reply, i, REDIS_REPLY_STRING);
        const redisReply *value = redlock__reply_element(reply, i + 1, REDIS_REPLY_STRING);
        if (key != NULL && value != NULL) {
            redlock__info_take(info, key->str, key->len, value->str, value->len);
        }
    }
}

static bool is_fit(const struct info *info, struct fault *fault)
{
    const char *role = redlock__info_role(info);
    if (redlock__info_is_too_old(info)) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "is Redis %s, which is too old; Redis %d.0 or later is needed",
                           info->version, OLDEST_REDIS);
    } else if (strcmp(info->role, "active-replica") == 0) {
        redlock__fault_set(
            fault, REDLOCK_NODE_UNFIT,
            "is an active-replica, whose peers can overwrite a lock; list independent primaries");
    } else if (role[0] != '\0' && strcmp(role, "primary") != 0) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT, "is a %s%s; list independent primaries", role,
                           strcmp(role, "cluster") == 0 ? " member" : "");
    } else {
        return true;
    }
    return false;
}

static bool accepts(struct handshake *handshake, const redisReply *reply, struct fault *fault)
{
    static const int types[] = {REDIS_REPLY_STATUS, REDIS_REPLY_STRING, REDIS_REPLY_ARRAY,
                                REDIS_REPLY_STATUS, REDIS_REPLY_STATUS};
    if (reply->type == REDIS_REPLY_ERROR) {
        return survives_error(handshake, reply->str, fault);
    }
    if (reply->type != types[handshake->step]) {
        *fault = redlock__fault_not_redis;
        return false;
    }
    if (handshake->step == STEP_INFO) {
        redlock__info_parse(&handshake->info, reply->str, reply->len);
    } else if (handshake->step == STEP_HELLO) {
        take_hello(&handshake->info, reply);
    }
    return is_fit(&handshake->info, fault);
}

enum progress redlock__handshake_take(struct handshake *handshake, const redisReply *reply,
                                      struct fault *fault)
{
    if (!accepts(handshake, reply, fault)) {
        return PROGRESS_FAILED;
    }
    handshake->step =
        needed_from(redlock__endpoint_address(handshake->endpoint), handshake->step + 1);
    return handshake->step == STEP_DONE ? PROGRESS_DONE : PROGRESS_WAITING;
}

void redlock__handshake_explain_end(const struct handshake *handshake, struct fault *fault)
{
    const struct address *address = redlock__endpoint_address(handshake->endpoint);
    if (fault->state != REDLOCK_NODE_UNREACHABLE || handshake->step > STEP_HELLO) {
        return;
    }
    /* With nothing heard, a dying server, a TLS port and such a proxy look the same. */
    const bool heard = handshake->step != needed_from(address, STEP_AUTH);
    const char *other_cause = "";
    if (!heard && address->transport == TRANSPORT_TCP) {
        other_cause = "it is a TLS port (use rediss://), or ";
    } else if (!heard && address->transport == TRANSPORT_TLS) {
        other_cause = "it rejects the client certificate, or ";
    }
    redlock__text_append(
        fault->text, sizeof fault->text,
        " before %s; perhaps it has just stopped, or %sit is a proxy that closes on %s, "
        "as twemproxy does (list the servers themselves)",
        heard ? "the handshake's end" : "any reply", other_cause,
        handshake->step == STEP_HELLO ? "HELLO" : "INFO");
}
