/* builtin.c: the lab's own worker, which uses libredlock and records all that it is told. */

#include "builtin.h"

#include "common/child.h"
#include "common/descriptors.h"
#include "turn.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

enum { LIST_DELAY_MAX_MS = 200 };

struct worker {
    const struct plan *plan;
    const struct testbed *testbed;
    redlock_client *client;
    struct shared *shared;
    struct journal journal;
    int index;
    int serial; /* differs each time that a worker is started */
};

struct hold {
    const struct worker *worker;
    redlock_lock *lock;
    uint32_t number;
    uint32_t resources;
    int64_t until_us;
};

static int64_t now_us(const struct worker *worker)
{
    return shared_now_us(worker->shared);
}

static void record(const struct hold *hold, struct event event)
{
    event.worker = hold->worker->index;
    event.hold = hold->number;
    history_append(&hold->worker->journal, &event);
}

/* Ends the worker on a status that no fault excuses. */
static redlock_status checked(const struct worker *worker, redlock_status status)
{
    if (status == REDLOCK_INVALID || status == REDLOCK_SYSTEM || status == REDLOCK_CANCELLED) {
        errx(EX_SOFTWARE, "worker %d: %s", worker->index + 1, redlock_last_error());
    }
    return status;
}

/* The clock is read first, so a pause in between can only shorten what is claimed. */
static struct event read_validity(const struct hold *hold, enum event_type type)
{
    const int64_t at_us = now_us(hold->worker);
    const int64_t left_us = redlock_validity_ms(hold->lock) * 1000;
    return (struct event){.type = type, .at_us = at_us, .until_us = at_us + left_us};
}

/* Takes the lock again and releases the first handle, after which the second must still hold it. */
static void reenter(struct hold *hold, const struct turn *turn)
{
    redlock_lock *inner = NULL;
    const redlock_status status =
        redlock_acquire_with(hold->worker->client, LOCK_NAME, &turn->options, &inner);
    if (status == REDLOCK_OK) {
        checked(hold->worker, redlock_release(hold->lock));
        hold->lock = inner;
    } else if (status != REDLOCK_LOST) {
        errx(EX_SOFTWARE, "worker %d cannot re-enter: %s", hold->worker->index + 1,
             redlock_last_error());
    }
}

static uint32_t resources_of(const struct hold *hold, const struct turn *turn)
{
    const unsigned slot = redlock_slot(hold->lock);
    if (slot >= SLOTS) {
        errx(EX_SOFTWARE, "worker %d got slot %u of %d", hold->worker->index + 1, slot, SLOTS);
    }
    return turn->resources << slot;
}

static bool acquire(struct hold *hold, const struct turn *turn)
{
    const struct worker *worker = hold->worker;
    const unsigned flags = turn->options.flags;
    const int64_t asked_us = now_us(worker);
    const redlock_status status =
        checked(worker, redlock_acquire_all(worker->client, turn->names, turn->name_count,
                                            &turn->options, &hold->lock));
    if (status != REDLOCK_OK) {
        record(hold, (struct event){.type = EVENT_REFUSAL,
                                    .since_us = asked_us,
                                    .at_us = now_us(worker),
                                    .detail = (int)status});
        worker->shared->refusals++;
        return false;
    }
    struct event grant = read_validity(hold, EVENT_GRANT);
    grant.since_us = asked_us;
    grant.detail = turn->extends || (flags & REDLOCK_RENEW) != 0 ? GRANT_KEPT_ALIVE : 0;
    grant.detail |= (flags & REDLOCK_SHARED) != 0 ? GRANT_SHARED : 0;
    grant.resources = hold->resources = resources_of(hold, turn);
    grant.token = redlock_fence(hold->lock);
    if ((flags & REDLOCK_FENCE) != 0 && grant.token == 0) {
        errx(EX_SOFTWARE, "worker %d: a fenced grant has no token", worker->index + 1);
    }
    hold->number = worker->shared->grants++;
    hold->until_us = grant.until_us;
    record(hold, grant);
    return true;
}

/* Records an extension or the loss. */
static bool still_held(struct hold *hold)
{
    enum { ROUNDING_US = 2000 };
    struct event event = read_validity(hold, EVENT_EXTEND);
    if (event.until_us == event.at_us) {
        record(hold, (struct event){.type = EVENT_LOSS, .at_us = event.at_us});
        return false;
    }
    if (event.until_us > hold->until_us + ROUNDING_US) {
        hold->until_us = event.until_us;
        record(hold, event);
    }
    return true;
}

static void write_to_resource(const struct hold *hold, int resource)
{
    struct shared *shared = hold->worker->shared;
    struct event event = {.type = EVENT_WRITE,
                          .since_us = now_us(hold->worker),
                          .token = redlock_fence(hold->lock),
                          .resources = 1U << resource};
    uint64_t largest = shared->store[resource];
    while (event.token > largest &&
           !atomic_compare_exchange_weak(&shared->store[resource], &largest, event.token)) {
    }
    event.detail = event.token >= largest;
    event.at_us = now_us(hold->worker);
    record(hold, event);
    shared->writes++;
}

/* A hold's first write is its stamp, which shuts out earlier holders before it would read. Neither
 * write asks whether the lock is still held: a pause could always come just after. */
static void write_to_store(const struct hold *hold)
{
    for (int resource = 0; resource < RESOURCES; resource++) {
        if (redlock_fence(hold->lock) != 0 && has_bit(hold->resources, resource)) {
            write_to_resource(hold, resource);
        }
    }
}

static void work(struct hold *hold, const struct turn *turn)
{
    enum { STEP_MS = 20 };
    const struct worker *worker = hold->worker;
    const int64_t ttl_ms = worker->plan->ttl_ms;
    const int64_t end_us = now_us(worker) + turn->work_ms * 1000;
    int64_t extend_us = 0;
    do {
        const int64_t left_ms = (end_us - now_us(worker)) / 1000 + 1;
        clock_sleep_ms(left_ms < STEP_MS ? left_ms : STEP_MS);
        if (turn->extends && now_us(worker) >= extend_us) {
            checked(worker, redlock_extend(hold->lock, ttl_ms));
            extend_us = now_us(worker) + ttl_ms * 1000 / 4;
        }
    } while (still_held(hold) && now_us(worker) < end_us && !worker->shared->stopping);
}

static bool take_turn(const struct worker *worker, const struct turn *turn)
{
    struct hold hold = {.worker = worker};
    if (!acquire(&hold, turn)) {
        return false;
    }
    if (turn->options.reentry != 0) {
        reenter(&hold, turn);
    }
    const unsigned bit = redlock_fence(hold.lock) != 0 ? 1U << worker->index : 0;
    write_to_store(&hold);
    worker->shared->writers |= bit;
    work(&hold, turn);
    worker->shared->writers &= ~bit;
    write_to_store(&hold);
    record(&hold, (struct event){.type = EVENT_RELEASE, .at_us = now_us(worker)});
    if (checked(worker, redlock_release(hold.lock)) == REDLOCK_OK) {
        record(&hold, (struct event){.type = EVENT_RELEASED, .at_us = now_us(worker)});
    }
    return true;
}

static void take_turns(const struct worker *worker)
{
    struct random random = random_new(worker->plan->seed, 2 + worker->serial);
    while (!worker->shared->stopping) {
        const struct turn turn = turn_draw(worker->plan, &random);
        take_turn(worker, &turn);
        clock_sleep_ms(random_between(&random, 0, worker->plan->ttl_ms / 8));
    }
}

/* Told to stop, it tries on: the other worker is only then releasing, and nodes may be young. */
static void take_one_turn(const struct worker *worker)
{
    struct turn turn = turn_plain(worker->plan);
    turn.options.flags = REDLOCK_FENCE;
    turn.work_ms = INT32_MAX;
    int64_t left_ms = worker->plan->youth_ms + worker->plan->bound_ms;
    while (left_ms > 0 && !take_turn(worker, &turn)) {
        clock_sleep_ms(SCENARIO_RETRY_MS);
        left_ms -= worker->shared->stopping ? SCENARIO_RETRY_MS : 0;
    }
}

/* A thread that follows each change of the list at a moment of its own, whatever the turn. */
static void *follow_the_list(void *argument)
{
    const struct worker *worker = argument;
    struct shared *shared = worker->shared;
    struct random random = random_new(worker->plan->seed, -1 - worker->serial);
    while (!shared->stopping) {
        const uint32_t listed = shared->listed;
        clock_sleep_ms(random_between(&random, 1, LIST_DELAY_MAX_MS));
        if (listed == shared->listed_by[worker->index]) {
            continue;
        }
        const struct node_list nodes = testbed_some_nodes(worker->testbed, worker->index, listed);
        if (checked(worker, redlock_reconfigure(worker->client, nodes.text, NULL)) == REDLOCK_OK) {
            shared->listed_by[worker->index] = listed;
            record(&(struct hold){.worker = worker},
                   (struct event){.type = EVENT_LIST, .at_us = now_us(worker), .nodes = listed});
        }
    }
    return NULL;
}

static void take_turns_and_follow_the_list(struct worker *worker)
{
    pthread_t follower;
    if (pthread_create(&follower, NULL, follow_the_list, worker) != 0) {
        errx(EX_OSERR, "worker %d cannot start a thread", worker->index + 1);
    }
    take_turns(worker);
    pthread_join(follower, NULL);
}

pid_t builtin_start(const struct run *run, int index)
{
    enum { JOURNAL = 3 };
    const uint32_t listed = run->shared->listed;
    const struct node_list nodes = testbed_some_nodes(&run->testbed, index, listed);
    run->shared->listed_by[index] = listed;
    const pid_t pid = child_fork();
    if (pid != 0) {
        return pid;
    }
    /* So that the descriptors that are counted are its own. */
    descriptor_move(run->journal.events, JOURNAL);
    descriptors_close_from(JOURNAL + 1);
    struct worker worker = {.plan = run->plan,
                            .testbed = &run->testbed,
                            .shared = run->shared,
                            .journal = {JOURNAL, -1},
                            .index = index,
                            .serial = run->workers_started};
    checked(&worker, redlock_open(nodes.text, run->plan->config, &worker.client));
    if (run->plan->scenario == NULL) {
        take_turns_and_follow_the_list(&worker);
    } else {
        take_one_turn(&worker);
    }
    redlock_close(worker.client);
    exit(EXIT_SUCCESS);
}

/* In a child, so that the lab itself never has the library's threads. */
bool builtin_accepts_settings(const struct run *run)
{
    const pid_t pid = child_fork();
    if (pid != 0) {
        return child_wait(pid) != EX_CONFIG;
    }
    redlock_client *client = NULL;
    redlock_lock *lock = NULL;
    redlock_status status =
        redlock_open(cluster_nodes(run->testbed.cluster), run->plan->config, &client);
    if (status == REDLOCK_OK) {
        status = redlock_acquire(client, LOCK_NAME, run->plan->ttl_ms, 0, 0, &lock);
    }
    if (status == REDLOCK_INVALID) {
        warnx("%s", redlock_last_error());
    }
    redlock_release(lock);
    redlock_close(client);
    _exit(status == REDLOCK_INVALID ? EX_CONFIG : EXIT_SUCCESS);
}
