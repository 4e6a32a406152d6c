/* link.c: carries commands and replies as round.h asks of a driver. Each connection keeps its
 * order, and nothing else does. */

#include "core/guard.h"
#include "simulation/world.h"

#include <stddef.h>

int64_t link_delay(struct world *world, const struct link *link)
{
    const struct plan *plan = &world->plan;
    const int64_t stall_ns = max(link->slow_until_ns - world->now_ns, 0);
    if (is_calm(world) || !odds(world, plan->slow_odds)) {
        return stall_ns + 1 + up_to(world, plan->latency_ns);
    }
    /* Most mischief needs a message that is late, and yet in time for its round. */
    const int64_t ttl_ns = link->client->ttl_ns;
    const int64_t round_ns = min(plan->rules.timeout_ns, ttl_ns / 2);
    return stall_ns + 1 + up_to(world, odds(world, 208) ? round_ns : ttl_ns * 3 / 2);
}

static struct link *link_of(const struct message *message)
{
    return &message->call->client->links[message->reply.node];
}

static void append(struct link *link, struct message *message)
{
    message->next = NULL;
    *(link->first == NULL ? &link->first : &link->last->next) = message;
    link->last = message;
}

static struct message *copy_of(struct world *world, const struct message *message)
{
    struct message *copy = &world->messages[world_take(world, &world->message_count, MESSAGES_MAX)];
    *copy = (struct message){
        .call = message->call,
        .order = message->order,
        .reply = {.node = message->reply.node,
                  .action = message->order.action,
                  .token = message->order.token},
        .already_told = message->already_told,
    };
    return copy;
}

static void failure_returns(struct world *world, const struct event *event)
{
    client_hear(world, event->message);
}

static void fail(struct world *world, const struct message *message)
{
    if (message->already_told) {
        return;
    }
    struct message *failure = copy_of(world, message);
    const bool denied = nodeset_has(world->plan.denying, message->reply.node);
    failure->reply.answer = denied ? ANSWER_DENIED : ANSWER_FAILED;
    world_schedule(world, world->now_ns,
                   (struct event){failure_returns, message->call->client, .message = failure});
}

/* A command that cannot go now fails, and if it deletes is sent on the next connection too. */
static void fail_or_owe(struct world *world, struct link *link, const struct message *message)
{
    fail(world, message);
    if (deletes_key(message->order.action) && !nodeset_has(world->plan.dead, link->node)) {
        struct message *owed = copy_of(world, message);
        owed->already_told = true;
        append(link, owed);
    }
}

/* When the next message gets through, in a direction whose latest did so at `latest_ns`. */
static int64_t passage(struct world *world, struct link *link, int64_t latest_ns)
{
    if (latest_ns != NEVER && !is_calm(world) && odds(world, world->plan.loss_odds)) {
        TRACE(world, "c%u-n%u goes silent", link->client->id, link->node);
        link_reset_at(world, link, world->now_ns + up_to(world, link->client->ttl_ns * 3 / 2));
        return NEVER;
    }
    return max(latest_ns, world->now_ns + link_delay(world, link));
}

static void reply_returns(struct world *world, const struct event *event)
{
    const struct message *message = event->message;
    if (message->abandoned) {
        return;
    }
    link_of(message)->first = message->next;
    if (!message->already_told) {
        client_hear(world, message);
    }
}

static void run(struct world *world, struct message *message)
{
    const unsigned node = message->reply.node;
    struct server *server = &world->servers[node];
    const int value = message->call->handle->value->id;
    const int64_t counter = server->store.counter;
    struct reply reply = store_run(&server->store, &message->order, value,
                                   clock_read(&server->clock, world->now_ns) / MILLISECOND,
                                   (world->now_ns + server->skew_ns) / MICROSECOND);
    reply.node = node;
    reply.started_ns = message->reply.started_ns;
    message->reply = reply;
    message->age_ns = world->now_ns - server->started_ns;
    if (server->store.counter != counter) {
        server->counted_ns = world->now_ns;
    }
    TRACE(world, "    n%u runs %s v%d for r%td: %s %lld", node, trace_command(reply.action), value,
          message->call - world->calls, trace_answer(reply.answer), (long long)reply.number);
    invariants_ran(world, message);
    if (reply.action == ACTION_RELEASE) {
        waiter_released(world, node);
    }
}

static void command_arrives(struct world *world, const struct event *event)
{
    struct message *message = event->message;
    struct link *link = link_of(message);
    if (message->dropped || message->life != world->servers[link->node].life) {
        return;
    }
    run(world, message);
    if (message->abandoned) {
        REACHED(world, STRAY);
    } else {
        link->returns_ns = passage(world, link, link->returns_ns);
        if (link->returns_ns != NEVER) {
            world_schedule(world, link->returns_ns,
                           (struct event){reply_returns, link->client, .message = message});
        }
    }
    if (message->reply.answer == ANSWER_YES) {
        faults_after_yes(world, link->node);
    }
}

static void transmit(struct world *world, struct link *link, struct message *message)
{
    const struct order *order = &message->order;
    const bool withheld = link->started_ns > order->started_by_ns;
    if (withheld) {
        REACHED(world, WITHHELD);
    }
    if (withheld ||
        (!deletes_key(order->action) && client_now(world, link->client) > order->send_by_ns)) {
        fail(world, message);
        return;
    }
    message->life = link->life;
    message->reply.started_ns = link->started_ns;
    append(link, message);
    link->arrives_ns = passage(world, link, link->arrives_ns);
    if (link->arrives_ns != NEVER) {
        world_schedule(world, link->arrives_ns,
                       (struct event){command_arrives, .message = message});
    }
}

void link_send(struct world *world, struct link *link, struct call *call, const struct order *order)
{
    const struct message model = {.call = call, .order = *order, .reply.node = link->node};
    if (link->up) {
        transmit(world, link, copy_of(world, &model));
    } else if (world->plan.patient && !nodeset_has(world->plan.dead, link->node)) {
        append(link, copy_of(world, &model));
    } else {
        fail_or_owe(world, link, &model);
    }
}

/* INFO gives a difference of whole seconds, as Redis does. */
static void read_info(struct world *world, struct link *link)
{
    const struct server *server = &world->servers[link->node];
    link->life = server->life;
    link->uptime_s = clock_read(&server->clock, world->now_ns) / SECOND -
                     clock_read(&server->clock, server->started_ns) / SECOND;
}

static void establish(struct world *world, struct link *link)
{
    const int64_t heard_ns = client_now(world, link->client);
    link->started_ns = nodeset_has(world->plan.secret, link->node)
                           ? redlock__guard_started_unknown(&world->plan.rules, heard_ns)
                           : redlock__guard_started(link->uptime_s, heard_ns);
    link->up = true;
    link->arrives_ns = 0;
    link->returns_ns = 0;
    struct message *unsent = link->first;
    link->first = NULL;
    while (unsent != NULL) {
        struct message *message = unsent;
        unsent = message->next;
        transmit(world, link, message);
    }
}

static happening dial;

static void info_returns(struct world *world, const struct event *event)
{
    struct link *link = event->link;
    if (link->life != world->servers[link->node].life) {
        dial(world, event);
        return;
    }
    TRACE(world, "c%u-n%u connects: uptime %lld s", link->client->id, link->node,
          (long long)link->uptime_s);
    establish(world, link);
}

static void dial(struct world *world, const struct event *event)
{
    struct link *link = event->link;
    const int64_t started_ns = world->servers[link->node].started_ns;
    if (started_ns > world->now_ns) {
        world_schedule(world, started_ns, (struct event){dial, link->client, .link = link});
        return;
    }
    read_info(world, link);
    world_schedule(world, world->now_ns + link_delay(world, link),
                   (struct event){info_returns, link->client, .link = link});
}

static void reset(struct world *world, const struct event *event)
{
    struct link *link = event->link;
    if (!link->up || event->epoch != link->epoch) {
        return;
    }
    REACHED(world, RESET);
    TRACE(world, "c%u-n%u is reset", link->client->id, link->node);
    link->up = false;
    link->epoch++;
    struct message *message = link->first;
    link->first = NULL;
    /* A server may still run the first so many commands of a connection that has ended. */
    for (bool dropped = false; message != NULL; message = message->next) {
        dropped = dropped || odds(world, 64);
        message->dropped = dropped;
        message->abandoned = true;
        fail_or_owe(world, link, message);
    }
    dial(world, event);
}

void link_reset_at(struct world *world, struct link *link, int64_t at_ns)
{
    world_schedule(world, at_ns,
                   (struct event){reset, link->client, .link = link, .epoch = link->epoch});
}

void link_begin(struct world *world, struct link *link)
{
    if (!nodeset_has(world->plan.dead, link->node)) {
        read_info(world, link);
        establish(world, link);
    }
}
