/* lines.c: exclusion and tokens, from the order of the lines that a user's program wrote. */

#include "checks.h"

#include <inttypes.h>

enum { AFTER_STALL_US = 1000000 };

struct reader {
    struct findings *findings;
    const struct plan *plan;
    const struct history *history;
    const struct event *latest;  /* the grant of the latest hold whose lines count */
    const struct event *largest; /* the grant with the largest token */
    int64_t paused_until_us[MAX_WORKERS];
    int64_t stalled_until_us;
};

static const char *word_of(const struct reader *reader, const struct event *event)
{
    return reader->history->words[event->hold].text;
}

/* Whether the line's worker was paused since it could last have known that it held the lock, and
 * a store would reject the line for its token. */
static bool is_fenced_off(const struct reader *reader, const struct event *line)
{
    const struct lease *lease = &reader->findings->leases[line->hold];
    const bool first = line->at_us == lease->grant->at_us;
    const int64_t knew_us = first ? line->at_us - reader->plan->ttl_ms * 1000 : lease->until_us;
    const bool paused = reader->paused_until_us[lease->grant->worker] > max64(knew_us, 0);
    return line->token != 0 && reader->largest != NULL && line->token < reader->largest->token &&
           (paused || lease->rejected_at_us != 0);
}

/* A stall of the machine is a pause of every worker, which the user did not ask for. */
static void add_unless_stalled(const struct reader *reader, const struct event *line,
                               enum rule rule, const struct event *other)
{
    struct findings *findings = reader->findings;
    const struct event *own = findings->leases[line->hold].grant;
    const struct violation violation = {rule, line->at_us, .grants = {own, other}};
    if (line->at_us < reader->stalled_until_us) {
        findings->stalled_holds++;
    } else if (rule == RULE_EXCLUSION) {
        findings_add(findings, violation,
                     "two holders: \"%s\" of worker %d writes again, after \"%s\" of worker %d",
                     word_of(reader, own), own->worker + 1, word_of(reader, other),
                     other->worker + 1);
    } else {
        findings_add(findings, violation,
                     "\"%s\" of worker %d has token %" PRIu64 ", after \"%s\" had %" PRIu64,
                     word_of(reader, own), own->worker + 1, own->token, word_of(reader, other),
                     other->token);
    }
}

static void read_first_line(struct reader *reader, const struct event *line)
{
    const struct event *grant = reader->findings->leases[line->hold].grant;
    reader->latest = grant;
    if (line->token == 0) {
        return;
    }
    reader->findings->tokens++;
    if (reader->largest != NULL && line->token <= reader->largest->token) {
        add_unless_stalled(reader, line, RULE_TOKENS, reader->largest);
    } else {
        reader->largest = grant;
    }
}

static void read_line(struct reader *reader, const struct event *line)
{
    struct lease *lease = &reader->findings->leases[line->hold];
    if (is_fenced_off(reader, line)) {
        reader->findings->rejected_writes++;
        lease->rejected_at_us = lease->rejected_at_us != 0 ? lease->rejected_at_us : line->at_us;
        return;
    }
    /* A hold that goes on writing is one violation for each later hold that it overlaps. */
    if (line->at_us == lease->grant->at_us) {
        read_first_line(reader, line);
    } else if (reader->latest != NULL && reader->latest->at_us > lease->until_us) {
        add_unless_stalled(reader, line, RULE_EXCLUSION, reader->latest);
    }
    lease->until_us = line->at_us;
}

void check_lines(struct findings *findings, const struct plan *plan, const struct history *history)
{
    struct reader reader = {.findings = findings, .plan = plan, .history = history};
    for (const struct event *event = history->events; event < history_end(history); event++) {
        if (event->type == EVENT_GRANT) {
            findings->leases[event->hold] = (struct lease){event, .until_us = event->at_us};
        } else if (event->type == EVENT_LINE && findings->leases[event->hold].grant != NULL) {
            read_line(&reader, event);
        } else if (event->type == EVENT_FAULT && event->detail == FAULT_PAUSE_WORKER) {
            reader.paused_until_us[event->worker] = event->until_us;
        } else if (event->type == EVENT_LAG &&
                   event->until_us - event->at_us >= plan->ttl_ms * 1000 / 4) {
            reader.stalled_until_us = event->until_us + min64(plan->ttl_ms * 1000, AFTER_STALL_US);
        }
    }
}
