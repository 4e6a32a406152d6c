/* queue.c: puts a line of waiters in the queues that all clients share, one queue for each name. */

#include "engine/wait/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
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

/* A line's entry in one name's queue. */
struct queue_entry {
    struct line *line;
    struct listener check_in;
    struct subscription subscription;
    struct table_entry by_key; /* while its line leads */
    struct list parked;        /* the lines behind it then */
    int64_t place;             /* -1 if it is not known */
    int64_t skipped;           /* check-ins since that was last found out */
    int64_t key_left_ms;       /* absent if this waiter could win, whatever is there */
    size_t ids_size;
    char ids[WAITER_ID_SIZE + FRONT_SIZE]; /* ours, then those last seen ahead */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is being declared */
#define ENTRIES_EACH(entry, line)                                                                  \
    for (struct queue_entry *entry = (line)->entries;                                              \
         entry != NULL && entry < (line)->entries + (line)->target.key_count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void advance_soon(struct engine *engine, struct line *line)
{
    redlock__timer_set(engine, &line->timer, LONG_AGO, line->timer.fire);
}

static int64_t place_kept_ns(const struct line *line)
{
    return line->retry.interval_ns * (PLACE_KEPT_NS / CHECK_IN_NS);
}

static struct command command_for(const struct queue_entry *entry, enum queue_step step)
{
    struct command command = {.verb = VERB_QUEUE,
                              .target = entry->subscription.channel,
                              .ttl_ms = place_kept_ns(entry->line) / MILLISECOND,
                              .number = step};
    command.target.value = entry->ids;
    command.target.value_size = (uint16_t)entry->ids_size;
    return command;
}

static void tell_nodes(struct engine *engine, const struct queue_entry *entry, enum queue_step step,
                       nodeset nodes)
{
    const struct command command = command_for(entry, step);
    redlock__tell(engine, &command, nodes);
}

/* ---- Parking ----
 *
 * Any number of lines for several names may have one name in common. If all were in its queue,
 * their check-ins would crowd out the grants. So one of them is, and the rest park behind it. */

static uint64_t hash_of(const struct queue_entry *entry)
{
    const struct target *name = &entry->subscription.channel;
    return redlock__text_hash(name->keys, name->keys_size);
}

static void lead(struct engine *engine, struct line *line)
{
    line->leads = true;
    ENTRIES_EACH (entry, line) {
        list_init(&entry->parked);
        redlock__table_add(&engine->leading_entries, &entry->by_key, hash_of(entry));
    }
}

/* Returns whether the line is parked. Readers never are, since they win together. */
static bool park(struct engine *engine, struct line *line)
{
    if (line->target.key_count == 1 || line->target.shared || line->leads) {
        return false;
    }
    if (!list_is_empty(&line->parked)) {
        return true;
    }
    ENTRIES_EACH (entry, line) {
        struct table_entry *found =
            redlock__table_find(&engine->leading_entries, hash_of(entry), NULL);
        if (found != NULL) {
            struct list *parked = &CONTAINER_OF(found, struct queue_entry, by_key)->parked;
            line->retry.place = 1;
            if (!list_is_empty(parked)) {
                const struct line *last = CONTAINER_OF(parked->previous, struct line, parked);
                line->retry.place += max(last->retry.place, 0);
            }
            list_append(parked, &line->parked);
            return true;
        }
    }
    lead(engine, line);
    return false;
}

/* The first line behind each entry takes its place. It does not park again for another name, or it
 * might never get into all its queues at once. */
static void make_way(struct engine *engine, struct line *line)
{
    list_remove(&line->parked);
    if (!line->leads) {
        return;
    }
    line->leads = false;
    ENTRIES_EACH (entry, line) {
        redlock__table_remove(&engine->leading_entries, &entry->by_key);
        struct list *first = list_pop(&entry->parked);
        if (first != NULL) {
            struct line *next = CONTAINER_OF(first, struct line, parked);
            struct queue_entry *successor = next->entries;
            while (hash_of(successor) != entry->by_key.hash) {
                successor++;
            }
            lead(engine, next);
            list_splice(&successor->parked, &entry->parked);
            redlock__retry_check_in_now(&next->retry, engine->now_ns);
            advance_soon(engine, next);
        }
    }
}

/* ---- Leaving ---- */

void redlock__queue_disregard(struct engine *engine, struct line *line)
{
    ENTRIES_EACH (entry, line) {
        redlock__listener_stop(engine, &entry->check_in);
    }
    line->pending = 0;
}

void redlock__queue_leave(struct engine *engine, struct line *line, size_t spare)
{
    redlock__queue_disregard(engine, line);
    make_way(engine, line);
    ENTRIES_EACH (entry, line) {
        entry->place = -1;
        entry->ids_size = WAITER_ID_SIZE;
        struct command command = command_for(entry, QUEUE_LEAVE);
        command.spare = line->target.slots > 1 ? (unsigned)min((int64_t)spare, SPARE_CALLS_MAX) : 0;
        redlock__tell(engine, &command, line->joined);
    }
    line->joined = 0;
    line->announced_ns = LONG_AGO;
    line->reserving_since_ns = NEVER;
    line->passing_until_ns = LONG_AGO;
    line->lapses = 0;
}

void redlock__queue_close(struct engine *engine, struct line *line)
{
    redlock__queue_leave(engine, line, 0);
    ENTRIES_EACH (entry, line) {
        redlock__subscription_end(engine, &entry->subscription);
    }
    free(line->entries);
}

/* The waiter retries on a timer instead. */
static void do_without(struct engine *engine, struct line *line, int64_t absence_ns)
{
    redlock__queue_disregard(engine, line);
    make_way(engine, line);
    if (absence_ns > 0) {
        line->absent_until_ns = engine->now_ns + absence_ns;
        redlock__queue_leave(engine, line, 0);
    }
    redlock__retry_unplaced(&line->retry, engine->now_ns, engine_random(engine));
    advance_soon(engine, line);
}

/* ---- Hearing from the queues ---- */

/* A release returns on any quorum's replies, and must learn from them that someone waits; and a
 * writer must bar readers on every node. So a head queues on the other nodes too. */
static void announce(struct engine *engine, struct line *line)
{
    const nodeset others = engine_rules(engine)->all & ~nodeset_of(line->node);
    if (engine->now_ns - line->announced_ns < place_kept_ns(line) / 2) {
        return;
    }
    ENTRIES_EACH (entry, line) {
        if (entry->place == 0) {
            line->announced_ns = engine->now_ns;
            line->joined |= others;
            tell_nodes(engine, entry, QUEUE_ANNOUNCE, others);
        }
    }
}

/* Every queue has answered. A waiter for several names stands where it stands worst. */
static void take_places(struct engine *engine, struct line *line)
{
    struct retry *retry = &line->retry;
    int64_t place = 0;
    int64_t left_ms = KEY_ABSENT;
    ENTRIES_EACH (entry, line) {
        const bool is_endless = left_ms == KEY_ENDLESS || entry->key_left_ms == KEY_ENDLESS;
        place = max(place, entry->place);
        left_ms = is_endless ? KEY_ENDLESS : max(left_ms, entry->key_left_ms);
    }
    redlock__retry_placed(retry, place, left_ms, engine->now_ns, engine_random(engine));
    if (line->is_outdated) {
        redlock__retry_check_in_now(retry, engine->now_ns);
    }
    if (retry->waited) {
        ENTRIES_EACH (entry, line) {
            redlock__subscription_keep(engine, &entry->subscription, line->node);
        }
    }
    if (retry->attempt_at_ns > engine->now_ns || retry->attempted_ns != LONG_AGO) {
        announce(engine, line);
    }
    advance_soon(engine, line);
}

static void take_front(struct engine *engine, struct queue_entry *entry,
                       const struct result *result)
{
    struct line *line = entry->line;
    const char *ids = result->text;
    size_t size = 0;
    bool passes = false;
    while (size < FRONT_SIZE && size + WAITER_ID_SIZE <= result->text_size &&
           memcmp(ids + size, line->id, WAITER_ID_SIZE) != 0) {
        passes = passes || (line->target.slots > 1 && ids[size] != SLOT_ID_MARK);
        size += WAITER_ID_SIZE;
    }
    /* The one that it passes has only so long to take slot 0 once that is free. */
    if (!passes) {
        line->passing_until_ns = LONG_AGO;
    } else if (line->passing_until_ns == LONG_AGO ||
               result->numbers[QUEUE_KEY_LEFT] != KEY_ABSENT) {
        line->passing_until_ns = engine->now_ns + RESERVED_NS;
    }
    if (size == 0) {
        return; /* the last ones seen may be dead in the other nodes' queues still */
    }
    if (entry->ids_size == WAITER_ID_SIZE ||
        memcmp(entry->ids + WAITER_ID_SIZE, ids, WAITER_ID_SIZE) != 0) {
        redlock__retry_queue_moved(&line->retry, engine->now_ns);
    }
    memcpy(entry->ids + WAITER_ID_SIZE, ids, size);
    entry->ids_size = WAITER_ID_SIZE + size;
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    (void)node;
    struct queue_entry *entry = CONTAINER_OF(listener, struct queue_entry, check_in);
    struct line *line = entry->line;
    if (result->answer != ANSWER_YES) {
        do_without(engine, line, result->is_reply ? REFUSED_NS : 0);
        return;
    }
    if (result->numbers[QUEUE_PLACE] >= 0) {
        entry->place = result->numbers[QUEUE_PLACE];
        entry->skipped = 0;
    }
    const bool is_string = result->numbers[QUEUE_IS_STRING] != 0;
    const bool may_win = line->target.slots > 1 || (line->target.shared && !is_string);
    entry->key_left_ms = may_win ? KEY_ABSENT : result->numbers[QUEUE_KEY_LEFT];
    if (result->numbers[QUEUE_PRUNED] > 0 && entry->place > 0) {
        line->is_outdated = true; /* more may be dead than it knew of */
    }
    if (line->target.key_count > 1 && entry->place == 0 && !is_string) {
        line->reserving_since_ns = min(line->reserving_since_ns, engine->now_ns);
    }
    take_front(engine, entry, result);
    if (--line->pending > 0) {
        return;
    }
    const unsigned lapses = line->lapses;
    const int64_t reserved_ns = RESERVED_NS << min(lapses, RESERVED_DOUBLINGS_MAX);
    if (engine->now_ns - line->reserving_since_ns >= reserved_ns) {
        do_without(engine, line, RESERVED_NS);
        line->lapses = lapses + 1;
    } else {
        take_places(engine, line);
    }
}

static void heard(struct engine *engine, struct subscription *subscription,
                  enum subscription_news news)
{
    struct line *line = CONTAINER_OF(subscription, struct queue_entry, subscription)->line;
    if (line->joined == 0) {
        return;
    }
    if (news == SUBSCRIPTION_REFUSED) {
        do_without(engine, line, REFUSED_NS);
        return;
    }
    /* One name's queue cannot say that it is our turn in the others. */
    if (news == SUBSCRIPTION_MESSAGE && line->target.key_count == 1) {
        redlock__retry_called(&line->retry, engine->now_ns, engine_random(engine));
    } else {
        redlock__retry_check_in_now(&line->retry, engine->now_ns);
    }
    advance_soon(engine, line);
}

bool redlock__queue_is_subscribed(const struct line *line)
{
    return line->entries != NULL && line->entries->subscription.state != SUBSCRIPTION_NONE;
}

/* ---- Checking in ---- */

/* Returns false when out of memory. */
static bool make_entries(struct engine *engine, struct line *line)
{
    struct queue_entry *entry = malloc(line->target.key_count * sizeof *entry);
    if (entry == NULL) {
        return false;
    }
    line->entries = entry;
    line->absent_until_ns = LONG_AGO;
    snprintf(line->id, sizeof line->id, "%016" PRIx64, engine_random(engine));
    if (line->target.shared || line->target.slots > 1) {
        line->id[0] = line->target.shared ? READER_ID_MARK : SLOT_ID_MARK;
    }
    KEYS_EACH (key, &line->target) {
        *entry = (struct queue_entry){
            .line = line, .subscription = {.channel = redlock__target_of(key), .notify = heard}};
        entry->subscription.channel.value = line->id;
        entry->subscription.channel.value_size = WAITER_ID_SIZE;
        memcpy((entry++)->ids, line->id, WAITER_ID_SIZE);
    }
    redlock__queue_leave(engine, line, 0); /* sets the rest as for a line that is in no queue */
    return true;
}

/* Returns false when out of memory. */
static bool ask(struct engine *engine, struct line *line, unsigned node)
{
    if (line->pending > 0 && node == line->node) {
        /* The last answer is still to come, on a long link. Our sign of life must not run out. */
        line->is_outdated = true;
        ENTRIES_EACH (entry, line) {
            tell_nodes(engine, entry, QUEUE_STAY, nodeset_of(node));
        }
        return true;
    }
    redlock__queue_disregard(engine, line);
    line->node = node;
    line->is_outdated = false;
    line->joined |= nodeset_of(node);
    ENTRIES_EACH (entry, line) {
        /* Finding our place costs the node in proportion to the queue, so the further back, the
         * rarer. */
        const bool skips = entry->skipped++ < entry->place / QUEUE_FRONT;
        const struct command command = command_for(entry, skips ? QUEUE_STAY : QUEUE_LOOK);
        if (!redlock__ask(engine, &entry->check_in, &command, nodeset_of(node),
                          engine_rules(engine)->timeout_ns, answered)) {
            return false;
        }
        line->pending++;
    }
    return true;
}

void redlock__queue_check_in(struct engine *engine, struct line *line)
{
    struct retry *retry = &line->retry;
    unsigned node = 0;
    const bool may_queue = (line->entries != NULL || make_entries(engine, line)) &&
                           engine->now_ns >= line->absent_until_ns;
    if (engine->now_ns < engine->nodes.opened_ns + SETTLING_NS && engine->nodes.starting != 0) {
        redlock__retry_checking_in(retry, engine->now_ns, MILLISECOND);
    } else if (may_queue && park(engine, line)) {
        redlock__retry_parked(retry, engine->now_ns);
    } else if (may_queue && redlock__queue_node(engine, &node) && ask(engine, line, node)) {
        redlock__retry_checking_in(retry, engine->now_ns, retry->interval_ns);
    } else {
        do_without(engine, line, 0);
    }
    advance_soon(engine, line);
}
