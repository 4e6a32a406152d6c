/* cluster.h: throwaway Redis servers on loopback, for the lab and the tests.
 *
 * The server is $REDLOCK_SERVER, else redis-server, else valkey-server. Nodes count from 0.
 * When the process that made a cluster ends, however it ends, the servers and their files go.
 * Any thread, and any forked child, may call these. What fails says why on standard error. */

#ifndef LAB_CLUSTER_H
#define LAB_CLUSTER_H

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <sys/types.h>

enum { CLUSTER_MAX_NODES = 32 };

struct cluster;

/* Starts `count` nodes and waits until all answer. `arguments` are as for cluster_configure. */
struct cluster *cluster_start(int count, const char *const *arguments);

/* The same in steps, for nodes that differ: cluster_new reserves ports and directories,
 * and cluster_start_all starts every node that is not running, with whatever is on its disk. */
struct cluster *cluster_new(int count);
bool cluster_start_all(struct cluster *cluster);

/* Calls redlock_trust for a running node, in database 0, so that it votes at once. */
bool cluster_trust(const struct cluster *cluster, int node, const char *prefix);

/* Sets a node's extra arguments ("--requirepass", "x", NULL) and environment ("A=b", NULL) for its
 * next starts. Either may be NULL. They override the defaults: 127.0.0.1 only, no persistence. */
bool cluster_configure(struct cluster *cluster, int node, const char *const *arguments,
                       const char *const *environment);

/* Reaches the cluster of another process, by its cluster_directory. */
struct cluster *cluster_attach(const char *directory);

/* Frees the handle, or ignores NULL. In the process that made the cluster, ends it first. */
void cluster_stop(struct cluster *cluster);

/* Each of these returns once it has taken effect. A killed node's port stays reserved.
 * Starting kills the node first if it runs; its data is what SAVE or --appendonly wrote. */
bool cluster_kill(struct cluster *cluster, int node);
bool cluster_start_empty(struct cluster *cluster, int node);
bool cluster_start_with_data(struct cluster *cluster, int node);
bool cluster_start_from_snapshot(struct cluster *cluster, int node); /* needs --appendonly */
bool cluster_freeze(struct cluster *cluster, int node);
bool cluster_thaw(struct cluster *cluster, int node);

int cluster_size(const struct cluster *cluster);
pid_t cluster_pid(const struct cluster *cluster, int node); /* 0 while it is dead */
bool cluster_is_frozen(const struct cluster *cluster, int node);
int cluster_port(const struct cluster *cluster, int node);
const char *cluster_address(const struct cluster *cluster, int node); /* "127.0.0.1:PORT" */
const char *cluster_socket(const struct cluster *cluster, int node);  /* its Unix socket */
const char *cluster_nodes(const struct cluster *cluster);             /* addresses, with commas */
const char *cluster_directory(const struct cluster *cluster); /* removed with all that is in it */

/* Reserves one more port until cluster_stop, as for --tls-port or --cluster-port; or returns -1. */
int cluster_spare_port(struct cluster *cluster);

/* Connects through the node's Unix socket, with its --requirepass if it has one. Replies time out
 * after 10 s. Returns NULL, silently, if the node is dead. The caller calls redisFree. */
redisContext *cluster_connect(const struct cluster *cluster, int node);

/* Runs one redisCommand on a connection of its own. Returns NULL, silently, if there was no
 * reply. The caller calls freeReplyObject. */
redisReply *cluster_command(const struct cluster *cluster, int node, const char *format, ...);

/* As cluster_command, but tells only whether a reply came that is not an error. */
bool cluster_run(const struct cluster *cluster, int node, const char *format, ...);

#endif
