/* libuv.c: a leader election on libuv.
 *
 *     cc libuv.c $(pkg-config --cflags --libs redlock libuv) -o libuv
 *     redlock-lab sandbox -- ./libuv
 *
 * The copy that holds the lock runs a timer. If it loses the lock it stands by again, and on
 * SIGTERM it hands over. */

#include <redlock.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static redlock_dispatcher *dispatcher;
static redlock_lock *leadership;
static uv_timer_t duty;
static int result = EXIT_SUCCESS;

static redlock_done_fn elected;

static void check(redlock_status status)
{
    if (status != REDLOCK_OK && status != REDLOCK_CANCELLED) {
        fprintf(stderr, "%s\n", redlock_last_error());
        result = EXIT_FAILURE;
        uv_stop(uv_default_loop());
    }
}

static void stand_by(void)
{
    static const char *const name = "leader";
    redlock_options options = REDLOCK_OPTIONS_INIT;
    options.ttl_ms = 3000;
    options.wait_ms = REDLOCK_FOREVER;
    options.flags = REDLOCK_RENEW;
    fputs("standing by\n", stderr);
    check(redlock_acquire_async(dispatcher, &name, 1, &options, elected, NULL));
}

static void lead(uv_timer_t *timer)
{
    (void)timer;
    /* The loop may have been held up, with the news of a loss still to come. */
    if (redlock_validity_ms(leadership) > 0) {
        fputs("leading\n", stderr);
    }
}

static void deposed(void *context, redlock_status status, redlock_lock *lock)
{
    (void)context;
    if (status == REDLOCK_LOST) {
        uv_timer_stop(&duty);
        redlock_release_async(NULL, lock, NULL, NULL); /* a lost lock's handle must be ended too */
        leadership = NULL;
        stand_by();
    }
}

static void elected(void *context, redlock_status status, redlock_lock *lock)
{
    (void)context;
    leadership = lock;
    if (status == REDLOCK_OK) {
        uv_timer_start(&duty, lead, 0, 1000);
        status = redlock_on_loss(dispatcher, lock, deposed, NULL);
    }
    check(status);
}

static void dispatch(uv_poll_t *poll, int status, int events)
{
    (void)poll, (void)status, (void)events;
    redlock_dispatch(dispatcher, 0);
}

static void stop(uv_signal_t *signal, int number)
{
    (void)number;
    uv_stop(signal->loop);
}

int main(void)
{
    redlock_client *client = NULL;
    if (redlock_open(getenv("REDLOCK_NODES"), NULL, &client) != REDLOCK_OK ||
        redlock_dispatcher_new(client, &dispatcher) != REDLOCK_OK) {
        fprintf(stderr, "%s\n", redlock_last_error());
        redlock_close(client);
        return EXIT_FAILURE;
    }
    uv_loop_t *loop = uv_default_loop();
    uv_poll_t callbacks;
    uv_signal_t termination;
    uv_timer_init(loop, &duty);
    uv_poll_init(loop, &callbacks, redlock_dispatcher_fd(dispatcher));
    uv_poll_start(&callbacks, UV_READABLE, dispatch);
    uv_signal_init(loop, &termination);
    uv_signal_start(&termination, stop, SIGTERM);

    stand_by();
    uv_run(loop, UV_RUN_DEFAULT);

    uv_poll_stop(&callbacks); /* before its descriptor is closed */
    redlock_dispatcher_free(dispatcher);
    redlock_release(leadership);
    redlock_close(client);
    return result;
}
