/* platform.c: the calls that only Linux has. */

#include "platform.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define NS_PER_S (1000 * NS_PER_MS)

int64_t platform_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int platform_timer(void)
{
    return timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
}

void platform_wait(int timer, int64_t until_ns, const int others[4])
{
    struct itimerspec when = {0};
    if (until_ns != NEVER) {
        const int64_t at_ns = until_ns > 0 ? until_ns : 1; /* zero would disarm it */
        when.it_value.tv_sec = at_ns / NS_PER_S;
        when.it_value.tv_nsec = at_ns % NS_PER_S;
    }
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
    struct pollfd fds[5] = {{timer, POLLIN, 0}};
    for (int i = 0; i < 4; i++) {
        fds[i + 1] = (struct pollfd){others[i], POLLIN, 0};
    }
    poll(fds, 5, -1);
}

int platform_signal_fd(int fd, const sigset_t *set)
{
    return signalfd(fd, set, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct caught_signal platform_signal_take(int fd)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info) {
        return (struct caught_signal){0};
    }
    return (struct caught_signal){(int)info.ssi_signo, info.ssi_code == SI_KERNEL};
}

void platform_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
}

static char *command_line;
static size_t command_line_length;

void platform_note_command_line(int argc, char **argv)
{
    command_line = argv[0];
    /* The kernel lays them end to end. */
    for (int i = 0; i < argc && argv[i] == command_line + command_line_length + (i > 0); i++) {
        command_line_length += strlen(argv[i]) + (i > 0);
    }
}

void platform_become_helper(const char *name)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
    }
    strncpy(command_line, name, command_line_length); /* which fills the rest with NULs */
    prctl(PR_SET_NAME, name);
}

void platform_close_all_but(int kept)
{
    /* Before Linux 5.9 they are tried in turn, as far as any of our own can be. */
    enum { OWN_MAX = 4096 };
    const int end = syscall(SYS_close_range, kept + 1, ~0U, 0) == 0 ? kept : kept + OWN_MAX;
    for (int fd = 0; fd < end; fd++) {
        if (fd != kept) {
            close(fd);
        }
    }
}

int platform_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    enum { STACK_SIZE = 1024 * 1024 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

/* Closing one end of a pipe sends the other end's I/O signal to that end's owner. Both are set
 * up, because a dying process closes them in no stated order. */
bool platform_kill_pipe(pid_t group, int ends[2])
{
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        if (fcntl(ends[i], F_SETOWN, -group) != 0 || fcntl(ends[i], F_SETSIG, SIGKILL) != 0 ||
            fcntl(ends[i], F_SETFL, O_ASYNC | O_NONBLOCK) != 0) {
            return false;
        }
    }
    return true;
}

void platform_kill_by_pipe(const int ends[2])
{
    const ssize_t written = write(ends[1], "", 1);
    (void)written; /* a pipe that is full has done its work */
}
