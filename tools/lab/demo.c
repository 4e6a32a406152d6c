/* demo.c: processes add to one counter under the lock, while nodes are killed. */

#include "commands.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/flags.h"
#include "testbed/testbed.h"

#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#define LOCK_NAME "counter"

enum { NODES = 5, WORKERS = 4, TTL_MS = 2000, UPDATES_PER_STEP = 100, PATIENCE_MS = 30000 };

static const struct usage usage = {
    .command = "demo",
    .about = "Four processes add to one counter under the lock, while its five nodes are killed\n"
             "and come back. Exits with 1 if an update was lost.",
    .flags = (const struct flag[]){{"no-lock", 0, NULL, "see what happens without the lock"}, {0}},
};

struct shared {
    atomic_long counter;
    atomic_long updates[WORKERS];
    atomic_bool finished;
};

static redlock_client *open_client(const struct testbed *testbed)
{
    redlock_client *client = NULL;
    if (redlock_open(testbed_nodes(testbed, 0).text, NULL, &client) != REDLOCK_OK) {
        errx(EX_OSERR, "%s", redlock_last_error());
    }
    return client;
}

/* Two of these at once lose an update. */
static void update(struct shared *shared, int worker)
{
    const long seen = shared->counter;
    clock_sleep_ms(2);
    shared->counter = seen + 1;
    shared->updates[worker]++;
}

static _Noreturn void work(const struct testbed *testbed, struct shared *shared, int worker,
                           bool locking)
{
    redlock_client *client = open_client(testbed);
    while (!shared->finished) {
        redlock_lock *lock = NULL;
        if (!locking || redlock_acquire(client, LOCK_NAME, TTL_MS, 500, 0, &lock) == REDLOCK_OK) {
            update(shared, worker);
            redlock_release(lock);
        }
    }
    redlock_close(client);
    exit(EXIT_SUCCESS);
}

static long total_updates(const struct shared *shared)
{
    long total = 0;
    for (int i = 0; i < WORKERS; i++) {
        total += shared->updates[i];
    }
    return total;
}

static bool show_work(const struct shared *shared, const char *title)
{
    long before[WORKERS];
    long goal = UPDATES_PER_STEP;
    for (int i = 0; i < WORKERS; i++) {
        before[i] = shared->updates[i];
        goal += before[i];
    }
    const int64_t deadline_us = clock_now_us() + (int64_t)PATIENCE_MS * 1000;
    while (total_updates(shared) < goal) {
        if (clock_now_us() > deadline_us) {
            warnx("%s, but the work stood still for %d s", title, PATIENCE_MS / 1000);
            return false;
        }
        clock_sleep_ms(10);
    }
    printf("%-22s the work goes on: each process added", title);
    for (int i = 0; i < WORKERS; i++) {
        printf("%s %ld", i > 0 ? "," : "", shared->updates[i] - before[i]);
    }
    putchar('\n');
    return true;
}

static bool show_refusal(const struct testbed *testbed, const char *title)
{
    redlock_client *client = open_client(testbed);
    redlock_lock *lock = NULL;
    const redlock_status status = redlock_acquire(client, LOCK_NAME, TTL_MS, 0, 0, &lock);
    if (status == REDLOCK_NO_QUORUM) {
        printf("%-22s the lock is refused:\n", title);
        for (const char *line = redlock_last_error(); *line != '\0';) {
            const int length = (int)strcspn(line, "\n");
            printf("%25s%.*s\n", "", length, line);
            line += length + (line[length] == '\n');
        }
    } else {
        warnx("%s, but the answer was: %s", title, redlock_strerror(status));
    }
    redlock_release(lock);
    redlock_close(client);
    return status == REDLOCK_NO_QUORUM;
}

static bool show_faults(const struct testbed *testbed, const struct shared *shared)
{
    return testbed_kill(testbed, 0) && testbed_kill(testbed, 1) &&
           show_work(shared, "Nodes 1 and 2 killed") && testbed_kill(testbed, 2) &&
           show_refusal(testbed, "Node 3 killed too") && testbed_start_empty(testbed, 0) &&
           testbed_start_empty(testbed, 1) && testbed_start_empty(testbed, 2) &&
           show_refusal(testbed, "All 3 back, but empty") && show_work(shared, "After that wait");
}

int demo_main(int argc, char **argv)
{
    bool locking = true;
    while (flags_next(&usage, argc, argv) >= 0) {
        locking = false;
    }
    struct testbed testbed;
    if (!testbed_start(&testbed, &(struct testbed_options){.nodes = NODES, .hosts = 1})) {
        testbed_stop(&testbed);
        return EX_UNAVAILABLE;
    }
    printf("%d processes each read a counter, pause, and write it back plus one, %s.\n\n", WORKERS,
           locking ? "under a lock on 5 Redis nodes" : "with no lock");
    struct shared *shared = child_share(sizeof *shared);
    pid_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = child_fork();
        if (workers[i] == 0) {
            work(&testbed, shared, i, locking);
        }
    }
    bool ok = show_work(shared, "All 5 nodes up") && (!locking || show_faults(&testbed, shared));
    shared->finished = true;
    for (int i = 0; i < WORKERS; i++) {
        const int status = child_wait(workers[i]);
        if (status != 0) {
            warnx("process %d ended with status %d", i + 1, status);
            ok = false;
        }
    }
    testbed_stop(&testbed);
    const long total = total_updates(shared);
    const long counter = shared->counter;
    printf("\n%ld updates were made, and the counter is %ld: ", total, counter);
    if (counter == total) {
        puts("none was lost.");
    } else {
        printf("%ld were LOST.\n", total - counter);
    }
    return ok && counter == total ? EXIT_SUCCESS : EXIT_FAILURE;
}
