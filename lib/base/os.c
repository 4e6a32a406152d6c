/* os.c: clocks, randomness, threads and waking, on Linux. */

#include "base/os.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"

/* From the kernel's <linux/futex.h>, which does not come with every C library. */
enum { FUTEX_WAIT_BITSET_PRIVATE = 128 | 9, FUTEX_WAKE_BITSET_PRIVATE = 128 | 10 };

enum { KEEPALIVE_IDLE_S = 15, KEEPALIVE_INTERVAL_S = 5, KEEPALIVE_PROBES = 3 };

/* The default follows `ulimit -s`, which may leave too little for the resolver, TLS and the log
 * hook. */
enum { THREAD_STACK_MIN = 512 * 1024 };

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t redlock__os_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t redlock__os_wall_clock(void)
{
    return read_clock(CLOCK_REALTIME);
}

bool redlock__os_random(unsigned char *bytes, size_t size)
{
    long count = 0;
    do {
        count = syscall(SYS_getrandom, bytes, size, 0); /* glibc wraps it only from 2.25 */
    } while (count < 0 && errno == EINTR);
    return count == (long)size;
}

int redlock__os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    size_t stack_size = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    if (stack_size < THREAD_STACK_MIN) {
        pthread_attr_setstacksize(&attributes, THREAD_STACK_MIN);
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

static atomic_uint forks;
static atomic_bool counts_forks;

static void count_fork(void)
{
    atomic_fetch_add(&forks, 1);
}

/* Threads that race here have each fork counted twice, which does no harm. */
bool redlock__os_count_forks(void)
{
    if (!atomic_load(&counts_forks) && pthread_atfork(NULL, NULL, count_fork) == 0) {
        atomic_store(&counts_forks, true);
    }
    return atomic_load(&counts_forks);
}

unsigned redlock__os_forks(void)
{
    return atomic_load_explicit(&forks, memory_order_relaxed);
}

void redlock__os_mutex_init(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
#ifdef __GLIBC__ /* musl's mutexes spin without being asked */
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void redlock__os_futex_wait(atomic_uint *word, unsigned seen, unsigned bit)
{
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, NULL, NULL, UINT32_C(1) << bit);
}

void redlock__os_futex_wake(atomic_uint *word, uint32_t bits)
{
    atomic_fetch_add(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, bits);
}

int redlock__os_wake_fd_new(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void redlock__os_wake(int wake_fd)
{
    eventfd_write(wake_fd, 1);
}

bool redlock__os_wake_clear(int wake_fd)
{
    eventfd_t wakes = 0;
    return eventfd_read(wake_fd, &wakes) == 0;
}

void redlock__os_wake_fd_wait(int wake_fd, int64_t wait_ns)
{
    const struct timespec limit = {.tv_sec = wait_ns / SECOND, .tv_nsec = wait_ns % SECOND};
    ppoll(&(struct pollfd){.fd = wake_fd, .events = POLLIN}, 1, wait_ns == NEVER ? NULL : &limit,
          NULL);
}

int redlock__os_alarm_new(void)
{
    return timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
}

void redlock__os_alarm_set(int alarm, int64_t delay_ns)
{
    const int64_t ns = max(delay_ns, 1); /* 0 would switch it off */
    const struct itimerspec setting = {.it_value = {.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND}};
    timerfd_settime(alarm, 0, &setting, NULL);
}

void redlock__os_alarm_wait(int alarm)
{
    uint64_t expiries = 0;
    while (read(alarm, &expiries, sizeof expiries) < 0 && errno == EINTR) {
    }
}

int redlock__os_poller_new(void)
{
    return epoll_create1(EPOLL_CLOEXEC);
}

bool redlock__os_poller_add(int poller, int fd, enum poll_source source)
{
    struct epoll_event event = {
        .events = EPOLLET | EPOLLIN | (source == POLL_SOCKET ? EPOLLOUT | EPOLLRDHUP : 0),
        .data.u32 = source,
    };
    return epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0;
}

void redlock__os_poller_remove(int poller, int fd)
{
    epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
}

unsigned redlock__os_poller_wait(int poller, int64_t until_ns)
{
    const int64_t wait_ms = (until_ns - redlock__os_now() + MILLISECOND - 1) / MILLISECOND;
    struct epoll_event events[4];
    const int count = epoll_wait(poller, events, sizeof events / sizeof *events,
                                 until_ns == NEVER ? -1 : (int)max(min(wait_ms, INT_MAX), 0));
    unsigned flags = 0;
    for (int i = 0; i < count; i++) {
        if (events[i].data.u32 == POLL_SOCKET) {
            const bool hung_up = (events[i].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
            flags |= SOCKET_READY | (hung_up ? SOCKET_HUNG_UP : 0);
        }
    }
    return flags;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

int redlock__os_socket_new(int family)
{
    const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && family != AF_UNIX) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
        set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
        set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    }
    return fd;
}

void redlock__os_socket_reset(int fd)
{
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (connect(fd, &nowhere, sizeof nowhere) != 0) {
        shutdown(fd, SHUT_RDWR); /* a Unix socket, which keeps nothing back */
    }
}
