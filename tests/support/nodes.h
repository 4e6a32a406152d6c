/* nodes.h: the test's real nodes, and what is on them. Any failure fails the test. */

#ifndef REDLOCK_TESTS_NODES_H
#define REDLOCK_TESTS_NODES_H

#include <stdint.h>

#include "testbed/cluster.h"
#include "testbed/relay.h"

enum { HOUR_S = 3600 };

/* Each test is a process of its own, with one cluster. */
extern struct cluster *cluster;

/* The key of a node's record, without a prefix. */
#define RECORD_KEY ":redlock-node"

/* Set `cluster` to `count` nodes: yet to be started; running, and too young to vote; or running
 * and trusted, in database 0 and without a prefix. */
void nodes_reserve(int count);
void nodes_start_untrusted(int count);
void nodes_start(int count);

/* Trusts a list of running nodes by force, for the databases that it names and for the prefix in
 * `settings`, which are as for config_with. */
void nodes_trust(const char *nodes, const char *settings);

/* Ends the cluster, if there is one, and every set of links. */
void nodes_stop(void);

/* Start or restart a node, empty, with these extra arguments. The second also trusts it, if it is
 * fit to vote. */
void node_start_untrusted(int node, const char *const *arguments);
void node_start_with(int node, const char *const *arguments);

/* Restarts the nodes from `first` to `last` empty, and trusts them. */
void nodes_replace(int first, int last);

/* Does something to the nodes from `first` to `last`: nodes_each(cluster_kill, 0, 1). */
void nodes_each(bool (*action)(struct cluster *, int), int first, int last);

/* As nodes_start_untrusted, for nodes whose wall clocks can be stepped; and steps them by age_s,
 * which makes the nodes that old. */
void nodes_start_aged(int count, int age_s);

/* As nodes_start, for nodes whose clocks run at a tenth of the speed. A waiter that stalls for
 * 600 ms loses its place in a queue; on these it has 6 s. */
void nodes_start_patient(int count);

/* Puts an aged node's wall clock offset_s ahead of the true one. */
void node_set_clock(int node, int offset_s);

/* Returns the reply to a redisCommand as text that needs no freeing: a number in decimal,
 * "(nil)", an error's words, or an array with a newline after each element. */
const char *node_says(int node, const char *command, ...);

/* Runs a command that must succeed, on the nodes from `first` to `last`. */
void nodes_do(int first, int last, const char *command, ...);

/* Returns the number in a field of INFO, or 0 if there is no such field. */
int64_t node_info(int node, const char *field);

/* Returns how often a command, named in lower case, has run. Those inside scripts count. */
int64_t node_calls(int node, const char *command);

int64_t node_pttl(int node, const char *key);
bool node_holds(int node, const char *key, const char *value);

/* These leave out nodes that are dead or frozen. */
int nodes_with_value(const char *key, const char *value);
int nodes_with_key(const char *key);
int64_t nodes_calls(const char *command);
int64_t nodes_channels(void); /* that have a subscriber */
const char *nodes_keys(void); /* a line for each key on each node, but its record and history */
const char *nodes_keys_without_expiry(void);

/* One client's own relays to all the nodes. */
struct links {
    struct relay *to[CLUSTER_MAX_NODES];
    const char *nodes; /* the list that goes through them */
};

const struct links *links_start(void);

/* As links_start, for a host in an availability zone: it is beside the node `zone`, counted modulo
 * the number of nodes, and round_trip_ms from each of the others. */
const struct links *links_start_in_zone(int zone, int64_t round_trip_ms);

/* Sets the round trip to the nodes from `first` to `last`. */
void links_delay(const struct links *links, int64_t round_trip_ms, int first, int last);

/* Does something to those links: links_each(links, relay_silence, 0, 2). */
void links_each(const struct links *links, void (*action)(struct relay *), int first, int last);
void links_hold(const struct links *links, enum relay_direction direction, int first, int last);

/* Returns the address called `alias`, which from now on leads to `node`. */
const char *node_alias(const char *alias, int node);

/* Starts recording the commands that a node runs. */
redisContext *monitor_start(int node);

/* Ends the recording, and returns MONITOR's lines. */
const char *monitor_finish(redisContext *monitor, int node);

/* As monitor_finish, without the lines of the restart guard, which reads on a schedule of its own.
 */
const char *monitor_finish_without_guard(redisContext *monitor, int node);

/* As that, and returns how many scripts the clients sent. */
int monitor_count_scripts(redisContext *monitor, int node);

#endif
