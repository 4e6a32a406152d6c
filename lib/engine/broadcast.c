/* broadcast.c: one command to some nodes, with a deadline for their answers. */

#include "engine/broadcast.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/exchange.h"
#include "engine/state.h"

/* The part that outlives the owner's interest, for as long as a node has the command. */
struct broadcast_exchange {
    struct exchange exchange;
    struct broadcast *broadcast; /* NULL once it has ended */
    struct timer timer;
    int64_t timeout_ns;
    char strings[];
};

const struct command redlock__ping = {.verb = VERB_PING, .target = {.keys = "", .value = ""}};

void redlock__broadcast_stop(struct engine *engine, struct broadcast *broadcast)
{
    struct broadcast_exchange *own = broadcast->exchange;
    broadcast->exchange = NULL;
    broadcast->pending = 0;
    if (own != NULL) {
        own->broadcast = NULL;
        redlock__timer_clear(engine, &own->timer);
    }
}

static void pass_on(struct engine *engine, const struct broadcast_exchange *own, unsigned node,
                    const struct result *result)
{
    struct broadcast *broadcast = own->broadcast;
    if (broadcast == NULL || !nodeset_has(broadcast->pending, node)) {
        return;
    }
    broadcast->pending &= ~nodeset_of(node);
    if (broadcast->pending == 0) {
        redlock__broadcast_stop(engine, broadcast);
    }
    broadcast->answered(engine, broadcast, node, result);
}

static void answered(struct engine *engine, struct exchange *exchange, unsigned node,
                     const struct command *command, const struct result *result)
{
    (void)command;
    pass_on(engine, CONTAINER_OF(exchange, struct broadcast_exchange, exchange), node, result);
}

/* A node that is pending has the command still, which keeps the exchange alive. */
static void time_out(struct engine *engine, struct timer *timer)
{
    const struct broadcast_exchange *own = CONTAINER_OF(timer, struct broadcast_exchange, timer);
    struct fault fault;
    redlock__fault_set(&fault, REDLOCK_NODE_UNREACHABLE,
                       "timed out: no answer within %" PRId64 " ms", own->timeout_ns / MILLISECOND);
    const struct result result = result_of_fault(&fault);
    const nodeset silent = own->broadcast->pending;
    NODES_EACH (node, silent) {
        pass_on(engine, own, node, &result);
    }
}

static void destroy(struct engine *engine, struct exchange *exchange)
{
    (void)engine;
    free(CONTAINER_OF(exchange, struct broadcast_exchange, exchange));
}

static struct broadcast_exchange *send_copy(struct engine *engine, const struct command *command,
                                            nodeset nodes, int64_t send_by_ns)
{
    static const struct exchange_type type = {answered, destroy};
    struct broadcast_exchange *own = malloc(sizeof *own + redlock__target_size(&command->target));
    if (own == NULL) {
        return NULL;
    }
    *own = (struct broadcast_exchange){.exchange.type = &type};
    struct command copy = *command;
    copy.target = redlock__target_copy(&command->target, own->strings);
    copy.message = (struct message){.send_by_ns = send_by_ns};
    if (!redlock__exchange_send(engine, &own->exchange, &copy, nodes, 0, NULL)) {
        free(own);
        return NULL;
    }
    return own;
}

bool redlock__broadcast_start(struct engine *engine, struct broadcast *broadcast,
                              const struct command *command, nodeset nodes, int64_t timeout_ns,
                              answer_fn *on_answer)
{
    redlock__broadcast_stop(engine, broadcast);
    struct broadcast_exchange *own = send_copy(engine, command, nodes, engine->now_ns + timeout_ns);
    if (own == NULL) {
        return false;
    }
    *broadcast = (struct broadcast){.pending = nodes, .answered = on_answer, .exchange = own};
    own->broadcast = broadcast;
    own->timeout_ns = timeout_ns;
    redlock__timer_set(engine, &own->timer, engine->now_ns + timeout_ns, time_out);
    return true;
}

void redlock__broadcast_tell(struct engine *engine, const struct command *command, nodeset nodes)
{
    if (nodes != 0) {
        send_copy(engine, command, nodes, NEVER);
    }
}
