/* engine.c: hands each event to the file that it concerns, and then does all that has become due.
 */

#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/channel.h"
#include "engine/lock/acquire.h"
#include "engine/lock/release.h"
#include "engine/lock/renewal.h"
#include "engine/nodes.h"
#include "engine/records.h"
#include "engine/scheduler.h"
#include "engine/send.h"

/* Timers fired and work admitted in one step, so that replies get their turn. */
enum { STEP_WORK_MAX = 1024 };

static void take_plan(struct engine *engine, const struct node_plan *plan)
{
    const redlock_config *config = plan->config;
    struct settings *settings = &engine->settings;
    snprintf(settings->owner, sizeof settings->owner, "%s", config->owner);
    settings->fence_ttl_ms = redlock__guard_counter_ttl_ms(config->fence_ttl_ms);
    settings->connect_timeout_ns = config->connect_timeout_ms * MILLISECOND;
    redlock__nodes_adopt_plan(engine, plan);
}

struct engine *redlock__engine_new(const struct node_plan *plan, struct entropy *entropy,
                                   uint64_t seed, int64_t now_ns, int64_t wall_offset_ns)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (engine == NULL || !redlock__nodes_prepare(engine, plan) ||
        (engine->reserve.blocks = malloc((size_t)RESERVE_BLOCKS * RESERVE_BLOCK_SIZE)) == NULL) {
        redlock__engine_free(engine);
        return NULL;
    }
    /* The prefix cannot change, and node threads read the record's key without the mutex. */
    engine->settings.prefix_size = strlen(plan->config->prefix);
    snprintf(engine->settings.record_key, sizeof engine->settings.record_key, "%s" RECORD_SUFFIX,
             plan->config->prefix);
    struct list *const lists[] = {&engine->effects.completed,
                                  &engine->effects.log,
                                  &engine->refused,
                                  &engine->requests.connecting,
                                  &engine->requests.running,
                                  &engine->requests.unwritten,
                                  &engine->holds,
                                  &engine->undeleted,
                                  &engine->lines};
    for (size_t i = 0; i < sizeof lists / sizeof(struct list *); i++) {
        list_init(lists[i]);
    }
    engine->now_ns = now_ns;
    engine->wall_offset_ns = wall_offset_ns;
    engine->scheduler.blocked_ns = LONG_AGO;
    engine->random = seed;
    engine->entropy = entropy;
    engine->settings.logs = plan->config->log != NULL;
    engine->nodes.opened_ns = now_ns;
    engine->effects.deadline_ns = NEVER;
    take_plan(engine, plan);
    return engine;
}

void redlock__engine_free(struct engine *engine)
{
    if (engine != NULL) {
        for (unsigned node = 0; node < NODES_MAX; node++) {
            free(engine->nodes.entries[node]);
        }
        free(engine->reserve.blocks);
        free(engine);
    }
}

redlock_status redlock__engine_can_take(struct engine *engine, const struct node_plan *plan)
{
    if (engine->closing) {
        return REDLOCK_CANCELLED;
    }
    if (engine->nodes.previous != NULL && plan_nodes(plan) != engine_rules(engine)->all) {
        return REDLOCK_BUSY;
    }
    return redlock__nodes_prepare(engine, plan) ? REDLOCK_OK : REDLOCK_SYSTEM;
}

static void reconfigure(struct engine *engine, const struct node_plan *plan)
{
    const struct list_version *before = engine->nodes.current;
    take_plan(engine, plan);
    /* The new credentials may be what these have lacked, so requests wait for their next try. */
    engine->nodes.starting |= engine->nodes.in_phase[NODE_DOWN];
    if (engine->nodes.current != before) {
        redlock__renewal_repair(engine, ~(nodeset)0);
        redlock__waiting_nodes_changed(engine);
        redlock__requests_nodes_changed(engine);
    }
}

static void node_changed(struct engine *engine, const struct event *event)
{
    const nodeset was_up = engine->nodes.in_phase[NODE_UP];
    const bool is_new = event->status->connections != node_status(engine, event->node)->connections;
    const bool is_first_try =
        nodeset_has(engine->nodes.starting & engine->nodes.in_phase[NODE_CONNECTING], event->node);
    redlock__nodes_set_status(engine, event->node, event->connection, event->status);
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    if (event->connection != COMMAND_CONNECTION) {
        return;
    }
    if ((up & ~was_up) != 0) {
        redlock__records_node_up(engine, event->node);
    }
    if ((up & ~was_up) != 0 && is_first_try) {
        redlock__scheduler_seed(engine);
    } else if ((up & ~was_up) != 0) {
        /* It may have missed some keys. Without the guard, nothing shows whether it has restarted.
         */
        const bool may_lack_any = is_new && engine_rules(engine)->guard == GUARD_OFF;
        redlock__renewal_repair(engine, may_lack_any ? ~(nodeset)0 : nodeset_of(event->node));
    }
    if (up != was_up) {
        redlock__waiting_nodes_changed(engine);
    }
    redlock__renewal_nodes_changed(engine);
    redlock__requests_nodes_changed(engine);
}

/* ---- Closing ---- */

static void start_close(struct engine *engine, struct request *request)
{
    list_remove(&request->link); /* it is not one of those that it waits for */
    engine->closer = request;
    engine->closing = true;
    redlock__requests_cancel_all(engine);
    redlock__release_all(engine);
    redlock__waiting_close(engine);
}

void redlock__close_init(struct request *request)
{
    static const struct request_type type = {.start = start_close, .survives_close = true};
    *request = (struct request){.type = &type};
}

/* Completes the close request, and says so, once nothing is left for it to wait for. */
static bool close_if_idle(struct engine *engine)
{
    struct request *request = engine->closer;
    if (request == NULL || !redlock__requests_are_idle(engine) ||
        redlock__scheduler_first_ns(engine, WORK_RELEASE) != NEVER) {
        return false;
    }
    engine->closer = NULL;
    redlock__holds_delete_undeleted(engine);
    redlock__nodes_retire(engine, engine->nodes.present);
    redlock__request_end(engine, request, REDLOCK_OK, NULL);
    return true;
}

/* ---- A step ---- */

static void take_event(struct engine *engine, const struct event *event)
{
    switch (event->type) {
    case EVENT_TIME:
        break;
    case EVENT_SUBMIT:
        redlock__request_submit(engine, event->request);
        break;
    case EVENT_CANCEL:
    case EVENT_ABANDON:
        redlock__request_cancel(engine, event->request, event->type == EVENT_ABANDON);
        break;
    case EVENT_CLAIM:
        redlock__acquire_claim(engine, event->claim.acquire, event->claim.cancelled);
        break;
    case EVENT_RELEASE:
        redlock__release_unheard(engine, event->hold, WORK_RELEASE);
        break;
    case EVENT_REPORT:
        redlock__hold_check(engine, event->report.hold);
        redlock__hold_record_end(engine, event->report.hold, *event->report.end);
        break;
    case EVENT_HANDSHAKE:
        redlock__nodes_check_identity(engine, event->node, event->handshake.info,
                                      event->handshake.fault);
        break;
    case EVENT_CHANGED:
        node_changed(engine, event);
        break;
    case EVENT_REPLIES:
        for (size_t i = 0; i < event->replies.count; i++) {
            redlock__send_take_reply(engine, event->node, event->connection,
                                     &event->replies.items[i]);
        }
        break;
    case EVENT_WRITTEN:
        redlock__requests_note_written(engine, event->node, event->sequence);
        break;
    case EVENT_PUBLISHED:
        redlock__subscriptions_take(engine, event->channel.bytes, event->channel.size);
        break;
    case EVENT_RECONFIGURE:
        reconfigure(engine, event->plan);
        break;
    }
}

/* Nothing in the engine calls back into its caller: what follows from a call waits, as a refusal,
 * or as a timer, until this loop gets to it. */
static bool do_what_is_due(struct engine *engine)
{
    for (unsigned work = 0; work < STEP_WORK_MAX; work++) {
        while (redlock__send_fail_next(engine)) {
        }
        if (!redlock__scheduler_run(engine)) {
            return true;
        }
    }
    while (redlock__send_fail_next(engine)) {
    }
    return false;
}

void redlock__engine_step(struct engine *engine, const struct event *event, int64_t now_ns)
{
    engine->now_ns = now_ns;
    engine->lacks_memory = false;
    take_event(engine, event);
    const bool is_done = do_what_is_due(engine);
    redlock__requests_complete_written(engine);
    if (is_done && close_if_idle(engine)) {
        do_what_is_due(engine);
    }
    engine->effects.deadline_ns = is_done ? redlock__scheduler_next_ns(engine) : now_ns;
}

void redlock__engine_seal(struct engine *engine)
{
    if (engine->effects.unread != 0) {
        redlock__records_read(engine);
        engine->effects.deadline_ns =
            min(engine->effects.deadline_ns, redlock__scheduler_next_ns(engine));
    }
}

struct effects *redlock__engine_effects(struct engine *engine)
{
    return &engine->effects;
}

uint64_t redlock__engine_count(const struct engine *engine, redlock_counter counter, int64_t now_ns)
{
    if (counter == REDLOCK_COUNT_CONNECTED_NOW) {
        return nodeset_count(engine->nodes.in_phase[NODE_UP] & engine_rules(engine)->all);
    }
    if (counter == REDLOCK_COUNT_WAITED_MS || counter == REDLOCK_COUNT_HELD_MS) {
        const redlock_counter running =
            counter == REDLOCK_COUNT_HELD_MS ? REDLOCK_COUNT_HELD_NOW : REDLOCK_COUNT_WAITING_NOW;
        return (engine->counters[counter] + engine->counters[running] * (uint64_t)(now_ns / 1000)) /
               1000;
    }
    return (size_t)counter <= REDLOCK_COUNT_WAITING_NOW ? engine->counters[counter] : 0;
}

bool redlock__engine_is_closing(const struct engine *engine)
{
    return engine->closing;
}
