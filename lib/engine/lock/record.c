/* record.c: writes an event to the history. */

#include "engine/lock/record.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/send.h"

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
