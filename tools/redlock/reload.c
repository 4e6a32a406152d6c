/* reload.c: `run --reload`: a thread that gives the client its settings file when that changes.
 *
 * It polls, which also follows renames, symbolic links and network file systems. */

#include "reload.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "output.h"
#include "platform.h"

/* A change counts once two looks in a row have found the same text. */
enum { LOOK_EVERY_MS = 250, RETRY_MS = 1000 };

int reload_prepare(struct reload *reload, const struct arguments *arguments)
{
    *reload = (struct reload){.arguments = arguments, .path = client_settings_path(arguments)};
    if (!arguments->reload) {
        return 0;
    }
    if (reload->path == NULL) {
        say("--reload needs a settings file: use --config FILE, or set REDLOCK_CONFIG");
        return STATUS_USAGE;
    }
    snapshot_take(&reload->in_force, reload->path);
    if (reload->in_force.problem != NULL) {
        say("--reload cannot follow %s: %s", quote_argument(reload->path).text,
            reload->in_force.problem);
        return STATUS_SETTINGS;
    }
    snapshot_copy(&reload->judged, &reload->in_force);
    return 0;
}

static void say_refused(const struct reload *reload, const char *reason)
{
    say("%s is not reloaded, and the settings stay as they were: %s", quote(reload->path).text,
        reason);
}

static void drop_pending(struct reload *reload)
{
    redlock_config_free(reload->pending);
    reload->pending = NULL;
}

/* Makes the settings of the file that was just seen pending, or says why not. */
static void load(struct reload *reload)
{
    snapshot_copy(&reload->judged, &reload->seen);
    const char *problem = snapshot_find_problem(&reload->judged, &reload->in_force);
    if (problem != NULL) {
        say_refused(reload, problem);
        return;
    }
    if (client_read_settings(reload->arguments, &reload->pending) != 0) {
        say_refused(reload, "it has that mistake");
        return;
    }
    /* The library has read the file for itself, perhaps in the middle of another change. */
    snapshot_take(&reload->seen, reload->path);
    if (!snapshot_equals(&reload->seen, &reload->judged)) {
        drop_pending(reload);
        snapshot_clear(&reload->judged);
    }
    reload->refusal = REDLOCK_OK;
    reload->retry_ns = 0;
}

/* Most refusals pass without a change to the file: a lock moves on, or a node comes back. */
static void apply(struct reload *reload)
{
    const redlock_status status = redlock_reconfigure(reload->client, NULL, reload->pending);
    if (status == REDLOCK_OK) {
        drop_pending(reload);
        snapshot_copy(&reload->in_force, &reload->judged);
        say("reloaded %s%s", quote(reload->path).text,
            client_node_list(reload->arguments) != NULL
                ? ", but not its nodes: --nodes or REDLOCK_NODES replaces them"
                : "");
    } else if (status != reload->refusal) {
        say_refused(reload, redlock_last_error());
    }
    reload->refusal = status;
    reload->retry_ns = platform_now_ns() + RETRY_MS * NS_PER_MS;
}

static void look(struct reload *reload)
{
    struct snapshot before = reload->seen;
    reload->seen = (struct snapshot){0};
    snapshot_take(&reload->seen, reload->path);
    const bool is_settled = snapshot_equals(&reload->seen, &before);
    snapshot_clear(&before);
    if (is_settled && !snapshot_equals(&reload->seen, &reload->judged)) {
        drop_pending(reload);
        load(reload);
    }
    if (is_settled && reload->pending != NULL && platform_now_ns() >= reload->retry_ns) {
        apply(reload);
    }
}

static void *follow_file(void *context)
{
    struct reload *reload = context;
    while (poll(&(struct pollfd){reload->done[0], POLLIN, 0}, 1, LOOK_EVERY_MS) <= 0) {
        look(reload);
    }
    return NULL;
}

int reload_start(struct reload *reload, redlock_client *client)
{
    if (!reload->arguments->reload) {
        return 0;
    }
    reload->client = client;
    if (pipe2(reload->done, O_CLOEXEC) != 0) {
        return report_errno("--reload");
    }
    const int error = platform_start_thread(&reload->thread, follow_file, reload);
    if (error != 0) {
        say("cannot start a thread: %s", strerror(error));
        return STATUS_SYSTEM;
    }
    reload->has_thread = true;
    return 0;
}

void reload_stop(struct reload *reload)
{
    if (reload->has_thread) {
        close(reload->done[1]);
        pthread_join(reload->thread, NULL);
        close(reload->done[0]);
    }
    drop_pending(reload);
    snapshot_clear(&reload->in_force);
    snapshot_clear(&reload->judged);
    snapshot_clear(&reload->seen);
}
