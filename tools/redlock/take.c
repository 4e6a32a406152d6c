/* take.c: an acquire that a signal can end. */

#include "take.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "output.h"

/* A thread that turns a pending signal into a cancellation, which no handler may do. */
struct lookout {
    pthread_t thread;
    redlock_canceller *canceller;
    int signal_fd;
    int done[2];
};

static void *look_out(void *context)
{
    const struct lookout *lookout = context;
    struct pollfd fds[] = {{lookout->signal_fd, POLLIN, 0}, {lookout->done[0], POLLIN, 0}};
    while (poll(fds, 2, -1) < 0 && errno == EINTR) {
    }
    if (fds[0].revents != 0) {
        redlock_cancel(lookout->canceller);
    }
    return NULL;
}

static bool lookout_start(struct lookout *lookout)
{
    if (pipe2(lookout->done, O_CLOEXEC) != 0) {
        return false;
    }
    errno = pthread_create(&lookout->thread, NULL, look_out, lookout);
    return errno == 0;
}

static void lookout_stop(const struct lookout *lookout)
{
    close(lookout->done[1]);
    pthread_join(lookout->thread, NULL);
    close(lookout->done[0]);
}

static int explain(const struct arguments *arguments, redlock_status status)
{
    if (status != REDLOCK_BUSY) {
        return report(status);
    }
    /* Losing the race is the daily lot of a cron job, and any output would be mailed. */
    if (arguments->verbose || isatty(STDERR_FILENO)) {
        report(status);
    }
    return arguments->busy_status;
}

int take_lock(redlock_client *client, const struct arguments *arguments, unsigned flags,
              const struct signals *signals, redlock_lock **lock,
              struct caught_signal *interruption)
{
    *lock = NULL;
    signals_catch(signals, false);
    struct lookout lookout = {.signal_fd = signals->fd};
    if (redlock_canceller_new(&lookout.canceller) != REDLOCK_OK) {
        return report(REDLOCK_SYSTEM);
    }
    if (!lookout_start(&lookout)) {
        redlock_canceller_free(lookout.canceller);
        return report_errno("cannot start a thread");
    }
    const redlock_options options = {.size = sizeof options,
                                     .ttl_ms = arguments->ttl_ms,
                                     .wait_ms = arguments->wait_ms,
                                     .flags = flags | (arguments->fence ? REDLOCK_FENCE : 0U),
                                     .canceller = lookout.canceller};
    const int64_t start_ns = platform_now_ns();
    const redlock_status status = redlock_acquire_with(client, arguments->name, &options, lock);
    lookout_stop(&lookout);
    redlock_canceller_free(lookout.canceller);
    if (status == REDLOCK_OK && arguments->verbose) {
        say("acquired %s after %s", quote(arguments->name).text,
            duration_text((platform_now_ns() - start_ns) / NS_PER_MS).text);
    }
    *interruption = platform_signal_take(signals->fd);
    if (interruption->number != 0) {
        redlock_release(*lock);
        *lock = NULL;
        return 0;
    }
    return status == REDLOCK_OK ? 0 : explain(arguments, status);
}
