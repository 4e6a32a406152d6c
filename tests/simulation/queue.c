/* queue.c: what queue.lua keeps on a node, and does. */

#include "simulation/queue.h"

#include <string.h>

#include "core/retry.h"

static void remove_at(struct queue *queue, unsigned place)
{
    queue->length--;
    memmove(queue->waiters + place, queue->waiters + place + 1,
            (queue->length - place) * sizeof queue->waiters[0]);
}

struct placing queue_run(struct queue *queue, unsigned waiter, bool stay, int64_t now_ns)
{
    const unsigned head = queue->length > 0 ? queue->waiters[0] : WAITERS_MAX;
    queue->alive_until_ns[waiter] = stay ? now_ns + PLACE_KEPT_NS : 0;
    while (queue->length > 0 && queue->alive_until_ns[queue->waiters[0]] <= now_ns) {
        remove_at(queue, 0);
    }
    unsigned place = 0;
    while (place < queue->length && queue->waiters[place] != waiter) {
        place++;
    }
    if (stay && place == queue->length) {
        queue->waiters[queue->length++] = waiter;
    } else if (!stay && place < queue->length) {
        remove_at(queue, place);
    }
    return (struct placing){
        .ahead = place,
        .calls_head = queue->length > 0 && queue->waiters[0] != head && queue->waiters[0] != waiter,
    };
}
