/* network.c: a link from each of several hosts to each node, and the faults in force on it. */

#include "network.h"

#include "common/child.h"
#include "common/numbers.h"
#include "control.h"
#include "relay.h"

#include <err.h>
#include <string.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#define SOCKET_NAME "links"

struct link {
    struct relay *relay;
    struct link_state state;
};

/* Used only in the network's process. */
static struct link links[NETWORK_MAX_HOSTS][CLUSTER_MAX_NODES];

static void change_link(struct link *link, const struct link_change *change)
{
    struct link_state *state = &link->state;
    state->faults = (state->faults | change->begin) & ~(change->end | LINK_RESET);
    if (((change->begin | change->end) & LINK_DELAY) != 0) {
        state->delay_ms = (state->faults & LINK_DELAY) != 0 ? change->delay_ms : 0;
    }
    relay_delay(link->relay, RELAY_BOTH, state->rtt_ms * 1000 / 2 + state->delay_ms * 1000);
    if ((state->faults & (LINK_NODE_DEAD | LINK_CUT)) != 0) {
        relay_cut(link->relay);
    } else {
        relay_end_cut(link->relay);
    }
    if ((state->faults & LINK_BLACKHOLE) != 0) {
        relay_hold(link->relay, RELAY_BOTH);
    } else {
        relay_end_hold(link->relay);
    }
    if ((change->begin & LINK_SILENCE) != 0) {
        relay_silence(link->relay);
    } else if ((change->end & LINK_SILENCE) != 0) {
        relay_end_silence(link->relay);
    }
    if (change->node_port != 0) {
        relay_redirect(link->relay, change->node_port);
    }
    if ((change->begin & LINK_RESET) != 0) {
        relay_reset(link->relay);
    }
}

static void start_links(const struct cluster *cluster, int hosts, int64_t rtt_ms)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    const int nodes = cluster_size(cluster);
    for (int host = 0; host < hosts; host++) {
        for (int node = 0; node < nodes; node++) {
            struct link *link = &links[host][node];
            link->relay = relay_start(cluster_port(cluster, node));
            if (link->relay == NULL) {
                _exit(EX_OSERR);
            }
            const bool beside = nodes > 1 && host % nodes == node;
            link->state =
                (struct link_state){relay_port(link->relay), .rtt_ms = beside ? 0 : rtt_ms};
            change_link(link, &(struct link_change){0});
        }
    }
}

/* Returns the state of the last link that the change names. */
static struct link_state change_links(const struct link_change *change, int hosts, int nodes)
{
    struct link_state state = {0};
    for (int host = 0; host < hosts; host++) {
        for (int node = 0; node < nodes; node++) {
            if (has_bit(change->nodes, node) &&
                (change->host == host || change->host == EVERY_HOST)) {
                change_link(&links[host][node], change);
                state = links[host][node].state;
            }
        }
    }
    return state;
}

static _Noreturn void serve(int listener, int hosts, int nodes)
{
    for (;;) {
        struct link_change change;
        const int connection = control_accept(listener, &change, sizeof change);
        if (connection >= 0) {
            const struct link_state state = change_links(&change, hosts, nodes);
            control_reply(connection, &state, sizeof state);
        }
    }
}

pid_t network_start(const struct cluster *cluster, int hosts, int64_t rtt_ms)
{
    const int listener = control_listen(cluster_directory(cluster), SOCKET_NAME);
    if (listener < 0) {
        err(EX_OSERR, "cannot start the links");
    }
    const pid_t pid = child_fork();
    if (pid == 0) {
        setsid(); /* out of the reach of Ctrl-C and Ctrl-Z */
        start_links(cluster, hosts, rtt_ms);
        serve(listener, hosts, cluster_size(cluster));
    }
    close(listener);
    return pid;
}

static struct link_state ask(const struct cluster *cluster, const struct link_change *change)
{
    struct link_state state;
    const int error = control_ask(cluster_directory(cluster), SOCKET_NAME, change, sizeof *change,
                                  &state, sizeof state);
    if (error != 0) {
        errx(EX_UNAVAILABLE, "the links to the nodes have stopped: %s", strerror(error));
    }
    return state;
}

void network_change(const struct cluster *cluster, const struct link_change *change)
{
    ask(cluster, change);
}

struct link_state network_link(const struct cluster *cluster, int host, int node)
{
    return ask(cluster, &(struct link_change){.host = host, .nodes = 1U << node});
}
