/* handshake.h: the first commands on a connection: log in, and learn whether the server may vote.
 */

#ifndef REDLOCK_NODE_HANDSHAKE_H
#define REDLOCK_NODE_HANDSHAKE_H

#include "node/endpoint.h"
#include "node/info.h"
#include "node/reader.h"
#include "node/words.h"

/* In this order, so that an unfit server is named as such before SELECT fails on it. */
enum handshake_step { STEP_AUTH, STEP_INFO, STEP_HELLO, STEP_SELECT, STEP_PING, STEP_DONE };

struct handshake {
    const struct endpoint *endpoint;
    enum handshake_step step; /* whose reply comes next */
    struct info info;
};

/* Adds every command, to go in one packet. Returns false when out of memory. */
bool redlock__handshake_begin(struct handshake *handshake, const struct endpoint *endpoint,
                              struct words *words);

enum progress redlock__handshake_take(struct handshake *handshake, const redisReply *reply,
                                      struct fault *fault);

/* Improves on a fault that only says that the connection ended, from where in the handshake it did.
 */
void redlock__handshake_explain_end(const struct handshake *handshake, struct fault *fault);

#endif
