/* clock.h: one monotonic clock that all processes of the lab share. */

#ifndef LAB_CLOCK_H
#define LAB_CLOCK_H

#include <stdint.h>

int64_t clock_now_us(void);

/* Neither is cut short by a signal. */
void clock_sleep_until_us(int64_t deadline_us);
void clock_sleep_ms(int64_t ms);

#endif
