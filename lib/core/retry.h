/* retry.h: when a waiter tries again, and when it checks in with the queue.
 *
 * The queue only advises. A waiter that hears nothing from it retries on a timer, and every
 * grant is an ordinary acquire, so exclusion never rests on anything here. */

#ifndef REDLOCK_CORE_RETRY_H
#define REDLOCK_CORE_RETRY_H

#include "core/command.h"
#include "core/rules.h"
#include "redlock.h"

/* A waiter checks in this often, and loses its place after this long without. The next
 * waiter notices that at its own check-in. Both times grow when the waiter is slowed down. */
#define CHECK_IN_NS (200 * MILLISECOND)
#define PLACE_KEPT_NS (600 * MILLISECOND)

/* The first few in a queue: only they read all of it at each check-in. */
enum { QUEUE_FRONT = 8 };

/* The driver acts when one of the first two moments comes, and reports what it did. */
struct retry {
    int64_t attempt_at_ns;
    int64_t check_in_at_ns; /* NEVER while it wants no place in the queue */
    bool waited;            /* it has met a holder, or others in the queue */

    /* The driver may read the rest. */
    int64_t delay_ns;    /* retry_delay, slowed down */
    int64_t interval_ns; /* CHECK_IN_NS, slowed down */
    int64_t arrived_ns;
    int64_t attempted_ns;
    int64_t moved_ns;   /* when its place last changed */
    int64_t backoff_ns; /* between attempts on a lock that seems free */
    int64_t place;      /* 0 is the head; -1 is not known */
    int64_t holds;      /* in a row, that it found ahead of it; 0 is not known */
    bool contended;     /* it came knowing that others want the lock */
    bool called;        /* a release has woken it, and it has yet to try */
};

/* With `contended`, it joins the queue before it tries, so as not to pass those in it. */
void redlock__retry_begin(struct retry *retry, const struct rules *rules, bool contended,
                          int64_t now_ns);

/* Makes every pause from here on `factor` times as long as usual. */
void redlock__retry_slow_down(struct retry *retry, const struct rules *rules, int64_t factor);

void redlock__retry_attempting(struct retry *retry, int64_t now_ns);
void redlock__retry_failed(struct retry *retry, redlock_status status, int64_t now_ns,
                           uint64_t random);

/* The next check-in is due `pause_ns` from now. */
void redlock__retry_checking_in(struct retry *retry, int64_t now_ns, int64_t pause_ns);

/* What the queue said may be out of date. Does nothing to a waiter that wants no place in it. */
void redlock__retry_check_in_now(struct retry *retry, int64_t now_ns);

/* The queue's head is another waiter than at the last check-in. */
void redlock__retry_queue_moved(struct retry *retry, int64_t now_ns);

/* The queue's answer: how many are ahead, and what is left of the key on that node. */
void redlock__retry_placed(struct retry *retry, int64_t place, int64_t key_left_ms, int64_t now_ns,
                           uint64_t random);

/* It waits for its turn to join the queue, at the `place` that the driver has set. */
void redlock__retry_parked(struct retry *retry, int64_t now_ns);

/* There is no queue to be had. */
void redlock__retry_unplaced(struct retry *retry, int64_t now_ns, uint64_t random);

/* A release has named this waiter as the next. */
void redlock__retry_called(struct retry *retry, int64_t now_ns, uint64_t random);

#endif
