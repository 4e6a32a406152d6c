/* node.c: the `node` command, which breaks, mends and lists the nodes and links of a sandbox. */

#include "commands.h"
#include "common/flags.h"
#include "sandbox.h"
#include "testbed/testbed.h"

#include <err.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

enum { MAX_DELAY_MS = 3600000 };

static const struct usage usage = {
    .command = "node",
    .operands = "{ACTION INDEX | list}",
    .about = "Acts on a node of the sandbox that it runs in. INDEX counts from 1.\n\n"
             "On the node:\n"
             "  kill            end it at once, as a crash would\n"
             "  start           start it if it is dead; it is empty unless you made it save\n"
             "  restart         kill it and start it\n"
             "  stop            freeze it: connections stay open, and nothing is answered\n"
             "  cont            let it go on\n"
             "On the link to it:\n"
             "  cut             reset its connections, and refuse new ones\n"
             "  blackhole       deliver nothing until it is healed, and then everything\n"
             "  silence         drop all that is sent on open connections; new ones work\n"
             "  delay DURATION  add that much each way\n"
             "  reset           reset its connections, once\n"
             "  heal            end every fault of the link\n\n"
             "`list` shows each node's address and state.",
    .flags = (const struct flag[]){{"json", 0, NULL, "list as JSON"}, {0}},
};

static bool start_if_dead(const struct testbed *testbed, int node)
{
    return cluster_pid(testbed->cluster, node) > 0 || testbed_start_with_data(testbed, node);
}

static bool freeze(const struct testbed *testbed, int node)
{
    return cluster_freeze(testbed->cluster, node);
}

static bool thaw(const struct testbed *testbed, int node)
{
    return cluster_thaw(testbed->cluster, node);
}

/* Each acts either on the node, or on the link by beginning and ending faults. */
static const struct action {
    const char *name;
    bool (*on_node)(const struct testbed *testbed, int node);
    unsigned begin;
    unsigned end;
} actions[] = {
    {"kill", .on_node = testbed_kill},
    {"start", .on_node = start_if_dead},
    {"restart", .on_node = testbed_start_with_data},
    {"stop", .on_node = freeze},
    {"cont", .on_node = thaw},
    {"cut", .begin = LINK_CUT},
    {"blackhole", .begin = LINK_BLACKHOLE},
    {"silence", .begin = LINK_SILENCE},
    {"delay", .begin = LINK_DELAY},
    {"reset", .begin = LINK_RESET},
    {"heal", .end = LINK_CUT | LINK_BLACKHOLE | LINK_SILENCE | LINK_DELAY},
    {0},
};

/* ---- Listing ---- */

static const char *state_of(const struct testbed *testbed, int node)
{
    if (cluster_pid(testbed->cluster, node) == 0) {
        return "dead";
    }
    return cluster_is_frozen(testbed->cluster, node) ? "stopped" : "running";
}

static void print_table(const struct testbed *testbed)
{
    printf("node  %-16s %-8s link\n", "address", "state");
    for (int node = 0; node < cluster_size(testbed->cluster); node++) {
        const struct link_state link = network_link(testbed->cluster, 0, node);
        printf("%-5d %-16s %-8s", node + 1, testbed_address(testbed, 0, node).text,
               state_of(testbed, node));
        bool faulty = false;
        for (const struct action *action = actions; action->name != NULL; action++) {
            if ((link.faults & action->begin) != 0) {
                printf("%s %s", faulty ? "," : "", action->name);
                faulty = true;
            }
        }
        fputs(faulty ? "" : " ok", stdout);
        if ((link.faults & LINK_DELAY) != 0) {
            printf(" %" PRId64 "ms", link.delay_ms);
        }
        if (link.rtt_ms > 0) {
            printf(", rtt %" PRId64 "ms", link.rtt_ms);
        }
        putchar('\n');
    }
}

static void print_json(const struct testbed *testbed)
{
    json_t *nodes = json_array();
    for (int node = 0; node < cluster_size(testbed->cluster); node++) {
        const struct link_state link = network_link(testbed->cluster, 0, node);
        json_t *faults = json_array();
        for (const struct action *action = actions; action->name != NULL; action++) {
            if ((link.faults & action->begin) != 0) {
                json_array_append_new(faults, json_string(action->name));
            }
        }
        json_array_append_new(nodes, json_pack("{si ss ss so sI sI}", "index", node + 1, "address",
                                               testbed_address(testbed, 0, node).text, "state",
                                               state_of(testbed, node), "link_faults", faults,
                                               "delay_ms", (json_int_t)link.delay_ms, "rtt_ms",
                                               (json_int_t)link.rtt_ms));
    }
    json_dumpf(nodes, stdout, JSON_INDENT(2) | JSON_PRESERVE_ORDER);
    putchar('\n');
    json_decref(nodes);
}

/* ---- The command ---- */

/* Ends the process if it is not inside a sandbox. */
static struct testbed attach(void)
{
    const char *directory = getenv(SANDBOX_VARIABLE);
    if (directory == NULL || *directory == '\0') {
        errx(EX_USAGE, "node works only inside redlock-lab sandbox");
    }
    struct testbed testbed;
    if (!testbed_attach(&testbed, directory)) {
        exit(EX_UNAVAILABLE);
    }
    return testbed;
}

static int list(int argc, char **argv, bool json)
{
    optind++;
    while (flags_next(&usage, argc, argv) >= 0) {
        json = true;
    }
    if (optind < argc) {
        errx(EX_USAGE, "node list does not take \"%s\"", argv[optind]);
    }
    struct testbed testbed = attach();
    (json ? print_json : print_table)(&testbed);
    testbed_stop(&testbed);
    return EXIT_SUCCESS;
}

static int act(int count, char **words)
{
    const struct action *action = actions;
    while (count > 0 && action->name != NULL && strcmp(action->name, words[0]) != 0) {
        action++;
    }
    const bool delays = action->begin == LINK_DELAY;
    if (action->name == NULL || count != (delays ? 3 : 2)) {
        errx(EX_USAGE, "node takes {kill|start|restart|stop|cont} INDEX,\n"
                       "  {cut|blackhole|silence|delay DURATION|reset|heal} INDEX, or list");
    }
    const int64_t delay_ms = delays ? flags_duration_ms("delay", words[1], 0, MAX_DELAY_MS) : 0;
    static struct testbed testbed;
    testbed = attach();
    const int node =
        (int)flags_number("INDEX", words[count - 1], 1, cluster_size(testbed.cluster)) - 1;
    bool done = true;
    if (action->on_node != NULL) {
        done = action->on_node(&testbed, node);
    } else {
        network_change(testbed.cluster, &(struct link_change){EVERY_HOST, 1U << node, action->begin,
                                                              action->end, .delay_ms = delay_ms});
    }
    testbed_stop(&testbed);
    return done ? EXIT_SUCCESS : EX_UNAVAILABLE;
}

int node_main(int argc, char **argv)
{
    bool json = false;
    while (flags_next(&usage, argc, argv) >= 0) {
        json = true;
    }
    if (optind < argc && strcmp(argv[optind], "list") == 0) {
        return list(argc, argv, json);
    }
    if (json) {
        errx(EX_USAGE, "--json goes only with node list");
    }
    return act(argc - optind, argv + optind);
}
