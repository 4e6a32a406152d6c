/* state.h: what a client's threads share. It is private to this folder.
 *
 * Lock order: reconfigure_mutex, a canceller's mutex, the client's mutex, then a node's mutex or
 * log_lock. Nothing blocks while the client's mutex is held. */

#ifndef REDLOCK_RUNTIME_STATE_H
#define REDLOCK_RUNTIME_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "engine/engine.h"
#include "node/node.h"

enum { FUTEX_WORDS = 64 };

/* One connection with its thread. */
struct node_owner {
    redlock_client *client;
    unsigned index;
    enum connection_kind kind;
    struct node *node;        /* NULL until it is started */
    _Atomic uint64_t written; /* its thread stores this */
    uint64_t reported;        /* to the engine */
};

struct connections {
    const struct node_hooks *hooks; /* for each kind */
    int wake_fds[CONNECTION_KINDS];
    struct node_owner owners[NODES_MAX][CONNECTION_KINDS];
    struct node_settings settings[NODES_MAX]; /* each thread has a copy of the endpoint */
    nodeset running;                          /* have a command connection, perhaps stopping */
    nodeset stopping;
    uint64_t random;
};

struct redlock_client {
    /* Constant once it is open. */
    redlock_config *opened_with;
    unsigned forks; /* that this process descends from */

    atomic_uint references;
    atomic_bool awaits_writes;
    atomic_uint futex_words[FUTEX_WORDS]; /* where callers sleep */
    pthread_rwlock_t log_lock;            /* held for reading while the hook runs */

    pthread_mutex_t reconfigure_mutex; /* for the next two */
    redlock_config *reconfigured_with; /* or NULL */
    struct node_plan plan;

    pthread_mutex_t mutex; /* for the rest */
    int cancel_state;      /* of the thread that holds it */
    int64_t now_ns;        /* at the last step */
    struct engine *engine;
    struct connections connections;

    struct sleeper *woken; /* to be woken once the mutex is let go */
    int woken_fd;          /* the same, or -1 */
    unsigned next_bit;
    unsigned corks;
    int64_t uncork_ns; /* NEVER while no command is held back */

    bool has_timer_thread;
    pthread_t timer_thread;
    int alarm;
    int64_t alarm_ns; /* no later than the engine's deadline */

    struct entropy entropy;
    size_t entropy_left;
    unsigned char entropy_pool[256];
};

#endif
