/* close.c: the request that ends a client. */

#include "engine/close.h"

#include "engine/release.h"
#include "engine/state.h"
#include "engine/waiting.h"

static void start(struct engine *engine, struct request *request)
{
    list_remove(&request->link); /* it is not one of those that it waits for */
    engine->closer = request;
    engine->closing = true;
    redlock__requests_cancel_all(engine);
    redlock__release_all(engine);
    redlock__waiting_close(engine);
}

void redlock__close_init(struct request *request)
{
    static const struct request_type type = {.start = start, .survives_close = true};
    *request = (struct request){.type = &type};
}

bool redlock__close_if_idle(struct engine *engine)
{
    struct request *request = engine->closer;
    if (request == NULL || !redlock__requests_are_idle(engine) ||
        redlock__window_has_releases(engine)) {
        return false;
    }
    engine->closer = NULL;
    redlock__holds_delete_undeleted(engine);
    redlock__nodes_retire(engine, engine->nodes.present);
    redlock__request_end(engine, request, REDLOCK_OK, NULL);
    return true;
}
