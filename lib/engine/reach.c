/* reach.c: the request to find out whether a new client can connect to a quorum. */

#include "engine/reach.h"

#include "engine/explain.h"
#include "engine/state.h"

static void connected(struct engine *engine, struct request *request)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset up = engine->nodes.in_phase[NODE_UP];
    if (is_quorum(rules, up)) {
        redlock__request_end(engine, request, REDLOCK_OK, NULL);
        return;
    }
    char lines[ERROR_SIZE] = "";
    redlock__explain_absent(engine, rules->all, lines);
    redlock__request_end(engine, request, REDLOCK_NO_QUORUM,
                         redlock__report_new(engine, NULL,
                                             "no quorum with the new settings: %u of %u nodes can "
                                             "vote, and it takes %u%s",
                                             nodeset_count(up), rules->node_count, rules->quorum,
                                             lines));
}

void redlock__reach_init(struct request *request)
{
    static const struct request_type type = {.connected = connected};
    *request = (struct request){.type = &type};
}
