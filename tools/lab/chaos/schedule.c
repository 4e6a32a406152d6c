/* schedule.c: the faults that a seed stands for. */

#include "schedule.h"

#include "common/array.h"
#include "common/random.h"

enum { CALM_MS = 400, MIN_GAP_MS = 100, RECONNECT_MS = 1000, QUICK_RECONNECT_MS = 300 };

/* Kinds are dealt like cards, so that even a short run has each of them. */
struct deck {
    struct random random;
    enum fault_kind cards[FAULT_KINDS];
    int size;
    int left;
};

static struct deck deck_new(const struct plan *plan, bool for_workers)
{
    struct deck deck = {.random = random_new(plan->seed, for_workers)};
    for (int kind = 0; kind < FAULT_KINDS; kind++) {
        if (has_bit(plan->faults, kind) &&
            (fault_traits[kind].target == TARGET_WORKER) == for_workers) {
            deck.cards[deck.size++] = (enum fault_kind)kind;
        }
    }
    return deck;
}

static enum fault_kind deal(struct deck *deck)
{
    if (deck->left == 0) {
        deck->left = deck->size;
    }
    const int64_t drawn = random_between(&deck->random, 0, --deck->left);
    const enum fault_kind kind = deck->cards[drawn];
    deck->cards[drawn] = deck->cards[deck->left];
    deck->cards[deck->left] = kind;
    return kind;
}

static bool add_if_it_fits(struct schedule *schedule, const struct plan *plan, struct fault fault)
{
    if (fault.at_ms + fault.duration_ms > plan->duration_ms - CALM_MS) {
        return false;
    }
    size_t place = schedule->count++;
    for (; place > 0 && schedule->faults[place - 1].at_ms > fault.at_ms; place--) {
        schedule->faults[place] = schedule->faults[place - 1];
    }
    schedule->faults[place] = fault;
    return true;
}

static int64_t recovery_ms(const struct plan *plan, const struct fault *fault)
{
    if (fault_makes_young(fault->kind)) {
        return plan->youth_ms;
    }
    if (fault_traits[fault->kind].lasts) {
        return RECONNECT_MS + 2 * fault->delay_ms;
    }
    return fault->kind == FAULT_RESET ? QUICK_RECONNECT_MS : 0;
}

static uint32_t impaired_at(const struct plan *plan, const int64_t *healthy_at_ms, int64_t at_ms)
{
    uint32_t nodes = 0;
    for (int node = 0; node < plan->nodes; node++) {
        nodes |= (uint32_t)(healthy_at_ms[node] > at_ms) << node;
    }
    return nodes;
}

static uint32_t pick_nodes(const struct plan *plan, struct random *random, int count,
                           uint32_t barred)
{
    uint32_t nodes = 0;
    while (__builtin_popcount(nodes) < count) {
        nodes |= (1U << random_between(random, 0, plan->nodes - 1)) & ~barred;
    }
    return nodes;
}

static struct fault draw_node_fault(const struct plan *plan, struct deck *deck)
{
    struct fault fault = {.kind = deal(deck), .worker = NO_WORKER};
    if (fault_traits[fault.kind].lasts) {
        fault.duration_ms = random_between(&deck->random, plan->ttl_ms / 2, 2 * plan->ttl_ms);
    }
    if (fault.kind == FAULT_RESET || fault.kind == FAULT_OUTAGE) {
        fault.worker = EVERY_WORKER;
    } else if (fault_traits[fault.kind].target == TARGET_LINK) {
        fault.worker = (int)random_between(&deck->random, 0, plan->workers - 1);
    }
    if (fault.kind == FAULT_DELAY) {
        fault.delay_ms = random_between(&deck->random, 1, plan->ttl_ms / 2);
    }
    return fault;
}

static int draw_node_count(const struct plan *plan, struct random *random, enum fault_kind kind)
{
    if (kind == FAULT_OUTAGE) {
        return plan_majority(plan);
    }
    if (!fault_traits[kind].is_loss || plan->at_once <= 1) {
        return 1;
    }
    /* The most is the hardest case, so it comes more than half of the time. */
    return (int)min64(random_between(random, 1, 2L * plan->at_once), plan->at_once);
}

static void add_node_faults(struct schedule *schedule, const struct plan *plan)
{
    struct deck deck = deck_new(plan, false);
    int64_t healthy_at_ms[32] = {0};
    int64_t at_ms = CALM_MS;
    while (deck.size > 0) {
        struct fault fault = draw_node_fault(plan, &deck);
        const int count = draw_node_count(plan, &deck.random, fault.kind);
        const int64_t others = max64(plan_majority(plan) - 1 - count, 0);
        at_ms += random_between(&deck.random, MIN_GAP_MS, 3L * MIN_GAP_MS);
        while (at_ms < plan->duration_ms &&
               __builtin_popcount(impaired_at(plan, healthy_at_ms, at_ms)) > others) {
            at_ms += 10;
        }
        if (at_ms >= plan->duration_ms) {
            return;
        }
        fault.at_ms = at_ms;
        fault.nodes =
            pick_nodes(plan, &deck.random, count, impaired_at(plan, healthy_at_ms, at_ms));
        if (!add_if_it_fits(schedule, plan, fault)) {
            return;
        }
        for (int node = 0; node < plan->nodes; node++) {
            if (has_bit(fault.nodes, node)) {
                healthy_at_ms[node] = at_ms + fault.duration_ms + recovery_ms(plan, &fault);
            }
        }
    }
}

/* One at a time, so that some worker is always there to take the lock. */
static void add_worker_faults(struct schedule *schedule, const struct plan *plan)
{
    struct deck deck = deck_new(plan, true);
    const int64_t ttl_ms = plan->ttl_ms;
    int64_t at_ms = 0;
    while (deck.size > 0) {
        struct fault fault = {.kind = deal(&deck), .worker = THE_HOLDER};
        const bool kills = fault.kind == FAULT_KILL_WORKER;
        fault.at_ms = at_ms + ttl_ms + random_between(&deck.random, CALM_MS, 3L * CALM_MS);
        fault.duration_ms = kills ? random_between(&deck.random, ttl_ms / 4, ttl_ms)
                                  : random_between(&deck.random, 3 * ttl_ms / 2, 2 * ttl_ms);
        if (random_between(&deck.random, 1, 3) == 1) {
            fault.worker = (int)random_between(&deck.random, kills ? 1 : 0, plan->workers - 1);
        }
        if (!add_if_it_fits(schedule, plan, fault)) {
            return;
        }
        at_ms = fault.at_ms + fault.duration_ms;
    }
}

uint32_t schedule_default_faults(const struct plan *plan)
{
    uint32_t outside = 1U << FAULT_CLOCK_STEP; /* it needs libfaketime */
    if (plan->program != NULL) {
        /* Only a program with tokens survives the first, and one with a restart guard the rest. */
        outside |= 1U << FAULT_PAUSE_WORKER | 1U << FAULT_FORGET | 1U << FAULT_RESTART_OLD |
                   1U << FAULT_SWAP | 1U << FAULT_EVICT | 1U << FAULT_FAILOVER;
    }
    if (!plan_can_change_list(plan)) {
        outside |= 1U << FAULT_CHANGE_LIST;
    }
    if (plan->program != NULL && plan->nodes == 1) {
        outside |= 1U << FAULT_KILL | 1U << FAULT_RESTART_EMPTY; /* one node is a majority */
    }
    return ((1U << FAULT_KINDS) - 1) & ~outside;
}

struct schedule schedule_make(const struct plan *plan)
{
    const size_t capacity = 2 * (size_t)(plan->duration_ms / MIN_GAP_MS);
    struct schedule schedule = {array_new(capacity, sizeof(struct fault)), 0};
    add_worker_faults(&schedule, plan);
    add_node_faults(&schedule, plan);
    return schedule;
}

int64_t schedule_time_with_quorum_ms(const struct plan *plan)
{
    const struct schedule schedule = schedule_make(plan);
    int64_t time_ms = plan->duration_ms;
    for (const struct fault *fault = schedule.faults; fault < schedule.faults + schedule.count;
         fault++) {
        if (fault_makes_young(fault->kind) &&
            plan->nodes - __builtin_popcount(fault->nodes) < plan_majority(plan)) {
            time_ms -= min64(fault->duration_ms + plan->youth_ms, plan->duration_ms - fault->at_ms);
        }
    }
    free(schedule.faults);
    return time_ms;
}
