/* record.h: writes an event to the history. Nobody waits for that, and it may fail unnoticed. */

#ifndef REDLOCK_ENGINE_LOCK_RECORD_H
#define REDLOCK_ENGINE_LOCK_RECORD_H

#include "engine/state.h"

/* As the nodes store them. */
enum history_kind {
    HISTORY_STARTED = 's',
    HISTORY_RENEWED = 'n',
    HISTORY_RELEASED = 'r',
    HISTORY_LOST = 'l',
    HISTORY_BROKEN = 'b',
};

/* Its times count back from now, so that the nodes' clocks date it. */
struct history_event {
    enum history_kind kind;
    int64_t held_ms; /* since the grant, or -1 */
    uint64_t fence;
    int64_t ago_ms; /* since the end */
    int exit_status;
    const char *cause;
    int64_t note_ms; /* for how long the note beside the lock is to last; 0 deletes it */
};

void redlock__history_write(struct engine *engine, const struct target *target,
                            const struct history_event *event);

#endif
