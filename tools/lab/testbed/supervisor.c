/* supervisor.c: the process that is parent to a cluster's servers, and clears up after its owner.
 *
 * It is forked from a process that may have threads, so it never allocates. */

#include "supervisor.h"

#include "cluster.h"
#include "common/descriptors.h"
#include "control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_NAME "servers"

enum { LISTENER = 3, OWNER_CHECK_MS = 100 };

struct server {
    pid_t pid;
    int port;
    char log[PATH_MAX];
    struct supervisor_command command;
};

/* Used only in the supervisor's process. */
static struct server servers[CLUSTER_MAX_NODES];

static _Noreturn void become_server(struct server *server, pid_t supervisor)
{
    char *words[SUPERVISOR_MAX_WORDS + 1] = {server->command.text};
    for (size_t i = 1; i < server->command.count; i++) {
        words[i] = strchr(words[i - 1], '\0') + 1;
    }
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == supervisor) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        descriptors_close_from(LISTENER);
        descriptor_move(open(server->log, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        execvp(words[0], words);
    }
    _exit(127);
}

static int start_server(struct server *server)
{
    if (server->pid > 0) {
        return 0;
    }
    const pid_t supervisor = getpid();
    const pid_t pid = fork();
    if (pid < 0) {
        return errno;
    }
    if (pid == 0) {
        become_server(server, supervisor);
    }
    setpgid(pid, pid);
    server->pid = pid;
    return 0;
}

/* The group takes in the children that a server forks to save its data. */
static void kill_server(struct server *server)
{
    if (server->pid > 0) {
        kill(-server->pid, SIGKILL);
        waitpid(server->pid, NULL, 0);
        server->pid = 0;
    }
}

/* Whether the server is in one of the waitid `states`. It stays so, and keeps its pid. */
static bool server_is(const struct server *server, int states)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)server->pid, &info, states | WNOWAIT) == 0 && info.si_pid != 0;
}

static int signal_server(const struct server *server, int number)
{
    if (server->pid == 0) {
        return ESRCH;
    }
    kill(-server->pid, number);
    return number != SIGSTOP || server_is(server, WSTOPPED | WEXITED) ? 0 : errno;
}

static int carry_out(const struct supervisor_request *request, struct server *server)
{
    if (server->pid > 0 && server_is(server, WEXITED | WNOHANG)) {
        kill_server(server);
    }
    switch (request->verb) {
    case SUPERVISOR_DEFINE:
        server->command = request->command;
        return 0;
    case SUPERVISOR_START:
        return start_server(server);
    case SUPERVISOR_KILL:
        kill_server(server);
        return 0;
    case SUPERVISOR_FREEZE:
        return signal_server(server, SIGSTOP);
    case SUPERVISOR_THAW:
        return signal_server(server, SIGCONT);
    case SUPERVISOR_QUERY:
    case SUPERVISOR_QUIT:
        return 0;
    }
    return EINVAL;
}

/* Returns false when asked to quit. */
static bool serve_one(int node_count)
{
    struct supervisor_request request;
    const int connection = control_accept(LISTENER, &request, sizeof request);
    if (connection < 0) {
        return true;
    }
    struct supervisor_reply reply = {.error = EINVAL, .node_count = node_count};
    if (request.node >= 0 && request.node < node_count) {
        struct server *server = &servers[request.node];
        reply.error = carry_out(&request, server);
        reply.pid = server->pid;
        reply.frozen = server->pid > 0 && server_is(server, WSTOPPED | WNOHANG);
        reply.port = server->port;
    }
    control_reply(connection, &reply, sizeof reply);
    return reply.error != 0 || request.verb != SUPERVISOR_QUIT;
}

static _Noreturn void supervise(const char *directory, int node_count, pid_t owner)
{
    struct pollfd listener = {.fd = LISTENER, .events = POLLIN};
    while (getppid() == owner) {
        if (poll(&listener, 1, OWNER_CHECK_MS) > 0 && !serve_one(node_count)) {
            break;
        }
    }
    for (int i = 0; i < node_count; i++) {
        kill_server(&servers[i]);
    }
    close(LISTENER);
    execl("/bin/rm", "rm", "-rf", "--", directory, (char *)NULL);
    _exit(127);
}

/* Lets go of the owner's session, signals and descriptors. */
static void detach(int listener)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "lab-supervisor");
    descriptor_move(listener, LISTENER);
    descriptors_close_from(LISTENER + 1);
    for (int fd = 0; fd < LISTENER; fd++) {
        descriptor_move(open("/dev/null", O_RDWR), fd);
    }
}

pid_t supervisor_start(const char *directory, const int *ports, int node_count)
{
    const int listener = control_listen(directory, SOCKET_NAME);
    if (listener < 0) {
        return -1;
    }
    const pid_t owner = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
        detach(listener);
        for (int i = 0; i < node_count; i++) {
            servers[i].port = ports[i];
            snprintf(servers[i].log, sizeof servers[i].log, "%s/%d.log", directory, i + 1);
        }
        supervise(directory, node_count, owner);
    }
    close(listener);
    return pid;
}

struct supervisor_reply supervisor_ask(const char *directory,
                                       const struct supervisor_request *request)
{
    struct supervisor_reply reply;
    const int error =
        control_ask(directory, SOCKET_NAME, request, sizeof *request, &reply, sizeof reply);
    return error == 0 ? reply : (struct supervisor_reply){.error = error};
}
