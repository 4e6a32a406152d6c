/* nodes.c: the node table: what the client knows of each node, and which are in its list. */

#include "engine/nodes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/report.h"
#include "node/fault.h"

/* What a node that is stopping is allowed for each command in its backlog, on top of a time-out. */
#define DRAIN_EACH_NS (200 * MICROSECOND)

/* How far apart clocks that NTP keeps together may well be. */
#define CLOCK_DOUBT_NS (5 * MILLISECOND)

/* ---- The list ---- */

bool redlock__nodes_prepare(struct engine *engine, const struct node_plan *plan)
{
    const nodeset nodes = plan_nodes(plan);
    NODES_EACH (node, nodes) {
        struct node_entry **entry = &engine->nodes.entries[node];
        *entry = *entry != NULL ? *entry : calloc(1, sizeof **entry);
        if (*entry == NULL) {
            return false;
        }
    }
    return true;
}

static void set_phase(struct nodes *nodes, unsigned node, enum node_phase phase)
{
    for (enum node_phase other = NODE_CONNECTING; other <= NODE_DOWN; other++) {
        nodes->in_phase[other] &= ~nodeset_of(node);
    }
    nodes->in_phase[phase] |= nodeset_of(node) & nodes->present;
}

void redlock__nodes_retire(struct engine *engine, nodeset nodes)
{
    engine->nodes.present &= ~nodes;
    engine->nodes.starting &= ~nodes;
    engine->effects.retire |= nodes;
    engine->effects.retire_eagerly = engine->shares_holds;
    NODES_EACH (node, nodes) {
        struct node_entry *entry = engine->nodes.entries[node];
        const size_t backlog = entry->connections[COMMAND_CONNECTION].backlog;
        engine->effects.retire_by_ns[node] =
            engine->now_ns + engine_rules(engine)->timeout_ns + (int64_t)backlog * DRAIN_EACH_NS;
        set_phase(&engine->nodes, node, NODE_DOWN);
    }
}

static void forget_previous_if_unused(struct engine *engine)
{
    struct nodes *nodes = &engine->nodes;
    if (nodes->previous != NULL && nodes->previous->users == 0) {
        nodes->previous = NULL;
        redlock__nodes_retire(engine, nodes->present & ~nodes->current->rules.all);
    }
}

void redlock__nodes_adopt_plan(struct engine *engine, const struct node_plan *plan)
{
    struct nodes *nodes = &engine->nodes;
    const nodeset listed = plan_nodes(plan);
    const nodeset added = listed & ~nodes->present;
    if (nodes->current == NULL || nodes->current->rules.all != listed) {
        nodes->previous = nodes->current;
        nodes->current = &nodes->versions[nodes->current == &nodes->versions[0]];
    }
    nodes->current->rules = redlock__rules_from(plan->config, listed);
    nodes->current->rules.ages = &nodes->ages;
    memcpy(nodes->current->order, plan->indexes, sizeof plan->indexes);
    nodes->present |= added;
    nodes->starting |= added;
    nodes->plan_number = plan->number;
    NODES_EACH (node, added) {
        *nodes->entries[node] = (struct node_entry){.clock_offset_ns = engine->wall_offset_ns,
                                                    .clock_read_ns = LONG_AGO};
        nodes->ages.of[node] = (struct age){0};
        nodes->checked &= ~nodeset_of(node);
        set_phase(nodes, node, NODE_CONNECTING);
    }
    for (size_t i = 0; i < plan->config->nodes.count; i++) {
        memcpy(nodes->entries[plan->indexes[i]]->label, plan->config->nodes.items[i].label,
               LABEL_SIZE);
    }
    if (nodes->previous != NULL) {
        nodes->previous->rules.joining = listed & ~nodes->previous->rules.all;
    }
    forget_previous_if_unused(engine);
}

struct list_version *redlock__nodes_use(struct engine *engine)
{
    engine->nodes.current->users++;
    return engine->nodes.current;
}

void redlock__nodes_stop_using(struct engine *engine, struct list_version *version)
{
    version->users--;
    forget_previous_if_unused(engine);
}

/* ---- Each node's state ---- */

void redlock__nodes_check_identity(struct engine *engine, unsigned node, const struct info *info,
                                   struct fault *fault)
{
    struct node_entry *entry = engine->nodes.entries[node];
    NODES_EACH (other, engine->nodes.present & ~nodeset_of(node)) {
        const struct node_entry *twin = engine->nodes.entries[other];
        if (info->run_id[0] != '\0' && strcmp(twin->run_id, info->run_id) == 0) {
            entry->run_id[0] = '\0'; /* another entry may lead to that server by now */
            redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                               "is the same server as %.180s; list each server once", twin->label);
            return;
        }
    }
    const char *identity = info->run_id[0] != '\0' ? info->run_id : entry->label;
    memcpy(entry->run_id, info->run_id, sizeof entry->run_id);
    entry->rank = redlock__text_hash(identity, strlen(identity));
}

static void log_about(struct engine *engine, redlock_log_level level,
                      const struct node_entry *entry, const char *text)
{
    redlock__report_log(engine, level,
                        redlock__report_new(engine, NULL, "%s: %s", entry->label, text));
}

void redlock__nodes_tell_age(const struct engine *engine, unsigned node, int64_t *age_ms,
                             const char **last_loss)
{
    const struct age *age = &engine->nodes.ages.of[node];
    const bool is_known =
        nodeset_has(engine->nodes.checked & engine->nodes.in_phase[NODE_UP], node);
    *age_ms = is_known ? (engine->now_ns - age->since_ns) / MILLISECOND : REDLOCK_UNKNOWN;
    *last_loss = is_known ? redlock__guard_loss_name(age->loss) : "";
}

void redlock__nodes_log_loss(struct engine *engine, unsigned node)
{
    const enum loss loss = engine->nodes.ages.of[node].loss;
    if (loss != LOSS_TRUST) {
        redlock__report_log(engine, REDLOCK_LOG_WARNING,
                            redlock__report_new(engine, NULL, "%s: may have lost data (%s)",
                                                engine->nodes.entries[node]->label,
                                                redlock__guard_loss_name(loss)));
    }
}

static void log_change(struct engine *engine, struct node_entry *entry,
                       const struct node_status *before, const struct node_status *status)
{
    if (status->phase == NODE_UP) {
        log_about(engine, REDLOCK_LOG_INFO, entry,
                  before->phase == NODE_STALLED ? "answers again" : "connected");
    } else if (status->phase != NODE_CONNECTING &&
               (before->phase == NODE_CONNECTING ||
                strcmp(before->fault.text, status->fault.text) != 0)) {
        log_about(engine, REDLOCK_LOG_WARNING, entry, status->fault.text);
    }
    if (!entry->warned && engine_rules(engine)->guard == GUARD_OFF &&
        redlock__info_can_evict(&status->info)) {
        entry->warned = true;
        redlock__report_log(
            engine, REDLOCK_LOG_WARNING,
            redlock__report_new(engine, NULL,
                                "%s: can evict locks (maxmemory-policy %s); set noeviction",
                                entry->label, status->info.eviction_policy));
    }
}

void redlock__nodes_set_status(struct engine *engine, unsigned node, enum connection_kind kind,
                               const struct node_status *status)
{
    struct node_entry *entry = engine->nodes.entries[node];
    struct connection_entry *connection = &entry->connections[kind];
    if (kind == COMMAND_CONNECTION) {
        if (engine->settings.logs) {
            log_change(engine, entry, &connection->status, status);
        }
        if (status->connections != connection->status.connections) {
            engine->counters[REDLOCK_COUNT_CONNECTS]++;
            entry->round_trip_ns = status->round_trip_ns;
            entry->measured_ns = engine->now_ns;
        }
        /* A refusal of credentials that were replaced meanwhile says nothing of the new ones. */
        if (status->fault.state != REDLOCK_NODE_DENIED ||
            status->plan_number == engine->nodes.plan_number) {
            engine->nodes.starting &= ~nodeset_of(node);
        }
        set_phase(&engine->nodes, node, status->phase);
    }
    connection->drops += status->phase == NODE_CONNECTING || status->phase == NODE_DOWN;
    connection->status = *status;
}

/* It falls at once, and at most doubles in a round trip: one slow reply is not a slow link. */
void redlock__nodes_measure(struct engine *engine, unsigned node, int64_t queued_ns)
{
    struct node_entry *entry = engine->nodes.entries[node];
    const int64_t sample_ns = engine->now_ns - queued_ns;
    if (sample_ns < entry->round_trip_ns || queued_ns >= entry->measured_ns) {
        entry->round_trip_ns = min(sample_ns, 2 * entry->round_trip_ns + MILLISECOND);
        entry->measured_ns = engine->now_ns;
    }
}

int64_t redlock__nodes_quorum_trip_ns(const struct engine *engine)
{
    struct node_entry *const *entries = engine->nodes.entries;
    const nodeset up = engine->nodes.in_phase[NODE_UP] & engine_rules(engine)->all;
    int64_t trip_ns = 0;
    NODES_EACH (node, up) {
        nodeset nearer = 0;
        NODES_EACH (other, up) {
            const bool is_nearer = entries[other]->round_trip_ns < entries[node]->round_trip_ns;
            nearer |= is_nearer ? nodeset_of(other) : 0;
        }
        if (!is_quorum(engine_rules(engine), nearer)) {
            trip_ns = max(trip_ns, entries[node]->round_trip_ns);
        }
    }
    return trip_ns;
}

bool redlock__nodes_are_reachable(const struct engine *engine, const struct rules *rules)
{
    const nodeset *in_phase = engine->nodes.in_phase;
    return is_quorum(rules, in_phase[NODE_UP] | in_phase[NODE_CONNECTING]);
}

void redlock__nodes_hurry(struct engine *engine)
{
    engine->effects.hurry |= engine->nodes.in_phase[NODE_DOWN];
}

/* ---- The nodes' clocks ---- */

void redlock__nodes_learn_clock(struct engine *engine, unsigned node, int64_t counter)
{
    struct node_entry *entry = engine->nodes.entries[node];
    entry->clock_offset_ns = min(counter, NEVER / MICROSECOND) * MICROSECOND - engine->now_ns;
    entry->clock_read_ns = engine->now_ns;
}

/* The slowest clock of those that are near the quorum's, so that whichever nodes answer first take
 * it. No node takes one that is ahead, so an estimate is put back as it ages. */
uint64_t redlock__nodes_propose_token(const struct engine *engine)
{
    const struct rules *rules = engine_rules(engine);
    const int64_t near_ns = redlock__guard_near_ns(rules);
    int64_t offsets_ns[NODES_MAX] = {0};
    NODES_EACH (node, rules->all) {
        const struct node_entry *entry = engine->nodes.entries[node];
        const int64_t drift_ns = (engine->now_ns - entry->clock_read_ns) / 1000;
        offsets_ns[node] = entry->clock_offset_ns - min(drift_ns, min(CLOCK_DOUBT_NS, near_ns / 4));
    }
    const int64_t usual_ns = redlock__rules_quorum_reaches(rules, rules->all, offsets_ns);
    int64_t offset_ns = usual_ns;
    NODES_EACH (node, rules->all & engine->nodes.in_phase[NODE_UP]) {
        if (offsets_ns[node] > usual_ns - near_ns / 2) {
            offset_ns = min(offset_ns, offsets_ns[node]);
        }
    }
    return near_ns > 0 ? (uint64_t)max((engine->now_ns + offset_ns) / MICROSECOND, 0) : 0;
}
