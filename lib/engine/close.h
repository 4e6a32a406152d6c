/* close.h: the request that ends a client. It cancels what can be cancelled, releases every hold,
 * waits for the other requests, and retires the nodes. Handles live on, and may be ended later. */

#ifndef REDLOCK_ENGINE_CLOSE_H
#define REDLOCK_ENGINE_CLOSE_H

#include "engine/request.h"

void redlock__close_init(struct request *request);

/* Completes the close request, if there is one and nothing is left for it to wait for. Says
 * whether it did. */
bool redlock__close_if_idle(struct engine *engine);

#endif
