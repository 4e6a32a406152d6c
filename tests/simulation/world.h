/* world.h: one simulated deployment, in which clients drive the real core for one lock.
 *
 * All that happens follows from the seed. Moments are true time, unless they are the core's,
 * which are on the clock of the client that it serves. */

#ifndef REDLOCK_TESTS_WORLD_H
#define REDLOCK_TESTS_WORLD_H

#include "core/retry.h"
#include "simulation/queue.h"
#include "simulation/store.h"

enum { SERVERS_MAX = 7, CLIENTS_MAX = WAITERS_MAX, QUEUE_NODE = 0 };

/* Far above what a schedule needs: running out means that something spins. */
enum { CALLS_MAX = 1 << 13, MESSAGES_MAX = 1 << 17, EVENTS_MAX = 1 << 19, AGENDA_MAX = 1 << 14 };

/* What a run must have reached to mean anything, and how often in 100,000 schedules. */
#define CORNERS(X)                                                                                 \
    X(GRANT, "grants", 50000)                                                                      \
    X(YOUNG_GRANT, "grants on young nodes' votes", 2000)                                           \
    X(FENCED_GRANT, "fenced grants", 10000)                                                        \
    X(BUSY, "attempts that were busy", 20000)                                                      \
    X(TOO_YOUNG, "attempts refused for youth", 2000)                                               \
    X(TOO_SLOW, "quorums with no validity left", 20)                                               \
    X(ABORT, "attempts aborted", 1000)                                                             \
    X(REASK, "nodes asked again", 500)                                                             \
    X(RERAISE, "tokens raised again", 200)                                                         \
    X(EXTENSION, "extensions", 20000)                                                              \
    X(REFILL, "refills", 5000)                                                                     \
    X(REFILL_VOTE, "extensions won by a refill", 200)                                              \
    X(YOUNG_REFILL, "refills of young nodes", 1000)                                                \
    X(WITHHELD, "keys withheld from a node that just started", 500)                                \
    X(EXPIRED, "leases that ran out", 2000)                                                        \
    X(TAKEN, "leases that the nodes disowned", 500)                                                \
    X(BROKEN, "replies that the lock was broken", 100)                                             \
    X(ADOPTION, "adoptions", 1000)                                                                 \
    X(RELEASE, "releases", 20000)                                                                  \
    X(LATE_REPLY, "replies past an open round's deadline", 500)                                    \
    X(STRAY, "commands run after their connection ended", 2000)                                    \
    X(RESET, "connections reset", 20000)                                                           \
    X(PAUSE, "client pauses", 5000)                                                                \
    X(RESTART_KEPT, "restarts with data", 5000)                                                    \
    X(RESTART_EMPTY, "restarts empty", 5000)                                                       \
    X(RESTART_STALE, "restarts from an old snapshot", 2000)                                        \
    X(FORGOTTEN, "live keys forgotten", 5000)                                                      \
    X(WAITED, "grants after a wait", 2000)                                                         \
    X(CALLED, "waiters woken by a release", 1000)                                                  \
    X(CALL_LOST, "wake-ups lost", 100)                                                             \
    X(CALL_SPURIOUS, "spurious wake-ups", 100)                                                     \
    X(UNGUARDED_OVERLAP, "two holders outside the fault model", 200)                               \
    X(YOUNG_OVERLAP, "two holders in auto: a majority forgot or was silent", 50)                   \
    X(SHORT_OVERLAP, "two holders in auto: a lease shorter than a rival's round", 9)

#define CORNER_ID(id, name, floor) CORNER_##id,
enum corner { CORNERS(CORNER_ID) CORNER_COUNT };

/* It reads `origin_ns` at first, and gains `gain` parts in 65,536. */
struct clock {
    int64_t origin_ns;
    int64_t gain;
};

/* How nodes lose what they were told. */
enum amnesia {
    AMNESIA_NONE,
    AMNESIA_RESTARTS, /* empty or from a snapshot, after an outage longer than the clocks' skew */
    AMNESIA_KEYS,     /* keys vanish from a running node, by a clock step or a break */
};

/* The settings and the weather. Odds are in 256. */
struct plan {
    struct rules rules;
    unsigned client_count;
    enum amnesia amnesia;
    int64_t shortest_ttl_ns;
    int64_t longest_ttl_ns;
    int64_t latency_ns; /* of a healthy link, at most */
    int64_t skew_ns;    /* between any two nodes' TIME */
    int64_t calm_ns;    /* no fault begins from then on */
    int64_t fault_gap_ns;
    unsigned slow_odds;
    unsigned loss_odds;
    unsigned crash_odds; /* straight after a node has said yes */
    unsigned fence_odds;
    unsigned wait_odds;
    unsigned detach_odds;
    bool ambush;     /* see plan.c */
    bool patient;    /* commands wait for a connection, where they could fail at once */
    nodeset dead;    /* a minority, for good */
    nodeset denying; /* among the dead: they reject our credentials */
    nodeset secret;  /* they deny INFO */
    nodeset shaky;   /* those that restart */
};

struct server {
    struct clock clock;
    int64_t skew_ns;
    struct store store;
    struct store snapshot;
    int64_t counted_ns; /* when the counter was last used */
    int64_t started_ns; /* in the future while it is down */
    int64_t forgot_ns;  /* when it last lost data */
    unsigned life;
};

/* The value of one attempt, and what is known of it from outside the core. */
struct value {
    int id;
    int64_t kept_until_ns[SERVERS_MAX]; /* what each node has promised, kept or not */
    int64_t claimed_until_ns;           /* someone may act as the holder until then */
    nodeset strayed;                    /* may have its key through no fault of the core */
    bool given_up;
    bool risked_youth; /* the two exceptions of `auto`: see invariants.c */
    bool risked_short;
    uint64_t token;
    int64_t granted_ns;
};

/* A client's handle on a value. */
struct handle {
    struct lease lease;
    struct lease seen; /* as it was before the core's latest step */
    struct value *value;
    bool renews;
};

/* The replies that a round has had, counted apart from the core. */
struct tally {
    int64_t start_ns;
    int64_t deadline_ns;
    nodeset pending, yes, no, denied, old;
    nodeset truly_old;
    int64_t started_ns[SERVERS_MAX];
    int64_t number[SERVERS_MAX];
    nodeset refilling; /* was sent a refill */
    nodeset confirmed; /* the refill or the current raise */
    nodeset refused;
    uint64_t token;
    int64_t raised_ns; /* in true time */
    int64_t quorum_ns; /* when an adoption had found its quorum */
    bool ended;        /* its keys have been accounted for */
    bool aborted;
    bool broken; /* a node has said so */
    bool began_held;
    bool settled;
    redlock_status status;
};

struct call {
    struct round round;
    struct tally tally;
    struct client *client;
    struct handle *handle;
    int64_t tick_ns; /* the wake_ns that has an event */
    bool renewal;
};

struct message {
    struct message *next; /* on its link */
    struct call *call;
    struct order order;
    struct reply reply;
    unsigned life;     /* of the server that it was sent to */
    int64_t age_ns;    /* of that server when it ran */
    bool dropped;      /* it will never run */
    bool abandoned;    /* its connection has ended */
    bool already_told; /* an owed command, whose failure the core has heard */
};

/* A client's connection to a server. */
struct link {
    struct client *client;
    unsigned node;
    bool up;
    unsigned epoch;
    unsigned life;
    int64_t uptime_s;
    int64_t started_ns;
    int64_t arrives_ns; /* its latest command; NEVER once one is lost */
    int64_t returns_ns; /* its latest reply */
    int64_t slow_until_ns;
    struct message *first, *last; /* unanswered, or while it is down unsent */
};

struct client {
    unsigned id;
    struct clock clock;
    struct link links[SERVERS_MAX];
    int64_t paused_until_ns;
    int64_t ttl_ns;
    struct handle *handle; /* that it holds */
    bool attempting;
    unsigned renewal_epoch;
    bool renewing;

    bool waiting;
    struct retry turn;
    unsigned question; /* the answer to an earlier check-in is disregarded */
    unsigned turn_epoch;
};

struct world;
struct event;
typedef void happening(struct world *world, const struct event *event);

struct event {
    happening *happen;
    struct client *client; /* whose pause holds it back, or NULL */
    union {
        struct call *call;
        struct message *message;
        struct link *link;
        struct {
            int32_t place;
            int32_t left_ms;
        };
    };
    unsigned epoch;
};

struct appointment {
    int64_t at_ns;
    unsigned event; /* also its rank among those of the same moment */
};

struct world {
    uint64_t random;
    bool tracing;
    bool over;
    char fault[256]; /* the first broken promise, or "" */
    int64_t now_ns;
    struct plan plan;
    struct server servers[SERVERS_MAX];
    struct client clients[CLIENTS_MAX];
    struct value *detached;
    struct queue queue;
    unsigned appointment_count, event_count, message_count, call_count, handle_count, value_count;
    unsigned granted_count;

    /* A new schedule leaves the rest as it is. */
    uint64_t corners[CORNER_COUNT];
    uint64_t steps;
    struct appointment agenda[AGENDA_MAX];
    struct event events[EVENTS_MAX];
    struct message messages[MESSAGES_MAX];
    struct call calls[CALLS_MAX];
    struct handle handles[CALLS_MAX];
    struct value values[CALLS_MAX];
    struct value *granted[CALLS_MAX];
};

/* ---- Chance and time ---- */

static inline uint64_t draw(struct world *world)
{
    world->random += UINT64_C(0xa0761d6478bd642f);
    uint64_t bits = world->random;
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ (bits >> 32);
}

static inline unsigned below(struct world *world, unsigned count)
{
    return (unsigned)(((draw(world) >> 32) * count) >> 32);
}

static inline bool odds(struct world *world, unsigned in_256)
{
    return in_256 != 0 && below(world, 256) < in_256;
}

static inline int64_t up_to(struct world *world, int64_t span_ns)
{
    return span_ns * below(world, 1 << 16) >> 16;
}

static inline bool is_calm(const struct world *world)
{
    return world->now_ns >= world->plan.calm_ns;
}

static inline int64_t clock_read(const struct clock *clock, int64_t at_ns)
{
    return clock->origin_ns + at_ns + at_ns * clock->gain / 65536;
}

static inline int64_t client_now(const struct world *world, const struct client *client)
{
    return clock_read(&client->clock, world->now_ns);
}

/* The first moment of the schedule at which the clock reads `reading_ns` or more. */
int64_t clock_when(const struct clock *clock, int64_t reading_ns);

/* ---- world.c ---- */

/* Plays a schedule to its end, and says whether every promise was kept. */
bool world_run(struct world *world, uint64_t seed, bool tracing);
void world_schedule(struct world *world, int64_t at_ns, struct event event);

/* Counts one more in a pool of `capacity`, and gives its index. */
unsigned world_take(struct world *world, unsigned *count, unsigned capacity);

/* ---- trace.c ---- */

#define TRACE(world, ...) ((world)->tracing ? trace_line(world, __VA_ARGS__) : (void)0)
#define REQUIRE(world, promise, ...) ((promise) ? (void)0 : trace_fault(world, __VA_ARGS__))
#define REACHED(world, corner) ((world)->corners[CORNER_##corner]++)

__attribute__((format(printf, 2, 3))) void trace_line(const struct world *world, const char *format,
                                                      ...);
__attribute__((format(printf, 2, 3))) void trace_fault(struct world *world, const char *format,
                                                       ...);
void trace_plan(const struct world *world);
const char *trace_command(enum action action);
const char *trace_answer(enum answer answer);
const char *trace_kind(enum round_kind kind);

static inline double in_ms(int64_t ns)
{
    return (double)ns / MILLISECOND;
}

/* ---- plan.c ---- */

void plan_draw(struct world *world);
int64_t plan_ttl(struct world *world);

/* The longest lease that the restart guard allows for. */
static inline int64_t horizon_ns(const struct plan *plan, int64_t ttl_ns)
{
    return plan->rules.max_ttl_ns > 0 ? plan->rules.max_ttl_ns : ttl_ns;
}

/* ---- faults.c ---- */

void faults_begin(struct world *world);

/* Each may strike at a moment when it hurts most. */
void faults_after_yes(struct world *world, unsigned node);
void faults_before_round(struct world *world, struct client *client, enum round_kind kind);

/* ---- link.c ---- */

void link_begin(struct world *world, struct link *link);
void link_send(struct world *world, struct link *link, struct call *call,
               const struct order *order);
void link_reset_at(struct world *world, struct link *link, int64_t at_ns);
int64_t link_delay(struct world *world, const struct link *link);

/* ---- client.c ---- */

void client_begin(struct world *world, struct client *client);
void client_attempt(struct world *world, struct client *client);
void client_hear(struct world *world, const struct message *message);

/* ---- waiter.c ---- */

void waiter_begin(struct world *world, struct client *client);
void waiter_attempted(struct world *world, struct client *client, redlock_status status);
void waiter_call(struct world *world, struct client *client);

/* A node has run a RELEASE. */
void waiter_released(struct world *world, unsigned node);

/* ---- verdict.c: what a round must decide, and when ---- */

void verdict_begin(struct call *call);
void verdict_count(struct world *world, struct call *call, const struct message *message);
void verdict_check(struct world *world, struct call *call, const struct order *order);

/* ---- invariants.c: what must hold of leases, keys and tokens ---- */

void invariants_step(struct world *world, struct call *call, const struct order *order);
/* An acquire has its votes; a fenced one has yet to raise its token. */
void invariants_won(struct world *world, const struct call *call);
void invariants_ran(struct world *world, const struct message *message);
void invariants_end(struct world *world);

/* Whether the lease was held before the core's latest step, and has a millisecond left. */
static inline bool was_held(const struct handle *handle, int64_t now_ns)
{
    return handle->seen.state == LEASE_HELD && now_ns + MILLISECOND <= handle->seen.valid_until_ns;
}

#endif
