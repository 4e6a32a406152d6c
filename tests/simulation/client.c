/* client.c: a program that takes the lock, holds it and lets it go, in every way that it can. */

#include "simulation/world.h"

#include <stddef.h>

static happening act;
static void conclude(struct world *world, struct call *call);
static void obey(struct world *world, struct call *call, struct order order);

static void act_in(struct world *world, struct client *client, int64_t delay_ns)
{
    world_schedule(world, world->now_ns + delay_ns, (struct event){act, client, .epoch = 0});
}

static void tick(struct world *world, const struct event *event)
{
    struct call *call = event->call;
    const int64_t now_ns = client_now(world, call->client);
    if (!call->round.decided && now_ns >= call->round.wake_ns) {
        obey(world, call, redlock__round_tick(&call->round, now_ns));
        REQUIRE(world, call->round.decided || call->round.wake_ns > now_ns,
                "an open round wants to be woken in the past");
    }
}

/* Checks the step that the core has just taken, and carries it out. */
static void obey(struct world *world, struct call *call, struct order order)
{
    struct client *client = call->client;
    const bool was_settled = call->tally.settled;
    if (order.nodes != 0) {
        TRACE(world, "c%u r%td orders %s on nodes %#x", client->id, call - world->calls,
              trace_command(order.action), order.nodes);
    }
    if (call->round.decided && !was_settled) {
        TRACE(world, "c%u r%td decides: %s", client->id, call - world->calls,
              redlock_strerror(call->round.status));
    }
    verdict_check(world, call, &order);
    invariants_step(world, call, &order);
    NODES_EACH (node, order.nodes) {
        link_send(world, &client->links[node], call, &order);
    }
    if (call->round.decided && !was_settled) {
        conclude(world, call);
    } else if (!call->round.decided && call->tick_ns != call->round.wake_ns) {
        call->tick_ns = call->round.wake_ns;
        /* Replies can get in ahead of a timer that is late. */
        const bool late = !is_calm(world) && odds(world, 64);
        const int64_t lag_ns = late ? up_to(world, client->ttl_ns / 2) : 0;
        world_schedule(world, clock_when(&client->clock, call->tick_ns) + lag_ns,
                       (struct event){tick, client, .call = call});
    }
}

void client_hear(struct world *world, const struct message *message)
{
    struct call *call = message->call;
    TRACE(world, "c%u r%td hears n%u on %s: %s", call->client->id, call - world->calls,
          message->reply.node, trace_command(message->reply.action),
          trace_answer(message->reply.answer));
    verdict_count(world, call, message);
    obey(world, call,
         redlock__round_reply(&call->round, &message->reply, client_now(world, call->client)));
}

static struct call *new_call(struct world *world, struct client *client, struct handle *handle)
{
    struct call *call = &world->calls[world_take(world, &world->call_count, CALLS_MAX)];
    call->client = client;
    call->handle = handle;
    call->tick_ns = 0;
    call->renewal = false;
    return call;
}

static void start(struct world *world, struct call *call, enum round_kind kind, int64_t ttl_ns)
{
    TRACE(world, "c%u r%td begins: %s v%d, ttl %.0f", call->client->id, call - world->calls,
          trace_kind(kind), call->handle->value->id, in_ms(ttl_ns));
    faults_before_round(world, call->client, kind);
    const struct order order =
        redlock__round_start(&call->round, kind, &world->plan.rules, &call->handle->lease, ttl_ns,
                             client_now(world, call->client));
    verdict_begin(call);
    obey(world, call, order);
}

static struct handle *new_handle(struct world *world, const struct client *client,
                                 struct value *value)
{
    struct handle *handle = &world->handles[world_take(world, &world->handle_count, CALLS_MAX)];
    *handle = (struct handle){.lease.ttl_ns = client->ttl_ns, .value = value};
    handle->renews = world->plan.ambush || odds(world, 128);
    if (odds(world, 16)) {
        handle->lease.max_hold_ns = MILLISECOND + up_to(world, 2 * client->ttl_ns);
    }
    return handle;
}

static void cancel(struct world *world, const struct event *event)
{
    struct call *call = event->call;
    if (!call->round.decided) {
        REACHED(world, ABORT);
    }
    call->tally.aborted = true;
    obey(world, call, redlock__round_abort(&call->round, REDLOCK_CANCELLED));
}

void client_attempt(struct world *world, struct client *client)
{
    const unsigned index = world_take(world, &world->value_count, CALLS_MAX);
    world->values[index] = (struct value){.id = (int)index + 1};
    struct call *call = new_call(world, client, new_handle(world, client, &world->values[index]));
    client->attempting = true;
    start(world, call, odds(world, world->plan.fence_odds) ? ROUND_FENCED_ACQUIRE : ROUND_ACQUIRE,
          client->ttl_ns);
    if (!is_calm(world) && odds(world, 12)) {
        world_schedule(world, world->now_ns + up_to(world, 4 * world->plan.latency_ns),
                       (struct event){cancel, client, .call = call});
    }
}

static void renew(struct world *world, const struct event *event)
{
    struct client *client = event->client;
    if (event->epoch == client->renewal_epoch && client->handle != NULL && !is_calm(world)) {
        struct call *call = new_call(world, client, client->handle);
        call->renewal = true;
        client->renewing = true;
        start(world, call, ROUND_EXTEND, client->ttl_ns);
    }
}

static void plan_renewal(struct world *world, struct client *client)
{
    const struct handle *handle = client->handle;
    client->renewal_epoch++;
    if (handle->renews && !client->renewing && handle->lease.state == LEASE_HELD &&
        handle->lease.renew_at_ns != NEVER) {
        world_schedule(world, clock_when(&client->clock, handle->lease.renew_at_ns),
                       (struct event){renew, client, .epoch = client->renewal_epoch});
    }
}

/* The holder's next move comes soon, at leisure, or just as its validity ends. */
static void hold(struct world *world, struct client *client)
{
    const int64_t near_ns = 4 * world->plan.latency_ns;
    const int64_t left_ns =
        clock_when(&client->clock, client->handle->lease.valid_until_ns) - world->now_ns;
    const unsigned choice = is_calm(world) ? 0 : below(world, 4);
    act_in(world, client,
           choice == 0   ? up_to(world, near_ns)
           : choice == 1 ? left_ns - near_ns + up_to(world, near_ns * 5 / 4)
                         : up_to(world, client->ttl_ns));
}

static void rest(struct world *world, struct client *client)
{
    const struct plan *plan = &world->plan;
    act_in(world, client,
           up_to(world, odds(world, 48) ? 4 * plan->latency_ns : 2 * plan->shortest_ttl_ns));
}

static void conclude_extension(struct world *world, const struct call *call)
{
    struct client *client = call->client;
    if (call->handle != client->handle) {
        return;
    }
    if (call->renewal) {
        client->renewing = false;
        if (call->round.status == REDLOCK_NO_QUORUM) {
            redlock__lease_retry(&call->handle->lease, &world->plan.rules,
                                 client_now(world, client), draw(world));
            /* The core's pace would spend most of a schedule on hopeless renewals. */
            call->handle->renews = odds(world, 160);
        }
    } else {
        hold(world, client);
    }
    plan_renewal(world, client);
}

static void conclude(struct world *world, struct call *call)
{
    struct client *client = call->client;
    if (call->round.kind == ROUND_EXTEND) {
        conclude_extension(world, call);
        return;
    }
    client->attempting = false;
    if (client->waiting) {
        waiter_attempted(world, client, call->round.status);
    }
    if (call->round.kind != ROUND_RELEASE && call->round.status == REDLOCK_OK) {
        client->handle = call->handle;
        client->renewing = false;
        plan_renewal(world, client);
        hold(world, client);
    } else if (!client->waiting) {
        rest(world, client);
    }
}

static void act_as_holder(struct world *world, struct client *client)
{
    struct handle *handle = client->handle;
    const unsigned held_odds = world->plan.ambush ? 224 : 144;
    if (!is_calm(world) && odds(world, handle->lease.state == LEASE_HELD ? held_odds : 32)) {
        start(world, new_call(world, client, handle), ROUND_EXTEND,
              odds(world, 192) ? client->ttl_ns : plan_ttl(world));
        return;
    }
    client->handle = NULL;
    if (!is_calm(world) && odds(world, world->plan.detach_odds)) {
        TRACE(world, "c%u detaches v%d", client->id, handle->value->id);
        handle->lease.state = LEASE_FINISHED;
        handle->seen = handle->lease;
        /* Its commands in flight can arrive after an adopter's release. */
        handle->value->strayed = world->plan.rules.all;
        world->detached = handle->value;
        rest(world, client);
        return;
    }
    REACHED(world, RELEASE);
    start(world, new_call(world, client, handle), ROUND_RELEASE, 0);
}

static void act(struct world *world, const struct event *event)
{
    struct client *client = event->client;
    if (client->handle != NULL) {
        act_as_holder(world, client);
    } else if (is_calm(world)) {
        return;
    } else if (world->detached != NULL && odds(world, 192)) {
        struct handle *handle = new_handle(world, client, world->detached);
        world->detached = NULL;
        start(world, new_call(world, client, handle), ROUND_ADOPT, 0);
    } else if (odds(world, world->plan.wait_odds)) {
        waiter_begin(world, client);
    } else {
        client_attempt(world, client);
    }
}

void client_begin(struct world *world, struct client *client)
{
    NODES_EACH (node, world->plan.rules.all) {
        client->links[node].client = client;
        client->links[node].node = node;
        link_begin(world, &client->links[node]);
    }
    const struct plan *plan = &world->plan;
    const bool early = plan->ambush ? client->id == 0 : odds(world, 128);
    act_in(world, client, up_to(world, early ? plan->latency_ns : client->ttl_ns / 2));
}
