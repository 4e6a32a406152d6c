/* command.h: all that can be asked of a node, and what comes back, as plain data. The engine speaks
 * only this; encode.c and decode.c turn it into Redis commands and back, for each kind of lock. */

#ifndef REDLOCK_REDIS_COMMAND_H
#define REDLOCK_REDIS_COMMAND_H

#include "core/round.h"
#include "node/fault.h"
#include "node/info.h"
#include "node/slot.h"
#include "redis/keys.h"

enum queue_step {
    QUEUE_LEAVE,
    QUEUE_LOOK,     /* join or stay, and find our place */
    QUEUE_STAY,     /* the same, but need not find it if it is behind the front */
    QUEUE_ANNOUNCE, /* as LOOK, on a node that is not the queue's, from the head */
};

/* The text has the ids at the front. */
enum queue_field {
    QUEUE_PLACE,    /* how many are ahead, not counting readers for a reader; -1 if not found out */
    QUEUE_KEY_LEFT, /* as PTTL */
    QUEUE_IS_STRING, /* the lock's key exists, and is not that of readers */
    QUEUE_PRUNED,    /* how many dead waiters were dropped */
    QUEUE_FIELDS,
};

enum record_field {
    RECORD_LEFT, /* as PTTL */
    RECORD_LIFETIME,
    RECORD_AGE,
    RECORD_LOSS,      /* an enum loss; LOSS_UNKNOWN if the server does not show its restarts */
    RECORD_EVICTIONS, /* how many keys it has evicted; -1 if it cannot evict */
    RECORD_FIELDS,
};

enum key_field { KEY_STATE, KEY_LEFT, KEY_READERS, KEY_WAITERS, KEY_COOLDOWN, KEY_FIELDS };
enum break_result { BREAK_OTHER_TYPE = -1, BREAK_NOTHING, BREAK_DELETED };

enum { READERS_PAGE = 1000 };

struct command {
    struct message message;
    enum verb verb;
    unsigned spare; /* for QUEUE_LEAVE: how many waiters for a slot to call */
    struct target target;
    int64_t queued_ns; /* set as it is sent */
    int64_t ttl_ms;
    int64_t fence_ttl_ms;
    int64_t number;
    const unsigned char *digest; /* SHA-1 of the value, if it is at hand */
};

/* What it points to lasts only for the engine's step. */
struct result {
    enum answer answer;
    bool is_reply; /* the node said this, even if it is an error */
    int64_t numbers[KEY_FIELDS];
    const char *text;
    size_t text_size;
    const struct info *info;
    const struct fault *fault; /* why it is neither YES nor NO */
};

static inline struct result result_of_fault(const struct fault *fault)
{
    const bool denied = fault->state == REDLOCK_NODE_DENIED;
    return (struct result){.answer = denied ? ANSWER_DENIED : ANSWER_FAILED, .fault = fault};
}

#endif
