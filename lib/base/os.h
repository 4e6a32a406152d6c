/* os.h: clocks, randomness, threads and waking. All that is particular to Linux is behind this.
 * Descriptors are close-on-exec; a function that makes one returns -1 and sets errno on failure. */

#ifndef REDLOCK_BASE_OS_H
#define REDLOCK_BASE_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Monotonic, and counts suspend. */
int64_t redlock__os_now(void);
int64_t redlock__os_wall_clock(void);

/* From the kernel's source; at most 256 bytes. */
bool redlock__os_random(unsigned char *bytes, size_t size);

/* Starts a thread with every signal blocked, so that none of the host's handlers runs there and
 * a SIGPIPE that it causes is never delivered. Returns 0 or an errno. */
int redlock__os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Once the first has returned true, the second is larger in a child of fork() than in its parent.
 * Unlike getpid it makes no system call. */
bool redlock__os_count_forks(void);
unsigned redlock__os_forks(void);

/* For a mutex that is held only briefly: it spins a little before it sleeps. */
void redlock__os_mutex_init(pthread_mutex_t *mutex);

/* Threads wait on a futex word, each under one of its bits, and a single call wakes any set of
 * bits. A wait returns at once if there has been a wake since `seen` was read from the word, and
 * may return for no reason. */
enum { FUTEX_BITS = 32 };
void redlock__os_futex_wait(atomic_uint *word, unsigned seen, unsigned bit);
void redlock__os_futex_wake(atomic_uint *word, uint32_t bits);

/* A wake_fd is readable from a wake until it is cleared, and each wake ends the wait of every
 * poller that watches it. */
int redlock__os_wake_fd_new(void);
void redlock__os_wake(int wake_fd);
bool redlock__os_wake_clear(int wake_fd); /* false if it had not been woken */

/* Returns once it is readable, after `wait_ns`, which may be NEVER, or at a signal. */
void redlock__os_wake_fd_wait(int wake_fd, int64_t wait_ns);

/* An alarm goes off once, when the clock of redlock__os_now has advanced by `delay_ns`. */
int redlock__os_alarm_new(void);
void redlock__os_alarm_set(int alarm, int64_t delay_ns);
void redlock__os_alarm_wait(int alarm);

/* A poller reports changes, not states: after SOCKET_READY, read and write until they would
 * block. A wake_fd only ends the wait. */
enum poll_source { POLL_WAKE_FD, POLL_SOCKET };
enum { SOCKET_READY = 1, SOCKET_HUNG_UP = 2 };

int redlock__os_poller_new(void);
bool redlock__os_poller_add(int poller, int fd, enum poll_source source);

/* Closing is not enough, since a forked child may keep the descriptor open. */
void redlock__os_poller_remove(int poller, int fd);

/* Returns SOCKET_* flags. */
unsigned redlock__os_poller_wait(int poller, int64_t until_ns);

/* A non-blocking stream socket. TCP sends at once, and notices a dead peer when idle. */
int redlock__os_socket_new(int family);

/* Ends the connection with a reset, and discards what was not sent. Unlike closing, it works
 * while a forked child keeps the descriptor open. */
void redlock__os_socket_reset(int fd);

#endif
