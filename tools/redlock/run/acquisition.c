/* acquisition.c: an acquire that a signal can end, and that says whom it waits for. */

#include "acquisition.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../cli/client.h"
#include "../cli/kind.h"
#include "ancestors.h"

/* A wait that is shorter than the delay goes unmentioned. */
enum { NOTICE_DELAY_MS = 200, NOTICE_RETRY_MS = 1000 };

int acquisition_open(struct acquisition *acquisition, const struct arguments *arguments)
{
    *acquisition = (struct acquisition){
        .arguments = arguments, .wait_ms = arguments->wait_ms, .parent_fd = -1, .done = {-1, -1}};
    int status = reload_prepare(&acquisition->reload, arguments);
    if (status == 0) {
        status = client_open(arguments, &acquisition->client);
    }
    return status == 0 ? reload_start(&acquisition->reload, acquisition->client) : status;
}

/* ---- Saying who is in the way ---- */

/* Losing the race is normal for a cron job, and any output would be mailed. */
static bool user_is_watching(const struct arguments *arguments)
{
    return arguments->verbose || isatty(STDERR_FILENO);
}

/* Who is in the way, as the start of a sentence. */
struct obstacle {
    char text[3 * sizeof(struct escaped)];
    bool is_ancestor;
};

static bool find_ancestor(redlock_client *client, const char *name, struct obstacle *obstacle)
{
    int level = 0;
    obstacle->is_ancestor = ancestor_find_holder(client, name, &level) == REDLOCK_OK;
    snprintf(obstacle->text, sizeof obstacle->text,
             "%s is held by the enclosing `redlock run`, an ancestor of this process",
             quote(name).text);
    return obstacle->is_ancestor;
}

static bool find_holder(const struct acquisition *acquisition, const char *name,
                        struct obstacle *obstacle)
{
    const struct kind kind = acquisition->arguments->kind;
    redlock_view *view = NULL;
    if (redlock_inspect(acquisition->client, name, &view) != REDLOCK_OK) {
        return false;
    }
    const bool is_held = key_exists(view->verdict);
    const bool is_barred = kind.shared && view->verdict->state == REDLOCK_KEY_SHARED;
    snprintf(obstacle->text, sizeof obstacle->text, "%s %s%s%s", quote(name).text,
             kind.slots > 1 ? "has no free slot, and the first " : "", describe_verdict(view).text,
             is_barred ? ", and a writer waits for it" : "");
    redlock_view_free(view);
    return is_held;
}

/* Returns false unless a quorum agrees on a holder. */
static bool find_obstacle(const struct acquisition *acquisition, struct obstacle *obstacle)
{
    const struct arguments *arguments = acquisition->arguments;
    bool found = false;
    for (size_t i = 0; !found && i < arguments->name_count; i++) {
        found = find_ancestor(acquisition->client, arguments->names[i], obstacle);
    }
    for (size_t i = 0; !found && i < arguments->name_count; i++) {
        found = find_holder(acquisition, arguments->names[i], obstacle);
    }
    return found;
}

/* `outcome` is what we do about it. An ancestor is always mentioned: it may wait for us in turn. */
static void say_obstacle(const struct arguments *arguments, const struct obstacle *obstacle,
                         const char *outcome)
{
    if (obstacle->is_ancestor) {
        say("%s; %s\n"
            "  it keeps the lock until its command ends; to share the lock, use run --reentrant",
            obstacle->text, outcome);
    } else if (user_is_watching(arguments)) {
        say("%s; %s", obstacle->text, outcome);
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
    struct obstacle obstacle;
    bool found = false;
    for (int wait_ms = NOTICE_DELAY_MS; !found && !is_done_within(acquisition, wait_ms);
         wait_ms = NOTICE_RETRY_MS) {
        found = find_obstacle(acquisition, &obstacle);
    }
    if (found && !is_done_within(acquisition, 0)) {
        say_obstacle(acquisition->arguments, &obstacle, "waiting");
    }
    return NULL;
}

/* Says why a skip is not routine, and returns true, if the name could be skipped for ever. A holder
 * that has just won is given a moment to start its cooldown. */
static bool say_if_stuck(const struct acquisition *acquisition, const char *name)
{
    enum { SETTLE_MS = 1500, LOOK_AGAIN_MS = 50 };
    const int64_t cooldown_ms = acquisition->arguments->cooldown_ms;
    const int64_t until_ns = platform_now_ns() + SETTLE_MS * NS_PER_MS;
    redlock_view *view = NULL;
    bool is_stuck = false;
    while (redlock_inspect(acquisition->client, name, &view) == REDLOCK_OK &&
           view->cooldown_ms == 0 && key_exists(view->verdict) &&
           !(is_stuck = view->verdict->held_ms >= cooldown_ms || platform_now_ns() >= until_ns)) {
        redlock_view_free(view);
        poll(NULL, 0, LOOK_AGAIN_MS);
    }
    if (is_stuck) {
        say("skipping the command: %s %s; its holder has outlasted the cooldown, or started none",
            quote(name).text, describe_verdict(view).text);
    } else if (view != NULL && view->cooldown_ms > cooldown_ms) {
        is_stuck = true;
        say("skipping the command: %s %s, which is more than this --cooldown of %s\n"
            "  if that is a mistake, end it with redlock release --cooldown",
            quote(name).text, describe_view(view).text, duration_text(cooldown_ms).text);
    }
    redlock_view_free(view);
    return is_stuck;
}

static int explain_failure(const struct acquisition *acquisition, redlock_status status)
{
    const struct arguments *arguments = acquisition->arguments;
    if (status == REDLOCK_CANCELLED) {
        return arguments->busy_status; /* the parent has stopped waiting */
    }
    if (status != REDLOCK_BUSY) {
        return report(status);
    }
    /* A line about a node means that the restart guard refused, and that nobody may be running. */
    if (strchr(redlock_last_error(), '\n') != NULL) {
        report(status);
        return arguments->busy_status;
    }
    struct escaped refusal;
    snprintf(refusal.text, sizeof refusal.text, "%s", redlock_last_error());
    bool is_told = false;
    for (size_t i = 0; arguments->cooldown_ms > 0 && !is_told && i < arguments->name_count; i++) {
        is_told = say_if_stuck(acquisition, arguments->names[i]);
    }
    if (!is_told && user_is_watching(arguments)) {
        struct obstacle obstacle;
        if (find_obstacle(acquisition, &obstacle)) {
            say_obstacle(arguments, &obstacle, "giving up");
        } else {
            say("%s", refusal.text);
        }
    }
    return arguments->busy_status;
}

/* ---- Acquiring ---- */

/* A thread, since a signal handler may not cancel. An input that was closed from the start leaves
 * time for a free lock to be granted. */
static void *cancel_when_told(void *context)
{
    enum { FIRST_TRY_MS = 500 };
    const struct acquisition *acquisition = context;
    struct pollfd fds[] = {{acquisition->done[0], POLLIN, 0},
                           {acquisition->signal_fd, POLLIN, 0},
                           {acquisition->wait_ms != 0 ? acquisition->parent_fd : -1, POLLRDHUP, 0}};
    int ready = poll(fds, 2, FIRST_TRY_MS);
    while (ready <= 0) {
        ready = poll(fds, 3, -1);
    }
    if (fds[0].revents == 0) {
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
    errno = platform_start_thread(signal_thread, cancel_when_told, acquisition);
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
    redlock_options options = kind_options(arguments->kind);
    options.ttl_ms = arguments->ttl_ms;
    options.wait_ms = acquisition->wait_ms;
    options.flags |= flags | (arguments->fence ? REDLOCK_FENCE : 0U);
    options.flags |= arguments->waits_young ? REDLOCK_WAIT_YOUNG : 0U;
    options.cooldown_ms = arguments->cooldown_ms;
    options.canceller = acquisition->canceller;
    const int64_t start_ns = platform_now_ns();
    const redlock_status status = redlock_acquire_all(
        acquisition->client, arguments->names, arguments->name_count, &options, &acquisition->lock);
    end_threads(acquisition);
    pthread_join(signal_thread, NULL);
    if (status == REDLOCK_OK && arguments->verbose) {
        say("acquired %s after %s", key_subject(arguments, redlock_slot(acquisition->lock)).text,
            duration_text((platform_now_ns() - start_ns) / NS_PER_MS).text);
    }
    snprintf(acquisition->value, sizeof acquisition->value, "%s", redlock_value(acquisition->lock));
    acquisition->interruption = platform_signal_take(signals->fd);
    if (acquisition->interruption.number != 0) {
        redlock_release(acquisition->lock);
        acquisition->lock = NULL;
        acquisition_withdraw(acquisition);
        return 0;
    }
    return status == REDLOCK_OK ? 0 : explain_failure(acquisition, status);
}

void acquisition_withdraw(const struct acquisition *acquisition)
{
    const struct arguments *arguments = acquisition->arguments;
    const bool has_started_one = arguments->cooldown_ms > 0 && acquisition->value[0] != '\0';
    for (size_t i = 0; has_started_one && i < arguments->name_count; i++) {
        if (redlock_clear_cooldown(acquisition->client, arguments->names[i], acquisition->value) !=
            REDLOCK_OK) {
            say("the cooldown may still be running: %s", redlock_last_error());
        }
    }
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
    reload_stop(&acquisition->reload);
    redlock_canceller_free(acquisition->canceller);
    redlock_close(acquisition->client);
}

/* ---- Keeping ---- */

/* Nodes that lost the lock with their data grant it again after 10 s, however long its ttl was. */
#define GRACE_AFTER_LOSS_NS (5000 * NS_PER_MS)

#define POLL_MAX_NS (500 * NS_PER_MS)

/* The margin is a twentieth of the ttl, up to a limit: whoever ends the work needs time to be
 * scheduled, and the work to end. */
bool acquisition_follow(const struct arguments *arguments, const redlock_lock *lock,
                        struct deadline *deadline)
{
    const int64_t margin_ns = min_ns(arguments->ttl_ms * NS_PER_MS / 20, 500 * NS_PER_MS);
    /* The clock on both sides, so that a pause here passes for neither a renewal nor a drop. */
    const int64_t before_ns = platform_now_ns();
    const int64_t validity_ns = redlock_validity_ms(lock) * NS_PER_MS;
    const int64_t now_ns = platform_now_ns();
    const int64_t gap_ns = deadline->followed_ns != 0 ? now_ns - deadline->followed_ns : 0;
    deadline->paused_ns = gap_ns > arguments->ttl_ms * NS_PER_MS / 4 ? gap_ns : 0;
    deadline->followed_ns = now_ns;
    if (validity_ns == 0) {
        deadline->kill_ns = min_ns(deadline->kill_ns, now_ns + GRACE_AFTER_LOSS_NS);
        return false;
    }
    const int64_t kill_ns = before_ns + validity_ns - margin_ns;
    const int64_t term_ns = kill_ns - arguments->grace_ms * NS_PER_MS;
    if (kill_ns > deadline->kill_ns) {
        deadline->term_ns = max_ns(deadline->term_ns, term_ns);
        deadline->kill_ns = kill_ns;
    } else if (now_ns + validity_ns + NS_PER_MS - margin_ns < deadline->kill_ns) {
        /* The grace of a long ttl may be more than all that is left: the reclaim gets half. */
        const int64_t halfway_ns = now_ns + (kill_ns - now_ns) / 2;
        deadline->term_ns = min_ns(deadline->term_ns, max_ns(term_ns, halfway_ns));
        deadline->kill_ns = kill_ns;
    }
    return true;
}

struct escaped acquisition_danger(redlock_lock *lock, const struct deadline *deadline)
{
    static const char danger[] = "\" is in danger: ";
    struct escaped cause = {""};
    if (redlock_validity_ms(lock) == 0) {
        return cause;
    }
    const char *words =
        redlock_check(lock) == REDLOCK_NO_QUORUM ? strstr(redlock_last_error(), danger) : NULL;
    if (deadline->paused_ns > 0) {
        snprintf(cause.text, sizeof cause.text, "this process was paused for about %s",
                 duration_text(deadline->paused_ns / NS_PER_MS).text);
    } else {
        snprintf(cause.text, sizeof cause.text, "%s",
                 words != NULL ? words + strlen(danger) : "its renewal came too late");
    }
    return cause;
}

/* Neither renewals nor drops are announced. Poll ever more often as the time nears, to catch a late
 * renewal. */
int64_t acquisition_next_poll_ns(const struct arguments *arguments, int64_t due_ns)
{
    const int64_t now_ns = platform_now_ns();
    const int64_t pause_ns = min_ns(arguments->ttl_ms * NS_PER_MS / 6, POLL_MAX_NS);
    return now_ns + min_ns(pause_ns, (due_ns - now_ns) / 2) + NS_PER_MS / 4;
}
