/* snapshot.h: a settings file as it was at one moment, and whether it looks half written. */

#ifndef REDLOCK_TOOL_SNAPSHOT_H
#define REDLOCK_TOOL_SNAPSHOT_H

#include <stdbool.h>
#include <sys/types.h>

/* It starts as {0}, which equals no file. */
struct snapshot {
    char *text; /* NULL if there is a problem */
    size_t size;
    ino_t inode;
    const char *problem; /* why the file could not be read, or NULL */
};

/* Each of these frees what the snapshot had. */
void snapshot_take(struct snapshot *snapshot, const char *path);
void snapshot_copy(struct snapshot *snapshot, const struct snapshot *original);
void snapshot_clear(struct snapshot *snapshot);

bool snapshot_equals(const struct snapshot *a, const struct snapshot *b);

/* Returns why `next` cannot be taken for a whole new version of `previous`, or NULL. */
const char *snapshot_find_problem(const struct snapshot *next, const struct snapshot *previous);

#endif
