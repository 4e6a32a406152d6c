/* explain.c: puts a failed vote into words: the lock, the cause, and each node's part in it. */

#include "engine/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "core/guard.h"
#include "core/split.h"
#include "engine/state.h"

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
    if (minutes > 20) {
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

static void add_young(const struct engine *engine, const struct round *round, nodeset nodes,
                      char *lines)
{
    const int64_t old_by_ns = redlock__guard_old_by(round->rules, round->ttl_ns, engine->now_ns);
    NODES_EACH (node, nodes) {
        char reason[120] = "is young: it started recently, and votes in ";
        redlock__explain_duration((round->started_ns[node] - old_by_ns) / MILLISECOND + 1, reason,
                                  sizeof reason);
        redlock__explain_node(engine, node, reason, lines);
    }
    if (nodes != 0) {
        redlock__text_append(lines, ERROR_SIZE,
                             "\n  a node that restarted may have forgotten a lock, so "
                             "restart_guard=%s waits out %s",
                             round->rules->guard == GUARD_STRICT ? "strict" : "auto",
                             round->rules->max_ttl_ns > 0 ? "max_ttl" : "the ttl");
    }
}

static struct report *explain_no_quorum(const struct engine *engine, const struct vote *vote)
{
    const struct round *round = &vote->round;
    const struct rules *rules = round->rules;
    const nodeset silent = round->pending & ~engine->nodes.in_phase[NODE_UP];
    const nodeset failed = (round->failed | silent) & rules->all;
    const bool acquiring = round->kind == ROUND_ACQUIRE || round->kind == ROUND_FENCED_ACQUIRE;
    const nodeset lacking = acquiring ? 0 : round->no & rules->all & ~round->confirmed & ~failed;
    nodeset young = 0;
    if (round->shortfall == SHORT_OF_AGE) {
        young = (acquiring ? round->yes : lacking) & ~round->old & ~failed;
    }
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    add_failed(engine, vote, failed, lines);
    NODES_EACH (node, lacking & ~young) {
        redlock__explain_node(engine, node, "lacks our key", lines);
    }
    add_young(engine, round, young, lines);
    if (round->shortfall == SHORT_OF_TIME) {
        return redlock__report_new(engine, &vote->hold->target,
                                   "no quorum for " QUOTED_NAME " in time: the nodes were too slow "
                                   "for a ttl of %" PRId64 " ms%s",
                                   round->ttl_ns / MILLISECOND, lines);
    }
    return redlock__report_new(
        engine, &vote->hold->target,
        "no quorum for " QUOTED_NAME ": %u of %u nodes can vote, %u %s needed%s",
        nodeset_count(rules->all & ~failed & ~young & ~lacking), rules->node_count, rules->quorum,
        rules->quorum == 1 ? "is" : "are", lines);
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
    add_young(engine, round, round->yes & ~round->old, lines);
    return redlock__report_new(
        engine, target,
        QUOTED_NAME " is busy: only a minority of the nodes has a key for it, but restart_guard "
                    "does not let young nodes outvote that%s\n  wait until the key expires or the "
                    "nodes are old; or, if you know that nobody holds the lock, break it "
                    "(redlock release --force)",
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
