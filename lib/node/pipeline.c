/* pipeline.c: one node's requests, in order. A reply belongs to the oldest request on the wire,
 * however late it is, so it can never count for another. */

#include "node/pipeline.h"

#include <string.h>

#include "base/duration.h"

/* Once a client has gone, a server that thaws runs only the first 16 KB or so that it left. So a
 * node that is overdue gets no more keys than fit in that together with their deletions. */
enum { OVERDUE_WEIGHT_MAX = 12288, RELEASE_SCRIPT_SIZE = 320 };

static const struct fault too_late = {REDLOCK_NODE_UNREACHABLE,
                                      "timed out before the command could be sent"};
static const struct fault too_young = {
    REDLOCK_NODE_UNAVAILABLE,
    "has only just started, too recently for this ttl; see restart_guard"};

void redlock__pipeline_deliver(struct pipeline *pipeline)
{
    if (pipeline->outcome_count == 0) {
        return;
    }
    pipeline->deliver(pipeline, pipeline->outcomes, pipeline->outcome_count);
    for (size_t i = 0; i < pipeline->outcome_count; i++) {
        freeReplyObject(pipeline->outcomes[i].reply);
    }
    pipeline->outcome_count = 0;
}

/* After a last outcome the slot may be freed at any moment. */
static void report(struct pipeline *pipeline, struct outcome outcome)
{
    outcome.is_verdict = !outcome.slot->reported;
    outcome.slot->reported = true;
    if (!outcome.is_verdict && !outcome.is_last) {
        freeReplyObject(outcome.reply);
        return;
    }
    pipeline->outcomes[pipeline->outcome_count++] = outcome;
    if (pipeline->outcome_count == OUTCOMES_MAX) {
        redlock__pipeline_deliver(pipeline);
    }
}

/* Is it about a lock whose key this node may have? */
static bool is_placed(const struct pipeline *pipeline, const struct request *request)
{
    return request->footprint != NULL && (atomic_load(request->footprint) & pipeline->node) != 0;
}

static bool is_owed(const struct pipeline *pipeline, const struct slot *slot)
{
    return slot->request->effect == EFFECT_DELETES_KEY && is_placed(pipeline, slot->request);
}

/* Fails every vote in `slots`, and moves those that are owed to `kept`. */
static void refuse(struct pipeline *pipeline, struct slot_queue *slots, const struct fault *fault,
                   struct slot_queue *kept)
{
    struct slot_queue refused = {0};
    queue_splice(&refused, slots);
    for (struct slot *slot = queue_pop(&refused); slot != NULL; slot = queue_pop(&refused)) {
        const bool owed = is_owed(pipeline, slot);
        if (owed) {
            queue_push(kept, slot);
        }
        report(pipeline, (struct outcome){.slot = slot, .is_last = !owed, .fault = fault});
    }
}

void redlock__pipeline_add(struct pipeline *pipeline, struct slot_queue *slots,
                           const struct fault *refusal)
{
    if (refusal != NULL) {
        refuse(pipeline, slots, refusal, &pipeline->waiting);
    } else {
        queue_splice(&pipeline->waiting, slots);
    }
}

/* Its bytes, and those of the deletion that will have to follow it. */
static size_t weight_of(const struct request *request)
{
    const bool places = request->effect == EFFECT_PLACES_KEY;
    return request->size + (places ? request->size + RELEASE_SCRIPT_SIZE : 0);
}

/* A new key that does not fit holds back all that follows it, but for the locks that the node
 * already has: their releases must get out. So each lock's requests stay in order. An adopted
 * lock does not pass, since its SET may be among those held. */
static bool must_hold(const struct pipeline *pipeline, const struct request *request,
                      int64_t now_ns)
{
    const bool overdue = pipeline->flying.first != NULL && !pipeline->just_heard &&
                         now_ns - pipeline->quiet_since_ns >= 2 * pipeline->round_trip_ns;
    const bool overflows = request->effect == EFFECT_PLACES_KEY && overdue &&
                           pipeline->flying_weight + weight_of(request) > OVERDUE_WEIGHT_MAX;
    const bool passes = is_placed(pipeline, request) && !request->adopted;
    return (overflows || pipeline->held.first != NULL) && !passes;
}

/* Ahead of what waits, which is newer, and may want the same name. */
static void put_back(struct pipeline *pipeline, struct slot_queue *slots)
{
    queue_splice(slots, &pipeline->waiting);
    queue_splice(&pipeline->waiting, slots);
}

static bool next_fits(const struct pipeline *pipeline)
{
    return pipeline->waiting.first != NULL &&
           pipeline->waiting.first->request->size <= sizeof pipeline->buffer - pipeline->buffered;
}

static void fill_buffer(struct pipeline *pipeline, int64_t started_ns, int64_t now_ns)
{
    while (next_fits(pipeline)) {
        struct slot *slot = queue_pop(&pipeline->waiting);
        const struct request *request = slot->request;
        if (must_hold(pipeline, request, now_ns)) {
            queue_push(&pipeline->held, slot);
            continue;
        }
        const bool late = now_ns >= request->send_by_ns && !is_owed(pipeline, slot);
        if (late || started_ns > request->started_by_ns) {
            const struct fault *fault = late ? &too_late : &too_young;
            report(pipeline, (struct outcome){.slot = slot, .is_last = true, .fault = fault});
            continue;
        }
        if (request->effect == EFFECT_PLACES_KEY) {
            atomic_fetch_or(request->footprint, pipeline->node);
        }
        memcpy(pipeline->buffer + pipeline->buffered, request->bytes, request->size);
        pipeline->buffered += request->size;
        pipeline->flying_weight += weight_of(request);
        if (pipeline->flying.first == NULL) {
            pipeline->quiet_since_ns = now_ns;
        }
        if (pipeline->timed == NULL) {
            pipeline->timed = slot;
            pipeline->timed_since_ns = now_ns;
        }
        queue_push(&pipeline->flying, slot);
    }
}

bool redlock__pipeline_flush(struct pipeline *pipeline, struct link *link, struct fault *fault)
{
    while (pipeline->written < pipeline->buffered) {
        const ssize_t count = redlock__link_write(link, pipeline->buffer + pipeline->written,
                                                  pipeline->buffered - pipeline->written, fault);
        if (count <= 0) {
            return count == 0;
        }
        pipeline->written += (size_t)count;
    }
    pipeline->written = 0;
    pipeline->buffered = 0;
    return true;
}

bool redlock__pipeline_send(struct pipeline *pipeline, struct link *link, int64_t started_ns,
                            int64_t now_ns, struct fault *fault)
{
    while (redlock__pipeline_flush(pipeline, link, fault)) {
        if (pipeline->buffered > 0 || !next_fits(pipeline)) {
            pipeline->just_heard = false;
            return true;
        }
        fill_buffer(pipeline, started_ns, now_ns);
    }
    return false;
}

static bool may_pass(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ERROR && redlock__error_needs_reconnect(reply->str);
}

void redlock__pipeline_answer(struct pipeline *pipeline, redisReply *reply, int64_t now_ns)
{
    struct slot *slot = queue_pop(&pipeline->flying);
    const bool again =
        may_pass(reply) && is_owed(pipeline, slot) && now_ns < slot->request->send_by_ns;
    if (again) {
        queue_push(&pipeline->parked, slot);
    }
    if (slot == pipeline->timed) {
        const int64_t sample_ns = now_ns - pipeline->timed_since_ns;
        const int64_t known_ns = pipeline->round_trip_ns;
        pipeline->round_trip_ns = known_ns > 0 ? least(sample_ns, 2 * known_ns) : sample_ns;
        pipeline->timed = NULL;
    }
    pipeline->flying_weight -= weight_of(slot->request);
    pipeline->quiet_since_ns = now_ns;
    pipeline->just_heard = true;
    put_back(pipeline, &pipeline->held);
    report(pipeline, (struct outcome){.slot = slot, .is_last = !again, .reply = reply});
}

void redlock__pipeline_stall(struct pipeline *pipeline, const struct fault *fault)
{
    for (struct slot *slot = pipeline->flying.first; slot != NULL; slot = slot->next) {
        report(pipeline, (struct outcome){.slot = slot, .fault = fault});
    }
    put_back(pipeline, &pipeline->held);
    refuse(pipeline, &pipeline->waiting, fault, &pipeline->waiting);
}

void redlock__pipeline_break(struct pipeline *pipeline, const struct fault *fault)
{
    pipeline->written = 0;
    pipeline->buffered = 0;
    pipeline->flying_weight = 0;
    pipeline->timed = NULL;
    put_back(pipeline, &pipeline->held);
    refuse(pipeline, &pipeline->flying, fault, &pipeline->parked);
}

void redlock__pipeline_park(struct pipeline *pipeline, const struct fault *fault)
{
    refuse(pipeline, &pipeline->waiting, fault, &pipeline->parked);
}

void redlock__pipeline_unpark(struct pipeline *pipeline)
{
    put_back(pipeline, &pipeline->parked);
}

void redlock__pipeline_forgive(struct pipeline *pipeline, int64_t now_ns)
{
    struct slot_queue parked = {0};
    queue_splice(&parked, &pipeline->parked);
    for (struct slot *slot = queue_pop(&parked); slot != NULL; slot = queue_pop(&parked)) {
        if (now_ns < slot->request->send_by_ns) {
            queue_push(&pipeline->parked, slot);
        } else {
            report(pipeline, (struct outcome){.slot = slot, .is_last = true, .fault = &too_late});
        }
    }
}
