/* client.h: the state that a client's threads share.
 *
 * One mutex, the client's, guards everything in this layer unless a comment says otherwise.
 * Nothing blocks while it is held: waking threads and logging wait for redlock__client_unlock. */

#ifndef REDLOCK_CLIENT_H
#define REDLOCK_CLIENT_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/list.h"
#include "member.h"
#include "timer.h"

enum { LINE_BUCKETS = 512, BENCHES = 64, COUNTERS = REDLOCK_COUNT_HELD_NOW + 1 };

/* What the holder of the mutex has put off until it lets go. */
struct deferred {
    bool ring_voters;
    bool ring_listeners;
    struct call *woken;
    struct log_entry *log; /* newest first */
};

struct renewals {
    struct heap due; /* locks that wait to be renewed, by the end of their validity */
    struct timer timer;
    unsigned undecided;
    unsigned open; /* rounds that some node has yet to answer */
};

struct redlock_client {
    /* Constant once it is open. */
    redlock_config *config;
    struct rules rules;
    struct endpoint *endpoints[NODES_MAX]; /* each node thread works on a copy */
    pid_t pid;
    int64_t opened_ns;
    int voter_bell;
    int listener_bell;

    atomic_uint references;       /* the opener's, each lock handle's and each call's */
    atomic_uint benches[BENCHES]; /* where calls sleep */

    pthread_mutex_t mutex;
    struct deferred deferred;
    bool closing;
    bool shares_locks; /* it has adopted a lock, or left one to expire */
    uint64_t random;
    uint64_t sequence; /* of the last request */
    uint64_t counters[COUNTERS];
    struct list calls;
    unsigned rousing; /* calls that have been woken, and have yet to run */
    bool ring_held;   /* for them: see redlock__client_unlock */
    struct timer ring_timer;
    unsigned next_seat;
    struct call *closer;
    struct list locks; /* that have a handle */
    struct timers timers;
    struct renewals renewals;
    struct line *lines[LINE_BUCKETS];
    struct member members[];
};

void redlock__client_lock(redlock_client *client);
void redlock__client_unlock(redlock_client *client);

/* Neither needs the mutex; the second may free the client. */
void redlock__client_reference(redlock_client *client);
void redlock__client_unreference(redlock_client *client);

/* False in a forked child, where the client has no threads and its mutex may be locked. */
bool redlock__client_is_ours(const redlock_client *client);

static inline uint64_t client_random(redlock_client *client)
{
    return next_random(&client->random);
}

__attribute__((format(printf, 3, 4))) void
redlock__client_log(redlock_client *client, redlock_log_level level, const char *format, ...);

#endif
