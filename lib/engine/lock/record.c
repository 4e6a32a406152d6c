/* record.c: writes the events of a hold to the history. */

#include "engine/lock/record.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/send.h"

/* The note beside a lock outlasts the lease by this much, so it is written about that often. */
#define NOTE_SPARE_NS (60 * SECOND)

/* A long hold repeats its start this often, since the history forgets its oldest events. */
#define RESTATE_NS (3600 * SECOND)

void redlock__history_write(struct engine *engine, const struct target *target,
                            const struct history_event *event)
{
    char note[NOTE_SIZE_MAX + 1];
    char storage[NOTED_VALUE_SIZE];
    snprintf(note, sizeof note, "%c %" PRId64 " %" PRIu64 " %" PRId64 " %d %d %.500s", event->kind,
             event->held_ms, event->fence, event->ago_ms, target->shared, event->exit_status,
             event->cause != NULL ? event->cause : "");
    const struct command command = {.verb = VERB_RECORD,
                                    .target = redlock__target_with_note(target, note, storage),
                                    .ttl_ms = event->note_ms,
                                    .number = (int64_t)engine->settings.prefix_size};
    redlock__tell(engine, &command, engine_rules(engine)->all);
}

void redlock__timeline_go_on(struct engine *engine, struct timeline *timeline,
                             const struct target *target, const struct lease *lease)
{
    const int64_t now_ns = engine->now_ns;
    const bool restates = timeline->noted_until_ns == 0 || now_ns >= timeline->restate_at_ns;
    if (!timeline->has_start || timeline->has_end ||
        (!restates && lease->valid_until_ns <= timeline->noted_until_ns)) {
        return;
    }
    timeline->noted_until_ns = lease->valid_until_ns + NOTE_SPARE_NS;
    timeline->restate_at_ns = restates ? now_ns + RESTATE_NS : timeline->restate_at_ns;
    const struct history_event event = {
        restates ? HISTORY_STARTED : HISTORY_RENEWED, (now_ns - timeline->granted_ns) / MILLISECOND,
        lease->fence, .exit_status = -1,
        .note_ms = (timeline->noted_until_ns - now_ns) / MILLISECOND};
    redlock__history_write(engine, target, &event);
}

void redlock__timeline_end(struct engine *engine, struct timeline *timeline,
                           const struct target *target, struct history_event event)
{
    const bool is_unclaimed = timeline->has_start && timeline->noted_until_ns == 0;
    if (!is_unclaimed && (!timeline->has_end || event.exit_status >= 0 || event.cause != NULL)) {
        timeline->has_end = true;
        event.held_ms =
            timeline->has_start ? (engine->now_ns - timeline->granted_ns) / MILLISECOND : -1;
        redlock__history_write(engine, target, &event);
    }
}
