/* platform.h: the calls that only Linux has. A descriptor made here is close-on-exec. */

#ifndef REDLOCK_TOOL_PLATFORM_H
#define REDLOCK_TOOL_PLATFORM_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define NEVER INT64_MAX
#define NS_PER_MS INT64_C(1000000)

static inline int64_t min_ns(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_ns(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The clock of the lock's validity, which counts suspend. */
int64_t platform_now_ns(void);

/* Makes a timer on that clock, or returns -1. */
int platform_timer(void);

/* Sleeps until one of up to four descriptors (any may be -1) is readable, or until `until_ns`. */
#define PLATFORM_WAIT(timer, until_ns, ...)                                                        \
    platform_wait(timer, until_ns, (const int[]){__VA_ARGS__, -1, -1, -1})
void platform_wait(int timer, int64_t until_ns, const int others[4]);

struct caught_signal {
    int number; /* 0 for none */
    bool from_terminal;
};

/* Makes a descriptor for the blocked signals in `set`, or with `fd` >= 0 changes that one. */
int platform_signal_fd(int fd, const sigset_t *set);

/* Takes one pending signal, without blocking. */
struct caught_signal platform_signal_take(int fd);

/* Makes orphaned descendants our children, so that they are reaped and their deaths seen. */
void platform_adopt_orphans(void);

/* Tells platform_become_helper where main's arguments are. */
void platform_note_command_line(int argc, char **argv);

/* For a fork of ours: blocks every signal, closes the standard streams, and takes a name and a
 * command line that `pkill redlock` does not match. It destroys the arguments. */
void platform_become_helper(const char *name);

/* Closes every descriptor but one. */
void platform_close_all_but(int kept);

/* Starts a thread with every signal blocked, and a stack that `ulimit -s` does not shrink.
 * Returns 0 or an errno. */
int platform_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Opens two descriptors. When the last process that holds them is gone, however it ended, the
 * kernel sends KILL to `group`. */
bool platform_kill_pipe(pid_t group, int ends[2]);

/* Has the kernel send that KILL now. It cannot hit a later group with the same number. */
void platform_kill_by_pipe(const int ends[2]);

#endif
