/* scarcity.h: makes the Nth allocation, thread or descriptor fail, on whichever thread.
 *
 * The linker's --wrap puts it between the C library and all that is linked statically: the
 * library, and hiredis where it has an archive. What OpenSSL and the C library itself allocate
 * does not pass through it. Check may, so assert nothing between the beginning and the end. */

#ifndef REDLOCK_TESTS_SCARCITY_H
#define REDLOCK_TESTS_SCARCITY_H

#include <stdbool.h>

/* Fails the nth request from now, counted from 1, and if `lasting` every later one. */
void scarcity_begin(int nth, bool lasting);

/* Returns whether any request failed. */
bool scarcity_end(void);

/* Returns how many blocks have been allocated, less those freed. */
int scarcity_blocks(void);

#endif
