/* names.h: a getaddrinfo that takes the C library's place, so that no test asks a name server. */

#ifndef REDLOCK_TESTS_NAMES_H
#define REDLOCK_TESTS_NAMES_H

#include <stdatomic.h>
#include <stdbool.h>

/* What every name resolves to: numeric addresses between spaces, or "" for none. */
extern _Atomic(const char *) names_answer;

/* While it is set, a lookup of a name does not return. */
extern atomic_bool names_hang;

/* How many lookups of a name are going on. */
extern atomic_int names_pending;

#endif
