/* decode.h: turns a node's reply into the result of its command. */

#ifndef REDLOCK_REDIS_DECODE_H
#define REDLOCK_REDIS_DECODE_H

#include "core/command.h"
#include "node/info.h"
#include "node/pipeline.h"

/* Room for what a result may point to, besides the reply. */
union result_storage {
    struct fault fault;
    struct info info;
};

/* Takes any reply. */
struct result redlock__decode(const struct delivery *delivery, union result_storage *storage);

#endif
