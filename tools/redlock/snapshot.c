/* snapshot.c: a settings file as it was at one moment, and whether it looks half written. */

#include "snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MAX = 1024 * 1024 }; /* the library's limit */

void snapshot_clear(struct snapshot *snapshot)
{
    free(snapshot->text);
    *snapshot = (struct snapshot){0};
}

/* Returns the problem, or NULL. */
static const char *read_file(struct snapshot *snapshot, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        return "it is not a regular file";
    }
    if (status.st_size > FILE_MAX) {
        return "it is larger than 1 MiB";
    }
    char *text = calloc((size_t)status.st_size + 1, 1);
    const ssize_t size = text != NULL ? read(fd, text, (size_t)status.st_size) : -1;
    if (size < 0) {
        free(text);
        return strerror(errno);
    }
    *snapshot = (struct snapshot){.text = text, .size = (size_t)size, .inode = status.st_ino};
    return NULL;
}

void snapshot_take(struct snapshot *snapshot, const char *path)
{
    snapshot_clear(snapshot);
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        snapshot->problem = strerror(errno);
        return;
    }
    snapshot->problem = read_file(snapshot, fd);
    close(fd);
}

void snapshot_copy(struct snapshot *snapshot, const struct snapshot *original)
{
    snapshot_clear(snapshot);
    *snapshot = *original;
    if (original->text != NULL) {
        snapshot->text = malloc(original->size + 1);
        if (snapshot->text != NULL) {
            memcpy(snapshot->text, original->text, original->size + 1);
        } else {
            *snapshot = (struct snapshot){.problem = strerror(ENOMEM)};
        }
    }
}

bool snapshot_equals(const struct snapshot *a, const struct snapshot *b)
{
    if (a->text == NULL || b->text == NULL) {
        return a->problem != NULL && a->problem == b->problem;
    }
    return a->inode == b->inode && a->size == b->size && memcmp(a->text, b->text, a->size) == 0;
}

/* Whether the last line of `next` that is not blank was followed in `previous` by a line that
 * `next` lacks. */
static bool ends_sooner(const char *next, const char *previous)
{
    size_t end = strlen(next);
    while (end > 0 && strchr(" \t\r\n", next[end - 1]) != NULL) {
        end--;
    }
    size_t start = end;
    while (start > 0 && strchr("\r\n", next[start - 1]) == NULL) {
        start--;
    }
    bool is_past = false;
    for (const char *line = previous; *line != '\0'; line += strspn(line, " \t\r\n")) {
        const size_t size = strcspn(line, "\r\n");
        if (is_past && *line != '#' && memmem(next, end, line, size) == NULL) {
            return true;
        }
        is_past = is_past || memmem(next + start, end - start, line, size) != NULL;
        line += size;
    }
    return false;
}

const char *snapshot_find_problem(const struct snapshot *next, const struct snapshot *previous)
{
    if (next->text == NULL) {
        return next->problem;
    }
    if (next->size == 0) {
        return "it is empty";
    }
    /* "db3:63" is as good a node as "db3:6379". */
    if (next->text[next->size - 1] != '\n' && next->text[next->size - 1] != '\r') {
        return "it does not end with a newline, so it may be cut short";
    }
    /* A file that is cut after a line reads like one from which the last node was removed. */
    if (previous->text != NULL && next->inode == previous->inode &&
        ends_sooner(next->text, previous->text)) {
        return "it was rewritten in place and lacks its last lines, so it may be cut short; if "
               "that is meant, end it with a new comment, or rename a new file over it";
    }
    return NULL;
}
