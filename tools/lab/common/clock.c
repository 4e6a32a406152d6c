/* clock.c: one monotonic clock that all processes of the lab share. */

#include "clock.h"

#include <errno.h>
#include <time.h>

/* CLOCK_BOOTTIME counts suspend, as a lease does. */
int64_t clock_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void clock_sleep_until_us(int64_t deadline_us)
{
    const struct timespec deadline = {deadline_us / 1000000, deadline_us % 1000000 * 1000};
    while (clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &deadline, NULL) == EINTR) {
    }
}

void clock_sleep_ms(int64_t ms)
{
    clock_sleep_until_us(clock_now_us() + ms * 1000);
}
