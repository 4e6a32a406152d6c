/* waiter.c: drives the real turn.c against a model of queue.lua, whose calls and answers may
 * come late or never. */

#include "simulation/world.h"

static happening take_turn;

static void plan_turn(struct world *world, struct client *client)
{
    const struct retry *turn = &client->turn;
    client->turn_epoch++;
    if (!client->attempting) {
        const int64_t at_ns = min(turn->attempt_at_ns, turn->check_in_at_ns);
        world_schedule(world, clock_when(&client->clock, at_ns),
                       (struct event){take_turn, client, .epoch = client->turn_epoch});
    }
}

static bool is_lost(struct world *world)
{
    return !is_calm(world) && odds(world, 4 * world->plan.loss_odds);
}

static int64_t arrival(struct world *world, const struct client *client)
{
    return world->now_ns + link_delay(world, &client->links[QUEUE_NODE]);
}

static void call_arrives(struct world *world, const struct event *event)
{
    struct client *client = event->client;
    if (client->waiting) {
        TRACE(world, "c%u is called", client->id);
        redlock__retry_called(&client->turn, client_now(world, client), draw(world));
        plan_turn(world, client);
    }
}

void waiter_call(struct world *world, struct client *client)
{
    world_schedule(world, arrival(world, client), (struct event){call_arrives, client, .epoch = 0});
}

static void call_head(struct world *world)
{
    if (is_lost(world)) {
        REACHED(world, CALL_LOST);
    } else {
        REACHED(world, CALLED);
        waiter_call(world, &world->clients[world->queue.waiters[0]]);
    }
}

void waiter_released(struct world *world, unsigned node)
{
    if (node == QUEUE_NODE && world->queue.length > 0) {
        call_head(world);
    }
}

static int64_t key_left_ms(const struct world *world)
{
    const struct server *server = &world->servers[QUEUE_NODE];
    return store_left_ms(&server->store, clock_read(&server->clock, world->now_ns) / MILLISECOND);
}

/* Returns how many are ahead. */
static unsigned run_queue(struct world *world, const struct client *client, bool stay)
{
    const struct placing placing = queue_run(&world->queue, client->id, stay, world->now_ns);
    if (placing.calls_head && key_left_ms(world) == KEY_ABSENT) {
        call_head(world);
    }
    return placing.ahead;
}

static void place_returns(struct world *world, const struct event *event)
{
    struct client *client = event->client;
    if (client->waiting && event->epoch == client->question) {
        TRACE(world, "c%u has %d ahead; PTTL %d", client->id, event->place, event->left_ms);
        redlock__retry_placed(&client->turn, event->place, event->left_ms,
                              client_now(world, client), draw(world));
        plan_turn(world, client);
    }
}

static void check_in_arrives(struct world *world, const struct event *event)
{
    struct client *client = event->link->client;
    const unsigned place = run_queue(world, client, true);
    if (!is_lost(world)) {
        world_schedule(world, arrival(world, client),
                       (struct event){place_returns, client, .place = (int32_t)place,
                                      .left_ms = (int32_t)key_left_ms(world),
                                      .epoch = event->epoch});
    }
}

static void check_in(struct world *world, struct client *client, int64_t now_ns)
{
    struct link *link = &client->links[QUEUE_NODE];
    if (!link->up) {
        redlock__retry_unplaced(&client->turn, now_ns, draw(world));
        return;
    }
    redlock__retry_checking_in(&client->turn, now_ns, CHECK_IN_NS);
    if (!is_lost(world)) {
        world_schedule(world, arrival(world, client),
                       (struct event){check_in_arrives, .link = link, .epoch = client->question});
    }
}

/* By then the last fault has played out, stray keys have expired, every node is old, and each
 * waiter has had time to lose patience with the queue and to lose a few races. */
static int64_t served_by_ns(const struct plan *plan)
{
    const int64_t turn_ns = 2 * SECOND + 10 * plan->rules.retry_delay_ns;
    return plan->calm_ns + 6 * plan->longest_ttl_ns + 2 * SECOND + plan->client_count * turn_ns;
}

static void take_turn(struct world *world, const struct event *event)
{
    struct client *client = event->client;
    if (!client->waiting || event->epoch != client->turn_epoch) {
        return;
    }
    REQUIRE(world, world->now_ns < served_by_ns(&world->plan),
            "c%u is still waiting long after the calm", client->id);
    const int64_t now_ns = client_now(world, client);
    if (now_ns >= client->turn.attempt_at_ns) {
        redlock__retry_attempting(&client->turn, now_ns);
        client->question++;
        client_attempt(world, client);
    } else if (now_ns >= client->turn.check_in_at_ns) {
        check_in(world, client, now_ns);
    }
    plan_turn(world, client);
}

void waiter_begin(struct world *world, struct client *client)
{
    TRACE(world, "c%u begins to wait", client->id);
    client->waiting = true;
    client->question++;
    redlock__retry_begin(&client->turn, &world->plan.rules, odds(world, 64),
                         client_now(world, client));
    plan_turn(world, client);
}

void waiter_attempted(struct world *world, struct client *client, redlock_status status)
{
    if (status != REDLOCK_BUSY && client->links[QUEUE_NODE].up && !is_lost(world)) {
        run_queue(world, client, false);
    }
    if (status == REDLOCK_BUSY || status == REDLOCK_NO_QUORUM) {
        redlock__retry_failed(&client->turn, status, client_now(world, client), draw(world));
        plan_turn(world, client);
        return;
    }
    if (status == REDLOCK_OK && client->turn.waited) {
        REACHED(world, WAITED);
    }
    client->waiting = false;
}
