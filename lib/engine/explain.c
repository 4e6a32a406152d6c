/* explain.c: puts a failed vote into words: the lock, the cause, and each node's part in it. */

#include "engine/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "core/guard.h"
#include "core/split.h"
#include "engine/state.h"

enum { REASON_SIZE = 120 };

void redlock__explain_node(const struct engine *engine, unsigned node, const char *reason,
                           char lines[ERROR_SIZE])
{
    redlock__text_append(lines, ERROR_SIZE, "\n  %s  %s", engine->nodes.entries[node]->label,
                         reason);
}

void redlock__explain_absent(const struct engine *engine, nodeset nodes, char lines[ERROR_SIZE])
{
    NODES_EACH (node, nodes & ~engine->nodes.in_phase[NODE_UP]) {
        const struct node_status *status = redlock__node_status(engine, node);
        const bool is_connecting = status->phase == NODE_CONNECTING;
        redlock__explain_node(engine, node,
                              is_connecting ? "it is still connecting" : status->fault.text, lines);
    }
}

void redlock__explain_duration(int64_t duration_ms, char *out, size_t capacity)
{
    const int64_t tenths = (max(duration_ms, 1) + 99) / 100;
    const int64_t minutes = (tenths + 599) / 600;
    if (minutes > 180) {
        redlock__text_append(out, capacity, "%" PRId64 " h", (minutes + 30) / 60);
    } else if (minutes > 20) {
        redlock__text_append(out, capacity, "%" PRId64 " min", minutes);
    } else {
        redlock__text_append(out, capacity, "%" PRId64 ".%" PRId64 " s", tenths / 10, tenths % 10);
    }
}

static const char *reason_of(const struct vote *vote, unsigned node)
{
    const struct reason *reason = vote->reasons;
    while (reason != NULL && reason->node != node) {
        reason = reason->next;
    }
    return reason != NULL ? reason->fault.text : NULL;
}

static void add_failed(const struct engine *engine, const struct vote *vote, nodeset nodes,
                       char *lines)
{
    char silence[80];
    snprintf(silence, sizeof silence, "timed out: no answer within %" PRId64 " ms",
             max((vote->round.deadline_ns - vote->round.start_ns) / MILLISECOND, 1));
    NODES_EACH (node, nodes) {
        const char *reason = reason_of(vote, node);
        const struct node_status *status = redlock__node_status(engine, node);
        if (reason == NULL && status->phase == NODE_DOWN) {
            reason = status->fault.text;
        } else if (reason == NULL) {
            reason =
                status->phase == NODE_CONNECTING ? "timed out: it is still connecting" : silence;
        }
        redlock__explain_node(engine, node, reason, lines);
    }
}

static void describe_age(const struct engine *engine, unsigned node, char reason[REASON_SIZE])
{
    const struct age *age = &engine->nodes.ages.of[node];
    redlock__text_append(reason, REASON_SIZE, "is young (%s ", redlock__guard_loss_name(age->loss));
    redlock__explain_duration((engine->now_ns - age->since_ns) / MILLISECOND, reason, REASON_SIZE);
    redlock__text_append(reason, REASON_SIZE, " ago)");
}

void redlock__explain_young(const struct engine *engine, const struct rules *rules, nodeset nodes,
                            int64_t ttl_ns, char lines[ERROR_SIZE])
{
    NODES_EACH (node, nodes) {
        const int64_t left_ns = redlock__guard_old_at(rules, node, ttl_ns) - engine->now_ns;
        char reason[REASON_SIZE] = "";
        describe_age(engine, node, reason);
        redlock__text_append(reason, sizeof reason, ", and votes in ");
        redlock__explain_duration(left_ns / MILLISECOND + 1, reason, sizeof reason);
        redlock__explain_node(engine, node, reason, lines);
    }
}

static struct report *no_quorum(const struct engine *engine, const struct rules *rules,
                                const struct target *target, nodeset voters, const char *lines,
                                bool is_for_youth)
{
    return redlock__report_new(
        engine, target, "no quorum for " QUOTED_NAME ": %u of %u nodes can vote, %u %s needed%s%s",
        nodeset_count(voters & rules->all), rules->node_count, rules->quorum,
        rules->quorum == 1 ? "is" : "are", lines,
        is_for_youth ? "\n  a young node may have forgotten a lock; if the nodes are new and no "
                       "lock is held, \"redlock trust\" makes them ready"
                     : "");
}

struct report *redlock__explain_youth(const struct engine *engine, const struct target *target,
                                      int64_t ttl_ns)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    const nodeset young = redlock__guard_young(rules, ttl_ns, engine->now_ns) & up;
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    redlock__explain_absent(engine, rules->all, lines);
    redlock__explain_young(engine, rules, young, ttl_ns, lines);
    return no_quorum(engine, rules, target, up & ~young, lines, young != 0);
}

static struct report *explain_no_quorum(const struct engine *engine, const struct vote *vote)
{
    const struct round *round = &vote->round;
    const struct rules *rules = round->rules;
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    const bool acquiring = round->kind == ROUND_ACQUIRE || round->kind == ROUND_FENCED_ACQUIRE;
    const int64_t ttl_ns = acquiring ? round->ttl_ns : 0;
    const nodeset young = acquiring || round->kind == ROUND_ADOPT
                              ? redlock__guard_young(rules, ttl_ns, round->start_ns) & up
                              : 0;
    const nodeset failed = (round->failed | (round->pending & ~up)) & rules->all & ~young;
    const nodeset lacking = acquiring ? 0 : round->no & rules->all & ~round->confirmed & ~young;
    const nodeset too_late =
        round->kind == ROUND_EXTEND ? (round->yes | round->confirmed) & ~round->counted : 0;
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    add_failed(engine, vote, failed, lines);
    NODES_EACH (node, (lacking | too_late) & ~failed) {
        redlock__explain_node(engine, node,
                              nodeset_has(lacking, node)
                                  ? "lacks our key"
                                  : "has lost data, and may have granted a rival",
                              lines);
    }
    redlock__explain_young(engine, rules, young, ttl_ns, lines);
    if (round->too_slow) {
        return redlock__report_new(engine, &vote->hold->target,
                                   "no quorum for " QUOTED_NAME " in time: the nodes were too slow "
                                   "for a ttl of %" PRId64 " ms%s",
                                   round->ttl_ns / MILLISECOND, lines);
    }
    return no_quorum(engine, rules, &vote->hold->target, ~(failed | young | lacking | too_late),
                     lines, acquiring && young != 0);
}

static struct report *explain_busy(const struct engine *engine, const struct vote *vote)
{
    const struct round *round = &vote->round;
    const struct target *target = &vote->hold->target;
    if (!redlock__split_is_guarded(round)) {
        return redlock__report_new(engine, target,
                                   QUOTED_NAME " is busy: someone else holds it, or %s",
                                   target->shared ? "a writer waits for it" : "is taking it");
    }
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    NODES_EACH (node, round->no) {
        redlock__explain_node(engine, node, "has a key for it", lines);
    }
    NODES_EACH (node, round->yes) {
        char reason[REASON_SIZE] = "";
        if (!nodeset_has(round->old, node) ||
            !redlock__guard_may_outvote(round->rules, node, round->start_ns)) {
            describe_age(engine, node, reason);
            redlock__explain_node(engine, node, reason, lines);
        }
    }
    return redlock__report_new(
        engine, target,
        QUOTED_NAME " is busy: only a minority of the nodes has a key for it, but the others are "
                    "young and may have forgotten theirs%s\n  wait until the key expires; or, if "
                    "you know that nobody holds the lock, break it (redlock release --force)",
        lines);
}

struct report *redlock__explain_vote(const struct engine *engine, const struct vote *vote)
{
    const struct round *round = &vote->round;
    if (round->status == REDLOCK_NO_QUORUM) {
        return explain_no_quorum(engine, vote);
    }
    if (round->status == REDLOCK_BUSY) {
        return explain_busy(engine, vote);
    }
    if (round->status != REDLOCK_LOST) {
        return NULL;
    }
    if (round->kind == ROUND_ADOPT) {
        return redlock__report_new(engine, &vote->hold->target,
                                   QUOTED_NAME " is not held with that value: it has expired, or "
                                               "was released or broken");
    }
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    add_failed(engine, vote, round->failed & round->rules->all, lines);
    return redlock__hold_explain_loss(engine, vote->hold, lines);
}
