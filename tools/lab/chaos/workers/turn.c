/* turn.c: draws a built-in worker's turns, for each kind of lock. */

#include "turn.h"

static bool chance(struct random *random, int percent)
{
    return random_between(random, 1, 100) <= percent;
}

/* One name or two, in either order. */
static void draw_names(struct turn *turn, struct random *random)
{
    static const char *const names[RESOURCES] = {LOCK_NAME, LOCK_NAME "-2", LOCK_NAME "-3"};
    turn->name_count = 2;
    turn->resources = 0;
    for (size_t i = 0; i < turn->name_count; i++) {
        const int64_t drawn = random_between(random, 0, RESOURCES - 1);
        turn->names[i] = names[drawn];
        turn->resources |= 1U << drawn;
    }
}

static void draw_kind(struct turn *turn, enum lock_kind kind, struct random *random)
{
    if (kind == KIND_NAMES) {
        draw_names(turn, random);
    } else if (kind == KIND_SHARED && chance(random, 60)) {
        turn->options.flags = (turn->options.flags & ~(unsigned)REDLOCK_FENCE) | REDLOCK_SHARED;
    } else if (kind == KIND_SLOTS) {
        turn->options.slots = SLOTS;
    } else if (kind == KIND_REENTRY) {
        turn->options.reentry = 1; /* in every worker, which must not let them share */
    }
}

struct turn turn_plain(const struct plan *plan)
{
    return (struct turn){.names = {LOCK_NAME},
                         .name_count = 1,
                         .resources = 1,
                         .options = {.size = sizeof(redlock_options), .ttl_ms = plan->ttl_ms}};
}

/* Most turns are short, for many handovers. A few outlast the ttl, and must be kept alive. */
struct turn turn_draw(const struct plan *plan, struct random *random)
{
    const int64_t ttl_ms = plan->ttl_ms;
    struct turn turn = turn_plain(plan);
    turn.options.wait_ms = chance(random, 60) ? 4 * ttl_ms : 0;
    turn.options.flags = chance(random, 70) ? REDLOCK_FENCE : 0;
    turn.work_ms = random_between(random, 0, ttl_ms / 25);
    if (chance(random, 30)) {
        turn.extends = chance(random, 50);
        turn.options.flags |= turn.extends ? 0 : REDLOCK_RENEW;
        turn.work_ms =
            chance(random, 8) ? random_between(random, ttl_ms, 3 * ttl_ms / 2) : turn.work_ms;
    }
    draw_kind(&turn, plan->kind, random);
    return turn;
}
