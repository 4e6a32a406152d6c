/* inject.c: doing a fault to the nodes, links or workers of a run, and undoing it. */

#include "inject.h"

#include "chaos/workers/workers.h"

#include <err.h>
#include <sysexits.h>

static bool act_on_node(struct run *run, enum fault_kind kind, int node, bool begin)
{
    struct testbed *testbed = &run->testbed;
    struct cluster *cluster = testbed_serving(testbed, node);
    switch (kind) {
    case FAULT_KILL:
        return (begin ? testbed_kill : testbed_start_empty)(testbed, node);
    case FAULT_RESTART_EMPTY:
        return !begin || testbed_start_empty(testbed, node);
    case FAULT_RESTART_DATA:
        return !begin || testbed_start_with_data(testbed, node);
    case FAULT_FREEZE:
        return (begin ? cluster_freeze : cluster_thaw)(cluster, node);
    case FAULT_FLUSH_SCRIPTS:
        return !begin || cluster_run(cluster, node, "SCRIPT FLUSH");
    case FAULT_FORGET:
        return !begin || cluster_run(cluster, node, "FLUSHALL");
    case FAULT_RESTART_OLD:
        return begin ? cluster_run(cluster, node, "SAVE")
                     : testbed_start_from_snapshot(testbed, node);
    case FAULT_SWAP:
        return !begin || cluster_run(cluster, node, "SWAPDB 0 1");
    case FAULT_EVICT:
        return !begin || testbed_evict(testbed, node);
    case FAULT_FAILOVER:
        return begin ? testbed_leave_replica_behind(testbed, node)
                     : testbed_fail_over(testbed, node);
    case FAULT_CLOCK_STEP:
        return !begin || testbed_step_clock(testbed, node, run->plan->ttl_ms / 1000 + 2);
    default:
        return false;
    }
}

static void act_on_nodes(struct run *run, const struct fault *fault, enum fault_kind kind,
                         bool begin)
{
    for (int node = 0; node < run->plan->nodes; node++) {
        if (has_bit(fault->nodes, node) && !act_on_node(run, kind, node, begin)) {
            errx(EX_UNAVAILABLE, "the lab failed at: %s", fault_describe(fault).text);
        }
    }
}

static void act_on_links(const struct testbed *testbed, const struct fault *fault, bool begin)
{
    static const unsigned link_faults[FAULT_KINDS] = {
        [FAULT_CUT] = LINK_CUT,     [FAULT_BLACKHOLE] = LINK_BLACKHOLE,
        [FAULT_DELAY] = LINK_DELAY, [FAULT_RESET] = LINK_RESET,
        [FAULT_OUTAGE] = LINK_CUT,  [FAULT_SILENCE] = LINK_SILENCE};
    const struct link_change change = {
        .host = fault->worker == EVERY_WORKER ? EVERY_HOST : fault->worker,
        .nodes = fault->kind == FAULT_SILENCE ? UINT32_MAX : fault->nodes,
        .begin = begin ? link_faults[fault->kind] : 0,
        .end = begin ? 0 : link_faults[fault->kind],
        .delay_ms = fault->delay_ms};
    network_change(testbed->cluster, &change);
}

static void act(struct run *run, const struct fault *fault, bool begin)
{
    if (fault->kind == FAULT_PAUSE_WORKER) {
        (begin ? workers_pause : workers_resume)(run, fault->worker);
    } else if (fault->kind == FAULT_KILL_WORKER) {
        (begin ? workers_kill : workers_start)(run, fault->worker);
    } else if (fault->kind == FAULT_CHANGE_LIST) {
        run->unwanted_nodes = fault->nodes;
    } else if (fault_traits[fault->kind].target != TARGET_NODE) {
        act_on_links(&run->testbed, fault, begin);
    } else {
        /* Nodes that restart together are all down before the first is back. */
        if (fault->kind == (begin ? FAULT_RESTART_EMPTY : FAULT_RESTART_OLD)) {
            act_on_nodes(run, fault, FAULT_KILL, true);
        }
        act_on_nodes(run, fault, fault->kind, begin);
    }
}

/* Waits a little for a worker that is yet to make its last write, and else takes any. */
static int find_holder(const struct run *run, unsigned spared)
{
    enum { PATIENCE_MS = 200 };
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        const unsigned writers = run->shared->writers & ~spared;
        if (writers != 0) {
            return __builtin_ctz(writers);
        }
        clock_sleep_ms(1);
    }
    return run->plan->workers - 1;
}

struct event inject_begin(struct run *run, const struct fault *planned)
{
    struct fault fault = *planned;
    if (fault.worker == THE_HOLDER) {
        fault.worker = find_holder(run, fault.kind == FAULT_KILL_WORKER ? 1U : 0U);
    }
    const struct event event = {.type = EVENT_FAULT,
                                .at_us = shared_now_us(run->shared),
                                .amount = fault.delay_ms,
                                .worker = fault.worker,
                                .nodes = fault.nodes,
                                .detail = (int)fault.kind};
    act(run, &fault, true);
    return event;
}

void inject_end(struct run *run, struct event *event)
{
    const struct fault fault = history_fault(event);
    act(run, &fault, false);
    event->until_us = shared_now_us(run->shared);
    history_append(&run->journal, event);
}
