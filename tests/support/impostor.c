/* impostor.c: a server that passes for node 0 until it hears a word. */

#include "impostor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/testbed.h"
#include "testbed/port.h"

enum { REFRAIN_BYTES_MAX = 64 << 20, BLOCK_SIZE = 65536 };

static bool say(int fd, const char *bytes, size_t size)
{
    return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* Returns true at the cue, and false when either side hangs up. */
static bool pass_for_the_node(int client, int node, const struct impostor *impostor)
{
    const char *cue = impostor->lie.cue;
    char bytes[BLOCK_SIZE];
    struct pollfd sides[] = {{.fd = client, .events = POLLIN}, {.fd = node, .events = POLLIN}};
    while (poll(sides, 2, -1) > 0) {
        const int from = sides[0].revents != 0 ? 0 : 1;
        const ssize_t size = recv(sides[from].fd, bytes, sizeof bytes, 0);
        if (size > 0 && from == 0 && cue != NULL &&
            memmem(bytes, (size_t)size, cue, strlen(cue)) != NULL) {
            return true;
        }
        char *truth = size > 0 && from == impostor->disguised_side && impostor->truth != NULL
                          ? memmem(bytes, (size_t)size, impostor->truth, strlen(impostor->truth))
                          : NULL;
        if (truth != NULL) {
            memcpy(truth, impostor->disguise, strlen(impostor->truth));
        }
        if (size <= 0 || !say(sides[1 - from].fd, bytes, (size_t)size)) {
            break;
        }
    }
    return false;
}

/* Returns whether the client hung up in time. */
static bool tell(int client, const struct lie *lie)
{
    char bytes[BLOCK_SIZE];
    if (lie->reply == NULL) {
        return true;
    }
    say(client, lie->reply, strlen(lie->reply));
    if (lie->refrain == NULL) {
        while (recv(client, bytes, sizeof bytes, 0) > 0) {
        }
        return true;
    }
    const size_t length = strlen(lie->refrain);
    const size_t size = sizeof bytes / length * length;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = lie->refrain[i % length];
    }
    for (size_t said = 0; said < REFRAIN_BYTES_MAX; said += size) {
        if (!say(client, bytes, size)) {
            return true;
        }
    }
    return false;
}

static void *serve(void *argument)
{
    struct impostor *impostor = argument;
    for (int client; (client = accept4(impostor->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        redisContext *node = cluster_connect(cluster, 0);
        ck_assert_ptr_nonnull(node);
        if (pass_for_the_node(client, node->fd, impostor) && tell(client, &impostor->lie)) {
            impostor->hang_ups++;
        }
        redisFree(node);
        close(client);
    }
    return NULL;
}

static void start(struct impostor *impostor)
{
    impostor->listener = port_reserve(&impostor->port);
    ck_assert_int_eq(fcntl(impostor->listener, F_SETFL, 0), 0);
    ck_assert_int_eq(listen(impostor->listener, 16), 0);
    impostor->address = format("127.0.0.1:%d", impostor->port);
    ck_assert_int_eq(pthread_create(&impostor->thread, NULL, serve, impostor), 0);
}

void impostor_start(struct impostor *impostor, struct lie lie)
{
    *impostor = (struct impostor){.lie = lie};
    start(impostor);
}

static void start_replacing(struct impostor *impostor, int side, const char *truth,
                            const char *disguise)
{
    ck_assert_uint_eq(strlen(truth), strlen(disguise));
    *impostor = (struct impostor){.truth = truth, .disguise = disguise, .disguised_side = side};
    start(impostor);
}

void impostor_start_disguised(struct impostor *impostor, const char *truth, const char *disguise)
{
    start_replacing(impostor, 1, truth, disguise);
}

void impostor_start_misquoting(struct impostor *impostor, const char *truth, const char *disguise)
{
    start_replacing(impostor, 0, truth, disguise);
}

void impostor_stop(struct impostor *impostor)
{
    shutdown(impostor->listener, SHUT_RDWR);
    ck_assert_int_eq(pthread_join(impostor->thread, NULL), 0);
    close(impostor->listener);
}
