/* scale.c: one client renews many locks while the first node restarts empty. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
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
        worker_check(redlock_acquire(hoard->client, name, hoard->job->ttl_ms, PATIENCE_MS,
                                     REDLOCK_RENEW, &hoard->locks[i]));
    }
    return NULL;
}

static void *release_some(void *argument)
{
    struct hoard *hoard = argument;
    for (int i = hoard->next++; i < hoard->count; i = hoard->next++) {
        hoard->lost += redlock_release(hoard->locks[i]) == REDLOCK_LOST;
    }
    return NULL;
}

/* Returns the seconds that it took. */
static double go_through(struct hoard *hoard, void *(*run)(void *))
{
    int count = hoard->job->trial->threads;
    int64_t start_us = clock_now_us();
    pthread_t threads[THREADS_MAX];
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

/* Holds on until every lock has outlived its first lease. Returns the largest footprint seen. */
static struct footprint hold(const struct hoard *hoard, struct meter *meter, redisContext *node)
{
    struct footprint peak = {0};
    bool refilled = false;
    while (clock_now_us() < meter->start_us + hoard->job->ttl_ms * 1000) {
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
                    strcmp(reply->str, redlock_value(hoard->locks[i])) == 0;
        freeReplyObject(reply);
    }
    return refilled;
}

void scale_work(const struct job *job, struct meter *meter)
{
    int count = job->plan->locks / (job->trial->workload == WORKLOAD_SCALE_TENTH ? 10 : 1);
    struct hoard hoard = {.job = job, .client = worker_open(job), .count = count};
    double empty_kib = worker_footprint().memory_kib;
    hoard.locks = calloc((size_t)count, sizeof(redlock_lock *));
    if (hoard.locks == NULL) {
        worker_fail("out of memory");
    }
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
    redlock_close(hoard.client);
    free(hoard.locks);
}
