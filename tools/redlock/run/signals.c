/* signals.c: signals read from a descriptor, so that none ends us with a lock half taken. */

#include "signals.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../cli/output.h"

static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, 0};
static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH, SIGCHLD, 0};

static void add_unless_ignored(sigset_t *set, int signal)
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
        sigaddset(set, signal);
    }
}

static void add_each_unless_ignored(sigset_t *set, const int *numbers)
{
    for (; *numbers != 0; numbers++) {
        add_unless_ignored(set, *numbers);
    }
}

bool signals_prepare(struct signals *signals)
{
    /* With CHLD ignored, the kernel would throw the command's exit status away. */
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    sigaction(SIGCHLD, &by_default, &signals->inherited_child_action);
    pthread_sigmask(SIG_SETMASK, NULL, &signals->inherited_mask);
    sigemptyset(&signals->ending);
    add_each_unless_ignored(&signals->ending, ending);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++) {
        add_unless_ignored(&signals->ending, signal);
    }
    signals->fd = platform_signal_fd(-1, &signals->ending);
    return signals->fd >= 0;
}

void signals_catch(const struct signals *signals, bool with_job_control)
{
    sigset_t set = signals->ending;
    if (with_job_control) {
        add_each_unless_ignored(&set, job_control);
    }
    sigset_t blocked = set;
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    platform_signal_fd(signals->fd, &set);
}

void signals_restore(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->inherited_child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &signals->inherited_mask, NULL);
}

static sigset_t only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

void signals_raise(int signal, bool whole_group)
{
    if (signal == SIGQUIT) {
        /* Our core would hold the passwords, and overwrite the command's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    }
    const sigset_t set = only(signal);
    sigset_t before;
    kill(whole_group ? 0 : getpid(), signal);
    pthread_sigmask(SIG_UNBLOCK, &set, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool signals_discard(int signal)
{
    const sigset_t set = only(signal);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == signal;
}

struct caught_signal signals_await_output(const struct signals *signals)
{
    struct pollfd fds[] = {{STDOUT_FILENO, POLLOUT, 0}, {signals->fd, POLLIN, 0}};
    poll(fds, 2, -1);
    return platform_signal_take(signals->fd);
}

int signals_exit_status(struct caught_signal caught)
{
    if (caught.from_terminal && (caught.number == SIGINT || caught.number == SIGQUIT)) {
        messages_flush();
        signals_raise(caught.number, false);
    }
    return STATUS_SIGNAL + caught.number;
}
