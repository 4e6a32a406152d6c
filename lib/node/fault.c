/* fault.c: why a node does not vote, in words for an operator. */

#include "node/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

const struct fault redlock__fault_no_memory = {REDLOCK_NODE_UNREACHABLE,
                                               "this process is out of memory"};
const struct fault redlock__fault_not_redis = {REDLOCK_NODE_UNFIT,
                                               "does not answer as Redis does; check the port"};

static const char cluster_member[] = "is a cluster member; list independent primaries";

/* Servers agree on an error's first word, and on little after it.
 *
 * After a failover the address leads to a new server, while the old one keeps our connection and
 * refuses every write. So an error that stops all locking is a reason to connect again. OOM is
 * not: locks can still be extended and released. */
static const struct known_error {
    const char *word;
    redlock_node_state state;
    enum { KEEP_CONNECTION, RECONNECT } cure;
    const char *text;
} known_errors[] = {
    {"NOAUTH", REDLOCK_NODE_DENIED, RECONNECT,
     "needs a password; put it in the URL, or set password_file"},
    {"WRONGPASS", REDLOCK_NODE_DENIED, RECONNECT, "has stopped accepting the password (WRONGPASS)"},
    {"DENIED", REDLOCK_NODE_DENIED, RECONNECT,
     "is in protected mode (DENIED); give the server a password"},
    {"READONLY", REDLOCK_NODE_UNFIT, RECONNECT,
     "is a replica (READONLY); list independent primaries"},
    {"MASTERDOWN", REDLOCK_NODE_UNFIT, RECONNECT,
     "is a replica (MASTERDOWN); list independent primaries"},
    {"MOVED", REDLOCK_NODE_UNFIT, RECONNECT, cluster_member},
    {"ASK", REDLOCK_NODE_UNFIT, RECONNECT, cluster_member},
    {"CLUSTERDOWN", REDLOCK_NODE_UNFIT, RECONNECT, cluster_member},
    {"LOADING", REDLOCK_NODE_UNAVAILABLE, RECONNECT, "is loading its data (LOADING)"},
    {"BUSY", REDLOCK_NODE_UNAVAILABLE, RECONNECT,
     "is busy running a script; wait, or send it SCRIPT KILL"},
    {"OOM", REDLOCK_NODE_UNAVAILABLE, KEEP_CONNECTION,
     "is out of memory (OOM); free some, or raise maxmemory"},
    {"MISCONF", REDLOCK_NODE_UNAVAILABLE, RECONNECT,
     "cannot save to disk (MISCONF); see the server's log"},
    {"NOREPLICAS", REDLOCK_NODE_UNAVAILABLE, RECONNECT,
     "has too few replicas to write (NOREPLICAS); see its min-replicas-to-write"},
    {"ERR max number of clients", REDLOCK_NODE_UNAVAILABLE, RECONNECT,
     "has reached its max number of clients; raise maxclients"},
};

void redlock__fault_set(struct fault *fault, redlock_node_state state, const char *format, ...)
{
    fault->state = state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
}

void redlock__fault_from_errno(struct fault *fault, int error)
{
    fault->state = REDLOCK_NODE_UNREACHABLE;
    redlock__text_errno(fault->text, sizeof fault->text, error);
}

bool redlock__error_is(const char *error, const char *word)
{
    const size_t length = strlen(word);
    return strncmp(error, word, length) == 0 && (error[length] == ' ' || error[length] == '\0');
}

/* Proxies word it in several ways. */
bool redlock__error_is_about_slots(const char *error)
{
    return strstr(error, "CROSSSLOT") != NULL || strcasestr(error, "same slot") != NULL ||
           strcasestr(error, "same hash slot") != NULL;
}

/* Inside a script, a denied command comes as a plain ERR. */
static bool is_permission_error(const char *error)
{
    return redlock__error_is(error, "NOPERM") || strstr(error, "ACL failure") != NULL ||
           strstr(error, "The user executing the script can't") != NULL;
}

/* A script's error ends in " script: DIGEST, on @user_script:LINE", which helps nobody. */
static size_t length_without_trace(const char *error)
{
    const size_t lead = strlen(" script: ") + 40;
    const char *trace = strstr(error, ", on @user_script");
    return trace != NULL && (size_t)(trace - error) > lead ? (size_t)(trace - error) - lead
                                                           : strlen(error);
}

/* Before Redis 7, a command's error inside a script comes as
 * "ERR Error running script (call to f_DIGEST): @user_script:4: @user_script: 4: -MISCONF ...". */
static const char *unwrap(const char *error)
{
    static const char place[] = "@user_script:";
    const bool wrapped = redlock__error_is(error, "ERR Error running script") ||
                         strncmp(error, place, strlen(place)) == 0;
    const char *inner = wrapped ? strstr(error, place) : NULL;
    if (inner == NULL) {
        return error;
    }
    while (strncmp(inner, place, strlen(place)) == 0) {
        inner += strlen(place);
        inner += strspn(inner, " 0123456789:");
    }
    return inner + (*inner == '-');
}

static const struct known_error *find_known(const char *error)
{
    for (size_t i = 0; i < sizeof known_errors / sizeof *known_errors; i++) {
        if (redlock__error_is(error, known_errors[i].word)) {
            return &known_errors[i];
        }
    }
    return NULL;
}

bool redlock__error_needs_reconnect(const char *error)
{
    const struct known_error *known = find_known(unwrap(error));
    return known != NULL && known->cure == RECONNECT;
}

bool redlock__fault_from_reply(struct fault *fault, const char *error)
{
    error = unwrap(error);
    const struct known_error *known = find_known(error);
    if (known != NULL) {
        redlock__fault_set(fault, known->state, "%s", known->text);
        return true;
    }
    if (redlock__error_is_about_slots(error)) {
        redlock__fault_set(fault, REDLOCK_NODE_UNFIT,
                           "is a cluster member or a sharding proxy, and refuses keys of several "
                           "slots; list independent primaries");
        return true;
    }
    char quoted[160];
    redlock__text_escape(quoted, sizeof quoted, error, length_without_trace(error));
    if (is_permission_error(error)) {
        redlock__fault_set(fault, REDLOCK_NODE_DENIED,
                           "the user lacks a permission; widen its ACL, or check prefix (%s)",
                           quoted);
    } else {
        redlock__fault_set(fault, REDLOCK_NODE_UNAVAILABLE, "answers \"%s\"", quoted);
    }
    return false;
}
