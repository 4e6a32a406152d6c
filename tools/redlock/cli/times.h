/* times.h: times of day, read and written. All are Unix milliseconds. */

#ifndef REDLOCK_TOOL_TIMES_H
#define REDLOCK_TOOL_TIMES_H

#include "output.h"

/* The minute or the second that a time names. */
struct period {
    int64_t first_ms;  /* its start */
    int64_t last_ms;   /* the same, or an hour later if the clocks showed it twice */
    int64_t length_ms; /* 0 if there is none */
};

int64_t times_now_ms(void);

/* "2026-03-01 02:00:30", in the local zone; "-" for REDLOCK_UNKNOWN. */
struct phrase times_text(int64_t time_ms);

/* Reads "[DATE ]HH:MM[:SS]". That is local, unless a date comes first and "Z" or an offset follows.
 * Without a date it is the last such time that has begun. Returns NULL, or what is wrong. */
const char *times_parse(const char *text, struct period *period);

#endif
