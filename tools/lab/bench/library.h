/* library.h: the blocking calls of this build of libredlock, or of another to compare it with. */

#ifndef LAB_BENCH_LIBRARY_H
#define LAB_BENCH_LIBRARY_H

#include "redlock.h"

/* clang-format off */
#define LIBRARY_FUNCTIONS(X) \
    X(config_new) X(config_set) X(config_free) X(open) X(close) X(count) X(acquire) X(release) \
    X(value) X(last_error)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared */
#define LIBRARY_FIELD(name) __typeof__(redlock_##name) *name;

struct library {
    LIBRARY_FUNCTIONS(LIBRARY_FIELD)
};

/* This build's, until library_load has been called. */
extern struct library library;

/* Takes the functions from a shared library. Returns NULL, or why it could not. */
const char *library_load(const char *path);

#endif
