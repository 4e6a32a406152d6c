/* network.c: a relay from each worker to each node. */

#include "network.h"

#include "common/child.h"
#include "testbed/relay.h"

#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sysexits.h>
#include <unistd.h>

struct order {
    struct fault fault;
    bool begin;
};

/* Used only in the network's process. */
static struct relay *relays[MAX_WORKERS][CLUSTER_MAX_NODES];

static void start_relays(const struct plan *plan, const struct cluster *cluster,
                         struct board *board)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    for (int worker = 0; worker < plan->workers; worker++) {
        char *end = board->node_lists[worker];
        for (int node = 0; node < plan->nodes; node++) {
            relays[worker][node] = relay_start(cluster_port(cluster, node));
            if (relays[worker][node] == NULL) {
                _exit(EX_OSERR);
            }
            end = stpcpy(stpcpy(end, node > 0 ? "," : ""), relay_address(relays[worker][node]));
        }
    }
}

static void steer(struct relay *relay, const struct order *order)
{
    if (order->fault.kind == FAULT_DELAY) {
        relay_delay(relay, RELAY_BOTH, order->begin ? order->fault.delay_ms * 1000 : 0);
    } else if (!order->begin) {
        relay_heal(relay);
    } else if (order->fault.kind == FAULT_BLACKHOLE) {
        relay_hold(relay, RELAY_BOTH);
    } else if (order->fault.kind == FAULT_RESET) {
        relay_reset(relay);
    } else {
        relay_cut(relay);
    }
}

/* Sends a byte whenever it is ready for an order. */
static _Noreturn void serve(const struct plan *plan, int socket)
{
    struct order order;
    while (send(socket, "", 1, 0) == 1 && recv(socket, &order, sizeof order, 0) > 0) {
        for (int worker = 0; worker < plan->workers; worker++) {
            for (int node = 0; node < plan->nodes; node++) {
                if (has_bit(order.fault.nodes, node) &&
                    (order.fault.worker == worker || order.fault.worker == EVERY_WORKER)) {
                    steer(relays[worker][node], &order);
                }
            }
        }
    }
    _exit(0);
}

static void await_ready(const struct network *network)
{
    char ready = 0;
    if (recv(network->socket, &ready, 1, 0) != 1) {
        errx(EX_OSERR, "the relays have stopped");
    }
}

struct network network_start(const struct plan *plan, const struct cluster *cluster,
                             struct board *board)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        err(EX_OSERR, "cannot start the relays");
    }
    const struct network network = {child_fork(), ends[0]};
    if (network.pid == 0) {
        close(ends[0]);
        start_relays(plan, cluster, board);
        serve(plan, ends[1]);
    }
    close(ends[1]);
    await_ready(&network);
    return network;
}

void network_apply(const struct network *network, const struct fault *fault, bool begin)
{
    const struct order order = {*fault, begin};
    send(network->socket, &order, sizeof order, 0);
    await_ready(network);
}

void network_stop(const struct network *network)
{
    child_kill(network->pid);
    close(network->socket);
}
