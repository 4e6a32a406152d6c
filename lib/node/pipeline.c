/* pipeline.c: one node's commands, in order. A reply belongs to the oldest command on the wire,
 * however late it is, so it can never count for another. */

#include "node/pipeline.h"

#include <stdlib.h>
#include <string.h>

/* The most that is encoded for one write, unless a single command is larger. */
enum { WRITE_ENTRIES = 256, WRITE_SIZE = 65536 };

static const struct fault too_late = {REDLOCK_NODE_UNREACHABLE,
                                      "timed out before the command could be sent"};

void redlock__pipeline_deliver(struct pipeline *pipeline)
{
    if (pipeline->delivery_count > 0) {
        pipeline->deliver(pipeline, pipeline->deliveries, pipeline->delivery_count);
        pipeline->delivery_count = 0;
    }
}

/* After a last outcome the entry may be freed at any moment. */
static void report(struct pipeline *pipeline, struct delivery delivery)
{
    struct outcome *outcome = &delivery.outcome;
    outcome->is_verdict = !outcome->entry->reported;
    outcome->entry->reported = true;
    if (outcome->is_verdict || outcome->is_last) {
        pipeline->deliveries[pipeline->delivery_count++] = delivery;
    }
    if (pipeline->delivery_count == DELIVERIES_MAX) {
        redlock__pipeline_deliver(pipeline);
    }
}

static void report_fault(struct pipeline *pipeline, struct entry *entry, bool is_last,
                         const struct fault *fault)
{
    report(pipeline, (struct delivery){{.entry = entry, .is_last = is_last}, .fault = fault});
}

/* Fails every vote in `entries`, and moves those that are owed to `kept`. */
static void refuse(struct pipeline *pipeline, struct entry_queue *entries,
                   const struct fault *fault, struct entry_queue *kept)
{
    struct entry_queue refused = {0};
    queue_splice(&refused, entries);
    for (struct entry *entry = queue_pop(&refused); entry != NULL; entry = queue_pop(&refused)) {
        if (entry->owed) {
            queue_push(kept, entry);
        }
        report_fault(pipeline, entry, !entry->owed, fault);
    }
}

void redlock__pipeline_add(struct pipeline *pipeline, struct entry_queue *entries,
                           const struct fault *refusal)
{
    if (refusal != NULL) {
        refuse(pipeline, entries, refusal, &pipeline->waiting);
    } else {
        queue_splice(&pipeline->waiting, entries);
    }
}

/* ---- Writing ---- */

/* Takes a write's worth of commands from those that wait, and fails those that must not go. */
static struct entry_queue take_ready(struct pipeline *pipeline, int64_t now_ns)
{
    struct entry_queue ready = {0};
    size_t size = 0;
    for (unsigned count = 0;
         count < WRITE_ENTRIES && size < WRITE_SIZE && pipeline->waiting.first != NULL; count++) {
        struct entry *entry = queue_pop(&pipeline->waiting);
        if (now_ns >= entry->command->send_by_ns && !entry->owed) {
            report_fault(pipeline, entry, true, &too_late);
        } else {
            size += entry->command->size;
            queue_push(&ready, entry);
        }
    }
    return ready;
}

static void buffer_next_batch(struct pipeline *pipeline, struct entry_queue *ready, int64_t now_ns)
{
    struct entry_queue batch = {0};
    if (pipeline->encode(ready, &batch, pipeline->dialect, &pipeline->out)) {
        batch.first->batched = 0;
        for (const struct entry *entry = batch.first; entry != NULL; entry = entry->next) {
            batch.first->batched++;
        }
        if (pipeline->flying.first == NULL) {
            pipeline->quiet_since_ns = now_ns;
        }
        queue_splice(&pipeline->flying, &batch);
    } else {
        refuse(pipeline, &batch, &redlock__fault_no_memory, &pipeline->parked);
    }
}

bool redlock__pipeline_flush(struct pipeline *pipeline, struct link *link, struct fault *fault)
{
    while (pipeline->written < pipeline->out.size) {
        const ssize_t count = redlock__link_write(link, pipeline->out.bytes + pipeline->written,
                                                  pipeline->out.size - pipeline->written, fault);
        if (count <= 0) {
            return count == 0;
        }
        pipeline->written += (size_t)count;
    }
    pipeline->written = 0;
    pipeline->out.size = 0;
    return true;
}

bool redlock__pipeline_send(struct pipeline *pipeline, struct link *link, int64_t now_ns,
                            struct fault *fault)
{
    while (redlock__pipeline_flush(pipeline, link, fault)) {
        if (pipeline->out.size > 0 || pipeline->waiting.first == NULL) {
            return true;
        }
        struct entry_queue ready = take_ready(pipeline, now_ns);
        while (ready.first != NULL) {
            buffer_next_batch(pipeline, &ready, now_ns);
        }
    }
    return false;
}

/* ---- Reading ---- */

/* An ACL that lacks one key refuses a whole script, and so does a sharded server if the keys are
 * in different slots. */
static bool refuses_keys(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ERROR &&
           (redlock__error_is(reply->str, "NOPERM") || redlock__error_is_about_slots(reply->str));
}

/* A batch's reply has an element for each of its commands, or is one error for all. */
static const redisReply *part_of(const redisReply *reply, size_t index, size_t count)
{
    if (count == 1 || reply->type == REDIS_REPLY_ERROR) {
        return reply;
    }
    const bool fits = reply->type == REDIS_REPLY_ARRAY && reply->elements == count;
    return fits ? reply->element[index] : NULL;
}

bool redlock__pipeline_answer(struct pipeline *pipeline, const redisReply *reply, int64_t now_ns,
                              struct fault *fault)
{
    const size_t count = pipeline->flying.first->batched;
    const bool too_wide = pipeline->flying.first->wide && refuses_keys(reply);
    bool sound = true;
    pipeline->dialect.narrow = pipeline->dialect.narrow || too_wide;
    pipeline->quiet_since_ns = now_ns;
    for (size_t i = 0; i < count && pipeline->flying.first != NULL; i++) {
        struct entry *entry = queue_pop(&pipeline->flying);
        const redisReply *part = part_of(reply, i, count);
        const bool curable = part != NULL && part->type == REDIS_REPLY_ERROR &&
                             redlock__error_needs_reconnect(part->str);
        const bool again = curable && entry->owed && now_ns < entry->command->send_by_ns;
        if (curable) {
            redlock__fault_from_reply(fault, part->str);
            sound = false;
        }
        if (again) {
            queue_push(&pipeline->parked, entry);
        }
        report(pipeline,
               (struct delivery){{.entry = entry, .is_last = !again, .too_wide = too_wide},
                                 .reply = part,
                                 .fault = &redlock__fault_not_redis});
    }
    return sound;
}

/* ---- Trouble ---- */

void redlock__pipeline_stall(struct pipeline *pipeline, const struct fault *fault)
{
    for (struct entry *entry = pipeline->flying.first; entry != NULL; entry = entry->next) {
        report_fault(pipeline, entry, false, fault);
    }
    refuse(pipeline, &pipeline->waiting, fault, &pipeline->waiting);
}

void redlock__pipeline_break(struct pipeline *pipeline, const struct fault *fault)
{
    pipeline->written = 0;
    pipeline->out.size = 0;
    pipeline->dialect.narrow = false;
    refuse(pipeline, &pipeline->flying, fault, &pipeline->parked);
}

void redlock__pipeline_park(struct pipeline *pipeline, const struct fault *fault)
{
    refuse(pipeline, &pipeline->waiting, fault, &pipeline->parked);
}

/* Ahead of what waits, which is newer, and may want the same name. */
void redlock__pipeline_unpark(struct pipeline *pipeline)
{
    queue_splice(&pipeline->parked, &pipeline->waiting);
    queue_splice(&pipeline->waiting, &pipeline->parked);
}

void redlock__pipeline_drop_expired(struct pipeline *pipeline, int64_t now_ns)
{
    struct entry_queue parked = {0};
    queue_splice(&parked, &pipeline->parked);
    for (struct entry *entry = queue_pop(&parked); entry != NULL; entry = queue_pop(&parked)) {
        if (now_ns < entry->command->send_by_ns) {
            queue_push(&pipeline->parked, entry);
        } else {
            report_fault(pipeline, entry, true, &too_late);
        }
    }
}

void redlock__pipeline_destroy(struct pipeline *pipeline, const struct fault *fault)
{
    redlock__pipeline_break(pipeline, fault);
    redlock__pipeline_park(pipeline, fault);
    redlock__pipeline_drop_expired(pipeline, INT64_MAX);
    redlock__pipeline_deliver(pipeline);
    free(pipeline->out.bytes);
}
