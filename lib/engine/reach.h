/* reach.h: the request to find out whether a new client can connect to a quorum. */

#ifndef REDLOCK_ENGINE_REACH_H
#define REDLOCK_ENGINE_REACH_H

#include "engine/request.h"

void redlock__reach_init(struct request *request);

#endif
