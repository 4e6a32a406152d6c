/* inspect.c: the request for what every node says of one lock. */

#include "engine/inspect.h"

#include "engine/records.h"
#include "engine/state.h"

static void seen(struct engine *engine, struct look *look, redlock_view *view)
{
    struct inspect *inspect = CONTAINER_OF(look, struct inspect, look);
    inspect->view = view;
    redlock__request_end(engine, &inspect->request, REDLOCK_OK, NULL);
}

static void connected(struct engine *engine, struct request *request)
{
    struct inspect *inspect = CONTAINER_OF(request, struct inspect, request);
    redlock__records_check(engine, engine_rules(engine)->all);
    if (!redlock__look_start(engine, &inspect->look, &inspect->target,
                             engine_rules(engine)->timeout_ns)) {
        redlock__request_end(engine, request, REDLOCK_SYSTEM, NULL);
    }
}

static void stop(struct engine *engine, struct request *request)
{
    redlock__look_stop(engine, &CONTAINER_OF(request, struct inspect, request)->look);
}

void redlock__inspect_init(struct inspect *inspect, const struct target *target)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    *inspect = (struct inspect){.request.type = &type, .target = *target, .look.done = seen};
}
