/* leases.c: exclusion, tokens and the store, from what the built-in workers were told. */

#include "checks.h"

#include "common/array.h"

#include <inttypes.h>

/* ---- Exclusion ---- */

/* A lock that its holder finds lost was still promised until the end of its validity. */
static void gather_leases(struct findings *findings, const struct history *history)
{
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT) {
            findings->leases[event->hold] = (struct lease){event, .until_us = event->until_us};
        } else if (event->type == EVENT_EXTEND || event->type == EVENT_RELEASE) {
            struct lease *lease = &findings->leases[event->hold];
            lease->until_us = event->type == EVENT_EXTEND ? max64(lease->until_us, event->until_us)
                                                          : min64(lease->until_us, event->at_us);
        }
    }
}

/* A grant whose lease, of some so far, ends last. */
struct holder {
    const struct event *grant;
    int64_t until_us;
};

static void note_holder(struct holder *holder, const struct event *grant, int64_t until_us)
{
    if (until_us > holder->until_us) {
        *holder = (struct holder){grant, until_us};
    }
}

/* Of any lease, whatever its resources. */
static void count_overlaps(struct findings *findings, const struct history *history)
{
    struct holder last = {0};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT) {
            const int64_t until_us = findings->leases[event->hold].until_us;
            findings->overlaps += min64(last.until_us, until_us) > event->at_us;
            note_holder(&last, event, until_us);
        }
    }
}

static void check_exclusion(struct findings *findings, const struct history *history, int resource)
{
    struct holder any = {0};
    struct holder exclusive = {0};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type != EVENT_GRANT || !has_bit(event->resources, resource)) {
            continue;
        }
        const bool is_shared = (event->detail & GRANT_SHARED) != 0;
        const struct holder *rival = is_shared ? &exclusive : &any;
        const int64_t until_us = findings->leases[event->hold].until_us;
        const int64_t both_until_us = min64(rival->until_us, until_us);
        if (rival->grant != NULL && both_until_us > event->at_us) {
            findings_add(findings,
                         (struct violation){RULE_EXCLUSION, event->at_us, both_until_us,
                                            .grants = {rival->grant, event}},
                         "two holders: workers %d and %d, for %.1f ms", rival->grant->worker + 1,
                         event->worker + 1, (double)(both_until_us - event->at_us) / 1000);
        }
        note_holder(&any, event, until_us);
        note_holder(&exclusive, event, is_shared ? 0 : until_us);
    }
}

/* ---- Tokens and the store ---- */

/* The largest value so far, as it stood at each time. */
struct record {
    size_t count;
    struct mark {
        int64_t at_us;
        uint64_t value;
        uint64_t largest;
    } * marks;
};

static uint64_t largest_before(const struct record *record, int64_t at_us)
{
    size_t i = record->count;
    while (i > 0 && record->marks[i - 1].at_us >= at_us) {
        i--;
    }
    return i > 0 ? record->marks[i - 1].largest : 0;
}

static bool seen_since(const struct record *record, int64_t at_us, uint64_t value)
{
    for (size_t i = record->count; i > 0 && record->marks[i - 1].at_us >= at_us; i--) {
        if (record->marks[i - 1].value == value) {
            return true;
        }
    }
    return false;
}

static void add_mark(struct record *record, int64_t at_us, uint64_t value)
{
    const uint64_t before = largest_before(record, INT64_MAX);
    record->marks[record->count++] = (struct mark){at_us, value, value > before ? value : before};
}

/* A grant comes after all that were recorded before this time. One that was still valid when it
 * was recorded is the latest; one that was not may date from any time since it was asked for. */
static int64_t follows_us(const struct event *grant)
{
    return grant->until_us > grant->at_us ? grant->at_us : grant->since_us;
}

static void check_tokens(struct findings *findings, const struct history *history, int resource)
{
    struct record tokens = {0, array_new(findings->lease_count, sizeof(struct mark))};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type != EVENT_GRANT || event->token == 0 ||
            !has_bit(event->resources, resource)) {
            continue;
        }
        const uint64_t earlier = largest_before(&tokens, follows_us(event));
        const bool repeated = seen_since(&tokens, follows_us(event), event->token);
        if (event->token <= earlier || repeated) {
            findings_add(findings, (struct violation){RULE_TOKENS, .at_us = event->at_us},
                         "worker %d got token %" PRIu64 " after %" PRIu64, event->worker + 1,
                         event->token, repeated ? event->token : earlier);
        }
        add_mark(&tokens, event->at_us, event->token);
    }
    findings->tokens += (int64_t)tokens.count;
    free(tokens.marks);
}

/* The store goes by tokens, so this goes by the order of the grants alone. */
static void check_store(struct findings *findings, const struct history *history, int resource)
{
    struct record writers = {0,
                             array_new((size_t)findings->events[EVENT_WRITE], sizeof(struct mark))};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        const struct event *grant =
            event->type == EVENT_WRITE ? findings->leases[event->hold].grant : NULL;
        if (grant == NULL || !has_bit(event->resources, resource)) {
            continue;
        }
        if (event->detail == 0) {
            struct lease *lease = &findings->leases[event->hold];
            lease->rejected_at_us =
                lease->rejected_at_us != 0 ? lease->rejected_at_us : event->at_us;
            findings->rejected_writes++;
            continue;
        }
        if (largest_before(&writers, event->since_us) > (uint64_t)grant->at_us) {
            findings_add(
                findings, (struct violation){RULE_STORE, event->since_us, .until_us = event->at_us},
                "the store took worker %d's write after a later holder's", event->worker + 1);
        }
        add_mark(&writers, event->at_us, (uint64_t)follows_us(grant));
    }
    free(writers.marks);
}

void check_leases(struct findings *findings, const struct history *history)
{
    gather_leases(findings, history);
    count_overlaps(findings, history);
    for (int resource = 0; resource < RESOURCES; resource++) {
        check_exclusion(findings, history, resource);
        check_tokens(findings, history, resource);
        check_store(findings, history, resource);
    }
}
