/* request.c: what every call has in common, from its submission to its completion. */

#include "engine/request.h"

#include <stdlib.h>

#include "engine/scheduler.h"

/* When a quorum is out of reach from the start, the other nodes get this long to connect, so
 * that the message can say how each one stands. */
#define HOPELESS_GRACE_NS (50 * MILLISECOND)

static void move_to(struct request *request, enum request_state state, struct list *list)
{
    request->state = state;
    list_remove(&request->link);
    list_append(list, &request->link);
}

/* ---- Starting ---- */

static bool has_enough_connections(const struct engine *engine, const struct request *request)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset starting = engine->nodes.starting & rules->all;
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    if (starting == 0 || request->type->needs_every_node) {
        return starting == 0;
    }
    const bool hopeless = !is_quorum(rules, up | starting);
    return is_quorum(rules, up) ||
           (hopeless && engine->now_ns >= engine->nodes.opened_ns + HOPELESS_GRACE_NS);
}

void redlock__request_go_ahead(struct engine *engine, struct request *request)
{
    move_to(request, REQUEST_RUNNING, &engine->requests.running);
    request->type->connected(engine, request);
}

void redlock__requests_nodes_changed(struct engine *engine)
{
    struct list waiting;
    list_init(&waiting);
    list_splice(&waiting, &engine->requests.connecting);
    while (!list_is_empty(&waiting)) {
        struct request *request = CONTAINER_OF(waiting.next, struct request, link);
        if (has_enough_connections(engine, request)) {
            redlock__request_go_ahead(engine, request);
        } else {
            move_to(request, REQUEST_CONNECTING, &engine->requests.connecting);
        }
    }
}

static void end_grace(struct engine *engine, struct timer *timer)
{
    (void)timer;
    redlock__requests_nodes_changed(engine);
}

void redlock__request_submit(struct engine *engine, struct request *request)
{
    const struct request_type *type = request->type;
    list_init(&request->link);
    move_to(request, REQUEST_RUNNING, &engine->requests.running);
    if (engine->closing && !type->survives_close) {
        request->status = REDLOCK_CANCELLED;
        request->failure = redlock__request_cancellation(engine);
        move_to(request, REQUEST_COMPLETED, &engine->effects.completed);
    } else if (type->start != NULL) {
        type->start(engine, request);
    }
    if (request->state != REQUEST_RUNNING || type->connected == NULL) {
        return;
    }
    if (has_enough_connections(engine, request)) {
        type->connected(engine, request);
        return;
    }
    move_to(request, REQUEST_CONNECTING, &engine->requests.connecting);
    const int64_t grace_ends_ns = engine->nodes.opened_ns + HOPELESS_GRACE_NS;
    if (engine->now_ns < grace_ends_ns) {
        redlock__timer_set(engine, &engine->requests.connect_timer, grace_ends_ns, end_grace);
    }
}

/* ---- Ending ---- */

void redlock__request_await_writes(const struct engine *engine, struct request *request)
{
    request->unwritten = engine->effects.sequence;
}

void redlock__requests_note_written(struct engine *engine, unsigned node, uint64_t sequence)
{
    engine->nodes.entries[node]->connections[COMMAND_CONNECTION].last_written = sequence;
}

static bool is_written(const struct engine *engine, uint64_t sequence)
{
    NODES_EACH (node, engine->nodes.present) {
        const struct connection_entry *connection =
            &engine->nodes.entries[node]->connections[COMMAND_CONNECTION];
        if (connection->last_written < sequence &&
            connection->last_written < connection->last_queued) {
            return false;
        }
    }
    return true;
}

void redlock__request_end(struct engine *engine, struct request *request, redlock_status status,
                          struct report *failure)
{
    if (request->state >= REQUEST_ENDED) {
        free(failure);
        return;
    }
    request->state = REQUEST_ENDED;
    request->status = status;
    request->failure = failure;
    if (request->type->stop != NULL) {
        request->type->stop(engine, request);
    }
    if (request->unwritten == 0 || is_written(engine, request->unwritten)) {
        move_to(request, REQUEST_COMPLETED, &engine->effects.completed);
    } else {
        move_to(request, REQUEST_ENDED, &engine->requests.unwritten);
    }
}

void redlock__request_revise(struct engine *engine, struct request *request, redlock_status status,
                             struct report *failure)
{
    request->state = REQUEST_RUNNING;
    redlock__request_end(engine, request, status, failure);
}

/* They are in about the order of their writes, and a node's thread never waits for the network. */
void redlock__requests_complete_written(struct engine *engine)
{
    struct list *unwritten = &engine->requests.unwritten;
    while (!list_is_empty(unwritten)) {
        struct request *request = CONTAINER_OF(unwritten->next, struct request, link);
        if (!is_written(engine, request->unwritten)) {
            break;
        }
        move_to(request, REQUEST_COMPLETED, &engine->effects.completed);
    }
    engine->effects.awaits_writes = !list_is_empty(unwritten);
}

struct report *redlock__request_cancellation(const struct engine *engine)
{
    return engine->closing ? redlock__report_new(engine, NULL, "cancelled: the client is closing")
                           : NULL;
}

void redlock__request_cancel(struct engine *engine, struct request *request, bool at_once)
{
    if (request->state == REQUEST_CONNECTING || request->state == REQUEST_RUNNING) {
        redlock__request_end(engine, request, REDLOCK_CANCELLED,
                             redlock__request_cancellation(engine));
    }
    if (at_once && request->state == REQUEST_ENDED) {
        move_to(request, REQUEST_COMPLETED, &engine->effects.completed);
    }
}

void redlock__requests_cancel_all(struct engine *engine)
{
    struct requests *requests = &engine->requests;
    struct list all;
    list_init(&all);
    list_splice(&all, &requests->connecting);
    list_splice(&all, &requests->running);
    redlock__timer_clear(engine, &requests->connect_timer);
    while (!list_is_empty(&all)) {
        struct request *request = CONTAINER_OF(all.next, struct request, link);
        if (request->type->survives_close) {
            move_to(request, REQUEST_RUNNING, &requests->running);
        } else {
            redlock__request_cancel(engine, request, false);
        }
    }
}

bool redlock__requests_are_idle(const struct engine *engine)
{
    return list_is_empty(&engine->requests.running) && list_is_empty(&engine->requests.unwritten);
}
