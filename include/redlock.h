/* redlock.h: a lock held on a majority of N independent Redis nodes.
 *
 * Unless its comment says otherwise, a function
 *   - may be called from any thread, but not from a signal handler;
 *   - does not block, and keeps no pointer that it was given;
 *   - returns REDLOCK_INVALID for a bad argument, and REDLOCK_SYSTEM when
 *     memory, threads or descriptors run out;
 *   - on failure sets *out to NULL and explains itself in redlock_last_error().
 *
 * Later releases may add values to the end of an enum and fields to the end of
 * a struct. See redlock(3). */

#ifndef REDLOCK_H
#define REDLOCK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This header's version. redlock_version gives the library's. */
#define REDLOCK_VERSION_MAJOR 1
#define REDLOCK_VERSION_MINOR 2
#define REDLOCK_VERSION_PATCH 0

typedef struct redlock_config redlock_config;
typedef struct redlock_client redlock_client;
typedef struct redlock_lock redlock_lock;
typedef struct redlock_canceller redlock_canceller;
typedef struct redlock_dispatcher redlock_dispatcher;

/* ---- Results ---- */

typedef enum {
    REDLOCK_OK = 0,
    REDLOCK_BUSY,      /* someone else holds it, or is taking it */
    REDLOCK_NO_QUORUM, /* too few nodes could vote, or they were too slow for this ttl */
    REDLOCK_LOST,      /* the lock is no longer ours */
    REDLOCK_CANCELLED, /* by redlock_cancel or redlock_close */
    REDLOCK_INVALID,   /* a bad argument or setting */
    REDLOCK_SYSTEM     /* out of memory, threads or descriptors */
} redlock_status;

/* Returns a few static words for a status. */
const char *redlock_strerror(redlock_status status);

/* Returns this thread's last failure, with a line for each node at fault, or "".
 * It holds no password and no control character but newlines. The library owns
 * it; this thread's next failure overwrites it. */
const char *redlock_last_error(void);

/* Returns the library's version, a static string such as "1.0.0". */
const char *redlock_version(void);

/* ---- Settings: see redlock.conf(5). One thread at a time may change a config. ---- */

/* Makes a config with the defaults. The caller frees it with redlock_config_free. */
redlock_status redlock_config_new(redlock_config **out);

/* Changes one setting. A failure leaves the config as it was. */
redlock_status redlock_config_set(redlock_config *config, const char *key, const char *value);

/* Applies a settings file, and blocks to read it. Its nodes, if it has any,
 * replace the config's. A failure leaves the config as it was. */
redlock_status redlock_config_load(redlock_config *config, const char *path);

typedef enum {
    REDLOCK_LOG_ERROR,   /* a lock is lost, or a wait is held up by something other than a holder */
    REDLOCK_LOG_WARNING, /* a node cannot vote, has lost data, or votes but is not safe */
    REDLOCK_LOG_INFO     /* a node is connected */
} redlock_log_level;

/* Runs on the library's threads and the callers', perhaps on several at once. It
 * must return quickly and call nothing in this header. `message` lasts for the
 * call, and is as safe to print as redlock_last_error(). */
typedef void redlock_log_fn(void *context, redlock_log_level level, const char *message);

/* Sets the log hook, or with NULL removes it. `context` must last until the
 * clients opened with this config are closed. */
void redlock_config_set_log(redlock_config *config, redlock_log_fn *log, void *context);

/* Frees a config, or ignores NULL. Clients opened with it have their own copy. */
void redlock_config_free(redlock_config *config);

/* Reads a duration as the settings write it ("250ms", "1.5s", "2m", "1h", "0")
 * into *ms. A failure leaves *ms as it was. */
redlock_status redlock_parse_duration(const char *text, int64_t *ms);

/* ---- Clients: one for a process is enough. ---- */

/* Starts a client, which connects in the background: it succeeds with nodes
 * down, and blocks only to read password and TLS files. `nodes` replaces the
 * config's list; either may be NULL. The caller ends it with redlock_close.
 * In a forked child, calls on an inherited client or lock are REDLOCK_INVALID,
 * and closing or releasing leaves the parent's locks alone. */
redlock_status redlock_open(const char *nodes, const redlock_config *config, redlock_client **out);

/* Cancels waiters, waits for calls in progress, releases held locks and frees
 * the client; ignores NULL. It blocks, for a bounded time, while responsive nodes
 * take what they are owed. No call may start on the client after this one.
 * Its lock handles live on: they answer REDLOCK_LOST, and must still be released. */
void redlock_close(redlock_client *client);

/* Changes the credentials and the node list of a live client; holders hold on, and
 * waiters wait on. `nodes` replaces the config's list, and a NULL `config` stands for the
 * client's present settings. The list may differ by one node added or removed. Blocks
 * while it tries the new settings on connections of their own. A failure changes nothing.
 * That does not try a user's rights to the locks' keys; redlock_probe does.
 * Returns REDLOCK_OK, REDLOCK_NO_QUORUM if no quorum can be used with the new settings,
 * REDLOCK_BUSY while a lock is still held by the list before the present one,
 * REDLOCK_CANCELLED, or REDLOCK_INVALID, also for a longer timeout and for another
 * prefix, restart_guard, max_ttl, drift_factor, history or database. */
redlock_status redlock_reconfigure(redlock_client *client, const char *nodes,
                                   const redlock_config *config);

/* Declares that no lock is held on these nodes, so that they vote at once. A node that is new, or
 * has lost data, otherwise waits until any lock that it forgot has ended. Blocks for a few rounds,
 * and up to 3 s for nodes that are starting. Returns REDLOCK_OK, REDLOCK_NO_QUORUM unless every
 * node answered, REDLOCK_CANCELLED, or REDLOCK_BUSY if a lock is held or only some nodes are young.
 * Without `force` such a failure changes nothing; with it, every node that answers is trusted. */
redlock_status redlock_trust(redlock_client *client, int force);

/* ---- Taking a lock ---- */

#define REDLOCK_FOREVER (-1) /* as wait_ms; 0 is one attempt */

enum {
    REDLOCK_RENEW = 1,     /* extend in the background, every third of the ttl */
    REDLOCK_FENCE = 2,     /* give the grant a token: see redlock_fence */
    REDLOCK_SHARED = 4,    /* hold it together with other shared holders; not with REDLOCK_FENCE */
    REDLOCK_WAIT_YOUNG = 8 /* wait up to a minute more for nodes that are only too young to vote */
};

/* Takes the lock `name` (1 to 1024 bytes, without ":redlock-") for ttl_ms.
 * It blocks for up to wait_ms plus one attempt. The caller ends the handle with
 * redlock_release or redlock_detach.
 * Returns REDLOCK_OK, REDLOCK_BUSY, REDLOCK_NO_QUORUM or REDLOCK_CANCELLED. */
redlock_status redlock_acquire(redlock_client *client, const char *name, int64_t ttl_ms,
                               int64_t wait_ms, unsigned flags, redlock_lock **out);

/* Start from REDLOCK_OPTIONS_INIT, which sets `size` and leaves the rest 0. */
typedef struct redlock_options {
    size_t size;
    int64_t ttl_ms;
    int64_t wait_ms;
    unsigned flags;
    int64_t max_hold_ms;          /* the lock is lost this long after the grant; 0 is no cap */
    redlock_canceller *canceller; /* may be NULL */

    /* Admits this many holders at once, up to 1024. Not with REDLOCK_SHARED, several names
     * or a cooldown. See redlock_slot. */
    uint64_t slots;

    /* If this client holds all the names as one lock under the same non-zero id, the acquire
     * gets another handle on that lock at once; if only some, it is REDLOCK_INVALID. The
     * lock ends with its last handle. */
    uint64_t reentry;

    /* The acquire is REDLOCK_BUSY, however long it may wait, if one with a cooldown was
     * granted within that one's cooldown; it does not wait for that one's release. Not with
     * REDLOCK_SHARED. A new client first waits until it has connected to each node, or failed
     * to. See redlock_clear_cooldown. */
    int64_t cooldown_ms;
} redlock_options;

/* clang-format off */
#define REDLOCK_OPTIONS_INIT {sizeof(redlock_options), 0, 0, 0, 0, NULL, 0, 0, 0}
/* clang-format on */

/* As redlock_acquire, with more options. */
redlock_status redlock_acquire_with(redlock_client *client, const char *name,
                                    const redlock_options *options, redlock_lock **out);

/* As redlock_acquire_with, for 1 to 64 names in any order: one handle holds them all, and
 * none is held while it waits. Repeated names count once. */
redlock_status redlock_acquire_all(redlock_client *client, const char *const *names, size_t count,
                                   const redlock_options *options, redlock_lock **out);

/* Makes a handle for a lock that is held with `value`, as redlock_value gave it
 * before redlock_detach. `options` may be NULL; it may ask for max_hold_ms, and
 * for REDLOCK_RENEW with a ttl_ms. Blocks for one round. The caller ends the handle.
 * The new handle has no fencing token: pass that on beside the value. If the first
 * handle was not detached, both are valid, and one is not told of the other's release.
 * Returns REDLOCK_OK, REDLOCK_LOST, REDLOCK_NO_QUORUM or REDLOCK_CANCELLED. */
redlock_status redlock_adopt(redlock_client *client, const char *name, const char *value,
                             const redlock_options *options, redlock_lock **out);

/* As redlock_adopt, for a lock on several names. To adopt a shared lock or a slot, with
 * either function, give the REDLOCK_SHARED flag or the `slots` that it was taken with. */
redlock_status redlock_adopt_all(redlock_client *client, const char *const *names, size_t count,
                                 const char *value, const redlock_options *options,
                                 redlock_lock **out);

/* Makes a canceller. The caller frees it with redlock_canceller_free. */
redlock_status redlock_canceller_new(redlock_canceller **out);

/* Ends every acquire and watch that uses the canceller, now or later, with
 * REDLOCK_CANCELLED. Locks already granted stay held. Ignores NULL. */
void redlock_cancel(redlock_canceller *canceller);

/* Frees a canceller, or ignores NULL. Requests that use it carry on, uncancelled unless it
 * has fired. */
void redlock_canceller_free(redlock_canceller *canceller);

/* ---- Holding a lock. No call on a handle may overlap or follow the one that ends it. ---- */

/* Makes the lease last at least ttl_ms from now; it never shortens one. Blocks for
 * one round. Returns REDLOCK_OK, REDLOCK_LOST, which is final, or
 * REDLOCK_NO_QUORUM, after which the old validity stands. */
redlock_status redlock_extend(redlock_lock *lock, int64_t ttl_ms);

/* Gives the lock up, and frees the handle whatever it returns. Blocks for one
 * round. Returns REDLOCK_OK (also for NULL), REDLOCK_LOST if the lock had ended
 * before, or REDLOCK_NO_QUORUM if it may have to expire by itself. */
redlock_status redlock_release(redlock_lock *lock);

/* Frees the handle, stops renewing, and leaves the lock to expire or be adopted.
 * Blocks only for the last replies to an extension. Ignores NULL. */
void redlock_detach(redlock_lock *lock);

/* Returns how much longer the lock is certain to be ours; 0 once it is lost. It can drop to 10 s,
 * or max_ttl, while the key is being put back on a majority of nodes that have lost data. */
int64_t redlock_validity_ms(const redlock_lock *lock);

/* Says how the lock stands: REDLOCK_OK, REDLOCK_LOST, or REDLOCK_NO_QUORUM while it is valid but
 * its renewal is overdue. redlock_last_error() then has the cause. It blocks only just after a
 * loss, for up to a round, while the nodes are asked who broke or took the lock. */
redlock_status redlock_check(redlock_lock *lock);

/* Tells the history how the work under the lock has ended, before the handle is ended.
 * `exit_status` is -1 if there is none. A `cause`, which may be NULL, says why the lock is given up
 * as lost. Does nothing without the setting history = on, and ignores a NULL lock. */
void redlock_report(redlock_lock *lock, int exit_status, const char *cause);

/* Returns the value stored on the nodes. The handle owns it. */
const char *redlock_value(const redlock_lock *lock);

/* Returns a token larger than that of every earlier grant of the name, or 0 without
 * REDLOCK_FENCE. Stamp it on the data before reading, unless a larger one is there, and
 * write only while the data still has it. */
uint64_t redlock_fence(const redlock_lock *lock);

/* Returns which slot the lock has, from 0; and 0 for a lock without slots. */
unsigned redlock_slot(const redlock_lock *lock);

/* Sets *fd to a descriptor that is readable from the moment the lock is lost, or
 * on failure to -1. The handle owns it: poll it, but do not read or close it. */
redlock_status redlock_loss_fd(redlock_lock *lock, int *fd);

/* ---- Without blocking ----
 *
 * A function that takes a dispatcher submits a request, from any thread, and never waits.
 * If it returns REDLOCK_OK its callback runs exactly once; otherwise never. Once the client
 * is closed or the dispatcher is being freed, all but a release return REDLOCK_CANCELLED.
 * Handles are the same as those of the blocking calls, and the two styles mix freely. */

/* Runs only inside redlock_dispatch or redlock_dispatcher_free, with no mutex held, and may
 * call anything. redlock_last_error() explains `status`. `lock` is NULL after a failed
 * acquire, after a release, and if the handle has been ended since the submission. */
typedef void redlock_done_fn(void *context, redlock_status status, redlock_lock *lock);

/* Makes a dispatcher; one for each event loop is enough. It may outlive its client. The
 * caller frees it with redlock_dispatcher_free. */
redlock_status redlock_dispatcher_new(redlock_client *client, redlock_dispatcher **out);

/* Returns a descriptor that is readable while callbacks are due, or -1 for NULL. The
 * dispatcher owns it: poll it, but do not read or close it. */
int redlock_dispatcher_fd(const redlock_dispatcher *dispatcher);

/* Runs the callbacks that are due, and returns how many. If none is, it first waits up to
 * wait_ms for one, which may be REDLOCK_FOREVER; a signal can end that wait early. One
 * thread dispatches at a time: a nested or simultaneous call returns 0. */
size_t redlock_dispatch(redlock_dispatcher *dispatcher, int64_t wait_ms);

/* Runs every outstanding callback, those of unfinished requests with REDLOCK_CANCELLED,
 * and frees the dispatcher; ignores NULL. Releases still go out, and handles stay held.
 * A callback may call it, but no other thread's call on the dispatcher may overlap it. */
void redlock_dispatcher_free(redlock_dispatcher *dispatcher);

/* As redlock_acquire_all. The callback owns the handle. A grant that is cancelled or
 * lapses before its callback runs is released, and reported as a failure. */
redlock_status redlock_acquire_async(redlock_dispatcher *dispatcher, const char *const *names,
                                     size_t count, const redlock_options *options,
                                     redlock_done_fn *done, void *context);

/* As redlock_extend. If the handle is ended first, it reports REDLOCK_CANCELLED. */
redlock_status redlock_extend_async(redlock_dispatcher *dispatcher, redlock_lock *lock,
                                    int64_t ttl_ms, redlock_done_fn *done, void *context);

/* As redlock_release. It always ends the handle, and cannot fail for lack of memory.
 * If `done` is NULL, `dispatcher` may be too. */
redlock_status redlock_release_async(redlock_dispatcher *dispatcher, redlock_lock *lock,
                                     redlock_done_fn *done, void *context);

/* Reports REDLOCK_LOST once the lock is lost or its client closes, or REDLOCK_CANCELLED
 * if the handle is ended first. A lost lock's handle must still be ended. */
redlock_status redlock_on_loss(redlock_dispatcher *dispatcher, redlock_lock *lock,
                               redlock_done_fn *done, void *context);

/* ---- Other people's locks ----
 *
 * Slot 0 of a lock with slots is its name. These functions take any other slot, such as 2,
 * by the name "NAME:redlock-slot2". */

typedef enum {
    REDLOCK_KEY_UNKNOWN, /* the node did not say */
    REDLOCK_KEY_FREE,
    REDLOCK_KEY_HELD,
    REDLOCK_KEY_OTHER_TYPE, /* someone's data; it keeps acquirers out as a holder does */
    REDLOCK_KEY_SHARED      /* held by readers; the value is that of the one that lasts longest */
} redlock_key_state;

/* A lock's key, on one node or on a quorum. No string is NULL. */
typedef struct redlock_key {
    const char *address; /* of the node; "" for a quorum */
    const char *problem; /* why the state is unknown, or "" */
    redlock_key_state state;
    const char *value; /* its first 512 bytes, then a NUL; may be binary */
    size_t value_size;
    int64_t ttl_ms; /* time left; -1 if it never expires */
    int64_t age_ms; /* these two are the node's, as in redlock_node_health */
    const char *last_loss;
    const char *owner; /* the holder's `owner` setting; "" for another library's lock */
    int64_t held_ms;   /* time since the grant; REDLOCK_UNKNOWN unless its holder has history on */
    uint64_t fence;    /* the holder's token, on the same condition; or 0 */
} redlock_key;

typedef struct redlock_view {
    /* HELD, SHARED or OTHER_TYPE if a quorum agrees on that; FREE if a quorum has no
     * key; else UNKNOWN, with its `problem`: nodes are silent, or split between
     * contenders, or so young that they may have forgotten a holder. */
    const redlock_key *verdict;
    size_t quorum;
    size_t node_count;
    const redlock_key *const *nodes;
    size_t readers;             /* how many share it */
    size_t waiters;             /* clients in its queue; the waiters of one client count once */
    int64_t cooldown_ms;        /* what is left of a running cooldown, or 0 */
    unsigned slot;              /* which of the name's slots this is about */
    const char *cooldown_owner; /* who started that cooldown, or "" */

    /* The verdict on a name is about its slot 0, so the name is free only if this is 0 too: how
     * many of its slots are held, if any but slot 0 is. A listing leaves it 0, since it gives each
     * slot, and so may a client with over 32 watches. */
    size_t slots_held;
} redlock_view;

/* Asks every node who holds `name`, and changes nothing. Blocks until each has
 * answered or timed out. Returns REDLOCK_OK even with nodes down, or
 * REDLOCK_CANCELLED. The caller frees the view with redlock_view_free. */
redlock_status redlock_inspect(redlock_client *client, const char *name, redlock_view **out);

/* Frees a view, or ignores NULL. */
void redlock_view_free(redlock_view *view);

/* `name` and `view` last for the call. Returning non-zero ends the listing. */
typedef int redlock_list_fn(void *context, const char *name, const redlock_view *view);

/* Calls `each`, on this thread and in no order, for every lock of this library whose name
 * begins with `prefix` (which may be NULL) and that is or may be held; once for each slot.
 * It scans the nodes' keys, so it blocks for longer the more they have. A lock that changes
 * hands meanwhile may be missed. It keeps the names in memory until it returns.
 * Returns REDLOCK_OK, REDLOCK_NO_QUORUM if nodes that are silent or young may have left the
 * list incomplete, or REDLOCK_CANCELLED. */
redlock_status redlock_list(redlock_client *client, const char *prefix, redlock_list_fn *each,
                            void *context);

/* As redlock_list, for every name whose cooldown is running, whether it is held or not. */
redlock_status redlock_list_cooldowns(redlock_client *client, const char *prefix,
                                      redlock_list_fn *each, void *context);

/* Runs as redlock_done_fn does: with REDLOCK_OK and a view that lasts for the call, and in
 * the end once with REDLOCK_CANCELLED and no view. */
typedef void redlock_watch_fn(void *context, redlock_status status, const redlock_view *view);

/* Reports who holds `name` as soon as a quorum has said, and again whenever the verdict's
 * state or holder, or the number of readers or of slots held, changes. It ends with `canceller`
 * (which may be NULL), the client or the dispatcher. */
redlock_status redlock_watch(redlock_dispatcher *dispatcher, const char *name,
                             redlock_canceller *canceller, redlock_watch_fn *changed,
                             void *context);

/* Deletes the lock from under its holder, who works on until it notices. With a
 * `value` only that holder's keys go; with NULL, those of whoever holds it now.
 * Blocks for a few rounds. Returns REDLOCK_OK once none is left, REDLOCK_NO_QUORUM
 * unless every node answered, REDLOCK_CANCELLED, or REDLOCK_BUSY if the key
 * keeps coming back or is of another type, which is left alone. A holder can put back a key
 * that young nodes have lost; with NULL, finding none on those is REDLOCK_NO_QUORUM too. */
redlock_status redlock_break(redlock_client *client, const char *name, const char *value);

/* Ends a cooldown early, so that the name can be granted again. With a `value`, as redlock_value
 * gives it, only the cooldown that this holder started ends; with NULL, whichever is running.
 * NULL misses one that the nodes have just lost, and that its holder then puts back.
 * Blocks for two rounds. Returns REDLOCK_OK, also if none was running, REDLOCK_NO_QUORUM or
 * REDLOCK_CANCELLED. */
redlock_status redlock_clear_cooldown(redlock_client *client, const char *name, const char *value);

/* ---- History: who held what, and how that ended. See `history` in redlock.conf(5). ---- */

typedef enum {
    REDLOCK_END_UNKNOWN, /* its key is gone, and there is no word from its holder */
    REDLOCK_END_NOT_YET, /* it is still held */
    REDLOCK_END_RELEASED,
    REDLOCK_END_LOST,
    REDLOCK_END_BROKEN
} redlock_end;

/* One hold of one name. No string is NULL, and they are as the nodes gave them: escape them for a
 * terminal. Times are Unix milliseconds by the nodes' clocks, or REDLOCK_UNKNOWN. */
typedef struct redlock_history_row {
    const char *name;
    const char *value;
    const char *owner;
    unsigned slot;
    int shared;
    uint64_t fence; /* or 0 */
    int64_t start_ms;
    int64_t end_ms;
    redlock_end end;
    int exit_status;   /* as given to redlock_report, or -1 */
    const char *cause; /* of a loss; or the owner who broke it; or "" */
} redlock_history_row;

typedef struct redlock_history {
    size_t row_count;
    const redlock_history_row *const *rows; /* oldest first */
    size_t quorum;
    size_t nodes_read;
    const char *missing; /* a line for each node that was not read or keeps none; safe to print */
} redlock_history;

/* Reads the history of `name`, or with NULL of all names, from every node. With "" it only finds
 * out what is `missing`. Blocks for a round for every 100 holds that the nodes remember. Returns
 * REDLOCK_OK even with nodes down, or REDLOCK_CANCELLED. The caller frees the result with
 * redlock_history_free. */
redlock_status redlock_history_read(redlock_client *client, const char *name,
                                    redlock_history **out);

/* Frees a history, or ignores NULL. */
void redlock_history_free(redlock_history *history);

/* ---- Health ---- */

/* Says whether a node may be restarted now: every node can vote, and has each lock and cooldown
 * that another has. It copies a cooldown that half of the nodes have to the rest. Blocks as
 * redlock_list does. Returns REDLOCK_OK, REDLOCK_NO_QUORUM if a node cannot vote,
 * REDLOCK_BUSY if one lacks a lock or a cooldown, or REDLOCK_CANCELLED. */
redlock_status redlock_ready(redlock_client *client);

typedef enum {
    REDLOCK_NODE_READY,       /* it votes */
    REDLOCK_NODE_UNREACHABLE, /* no address, no connection or no answer */
    REDLOCK_NODE_UNAVAILABLE, /* it refuses for now: loading, out of memory, full... */
    REDLOCK_NODE_DENIED,      /* it rejects our credentials, or the user lacks a permission */
    REDLOCK_NODE_UNFIT        /* replica, cluster member, sentinel, duplicate, bad TLS, not Redis */
} redlock_node_state;

enum {
    REDLOCK_CAN_ACQUIRE = 1,
    REDLOCK_CAN_EXTEND = 2,
    REDLOCK_CAN_RELEASE = 4,
    REDLOCK_CAN_FENCE = 8,
    REDLOCK_CAN_WAKE = 16 /* without it, waiters retry on a timer */
};

/* What could let a node that votes lose a held lock, or count twice, without anyone noticing.
 * The first four are reported only under restart_guard=off. */
enum {
    REDLOCK_RISK_REPLICAS = 1,    /* it has replicas, so it may be failed over */
    REDLOCK_RISK_PROMOTED = 2,    /* it has been a replica */
    REDLOCK_RISK_NOT_DURABLE = 4, /* it is not known to sync every write */
    REDLOCK_RISK_EVICTION = 8,    /* its INFO does not tell whether it evicts */
    REDLOCK_RISK_NO_RUN_ID = 16,  /* its INFO has no run_id, so a duplicate would not show */
    REDLOCK_RISK_UPTIME = 32      /* a proxy answers INFO, so a return to a snapshot may not show */
};

#define REDLOCK_UNKNOWN (-9223372036854775807 - 1) /* INT64_MIN, in a form that bindgen reads */

/* A string that is not known is "", a number REDLOCK_UNKNOWN. All are safe to print. */
typedef struct redlock_node_health {
    const char *address; /* as listed, without credentials */
    const char *host;    /* the numeric address reached, or "localhost" for a Unix socket */
    redlock_node_state state;
    const char *problem;     /* why it cannot acquire, extend or release, and the way out */
    unsigned abilities;      /* REDLOCK_CAN_*, each tried on a scratch key */
    const char *server;      /* "redis", "valkey" */
    const char *version;     /* the server's own, such as "7.0.15" */
    const char *role;        /* "primary", "replica", "cluster", "sentinel" */
    const char *persistence; /* "none", "rdb", "aof", "aof-always" */
    const char *eviction;    /* "none", or the policy under which it can evict locks */
    int64_t round_trip_us;
    int64_t uptime_s;
    int64_t clock_offset_ms; /* its wall clock less ours */
    int64_t barred_ms; /* until it is old enough for max_ttl, or else for a ttl of 10 s; or 0 */
    unsigned risks;    /* REDLOCK_RISK_* */
    int64_t age_ms;    /* for how long it has certainly lost no data */
    /* What that counts from: "start", "flush", "swap", "eviction", "failover", "clock step",
     * "other server", or "trust", after which it votes at any age. */
    const char *last_loss;
} redlock_node_health;

typedef struct redlock_health {
    size_t quorum;
    size_t node_count;
    const redlock_node_health *const *nodes;
    const char *restart_guard; /* the client's setting: "auto", "strict", "off" */
    int64_t max_ttl_ms;        /* the client's setting, or 0 */
} redlock_health;

/* Examines every node, and tries each operation on a short-lived key beside the
 * lock `name`, which it does not touch; `name` may be NULL. Blocks for a few
 * rounds. Returns REDLOCK_OK even with nodes down, or REDLOCK_CANCELLED.
 * The caller frees the result with redlock_health_free. */
redlock_status redlock_probe(redlock_client *client, const char *name, redlock_health **out);

/* Frees a probe's result, or ignores NULL. */
void redlock_health_free(redlock_health *health);

typedef enum {
    REDLOCK_COUNT_ATTEMPTS,      /* to acquire; a wait may make many */
    REDLOCK_COUNT_ACQUIRED,      /* attempts that won */
    REDLOCK_COUNT_BUSY,          /* attempts that met a holder */
    REDLOCK_COUNT_NO_QUORUM,     /* attempts that failed otherwise */
    REDLOCK_COUNT_EXTENDED,      /* extensions and renewals that won */
    REDLOCK_COUNT_REFILLED,      /* keys put back on a node that lacked them */
    REDLOCK_COUNT_LOST,          /* locks lost while held */
    REDLOCK_COUNT_CONNECTS,      /* connections that passed the handshake */
    REDLOCK_COUNT_HELD_NOW,      /* locks held at this moment */
    REDLOCK_COUNT_CONNECTED_NOW, /* nodes connected and answering at this moment */
    REDLOCK_COUNT_WAITING_NOW,   /* acquires under way at this moment */
    REDLOCK_COUNT_WAITED_MS,     /* the time of all acquires together, won, failed or under way */
    REDLOCK_COUNT_HELD_MS        /* the time of all holds together, up to this moment */
} redlock_counter;

/* Returns a count since redlock_open, or 0 for a counter that it does not know. */
uint64_t redlock_count(redlock_client *client, redlock_counter counter);

#ifdef __cplusplus
}
#endif

#endif
