/* retry.c: when a waiter tries again, and when it checks in with the queue. */

#include "core/retry.h"

/* When the queue has not moved for this many check-ins, a waiter near its front tries anyway:
 * the head may be alive and yet unable to win. Those further back wait longer. */
enum { PATIENCE_CHECK_INS = 10 };

/* The queue's node may keep a stray key while the others are free, so the head also tries
 * after this many retry delays. */
enum { HEAD_RETRY_DELAYS = 8 };

/* Other Redlock clients poll, and leave no trace, so a lock that is always handed straight on
 * would starve them. One waiter in COURTESY_ODDS leaves it free for a while, which comes to a
 * tenth of the time. Between shorter holds the hand-over itself is gap enough. */
enum { COURTESY_ODDS = 4, COURTESY_SHARE = 10 };
#define COURTESY_FROM_NS (3 * MILLISECOND)

void redlock__retry_begin(struct retry *retry, const struct rules *rules, bool contended,
                          int64_t now_ns)
{
    *retry = (struct retry){
        .attempt_at_ns = contended ? now_ns + rules->timeout_ns : now_ns,
        .check_in_at_ns = contended ? now_ns : NEVER,
        .delay_ns = rules->retry_delay_ns,
        .interval_ns = CHECK_IN_NS,
        .arrived_ns = now_ns,
        .attempted_ns = LONG_AGO,
        .place = -1,
        .contended = contended,
    };
}

void redlock__retry_slow_down(struct retry *retry, const struct rules *rules, int64_t factor)
{
    retry->delay_ns = min(rules->retry_delay_ns, DURATION_MAX_MS * MILLISECOND / factor) * factor;
    retry->interval_ns = CHECK_IN_NS * factor;
}

void redlock__retry_attempting(struct retry *retry, int64_t now_ns)
{
    retry->called = false;
    retry->attempted_ns = now_ns;
}

void redlock__retry_failed(struct retry *retry, redlock_status status, int64_t now_ns,
                           uint64_t random)
{
    const int64_t delay_ns = retry->delay_ns;
    retry->attempted_ns = now_ns;
    retry->moved_ns = now_ns;
    retry->backoff_ns = min(max(2 * retry->backoff_ns, MILLISECOND / 2), delay_ns);
    if (status != REDLOCK_BUSY) {
        /* One that cannot reach a quorum must not keep its place ahead of those that can. */
        retry->called = false;
        retry->place = -1;
    }
    if (!retry->called) {
        retry->attempt_at_ns = now_ns + jittered(delay_ns, random);
    }
    retry->waited = retry->waited || status == REDLOCK_BUSY;
    retry->check_in_at_ns = status == REDLOCK_BUSY ? now_ns : NEVER;
}

void redlock__retry_checking_in(struct retry *retry, int64_t now_ns, int64_t pause_ns)
{
    retry->check_in_at_ns = now_ns + pause_ns;
}

void redlock__retry_check_in_now(struct retry *retry, int64_t now_ns)
{
    if (retry->check_in_at_ns != NEVER) {
        retry->check_in_at_ns = now_ns;
    }
}

static int64_t patience_ns(const struct retry *retry)
{
    return PATIENCE_CHECK_INS * retry->interval_ns * min(1 + retry->place / QUEUE_FRONT, 1000);
}

static int64_t next_attempt(const struct retry *retry, int64_t key_left_ms, int64_t now_ns,
                            uint64_t random)
{
    if (retry->place > 0) {
        return retry->moved_ns + patience_ns(retry);
    }
    if (key_left_ms == KEY_ABSENT) {
        return retry->attempted_ns + jittered(retry->backoff_ns, random);
    }
    const int64_t anyway_ns = retry->moved_ns + HEAD_RETRY_DELAYS * retry->delay_ns;
    if (key_left_ms < 0) {
        return anyway_ns;
    }
    return min(anyway_ns, now_ns + (min(key_left_ms, DURATION_MAX_MS) + 1) * MILLISECOND);
}

void redlock__retry_queue_moved(struct retry *retry, int64_t now_ns)
{
    retry->moved_ns = now_ns;
}

void redlock__retry_placed(struct retry *retry, int64_t place, int64_t key_left_ms, int64_t now_ns,
                           uint64_t random)
{
    if (retry->check_in_at_ns == NEVER) {
        return;
    }
    if (place != retry->place) {
        retry->place = place;
        retry->moved_ns = now_ns;
    }
    if (retry->holds == 0) {
        retry->holds = place + (key_left_ms != KEY_ABSENT);
    }
    retry->waited = retry->waited || retry->holds > 0;
    if (place == 0) {
        /* Expiry and other clients' releases wake nobody: the head has to poll. */
        const int64_t poll_ns = now_ns + jittered(retry->delay_ns, random);
        retry->check_in_at_ns = min(retry->check_in_at_ns, poll_ns);
    }
    if (!retry->called) {
        retry->attempt_at_ns = next_attempt(retry, key_left_ms, now_ns, random);
    }
}

void redlock__retry_parked(struct retry *retry, int64_t now_ns)
{
    retry->waited = true;
    retry->attempt_at_ns = now_ns + patience_ns(retry);
    retry->check_in_at_ns = retry->attempt_at_ns;
}

void redlock__retry_unplaced(struct retry *retry, int64_t now_ns, uint64_t random)
{
    const int64_t retry_ns = retry->attempted_ns + jittered(retry->delay_ns, random);
    retry->place = -1;
    retry->check_in_at_ns = NEVER;
    retry->attempt_at_ns = min(retry->attempt_at_ns, max(retry_ns, now_ns));
}

static int64_t courtesy_ns(const struct retry *retry, int64_t now_ns, uint64_t random)
{
    const bool in_succession = retry->contended || retry->holds > 1;
    const int64_t hold_ns = (now_ns - retry->arrived_ns) / max(retry->holds, 1);
    if (!in_succession || hold_ns < COURTESY_FROM_NS || random % COURTESY_ODDS != 0) {
        return 0;
    }
    return min(hold_ns / COURTESY_SHARE * COURTESY_ODDS, CHECK_IN_NS / 2);
}

void redlock__retry_called(struct retry *retry, int64_t now_ns, uint64_t random)
{
    if (!retry->called) {
        retry->called = true;
        retry->backoff_ns = 0;
        retry->attempt_at_ns = now_ns + courtesy_ns(retry, now_ns, random);
    }
}
