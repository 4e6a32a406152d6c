/* floor.c: the least that any Redlock client has to do, as a yardstick.
 *
 * One loop keeps a command in flight for each lane, and sends a lane's next one when a majority has
 * answered its last. Every node gets the same commands in the same order, so they also complete in
 * that order, and counting each node's replies is all the bookkeeping. With L lanes, command k
 * belongs to lane k % L, and is a SET if k / L is even, else the release. */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "direct.h"
#include "workloads.h"

static const char RELEASE[] =
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0";

/* As long as one of libredlock's. */
static const char VALUE[] = "0123456789012345678901234567890123456789@hostname:12345";

struct loop {
    const struct addresses *addresses;
    int lanes;
    redisContext *nodes[NODES_LIMIT];
    struct pollfd events[NODES_LIMIT];
    int64_t answered[NODES_LIMIT];

    /* The SETs, the releases and the SETs again: any L commands in a row are one slice. */
    char *commands;
    size_t offsets[3 * LANES_MAX + 1];

    int64_t sent;
    int64_t sent_us[LANES_MAX];
};

/* Returns the release script's digest. */
static redisReply *connect_nodes(struct loop *loop)
{
    redisReply *digest = NULL;
    for (int i = 0; i < loop->addresses->count; i++) {
        freeReplyObject(digest);
        redisContext *node = loop->nodes[i] = direct_connect(loop->addresses->items[i]);
        digest = node != NULL ? redisCommand(node, "SCRIPT LOAD %s", RELEASE) : NULL;
        if (digest == NULL || digest->type != REDIS_REPLY_STRING) {
            worker_fail("the floor cannot load its script on %s", loop->addresses->items[i]);
        }
        loop->events[i] = (struct pollfd){.fd = node->fd, .events = POLLIN};
    }
    return digest;
}

static int format_command(char **text, const struct job *job, const char *digest, int index)
{
    int lane = index % job->trial->lanes;
    if (job->trial->workload == WORKLOAD_PING) {
        return redisFormatCommand(text, "PING");
    }
    if (index / job->trial->lanes % 2 == 0) {
        return redisFormatCommand(text, "SET %s:%d %s NX PX %lld", job->name, lane, VALUE,
                                  (long long)job->ttl_ms);
    }
    return redisFormatCommand(text, "EVALSHA %s 1 %s:%d %s", digest, job->name, lane, VALUE);
}

static void prepare_commands(struct loop *loop, const struct job *job, const char *digest)
{
    size_t size;
    FILE *stream = open_memstream(&loop->commands, &size);
    if (stream == NULL) {
        worker_fail("out of memory");
    }
    for (int i = 0; i < 3 * loop->lanes; i++) {
        char *text;
        int length = format_command(&text, job, digest, i);
        if (length < 0 || fwrite(text, (size_t)length, 1, stream) != 1) {
            worker_fail("out of memory");
        }
        loop->offsets[i + 1] = loop->offsets[i] + (size_t)length;
        redisFreeCommand(text);
    }
    fclose(stream);
}

/* Sends the commands before `end`, with one system call for each node. */
static void send_until(struct loop *loop, int64_t end, int64_t now_us)
{
    const size_t *first = &loop->offsets[loop->sent % (2 * (int64_t)loop->lanes)];
    size_t size = first[end - loop->sent] - *first;
    for (int i = 0; size > 0 && i < loop->addresses->count; i++) {
        if (send(loop->events[i].fd, loop->commands + *first, size, MSG_NOSIGNAL) !=
            (ssize_t)size) {
            worker_fail("the floor cannot write to %s", loop->addresses->items[i]);
        }
    }
    for (; loop->sent < end; loop->sent++) {
        loop->sent_us[loop->sent % loop->lanes] = now_us;
    }
}

/* A success is "+OK", ":1" or "+PONG" on a line. Every refusal has some other character. */
static void count_replies(struct loop *loop, int node)
{
    char replies[16384];
    ssize_t size = recv(loop->events[node].fd, replies, sizeof replies - 1, 0);
    if (size <= 0) {
        worker_fail("the floor lost its connection to %s", loop->addresses->items[node]);
    }
    replies[size] = '\0';
    if (strspn(replies, "+OK:1PNG\r\n") != (size_t)size) {
        worker_fail("%s refused a command of the floor", loop->addresses->items[node]);
    }
    for (ssize_t i = 0; i < size; i++) {
        loop->answered[node] += replies[i] == '\n';
    }
}

/* Waits for replies. Returns how many commands `quorum` nodes have answered by now. */
static int64_t receive(struct loop *loop, int quorum)
{
    int count = loop->addresses->count;
    int ready = poll(loop->events, (nfds_t)count, PATIENCE_MS);
    if (ready == 0 || (ready < 0 && errno != EINTR)) {
        worker_fail("the nodes stopped answering the floor");
    }
    for (int i = 0; ready > 0 && i < count; i++) {
        if (loop->events[i].revents != 0) {
            count_replies(loop, i);
        }
    }
    int64_t completed = 0;
    for (int i = 0; i < count; i++) {
        int as_far = 0;
        for (int other = 0; other < count; other++) {
            as_far += loop->answered[other] >= loop->answered[i];
        }
        if (as_far >= quorum && loop->answered[i] > completed) {
            completed = loop->answered[i];
        }
    }
    return completed;
}

static void run(struct loop *loop, struct meter *meter)
{
    int64_t period = 2 * (int64_t)loop->lanes;
    int64_t end = INT64_MAX;
    int64_t completed = 0;

    send_until(loop, loop->lanes, clock_now_us());
    while (completed < end) {
        int64_t reached = receive(loop, loop->addresses->count / 2 + 1);
        int64_t now_us = clock_now_us();
        for (; completed < reached; completed++) {
            int64_t lane = completed % loop->lanes;
            if (completed % period < loop->lanes) {
                histogram_add(&meter->times, now_us - loop->sent_us[lane], 1);
            } else {
                meter->cycles[lane]++;
            }
        }
        if (end == INT64_MAX && now_us >= meter->end_us) {
            end = (loop->sent + period - 1) / period * period; /* every lane ends released */
        }
        send_until(loop, completed + loop->lanes < end ? completed + loop->lanes : end, now_us);
    }
}

void floor_work(const struct job *job, struct meter *meter)
{
    struct loop loop = {.addresses = &job->addresses, .lanes = job->trial->lanes};
    redisReply *digest = connect_nodes(&loop);
    if (digest == NULL || loop.lanes < 1) {
        worker_fail("the floor has nothing to do");
    }
    prepare_commands(&loop, job, digest->str);
    freeReplyObject(digest);

    meter_start(meter, job);
    run(&loop, meter);
    meter_report(meter, job->trial->workload == WORKLOAD_PING ? 0 : loop.lanes);

    for (int i = 0; i < job->addresses.count; i++) {
        while (loop.answered[i] < loop.sent) {
            count_replies(&loop, i);
        }
        redisFree(loop.nodes[i]);
    }
    free(loop.commands);
}
