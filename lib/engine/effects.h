/* effects.h: what the engine asks its driver to do. */

#ifndef REDLOCK_ENGINE_EFFECTS_H
#define REDLOCK_ENGINE_EFFECTS_H

#include "base/list.h"
#include "node/status.h"
#include "redis/command.h"

/* A connection that has subscribed can do nothing else, so a node may have two. */
enum connection_kind { COMMAND_CONNECTION, PUBSUB_CONNECTION, CONNECTION_KINDS };

struct effects {
    /* Commands to send: the slots' messages are those of a struct command. They may be left here
     * for a moment, to go with those of later steps. */
    nodeset sending[CONNECTION_KINDS];
    struct slot_queue sends[CONNECTION_KINDS][NODES_MAX];
    uint64_t sequence;  /* of the last command so far */
    nodeset unread;     /* call redlock__engine_seal before any command is sent */
    bool awaits_writes; /* a completion waits for EVENT_WRITTEN */

    nodeset hurry;   /* to connect again soon */
    nodeset replace; /* among those: to give up on a connection that has stalled */

    nodeset retire; /* get no more commands, and should stop by the time given */
    int64_t retire_by_ns[NODES_MAX];
    bool retire_eagerly; /* even one that has never been reached may be owed a deletion */

    struct list completed; /* of struct request, which the engine has let go of */
    struct list log;       /* of struct report, to be freed */
    int64_t deadline_ns;
};

#endif
