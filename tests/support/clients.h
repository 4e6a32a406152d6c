/* clients.h: the test's clients, their log, and calls made on another thread. */

#ifndef REDLOCK_TESTS_CLIENTS_H
#define REDLOCK_TESTS_CLIENTS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "redlock.h"

/* A ttl that a test can wait out and a loaded machine can still meet, and one that no test
 * outlasts. */
enum { SHORT_MS = 1000, LONG_MS = 600000 };

/* The ttl for a lock that has to live on its renewals: they survive a stall of two thirds of it. */
enum { RENEWED_MS = 2000 };

/* Makes a config from words such as "timeout=1s restart_guard=off". Unless they say otherwise,
 * both time-outs are longer than PATIENCE_MS: a loaded machine costs no vote, and a test that
 * passes has not waited for a silent node. */
redlock_config *config_with(const char *settings);

/* Opens a client with config_with(settings), which logs to log_text(). */
redlock_client *client_open(const char *nodes, const char *settings);

/* As client_open, and waits until it has connected to `count` nodes. */
redlock_client *client_connect(const char *nodes, const char *settings, int count);

/* Waits until exactly `count` nodes are connected. */
void client_wait_connected(redlock_client *client, int count);

/* Returns once each connected node has answered all that the client has sent. That includes the
 * first check of its record, which is still on its way when client_connect returns. */
void client_flush(redlock_client *client);

/* Closes a client from client_open before clients_close would. */
void client_close(redlock_client *client);
void clients_close(void);

/* Makes one attempt, which must succeed. */
redlock_lock *must_acquire(redlock_client *client, const char *name, int64_t ttl_ms,
                           unsigned flags);

/* Makes one attempt, releases the lock if it got it, and returns the attempt's status. */
redlock_status try_acquire(redlock_client *client, const char *name, int64_t ttl_ms);

/* Says whether the lock's loss descriptor is readable, or becomes so within wait_ms. */
bool loss_is_announced(redlock_lock *lock, int wait_ms);

/* All that the clients have logged, as lines that begin "error: ", "warning: " or "info: ". */
const char *log_text(void);

/* Returns the first of those lines that has `part` in it, or "". */
const char *log_line(const char *part);

/* A call on another thread. Set the arguments that it needs; the rest is its result. */
struct call {
    redlock_client *client;
    const char *name;
    redlock_options options;
    redlock_lock *lock;

    atomic_bool done;
    redlock_status status;
    const char *error;

    pthread_t thread;
    _Atomic pid_t thread_id;
    redlock_status (*function)(struct call *call);
};

void call_start(struct call *call, redlock_status (*function)(struct call *call));
void call_acquire(struct call *call); /* needs client, name and options, but not their size */
void call_extend(struct call *call);  /* needs lock and options.ttl_ms */

/* As call_acquire, for LONG_MS and waiting for ever. Returns once the call is asleep. */
void call_wait_for_lock(struct call *call);

/* Waits for the call to return, and gives its status. */
redlock_status call_finish(struct call *call);

#endif
