/* reentry.c: `run --reentrant`: running the command under a lock that an ancestor holds. */

#include "reentry.h"

#include <poll.h>
#include <unistd.h>

#include "output.h"
#include "process.h"
#include "relay.h"

enum { RETRY_MS = 100 };

/* Asks the nodes about each ancestor's value. Returns REDLOCK_OK with that ancestor's *level,
 * REDLOCK_LOST if none of them holds the lock, or why that cannot be told. */
static redlock_status confirm_once(const struct acquisition *acquisition, int *level)
{
    for (*level = ancestor_count(); *level > 0; --*level) {
        redlock_lock *lock = NULL;
        const redlock_status status =
            redlock_adopt(acquisition->client, acquisition->arguments->name,
                          ancestor_at(*level).value, NULL, &lock);
        redlock_detach(lock);
        if (status != REDLOCK_LOST) {
            return status;
        }
    }
    return REDLOCK_LOST;
}

static int64_t longest_ancestor_ttl_ms(void)
{
    int64_t longest_ms = 0;
    for (int level = ancestor_count(); level > 0; level--) {
        const int64_t ttl_ms = ancestor_at(level).ttl_ms;
        longest_ms = ttl_ms > longest_ms ? ttl_ms : longest_ms;
    }
    return longest_ms;
}

/* As confirm_once, but waits out an outage: acquiring instead would wait for the ancestor. No
 * ancestor keeps its lock through an outage as long as its ttl, so after that none holds it. */
static redlock_status confirm(struct acquisition *acquisition, int *level)
{
    const int64_t start_ns = platform_now_ns();
    const int64_t wait_ms = acquisition->wait_ms;
    for (bool first = true;; first = false) {
        const redlock_status status = confirm_once(acquisition, level);
        const int64_t waited_ms = (platform_now_ns() - start_ns) / NS_PER_MS;
        if (wait_ms != REDLOCK_FOREVER) {
            acquisition->wait_ms = waited_ms < wait_ms ? wait_ms - waited_ms : 0;
        }
        if (status != REDLOCK_NO_QUORUM || acquisition->wait_ms == 0) {
            return status;
        }
        if (waited_ms > longest_ancestor_ttl_ms()) {
            return REDLOCK_LOST;
        }
        if (first) {
            say("waiting for the nodes: %s", redlock_last_error());
        }
        poll(NULL, 0, RETRY_MS);
    }
}

/* The command belongs in the innermost ancestor's group: in an outer one it would escape the
 * deadlines of the locks between. An outer deadline still reaches it, provided that each `run`
 * between is in the group of the one before, since a nested `run` takes its group with it when it
 * is killed. */
static bool join_watched_group(int holder_level)
{
    const int count = ancestor_count();
    for (int level = holder_level + 1; level <= count; level++) {
        if (getpgid(ancestor_at(level).pid) != ancestor_at(level - 1).group) {
            return false;
        }
    }
    if (ancestor_watches_us()) {
        return true;
    }
    /* The group of a `run` that is stopped or dead may have had its only KILL already. */
    const struct ancestor innermost = ancestor_at(count);
    const struct process_file file = process_file_of(innermost.pid);
    return innermost.group != 0 && process_is_running(&file) && relay_join_group(innermost.group);
}

int reentry_enter(struct acquisition *acquisition, struct ancestor *holder)
{
    const struct arguments *arguments = acquisition->arguments;
    *holder = (struct ancestor){0};
    int level = 0;
    const redlock_status status = confirm(acquisition, &level);
    if (status != REDLOCK_OK) {
        return status == REDLOCK_LOST ? 0 : report(status);
    }
    if (arguments->fence && ancestor_at(level).fence == 0) {
        say("the enclosing `redlock run` holds %s without a token; give it --fence too",
            quote(arguments->name).text);
        return STATUS_USAGE;
    }
    if (!join_watched_group(level)) {
        say("cannot share %s with the enclosing `redlock run`, which could not end the command: "
            "this process is in another session, or a run between them is in another process group",
            quote(arguments->name).text);
        return arguments->busy_status;
    }
    *holder = ancestor_at(level);
    if (arguments->verbose) {
        say("sharing %s with the enclosing run, process %d", quote(arguments->name).text,
            (int)holder->pid);
    }
    return 0;
}
