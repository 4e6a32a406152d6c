/* poll.c: many locks from one poll loop, with no thread of its own.
 *
 *     cc poll.c $(pkg-config --cflags --libs redlock) -o poll
 *     redlock-lab sandbox -- ./poll
 *
 * A hundred jobs share ten accounts. Each waits for its account, works, and releases it. */

#include <redlock.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { JOBS = 100, ACCOUNTS = 10 };

struct job {
    redlock_dispatcher *dispatcher;
    char account[16];
};

static int unfinished;
static int failed;

static void finish(void *context, redlock_status status, redlock_lock *lock)
{
    const struct job *job = context;
    (void)lock;
    unfinished--;
    if (status != REDLOCK_OK) {
        failed++;
        fprintf(stderr, "%s: %s\n", job->account, redlock_last_error());
    }
}

static void work(void *context, redlock_status status, redlock_lock *lock)
{
    struct job *job = context;
    if (status != REDLOCK_OK) {
        finish(job, status, NULL);
        return;
    }
    printf("updating %s\n", job->account);
    redlock_release_async(job->dispatcher, lock, finish, job);
}

static void start(struct job *job, redlock_dispatcher *dispatcher, int account)
{
    redlock_options options = REDLOCK_OPTIONS_INIT;
    options.ttl_ms = 10000;
    options.wait_ms = 30000;
    job->dispatcher = dispatcher;
    snprintf(job->account, sizeof job->account, "account-%d", account);
    const char *name = job->account;

    unfinished++;
    const redlock_status status = redlock_acquire_async(dispatcher, &name, 1, &options, work, job);
    if (status != REDLOCK_OK) {
        finish(job, status, NULL); /* the callback will not run */
    }
}

int main(void)
{
    static struct job jobs[JOBS];
    redlock_client *client = NULL;
    redlock_dispatcher *dispatcher = NULL;
    if (redlock_open(getenv("REDLOCK_NODES"), NULL, &client) != REDLOCK_OK ||
        redlock_dispatcher_new(client, &dispatcher) != REDLOCK_OK) {
        fprintf(stderr, "%s\n", redlock_last_error());
        redlock_close(client);
        return EXIT_FAILURE;
    }
    for (int i = 0; i < JOBS; i++) {
        start(&jobs[i], dispatcher, i % ACCOUNTS);
    }

    /* A real program would poll its other descriptors here too. */
    struct pollfd events[] = {{.fd = redlock_dispatcher_fd(dispatcher), .events = POLLIN}};
    while (unfinished > 0 && poll(events, 1, -1) > 0) {
        redlock_dispatch(dispatcher, 0);
    }
    redlock_dispatcher_free(dispatcher);
    redlock_close(client);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
