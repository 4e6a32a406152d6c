/* probe.c: examines each node, and tries on a scratch key what a lock will need of it. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/os.h"
#include "base/text.h"
#include "command.h"
#include "core/guard.h"
#include "survey.h"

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
    struct node_record records[];
};

/* After a failure, every further step does nothing and hears from nobody. */
struct probe {
    struct call call;
    redlock_status status;
    struct health_record *record;
    struct survey *survey; /* the last */
    nodeset present;       /* have replied to everything so far */
    char key[KEY_CAPACITY];
    char id[WAITER_ID_SIZE + 1];
};

static void note_problem(struct probe *probe, unsigned node, const char *lead,
                         const struct fault *fault)
{
    struct node_record *record = &probe->record->records[node];
    if (record->health.state == REDLOCK_NODE_READY) {
        record->health.state = fault->state;
        snprintf(record->problem, sizeof record->problem, "%s%s", lead, fault->text);
    }
}

/* Returns the nodes that answered without an error. */
static nodeset ask(struct probe *probe, struct words *words)
{
    if (probe->status == REDLOCK_OK) {
        probe->status =
            redlock__survey_run(&probe->call, words, probe->present, false, &probe->survey);
    }
    if (probe->status != REDLOCK_OK) {
        probe->present = 0;
        return 0;
    }
    const struct survey *survey = probe->survey;
    NODES_EACH (node, probe->present & ~survey->heard) {
        note_problem(probe, node, "", &survey->faults[node]);
    }
    probe->present &= survey->heard;
    NODES_EACH (node, probe->present) {
        int64_t *best_us = &probe->record->records[node].health.round_trip_us;
        const int64_t us = most((survey->heard_ns[node] - survey->sent_ns) / MICROSECOND, 1);
        *best_us = *best_us == REDLOCK_UNKNOWN ? us : least(*best_us, us);
    }
    return survey->answered;
}

static nodeset ask_plainly(struct probe *probe, const char *verb, const char *first,
                           const char *second)
{
    struct words words = {0};
    redlock__words_add(&words, verb);
    if (first != NULL) {
        redlock__words_add(&words, first);
    }
    if (second != NULL) {
        redlock__words_add(&words, second);
    }
    return ask(probe, &words);
}

static void read_clocks(struct probe *probe)
{
    const int64_t wall_less_ours_ns = redlock__os_wall_clock() - redlock__os_now();
    const nodeset answered = ask_plainly(probe, "TIME", NULL, NULL);
    NODES_EACH (node, answered) {
        const struct survey *survey = probe->survey;
        const redisReply *s = redlock__reply_element(survey->replies[node], 0, REDIS_REPLY_STRING);
        const redisReply *us = redlock__reply_element(survey->replies[node], 1, REDIS_REPLY_STRING);
        if (s == NULL || us == NULL) {
            continue;
        }
        const int64_t halfway_ns = survey->sent_ns + (survey->heard_ns[node] - survey->sent_ns) / 2;
        const int64_t theirs_ns =
            most(least(strtoll(s->str, NULL, 10), NEVER / SECOND), 0) * SECOND +
            strtoll(us->str, NULL, 10) % 1000000 * MICROSECOND;
        probe->record->records[node].health.clock_offset_ms =
            (theirs_ns - (halfway_ns + wall_less_ours_ns)) / MILLISECOND;
    }
}

static void read_info(struct probe *probe)
{
    const nodeset answered = ask_plainly(probe, "INFO", NULL, NULL);
    NODES_EACH (node, answered) {
        const redisReply *reply = probe->survey->replies[node];
        struct node_record *record = &probe->record->records[node];
        if (reply->type != REDIS_REPLY_STRING) {
            continue;
        }
        redlock__info_parse(&record->info, reply->str, reply->len);
        const struct info *info = &record->info;
        record->health.uptime_s = info->has_uptime ? info->uptime_s : REDLOCK_UNKNOWN;
        record->health.eviction = redlock__info_eviction(info);
        record->health.risks = redlock__info_risks(info);
        record->health.persistence = info->has_aof ? "aof" : "";
    }
}

/* The setting's value on a node that answered CONFIG GET, or NULL. */
static const char *setting_on(const struct probe *probe, unsigned node)
{
    const redisReply *value =
        redlock__reply_element(probe->survey->replies[node], 1, REDIS_REPLY_STRING);
    return value != NULL ? value->str : NULL;
}

static void read_persistence(struct probe *probe)
{
    nodeset answered = ask_plainly(probe, "CONFIG", "GET", "appendfsync");
    NODES_EACH (node, answered) {
        struct node_record *record = &probe->record->records[node];
        const char *policy = setting_on(probe, node);
        if (record->info.has_aof && policy != NULL && strcmp(policy, "always") == 0) {
            record->health.persistence = "aof-always";
        }
    }
    answered = answered != 0 ? ask_plainly(probe, "CONFIG", "GET", "save") : 0;
    NODES_EACH (node, answered) {
        struct node_record *record = &probe->record->records[node];
        const char *points = setting_on(probe, node);
        if (record->info.has_uptime && !record->info.has_aof && points != NULL) {
            record->health.persistence = points[0] != '\0' ? "rdb" : "none";
        }
    }
}

/* Without the restart guard, a node must have every lock on its disk before it answers. */
static void read_durability(struct probe *probe)
{
    const nodeset answered = ask_plainly(probe, "CONFIG", "GET", "no-appendfsync-on-rewrite");
    NODES_EACH (node, probe->present) {
        redlock_node_health *health = &probe->record->records[node].health;
        const char *pauses = nodeset_has(answered, node) ? setting_on(probe, node) : NULL;
        if (strcmp(health->persistence, "aof-always") != 0 || pauses == NULL ||
            strcmp(pauses, "no") != 0) {
            health->risks |= REDLOCK_RISK_NOT_DURABLE;
        }
    }
}

/* Returns the nodes that said YES. With a `lead`, not doing so is a problem. */
static nodeset try_command(struct probe *probe, enum command command, const char *lead)
{
    static const struct fault refused = {REDLOCK_NODE_UNFIT, "it does not answer as Redis does"};
    /* Long enough for the steps to come. An extension has to add to it, or it does nothing. */
    const int64_t ttl_ns = most(4 * probe->call.client->rules.timeout_ns, 2 * SECOND) +
                           (command == COMMAND_EXTEND ? SECOND : 0);
    const struct order order = {.command = command, .ttl_ns = ttl_ns, .token = 1};
    struct command_text text;
    const nodeset answered = ask(
        probe, redlock__command_order(&text, &order, probe->key, probe->id, ttl_ns / MILLISECOND));
    nodeset agreed = 0;
    NODES_EACH (node, probe->present) {
        int64_t number = 0;
        const struct survey *survey = probe->survey;
        if (nodeset_has(answered, node) &&
            redlock__command_answer(command, survey->replies[node], &number) == ANSWER_YES) {
            agreed |= nodeset_of(node);
        } else if (lead != NULL) {
            note_problem(probe, node, lead,
                         nodeset_has(answered, node) ? &refused : &survey->faults[node]);
        }
    }
    return agreed;
}

static void grant(struct probe *probe, nodeset nodes, unsigned ability)
{
    NODES_EACH (node, nodes) {
        probe->record->records[node].health.abilities |= ability;
    }
}

static void try_locking(struct probe *probe)
{
    grant(probe, try_command(probe, COMMAND_SET, "cannot acquire: "), REDLOCK_CAN_ACQUIRE);
    grant(probe, try_command(probe, COMMAND_EXTEND, "cannot extend: "), REDLOCK_CAN_EXTEND);
    grant(probe, try_command(probe, COMMAND_RELEASE, "cannot release: "), REDLOCK_CAN_RELEASE);

    char counter[KEY_CAPACITY + sizeof FENCE_SUFFIX];
    snprintf(counter, sizeof counter, "%s" FENCE_SUFFIX, probe->key);
    grant(probe, try_command(probe, COMMAND_FENCED_SET, NULL), REDLOCK_CAN_FENCE);
    ask_plainly(probe, "DEL", probe->key, counter);
}

static nodeset ask_listeners(struct probe *probe, const char *verb, nodeset nodes)
{
    struct command_text text;
    if (probe->status == REDLOCK_OK) {
        struct words *words = redlock__command_channel(&text, verb, probe->key, probe->id);
        probe->status = redlock__survey_run(&probe->call, words, nodes, true, &probe->survey);
    }
    return probe->status == REDLOCK_OK ? probe->survey->answered : 0;
}

static void try_waking(struct probe *probe)
{
    struct command_text text;
    nodeset able = ask(probe, redlock__command_queue(&text, probe->key, probe->id, false));
    redlock__command_channel(&text, "PUBLISH", probe->key, probe->id);
    redlock__words_add(&text.words, "");
    able &= ask(probe, &text.words);
    nodeset listening = 0;
    NODES_EACH (node, able) {
        const bool started = redlock__member_listen(&probe->call.client->members[node]) == 0;
        listening |= started ? nodeset_of(node) : 0;
    }
    grant(probe, ask_listeners(probe, "SUBSCRIBE", listening), REDLOCK_CAN_WAKE);
    ask_listeners(probe, "UNSUBSCRIBE", listening);
}

/* From the handshake, which is all that there is to know of a node that was turned away. */
static void start_record(struct node_record *record, const struct member *member)
{
    const struct node_status *status = &member->voter.status;
    const struct rules *rules = &member->client->rules;
    const bool met = status->phase == NODE_UP || status->fault.state == REDLOCK_NODE_UNFIT;
    const bool barred = status->phase == NODE_UP && rules->guard == GUARD_STRICT;
    const int64_t old_by_ns = redlock__guard_old_by(rules, rules->max_ttl_ns, redlock__os_now());
    record->info = met ? status->info : (struct info){0};
    memcpy(record->address, member->address->label, sizeof record->address);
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
        .barred_ms =
            barred ? (most(status->started_ns - old_by_ns, 0) + MILLISECOND - 1) / MILLISECOND : 0,
    };
}

static redlock_status examine(struct probe *probe, redlock_health **out)
{
    const redlock_client *client = probe->call.client;
    const struct rules *rules = &client->rules;
    struct health_record *record =
        calloc(1, sizeof *record + rules->node_count * sizeof *record->records);
    if (record == NULL) {
        return FAIL_NO_MEMORY();
    }
    record->health = (redlock_health){rules->quorum, rules->node_count, record->nodes};
    NODES_EACH (node, rules->all) {
        start_record(&record->records[node], &client->members[node]);
        record->nodes[node] = &record->records[node].health;
    }
    probe->record = record;
    probe->present = rules->all;
    read_info(probe);
    read_clocks(probe);
    read_persistence(probe);
    if (rules->guard == GUARD_OFF) {
        read_durability(probe);
    }
    try_locking(probe);
    try_waking(probe);
    redlock__survey_drop(probe->survey);
    NODES_EACH (node, rules->all) {
        record->records[node].health.role = redlock__info_role(&record->records[node].info);
    }
    if (probe->status != REDLOCK_OK) {
        free(record);
        return probe->status;
    }
    *out = &record->health;
    return REDLOCK_OK;
}

redlock_status redlock_probe(redlock_client *client, const char *name, redlock_health **out)
{
    if (out == NULL) {
        return FAIL(REDLOCK_INVALID, "out is NULL");
    }
    *out = NULL;
    struct probe probe = {0};
    redlock_status status = redlock__call_begin(&probe.call, client, NULL);
    if (status != REDLOCK_OK) {
        return status;
    }
    status = redlock__key_of(client->config, name != NULL ? name : "doctor", probe.key);
    if (status == REDLOCK_OK) {
        snprintf(probe.id, sizeof probe.id, "%016" PRIx64, client_random(client));
        redlock__text_append(probe.key, sizeof probe.key, HELPER_MARK "probe%s", probe.id);
        status = redlock__members_await(&probe.call, client->rules.node_count);
    }
    if (status == REDLOCK_OK) {
        status = examine(&probe, out);
    }
    redlock__call_end(&probe.call);
    return status;
}

void redlock_health_free(redlock_health *health)
{
    free(health);
}
