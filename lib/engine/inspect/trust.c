/* trust.c: the request to find out whether the nodes can vote, and to declare that no lock is
 * held on them, so that they do at once. */

#include "engine/inspect/trust.h"

#include "engine/nodes.h"
#include "engine/records.h"
#include "engine/scheduler.h"

/* Scripts call it straight after they have started the servers. */
#define STARTING_NS (3 * SECOND)
#define POLL_NS (25 * MILLISECOND)

static void finish(struct engine *engine, struct trust *trust)
{
    const struct rules *rules = engine_rules(engine);
    const nodeset young = redlock__guard_young(rules, 0, engine->now_ns);
    if (trust->step == TRUST_NOTHING && (young != 0 || trust->failures[0] != '\0')) {
        redlock__explain_young(engine, rules, young & engine->nodes.in_phase[NODE_UP], 0,
                               trust->failures);
        redlock__request_end(
            engine, &trust->request, REDLOCK_NO_QUORUM,
            redlock__report_new(engine, NULL, "not every node can vote:%s", trust->failures));
    } else if (trust->failures[0] != '\0') {
        redlock__request_end(
            engine, &trust->request, REDLOCK_NO_QUORUM,
            redlock__report_new(engine, NULL, "%s:%s",
                                trust->step == TRUST_WRITE
                                    ? "these nodes could not be trusted"
                                    : "no node was trusted, since these may have a lock",
                                trust->failures));
    } else if (trust->step == TRUST_EXAMINE && young != 0 && young != rules->all) {
        redlock__explain_young(engine, rules, young, 0, trust->failures);
        redlock__request_end(
            engine, &trust->request, REDLOCK_BUSY,
            redlock__report_new(engine, NULL,
                                "no node was trusted: the others are older than these, which may "
                                "have lost a lock that is still held%s",
                                trust->failures));
    } else {
        redlock__request_end(engine, &trust->request, REDLOCK_OK, NULL);
    }
}

static void answered(struct engine *engine, struct listener *listener, unsigned node,
                     const struct result *result)
{
    struct trust *trust = CONTAINER_OF(listener, struct trust, listener);
    if (result->fault != NULL) {
        redlock__explain_node(engine, node, result->fault->text, trust->failures);
    } else if (trust->step == TRUST_WRITE && engine->nodes.ages.of[node].loss != LOSS_TRUST) {
        redlock__explain_node(engine, node, "has lost data again, or did not take the record",
                              trust->failures);
    }
    if (listener->pending == 0) {
        finish(engine, trust);
    }
}

static void reached(struct engine *engine, struct listener *listener, unsigned node,
                    const struct result *result)
{
    struct trust *trust = CONTAINER_OF(listener, struct trust, listener);
    const struct rules *rules = engine_rules(engine);
    if (result->fault == NULL) {
        trust->reached |= nodeset_of(node);
    } else {
        redlock__explain_node(engine, node, result->fault->text, trust->failures);
    }
    if (is_quorum(rules, trust->reached)) {
        redlock__request_end(engine, &trust->request, REDLOCK_OK, NULL);
    } else if (listener->pending == 0) {
        redlock__request_end(
            engine, &trust->request, REDLOCK_NO_QUORUM,
            redlock__report_new(
                engine, NULL,
                "no quorum with the new settings: %u of %u nodes can vote, and it takes %u%s",
                nodeset_count(trust->reached), rules->node_count, rules->quorum, trust->failures));
    }
}

/* The answer to the PING waits for this client's own reading of the record. */
static void ask(struct engine *engine, struct trust *trust)
{
    const struct rules *rules = engine_rules(engine);
    NODES_EACH (node, trust->step == TRUST_WRITE ? rules->all : 0) {
        const struct command write = redlock__records_command(engine, true);
        redlock__tell(engine, &write, nodeset_of(node));
    }
    if (!redlock__ask(engine, &trust->listener, &redlock__ping, rules->all, rules->timeout_ns,
                      trust->step == TRUST_REACH ? reached : answered)) {
        redlock__request_end(engine, &trust->request, REDLOCK_SYSTEM, NULL);
    }
}

static void await_nodes(struct engine *engine, struct timer *timer)
{
    struct trust *trust = CONTAINER_OF(timer, struct trust, timer);
    bool may_be_starting = false;
    NODES_EACH (node, engine_rules(engine)->all & ~engine->nodes.in_phase[NODE_UP]) {
        may_be_starting =
            may_be_starting || node_status(engine, node)->fault.state < REDLOCK_NODE_DENIED;
    }
    if (may_be_starting && engine->now_ns < trust->give_up_ns) {
        redlock__nodes_hurry(engine);
        redlock__timer_set(engine, timer, engine->now_ns + POLL_NS, await_nodes);
    } else {
        ask(engine, trust);
    }
}

static void connected(struct engine *engine, struct request *request)
{
    struct trust *trust = CONTAINER_OF(request, struct trust, request);
    trust->give_up_ns = engine->now_ns + STARTING_NS;
    if (trust->step == TRUST_NOTHING) {
        trust->give_up_ns = engine->now_ns;
        redlock__nodes_hurry(engine);
        redlock__records_check(engine, engine_rules(engine)->all);
    }
    await_nodes(engine, &trust->timer);
}

static void reach(struct engine *engine, struct request *request)
{
    ask(engine, CONTAINER_OF(request, struct trust, request));
}

static void stop(struct engine *engine, struct request *request)
{
    struct trust *trust = CONTAINER_OF(request, struct trust, request);
    redlock__timer_clear(engine, &trust->timer);
    redlock__listener_stop(engine, &trust->listener);
}

void redlock__trust_init(struct trust *trust, enum trust_step step)
{
    static const struct request_type type = {
        .connected = connected, .stop = stop, .needs_every_node = true};
    static const struct request_type reach_type = {.connected = reach, .stop = stop};
    *trust =
        (struct trust){.request.type = step == TRUST_REACH ? &reach_type : &type, .step = step};
}
