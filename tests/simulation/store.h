/* store.h: a model of what one Redis node keeps, and of what lib/redis/scripts/ does to it.
 * fidelity.c compares it with a real node.
 *
 * The names are "a" and "b". A value begins with four hex digits, which are its number. */

#ifndef REDLOCK_TESTS_SIMULATION_STORE_H
#define REDLOCK_TESTS_SIMULATION_STORE_H

#include "base/duration.h"
#include "core/command.h"
#include "core/guard.h"
#include "core/retry.h"

enum {
    NAME_COUNT = 2,
    SLOT_COUNT = 3,
    ENTRIES_MAX = 24,
    IDS_MAX = 48,
    WITHDRAWN_MAX = 12,
    TEXT_MAX = 1200
};

#define OWNER "o"

/* Numbers that each expire: the holds on a key, or its break markers. */
struct entries {
    unsigned count;
    struct expiring {
        unsigned value;
        int64_t expires_ms; /* the last millisecond in which it is there */
    } items[ENTRIES_MAX];
};

struct lock_key {
    bool shared;
    struct entries holds;
    struct entries broken;
    int64_t counter;
};

/* A string of waiters' ids under one key. */
struct ids {
    unsigned count;
    int64_t expires_ms;
    char items[IDS_MAX][WAITER_ID_SIZE];
};

struct cooldown_keys {
    unsigned value;
    int64_t expires_ms;
    unsigned withdrawn_count;
    unsigned withdrawn[WITHDRAWN_MAX];
    int64_t withdrawn_expires_ms;
};

struct name_keys {
    struct cooldown_keys cooldown;
    struct lock_key slots[SLOT_COUNT];
    struct ids queue; /* a watcher makes it exist, empty */
    struct ids front;
    char bar[WAITER_ID_SIZE];
    int64_t bar_expires_ms;
    struct entries alive; /* by a hash of the id */
};

/* What a server's INFO says. */
struct marks {
    unsigned life; /* for its run_id */
    unsigned roles, flushes, swaps, evictions;
    int64_t uptime_s;
    bool can_evict;
    bool hides_info;
};

struct record {
    bool exists;
    enum loss loss;
    int64_t lifetime_ms, expires_ms, credit_ms;
    struct marks marks;
};

/* It starts zeroed. */
struct store {
    struct record record;
    struct name_keys names[NAME_COUNT];
};

/* One command's run. The caller sets the first two fields, and zeroes the third. */
struct run {
    int64_t now_ms;  /* by which keys expire */
    int64_t time_us; /* what TIME says */
    unsigned wake_count;
    struct channel {
        unsigned name;
        char id[WAITER_ID_SIZE]; /* empty for the watchers' */
    } wakes[IDS_MAX];
    char text[TEXT_MAX]; /* that the result points to */
};

static inline unsigned name_of(const char *key)
{
    return (unsigned)(key[0] - 'a');
}

/* ---- store.c ---- */

unsigned value_of(const struct target *target);

/* Writes the value that has this number, and returns its end. */
char *value_write(unsigned value, char *out);

struct result store_run(struct store *store, const struct command *command, struct run *run);

/* The last millisecond in which every key of the target has its hold, or 0. */
int64_t store_expiry_ms(struct store *store, const struct target *target, int64_t now_ms);

/* ---- record.c ---- */

struct result record_run(struct record *record, const struct marks *marks,
                         const struct command *command, int64_t now_ms);

/* Would a full check replace a record that a read still finds? */
bool record_is_outdated(const struct record *record, const struct marks *marks);

/* ---- cooldown.c and inspect.c ---- */

struct result cooldown_run(struct store *store, const struct command *command, struct run *run);
int64_t cooldown_left_ms(const struct cooldown_keys *keys, int64_t now_ms);

/* Writes the cooldown's value and the list of withdrawn ones, and returns their end. */
char *cooldown_write(const struct cooldown_keys *keys, int64_t now_ms, char *out);

struct result inspect_run(struct name_keys *keys, const struct command *command, struct run *run);
struct result scan_run(const struct store *store, const struct command *command, struct run *run);

/* ---- entries.c ---- */

/* Returns the value's entry if it has not expired, or NULL. */
struct expiring *entries_find(struct entries *entries, unsigned value, int64_t now_ms);

/* Adds the entry, or makes it last at least this long. */
void entries_keep(struct entries *entries, unsigned value, int64_t expires_ms, int64_t now_ms);

bool entries_remove(struct entries *entries, unsigned value, int64_t now_ms);

/* As PTTL, of the one that lasts longest. */
int64_t entries_left_ms(const struct entries *entries, int64_t now_ms);

/* ---- queue.c ---- */

struct result queue_run(struct name_keys *keys, const struct command *command, struct run *run);
bool queue_has_waiters(const struct name_keys *keys, int64_t now_ms);
void queue_wake(const struct name_keys *keys, unsigned name, struct run *run);
void queue_tell_watchers(unsigned name, struct run *run);

static inline bool queue_bars_readers(const struct name_keys *keys, int64_t now_ms)
{
    return keys->bar_expires_ms >= now_ms;
}

#endif
