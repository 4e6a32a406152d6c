/* record.h: writes the events of a hold to the history. Nobody waits for that, and it may fail
 * unnoticed. */

#ifndef REDLOCK_ENGINE_LOCK_RECORD_H
#define REDLOCK_ENGINE_LOCK_RECORD_H

#include "core/lease.h"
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

/* What has been recorded of one hold. It starts zeroed. */
struct timeline {
    int64_t granted_ns;
    int64_t noted_until_ns;
    int64_t restate_at_ns;
    bool has_start; /* an adopted one has none */
    bool has_end;
};

/* Records the start of a hold that has been claimed, and after that whatever has fallen due. */
void redlock__timeline_go_on(struct engine *engine, struct timeline *timeline,
                             const struct target *target, const struct lease *lease);

/* Records its end once, and again to tell more. A grant that nobody claimed has none. */
void redlock__timeline_end(struct engine *engine, struct timeline *timeline,
                           const struct target *target, struct history_event event);

#endif
