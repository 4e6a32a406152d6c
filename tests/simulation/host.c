/* host.c: drives one real engine, as lib/runtime does. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "engine/state.h"
#include "simulation/world.h"

/* ---- Effects ---- */

static void hand_over(struct host *host, struct effects *effects, enum connection_kind kind)
{
    NODES_EACH (node, effects->sending[kind]) {
        struct connection *connection = &host->links[node].connections[kind];
        for (struct entry *entry = effects->sends[kind][node].first; entry != NULL;
             entry = entry->next) {
            safety_sending(host->world, host, entry->command);
        }
        queue_splice(&connection->inbox, &effects->sends[kind][node]);
        connection->sequence = effects->sequence;
        connection_wake(host->world, connection);
    }
    effects->sending[kind] = 0;
}

static void control(struct host *host, struct effects *effects)
{
    NODES_EACH (node, effects->hurry) {
        struct connection *connection = &host->links[node].connections[COMMAND_CONNECTION];
        if (connection->stop_ns == NEVER) {
            connection->hurry = true;
            connection->replace = connection->replace || nodeset_has(effects->replace, node);
            connection_wake(host->world, connection);
        }
    }
    NODES_EACH (node, effects->retire) {
        for (unsigned kind = 0; kind < CONNECTION_KINDS; kind++) {
            struct connection *connection = &host->links[node].connections[kind];
            if (connection->state != NOT_STARTED) {
                connection->stop_ns = kind == COMMAND_CONNECTION ? effects->retire_by_ns[node] : 0;
                connection_wake(host->world, connection);
            }
        }
    }
    effects->hurry = effects->replace = effects->retire = 0;
}

static void finish_task(struct world *world, const struct happening *happening)
{
    struct task *task = happening->task;
    struct report *failure = task->request.failure;
    if (failure != NULL) {
        const int size = (int)strcspn(failure->text, "\n");
        char *mark = strstr(failure->text, NAME_MARK);
        if (mark != NULL) {
            *mark = failure->name[0];
        }
        TRACE(world, "h%u is told: %.*s", happening->host->id, size, failure->text);
    }
    free(failure);
    task->request.failure = NULL;
    task->is_pending = false;
    happening->host->pending_tasks--;
    task->done(world, task);
}

static void complete(struct host *host, struct task *task)
{
    struct world *world = host->world;
    const bool dawdles = is_stormy(world) && odds(world, world->plan.whim_odds);
    world_schedule(world, world->now_ns + (dawdles ? up_to(world, 2 * plan_ttl(world)) : 0),
                   (struct happening){finish_task, host, .task = task});
}

static void ring_alarm(struct world *world, const struct happening *happening)
{
    struct host *host = happening->host;
    if (world->now_ns >= host->alarm_ns) {
        host->alarm_ns = NEVER;
        host_step(host, &(struct event){.type = EVENT_TIME});
    }
}

void host_step(struct host *host, const struct event *event)
{
    struct world *world = host->world;
    struct effects *effects = redlock__engine_effects(host->engine);
    world->steps++;
    redlock__engine_step(host->engine, event, host_now(host));

    redlock__engine_seal(host->engine);
    hand_over(host, effects, COMMAND_CONNECTION);
    hand_over(host, effects, PUBSUB_CONNECTION);
    control(host, effects);
    for (struct list *link; (link = list_pop(&effects->completed)) != NULL;) {
        complete(host, CONTAINER_OF(link, struct task, request.link));
    }
    if (host->alarm_ns == NEVER ||
        effects->deadline_ns < clock_read(&host->clock, host->alarm_ns)) {
        host->alarm_ns = clock_when(&host->clock, effects->deadline_ns);
        if (host->alarm_ns != NEVER) {
            world_schedule(world, host->alarm_ns, (struct happening){ring_alarm, .host = host});
        }
    }
    ACTORS_EACH (actor, world) {
        if (actor->host == host && actor->hold != NULL) {
            safety_observe(world, actor);
        } else if (actor->host == host && actor->task.is_acquire &&
                   actor->task.acquire.hold != NULL) {
            safety_won(world, safety_value(world, &actor->task.acquire.hold->target));
        }
    }
}

void host_submit(struct host *host, struct task *task, task_fn *done)
{
    task->done = done;
    task->is_pending = true;
    host->pending_tasks++;
    host_step(host, &(struct event){EVENT_SUBMIT, .request = &task->request});
}

/* ---- The node list ---- */

struct settings_for_list {
    struct node_plan plan;
    redlock_config config;
    struct address addresses[SERVERS_MAX];
};

static void make_settings(const struct world *world, nodeset list, struct settings_for_list *out)
{
    static char prefix[] = "";
    static char owner[] = OWNER;
    out->config = world->plan.config;
    out->config.prefix = prefix;
    out->config.owner = owner;
    out->config.nodes = (struct node_list){out->addresses, 0};
    out->plan = (struct node_plan){.config = &out->config};
    NODES_EACH (node, list) {
        const size_t position = out->config.nodes.count++;
        out->plan.indexes[position] = (unsigned char)node;
        out->addresses[position] = (struct address){.label = {'n', (char)('0' + node)}};
    }
}

static void start_connections(struct host *host, nodeset list)
{
    NODES_EACH (node, list & ~host->list) {
        connection_wake(host->world, &host->links[node].connections[COMMAND_CONNECTION]);
    }
    host->list = list;
}

bool host_reconfigure(struct host *host, nodeset list)
{
    struct settings_for_list settings;
    make_settings(host->world, list, &settings);
    if (redlock__engine_can_take(host->engine, &settings.plan) != REDLOCK_OK) {
        return false;
    }
    TRACE(host->world, "h%u takes the list %s", host->id, trace_nodes(list).text);
    start_connections(host, list);
    host_step(host, &(struct event){EVENT_RECONFIGURE, .plan = &settings.plan});
    return true;
}

bool host_has_left_last_list(const struct host *host)
{
    return host->engine->nodes.previous == NULL;
}

/* ---- Its life ---- */

/* The bytes are the value's number, so that the checks can tell it. */
static bool read_entropy(struct entropy *entropy, unsigned char *bytes, size_t size)
{
    struct host *host = CONTAINER_OF(entropy, struct host, entropy);
    struct world *world = host->world;
    const unsigned index = world_take(world, &world->value_count, VALUES_MAX);
    world->values[index] =
        (struct value){.id = index + 1, .host = host, .broken_ns = NEVER, .overtaken_ns = NEVER};
    memset(bytes, 0, size);
    bytes[0] = (unsigned char)((index + 1) >> 8);
    bytes[1] = (unsigned char)(index + 1);
    return true;
}

void host_begin(struct world *world, struct host *host)
{
    for (unsigned node = 0; node < world->server_count; node++) {
        struct route *link = &host->links[node];
        link->delay_ns = plan_delay(world, host, node);
        for (enum connection_kind kind = COMMAND_CONNECTION; kind < CONNECTION_KINDS; kind++) {
            link->connections[kind].host = host;
            link->connections[kind].node = node;
            link->connections[kind].kind = kind;
            link->connections[kind].first_read_ns = NEVER;
            link->connections[kind].last_read_ns = LONG_AGO;
        }
    }
    struct settings_for_list settings;
    make_settings(world, world->list, &settings);
    const int64_t span_ns =
        ONE_OF(world, int64_t, 0, 0, 0, world->plan.latency_ns, SECOND, 200 * SECOND);
    const int64_t wrong_by_ns = up_to(world, 2 * span_ns) - span_ns; /* its wall clock */
    host->alarm_ns = NEVER;
    host->entropy.read = read_entropy;
    host->engine =
        redlock__engine_new(&settings.plan, &host->entropy, next_random(&world->random),
                            host_now(host), 1000 * SECOND - host_now(host) + wrong_by_ns);
    start_connections(host, world->list);
}

static void broke(struct world *world, struct task *task)
{
    const struct host *host = CONTAINER_OF(task, struct host, breaker);
    if (task->request.status == REDLOCK_OK) {
        REACHED(world, BROKEN);
        TRACE(world, "h%u has broken v%u", host->id, host->victim->id);
        host->victim->broken_ns = min(host->victim->broken_ns, world->now_ns);
    }
}

void host_break(struct host *host, struct value *value)
{
    struct target target = redlock__target_of(value->target.keys);
    target.value = value->target.value;
    target.value_size = value->target.value_size;
    target.slot = value->target.slot;
    TRACE(host->world, "h%u sets out to break v%u", host->id, value->id);
    value->is_attacked = true;
    host->victim = value;
    redlock__break_init(&host->breaker.lock_break, &target);
    host_submit(host, &host->breaker, broke);
}

static void closed(struct world *world, struct task *task)
{
    TRACE(world, "h%u has closed", CONTAINER_OF(task, struct host, closer)->id);
}

void host_close(struct host *host)
{
    if (!host->is_closing) {
        host->is_closing = true;
        redlock__close_init(&host->closer.request);
        host_submit(host, &host->closer, closed);
    }
}
