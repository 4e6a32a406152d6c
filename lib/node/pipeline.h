/* pipeline.h: one node's commands, in order: waiting, on the wire, or owed for later. */

#ifndef REDLOCK_NODE_PIPELINE_H
#define REDLOCK_NODE_PIPELINE_H

#include "node/link.h"
#include "node/reader.h"
#include "node/slot.h"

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
 * first one's `wide`. Returns as redlock__words_format does. */
typedef size_t encode_fn(struct slot_queue *ready, struct slot_queue *batch, struct dialect dialect,
                         char **out);

struct pipeline;
typedef void deliver_fn(struct pipeline *pipeline, const struct delivery *deliveries, size_t count);

/* Its node's thread owns it. Zero it, and set `encode` and `deliver`. */
struct pipeline {
    encode_fn *encode;
    deliver_fn *deliver;
    struct slot_queue waiting;
    struct slot_queue flying;
    struct slot_queue parked; /* owed, and failed so far */
    int64_t quiet_since_ns;   /* the last reply, or the first command after it */
    struct dialect dialect;

    struct delivery deliveries[DELIVERIES_MAX];
    size_t delivery_count;
    redisReply *spent[DELIVERIES_MAX]; /* replies that those may point into */
    size_t spent_count;

    char *buffer;
    size_t capacity;
    size_t buffered;
    size_t written;
};

/* Outcomes are passed on in batches: call this before a fault that one points to changes. */
void redlock__pipeline_deliver(struct pipeline *pipeline);

/* Adds commands. With a `refusal` their votes fail, and only those owed go on. */
void redlock__pipeline_add(struct pipeline *pipeline, struct slot_queue *slots,
                           const struct fault *refusal);

/* Makes room for `size` more bytes in the buffer. */
bool redlock__pipeline_reserve(struct pipeline *pipeline, size_t size);

/* Writes the buffer, as far as the link takes it. Returns false if the link broke. */
bool redlock__pipeline_flush(struct pipeline *pipeline, struct link *link, struct fault *fault);

/* The same for all that waits. */
bool redlock__pipeline_send(struct pipeline *pipeline, struct link *link, int64_t now_ns,
                            struct fault *fault);

/* Takes the reply, for the oldest command on the wire; there must be one. Returns false for an
 * error that a new connection may cure. */
bool redlock__pipeline_answer(struct pipeline *pipeline, redisReply *reply, int64_t now_ns,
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
