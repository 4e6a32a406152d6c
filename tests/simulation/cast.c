/* cast.c: draws the actors of a scene, and what each of them wants. */

#include "simulation/world.h"

enum kind { KIND_PLAIN, KIND_OTHER_NAME, KIND_BOTH_NAMES, KIND_SHARED, KIND_SLOTS, KIND_REENTRANT };

static struct parameters parameters_for(enum kind kind, unsigned slots, bool fenced, int64_t ttl_ns)
{
    struct parameters parameters = {.target =
                                        redlock__target_of(kind == KIND_OTHER_NAME ? "b" : "a"),
                                    .ttl_ns = ttl_ns,
                                    .reentry = kind == KIND_REENTRANT,
                                    .renews = true,
                                    .fenced = fenced && kind != KIND_SHARED};
    if (kind == KIND_BOTH_NAMES) {
        parameters.target.keys = "a\0b";
        parameters.target.keys_size = sizeof "a\0b";
        parameters.target.key_count = 2;
    }
    parameters.target.shared = kind == KIND_SHARED;
    parameters.target.slots = (uint16_t)(kind == KIND_SLOTS ? slots : 0);
    return parameters;
}

/* One of the kinds that meet in a schedule with this theme. */
static enum kind kind_for(struct world *world, enum kind theme)
{
    if (theme == KIND_BOTH_NAMES) {
        return ONE_OF(world, enum kind, KIND_PLAIN, KIND_OTHER_NAME, theme, theme);
    }
    /* Two who keep re-entering one hold never let it go. */
    const bool may_starve = theme == KIND_REENTRANT && world->plan.scene == SCENE_CROWD;
    return odds(world, 176) && !may_starve ? theme : KIND_PLAIN;
}

static void cast_storm(struct world *world, struct actor *actor, bool has_cooldown)
{
    const struct plan *plan = &world->plan;
    struct role *role = &actor->role;
    if (plan->ambush) {
        role->parameters.ttl_ns = actor->id == 0 ? plan->longest_ttl_ns : plan->shortest_ttl_ns;
    }
    const int64_t ttl_ns = role->parameters.ttl_ns;
    role->parameters.renews = plan->ambush || role->parameters.reentry != 0 || odds(world, 176);
    role->parameters.max_hold_ns = odds(world, plan->whim_odds) ? 1 + up_to(world, 2 * ttl_ns) : 0;
    role->wait_ns = plan->ambush ? 0 : ONE_OF(world, int64_t, 0, 0, 0, 0, 0, ttl_ns, NEVER);
    role->start_ns = up_to(world, plan->shortest_ttl_ns / 2);
    role->hold_ns = ttl_ns * ONE_OF(world, int64_t, plan->ambush ? 16 : 1, 8, 16) / 8;
    role->rest_ns = plan->shortest_ttl_ns / 3;
    if (has_cooldown) {
        role->parameters.cooldown_ms = ONE_OF(world, int64_t, 1, 4) * ttl_ns / 2 / MILLISECOND;
        role->hold_ns /= 8;
    }
}

static void cast_crowd(struct world *world, struct actor *actor)
{
    struct role *role = &actor->role;
    role->wait_ns = NEVER;
    role->start_ns = up_to(world, 300 * MILLISECOND);
    role->hold_ns = ONE_OF(world, int64_t, 20, 100, 300) * MILLISECOND;
    role->turns = actor->id == 0 || odds(world, 64) ? 1 + below(world, 2) : 0;
}

void cast_draw(struct world *world)
{
    const struct plan *plan = &world->plan;
    const enum kind theme = plan->ambush
                                ? KIND_PLAIN
                                : ONE_OF(world, enum kind, KIND_PLAIN, KIND_PLAIN, KIND_BOTH_NAMES,
                                         KIND_SHARED, KIND_SLOTS, KIND_REENTRANT);
    const unsigned slots = 2 + below(world, SLOT_COUNT - 1);
    const unsigned fence_odds =
        has_mishap(plan->mishaps, MISHAP_DELETION) ? 256 : ONE_OF(world, unsigned, 0, 0, 128, 256);
    const bool is_mixed =
        !plan->ambush && (plan->scene == SCENE_STORM || plan->scene == SCENE_CROWD);
    const bool has_cooldowns =
        is_mixed && theme <= KIND_BOTH_NAMES && odds(world, lose_data(plan->mishaps) ? 32 : 160);
    world->actor_count = plan->host_count +
                         (is_mixed ? ONE_OF(world, unsigned, theme == KIND_REENTRANT, 0, 1, 2) : 0);

    ACTORS_EACH (actor, world) {
        actor->id = (unsigned)(actor - world->actors);
        actor->host = &world->hosts[actor->id % plan->host_count];
        const bool is_standby = plan->scene == SCENE_KEEPER && actor->id > 0;
        const enum kind kind = is_mixed ? kind_for(world, theme) : is_standby ? KIND_PLAIN : theme;
        const bool fenced = odds(world, fence_odds);
        struct role *role = &actor->role;
        *role = (struct role){.parameters = parameters_for(kind, slots, fenced, plan_ttl(world)),
                              .start_ns = 300 * MILLISECOND,
                              .turns = plan->scene != SCENE_STORM};
        if (plan->scene == SCENE_STORM) {
            cast_storm(world, actor, has_cooldowns);
        } else if (plan->scene == SCENE_CROWD) {
            cast_crowd(world, actor);
        } else if (is_standby) {
            role->start_ns = SECOND;
            role->wait_ns = NEVER;
        } else {
            role->hold_ns = plan->calm_ns + 2 * SECOND;
            /* One that is not renewed reclaims too; but it does not follow a change of the list. */
            role->parameters.renews = role->parameters.ttl_ns < 2 * role->hold_ns ||
                                      plan->changes > 0 || odds(world, 128);
        }
    }
}
