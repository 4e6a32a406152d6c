/* reload.c: `run --reload`: a thread that gives the client its settings file when that changes.
 *
 * It polls, which also follows renames, symbolic links and network file systems. */

#include "reload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "../cli/client.h"
#include "../cli/output.h"
#include "../cli/platform.h"

/* A file that has changed within STILL_MS may be half written. */
enum { POLL_MS = 250, STILL_MS = 1000, RETRY_MS = 1000 };

/* It opens the file, since that makes a network file system ask its server. */
static struct file_version version_of(const char *path)
{
    struct file_version version = {0};
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &version.status) != 0) {
        version.error = errno;
    }
    if (fd >= 0) {
        close(fd);
    }
    return version;
}

static bool is_same(const struct file_version *a, const struct file_version *b)
{
    return a->error == b->error && a->status.st_ino == b->status.st_ino &&
           a->status.st_size == b->status.st_size &&
           a->status.st_ctim.tv_sec == b->status.st_ctim.tv_sec &&
           a->status.st_ctim.tv_nsec == b->status.st_ctim.tv_nsec;
}

/* Returns why it cannot be read again and again, or NULL. */
static const char *find_problem(const struct file_version *version)
{
    if (version->error != 0) {
        return strerror(version->error);
    }
    return S_ISREG(version->status.st_mode) ? NULL : "it is not a regular file";
}

int reload_prepare(struct reload *reload, const struct arguments *arguments)
{
    *reload = (struct reload){
        .arguments = arguments, .path = client_settings_path(arguments), .load_ns = NEVER};
    if (!arguments->reload) {
        return 0;
    }
    if (reload->path == NULL) {
        say("--reload needs a settings file: use --config FILE, or set REDLOCK_CONFIG");
        return STATUS_USAGE;
    }
    reload->seen = version_of(reload->path);
    const char *problem = find_problem(&reload->seen);
    if (problem != NULL) {
        say("--reload cannot follow %s: %s", quote_argument(reload->path).text, problem);
        return STATUS_SETTINGS;
    }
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
    const char *problem = find_problem(&reload->seen);
    if (problem != NULL) {
        say_refused(reload, problem);
    } else if (reload->seen.status.st_size == 0) {
        say_refused(reload, "it is empty");
    } else if (client_read_settings(reload->arguments, &reload->pending) != 0) {
        say_refused(reload, "it has that mistake");
    }
    reload->load_ns = NEVER;
    reload->refusal = REDLOCK_OK;
    reload->retry_ns = 0;
}

/* Most refusals pass without a change to the file: a lock moves on, or a node comes back. */
static void apply(struct reload *reload)
{
    const redlock_status status = redlock_reconfigure(reload->client, NULL, reload->pending);
    if (status == REDLOCK_OK) {
        drop_pending(reload);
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

static void note_change(struct reload *reload)
{
    const struct file_version version = version_of(reload->path);
    if (!is_same(&version, &reload->seen)) {
        reload->seen = version;
        reload->load_ns = platform_now_ns() + STILL_MS * NS_PER_MS;
        drop_pending(reload);
    }
}

static void *follow_file(void *context)
{
    struct reload *reload = context;
    while (poll(&(struct pollfd){reload->done[0], POLLIN, 0}, 1, POLL_MS) <= 0) {
        note_change(reload);
        if (platform_now_ns() >= reload->load_ns) {
            load(reload);
            note_change(reload); /* it may have been read in the middle of another change */
        }
        if (reload->pending != NULL && platform_now_ns() >= reload->retry_ns) {
            apply(reload);
        }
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
}
