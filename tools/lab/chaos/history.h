/* history.h: the record of a run, which every process appends to. */

#ifndef CHAOS_HISTORY_H
#define CHAOS_HISTORY_H

#include "fault.h"

#include <stddef.h>
#include <stdint.h>

/* Each comment names the fields that it fills in, beside at_us. */
enum event_type {
    /* worker, hold, token, resources; since_us is when it asked, until_us the end of the validity,
     * and detail has GRANT_ flags. For a program it comes with a hold's first line, at the same
     * time */
    EVENT_GRANT,
    EVENT_REFUSAL,  /* worker; since_us is when it asked; detail is the redlock_status */
    EVENT_EXTEND,   /* worker, hold; until_us is the new end of the validity */
    EVENT_LOSS,     /* worker, hold: it found that the lock was no longer its own */
    EVENT_RELEASE,  /* worker, hold: it is about to release */
    EVENT_RELEASED, /* worker, hold: a majority has confirmed the release */
    EVENT_LINE,     /* worker, hold, token: a program wrote line number `amount` */
    EVENT_EXIT,     /* worker: a program that began at since_us ended; detail is its status */
    EVENT_WRITE,    /* worker, hold, token, one of resources; it began at since_us; detail is 1 if
                       accepted */
    EVENT_LIST,     /* worker, nodes: it has changed its list to these */
    EVENT_FAULT,    /* worker, nodes, until_us; detail is the fault_kind, amount the delay in ms */
    EVENT_KEY,      /* nodes; detail is the key_kind, amount its ttl in ms or -1 for none */
    EVENT_USAGE,    /* worker; amount is its resident kB, detail its descriptors */
    EVENT_FAILURE,  /* worker; detail is its exit status as a shell gives it, or WORKER_HUNG */
    EVENT_LAG,      /* until_us: the machine did not run the lab itself */
    EVENT_END,      /* the workers were told to stop */
    EVENT_TYPES
};

enum key_kind { KEY_LOCK, KEY_HELPER, KEY_LEFT_OVER };
enum { WORKER_HUNG = -1 };
enum {
    GRANT_KEPT_ALIVE = 1, /* by renewal or extension */
    GRANT_SHARED = 2
};

/* Times count from the start of the run. Holds count from 0. */
struct event {
    int64_t at_us;
    int64_t since_us;
    int64_t until_us;
    int64_t amount;
    uint64_t token;
    enum event_type type;
    int worker;
    uint32_t hold;
    uint32_t nodes;
    int detail;
    uint32_t resources; /* a bit for each */
};

/* What a program called a hold, escaped and perhaps cut short. */
struct hold_word {
    char text[64];
};

struct history {
    struct event *events; /* in order of at_us */
    size_t count;
    struct hold_word *words; /* by hold, for a program */
};

/* The files that hold a history while it is being made. */
struct journal {
    int events;
    int words;
};

static inline const struct event *history_end(const struct history *history)
{
    return history->events + history->count;
}

/* These end the process if the system refuses. */
struct journal history_create(const char *directory);
void history_append(const struct journal *journal, const struct event *event);
void history_name_hold(const struct journal *journal, const char *word); /* in the holds' order */
struct history history_load(const struct journal *journal);              /* closes the journal */
void history_free(const struct history *history);

/* Returns what an EVENT_FAULT records. */
struct fault history_fault(const struct event *event);

#endif
