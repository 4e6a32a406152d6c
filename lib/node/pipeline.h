/* pipeline.h: one node's commands, in order: waiting, on the wire, or owed for later. */

#ifndef REDLOCK_NODE_PIPELINE_H
#define REDLOCK_NODE_PIPELINE_H

#include "node/entry.h"
#include "node/link.h"
#include "node/reader.h"
#include "node/words.h"

enum { DELIVERIES_MAX = 128 };

/* An outcome, with what the node said or why it did not. */
struct delivery {
    struct outcome outcome;
    const redisReply *reply;   /* may be an error */
    const struct fault *fault; /* when there is no reply */
};

/* How a server must be spoken to. */
struct dialect {
    bool plain_set; /* its SET NX leaves a key of another type alone; else that takes a script */
    bool narrow;    /* it has refused a wide command */
};

/* Moves the first of `ready` to `batch`, with any others that can share its reply, and sets the
 * first one's `wide`. Adds their command to `words`, and returns as redlock__words_end does. */
typedef bool encode_fn(struct entry_queue *ready, struct entry_queue *batch, struct dialect dialect,
                       struct words *words);

struct pipeline;
typedef void deliver_fn(struct pipeline *pipeline, const struct delivery *deliveries, size_t count);

/* Its node's thread owns it. Zero it, and set `encode` and `deliver`. */
struct pipeline {
    encode_fn *encode;
    deliver_fn *deliver;
    struct entry_queue waiting;
    struct entry_queue flying;
    struct entry_queue parked; /* owed, and failed so far */
    int64_t quiet_since_ns;    /* the last reply, or the first command after it */
    struct dialect dialect;

    struct delivery deliveries[DELIVERIES_MAX];
    size_t delivery_count;

    struct words out;
    size_t written;
};

/* Outcomes are passed on in batches: call this before a fault or a reply that one points to
 * changes. */
void redlock__pipeline_deliver(struct pipeline *pipeline);

/* Adds commands. With a `refusal` their votes fail, and only those owed go on. */
void redlock__pipeline_add(struct pipeline *pipeline, struct entry_queue *entries,
                           const struct fault *refusal);

/* Writes the buffer, as far as the link takes it. Returns false if the link broke. */
bool redlock__pipeline_flush(struct pipeline *pipeline, struct link *link, struct fault *fault);

/* The same for all that waits. */
bool redlock__pipeline_send(struct pipeline *pipeline, struct link *link, int64_t now_ns,
                            struct fault *fault);

/* Takes the reply, for the oldest command on the wire; there must be one. Returns false for an
 * error that a new connection may cure. */
bool redlock__pipeline_answer(struct pipeline *pipeline, const redisReply *reply, int64_t now_ns,
                              struct fault *fault);

/* The node has gone quiet: every open vote fails, and what is on the wire stays there. */
void redlock__pipeline_stall(struct pipeline *pipeline, const struct fault *fault);

/* The connection is gone, and with it what was on the wire, unless it is owed. */
void redlock__pipeline_break(struct pipeline *pipeline, const struct fault *fault);

/* Nothing can be sent for now: what waits fails, and is parked if it is owed. */
void redlock__pipeline_park(struct pipeline *pipeline, const struct fault *fault);

/* Puts what is parked back in the queue. */
void redlock__pipeline_unpark(struct pipeline *pipeline);

/* Drops what is parked and has stopped mattering by `now_ns`. */
void redlock__pipeline_drop_expired(struct pipeline *pipeline, int64_t now_ns);

/* Gives every command its last outcome, and frees the buffer. */
void redlock__pipeline_destroy(struct pipeline *pipeline, const struct fault *fault);

#endif
