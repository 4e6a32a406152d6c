/* acquisition.c: an acquire that a signal can end, and that says whom it waits for. */

#include "acquisition.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "ancestors.h"
#include "client.h"
#include "holder.h"

/* A wait that is shorter than the delay goes unmentioned. */
enum { NOTICE_DELAY_MS = 200, NOTICE_RETRY_MS = 1000 };

int acquisition_open(struct acquisition *acquisition, const struct arguments *arguments)
{
    *acquisition = (struct acquisition){
        .arguments = arguments, .wait_ms = arguments->wait_ms, .done = {-1, -1}};
    return client_open(arguments, &acquisition->client);
}

/* ---- Saying who is in the way ---- */

/* Losing the race is normal for a cron job, and any output would be mailed. */
static bool user_is_watching(const struct arguments *arguments)
{
    return arguments->verbose || isatty(STDERR_FILENO);
}

/* Returns a view for the caller to free, or NULL unless a quorum agrees on a holder. */
static redlock_view *find_holder(const struct acquisition *acquisition)
{
    redlock_view *view = NULL;
    if (redlock_inspect(acquisition->client, acquisition->arguments->name, &view) == REDLOCK_OK &&
        key_exists(view->verdict)) {
        return view;
    }
    redlock_view_free(view);
    return NULL;
}

static bool is_held_by_ancestor(const redlock_view *view)
{
    int level = ancestor_count();
    while (level > 0 && strcmp(ancestor_at(level).value, view->verdict->value) != 0) {
        level--;
    }
    return level > 0;
}

/* `outcome` is what we do about it. An ancestor is always mentioned: it may wait for us in turn. */
static void say_holder(const struct arguments *arguments, const redlock_view *view,
                       const char *outcome)
{
    if (is_held_by_ancestor(view)) {
        say("%s is held by the enclosing `redlock run`, an ancestor of this process; %s\n"
            "  it keeps the lock until its command ends; to share the lock, use run --reentrant",
            quote(arguments->name).text, outcome);
    } else if (user_is_watching(arguments)) {
        say("%s %s; %s", quote(arguments->name).text, describe_verdict(view).text, outcome);
    }
}

static bool is_done_within(const struct acquisition *acquisition, int wait_ms)
{
    return poll(&(struct pollfd){acquisition->done[0], POLLIN, 0}, 1, wait_ms) > 0;
}

/* A thread of its own: a frozen node makes inspecting slow, and that must delay neither the command
 * nor a cancellation. */
static void *give_notice(void *context)
{
    const struct acquisition *acquisition = context;
    redlock_view *view = NULL;
    for (int wait_ms = NOTICE_DELAY_MS; view == NULL && !is_done_within(acquisition, wait_ms);
         wait_ms = NOTICE_RETRY_MS) {
        view = find_holder(acquisition);
    }
    if (view != NULL && !is_done_within(acquisition, 0)) {
        say_holder(acquisition->arguments, view, "waiting");
    }
    redlock_view_free(view);
    return NULL;
}

static int explain_failure(const struct acquisition *acquisition, redlock_status status)
{
    if (status != REDLOCK_BUSY) {
        return report(status);
    }
    if (user_is_watching(acquisition->arguments)) {
        redlock_view *view = find_holder(acquisition);
        if (view != NULL) {
            say_holder(acquisition->arguments, view, "giving up");
        } else {
            report(status);
        }
        redlock_view_free(view);
    }
    return acquisition->arguments->busy_status;
}

/* ---- Acquiring ---- */

/* A thread, since a signal handler may not cancel. */
static void *cancel_on_signal(void *context)
{
    const struct acquisition *acquisition = context;
    struct pollfd fds[] = {{acquisition->signal_fd, POLLIN, 0}, {acquisition->done[0], POLLIN, 0}};
    while (poll(fds, 2, -1) < 0 && errno == EINTR) {
    }
    if (fds[0].revents != 0) {
        redlock_cancel(acquisition->canceller);
    }
    return NULL;
}

static bool start_threads(struct acquisition *acquisition, pthread_t *signal_thread)
{
    if (pipe2(acquisition->done, O_CLOEXEC) != 0) {
        return false;
    }
    if (acquisition->wait_ms != 0 &&
        (user_is_watching(acquisition->arguments) || ancestor_count() > 0)) {
        acquisition->has_notice_thread =
            platform_start_thread(&acquisition->notice_thread, give_notice, acquisition) == 0;
    }
    errno = platform_start_thread(signal_thread, cancel_on_signal, acquisition);
    return errno == 0;
}

static void end_threads(struct acquisition *acquisition)
{
    if (acquisition->done[1] >= 0) {
        close(acquisition->done[1]);
        acquisition->done[1] = -1;
    }
}

int acquisition_take(struct acquisition *acquisition, unsigned flags, const struct signals *signals)
{
    const struct arguments *arguments = acquisition->arguments;
    signals_catch(signals, false);
    acquisition->signal_fd = signals->fd;
    if (redlock_canceller_new(&acquisition->canceller) != REDLOCK_OK) {
        return report(REDLOCK_SYSTEM);
    }
    pthread_t signal_thread;
    if (!start_threads(acquisition, &signal_thread)) {
        return report_errno("cannot start a thread");
    }
    const redlock_options options = {.size = sizeof options,
                                     .ttl_ms = arguments->ttl_ms,
                                     .wait_ms = acquisition->wait_ms,
                                     .flags = flags | (arguments->fence ? REDLOCK_FENCE : 0U),
                                     .canceller = acquisition->canceller};
    const int64_t start_ns = platform_now_ns();
    const redlock_status status =
        redlock_acquire_with(acquisition->client, arguments->name, &options, &acquisition->lock);
    end_threads(acquisition);
    pthread_join(signal_thread, NULL);
    if (status == REDLOCK_OK && arguments->verbose) {
        say("acquired %s after %s", quote(arguments->name).text,
            duration_text((platform_now_ns() - start_ns) / NS_PER_MS).text);
    }
    acquisition->interruption = platform_signal_take(signals->fd);
    if (acquisition->interruption.number != 0) {
        redlock_release(acquisition->lock);
        acquisition->lock = NULL;
        return 0;
    }
    return status == REDLOCK_OK ? 0 : explain_failure(acquisition, status);
}

void acquisition_close(struct acquisition *acquisition)
{
    end_threads(acquisition);
    if (acquisition->has_notice_thread) {
        pthread_join(acquisition->notice_thread, NULL);
    }
    if (acquisition->done[0] >= 0) {
        close(acquisition->done[0]);
    }
    redlock_canceller_free(acquisition->canceller);
    redlock_close(acquisition->client);
}
