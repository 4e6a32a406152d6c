/* world.h: one simulated deployment. Hosts run the real engine against modelled nodes and links,
 * and actors on the hosts take locks. docs/development/simulation.md says what is checked.
 *
 * All that happens follows from the seed. Moments are true time, unless a comment says that they
 * are on a host's clock. A server's index is also its index in every engine's node table. */

#ifndef REDLOCK_TESTS_SIMULATION_WORLD_H
#define REDLOCK_TESTS_SIMULATION_WORLD_H

#include "engine/engine.h"
#include "engine/inspect/break.h"
#include "engine/inspect/list.h"
#include "engine/inspect/watch.h"
#include "engine/lock/acquire.h"
#include "engine/lock/extend.h"
#include "engine/lock/release.h"
#include "node/pipeline.h"
#include "simulation/corners.h"
#include "simulation/store.h"

enum { SERVERS_MAX = 9, HOSTS_MAX = 6, ACTORS_MAX = 8, CHANNELS_MAX = 32, BATCH_MAX = 128 };

enum { WIRES_MAX = HOSTS_MAX * SERVERS_MAX * CONNECTION_KINDS + 1 };

/* Far above what a schedule needs: running out means that something spins. */
enum { VALUES_MAX = 1 << 14, PACKETS_MAX = 1 << 13, AGENDA_MAX = 1 << 15, STEPS_MAX = 1 << 22 };

/* It reads `origin_ns` at first, and gains `gain` parts in 65,536. */
struct clock {
    int64_t origin_ns;
    int64_t gain;
};

/* ---- The plan ---- */

/* A storm asks only that nothing bad happens. The others ask for more, in milder weather. */
enum scene {
    SCENE_STORM,
    SCENE_RACE,   /* single attempts at one instant on a free lock: it is granted */
    SCENE_KEEPER, /* a renewing holder, with a standby, through faults that it can survive */
    SCENE_CROWD,  /* waiters among others who never stop coming: each is served */
};

/* What can happen to a node. corners.h has a row for each, in this order. */
#define MISHAPS(X)                                                                                 \
    X(RESTART_KEPT, "restarts with its data")                                                      \
    X(RESTART_EMPTY, "restarts empty")                                                             \
    X(RESTART_STALE, "restarts from its snapshot")                                                 \
    X(FAILOVER, "fails over to a replica that is behind")                                          \
    X(FAILBACK, "fails over and back, and keeps its connections")                                  \
    X(FLUSH, "is flushed")                                                                         \
    X(SWAP, "swaps its databases")                                                                 \
    X(EVICTION, "evicts \"a\"")                                                                    \
    X(CLOCK_STEP, "steps its clock forward")                                                       \
    X(DELETION, "has \"a\" deleted by hand")

#define MISHAP_ID(id, name) MISHAP_##id,
enum mishap { MISHAPS(MISHAP_ID) };

static inline bool has_mishap(unsigned mishaps, enum mishap mishap)
{
    return (mishaps >> mishap & 1) != 0;
}

static inline bool lose_data(unsigned mishaps)
{
    return (mishaps & ~(1U << MISHAP_RESTART_KEPT)) != 0;
}

/* Odds are in 256. */
struct plan {
    enum scene scene;
    redlock_config config; /* without its nodes */
    nodeset first_list;
    unsigned changes; /* of that list */
    unsigned host_count;
    unsigned mishaps; /* a bit for each that the nodes may have */
    int64_t shortest_ttl_ns;
    int64_t longest_ttl_ns;
    int64_t latency_ns; /* of a healthy link, one way, at most */
    int64_t skew_ns;    /* between any two nodes' TIME */
    int64_t calm_ns;    /* no fault begins from then on */
    int64_t fault_gap_ns;
    unsigned slow_odds;
    unsigned loss_odds;
    unsigned crash_odds; /* straight after a node has said yes */
    unsigned whim_odds;  /* that an actor cancels, dawdles, extends by hand or detaches */
    bool ambush;         /* see plan.c */
    nodeset dead;        /* a minority, for good */
    nodeset secret;      /* they deny INFO */
    nodeset shaky;       /* those that have mishaps */
};

/* ---- Nodes and links ---- */

struct server {
    struct clock clock;
    int64_t skew_ns;
    int64_t started_ns;     /* in the future while it is down */
    int64_t forgot_ns;      /* when it last lost data */
    int64_t hidden_loss_ns; /* and when in a way that only a full check shows */
    int64_t stepped_ns;     /* when its clock first did */
    int64_t uptime_ahead_s;
    struct marks marks;
    bool has_snapshot;
};

/* The real pipeline of a connection. It is large, so only those that are started get one. */
struct wire {
    struct pipeline pipeline;
    struct connection *connection;
    unsigned reply_count; /* so far, to the batch that is oldest on the wire */
    struct result results[BATCH_MAX];
    char texts[BATCH_MAX][TEXT_MAX];
};

/* A host's connection to a server. */
struct connection {
    struct host *host;
    unsigned node;
    enum connection_kind kind;

    /* connection.c: as a node's thread has it. Moments are on the host's clock. */
    enum { NOT_STARTED, CLOSED, OPENING, OPEN, STOPPED } state;
    struct node_status status;
    struct entry_queue inbox;
    struct wire *wire;
    uint64_t sequence; /* of the inbox, or 0 */
    int64_t connect_ns, tried_ns, stop_ns;
    unsigned failures;
    bool hurry, replace, may_run_late;
    int64_t wake_ns; /* in true time */

    /* safety.c: the readings of the record that the host has heard, by when they were taken. */
    int64_t first_read_ns, last_read_ns;
    struct value *refused; /* the last whose SET was, since the last reading */

    /* network.c */
    unsigned epoch;       /* how many times it has ended */
    uint64_t late_epochs; /* a bit for each whose commands may still run */
    unsigned life;        /* of the server that it reached */
    bool forgotten;       /* by a firewall: nothing gets through */
    int64_t arrives_ns;   /* its latest command */
    int64_t returns_ns;   /* its latest reply */
    unsigned channel_count;
    struct channel channels[CHANNELS_MAX];
};

struct route {
    int64_t delay_ns;
    int64_t slow_until_ns;
    struct connection connections[CONNECTION_KINDS];
};

/* A command on its way, which then becomes its reply. */
struct packet {
    struct packet *next_free;
    enum { PACKET_HANDSHAKE, PACKET_COMMAND, PACKET_MESSAGE, PACKET_RESET } type;
    struct connection *connection;
    unsigned epoch;
    unsigned life;
    struct command command;
    struct result result;
    int64_t ran_ns;
    struct channel channel; /* of a message */
    char strings[(QUEUE_FRONT + 2) * WAITER_ID_SIZE];
    char text[TEXT_MAX];
};

/* ---- Hosts and actors ---- */

struct world;
struct task;
typedef void task_fn(struct world *world, struct task *task);

/* A request, and what follows its completion. */
struct task {
    union {
        struct request request;
        struct acquire acquire;
        struct adopt adopt;
        struct extend extend;
        struct release release;
        struct detach detach;
        struct lock_break lock_break;
        struct watch watch;
        struct scan scan;
    };
    task_fn *done;
    bool is_pending;
    bool is_acquire;
};

struct host {
    struct world *world;
    unsigned id;
    struct clock clock;
    struct entropy entropy;
    struct engine *engine;
    nodeset list;
    int64_t paused_until_ns;
    int64_t alarm_ns;
    unsigned pending_tasks;
    bool is_closing;
    bool is_killed; /* it closes, so that its memory is freed, but nothing that it sends arrives */
    struct task closer;
    struct task breaker;
    struct value *victim; /* of the breaker */
    struct route links[SERVERS_MAX];
};

/* What an actor does, again and again. */
struct role {
    struct parameters parameters;
    int64_t wait_ns;
    int64_t start_ns;
    int64_t hold_ns;
    int64_t rest_ns;
    unsigned turns; /* 0 to go on until the others have had theirs */
};

struct actor {
    unsigned id;
    struct host *host;
    struct role role;
    struct task task;
    unsigned turn;
    bool has_finished;
    int64_t asked_ns;

    struct hold *hold; /* that it has a handle on */
    struct value *value;
    int64_t give_up_ns;
    int64_t seen_until_ns; /* the lease's end as last seen, on the host's clock */
    nodeset seen_list;
    bool was_reclaiming;
};

struct onlooker {
    struct host *host; /* NULL in a schedule that has none */
    struct task watcher;
    int64_t watched_ns;
    redlock_key_state state; /* in its last view */
    const struct value *holder;
    struct task lister;
    int64_t listed_ns;
    unsigned times[NAME_COUNT][SLOT_COUNT]; /* that this list has shown each */
};

/* One round's value, and what is known of it from outside the engine. */
struct value {
    unsigned id;
    struct host *host;
    struct target target;
    char strings[64];
    int64_t ttl_ns;
    int64_t longest_ns; /* that it has been valid for, from any moment */
    int64_t asked_ns;
    int64_t raised_ns;                  /* when its token was last raised */
    int64_t kept_until_ns[SERVERS_MAX]; /* what each node has promised, kept or not */
    int64_t placed_ns[SERVERS_MAX];
    nodeset list; /* that it was tried on */
    nodeset heard_yes;
    nodeset heard_no;
    nodeset old_votes;
    nodeset day_old_votes;
    nodeset strayed; /* may have its key through no fault of the engine */

    bool has_won;
    bool is_handed_on;
    unsigned handles;
    int64_t granted_ns;
    int64_t claimed_until_ns; /* someone may act as its holder until then */
    uint64_t token;
    int64_t cooldown_ns;
    bool is_attacked;
    int64_t broken_ns;
    int64_t overtaken_ns; /* when a rival was granted beside it, as may happen to a long lease */
    bool was_deceived;    /* by a loss that its host could not see */
};

/* ---- The world ---- */

struct happening;
typedef void happen_fn(struct world *world, const struct happening *happening);

struct happening {
    happen_fn *happen;
    struct host *host; /* whose pause holds it back, or NULL */
    union {
        struct actor *actor;
        struct connection *connection;
        struct packet *packet;
        struct task *task;
    };
    unsigned number;

    int64_t at_ns;
    unsigned rank; /* among those of one moment */
};

struct world {
    uint64_t random;
    bool tracing;
    char fault[256];        /* the first broken promise, or "" */
    bool promises_are_void; /* there have been two holders, where that is allowed */
    int64_t now_ns;
    struct plan plan;
    nodeset list; /* that the hosts have, or are changing to */
    unsigned server_count;
    struct server servers[SERVERS_MAX];
    unsigned actor_count;
    struct actor actors[ACTORS_MAX];
    struct onlooker onlooker;
    int64_t finished_ns; /* when the last of them had had its turns */
    struct value *detached;
    unsigned happening_count, rank, packet_count, value_count, granted_count, wire_count;
    struct packet *free_packets;

    /* A new schedule clears only as much of the rest as it uses. */
    struct host hosts[HOSTS_MAX];
    struct store stores[SERVERS_MAX];
    struct store snapshots[SERVERS_MAX];
    struct store swapped[SERVERS_MAX];
    struct wire wires[WIRES_MAX];
    struct happening agenda[AGENDA_MAX];
    struct packet packets[PACKETS_MAX];
    struct value values[VALUES_MAX];
    struct value *granted[VALUES_MAX];
    uint64_t corners[CORNER_COUNT];
    uint64_t steps;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is being declared */
#define HOSTS_EACH(each, world)                                                                    \
    for (struct host *each = (world)->hosts; each < (world)->hosts + (world)->plan.host_count;     \
         each++)
#define ACTORS_EACH(each, world)                                                                   \
    for (struct actor *each = (world)->actors; each < (world)->actors + (world)->actor_count;      \
         each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Chance and time ---- */

static inline unsigned below(struct world *world, unsigned count)
{
    return (unsigned)(((next_random(&world->random) >> 32) * count) >> 32);
}

static inline bool odds(struct world *world, unsigned in_256)
{
    return in_256 != 0 && below(world, 256) < in_256;
}

static inline int64_t up_to(struct world *world, int64_t span_ns)
{
    return span_ns * below(world, 1 << 16) >> 16;
}

#define ONE_OF(world, type, ...)                                                                   \
    ((const type[]){__VA_ARGS__}[below(world, sizeof((const type[]){__VA_ARGS__}) / sizeof(type))])

/* One of a set that is not empty. */
unsigned some_node(struct world *world, nodeset nodes);

static inline bool is_stormy(const struct world *world)
{
    return world->plan.scene == SCENE_STORM && world->now_ns < world->plan.calm_ns;
}

static inline int64_t clock_read(const struct clock *clock, int64_t at_ns)
{
    return clock->origin_ns + at_ns + at_ns * clock->gain / 65536;
}

static inline int64_t host_now(const struct host *host)
{
    return clock_read(&host->clock, host->world->now_ns);
}

static inline int64_t server_now_ms(const struct world *world, unsigned node)
{
    return clock_read(&world->servers[node].clock, world->now_ns) / MILLISECOND;
}

/* The first moment of the schedule at which the clock reads `reading_ns` or more. */
int64_t clock_when(const struct clock *clock, int64_t reading_ns);

/* ---- world.c ---- */

/* Plays a schedule to its end, and says whether every promise was kept. */
bool world_run(struct world *world, uint64_t seed, bool tracing);
void world_schedule(struct world *world, int64_t at_ns, struct happening happening);

/* Counts one more in a pool of `capacity`, and gives its index. */
unsigned world_take(struct world *world, unsigned *count, unsigned capacity);

/* ---- trace.c ---- */

#define TRACE(world, ...) ((world)->tracing ? trace_line(world, __VA_ARGS__) : (void)0)
#define REQUIRE(world, promise, ...) ((promise) ? (void)0 : trace_fault(world, __VA_ARGS__))
#define REACHED(world, corner) ((world)->corners[CORNER_##corner]++)

struct phrase {
    char text[96];
};

__attribute__((format(printf, 2, 3))) void trace_line(const struct world *world, const char *format,
                                                      ...);
__attribute__((format(printf, 2, 3))) void trace_fault(struct world *world, const char *format,
                                                       ...);
void trace_plan(struct world *world);
struct phrase trace_nodes(nodeset nodes);
struct phrase trace_target(const struct target *target);
struct phrase trace_command(const struct command *command);
struct phrase trace_result(const struct command *command, const struct result *result);

static inline double in_ms(int64_t ns)
{
    return (double)ns / MILLISECOND;
}

/* ---- plan.c and cast.c ---- */

void plan_draw(struct world *world);
int64_t plan_ttl(struct world *world);
int64_t plan_delay(struct world *world, const struct host *host, unsigned node);
void cast_draw(struct world *world);

/* ---- faults.c, losses.c and changes.c ---- */

/* Does nothing to a node that is down. */
void losses_strike(struct world *world, unsigned node, enum mishap mishap, int64_t outage_ns);

void faults_begin(struct world *world);

/* Each may strike at a moment when it hurts most. */
void faults_after_yes(struct world *world, unsigned node);
void faults_before_send(struct world *world, struct connection *connection,
                        const struct command *command);

void changes_begin(struct world *world);

/* ---- network.c ---- */

void network_connect(struct world *world, struct connection *connection);
void network_send(struct world *world, struct connection *connection,
                  const struct command *command);

/* The host ends the connection. What it has sent runs if `may_run` says so. */
void network_close(struct connection *connection, bool may_run);

/* The server, or something on the way, ends it. */
void network_reset(struct world *world, struct connection *connection);

/* ---- connection.c ---- */

/* Has it look at its inbox, and starts it if need be. */
void connection_wake(struct world *world, struct connection *connection);
void connection_receive(struct world *world, const struct packet *packet);

/* ---- host.c ---- */

void host_begin(struct world *world, struct host *host);
void host_step(struct host *host, const struct event *event);
void host_submit(struct host *host, struct task *task, task_fn *done);

/* Returns false if the engine is not ready for it. */
bool host_reconfigure(struct host *host, nodeset list);
bool host_has_left_last_list(const struct host *host);

void host_break(struct host *host, struct value *value);
void host_close(struct host *host);

/* ---- actor.c and onlooker.c ---- */

void actor_begin(struct world *world, struct actor *actor);
void onlooker_begin(struct world *world);
void onlooker_check_release(struct world *world, const struct value *value);

/* ---- safety.c: what must never happen ---- */

struct value *safety_value(struct world *world, const struct target *target);
void safety_sending(struct world *world, const struct host *host, const struct command *command);
void safety_ran(struct world *world, const struct packet *packet);
void safety_heard(struct world *world, const struct packet *packet);
void safety_won(struct world *world, struct value *value);
void safety_granted(struct world *world, const struct actor *actor);

/* After every step of the actor's host, while it has a handle. */
void safety_observe(struct world *world, struct actor *actor);

/* ---- progress.c: what must happen ---- */

void progress_acquired(struct world *world, const struct actor *actor, redlock_status status);
void progress_released(struct world *world, const struct actor *actor, redlock_status status);

/* The connection has had a reply to all that it was given. */
void progress_drained(struct world *world, const struct connection *connection);
void progress_end(struct world *world);

#endif
