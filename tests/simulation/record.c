/* record.c: the model of the scripts that keep a node's record. */

#include "simulation/store.h"

static enum loss loss_since(const struct record *record, const struct marks *marks)
{
    if (!record->exists || record->marks.life != marks->life) {
        return LOSS_START;
    }
    if (record->marks.roles != marks->roles) {
        return LOSS_FAILOVER;
    }
    if (record->marks.swaps != marks->swaps) {
        return LOSS_SWAP;
    }
    return record->marks.evictions != marks->evictions ? LOSS_EVICTION : LOSS_UNKNOWN;
}

bool record_is_outdated(const struct record *record, const struct marks *marks)
{
    return record->exists && loss_since(record, marks) != LOSS_UNKNOWN;
}

static enum loss loss_since_start(const struct marks *marks)
{
    return marks->roles > 0       ? LOSS_FAILOVER
           : marks->flushes > 0   ? LOSS_FLUSH
           : marks->swaps > 0     ? LOSS_SWAP
           : marks->evictions > 0 ? LOSS_EVICTION
                                  : LOSS_START;
}

static struct result check(struct record *record, const struct marks *marks,
                           const struct command *command, int64_t now_ms)
{
    if (marks->hides_info) {
        return (struct result){.answer = ANSWER_YES};
    }
    enum loss loss = loss_since(record, marks);
    if (command->number != 0) {
        loss = LOSS_TRUST;
    } else if (loss == LOSS_START) {
        loss = loss_since_start(marks);
    }
    if (loss != LOSS_UNKNOWN) {
        *record = (struct record){
            .exists = true,
            .lifetime_ms = command->ttl_ms,
            .expires_ms = now_ms + command->ttl_ms,
            .credit_ms = loss == LOSS_START ? max(marks->uptime_s - 1, 0) * 1000 : 0,
            .loss = loss,
            .marks = *marks,
        };
    }
    const int64_t left_ms = record->expires_ms - now_ms;
    return (struct result){
        .answer = ANSWER_YES,
        .numbers = {left_ms, record->lifetime_ms, record->lifetime_ms + record->credit_ms - left_ms,
                    record->loss, marks->can_evict ? (int64_t)marks->evictions : -1}};
}

struct result record_run(struct record *record, const struct marks *marks,
                         const struct command *command, int64_t now_ms)
{
    if (command->verb == VERB_CHECK_RECORD) {
        return check(record, marks, command, now_ms);
    }
    const bool has_evicted =
        command->verb == VERB_READ_EVICTIONS && command->number != marks->evictions;
    return (struct result){
        .answer = ANSWER_YES,
        .numbers = {record->exists && !has_evicted ? record->expires_ms - now_ms : KEY_ABSENT}};
}
