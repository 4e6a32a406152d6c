/* scale.c: one client renews many locks: on healthy nodes, or while the first restarts empty. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "common/clock.h"
#include "common/numbers.h"
#include "direct.h"
#include "workloads.h"

enum { SAMPLE_MS = 50 };

struct hoard {
    const struct job *job;
    redlock_client *client;
    int count;
    redlock_lock **locks;
    _Atomic int next; /* the lock that the next free thread takes on */
    _Atomic int lost;
};

static void name_lock(const struct hoard *hoard, int index, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s:%d", hoard->job->name, index);
}

static void *acquire_some(void *argument)
{
    struct hoard *hoard = argument;
    for (int i = hoard->next++; i < hoard->count; i = hoard->next++) {
        char name[NAME_SIZE];
        name_lock(hoard, i, name);
        worker_check(library.acquire(hoard->client, name, hoard->job->ttl_ms, PATIENCE_MS,
                                     REDLOCK_RENEW, &hoard->locks[i]));
    }
    return NULL;
}

static void *release_some(void *argument)
{
    struct hoard *hoard = argument;
    for (int i = hoard->next++; i < hoard->count; i = hoard->next++) {
        hoard->lost += library.release(hoard->locks[i]) == REDLOCK_LOST;
    }
    return NULL;
}

/* Returns the seconds that it took. */
static double go_through(struct hoard *hoard, void *(*run)(void *))
{
    int count = hoard->job->trial->lanes;
    int64_t start_us = clock_now_us();
    pthread_t threads[LANES_MAX];
    hoard->next = 0;
    for (int i = 0; i < count; i++) {
        threads[i] = worker_thread(run, hoard);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    return (double)(clock_now_us() - start_us) / 1e6;
}

static redisReply *answer(redisReply *reply)
{
    if (reply == NULL || reply->type == REDIS_REPLY_ERROR) {
        worker_fail("the restarted node does not answer");
    }
    return reply;
}

static long long count_keys(redisContext *node)
{
    redisReply *reply = answer(redisCommand(node, "DBSIZE"));
    long long count = reply->integer;
    freeReplyObject(reply);
    return count;
}

/* For --duration, and at least until every lock has outlived its first lease. */
static int64_t hold_until_us(const struct job *job, const struct meter *meter)
{
    return max64(meter->end_us, meter->start_us + job->ttl_ms * 1000);
}

/* Returns the largest footprint seen. */
static struct footprint hold(const struct hoard *hoard, struct meter *meter, redisContext *node)
{
    struct footprint peak = {0};
    bool refilled = false;
    while (clock_now_us() < hold_until_us(hoard->job, meter)) {
        if (!refilled && count_keys(node) >= hoard->count) {
            refilled = true;
            meter_set(meter, FIGURE_REFILL_TIME, meter_seconds(meter));
        }
        clock_sleep_ms(SAMPLE_MS);
        struct footprint now = worker_footprint();
        peak.memory_kib = now.memory_kib > peak.memory_kib ? now.memory_kib : peak.memory_kib;
        peak.threads = now.threads > peak.threads ? now.threads : peak.threads;
    }
    return peak;
}

/* Asks the node itself, by value: the library's own count would prove nothing. */
static int count_refilled(const struct hoard *hoard, redisContext *node)
{
    int refilled = 0;
    for (int i = 0; i < hoard->count; i++) {
        char name[NAME_SIZE];
        name_lock(hoard, i, name);
        redisReply *reply = answer(redisCommand(node, "GET %s%s", hoard->job->plan->prefix, name));
        refilled += reply->type == REDIS_REPLY_STRING &&
                    strcmp(reply->str, library.value(hoard->locks[i])) == 0;
        freeReplyObject(reply);
    }
    return refilled;
}

static struct hoard open_hoard(const struct job *job)
{
    const int count = worker_lock_count(job);
    return (struct hoard){job, worker_open(job), count,
                          .locks = array_new((size_t)count, sizeof(redlock_lock *))};
}

void renewal_work(const struct job *job, struct meter *meter)
{
    struct hoard hoard = open_hoard(job);
    go_through(&hoard, acquire_some);
    meter_start(meter, job);
    clock_sleep_until_us(hold_until_us(job, meter));
    meter_set(meter, FIGURE_RENEWAL_CPU, meter_cpu_s(meter));
    meter_set(meter, FIGURE_LOCKS, hoard.count);
    meter_set(meter, FIGURE_LOST, (double)library.count(hoard.client, REDLOCK_COUNT_LOST));
    meter_report(meter, 0);
    library.close(hoard.client);
    free(hoard.locks);
}

void scale_work(const struct job *job, struct meter *meter)
{
    struct hoard hoard = open_hoard(job);
    const int count = hoard.count;
    double empty_kib = worker_footprint().memory_kib;
    double acquire_s = go_through(&hoard, acquire_some);

    meter_start(meter, job);
    redisContext *node = direct_connect(job->addresses.items[0]);
    if (node == NULL) {
        worker_fail("cannot connect to the restarted node");
    }
    struct footprint peak = hold(&hoard, meter, node);
    meter_set(meter, FIGURE_RENEWAL_CPU, meter_cpu_s(meter));
    meter_set(meter, FIGURE_REFILLED, count_refilled(&hoard, node));
    meter_set(meter, FIGURE_RELEASE_TIME, go_through(&hoard, release_some));
    meter_set(meter, FIGURE_LOST, hoard.lost);
    meter_set(meter, FIGURE_LOCKS, count);
    meter_set(meter, FIGURE_THREADS, peak.threads);
    meter_set(meter, FIGURE_LOCK_BYTES, (peak.memory_kib - empty_kib) * 1024 / count);
    meter_set(meter, FIGURE_ACQUIRE_TIME, acquire_s);
    meter_report(meter, 0);

    redisFree(node);
    library.close(hoard.client);
    free(hoard.locks);
}
