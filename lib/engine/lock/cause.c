/* cause.c: why a lease has ended, or is in danger, in words. */

#include "engine/lock/cause.h"

#include <stdio.h>

#include "base/text.h"

/* A timer that is later than this was held up by more than a busy machine. */
#define PAUSE_NS (100 * MILLISECOND)

static void explain_failing(const struct engine *engine, char lines[ERROR_SIZE])
{
    const nodeset all = engine_rules(engine)->all;
    redlock__explain_absent(engine, all, lines);
    NODES_EACH (node, all & engine->nodes.in_phase[NODE_UP]) {
        const struct node_entry *entry = engine->nodes.entries[node];
        const struct connection_entry *connection = &entry->connections[COMMAND_CONNECTION];
        const int64_t silent_ns = engine->now_ns - connection->silent_since_ns;
        if (entry->refusal[0] != '\0') {
            redlock__explain_node(engine, node, entry->refusal, lines);
        } else if (connection->backlog > 0 && silent_ns > PAUSE_NS) {
            char reason[REASON_SIZE] = "has not answered for ";
            redlock__explain_duration(silent_ns / MILLISECOND, reason, sizeof reason);
            redlock__explain_node(engine, node, reason, lines);
        }
    }
}

static void explain_lost_data(const struct engine *engine, nodeset nodes, char lines[ERROR_SIZE])
{
    NODES_EACH (node, nodes & engine->nodes.in_phase[NODE_UP]) {
        char reason[REASON_SIZE] = "";
        redlock__explain_age(engine, node, reason);
        redlock__explain_node(engine, node, reason, lines);
    }
}

void redlock__cause_describe(const struct engine *engine, const struct lease *lease, bool renews,
                             int64_t due_ns, char text[CAUSE_SIZE])
{
    const struct rules *rules = engine_rules(engine);
    const nodeset young =
        (lease->doubted | redlock__guard_young(rules, 0, engine->now_ns)) & rules->all;
    const bool was_reclaiming = lease->reclaim_by_ns < lease->valid_until_ns;
    const bool is_gone = lease->state == LEASE_TAKEN;
    char rest[ERROR_SIZE];
    const char *start = NULL;
    rest[0] = '\0';
    if (lease->state == LEASE_BROKEN) {
        start = "someone broke it (redlock release --force)";
    } else if (lease->state == LEASE_FINISHED) {
        start = "its client was closed";
    } else if (is_gone && !is_veto(rules, young)) {
        start = rules->guard == GUARD_OFF
                    ? "its key is gone from too many nodes"
                    : "its key was deleted on too many nodes, which have lost no other data";
    } else if (!is_gone && !was_reclaiming && lease->valid_until_ns == lease->hold_until_ns) {
        start = "it was held for the longest time allowed";
    } else if (!is_gone && !was_reclaiming && !renews) {
        start = "its validity ran out";
    } else if (!is_gone && engine->now_ns - due_ns > max(PAUSE_NS, lease->ttl_ns / 10)) {
        start = "this process was paused for at least ";
        redlock__explain_duration((engine->now_ns - due_ns) / MILLISECOND, rest, sizeof rest);
    } else if (is_gone || was_reclaiming || is_veto(rules, lease->doubted)) {
        start = "the nodes lost data, and its key could not be put back on a quorum in time";
        explain_lost_data(engine, young, rest);
        explain_failing(engine, rest);
    } else {
        explain_lost_data(engine, lease->doubted, rest);
        explain_failing(engine, rest);
        start = rest[0] != '\0' ? "no quorum could renew it"
                                : "no quorum could renew it: the nodes answer, but too slowly";
    }
    text[0] = '\0';
    redlock__text_append(text, CAUSE_SIZE, "%s%s", start, rest);
}

void redlock__cause_refine(const struct lease *lease, const char *answer, char text[CAUSE_SIZE])
{
    if (answer[0] == 'b') {
        snprintf(text, CAUSE_SIZE, "%s broke it (redlock release --force)",
                 answer[1] != '\0' ? answer + 1 : "someone");
    } else if (answer[0] == 't' && lease->state == LEASE_TAKEN) {
        snprintf(text, CAUSE_SIZE, "it was taken by %s",
                 answer[1] != '\0' ? answer + 1 : "another kind of client");
    }
}
