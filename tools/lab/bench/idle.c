/* idle.c: the CPU that a client uses while it has nothing to do, or only waits. */

#include "common/clock.h"
#include "workloads.h"

/* Time for the waiter to join the queue, which is not part of waiting. */
enum { SETTLE_MS = 200 };

struct waiter {
    const struct job *job;
    redlock_client *client;
    redlock_canceller *canceller;
};

static void measure(const struct job *job, struct meter *meter)
{
    meter_start(meter, job);
    clock_sleep_until_us(meter->end_us);
    meter_set(meter, FIGURE_CORE_SHARE, 100 * meter_cpu_s(meter) / meter_seconds(meter));
    meter_report(meter, 0);
}

static void *wait_in_vain(void *argument)
{
    const struct waiter *waiter = argument;
    redlock_options options = {.size = sizeof options,
                               .ttl_ms = waiter->job->ttl_ms,
                               .wait_ms = REDLOCK_FOREVER,
                               .canceller = waiter->canceller};
    redlock_lock *lock;
    redlock_status status =
        redlock_acquire_with(waiter->client, waiter->job->name, &options, &lock);
    if (status != REDLOCK_CANCELLED) {
        worker_fail("the wait ended early: %s", redlock_strerror(status));
    }
    return NULL;
}

/* The holder is a second client in this process, so its renewals are counted too. */
static void measure_waiting(const struct job *job, struct meter *meter, redlock_client *client)
{
    redlock_client *holder = worker_open(job);
    redlock_lock *lock;
    worker_check(
        redlock_acquire(holder, job->name, job->ttl_ms, PATIENCE_MS, REDLOCK_RENEW, &lock));

    struct waiter waiter = {.job = job, .client = client};
    worker_check(redlock_canceller_new(&waiter.canceller));
    pthread_t thread = worker_thread(wait_in_vain, &waiter);
    clock_sleep_ms(SETTLE_MS);
    measure(job, meter);

    redlock_cancel(waiter.canceller);
    pthread_join(thread, NULL);
    redlock_canceller_free(waiter.canceller);
    redlock_release(lock);
    redlock_close(holder);
}

void idle_work(const struct job *job, struct meter *meter)
{
    redlock_client *client = worker_open(job);
    if (job->trial->workload == WORKLOAD_WAITING) {
        measure_waiting(job, meter, client);
    } else {
        measure(job, meter);
    }
    redlock_close(client);
}
