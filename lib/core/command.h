/* command.h: all that can be asked of a node, and what comes back, as plain data. The engine speaks
 * only this; lib/redis turns it into Redis commands and back, for each kind of lock. */

#ifndef REDLOCK_CORE_COMMAND_H
#define REDLOCK_CORE_COMMAND_H

#include "core/keys.h"
#include "core/nodeset.h"
#include "redlock.h"

enum verb {
    /* A round's, on all of the target's keys. Each says YES or NO; some add a number. */
    VERB_SET,        /* set the key if there is none; with a `number`, a reader passes a bar */
    VERB_FENCED_SET, /* the same, and advance the counter: its new value. That is `number`, if it is
                        larger and at most `spare` microseconds behind the clock */
    VERB_RAISE,      /* lift the counter to `number`; YES if the key is ours: the counter */
    VERB_EXTEND,     /* if the key is ours, make it last ttl_ms; see KEY_BROKEN */
    VERB_REFILL,     /* the same, and set the key if there is none */
    VERB_TIME_LEFT,  /* if the key is ours: its milliseconds left; see KEY_TAKEN */
    VERB_UNDO,       /* if the key is ours, delete it; a NO has a hash of its value, or 0 */
    VERB_RELEASE,    /* if the key is ours, delete it; wake the next waiter: 1 if there is one */

    /* The result's text has '1' for each slot that holds the value, or is free if that is empty. */
    VERB_FIND_SLOT,
    /* The text has three strings for each name: its cooldown's PTTL, the value that started that,
     * and the list of those withdrawn. */
    VERB_READ_COOLDOWN,
    /* Starts the value's cooldown, for ttl_ms. NO if there is another, or it was withdrawn. */
    VERB_SET_COOLDOWN,
    /* Ends it, and lists it as withdrawn for as long as it had left, and ttl_ms at least. */
    VERB_WITHDRAW,
    /* The note is an event for the history, and `number` the size of the prefix. */
    VERB_RECORD,
    /* The key is the history's, the value a cursor, and the note a name. See scripts/history.lua.
     */
    VERB_HISTORY,
    /* The text, which is safe to print, is 'b' and who broke the value's hold, 't' and the owner
     * who has the key instead, or empty. */
    VERB_CAUSE,
    /* The value is the waiter's id, then any that it last saw ahead. `number` is an enum
     * queue_step, and ttl_ms how long its place is kept. See enum queue_field. */
    VERB_QUEUE,
    /* See enum key_field, and scripts/inspect.lua for the text. With a ttl_ms, releases are
     * published on the watchers' channel for that long. With a `number`, slots are counted. */
    VERB_INSPECT,
    /* The text has up to READERS_PAGE values, each ending in a NUL. */
    VERB_READERS,
    /* Deletes the value's hold; the note says who does. The number is an enum break_result. */
    VERB_BREAK,
    /* Compares the node's record with its INFO. A new record gets ttl_ms to live, and with a
     * `number` is a trusted one. See enum record_field. */
    VERB_CHECK_RECORD,
    /* The record's PTTL, or KEY_ABSENT unless the node has evicted just `number` keys. */
    VERB_READ_EVICTIONS,
    /* The target has no keys: `keys` is a pattern, and the value a cursor. The text has the next
     * cursor and then keys that look like our locks, each ending in a NUL. */
    VERB_SCAN,

    /* On the channel of the waiter whose id is the value, or with none on the watchers'. */
    VERB_SUBSCRIBE,
    VERB_UNSUBSCRIBE,
    VERB_PUBLISH,

    VERB_READ_RECORD, /* its PTTL */
    VERB_PING,
    VERB_INFO,
    VERB_TIME,       /* the result's number is in nanoseconds */
    VERB_CONFIG_GET, /* the value is the setting's name; the text is its value */
    VERB_DELETE,     /* the key and its fencing counter, whatever they hold */
};

/* The number in a NO to VERB_EXTEND or VERB_REFILL from a node where the lock was broken. One such
 * reply, however late, ends the lease. */
enum { KEY_BROKEN = -1 };

/* The number in a NO to VERB_TIME_LEFT from a node where the key keeps this lock out. */
enum { KEY_TAKEN = -1 };

/* As PTTL gives them. */
enum { KEY_ABSENT = -2, KEY_ENDLESS = -1 };

static inline bool verb_places_key(enum verb verb)
{
    return verb == VERB_SET || verb == VERB_FENCED_SET || verb == VERB_REFILL;
}

static inline bool verb_reads_record(enum verb verb)
{
    return verb == VERB_CHECK_RECORD || verb == VERB_READ_RECORD || verb == VERB_READ_EVICTIONS;
}

static inline bool verb_is_pubsub(enum verb verb)
{
    return verb == VERB_SUBSCRIBE || verb == VERB_UNSUBSCRIBE;
}

enum queue_step {
    QUEUE_LEAVE,
    QUEUE_LOOK,     /* join or stay, and find our place */
    QUEUE_STAY,     /* the same, but need not find it if it is behind the front */
    QUEUE_ANNOUNCE, /* as LOOK, on a node that is not the queue's, from the head */
};

/* The text has the ids at the front. */
enum queue_field {
    QUEUE_PLACE,     /* how many ahead stand in its way (see queue.lua); -1 if not found out */
    QUEUE_KEY_LEFT,  /* as PTTL */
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

/* The nodes that it goes to share it, and it is constant once it is queued. */
struct command {
    enum verb verb;
    nodeset nodes;  /* that a tally wants it sent to; empty when there is nothing to send */
    unsigned spare; /* for QUEUE_LEAVE: how many waiters for a slot to call; see VERB_FENCED_SET */
    struct target target;
    size_t size;       /* roughly, on the wire; set as it is sent */
    int64_t queued_ns; /* set as it is sent */
    int64_t
        send_by_ns; /* fail it rather than send it later; if it is owed, when it stops mattering */
    int64_t ttl_ms;
    int64_t fence_ttl_ms;
    int64_t number;
    const unsigned char *digest; /* SHA-1 of the value, if it is at hand */
};

enum answer {
    ANSWER_YES,
    ANSWER_NO,
    ANSWER_FAILED,
    ANSWER_DENIED, /* failed, because the node rejects our credentials */
};

enum { FAULT_SIZE = 320 };

/* Why a node does not vote, in words for an operator. */
struct fault {
    redlock_node_state state;
    char text[FAULT_SIZE]; /* safe to print; follows the node's label */
};

/* What it points to lasts only for the engine's step. */
struct result {
    enum answer answer;
    bool is_reply; /* the node said this, even if it is an error */
    int64_t numbers[KEY_FIELDS];
    const struct command *command; /* that it answers; set as the engine passes it on */
    const char *text;
    size_t text_size;
    const struct info *info;
    const struct fault *fault; /* why it is neither YES nor NO */
};

/* Takes the next string that ends in a NUL off the result's text; "" if there is none. */
static inline const char *result_take_string(struct result *result)
{
    const char *string = result->text;
    const char *end = result->text_size > 0 ? memchr(string, '\0', result->text_size) : NULL;
    if (end == NULL) {
        return "";
    }
    result->text = end + 1;
    result->text_size -= (size_t)(end + 1 - string);
    return string;
}

static inline struct result result_of_fault(const struct fault *fault)
{
    const bool denied = fault->state == REDLOCK_NODE_DENIED;
    return (struct result){.answer = denied ? ANSWER_DENIED : ANSWER_FAILED, .fault = fault};
}

#endif
