/* supervisor.h: the process that is parent to a cluster's servers, and clears up after its owner.
 *
 * It lives in a session of its own, so that what kills the owner or its group spares it. It takes
 * requests on a socket in the cluster's private directory, and signals only its own children. */

#ifndef LAB_SUPERVISOR_H
#define LAB_SUPERVISOR_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { SUPERVISOR_MAX_WORDS = 256 };

enum supervisor_verb {
    SUPERVISOR_QUERY,
    SUPERVISOR_DEFINE,
    SUPERVISOR_START,
    SUPERVISOR_KILL,
    SUPERVISOR_FREEZE,
    SUPERVISOR_THAW,
    SUPERVISOR_QUIT
};

/* A command line: `count` strings, one after the other, each with its NUL. */
struct supervisor_command {
    size_t count;
    size_t size;
    char text[8192];
};

struct supervisor_request {
    enum supervisor_verb verb;
    int node;
    struct supervisor_command command; /* for SUPERVISOR_DEFINE */
};

struct supervisor_reply {
    int error; /* an errno, or 0 */
    pid_t pid; /* of the node, or 0 while it is dead */
    bool frozen;
    int port;
    int node_count;
};

/* Starts a supervisor, which from then on owns `directory`. Returns its pid, or -1 with errno. */
pid_t supervisor_start(const char *directory, const int *ports, int node_count);

struct supervisor_reply supervisor_ask(const char *directory,
                                       const struct supervisor_request *request);

#endif
