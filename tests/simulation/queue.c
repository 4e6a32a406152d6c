/* queue.c: the model of queue.lua and wake.lua. */

#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "simulation/store.h"

static bool is_same(const char *id, const char *other)
{
    return memcmp(id, other, WAITER_ID_SIZE) == 0;
}

static unsigned hash_of(const char *id)
{
    return (unsigned)redlock__text_hash(id, WAITER_ID_SIZE);
}

/* Returns the count if it is not there. */
static unsigned index_of(const struct ids *ids, const char *id)
{
    unsigned at = 0;
    while (at < ids->count && !is_same(ids->items[at], id)) {
        at++;
    }
    return at;
}

static void remove_at(struct ids *ids, unsigned at)
{
    memmove(ids->items + at, ids->items + at + 1, (--ids->count - at) * sizeof *ids->items);
}

static unsigned leading(const struct ids *ids, char mark)
{
    unsigned count = 0;
    while (count < ids->count && ids->items[count][0] == mark) {
        count++;
    }
    return count;
}

bool queue_has_waiters(const struct name_keys *keys, int64_t now_ms)
{
    return keys->queue.count > 0 && keys->queue.expires_ms >= now_ms;
}

static void wake(const char *id, unsigned name, struct run *run)
{
    assert(run->wake_count < IDS_MAX);
    run->wakes[run->wake_count].name = name;
    memcpy(run->wakes[run->wake_count++].id, id, WAITER_ID_SIZE);
}

void queue_wake(const struct name_keys *keys, unsigned name, struct run *run)
{
    for (unsigned i = 0; i < max(leading(&keys->queue, READER_ID_MARK), 1); i++) {
        wake(keys->queue.items[i], name, run);
    }
}

void queue_tell_watchers(unsigned name, struct run *run)
{
    wake((char[WAITER_ID_SIZE]){0}, name, run);
}

/* The waiters for a slot, and as many `others`. */
static struct ids for_slots(const struct ids *ids, int others)
{
    struct ids kept = {0};
    for (unsigned i = 0; i < ids->count; i++) {
        if (ids->items[i][0] == SLOT_ID_MARK || others-- > 0) {
            memcpy(kept.items[kept.count++], ids->items[i], WAITER_ID_SIZE);
        }
    }
    return kept;
}

static int64_t prune(struct name_keys *keys, const struct target *target, int64_t now_ms)
{
    int64_t pruned = 0;
    for (size_t i = WAITER_ID_SIZE; i < target->value_size; i += WAITER_ID_SIZE) {
        const unsigned at = index_of(&keys->queue, target->value + i);
        if (at < keys->queue.count &&
            entries_find(&keys->alive, hash_of(target->value + i), now_ms) == NULL) {
            remove_at(&keys->queue, at);
            pruned++;
        }
    }
    return pruned;
}

static struct result with_front(struct result result, const struct ids *ids, struct run *run)
{
    result.text_size = (size_t)min(ids->count, QUEUE_FRONT) * WAITER_ID_SIZE;
    result.text = memcpy(run->text, ids->items, result.text_size);
    return result;
}

static void save(struct name_keys *keys, int64_t expires_ms)
{
    keys->queue.expires_ms = keys->queue.count > 0 ? expires_ms : 0;
    keys->front.count = keys->queue.count > QUEUE_FRONT ? QUEUE_FRONT : 0;
    keys->front.expires_ms = expires_ms;
    memcpy(keys->front.items, keys->queue.items, keys->front.count * sizeof *keys->front.items);
}

/* Returns whether the waiter need not read the queue. */
static bool sign_in(struct name_keys *keys, const struct command *command, int64_t now_ms)
{
    const char *id = command->target.value;
    const bool was_alive = entries_remove(&keys->alive, hash_of(id), now_ms);
    if (command->number != QUEUE_LEAVE) {
        entries_keep(&keys->alive, hash_of(id), now_ms + command->ttl_ms, now_ms);
    }
    return command->number == QUEUE_STAY && was_alive && keys->front.count > 0 &&
           keys->front.expires_ms >= now_ms && index_of(&keys->front, id) == keys->front.count;
}

/* Joins or leaves, and returns where the waiter is or was. */
static unsigned take_step(struct name_keys *keys, const struct command *command, int64_t expires_ms)
{
    struct ids *queue = &keys->queue;
    const char *id = command->target.value;
    const unsigned at = index_of(queue, id);
    if (command->number == QUEUE_LEAVE) {
        keys->bar_expires_ms = is_same(keys->bar, id) ? 0 : keys->bar_expires_ms;
        if (at == queue->count) {
            return 0;
        }
        remove_at(queue, at);
        return at;
    }
    if (at == queue->count) {
        assert(queue->count < IDS_MAX);
        memcpy(queue->items[queue->count++], id, WAITER_ID_SIZE);
    }
    if (id[0] != READER_ID_MARK &&
        (at == 0 || (command->number == QUEUE_ANNOUNCE && id[0] != SLOT_ID_MARK))) {
        memcpy(keys->bar, id, WAITER_ID_SIZE);
        keys->bar_expires_ms = expires_ms;
    }
    return at;
}

static unsigned place_of(const struct ids *queue, const char *id, unsigned at)
{
    if (id[0] != SLOT_ID_MARK) {
        return at < leading(queue, READER_ID_MARK) ? 0 : at;
    }
    unsigned place = 0;
    for (unsigned i = 0; i < at; i++) {
        place += queue->items[i][0] == SLOT_ID_MARK;
    }
    return place;
}

struct result queue_run(struct name_keys *keys, const struct command *command, struct run *run)
{
    struct ids *queue = &keys->queue;
    const int64_t expires_ms = run->now_ms + command->ttl_ms;
    const int64_t left_ms = entries_left_ms(&keys->slots[0].holds, run->now_ms);
    const bool is_string = left_ms != KEY_ABSENT && !keys->slots[0].shared;
    struct result result = {.answer = ANSWER_YES, .numbers = {-1, left_ms, is_string}};

    queue->count = queue_has_waiters(keys, run->now_ms) ? queue->count : 0;
    if (sign_in(keys, command, run->now_ms)) {
        queue->expires_ms = expires_ms;
        return with_front(result, &keys->front, run);
    }

    const char *id = command->target.value;
    const unsigned name = name_of(command->target.keys);
    const struct ids slots_before = for_slots(queue, 0);
    char old[WAITER_ID_SIZE] = "";
    memcpy(old, queue->items[0], queue->count > 0 ? WAITER_ID_SIZE : 0);
    result.numbers[QUEUE_PRUNED] = prune(keys, &command->target, run->now_ms);
    const unsigned at = take_step(keys, command, expires_ms);
    result.numbers[QUEUE_PLACE] = place_of(queue, id, at);
    save(keys, expires_ms);
    if (command->number == QUEUE_LEAVE) {
        queue_tell_watchers(name, run);
    }

    const char *head = queue->items[0];
    const bool was_called =
        old[0] == READER_ID_MARK && head[0] == READER_ID_MARK && result.numbers[QUEUE_PRUNED] == 0;
    if (queue->count > 0 && head[0] != SLOT_ID_MARK && !is_same(head, old) && !is_same(head, id) &&
        !is_string && !was_called) {
        queue_wake(keys, name, run);
    }
    const struct ids slots = for_slots(queue, 0);
    const bool has_moved = !is_same(slots.items[0], id) &&
                           (!is_same(head, old) || !is_same(slots.items[0], slots_before.items[0]));
    for (unsigned i = 0; i < min(slots.count, max(command->spare, has_moved)); i++) {
        wake(slots.items[i], name, run);
    }
    const struct ids shown = id[0] == SLOT_ID_MARK ? for_slots(queue, 1) : *queue;
    return with_front(result, &shown, run);
}
