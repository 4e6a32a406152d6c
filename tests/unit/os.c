/* os.c: what the library relies on from threads, alarms and pollers. */

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/os.h"
#include "unit/unit.h"

static void *read_mask(void *mask)
{
    pthread_sigmask(SIG_BLOCK, NULL, mask);
    return NULL;
}

START_TEST(a_new_thread_has_signals_blocked_and_its_maker_has_not)
{
    sigset_t mask;
    sigemptyset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_t thread;
    ck_assert_int_eq(redlock__os_thread_start(&thread, read_mask, &mask), 0);
    pthread_join(thread, NULL);
    ck_assert(sigismember(&mask, SIGPIPE) && sigismember(&mask, SIGTERM));
    read_mask(&mask);
    ck_assert(!sigismember(&mask, SIGPIPE) && !sigismember(&mask, SIGTERM));
}
END_TEST

static void *read_stack_size(void *size)
{
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, size);
    pthread_attr_destroy(&attributes);
    return NULL;
}

START_TEST(a_new_thread_has_a_large_stack_although_the_default_is_small)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    ck_assert_int_eq(pthread_attr_setstacksize(&small, (size_t)128 * 1024), 0);
    ck_assert_int_eq(pthread_setattr_default_np(&small), 0);
    pthread_t thread;
    size_t size = 0;
    ck_assert_int_eq(redlock__os_thread_start(&thread, read_stack_size, &size), 0);
    pthread_join(thread, NULL);
    ck_assert_uint_ge(size, (size_t)512 * 1024);
}
END_TEST

START_TEST(an_alarm_is_never_early_and_goes_off_for_a_moment_that_has_passed)
{
    const int alarm = redlock__os_alarm_new();
    const int64_t delay_ns = (int64_t)_i * 5 * MILLISECOND;
    const int64_t start_ns = redlock__os_now();
    redlock__os_alarm_set(alarm, delay_ns);
    redlock__os_alarm_wait(alarm);
    ck_assert_int_ge(redlock__os_now() - start_ns, delay_ns);
    close(alarm);
}
END_TEST

START_TEST(each_ring_and_a_hang_up_end_a_pollers_wait)
{
    const int poller = redlock__os_poller_new();
    const int wake_fd = redlock__os_wake_fd_new();
    ck_assert(redlock__os_poller_add(poller, wake_fd, POLL_WAKE_FD));
    for (int ring = 0; ring < 2; ring++) {
        redlock__os_wake(wake_fd);
        ck_assert_uint_eq(redlock__os_poller_wait(poller, NEVER), 0);
    }
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    ck_assert(redlock__os_poller_add(poller, ends[0], POLL_SOCKET));
    ck_assert_uint_eq(redlock__os_poller_wait(poller, NEVER), SOCKET_READY);
    ck_assert_uint_eq(redlock__os_poller_wait(poller, LONG_AGO), 0);
    close(ends[1]);
    ck_assert_uint_eq(redlock__os_poller_wait(poller, NEVER), SOCKET_READY | SOCKET_HUNG_UP);
    close(ends[0]);
    close(wake_fd);
    close(poller);
}
END_TEST

void add_os_tests(Suite *suite)
{
    suite_add(suite, a_new_thread_has_signals_blocked_and_its_maker_has_not);
    suite_add(suite, a_new_thread_has_a_large_stack_although_the_default_is_small);
    suite_add_loop(suite, an_alarm_is_never_early_and_goes_off_for_a_moment_that_has_passed, -1, 2);
    suite_add(suite, each_ring_and_a_hang_up_end_a_pollers_wait);
}
