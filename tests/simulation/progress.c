/* progress.c: the good things that must happen: a free lock is granted, a holder keeps its lock,
 * every waiter is served, and nothing is left on the nodes. */

#include "simulation/world.h"

/* No waiter in a crowd needs nearly this long. One that is starved would wait for ever. */
#define CROWD_WAIT_MAX_NS (60 * SECOND)

void progress_acquired(struct world *world, const struct actor *actor, redlock_status status)
{
    const enum scene scene = world->plan.scene;
    world->corners[CORNER_BUSY] += status == REDLOCK_BUSY;
    world->corners[CORNER_NO_QUORUM] += status == REDLOCK_NO_QUORUM;
    world->corners[CORNER_CANCELLED] += status == REDLOCK_CANCELLED;
    world->corners[CORNER_SERVED] += scene == SCENE_CROWD;
    REQUIRE(world,
            scene == SCENE_STORM || status == REDLOCK_OK ||
                (scene == SCENE_RACE && status == REDLOCK_BUSY),
            "a%u was refused without need: %s", actor->id, redlock_strerror(status));
    REQUIRE(world, scene != SCENE_CROWD || world->now_ns - actor->asked_ns < CROWD_WAIT_MAX_NS,
            "a%u was starved", actor->id);
}

void progress_released(struct world *world, const struct actor *actor, redlock_status status)
{
    world->corners[CORNER_KEPT] += world->plan.scene == SCENE_KEEPER && actor->id == 0;
    /* The keeper's release may meet a fault that its lock has outlived. */
    REQUIRE(world, world->plan.scene == SCENE_STORM || status != REDLOCK_LOST,
            "a%u lost a lock that a quorum could have kept", actor->id);
}

/* ---- Keys that are left ---- */

static void check_key(struct world *world, const struct connection *connection,
                      const struct lock_key *key)
{
    const unsigned node = connection->node;
    for (unsigned i = 0; i < key->holds.count; i++) {
        const struct value *value = &world->values[key->holds.items[i].value - 1];
        const bool is_owed = value->host == connection->host && value->handles == 0 &&
                             !value->is_handed_on && !nodeset_has(value->strayed, node);
        REQUIRE(world, !is_owed || key->holds.items[i].expires_ms < server_now_ms(world, node),
                "v%u was left on n%u", value->id, node);
    }
}

/* A job that never started does not use up its period. */
static void check_cooldown(struct world *world, const struct connection *connection,
                           const struct cooldown_keys *keys)
{
    if (cooldown_left_ms(keys, server_now_ms(world, connection->node)) > 0 &&
        !lose_data(world->plan.mishaps) && world->plan.changes == 0) {
        const struct value *value = &world->values[keys->value - 1];
        REQUIRE(world,
                value->host != connection->host || value->granted_ns != 0 ||
                    nodeset_has(value->strayed, connection->node),
                "the cooldown of v%u was left on n%u", value->id, connection->node);
    }
}

void progress_drained(struct world *world, const struct connection *connection)
{
    const struct host *host = connection->host;
    if (connection->kind != COMMAND_CONNECTION || host->pending_tasks > 0 || host->is_killed) {
        return;
    }
    for (unsigned name = 0; name < NAME_COUNT; name++) {
        check_cooldown(world, connection, &world->stores[connection->node].names[name].cooldown);
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
            check_key(world, connection, &world->stores[connection->node].names[name].slots[slot]);
        }
    }
}

/* Where nothing has gone wrong, a waiter takes its helper keys away, and leaves none to expire. */
static void check_helpers(struct world *world)
{
    NODES_EACH (node, world->list) {
        const int64_t now_ms =
            clock_read(&world->servers[node].clock, world->finished_ns) / MILLISECOND;
        for (unsigned name = 0; name < NAME_COUNT; name++) {
            const struct name_keys *keys = &world->stores[node].names[name];
            REQUIRE(world,
                    !queue_has_waiters(keys, now_ms) && !queue_bars_readers(keys, now_ms) &&
                        entries_left_ms(&keys->alive, now_ms) == KEY_ABSENT,
                    "a waiter's key was left on n%u", node);
        }
    }
}

/* ---- At the end ---- */

static void check_race(struct world *world)
{
    const struct target *target = &world->actors[0].role.parameters.target;
    const int64_t room = target->shared ? world->actor_count : max(target->slots, 1);
    const unsigned winners = (unsigned)min(room, world->actor_count);
    REQUIRE(world, world->granted_count == winners, "%u of the contenders won, and %u should have",
            world->granted_count, winners);
    world->corners[CORNER_SPLIT] += world->value_count > world->actor_count;
}

void progress_end(struct world *world)
{
    ACTORS_EACH (actor, world) {
        REQUIRE(world, actor->has_finished, "a%u hangs", actor->id);
    }
    HOSTS_EACH (host, world) {
        REQUIRE(world, host->pending_tasks == 0, "a request of h%u never completed", host->id);
    }
    if (world->plan.scene == SCENE_RACE) {
        check_race(world);
    } else if (world->plan.scene == SCENE_CROWD) {
        check_helpers(world);
    }
}
