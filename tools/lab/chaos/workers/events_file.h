/* events_file.h: the file that a user's program appends to, read into the history as it grows.
 *
 * There is one file, so its lines are in their true order. Each worker is given its own hard link
 * to it, because inotify tells through which name a write came, and so whose a line is. */

#ifndef CHAOS_EVENTS_FILE_H
#define CHAOS_EVENTS_FILE_H

#include "chaos/run/run.h"

struct events_file;

struct events_path {
    char text[160];
};

struct events_path events_file_path(const struct run *run, int worker);

/* Ends the process if the system refuses. events_file_free ignores NULL. */
struct events_file *events_file_create(const struct run *run);
void events_file_free(struct events_file *file);

/* Is readable when there is something new. */
int events_file_fd(const struct events_file *file);

/* Records the new lines. On one that makes no sense it gives up on the program: see program.h.
 * `last` says that no more will come. */
void events_file_read(struct events_file *file, bool last);

#endif
