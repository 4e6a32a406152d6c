/* check.c: `run --check`: a shell command that is run now and then, to tell a hung command. */

#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/output.h"
#include "keeper.h"

enum { FAILURES_MAX = 3 };

static int64_t one_interval_from_now_ns(const struct arguments *arguments)
{
    return platform_now_ns() + arguments->check_every_ms * NS_PER_MS;
}

void check_begin(struct check *check, const struct arguments *arguments,
                 const struct signals *signals)
{
    *check = (struct check){.arguments = arguments,
                            .signals = signals,
                            .keeper_socket = -1,
                            .due_ns = arguments->check != NULL ? one_interval_from_now_ns(arguments)
                                                               : NEVER};
}

bool check_has_failed(const struct check *check)
{
    return check->failures >= FAILURES_MAX;
}

static void count_failure(struct check *check, const char *what, const char *detail)
{
    say("--check %s %s (failure %d of %d)", what, detail, ++check->failures, FAILURES_MAX);
}

/* The command's input and output are not the check's to use, and neither is $SHELL, which for a
 * service's user may be nologin. */
static _Noreturn void become_check(const struct check *check)
{
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0 && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0) {
        signals_restore(check->signals);
        execl("/bin/sh", "/bin/sh", "-c", check->arguments->check, (char *)NULL);
    }
    _exit(STATUS_CANNOT_RUN);
}

static void start(struct check *check)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        count_failure(check, "cannot be started:", strerror(errno));
        return;
    }
    const pid_t pid = fork();
    if (pid == 0) {
        keeper_become(ends[1], true);
        become_check(check);
    }
    if (pid > 0) {
        check->keeper_socket = ends[0];
        check->keeper_pid = pid;
    } else {
        count_failure(check, "cannot be started:", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
}

/* Closing would not do: a watchdog that was started meanwhile has the descriptor too. */
static void kill_processes(struct check *check)
{
    shutdown(check->keeper_socket, SHUT_RDWR);
    close(check->keeper_socket);
    check->keeper_socket = -1;
}

static void take_result(struct check *check)
{
    if (poll(&(struct pollfd){check->keeper_socket, POLLIN, 0}, 1, 0) <= 0) {
        return;
    }
    int wait_status = 0;
    if (!keeper_take_change(check->keeper_socket, &wait_status)) {
        count_failure(check, "has no result:", "its keeper was killed, or could not start it");
    } else if (WIFSTOPPED(wait_status)) {
        return;
    } else if (WIFSIGNALED(wait_status)) {
        count_failure(check, "was ended by signal", phrase("%d", WTERMSIG(wait_status)).text);
    } else if (WEXITSTATUS(wait_status) != 0) {
        count_failure(check, "exited with status", phrase("%d", WEXITSTATUS(wait_status)).text);
    } else if (check->failures > 0) {
        check->failures = 0;
        say("--check passes again");
    }
    kill_processes(check);
}

int64_t check_advance(struct check *check)
{
    /* The clock first: a pause of ours must not time out a check that has ended. */
    const int64_t now_ns = platform_now_ns();
    take_result(check);
    if (now_ns < check->due_ns) {
        return check->due_ns;
    }
    if (check->keeper_socket >= 0) {
        kill_processes(check);
        count_failure(check, "timed out after",
                      duration_text(check->arguments->check_every_ms).text);
    }
    if (!check_has_failed(check)) {
        start(check);
    }
    check->due_ns = one_interval_from_now_ns(check->arguments);
    return check->due_ns;
}

void check_end(struct check *check)
{
    if (check->keeper_socket >= 0) {
        kill_processes(check);
    }
    check->due_ns = NEVER;
}

void check_await_end(const struct check *check)
{
    for (int waited_ms = 0; check->keeper_pid != 0 && waited_ms < KILL_WAIT_MS &&
                            waitpid(check->keeper_pid, NULL, WNOHANG) == 0;
         waited_ms++) {
        poll(NULL, 0, 1);
    }
}
