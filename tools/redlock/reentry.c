/* reentry.c: `run --reentrant`: running the command under a lock that an ancestor holds. */

#include "reentry.h"

#include <poll.h>
#include <unistd.h>

#include "output.h"
#include "process.h"
#include "relay.h"

enum { RETRY_MS = 100 };

/* Sets the level of each name's holder, or 0. Returns REDLOCK_OK if ancestors hold any of the
 * names, REDLOCK_LOST if they hold none, or why that cannot be told. */
static redlock_status confirm_once(const struct acquisition *acquisition, int levels[NAMES_MAX])
{
    const struct arguments *arguments = acquisition->arguments;
    redlock_status found = REDLOCK_LOST;
    for (size_t i = 0; i < arguments->name_count; i++) {
        const redlock_status status =
            ancestor_find_holder(acquisition->client, arguments->names[i], &levels[i]);
        if (status == REDLOCK_OK) {
            found = status;
        } else if (status != REDLOCK_LOST) {
            return status;
        }
    }
    return found;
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
static redlock_status confirm(struct acquisition *acquisition, int levels[NAMES_MAX])
{
    const int64_t start_ns = platform_now_ns();
    const int64_t wait_ms = acquisition->wait_ms;
    for (bool first = true;; first = false) {
        const redlock_status status = confirm_once(acquisition, levels);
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

/* Returns how the hold at `level` gives less than the arguments ask for, or NULL. */
static const char *find_shortfall(const struct arguments *arguments, int level, int first_level)
{
    if (level == 0) {
        return "is not held by an enclosing `redlock run`, though another of the names is; take "
               "them all there";
    }
    const struct ancestor holder = ancestor_at(level);
    if (holder.kind.shared && !arguments->kind.shared) {
        return "is held --shared by the enclosing `redlock run`, and cannot be made exclusive";
    }
    if (holder.kind.slots > 1 && holder.kind.slots > arguments->kind.slots) {
        return "is held by the enclosing `redlock run` as one of more --slots than this allows";
    }
    if (arguments->fence && holder.fence == 0) {
        return "is held by the enclosing `redlock run` without a token; give it --fence too";
    }
    if (arguments->cooldown_ms > 0) {
        return "is held by an enclosing `redlock run`; give --cooldown to that one instead";
    }
    if (arguments->fence && level != first_level) {
        return "is held by another `redlock run` than the first name, so no token covers both";
    }
    return NULL;
}

int reentry_enter(struct acquisition *acquisition, struct ancestor *holder)
{
    const struct arguments *arguments = acquisition->arguments;
    *holder = (struct ancestor){0};
    int levels[NAMES_MAX] = {0};
    const redlock_status status = confirm(acquisition, levels);
    if (status != REDLOCK_OK) {
        return status == REDLOCK_LOST ? 0 : report(status);
    }
    int outermost = levels[0];
    for (size_t i = 0; i < arguments->name_count; i++) {
        const char *shortfall = find_shortfall(arguments, levels[i], levels[0]);
        if (shortfall != NULL) {
            say("%s %s", quote(arguments->names[i]).text, shortfall);
            return STATUS_USAGE;
        }
        outermost = levels[i] < outermost ? levels[i] : outermost;
    }
    if (!join_watched_group(outermost)) {
        say("cannot share %s with the enclosing `redlock run`, which could not end the command: "
            "this process is in another session, or a run between them is in another process group",
            quote(arguments->name).text);
        return arguments->busy_status;
    }
    *holder = ancestor_at(levels[0]);
    if (arguments->verbose) {
        say("sharing %s with the enclosing run, process %d", quote(arguments->name).text,
            (int)holder->pid);
    }
    return 0;
}
