/* cycles.c: threads of one client that acquire and release as fast as they can. */

#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "workloads.h"

enum { HOLD_MS = 1 };

struct lane {
    const struct job *job;
    struct meter *meter;
    redlock_client *client;
    pthread_barrier_t *gate;
    int index;
    pthread_t thread;
};

static unsigned flags_of(const struct trial *trial)
{
    return trial->kind == FENCED ? REDLOCK_FENCE : 0;
}

/* Returns whether the cycle was completed. */
static bool cycle(const struct lane *lane, const char *name, int64_t now_us)
{
    const struct trial *trial = lane->job->trial;
    struct meter *meter = lane->meter;
    bool has_rivals = trial->contenders > 0;
    int64_t wait_ms =
        has_rivals && now_us < meter->end_us ? (meter->end_us - now_us) / 1000 + 1 : 0;

    redlock_lock *lock;
    redlock_status status =
        library.acquire(lane->client, name, lane->job->ttl_ms, wait_ms, flags_of(trial), &lock);
    /* A wait that the end of the trial cuts short counts too, or starvation would not show. */
    histogram_add(&meter->times, clock_now_us() - now_us, 1);
    if (status == REDLOCK_BUSY && has_rivals) {
        return false;
    }
    if (status == REDLOCK_OK) {
        if (has_rivals) {
            clock_sleep_ms(HOLD_MS);
        }
        status = library.release(lock);
    }
    if (status != REDLOCK_OK && meter->failed++ == 0) {
        warnx("%s: %s", trial->name, library.last_error());
    }
    return status == REDLOCK_OK;
}

static void *run_lane(void *argument)
{
    const struct lane *lane = argument;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s:%d", lane->job->name, lane->index);

    pthread_barrier_wait(lane->gate);
    int64_t cycles = 0;
    int64_t now_us = clock_now_us();
    do {
        cycles += cycle(lane, name, now_us);
        now_us = clock_now_us();
    } while (now_us < lane->meter->end_us);
    lane->meter->cycles[lane->index] = cycles;
    pthread_barrier_wait(lane->gate);
    /* The thread lingers while the memory, with its stack, is read. */
    pthread_barrier_wait(lane->gate);
    return NULL;
}

static void warm_up(const struct job *job, redlock_client *client)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s:warm:%d", job->name, getpid());
    redlock_lock *lock;
    worker_check(
        library.acquire(client, name, job->ttl_ms, PATIENCE_MS, flags_of(job->trial), &lock));
    library.release(lock);
}

void cycles_work(const struct job *job, struct meter *meter)
{
    int threads = job->trial->lanes;
    redlock_client *client = worker_open(job);
    warm_up(job, client);

    pthread_barrier_t gate;
    pthread_barrier_init(&gate, NULL, (unsigned)threads + 1);
    struct lane lanes[LANES_MAX];
    for (int i = 0; i < threads; i++) {
        lanes[i] =
            (struct lane){.job = job, .meter = meter, .client = client, .gate = &gate, .index = i};
        lanes[i].thread = worker_thread(run_lane, &lanes[i]);
    }

    meter_start(meter, job);
    pthread_barrier_wait(&gate);
    clock_sleep_until_us((meter->start_us + meter->end_us) / 2);
    double halfway_kib = worker_footprint().memory_kib;
    pthread_barrier_wait(&gate);
    if (job->trial->contenders == 0) {
        double memory_kib = worker_footprint().memory_kib;
        meter_set(meter, FIGURE_MEMORY, memory_kib);
        meter_set(meter, FIGURE_GROWTH, memory_kib - halfway_kib);
    }
    meter_set(meter, FIGURE_FAILED, (double)meter->failed);
    meter_report(meter, threads);

    pthread_barrier_wait(&gate);
    for (int i = 0; i < threads; i++) {
        pthread_join(lanes[i].thread, NULL);
    }
    pthread_barrier_destroy(&gate);
    library.close(client);
}
