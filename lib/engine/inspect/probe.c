/* probe.c: the request to examine each node, and to try on a scratch key what a lock needs of it.
 */

#include "engine/inspect/probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engine/nodes.h"
#include "engine/records.h"
#include "node/fault.h"

/* By the restart guard. */
enum { COVERED_RISKS = REDLOCK_RISK_REPLICAS | REDLOCK_RISK_PROMOTED | REDLOCK_RISK_EVICTION };

struct node_record {
    redlock_node_health health;
    struct info info;
    char address[LABEL_SIZE];
    char host[HOST_SIZE];
    char problem[FAULT_SIZE + 32];
};

/* One allocation, which starts with what the caller sees. */
struct health_record {
    redlock_health health;
    const redlock_node_health *nodes[NODES_MAX];
    struct node_record *by_index[NODES_MAX];
    struct node_record records[];
};

/* ---- What a node's yes to each step tells ---- */

struct finding {
    struct node_record *record;
    const struct result *result;
    int64_t wall_clock_ns; /* ours, halfway through the round trip */
};

static bool says(const struct finding *finding, const char *word)
{
    const struct result *result = finding->result;
    return result->text_size == strlen(word) && memcmp(result->text, word, result->text_size) == 0;
}

static void take_info(const struct finding *finding)
{
    struct node_record *record = finding->record;
    record->info = *finding->result->info;
    record->health.uptime_s = record->info.has_uptime ? record->info.uptime_s : REDLOCK_UNKNOWN;
    record->health.eviction = redlock__info_eviction(&record->info);
    record->health.risks = redlock__info_risks(&record->info);
    record->health.persistence = record->info.has_aof ? "aof" : "";
}

static void take_time(const struct finding *finding)
{
    finding->record->health.clock_offset_ms =
        (finding->result->numbers[0] - finding->wall_clock_ns) / MILLISECOND;
}

static void take_appendfsync(const struct finding *finding)
{
    if (finding->record->info.has_aof && says(finding, "always")) {
        finding->record->health.persistence = "aof-always";
    }
}

static void take_save_points(const struct finding *finding)
{
    struct node_record *record = finding->record;
    if (record->info.has_uptime && !record->info.has_aof) {
        record->health.persistence = says(finding, "") ? "none" : "rdb";
    }
}

/* Without the restart guard, a node must have every lock on its disk before it answers. */
static void take_sync_pauses(const struct finding *finding)
{
    redlock_node_health *health = &finding->record->health;
    if (strcmp(health->persistence, "aof-always") == 0 && says(finding, "no")) {
        health->risks &= ~(unsigned)REDLOCK_RISK_NOT_DURABLE;
    }
}

/* ---- The steps ---- */

static const struct step {
    enum verb verb;
    unsigned ability;                            /* that a yes shows */
    const char *setting;                         /* for VERB_CONFIG_GET */
    void (*take)(const struct finding *finding); /* a yes */
    const char *lead;                            /* with one, anything else is the node's problem */
    bool follows_yes;                            /* only for the nodes that agreed to the last */
    bool only_unguarded;
} steps[] = {
    {VERB_INFO, .take = take_info},
    {VERB_TIME, .take = take_time},
    {VERB_CONFIG_GET, .setting = "appendfsync", .take = take_appendfsync},
    {VERB_CONFIG_GET, .setting = "save", .take = take_save_points, .follows_yes = true},
    {VERB_CONFIG_GET, .setting = "no-appendfsync-on-rewrite", .take = take_sync_pauses,
     .only_unguarded = true},
    {VERB_SET, REDLOCK_CAN_ACQUIRE, .lead = "cannot acquire: "},
    {VERB_EXTEND, REDLOCK_CAN_EXTEND, .lead = "cannot extend: "},
    {VERB_RELEASE, REDLOCK_CAN_RELEASE, .lead = "cannot release: "},
    {VERB_FENCED_SET, .ability = REDLOCK_CAN_FENCE},
    {.verb = VERB_DELETE},
    {.verb = VERB_QUEUE},
    {VERB_PUBLISH, .follows_yes = true},
    {VERB_SUBSCRIBE, REDLOCK_CAN_WAKE, .follows_yes = true},
    {VERB_UNSUBSCRIBE, .follows_yes = true},
};

enum { STEP_COUNT = sizeof steps / sizeof *steps };

static answer_fn answered;

static struct command command_for(const struct engine *engine, const struct probe *probe,
                                  const struct step *step)
{
    /* Long enough for the steps to come. An extension has to add to it, or it does nothing. */
    const int64_t ttl_ms = max(4 * engine_rules(engine)->timeout_ns, 2 * SECOND) / MILLISECOND +
                           (step->verb == VERB_EXTEND ? 1000 : 0);
    struct command command = {.verb = step->verb,
                              .target = redlock__target_of(probe->key),
                              .ttl_ms = ttl_ms,
                              .fence_ttl_ms = ttl_ms,
                              .number = QUEUE_LEAVE};
    command.target.value = step->setting != NULL ? step->setting : probe->id;
    command.target.value_size = (uint16_t)strlen(command.target.value);
    return command;
}

static void finish(struct engine *engine, struct probe *probe)
{
    const struct rules *rules = engine_rules(engine);
    for (unsigned node = 0; node < NODES_MAX; node++) {
        struct node_record *record = probe->record->by_index[node];
        if (record == NULL) {
            continue;
        }
        redlock_node_health *health = &record->health;
        health->role = redlock__info_role(&record->info);
        health->risks &= rules->guard == GUARD_OFF ? ~0U : ~(unsigned)COVERED_RISKS;
        redlock__nodes_tell_age(engine, node, &health->age_ms, &health->last_loss);
        if (health->age_ms != REDLOCK_UNKNOWN) {
            const int64_t left_ns = redlock__guard_old_at(rules, node, 0) - engine->now_ns;
            health->barred_ms = (max(left_ns, 0) + MILLISECOND - 1) / MILLISECOND;
        }
    }
    probe->health = &probe->record->health;
    probe->record = NULL;
    redlock__request_end(engine, &probe->request, REDLOCK_OK, NULL);
}

/* Starts the first step, from the present one on, that has a node to ask. */
static void proceed(struct engine *engine, struct probe *probe)
{
    const struct rules *rules = engine_rules(engine);
    for (; probe->step < STEP_COUNT; probe->step++) {
        const struct step *step = &steps[probe->step];
        const nodeset nodes = step->follows_yes ? probe->agreed : probe->present;
        if (nodes == 0 || (step->only_unguarded && rules->guard != GUARD_OFF)) {
            continue;
        }
        NODES_EACH (node, step->only_unguarded ? nodes : 0) {
            probe->record->by_index[node]->health.risks |= REDLOCK_RISK_NOT_DURABLE;
        }
        const struct command command = command_for(engine, probe, step);
        probe->agreed = 0;
        probe->asked_ns = engine->now_ns;
        if (!redlock__ask(engine, &probe->listener, &command, nodes, rules->timeout_ns, answered)) {
            redlock__request_end(engine, &probe->request, REDLOCK_SYSTEM, NULL);
        }
        return;
    }
    finish(engine, probe);
}

static void note_problem(struct node_record *record, const char *lead, const struct fault *fault)
{
    if (record->health.state == REDLOCK_NODE_READY) {
        record->health.state = fault->state;
        snprintf(record->problem, sizeof record->problem, "%s%s", lead, fault->text);
    }
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct probe *probe = CONTAINER_OF(listener, struct probe, listener);
    const struct step *step = &steps[probe->step];
    struct node_record *record = probe->record->by_index[node];
    const int64_t taken_ns = engine->now_ns - probe->asked_ns;
    if (!verb_is_pubsub(step->verb) && !result->is_reply) {
        probe->present &= ~nodeset_of(node);
        note_problem(record, "", result->fault);
    } else if (!verb_is_pubsub(step->verb)) {
        const int64_t us = max(taken_ns / MICROSECOND, 1);
        int64_t *best_us = &record->health.round_trip_us;
        *best_us = *best_us == REDLOCK_UNKNOWN ? us : min(*best_us, us);
    }
    if (result->answer == ANSWER_YES) {
        probe->agreed |= nodeset_of(node);
        record->health.abilities |= step->ability;
    } else if (step->lead != NULL) {
        note_problem(record, step->lead,
                     result->fault != NULL ? result->fault : &redlock__fault_not_redis);
    }
    if (result->answer == ANSWER_YES && step->take != NULL) {
        const int64_t halfway_ns = probe->asked_ns + taken_ns / 2;
        step->take(&(struct finding){record, result, halfway_ns + probe->wall_offset_ns});
    }
    if (listener->pending == 0) {
        probe->step++;
        proceed(engine, probe);
    }
}

/* ---- Starting ---- */

/* From the handshake, which is all that there is to know of a node that was turned away. */
static void start_record(const struct engine *engine, unsigned node, struct node_record *record)
{
    const struct node_status *status = node_status(engine, node);
    const bool met = status->phase == NODE_UP || status->fault.state == REDLOCK_NODE_UNFIT;
    record->info = met ? status->info : (struct info){0};
    memcpy(record->address, engine->nodes.entries[node]->label, sizeof record->address);
    memcpy(record->host, status->host, sizeof record->host);
    record->health = (redlock_node_health){
        .address = record->address,
        .host = record->host,
        .problem = record->problem,
        .server = record->info.server,
        .version = record->info.version,
        .persistence = "",
        .eviction = "",
        .round_trip_us = REDLOCK_UNKNOWN,
        .uptime_s = REDLOCK_UNKNOWN,
        .clock_offset_ms = REDLOCK_UNKNOWN,
    };
}

static void connected(struct engine *engine, struct request *request)
{
    static const char *const guards[] = {
        [GUARD_AUTO] = "auto", [GUARD_STRICT] = "strict", [GUARD_OFF] = "off"};
    struct probe *probe = CONTAINER_OF(request, struct probe, request);
    const struct rules *rules = engine_rules(engine);
    struct health_record *record =
        calloc(1, sizeof *record + rules->node_count * sizeof *record->records);
    if (record == NULL) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
        return;
    }
    record->health = (redlock_health){.quorum = rules->quorum,
                                      .node_count = rules->node_count,
                                      .nodes = record->nodes,
                                      .restart_guard = guards[rules->guard],
                                      .max_ttl_ms = rules->max_ttl_ns / MILLISECOND};
    for (unsigned i = 0; i < rules->node_count; i++) {
        const unsigned node = engine->nodes.current->order[i];
        start_record(engine, node, &record->records[i]);
        record->nodes[i] = &record->records[i].health;
        record->by_index[node] = &record->records[i];
    }
    snprintf(probe->id, sizeof probe->id, "%016" PRIx64, engine_random(engine));
    redlock__text_append(probe->key, sizeof probe->key, PROBE_SUFFIX "%s", probe->id);
    probe->record = record;
    probe->present = rules->all;
    redlock__records_check(engine, rules->all);
    proceed(engine, probe);
}

static void stop(struct engine *engine, struct request *request)
{
    struct probe *probe = CONTAINER_OF(request, struct probe, request);
    redlock__listener_stop(engine, &probe->listener);
    free(probe->record);
}

void redlock__probe_init(struct probe *probe, const char *key, int64_t wall_offset_ns)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *probe = (struct probe){.request.type = &type, .wall_offset_ns = wall_offset_ns};
    snprintf(probe->key, sizeof probe->key, "%s", key);
}
