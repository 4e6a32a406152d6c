/* verb.h: all that can be asked of a node. The fields named here are those of struct command and
 * struct result, in redis/command.h. */

#ifndef REDLOCK_CORE_VERB_H
#define REDLOCK_CORE_VERB_H

#include <stdbool.h>

enum verb {
    /* A round's, on all of the target's keys. Each says YES or NO; some add a number. */
    VERB_SET,        /* set the key if there is none; with a `number`, a reader passes a bar */
    VERB_FENCED_SET, /* the same, and advance the counter: its new value */
    VERB_RAISE,      /* lift the counter to `number`; YES if the key is ours: the counter */
    VERB_EXTEND,     /* if the key is ours, make it last ttl_ms; see KEY_BROKEN */
    VERB_REFILL,     /* the same, and set the key if there is none */
    VERB_TIME_LEFT,  /* if the key is ours: its milliseconds left */
    VERB_UNDO,       /* if the key is ours, delete it; a NO has a hash of its value, or 0 */
    VERB_RELEASE,    /* if the key is ours, delete it; wake the next waiter: 1 if there is one */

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

/* As PTTL gives them. */
enum { KEY_ABSENT = -2, KEY_ENDLESS = -1 };

static inline bool verb_places_key(enum verb verb)
{
    return verb == VERB_SET || verb == VERB_FENCED_SET || verb == VERB_REFILL;
}

static inline bool verb_is_pubsub(enum verb verb)
{
    return verb == VERB_SUBSCRIBE || verb == VERB_UNSUBSCRIBE;
}

#endif
