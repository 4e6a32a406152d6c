/* cluster.c: throwaway Redis servers on loopback, for the lab and the tests. */

#include "cluster.h"

#include "common/clock.h"
#include "port.h"
#include "redlock.h"
#include "supervisor.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DIRECTORY_SIZE = 88, /* leaves room for a name in a Unix socket's address */
    PATH_SIZE = DIRECTORY_SIZE + 20,
    ADDRESS_SIZE = sizeof "127.0.0.1:65535",
    MAX_PORTS = 3 * CLUSTER_MAX_NODES,
    START_LIMIT_S = 30
};

struct node {
    char address[ADDRESS_SIZE];
    char socket[PATH_SIZE];
    char data[PATH_SIZE];
    char password[512];
};

struct cluster {
    pid_t owner; /* 0 if attached */
    pid_t supervisor;
    int count;
    int ports[CLUSTER_MAX_NODES];
    atomic_int reservation_count;
    int reservations[MAX_PORTS];
    char directory[DIRECTORY_SIZE];
    char list[CLUSTER_MAX_NODES * ADDRESS_SIZE];
    struct node nodes[CLUSTER_MAX_NODES];
};

static struct supervisor_reply ask(const struct cluster *cluster, enum supervisor_verb verb,
                                   int node)
{
    return supervisor_ask(cluster->directory,
                          &(struct supervisor_request){.verb = verb, .node = node});
}

static bool succeeded(struct supervisor_reply reply, const char *action, int node)
{
    if (reply.error != 0) {
        warnx("cannot %s node %d: %s", action, node + 1,
              reply.error == ESRCH ? "it is not running" : strerror(reply.error));
    }
    return reply.error == 0;
}

/* ---- A node's command line ---- */

static bool is_program(const char *name)
{
    if (strchr(name, '/') != NULL) {
        return access(name, X_OK) == 0;
    }
    for (const char *rest = getenv("PATH"); rest != NULL && *rest != '\0';) {
        const size_t length = strcspn(rest, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", (int)length, rest, name);
        if (access(path, X_OK) == 0) {
            return true;
        }
        rest += length + (rest[length] == ':');
    }
    return false;
}

static const char *find_server(void)
{
    const char *chosen = getenv("REDLOCK_SERVER");
    if (chosen != NULL && *chosen != '\0') {
        if (is_program(chosen)) {
            return chosen;
        }
        warnx("REDLOCK_SERVER is \"%s\", which is not a program", chosen);
    } else if (is_program("redis-server")) {
        return "redis-server";
    } else if (is_program("valkey-server")) {
        return "valkey-server";
    } else {
        warnx("no redis-server or valkey-server in PATH: install one, or set REDLOCK_SERVER");
    }
    return NULL;
}

static bool add_words(struct supervisor_command *command, const char *const *words)
{
    for (; words != NULL && *words != NULL; words++) {
        const size_t size = strlen(*words) + 1;
        if (command->count == SUPERVISOR_MAX_WORDS || size > sizeof command->text - command->size) {
            warnx("a node's command line is too long");
            return false;
        }
        memcpy(command->text + command->size, *words, size);
        command->size += size;
        command->count++;
    }
    return true;
}

bool cluster_configure(struct cluster *cluster, int node, const char *const *arguments,
                       const char *const *environment)
{
    struct node *self = &cluster->nodes[node];
    self->password[0] = '\0';
    for (const char *const *word = arguments; word != NULL && *word != NULL; word++) {
        if (strcmp(*word, "--requirepass") == 0 && word[1] != NULL) {
            snprintf(self->password, sizeof self->password, "%s", word[1]);
        }
    }
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/server.conf", self->data);
    const char *server = find_server();
    const char *port = strchr(self->address, ':') + 1;
    const char *const env[] = {"env", NULL};
    const char *const defaults[] = {server,  file,       "--bind", "127.0.0.1",    "--port",
                                    port,    "--save",   "",       "--unixsocket", self->socket,
                                    "--dir", self->data, NULL};
    struct supervisor_request request = {.verb = SUPERVISOR_DEFINE, .node = node};
    return server != NULL && add_words(&request.command, environment != NULL ? env : NULL) &&
           add_words(&request.command, environment) && add_words(&request.command, defaults) &&
           add_words(&request.command, arguments) &&
           succeeded(supervisor_ask(cluster->directory, &request), "configure", node);
}

/* ---- Starting a node ---- */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool remove_tree(const char *path)
{
    if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT) {
        warn("cannot remove %s", path);
        return false;
    }
    return true;
}

static bool launch(struct cluster *cluster, int node)
{
    /* A sentinel insists on a file that it can write to. */
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/server.conf", cluster->nodes[node].data);
    mkdir(cluster->nodes[node].data, 0700);
    const int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        warn("cannot create %s", file);
        return false;
    }
    close(fd);
    return succeeded(ask(cluster, SUPERVISOR_START, node), "start", node);
}

static void show_log(const struct cluster *cluster, int node)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/%d.log", cluster->directory, node + 1);
    FILE *log = fopen(line, "re");
    if (log != NULL) {
        while (fgets(line, sizeof line, log) != NULL) {
            fprintf(stderr, "  %s", line);
        }
        fclose(log);
    }
}

/* Only our server can answer in our directory, and it does so only once it has its port. */
static bool await_node(const struct cluster *cluster, int node)
{
    const int64_t deadline_us = clock_now_us() + (int64_t)START_LIMIT_S * 1000000;
    while (cluster_pid(cluster, node) > 0 && clock_now_us() < deadline_us) {
        redisReply *reply = cluster_command(cluster, node, "PING");
        const bool ready = reply != NULL && (reply->type != REDIS_REPLY_ERROR ||
                                             strncmp(reply->str, "LOADING", 7) != 0);
        freeReplyObject(reply);
        if (ready) {
            return true;
        }
        clock_sleep_ms(3);
    }
    warnx("node %d did not start; its log:", node + 1);
    show_log(cluster, node);
    return false;
}

bool cluster_start_all(struct cluster *cluster)
{
    bool launched[CLUSTER_MAX_NODES] = {false};
    for (int i = 0; i < cluster->count; i++) {
        launched[i] = cluster_pid(cluster, i) == 0;
        if (launched[i] && !launch(cluster, i)) {
            return false;
        }
    }
    for (int i = 0; i < cluster->count; i++) {
        if (launched[i] && !await_node(cluster, i)) {
            return false;
        }
    }
    return true;
}

bool cluster_start_empty(struct cluster *cluster, int node)
{
    return cluster_kill(cluster, node) && remove_tree(cluster->nodes[node].data) &&
           launch(cluster, node) && await_node(cluster, node);
}

bool cluster_start_with_data(struct cluster *cluster, int node)
{
    return cluster_kill(cluster, node) && launch(cluster, node) && await_node(cluster, node);
}

/* A server that keeps a log loads nothing else, but takes a snapshot for a log of the old layout.
 */
bool cluster_start_from_snapshot(struct cluster *cluster, int node)
{
    char snapshot[PATH_MAX];
    char log[PATH_MAX];
    char logs[PATH_MAX];
    snprintf(snapshot, sizeof snapshot, "%s/dump.rdb", cluster->nodes[node].data);
    snprintf(log, sizeof log, "%s/appendonly.aof", cluster->nodes[node].data);
    snprintf(logs, sizeof logs, "%s/appendonlydir", cluster->nodes[node].data);
    if (!cluster_kill(cluster, node) || !remove_tree(logs)) {
        return false;
    }
    if (rename(snapshot, log) != 0) {
        warn("cannot use %s", snapshot);
        return false;
    }
    return cluster_start_with_data(cluster, node);
}

bool cluster_kill(struct cluster *cluster, int node)
{
    return succeeded(ask(cluster, SUPERVISOR_KILL, node), "kill", node);
}

bool cluster_freeze(struct cluster *cluster, int node)
{
    return succeeded(ask(cluster, SUPERVISOR_FREEZE, node), "stop", node);
}

bool cluster_thaw(struct cluster *cluster, int node)
{
    return succeeded(ask(cluster, SUPERVISOR_THAW, node), "continue", node);
}

/* ---- The cluster ---- */

static void name_nodes(struct cluster *cluster)
{
    char *end = cluster->list;
    for (int i = 0; i < cluster->count; i++) {
        struct node node = {0};
        snprintf(node.address, sizeof node.address, "127.0.0.1:%d", cluster->ports[i]);
        snprintf(node.socket, sizeof node.socket, "%s/%d.sock", cluster->directory, i + 1);
        snprintf(node.data, sizeof node.data, "%s/%d", cluster->directory, i + 1);
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), node.address);
        cluster->nodes[i] = node;
    }
}

int cluster_spare_port(struct cluster *cluster)
{
    int port = -1;
    const int slot = cluster->reservation_count++;
    if (slot >= MAX_PORTS) {
        warnx("a cluster has at most %d ports", MAX_PORTS);
        return -1;
    }
    cluster->reservations[slot] = port_reserve(&port);
    return cluster->reservations[slot] < 0 ? -1 : port;
}

static bool start_supervisor(struct cluster *cluster)
{
    /* A server changes directory, and a socket's path must be short. */
    const char *base = getenv("TMPDIR");
    if (base == NULL || base[0] != '/' ||
        strlen(base) + sizeof "/redlock-lab.XXXXXX" > DIRECTORY_SIZE) {
        base = "/tmp";
    }
    snprintf(cluster->directory, sizeof cluster->directory, "%s/redlock-lab.XXXXXX", base);
    if (mkdtemp(cluster->directory) == NULL) {
        warn("cannot make a directory in %s", base);
        return false;
    }
    cluster->supervisor = supervisor_start(cluster->directory, cluster->ports, cluster->count);
    if (cluster->supervisor < 0) {
        warn("cannot start the nodes' supervisor");
        remove_tree(cluster->directory);
        return false;
    }
    cluster->owner = getpid();
    return true;
}

struct cluster *cluster_new(int count)
{
    if (count < 1 || count > CLUSTER_MAX_NODES) {
        warnx("a cluster has 1 to %d nodes, not %d", CLUSTER_MAX_NODES, count);
        return NULL;
    }
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (cluster == NULL) {
        warn("cannot make a cluster");
        return NULL;
    }
    cluster->count = count;
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        cluster->ports[i] = cluster_spare_port(cluster);
        ok = cluster->ports[i] > 0;
    }
    ok = ok && start_supervisor(cluster);
    name_nodes(cluster);
    for (int i = 0; ok && i < count; i++) {
        ok = cluster_configure(cluster, i, NULL, NULL);
    }
    if (!ok) {
        cluster_stop(cluster);
        return NULL;
    }
    return cluster;
}

struct cluster *cluster_start(int count, const char *const *arguments)
{
    struct cluster *cluster = cluster_new(count);
    bool ok = cluster != NULL;
    for (int i = 0; ok && i < count; i++) {
        ok = cluster_configure(cluster, i, arguments, NULL);
    }
    if (!ok || !cluster_start_all(cluster)) {
        cluster_stop(cluster);
        return NULL;
    }
    return cluster;
}

struct cluster *cluster_attach(const char *directory)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (cluster == NULL) {
        warn("cannot reach the nodes");
        return NULL;
    }
    snprintf(cluster->directory, sizeof cluster->directory, "%s", directory);
    cluster->count = 1;
    for (int i = 0; i < cluster->count; i++) {
        const struct supervisor_reply reply = ask(cluster, SUPERVISOR_QUERY, i);
        if (reply.error != 0) {
            warnx("the sandbox in %s has ended: %s", directory, strerror(reply.error));
            free(cluster);
            return NULL;
        }
        cluster->count = reply.node_count;
        cluster->ports[i] = reply.port;
    }
    name_nodes(cluster);
    return cluster;
}

void cluster_stop(struct cluster *cluster)
{
    if (cluster == NULL) {
        return;
    }
    if (cluster->owner == getpid() && ask(cluster, SUPERVISOR_QUIT, 0).error == 0) {
        while (waitpid(cluster->supervisor, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    for (int i = 0; i < cluster->reservation_count && i < MAX_PORTS; i++) {
        if (cluster->reservations[i] >= 0) {
            close(cluster->reservations[i]);
        }
    }
    free(cluster);
}

int cluster_size(const struct cluster *cluster)
{
    return cluster->count;
}

pid_t cluster_pid(const struct cluster *cluster, int node)
{
    return ask(cluster, SUPERVISOR_QUERY, node).pid;
}

bool cluster_is_frozen(const struct cluster *cluster, int node)
{
    return ask(cluster, SUPERVISOR_QUERY, node).frozen;
}

int cluster_port(const struct cluster *cluster, int node)
{
    return cluster->ports[node];
}

const char *cluster_address(const struct cluster *cluster, int node)
{
    return cluster->nodes[node].address;
}

const char *cluster_socket(const struct cluster *cluster, int node)
{
    return cluster->nodes[node].socket;
}

const char *cluster_nodes(const struct cluster *cluster)
{
    return cluster->list;
}

const char *cluster_directory(const struct cluster *cluster)
{
    return cluster->directory;
}

/* ---- Commands ---- */

redisContext *cluster_connect(const struct cluster *cluster, int node)
{
    const struct node *self = &cluster->nodes[node];
    const struct timeval limit = {.tv_sec = 10};
    redisContext *context = redisConnectUnixWithTimeout(self->socket, limit);
    if (context == NULL || context->err != 0 || redisSetTimeout(context, limit) != REDIS_OK) {
        redisFree(context);
        return NULL;
    }
    fcntl(context->fd, F_SETFD, FD_CLOEXEC);
    if (self->password[0] != '\0') {
        freeReplyObject(redisCommand(context, "AUTH %s", self->password));
    }
    return context;
}

bool cluster_trust(const struct cluster *cluster, int node, const char *prefix)
{
    const struct node *self = &cluster->nodes[node];
    redlock_config *config = NULL;
    redlock_client *client = NULL;
    const bool ok = redlock_config_new(&config) == REDLOCK_OK &&
                    redlock_config_set(config, "prefix", prefix) == REDLOCK_OK &&
                    redlock_config_set(config, "timeout", "10s") == REDLOCK_OK &&
                    redlock_config_set(config, "connect_timeout", "10s") == REDLOCK_OK &&
                    (self->password[0] == '\0' ||
                     redlock_config_set(config, "password", self->password) == REDLOCK_OK) &&
                    redlock_open(self->socket, config, &client) == REDLOCK_OK &&
                    redlock_trust(client, 1) == REDLOCK_OK;
    redlock_close(client);
    redlock_config_free(config);
    return ok;
}

static redisReply *command(const struct cluster *cluster, int node, const char *format,
                           va_list arguments)
{
    redisContext *context = cluster_connect(cluster, node);
    redisReply *reply = context != NULL ? redisvCommand(context, format, arguments) : NULL;
    redisFree(context);
    return reply;
}

redisReply *cluster_command(const struct cluster *cluster, int node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = command(cluster, node, format, arguments);
    va_end(arguments);
    return reply;
}

bool cluster_run(const struct cluster *cluster, int node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = command(cluster, node, format, arguments);
    va_end(arguments);
    const bool ok = reply != NULL && reply->type != REDIS_REPLY_ERROR;
    freeReplyObject(reply);
    return ok;
}
