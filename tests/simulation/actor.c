/* actor.c: a caller of the library. It acquires or adopts, holds for a while, releases or detaches,
 * and starts again. */

#include "simulation/world.h"

static happen_fn start_turn;
static happen_fn go_on_holding;

static struct actor *actor_of(struct task *task)
{
    return CONTAINER_OF(task, struct actor, task);
}

static bool has_whim(struct world *world)
{
    return is_stormy(world) && odds(world, world->plan.whim_odds);
}

static void later(struct world *world, struct actor *actor, int64_t at_ns, happen_fn *happen)
{
    world_schedule(world, at_ns,
                   (struct happening){happen, actor->host, .actor = actor, .number = actor->turn});
}

static void submit(struct world *world, struct actor *actor, task_fn *done)
{
    actor->task.request.urgent = odds(world, 128);
    host_submit(actor->host, &actor->task, done);
}

static void rest(struct world *world, struct actor *actor)
{
    actor->turn++;
    later(world, actor, world->now_ns + up_to(world, 2 * actor->role.rest_ns), start_turn);
}

/* ---- Holding ---- */

static void released(struct world *world, struct task *task)
{
    progress_released(world, actor_of(task), task->request.status);
    rest(world, actor_of(task));
}

static void detached(struct world *world, struct task *task)
{
    world->detached = actor_of(task)->value;
    actor_of(task)->value = NULL;
    rest(world, actor_of(task));
}

static void end_handle(struct world *world, struct actor *actor)
{
    struct hold *hold = actor->hold;
    struct value *value = actor->value;
    /* Closing has released the lock, and one that is released may not be handed on. */
    const bool detaches =
        actor->role.parameters.reentry == 0 && has_whim(world) && !actor->host->is_closing;
    TRACE(world, "a%u %s v%u", actor->id, detaches ? "detaches" : "releases", value->id);
    onlooker_check_release(world, value);
    actor->hold = NULL;
    value->handles--;
    if (detaches) {
        value->is_handed_on = true;
        redlock__detach_init(&actor->task.detach, hold);
        submit(world, actor, detached);
        return;
    }
    actor->value = NULL;
    value->claimed_until_ns = value->handles > 0 ? value->claimed_until_ns : 0;
    redlock__release_init(&actor->task.release, hold);
    submit(world, actor, released);
}

static void keep_holding(struct world *world, struct actor *actor)
{
    const int64_t left_ns = actor->give_up_ns - world->now_ns;
    later(world, actor, world->now_ns + (has_whim(world) ? up_to(world, left_ns) : left_ns),
          go_on_holding);
}

static void extended(struct world *world, struct task *task)
{
    keep_holding(world, actor_of(task));
}

static void go_on_holding(struct world *world, const struct happening *happening)
{
    struct actor *actor = happening->actor;
    if (world->now_ns >= actor->give_up_ns) {
        end_handle(world, actor);
        return;
    }
    const int64_t ttl_ns = plan_ttl(world);
    TRACE(world, "a%u extends v%u by %.0f ms", actor->id, actor->value->id, in_ms(ttl_ns));
    redlock__extend_init(&actor->task.extend, actor->hold, ttl_ns);
    submit(world, actor, extended);
}

static void take_handle(struct world *world, struct actor *actor, struct hold *hold)
{
    const int64_t hold_ns = actor->role.hold_ns;
    actor->hold = hold;
    actor->value = safety_value(world, &hold->target);
    actor->value->handles++;
    actor->seen_until_ns = LONG_AGO;
    actor->seen_list = 0;
    actor->was_reclaiming = false;
    actor->give_up_ns = world->now_ns + hold_ns - (is_stormy(world) ? up_to(world, hold_ns) : 0);
    safety_granted(world, actor);
    safety_observe(world, actor);
    keep_holding(world, actor);
}

/* ---- Getting a handle ---- */

static void adopted(struct world *world, struct task *task)
{
    if (task->request.status == REDLOCK_OK) {
        REACHED(world, ADOPTION);
        take_handle(world, actor_of(task), task->adopt.hold);
    } else {
        rest(world, actor_of(task));
    }
}

static void adopt(struct world *world, struct actor *actor)
{
    struct parameters parameters = {.target = world->detached->target,
                                    .ttl_ns = actor->role.parameters.ttl_ns,
                                    .renews = actor->role.parameters.renews};
    parameters.target.slot = 0;
    TRACE(world, "a%u adopts v%u", actor->id, world->detached->id);
    world->detached = NULL;
    redlock__adopt_init(&actor->task.adopt, &parameters);
    submit(world, actor, adopted);
}

static void acquired(struct world *world, struct task *task)
{
    struct actor *actor = actor_of(task);
    if (task->request.status == REDLOCK_OK) {
        const bool cancelled = has_whim(world);
        host_step(actor->host, &(struct event){EVENT_CLAIM, .claim = {&task->acquire, cancelled}});
        if (task->request.status != REDLOCK_OK) { /* it completes again */
            REACHED(world, UNCLAIMED);
            task->is_pending = true;
            actor->host->pending_tasks++;
            return;
        }
    }
    task->is_acquire = false;
    progress_acquired(world, actor, task->request.status);
    if (task->request.status == REDLOCK_OK) {
        take_handle(world, actor, task->acquire.hold);
    } else {
        rest(world, actor);
    }
}

static void cancel(struct world *world, const struct happening *happening)
{
    struct actor *actor = happening->actor;
    if (actor->turn == happening->number && actor->task.is_acquire) {
        TRACE(world, "a%u cancels its acquire", actor->id);
        host_step(actor->host, &(struct event){odds(world, 128) ? EVENT_CANCEL : EVENT_ABANDON,
                                               .request = &actor->task.request});
    }
}

static void acquire(struct world *world, struct actor *actor)
{
    const struct role *role = &actor->role;
    TRACE(world, "a%u on h%u asks for %s%s", actor->id, actor->host->id,
          trace_target(&role->parameters.target).text, role->wait_ns > 0 ? ", and will wait" : "");
    actor->asked_ns = world->now_ns;
    actor->task.is_acquire = true;
    redlock__acquire_init(&actor->task.acquire, &role->parameters, role->wait_ns);
    if (has_whim(world)) {
        later(world, actor, world->now_ns + up_to(world, 4 * world->plan.latency_ns), cancel);
    }
    submit(world, actor, acquired);
}

/* ---- Turns ---- */

static bool has_turns_left(struct world *world, const struct actor *actor)
{
    if (actor->host->is_closing || actor->role.turns > 0) {
        return !actor->host->is_closing && actor->turn < actor->role.turns;
    }
    ACTORS_EACH (other, world) {
        if (other->role.turns > 0 && !other->has_finished) {
            return true;
        }
    }
    return is_stormy(world);
}

static void close_hosts(struct world *world, const struct happening *happening)
{
    (void)happening;
    HOSTS_EACH (host, world) {
        host_close(host);
    }
}

static void finish(struct world *world, struct actor *actor)
{
    actor->has_finished = true;
    ACTORS_EACH (other, world) {
        if (!other->has_finished) {
            return;
        }
    }
    world->finished_ns = world->now_ns;
    world_schedule(world, world->now_ns + up_to(world, 8 * world->plan.latency_ns),
                   (struct happening){.happen = close_hosts});
}

static void start_turn(struct world *world, const struct happening *happening)
{
    struct actor *actor = happening->actor;
    if (!has_turns_left(world, actor)) {
        finish(world, actor);
    } else if (world->detached != NULL && odds(world, 192)) {
        adopt(world, actor);
    } else {
        acquire(world, actor);
    }
}

void actor_begin(struct world *world, struct actor *actor)
{
    later(world, actor, actor->role.start_ns, start_turn);
}
