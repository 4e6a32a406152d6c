/* explain.c: puts a failed vote into words: the lock, the cause, and each node's part in it. */

#include "engine/lock/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "core/guard.h"
#include "core/split.h"

static const char *reason_of(const struct round *round, unsigned node)
{
    const struct reason *reason = round->reasons;
    while (reason != NULL && reason->node != node) {
        reason = reason->next;
    }
    return reason != NULL ? reason->fault.text : NULL;
}

static void add_failed(const struct engine *engine, const struct round *round, nodeset nodes,
                       char *lines)
{
    char silence[80];
    snprintf(silence, sizeof silence, "timed out: no answer within %" PRId64 " ms",
             max((round->tally.deadline_ns - round->tally.start_ns) / MILLISECOND, 1));
    NODES_EACH (node, nodes) {
        const char *reason = reason_of(round, node);
        const struct node_status *status = node_status(engine, node);
        if (reason == NULL && status->phase == NODE_DOWN) {
            reason = status->fault.text;
        } else if (reason == NULL) {
            reason =
                status->phase == NODE_CONNECTING ? "timed out: it is still connecting" : silence;
        }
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
        is_for_youth ? "\n  a young node may have forgotten a lock; if all nodes are new and no "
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

static struct report *explain_no_quorum(const struct engine *engine, const struct round *round)
{
    const struct tally *tally = &round->tally;
    const struct rules *rules = tally->rules;
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    const bool acquiring = tally->kind == ROUND_ACQUIRE || tally->kind == ROUND_FENCED_ACQUIRE;
    const int64_t ttl_ns = acquiring ? tally->ttl_ns : 0;
    const nodeset young = acquiring || tally->kind == ROUND_ADOPT
                              ? redlock__guard_young(rules, ttl_ns, tally->start_ns) & up
                              : 0;
    const nodeset failed = (tally->failed | (tally->pending & ~up)) & rules->all & ~young;
    const nodeset lacking = acquiring ? tally->no & ~tally->old & ~young
                                      : tally->no & rules->all & ~tally->confirmed & ~young;
    const nodeset too_late =
        tally->kind == ROUND_EXTEND ? (tally->yes | tally->confirmed) & ~tally->counted : 0;
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    add_failed(engine, round, failed, lines);
    NODES_EACH (node, (lacking | too_late) & ~failed) {
        redlock__explain_node(engine, node,
                              acquiring ? "has a key for it, and its age could not be read"
                              : nodeset_has(lacking, node)
                                  ? "lacks our key"
                                  : "has lost data, and may have granted a rival",
                              lines);
    }
    redlock__explain_young(engine, rules, young, ttl_ns, lines);
    if (tally->too_slow) {
        const bool by_ttl = acquiring && (ttl_ns / 2 < rules->timeout_ns ||
                                          engine->now_ns + MILLISECOND > tally->valid_until_ns);
        return redlock__report_new(
            engine, &round->hold->target,
            "no quorum for " QUOTED_NAME
            " in time: this process or the nodes were too slow for a %s of %" PRId64 " ms%s",
            by_ttl ? "ttl" : "timeout", (by_ttl ? ttl_ns : rules->timeout_ns) / MILLISECOND, lines);
    }
    return no_quorum(engine, rules, &round->hold->target, ~(failed | young | lacking | too_late),
                     lines, acquiring && young != 0);
}

static struct report *explain_busy(const struct engine *engine, const struct round *round)
{
    const struct tally *tally = &round->tally;
    const struct target *target = &round->hold->target;
    if (!redlock__split_is_guarded(tally)) {
        return redlock__report_new(engine, target,
                                   QUOTED_NAME " is busy: someone else holds it, or %s",
                                   target->shared ? "a writer waits for it" : "is taking it");
    }
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    NODES_EACH (node, tally->no) {
        redlock__explain_node(engine, node, "has a key for it", lines);
    }
    const nodeset outvoting = redlock__guard_outvoting(tally->rules, tally->old, tally->start_ns);
    NODES_EACH (node, tally->yes & ~outvoting) {
        char reason[REASON_SIZE] = "";
        redlock__explain_age(engine, node, reason);
        redlock__explain_node(engine, node, reason, lines);
    }
    return redlock__report_new(
        engine, target,
        QUOTED_NAME " is busy: only a minority of the nodes has a key for it, but the others are "
                    "young and may have forgotten theirs%s\n  wait until the key expires; or, if "
                    "you know that nobody holds the lock, break it (redlock release --force)",
        lines);
}

static struct report *explain_rivals(const struct engine *engine, const struct round *round)
{
    const nodeset rivals = redlock__adopt_rivals(&round->tally);
    char lines[ERROR_SIZE] = "";
    NODES_EACH (node, rivals) {
        redlock__explain_node(engine, node, "has another key for it", lines);
    }
    return redlock__report_new(
        engine, &round->hold->target,
        "no quorum for " QUOTED_NAME
        ": the nodes that have this value are young, and a snapshot may have brought it back%s",
        lines);
}

struct report *redlock__explain_round(const struct engine *engine, const struct round *round)
{
    const struct tally *tally = &round->tally;
    if (tally->status == REDLOCK_NO_QUORUM) {
        const bool is_contested = tally->kind == ROUND_ADOPT && !tally->too_slow &&
                                  is_quorum(tally->rules, tally->yes & tally->old);
        return is_contested ? explain_rivals(engine, round) : explain_no_quorum(engine, round);
    }
    if (tally->status == REDLOCK_BUSY) {
        return explain_busy(engine, round);
    }
    if (tally->status != REDLOCK_LOST) {
        return NULL;
    }
    if (tally->kind == ROUND_ADOPT) {
        return redlock__report_new(engine, &round->hold->target,
                                   QUOTED_NAME
                                   " is not held with that value: it has expired, was released or "
                                   "broken, or is on too few of these nodes");
    }
    char lines[ERROR_SIZE];
    lines[0] = '\0';
    add_failed(engine, round, tally->failed & tally->rules->all, lines);
    return redlock__hold_explain_loss(engine, round->hold, lines);
}
