/* keeper.c: a process that no descendant can get away from, and that kills them when it is left. */

#include "keeper.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/output.h"
#include "../cli/platform.h"

/* Sends the status that waitpid would give. */
static void report_change(int run_socket, const siginfo_t *change)
{
    const int status = change->si_code == CLD_STOPPED  ? change->si_status << 8 | 0x7f
                       : change->si_code == CLD_EXITED ? change->si_status << 8
                                                       : change->si_status;
    send(run_socket, &status, sizeof status, MSG_NOSIGNAL);
}

/* Reaps and reports what there is. Returns false once no child is left. */
static bool reap_children(int run_socket, pid_t *leader)
{
    for (;;) {
        siginfo_t change = {0};
        if (waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0) {
            return false;
        }
        const pid_t pid = change.si_pid;
        if (pid == 0) {
            return true;
        }
        if (change.si_code == CLD_STOPPED) {
            /* Taken before it is reported: `run` answers with CONT, and another stop may follow. */
            change.si_pid = 0;
            waitid(P_PID, (id_t)pid, &change, WSTOPPED | WNOHANG);
            if (change.si_pid != 0 && pid == *leader) {
                report_change(run_socket, &change);
            }
            continue;
        }
        if (pid == *leader) {
            report_change(run_socket, &change);
            recv(run_socket, &(char){0}, 1, 0); /* until `run` has done with its number */
            *leader = 0;
        }
        waitid(P_PID, (id_t)pid, &change, WEXITED | WNOHANG);
    }
}

static _Noreturn void keep(int run_socket, pid_t leader, const struct family *family)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    struct pollfd fds[] = {{platform_signal_fd(-1, &child_signal), POLLIN, 0}, {run_socket, 0, 0}};
    bool is_alone = false;
    while (reap_children(run_socket, &leader)) {
        if (is_alone) {
            process_signal_family(family, leader, SIGKILL);
        }
        poll(fds, is_alone ? 1 : 2, is_alone ? 100 : -1);
        is_alone = fds[1].revents != 0;
        platform_signal_take(fds[0].fd);
    }
    _exit(0);
}

struct process keeper_become(int run_socket, bool takes_group_along)
{
    platform_adopt_orphans();
    const struct family family = {.keeper = process_self()};
    const pid_t leader = setpgid(0, 0) == 0 ? fork() : -1;
    if (leader < 0 || (leader == 0 && setpgid(0, 0) != 0)) {
        _exit(STATUS_SYSTEM);
    }
    if (leader > 0) {
        platform_become_helper("lock-keeper");
        /* Others learn of the death of `run` from the closing of its descriptors. */
        platform_close_all_but(run_socket);
        if (takes_group_along) {
            setpgid(leader, leader);
            platform_kill_pipe(leader, (int[2]){0});
        }
        keep(run_socket, leader, &family);
    }
    close(run_socket);
    return family.keeper;
}

bool keeper_take_change(int keeper_socket, int *wait_status)
{
    return recv(keeper_socket, wait_status, sizeof *wait_status, MSG_DONTWAIT) ==
           sizeof *wait_status;
}
