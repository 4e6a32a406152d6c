/* queue_node.c: which node has the queues that count.
 *
 * Clients agree on it without talking: it is the one whose identity has the lowest hash, of those
 * that answer about as fast as a quorum does. A node that is far from everyone is so passed over by
 * all, and in availability zones none is. Clients that disagree keep two queues, and a release
 * wakes both heads. */

#include "engine/queue_node.h"

#include "core/retry.h"
#include "engine/broadcast.h"
#include "engine/state.h"

/* More than a busy machine adds to a round trip, as a rule. */
#define NEAR_ENOUGH_NS (10 * MILLISECOND)

static bool is_near(const struct engine *engine, const struct node_entry *entry, int64_t limit_ns)
{
    const struct connection_entry *connection = &entry->connections[COMMAND_CONNECTION];
    const bool is_overdue = connection->backlog > 0 &&
                            engine->now_ns - connection->silent_since_ns > limit_ns + CHECK_IN_NS;
    return entry->round_trip_ns <= limit_ns && !is_overdue;
}

/* A waiter sends little to the other nodes, so it would not notice that one has become near. */
static void measure_again(struct engine *engine, unsigned node)
{
    const struct node_entry *entry = engine->nodes.entries[node];
    if (entry->connections[COMMAND_CONNECTION].backlog == 0 &&
        engine->now_ns - entry->measured_ns >= CHECK_IN_NS / 2) {
        redlock__broadcast_tell(engine, &redlock__ping, nodeset_of(node));
    }
}

bool redlock__queue_node(struct engine *engine, unsigned *node)
{
    struct node_entry *const *entries = engine->nodes.entries;
    const nodeset up = engine->nodes.in_phase[NODE_UP] & engine_rules(engine)->all;
    const int64_t limit_ns = 2 * redlock__nodes_quorum_trip_ns(engine) + NEAR_ENOUGH_NS;
    nodeset near = 0;
    NODES_EACH (candidate, up) {
        near |= is_near(engine, entries[candidate], limit_ns) ? nodeset_of(candidate) : 0;
    }
    const nodeset candidates = near != 0 ? near : up;
    if (candidates == 0) {
        return false;
    }
    *node = (unsigned)__builtin_ctz(candidates);
    NODES_EACH (candidate, candidates) {
        *node = entries[candidate]->rank < entries[*node]->rank ? candidate : *node;
    }
    NODES_EACH (passed_over, up) {
        if (entries[passed_over]->rank < entries[*node]->rank) {
            measure_again(engine, passed_over);
        }
    }
    return true;
}
