/* changes.c: changes the node list as the manual says: one node at a time, each host at a moment of
 * its own, and the next change only when all have made the last and the longest ttl has passed. */

#include "simulation/world.h"

static happen_fn change_list;

static int64_t pace_ns(const struct world *world)
{
    return min(world->plan.shortest_ttl_ns / 2, SECOND);
}

static void follow(struct world *world, const struct happening *happening)
{
    if (!happening->host->is_closing && !host_reconfigure(happening->host, world->list)) {
        world_schedule(world, world->now_ns + pace_ns(world), *happening);
    }
}

static void await_hosts(struct world *world, const struct happening *happening)
{
    HOSTS_EACH (host, world) {
        /* One that is closing keeps its list, and its keys last for a ttl at most. */
        if (!host->is_closing && (host->list != world->list || !host_has_left_last_list(host))) {
            world_schedule(world, world->now_ns + pace_ns(world), *happening);
            return;
        }
    }
    world_schedule(world, world->now_ns + world->plan.longest_ttl_ns,
                   (struct happening){change_list, .number = happening->number});
}

static void change_list(struct world *world, const struct happening *happening)
{
    const struct plan *plan = &world->plan;
    const unsigned fewest = plan->scene == SCENE_KEEPER ? 3 : 1;
    if (nodeset_count(world->list) > fewest && odds(world, 128)) {
        world->list &= ~nodeset_of(some_node(world, world->list));
    } else {
        world->list |= nodeset_of(nodeset_count(plan->first_list) + happening->number);
    }
    TRACE(world, "the list becomes %s", trace_nodes(world->list).text);
    HOSTS_EACH (host, world) {
        world_schedule(world, world->now_ns + up_to(world, 3 * pace_ns(world)),
                       (struct happening){follow, .host = host});
    }
    if (happening->number + 1 < plan->changes) {
        world_schedule(world, world->now_ns,
                       (struct happening){await_hosts, .number = happening->number + 1});
    }
}

void changes_begin(struct world *world)
{
    if (world->plan.changes > 0) {
        world_schedule(world, up_to(world, 2 * pace_ns(world)),
                       (struct happening){.happen = change_list});
    }
}
