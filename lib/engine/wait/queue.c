/* queue.c: a client's entry in the queues that all clients share, one queue for each name. */

#include "engine/wait/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/channel.h"

/* A new client gives its slower nodes this long to connect, or it might pick the wrong one. */
#define SETTLING_NS (100 * MILLISECOND)

/* How long we do without the queue after its node has refused us. */
#define REFUSED_NS (5 * SECOND)

/* A waiter for several names keeps others from one that is free for this long, and then stays out
 * of the queues as long: the holder of its other name may be waiting behind it. Or that holder is
 * only slow, so each time the waiter comes back it may keep them twice as long, up to a limit. */
#define RESERVED_NS (2 * SECOND)
enum { RESERVED_DOUBLINGS_MAX = 4 };

/* Each who wins a spare slot calls the front of the queue again, so calls grow as its square. */
enum { SPARE_CALLS_MAX = 32 };

enum { FRONT_SIZE = QUEUE_FRONT * WAITER_ID_SIZE };

/* How things stand in one name's queue. */
struct place {
    struct queue_entry *entry;
    struct listener check_in;
    struct subscription subscription;
    int64_t ahead;   /* -1 if it is not known */
    int64_t skipped; /* check-ins since that was last found out */
    int64_t key_left_ms;
    bool is_string;
    bool pruned;
    char head[WAITER_ID_SIZE];
    size_t ids_size;
    char ids[WAITER_ID_SIZE + FRONT_SIZE]; /* ours, then those last seen ahead */
};

struct queue_entry {
    const struct target *target;
    struct retry *retry;
    struct timer *timer;
    timer_fn *changed;
    char id[WAITER_ID_SIZE + 1];

    unsigned node;        /* of the last check-in */
    unsigned pending;     /* its answers */
    bool is_outdated;     /* another fell due before they came */
    nodeset joined;       /* the nodes whose queues we may be in */
    int64_t announced_ns; /* when we last told all nodes that we are a head */
    int64_t reserving_since_ns;
    unsigned lapses; /* of the present waiter's reservation */
    int64_t absent_until_ns;
    struct place places[];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `place` is being declared */
#define PLACES_EACH(place, entry)                                                                  \
    for (struct place *place = (entry)->places;                                                    \
         place < (entry)->places + (entry)->target->key_count; place++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void tell_owner(struct engine *engine, const struct queue_entry *entry)
{
    redlock__timer_set(engine, entry->timer, LONG_AGO, entry->changed);
}

static int64_t place_kept_ns(const struct queue_entry *entry)
{
    return entry->retry->interval_ns * (PLACE_KEPT_NS / CHECK_IN_NS);
}

static struct command command_for(const struct place *place, enum queue_step step)
{
    struct command command = {.verb = VERB_QUEUE,
                              .target = place->subscription.channel,
                              .ttl_ms = place_kept_ns(place->entry) / MILLISECOND,
                              .number = step};
    command.target.value = place->ids;
    command.target.value_size = (uint16_t)place->ids_size;
    return command;
}

static void tell_nodes(struct engine *engine, const struct place *place, enum queue_step step,
                       nodeset nodes)
{
    const struct command command = command_for(place, step);
    redlock__tell(engine, &command, nodes);
}

/* ---- Leaving ---- */

void redlock__queue_disregard(struct engine *engine, struct queue_entry *entry)
{
    if (entry != NULL) {
        PLACES_EACH (place, entry) {
            redlock__listener_stop(engine, &place->check_in);
        }
        entry->pending = 0;
    }
}

void redlock__queue_leave(struct engine *engine, struct queue_entry *entry, size_t spare)
{
    if (entry == NULL) {
        return;
    }
    redlock__queue_disregard(engine, entry);
    PLACES_EACH (place, entry) {
        place->ahead = -1;
        place->ids_size = WAITER_ID_SIZE;
        struct command command = command_for(place, QUEUE_LEAVE);
        command.spare =
            entry->target->slots > 1 ? (unsigned)min((int64_t)spare, SPARE_CALLS_MAX) : 0;
        redlock__tell(engine, &command, entry->joined);
    }
    entry->joined = 0;
    entry->announced_ns = LONG_AGO;
    entry->reserving_since_ns = NEVER;
    entry->lapses = 0;
}

/* The waiter retries on a timer instead. */
static void do_without(struct engine *engine, struct queue_entry *entry, int64_t absence_ns)
{
    redlock__queue_disregard(engine, entry);
    if (absence_ns > 0) {
        entry->absent_until_ns = engine->now_ns + absence_ns;
        redlock__queue_leave(engine, entry, 0);
    }
    redlock__retry_unplaced(entry->retry, engine->now_ns, engine_random(engine));
    tell_owner(engine, entry);
}

/* ---- Hearing from the queues ---- */

/* As the retry policy should see it: absent if this waiter could win, whatever is there. */
static int64_t key_left_ms(const struct queue_entry *entry, const struct place *place)
{
    const bool may_win = entry->target->slots > 1 || (entry->target->shared && !place->is_string);
    return may_win ? KEY_ABSENT : place->key_left_ms;
}

/* A release returns on any quorum's replies, and must learn from them that someone waits; and a
 * writer must bar readers on every node. So a head queues on the other nodes too. */
static void announce(struct engine *engine, struct queue_entry *entry)
{
    const nodeset others = engine_rules(engine)->all & ~nodeset_of(entry->node);
    if (engine->now_ns - entry->announced_ns < place_kept_ns(entry) / 2) {
        return;
    }
    PLACES_EACH (place, entry) {
        if (place->ahead == 0) {
            entry->announced_ns = engine->now_ns;
            entry->joined |= others;
            tell_nodes(engine, place, QUEUE_ANNOUNCE, others);
        }
    }
}

static bool has_reserved_too_long(const struct engine *engine, struct queue_entry *entry)
{
    PLACES_EACH (place, entry) {
        if (entry->target->key_count > 1 && place->ahead == 0 && !place->is_string) {
            entry->reserving_since_ns = min(entry->reserving_since_ns, engine->now_ns);
        }
    }
    return engine->now_ns - entry->reserving_since_ns >=
           RESERVED_NS << min(entry->lapses, RESERVED_DOUBLINGS_MAX);
}

/* Every queue has answered. A waiter for several names stands where it stands worst. */
static void take_places(struct engine *engine, struct queue_entry *entry)
{
    struct retry *retry = entry->retry;
    int64_t ahead = 0;
    int64_t left_ms = KEY_ABSENT;
    bool look_again = entry->is_outdated;
    PLACES_EACH (place, entry) {
        const int64_t own_ms = key_left_ms(entry, place);
        ahead = max(ahead, place->ahead);
        left_ms =
            left_ms == KEY_ENDLESS || own_ms == KEY_ENDLESS ? KEY_ENDLESS : max(left_ms, own_ms);
        look_again = look_again || (place->pruned && place->ahead > 0);
    }
    redlock__retry_placed(retry, ahead, left_ms, engine->now_ns, engine_random(engine));
    if (look_again) {
        redlock__retry_check_in_now(retry, engine->now_ns);
    }
    if (retry->waited) {
        PLACES_EACH (place, entry) {
            redlock__subscription_keep(engine, &place->subscription, entry->node);
        }
    }
    if (retry->attempt_at_ns > engine->now_ns || retry->attempted_ns != LONG_AGO) {
        announce(engine, entry);
    }
    tell_owner(engine, entry);
}

static void take_front(struct engine *engine, struct place *place, const char *ids, size_t size)
{
    size_t ahead_size = 0;
    while (ahead_size < FRONT_SIZE && ahead_size + WAITER_ID_SIZE <= size &&
           memcmp(ids + ahead_size, place->ids, WAITER_ID_SIZE) != 0) {
        ahead_size += WAITER_ID_SIZE;
    }
    if (ahead_size == 0) {
        return; /* the last ones seen may be dead in the other nodes' queues still */
    }
    if (memcmp(place->head, ids, WAITER_ID_SIZE) != 0) {
        memcpy(place->head, ids, WAITER_ID_SIZE);
        redlock__retry_queue_moved(place->entry->retry, engine->now_ns);
    }
    memcpy(place->ids + WAITER_ID_SIZE, ids, ahead_size);
    place->ids_size = WAITER_ID_SIZE + ahead_size;
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    (void)node;
    struct place *place = CONTAINER_OF(listener, struct place, check_in);
    struct queue_entry *entry = place->entry;
    if (result->answer != ANSWER_YES) {
        do_without(engine, entry, result->is_reply ? REFUSED_NS : 0);
        return;
    }
    if (result->numbers[QUEUE_PLACE] >= 0) {
        place->ahead = result->numbers[QUEUE_PLACE];
        place->skipped = 0;
    }
    place->key_left_ms = result->numbers[QUEUE_KEY_LEFT];
    place->is_string = result->numbers[QUEUE_IS_STRING] != 0;
    place->pruned = result->numbers[QUEUE_PRUNED] > 0;
    take_front(engine, place, result->text, result->text_size);
    if (--entry->pending > 0) {
        return;
    }
    if (has_reserved_too_long(engine, entry)) {
        const unsigned lapses = entry->lapses;
        do_without(engine, entry, RESERVED_NS);
        entry->lapses = lapses + 1;
    } else {
        take_places(engine, entry);
    }
}

static void heard(struct engine *engine, struct subscription *subscription,
                  enum subscription_news news)
{
    struct queue_entry *entry = CONTAINER_OF(subscription, struct place, subscription)->entry;
    if (entry->joined == 0) {
        return;
    }
    if (news == SUBSCRIPTION_REFUSED) {
        do_without(engine, entry, REFUSED_NS);
        return;
    }
    /* One name's queue cannot say that it is our turn in the others. */
    if (news == SUBSCRIPTION_MESSAGE && entry->target->key_count == 1) {
        redlock__retry_called(entry->retry, engine->now_ns, engine_random(engine));
    } else {
        redlock__retry_check_in_now(entry->retry, engine->now_ns);
    }
    tell_owner(engine, entry);
}

/* ---- Checking in ---- */

/* Finding our place costs the node in proportion to the queue, so the further back, the rarer. */
static enum queue_step next_step(struct place *place)
{
    return place->skipped++ < place->ahead / QUEUE_FRONT ? QUEUE_STAY : QUEUE_LOOK;
}

/* Returns false when out of memory. */
static bool ask(struct engine *engine, struct queue_entry *entry, unsigned node)
{
    if (entry->pending > 0 && node == entry->node) {
        /* The last answer is still to come, on a long link. Our sign of life must not run out. */
        entry->is_outdated = true;
        PLACES_EACH (place, entry) {
            tell_nodes(engine, place, QUEUE_STAY, nodeset_of(node));
        }
        return true;
    }
    redlock__queue_disregard(engine, entry);
    entry->node = node;
    entry->is_outdated = false;
    entry->joined |= nodeset_of(node);
    PLACES_EACH (place, entry) {
        const struct command command = command_for(place, next_step(place));
        if (!redlock__ask(engine, &place->check_in, &command, nodeset_of(node),
                          engine_rules(engine)->timeout_ns, answered)) {
            return false;
        }
        entry->pending++;
    }
    return true;
}

void redlock__queue_check_in(struct engine *engine, struct queue_entry *entry)
{
    unsigned node = 0;
    if (engine->now_ns < engine->nodes.opened_ns + SETTLING_NS && engine->nodes.starting != 0) {
        redlock__retry_checking_in(entry->retry, engine->now_ns, MILLISECOND);
    } else if (engine->now_ns >= entry->absent_until_ns && redlock__queue_node(engine, &node) &&
               ask(engine, entry, node)) {
        redlock__retry_checking_in(entry->retry, engine->now_ns, entry->retry->interval_ns);
    } else {
        do_without(engine, entry, 0);
    }
}

/* ---- The entry ---- */

struct queue_entry *redlock__queue_entry_new(struct engine *engine, const struct target *target,
                                             struct retry *retry, struct timer *timer,
                                             timer_fn *changed)
{
    struct queue_entry *entry = malloc(sizeof *entry + target->key_count * sizeof *entry->places);
    if (entry == NULL) {
        return NULL;
    }
    *entry = (struct queue_entry){.target = target,
                                  .retry = retry,
                                  .timer = timer,
                                  .changed = changed,
                                  .announced_ns = LONG_AGO,
                                  .reserving_since_ns = NEVER,
                                  .absent_until_ns = LONG_AGO};
    snprintf(entry->id, sizeof entry->id, "%016" PRIx64, engine_random(engine));
    if (target->shared || target->slots > 1) {
        entry->id[0] = target->shared ? READER_ID_MARK : SLOT_ID_MARK;
    }
    struct place *place = entry->places;
    KEYS_EACH (key, target) {
        *place =
            (struct place){.entry = entry,
                           .subscription = {.channel = redlock__target_of(key), .notify = heard},
                           .ahead = -1,
                           .ids_size = WAITER_ID_SIZE};
        place->subscription.channel.value = entry->id;
        place->subscription.channel.value_size = WAITER_ID_SIZE;
        memcpy((place++)->ids, entry->id, WAITER_ID_SIZE);
    }
    return entry;
}

bool redlock__queue_is_subscribed(const struct queue_entry *entry)
{
    return entry != NULL && entry->places[0].subscription.active;
}

void redlock__queue_entry_free(struct engine *engine, struct queue_entry *entry)
{
    if (entry != NULL) {
        redlock__queue_leave(engine, entry, 0);
        PLACES_EACH (place, entry) {
            redlock__subscription_end(engine, &place->subscription);
        }
        free(entry);
    }
}
