/* command.h: all that can be asked of a node, and what comes back, as plain data. The engine speaks
 * only this; encode.c and decode.c turn it into Redis commands and back, for each kind of lock. */

#ifndef REDLOCK_REDIS_COMMAND_H
#define REDLOCK_REDIS_COMMAND_H

#include "core/round.h"
#include "node/fault.h"
#include "node/info.h"
#include "node/slot.h"
#include "redis/keys.h"

enum verb {
    /* The actions of a round, on all of the target's keys; core/round.h has their answers. */
    VERB_SET, /* ttl_ms; with a `number` other than 0, a reader passes a waiting writer's bar */
    VERB_FENCED_SET, /* ttl_ms, fence_ttl_ms */
    VERB_RAISE,      /* `number` is the token; fence_ttl_ms */
    VERB_EXTEND,     /* ttl_ms, digest */
    VERB_TIME_LEFT,
    VERB_UNDO,
    VERB_RELEASE, /* the result's number is 1 if someone waits */

    /* The result's text has '1' for each slot that holds the value, or is free if that is empty. */
    VERB_FIND_SLOT,
    /* The result's text has each key's PTTL, with spaces between. */
    VERB_PTTLS,
    /* The value is the waiter's id, then any that it last saw ahead. `number` is an enum
     * queue_step, and ttl_ms how long its place is kept. See enum queue_field. */
    VERB_QUEUE,
    /* See enum key_field; the text is the value. With a ttl_ms, releases are published on the
     * watchers' channel for that long. */
    VERB_INSPECT,
    /* The text has up to READERS_PAGE values, each ending in a NUL. */
    VERB_READERS,
    /* Deletes the value's hold. The result's number is an enum break_result. */
    VERB_BREAK,
    /* The target has no keys: `keys` is a pattern, and the value a cursor. The text has the next
     * cursor and then keys that look like our locks, each ending in a NUL. */
    VERB_SCAN,

    /* On the channel of the waiter whose id is the value, or with none on the watchers'. */
    VERB_SUBSCRIBE,
    VERB_UNSUBSCRIBE,
    VERB_PUBLISH,

    VERB_PING,
    VERB_INFO,
    VERB_TIME,       /* the result's number is in nanoseconds */
    VERB_CONFIG_GET, /* the value is the setting's name; the text is its value */
    VERB_DELETE,     /* the key and its fencing counter, whatever they hold */
};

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

enum key_field { KEY_STATE, KEY_LEFT, KEY_READERS, KEY_WAITERS, KEY_COOLDOWN, KEY_FIELDS };
enum break_result { BREAK_OTHER_TYPE = -1, BREAK_NOTHING, BREAK_DELETED };

enum { READERS_PAGE = 1000 };

struct command {
    struct message message;
    enum verb verb;
    unsigned spare; /* for QUEUE_LEAVE: how many waiters for a slot to call */
    struct target target;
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

static inline bool verb_places_key(enum verb verb)
{
    return verb == VERB_SET || verb == VERB_FENCED_SET;
}

static inline bool verb_is_pubsub(enum verb verb)
{
    return verb == VERB_SUBSCRIBE || verb == VERB_UNSUBSCRIBE;
}

#endif
