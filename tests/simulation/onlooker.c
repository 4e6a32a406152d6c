/* onlooker.c: a caller that watches "a", and one that lists all locks again and again; and what
 * they must be shown. */

#include <stdlib.h>
#include <string.h>

#include "simulation/world.h"

/* Has it been held for all that time, on the same quorum? The nodes are not read at one instant. */
static bool is_held_since(const struct world *world, const struct value *value, int64_t since_ns)
{
    unsigned keepers = 0;
    NODES_EACH (node, world->list) {
        keepers += value->placed_ns[node] <= since_ns && value->kept_until_ns[node] > world->now_ns;
    }
    return !lose_data(world->plan.mishaps) && world->plan.changes == 0 && !value->is_attacked &&
           value->granted_ns <= since_ns && value->claimed_until_ns > world->now_ns &&
           2 * keepers > nodeset_count(world->list);
}

static bool is_on(const struct value *value, const char *name, unsigned slot)
{
    return value->target.slot == slot && redlock__target_has_key(&value->target, name);
}

static struct value *holder_in(struct world *world, const redlock_view *view)
{
    return safety_value(world, &(struct target){.value = view->verdict->value, .value_size = 4});
}

static void check_view(struct world *world, const redlock_view *view, const char *name,
                       int64_t asked_ns)
{
    const redlock_key_state state = view->verdict->state;
    for (unsigned i = 0; i < world->granted_count && state != REDLOCK_KEY_UNKNOWN; i++) {
        const struct value *value = world->granted[i];
        const bool is_shown = value->target.shared
                                  ? state == REDLOCK_KEY_SHARED
                                  : state == REDLOCK_KEY_HELD && holder_in(world, view) == value;
        REQUIRE(world,
                is_shown || !is_on(value, name, view->slot) ||
                    !is_held_since(world, value, asked_ns),
                "a view of %s does not show v%u, which held it throughout", name, value->id);
    }
}

/* ---- Watching ---- */

static task_fn seen;

static void watch(struct onlooker *onlooker, const redlock_view *last)
{
    const struct target target = redlock__target_of("a");
    onlooker->watched_ns = onlooker->host->world->now_ns;
    redlock__watch_init(&onlooker->watcher.watch, &target, last);
    host_submit(onlooker->host, &onlooker->watcher, seen);
}

static void seen(struct world *world, struct task *task)
{
    struct onlooker *onlooker = &world->onlooker;
    redlock_view *view = task->watch.view;
    if (view != NULL) {
        REACHED(world, VIEW);
        onlooker->state = view->verdict->state;
        onlooker->holder = onlooker->state == REDLOCK_KEY_HELD ? holder_in(world, view) : NULL;
        TRACE(world, "h%u sees a in state %d, as %.4s", onlooker->host->id, onlooker->state,
              view->verdict->value);
        check_view(world, view, "a", onlooker->watched_ns);
        watch(onlooker, view);
        free(view);
    }
}

void onlooker_check_release(struct world *world, const struct value *value)
{
    const struct onlooker *onlooker = &world->onlooker;
    if (onlooker->host != NULL && world->plan.scene == SCENE_RACE && is_on(value, "a", 0)) {
        REACHED(world, WATCHED);
        REQUIRE(world,
                value->target.shared ? onlooker->state == REDLOCK_KEY_SHARED
                                     : onlooker->holder == value,
                "the watcher was never shown v%u", value->id);
    }
}

/* ---- Listing ---- */

static void list(struct world *world, const struct happening *happening);

static void check_list(struct world *world, const struct onlooker *onlooker)
{
    for (unsigned i = 0; i < world->granted_count; i++) {
        const struct value *value = world->granted[i];
        if (is_held_since(world, value, onlooker->listed_ns)) {
            const unsigned times = onlooker->times[name_of(value->target.keys)][value->target.slot];
            REACHED(world, LISTED);
            REQUIRE(world, times == 1, "v%u was held throughout, and listed %u times", value->id,
                    times);
        }
    }
}

static void paged(struct world *world, struct task *task)
{
    struct onlooker *onlooker = &world->onlooker;
    LIST_EACH (link, &task->scan.page) {
        const struct scanned_lock *lock = CONTAINER_OF(link, struct scanned_lock, link);
        TRACE(world, "h%u lists %s, slot %u", onlooker->host->id, lock->key, lock->view->slot);
        check_view(world, lock->view, lock->key, onlooker->listed_ns);
        onlooker->times[name_of(lock->key)][lock->view->slot]++;
    }
    redlock__scan_turn_page(&task->scan);
    if (task->request.status == REDLOCK_OK && !task->scan.is_complete) {
        host_submit(onlooker->host, task, paged);
        return;
    }
    if (task->request.status == REDLOCK_OK) {
        check_list(world, onlooker);
    }
    redlock__scan_end(&task->scan);
    world_schedule(world, world->now_ns + up_to(world, world->plan.shortest_ttl_ns),
                   (struct happening){list, .host = onlooker->host});
}

static void list(struct world *world, const struct happening *happening)
{
    struct onlooker *onlooker = &world->onlooker;
    if (!happening->host->is_closing) {
        onlooker->listed_ns = world->now_ns;
        memset(onlooker->times, 0, sizeof onlooker->times);
        redlock__scan_init(&onlooker->lister.scan, "*");
        host_submit(happening->host, &onlooker->lister, paged);
    }
}

void onlooker_begin(struct world *world)
{
    if (odds(world, 24)) {
        world->onlooker.host = &world->hosts[below(world, world->plan.host_count)];
        watch(&world->onlooker, NULL);
        list(world, &(struct happening){.host = world->onlooker.host});
    }
}
