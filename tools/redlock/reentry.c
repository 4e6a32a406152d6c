/* reentry.c: `run --reentrant`: running the command under a lock that an ancestor holds. */

#include "reentry.h"

#include <poll.h>
#include <unistd.h>

#include "output.h"
#include "process.h"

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
    for (size_t i = 0; i < arguments->name_count; i++) {
        const char *shortfall = find_shortfall(arguments, levels[i], levels[0]);
        if (shortfall != NULL) {
            say("%s %s", quote(arguments->names[i]).text, shortfall);
            return STATUS_USAGE;
        }
        if (!process_descends_from(process_self(), ancestor_at(levels[i]).keeper)) {
            say("cannot share %s with the `redlock run` that holds it, which could not end the "
                "command: this process has its environment, but is not its descendant",
                quote(arguments->names[i]).text);
            return arguments->busy_status;
        }
    }
    *holder = ancestor_at(levels[0]);
    if (arguments->verbose) {
        say("sharing %s with the enclosing run, process %d", quote(arguments->name).text,
            (int)holder->pid);
    }
    return 0;
}
