/* loop.c: one thread that keeps many requests in flight, through the non-blocking calls. */

#include <err.h>
#include <stdio.h>

#include "common/array.h"
#include "common/clock.h"
#include "workloads.h"

struct loop {
    const struct job *job;
    struct meter *meter;
    redlock_client *client;
    redlock_dispatcher *dispatcher;
    redlock_options options;
    int running; /* lanes */
};

/* It starts each cycle when its last one has ended. */
struct lane {
    struct loop *loop;
    int index;
    int64_t asked_us;
    char names[2][NAME_SIZE];
};

static struct loop open_loop(const struct job *job, struct meter *meter)
{
    const enum kind kind = job->trial->kind;
    struct loop loop = {job, meter, worker_open(job), .options = REDLOCK_OPTIONS_INIT};
    loop.options.ttl_ms = job->ttl_ms;
    loop.options.flags = kind == FENCED ? REDLOCK_FENCE : kind == SHARED ? REDLOCK_SHARED : 0;
    loop.options.slots = kind == SLOTS ? (uint64_t)job->trial->size : 0;
    loop.options.reentry = kind == REENTRANT;
    worker_check(redlock_dispatcher_new(loop.client, &loop.dispatcher));
    return loop;
}

static void run_until_idle(const struct loop *loop)
{
    while (loop->running > 0) {
        redlock_dispatch(loop->dispatcher, REDLOCK_FOREVER);
    }
}

/* Closing releases what is still held. */
static void close_loop(const struct loop *loop)
{
    redlock_dispatcher_free(loop->dispatcher);
    redlock_close(loop->client);
}

/* ---- Cycles ---- */

static redlock_done_fn acquired;

static void ask(struct lane *lane)
{
    struct loop *loop = lane->loop;
    const char *const names[] = {lane->names[0], lane->names[1]};
    lane->asked_us = clock_now_us();
    if (lane->asked_us >= loop->meter->end_us) {
        loop->running--;
        return;
    }
    worker_check(redlock_acquire_async(loop->dispatcher, names,
                                       loop->job->trial->kind == TWO_NAMES ? 2 : 1, &loop->options,
                                       acquired, lane));
}

static void cycle_ended(void *context, redlock_status status, redlock_lock *lock)
{
    (void)lock;
    struct lane *lane = context;
    struct meter *meter = lane->loop->meter;
    if (status == REDLOCK_OK) {
        meter->cycles[lane->index]++;
    } else if (meter->failed++ == 0) {
        warnx("%s: %s", lane->loop->job->trial->name, redlock_last_error());
    }
    ask(lane);
}

static void acquired(void *context, redlock_status status, redlock_lock *lock)
{
    struct lane *lane = context;
    histogram_add(&lane->loop->meter->times, clock_now_us() - lane->asked_us, 1);
    if (status == REDLOCK_OK) {
        worker_check(redlock_release_async(lane->loop->dispatcher, lock, cycle_ended, lane));
    } else {
        cycle_ended(lane, status, NULL);
    }
}

static void add_standing_readers(const struct loop *loop, int count)
{
    for (int i = 0; i < count; i++) {
        redlock_lock *lock;
        worker_check(redlock_acquire(loop->client, loop->job->name, loop->job->ttl_ms, PATIENCE_MS,
                                     REDLOCK_SHARED | REDLOCK_RENEW, &lock));
    }
}

void loop_work(const struct job *job, struct meter *meter)
{
    const struct trial *trial = job->trial;
    const int readers = trial->kind == SHARED ? trial->size : 0;
    struct loop loop = open_loop(job, meter);
    struct lane *lanes = array_new((size_t)trial->lanes, sizeof *lanes);
    add_standing_readers(&loop, readers);

    meter_start(meter, job);
    loop.running = trial->lanes;
    for (int i = 0; i < trial->lanes; i++) {
        lanes[i] = (struct lane){.loop = &loop, .index = i};
        snprintf(lanes[i].names[0], NAME_SIZE, readers > 0 ? "%s" : "%s:%d", job->name, i);
        snprintf(lanes[i].names[1], NAME_SIZE, "%s:%d:too", job->name, i);
        ask(&lanes[i]);
    }
    run_until_idle(&loop);
    meter_set(meter, FIGURE_FAILED, (double)meter->failed);
    meter_report(meter, trial->lanes);
    close_loop(&loop);
    free(lanes);
}

/* ---- A burst ---- */

static void granted(void *context, redlock_status status, redlock_lock *lock)
{
    (void)lock;
    struct loop *loop = context;
    loop->meter->failed += status != REDLOCK_OK;
    loop->running--;
}

void burst_work(const struct job *job, struct meter *meter)
{
    const int count = worker_lock_count(job);
    struct loop loop = open_loop(job, meter);
    loop.options.flags = REDLOCK_RENEW;
    meter_start(meter, job);
    const double empty_kib = worker_footprint().memory_kib;

    for (; loop.running < count; loop.running++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%s:%d", job->name, loop.running);
        worker_check(redlock_acquire_async(loop.dispatcher, (const char *const[]){name}, 1,
                                           &loop.options, granted, &loop));
    }
    const struct footprint pending = worker_footprint();
    run_until_idle(&loop);

    meter_set(meter, FIGURE_ACQUIRE_TIME, meter_seconds(meter));
    meter_set(meter, FIGURE_LOCKS, count);
    meter_set(meter, FIGURE_FAILED, (double)meter->failed);
    meter_set(meter, FIGURE_THREADS, pending.threads);
    meter_set(meter, FIGURE_REQUEST_BYTES, (pending.memory_kib - empty_kib) * 1024 / count);
    meter_report(meter, 0);
    close_loop(&loop);
}
